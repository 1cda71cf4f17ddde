"""A PostgreSQL server of the tests' own, which listens only on a Unix socket."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg


class Postgres:
    def __init__(self):
        # Not pytest's tmp_path, which is too long for a socket and closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="netwright-pg-"))
        self._names = itertools.count()
        self._as_user = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        # A locale that does not sort by bytes, as most servers have.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        argv = [_program("initdb"), "--no-sync", "--auth=trust", "--username=netwright", "data"]
        if self._run([*argv, *locale]).returncode:  # before version 15
            self._run([*argv, *locale[:2]]).check_returncode()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        argv = [_program("postgres"), "-D", "data", "-k", self.folder, "-c", "listen_addresses="]
        with (self.folder / "log").open("a") as log:
            self._server = subprocess.Popen(argv, cwd=self.folder, stderr=log, **self._as_user)
        while True:
            try:
                return self.connect().close()
            except psycopg.OperationalError:
                assert self._server.poll() is None, (self.folder / "log").read_text()
                time.sleep(0.05)

    def crash(self):
        """An immediate shutdown: no checkpoint and no goodbye, so that the next start is a recovery."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def connect(self, database="postgres"):
        return psycopg.connect(host=str(self.folder), user="netwright", dbname=database, autocommit=True)

    def new_database(self):
        name = f"store{next(self._names)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://netwright@/{name}?host={self.folder}"

    def _run(self, argv):
        return subprocess.run(argv, cwd=self.folder, capture_output=True, **self._as_user)


def _program(name):
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda p: float(p.parts[-3]))
    found = installed[-1] if installed else shutil.which(name)
    assert found, "PostgreSQL is not installed: `make test` installs it, as does `apt install postgresql`"
    return found

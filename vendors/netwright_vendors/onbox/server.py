"""The agent's entry point: one JSON request a line from a driver, or one command from the switch itself."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from netwright_vendors.onbox import probes
from netwright_vendors.onbox.system import Failure
from netwright_vendors.onbox.transaction import Transactions

READY = "netwright agent ready"
_WRITES = ("commit", "confirm", "revert", "save")
_TRANSACTIONS = ("running", "pending", "previous", *_WRITES)
_GETTERS = ("identity", "startup", "sessions", "routes", "ports", "lldp", "facts", "show", "vet")
_TENANT_GETTERS = ("vrf_sessions", "vrf_routes", "tunnels", "bonds")


def main(backend: str, program: str, arguments: list[str], keep_code: Callable[[], None]) -> int:
    # A commit that cuts its own connection must still run to its end.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # sudo and systemd may leave out the folders in which SONiC and FBOSS keep their commands.
    usual = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin"
    os.environ["PATH"] = f"{os.environ.get('PATH', '/usr/bin:/bin')}:{usual}"
    switch = importlib.import_module(backend).Switch()
    command = arguments[0] if arguments else ""
    timeout = float(arguments[1]) if command == "serve" else 60
    transactions = Transactions(switch, program, timeout)
    try:
        if command == "serve":
            calls = {name: getattr(transactions, name) for name in _TRANSACTIONS}
            getters = (name for name in _GETTERS + _TENANT_GETTERS if hasattr(switch, name))
            calls.update({name: getattr(switch, name) for name in getters})
            calls = {"identity": probes.identity, "ping": probes.ping, **calls}
            identity = calls["identity"]
            calls["identity"] = lambda: {**identity(), "lease": transactions.highest_lease()}
            _serve(calls, timeout, keep_code)
        elif command == "load" and len(arguments) == 2:
            transactions.load({file.name: file.read_text() for file in Path(arguments[1]).iterdir()})
        elif command == "boot":
            transactions.boot()
        elif command == "save":
            transactions.save(None)
        else:
            print("usage: load FOLDER | save | boot", file=sys.stderr)
            return 2
    except (Failure, OSError) as failure:
        print(failure, file=sys.stderr)
        return 1
    return 0


@contextlib.contextmanager
def _keepalives(interval: float) -> Iterator[None]:
    """Prints empty lines, so that the driver can tell a slow command from a lost connection."""

    def beat(*_: object) -> None:
        with contextlib.suppress(OSError):
            os.write(1, b"\n")

    signal.signal(signal.SIGALRM, beat)
    signal.setitimer(signal.ITIMER_REAL, interval, interval)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _serve(calls: dict[str, Callable[..., Any]], timeout: float, keep_code: Callable[[], None]) -> None:
    print(f"\n{READY}", flush=True)
    for line in sys.stdin.buffer:
        try:
            name, arguments = json.loads(line)
            if name not in calls:
                raise Failure("unsupported", f"this platform does not report {name}")
            with _keepalives(timeout if name in _WRITES else 0):
                reply = {"result": calls[name](**arguments)}
            if name == "commit":
                with contextlib.suppress(OSError):
                    keep_code()
        except Failure as failure:
            reply = {"failure": failure.kind, "detail": failure.detail}
        except PermissionError as error:
            reply = {
                "failure": "credentials",
                "detail": f"the login needs root or sudo without a password: {error}",
            }
        except OSError as error:
            reply = {"failure": "rejected", "detail": str(error)}
        except Exception as error:
            # Its message could quote the config, so only its kind and its place are told.
            import traceback  # which takes long

            place = traceback.extract_tb(error.__traceback__)[-1]
            detail = f"unexpected output on the switch ({type(error).__name__} in {place.name})"
            reply = {"failure": "bad-reply", "detail": detail}
        print(json.dumps(reply), flush=True)

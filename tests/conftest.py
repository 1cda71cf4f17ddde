import importlib
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

SITE = str(Path(__file__).parent / "site")
sys.path.insert(0, SITE)
os.environ["PYTHONPATH"] = SITE
importlib.import_module("dial_guard").install()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a module's lab or server run on one worker, which then starts it once.

    The longest start first, so that they overlap the rest: those marked `early`, and then the largest groups.
    """
    for item in items:
        scopes = {each[-1].scope for each in item._fixtureinfo.name2fixturedefs.values()}
        if scopes & {"module", "class"} and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
    if hasattr(config, "workerinput"):
        groups = {
            item: (mark.args if (mark := item.get_closest_marker("xdist_group")) else item) for item in items
        }
        sizes = Counter(groups.values())
        items.sort(key=lambda item: (not item.get_closest_marker("early"), -sizes[groups[item]]))


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("NETWRIGHT_REFERENCE_DATA")
    if not folder:
        pytest.skip("NETWRIGHT_REFERENCE_DATA is not set")
    return Path(folder)


class Command:
    """Runs the installed `netwright` in a folder, as a user would."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = {}

    def argv(self, *args):
        return [str(Path(sys.executable).with_name("netwright")), *map(str, args)]

    def __call__(self, *args, status=0):
        done = subprocess.run(
            self.argv(*args), cwd=self.folder, env=os.environ | self.env, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, (
            f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done

    def json(self, *args, status=0):
        return json.loads(self(*args, "--json", status=status).stdout)


@pytest.fixture
def netwright(tmp_path):
    return Command(tmp_path)

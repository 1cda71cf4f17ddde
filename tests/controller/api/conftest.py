import pytest

from tests.controller.api.serving import Served


@pytest.fixture
def served(tmp_path):
    with Served(tmp_path).running() as server:
        yield server


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server for a module's tests, with change 1 on `sim`. They may add changes, but not roll out."""
    with Served(tmp_path_factory.mktemp("served")).running() as server:
        server.deploy(server.submit(message="First build")["change"])
        yield server

import pytest

from netwright_controller.store.database import Database
from netwright_controller.store.sql import SqlStore
from tests.controller.store.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def open_store():
    opened = []

    def open_store(url, network="dc1", **options):
        opened.append(Database(url, **options))
        return SqlStore(opened[-1], network)

    yield open_store
    for database in opened:
        database.close()


@pytest.fixture
def sql_store(open_store, url):
    return open_store(url)


@pytest.fixture
def sqlite_store(open_store, tmp_path):
    return open_store(f"sqlite:///{tmp_path}/store.db")

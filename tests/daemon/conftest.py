import pytest
from virtual_daemon import World

from kinesic_server.engine import open_engine


@pytest.fixture(scope="module")
def engine():
    return open_engine(backend="cpu")


@pytest.fixture
def world(engine, caplog):
    yield World(engine)
    assert not caplog.get_records("call")

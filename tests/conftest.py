import os
from pathlib import Path

import pytest

# Each worker has a core, and the last bits of trained weights depend on the number of threads.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared_data():
    """Mocap, speech and avatars that live beside the checkout, since they may not be redistributed with it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the sample data in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def daemon():
    """A daemon on free loopback ports, with the default pack: its `url`, `http_url` and `zmq_url`."""
    from threaded_daemon import serving_in_thread

    from kinesic_server.daemon.server import Settings
    from kinesic_server.engine import open_engine

    with serving_in_thread(open_engine(backend="cpu"), Settings(port=0, zmq="tcp://127.0.0.1:0")) as addresses:
        yield addresses

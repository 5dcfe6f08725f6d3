from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from probe_driver import CORES, Probe, builder

from kinesic_server.engine import open_engine


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """The command that runs a core's probe, built once. The future remembers a failed build too."""
    with ThreadPoolExecutor(1) as pool:
        building = cache(lambda core: pool.submit(builder(core).build, tmp_path_factory.mktemp(core)))
        yield lambda core: building(core).result()


@pytest.fixture(params=CORES)
def probe(request, build):
    with Probe(build(request.param), builder(request.param).SPACE) as running:
        yield running


@pytest.fixture(scope="session")
def engine():
    return open_engine(backend="cpu")

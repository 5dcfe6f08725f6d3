import numpy as np
import pytest

from kinesic.direction import Direction
from kinesic_server.bench import sample_speech
from kinesic_server.engine import open_engine


@pytest.fixture(scope="session")
def engine():
    return open_engine(backend="cpu")


@pytest.fixture(scope="session")
def voice():
    """The demo's line: samples and their rate."""
    return sample_speech()[:2]


@pytest.fixture(scope="session")
def bake(engine, voice):
    """Rotations for the demo's audio, or for other `samples` at its rate, or for `text` alone with `samples=None`."""

    def bake(samples=voice[0], *, rate=voice[1], text=None, seed=0, lookahead_s=0.6, listening=False, **direction):
        speech = engine.speech(None if samples is None else rate, lookahead_s=lookahead_s, listening=listening)
        if samples is not None:
            speech.push(samples)
            speech.close()
        if text:
            speech.set_text(text)
        performer = engine.performer(seed, Direction(**direction))
        (rotations,) = engine.bake([(performer, speech)])
        performer.release()
        return rotations

    return bake


@pytest.fixture(scope="session")
def rest(bake):
    return bake(np.zeros(8000, np.float32), intensity=0)[0]

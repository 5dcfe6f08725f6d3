"""Timed words as a model reads them, in training and serving alike."""

from collections.abc import Sequence

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.humanoid import FPS
from kinesic.timing import Word
from kinesic_server.graphs import NEAR_WORDS, STEP_FRAMES

_AHEAD_FRAMES = 4 * FPS
"""A few seconds take hardly longer to work out than one step does."""


def word_spans_s(words: Sequence[Word]) -> Floats:
    """(words, 2) starts and ends."""
    return np.array([(word.start_s, word.end_s) for word in words], np.float32).reshape(-1, 2)


def word_channels(spans_s: Floats, frames: Ints) -> Floats:
    """(..., 2) for the given frames: whether a word is being said, and a pulse that fades from its start."""
    if not len(spans_s):
        return np.zeros((*frames.shape, 2), np.float32)
    times_s = (frames + 0.5) / FPS
    span_s = spans_s[np.maximum(np.searchsorted(spans_s[:, 0], times_s) - 1, 0)]
    since_s = times_s - span_s[..., 0]
    inside = (since_s >= 0) & (times_s < span_s[..., 1])
    return np.stack([inside, inside * np.maximum(1 - since_s / 0.15, 0)], axis=-1, dtype=np.float32)


def near_words(spans_s: Floats, frames: Ints) -> tuple[Ints, Floats]:
    """The indices (..., 4) of the words under way or next at each frame, and their (..., 4, 3) start, end and presence.

    There must be at least one word.
    """
    now_s = frames[..., None] / FPS
    indices = np.searchsorted(spans_s[:, 1], now_s) + np.arange(NEAR_WORDS)
    exists = indices < len(spans_s)
    indices = np.minimum(indices, len(spans_s) - 1)
    ahead_s = spans_s[indices] - now_s[..., None]
    present = (exists & (ahead_s[..., 0] < 1.5))[..., None]
    return indices, np.concatenate([3 * np.tanh(ahead_s) * present, present], axis=-1, dtype=np.float32)


class WordTrack:
    """One line's timed words and their (words, 32) vectors, read a step or more at a time."""

    def __init__(self, words: Sequence[Word], vectors: Floats) -> None:
        self._spans_s, self._vectors = word_spans_s(words), vectors
        self._first_frame = 0
        self._channels = self._steps = np.empty(0, np.float32)

    def read(self, first_frame: int, frames: int, steps: int) -> tuple[Floats, Floats]:
        """The (frames, 2) channels, and the (steps, 4, 35) near words of the steps that begin among those frames."""
        at = first_frame - self._first_frame
        if at < 0 or at % STEP_FRAMES or at + frames > len(self._channels):
            wanted = np.arange(first_frame, first_frame + frames + _AHEAD_FRAMES)
            indices, times = near_words(self._spans_s, wanted[::STEP_FRAMES])
            self._steps = np.concatenate([self._vectors[indices] * times[..., -1:], times], axis=-1)
            self._channels, self._first_frame, at = word_channels(self._spans_s, wanted), first_frame, 0
        return self._channels[at : at + frames], self._steps[at // STEP_FRAMES :][:steps]

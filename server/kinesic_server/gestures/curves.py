"""Easing and retiming."""

import numpy as np

from kinesic.arrays import Floats

_NEAR = np.arange(-1, 3)
_CATMULL_ROM = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
"""From the powers of a fraction to the weights of the four nearest frames."""


def ease(progress: Floats) -> Floats:
    """From 0 to 1 with no speed at either end, and a lower peak speed than the minimum-jerk curve."""
    x = np.clip(progress, 0, 1)
    return x * x * (3 - 2 * x)


def sample(frames: Floats, at: Floats) -> Floats:
    """Read (frames, channels) at (n,) fractional frames along a Catmull-Rom spline, holding the ends."""
    at = np.minimum(np.maximum(at, 0), len(frames) - 1)[:, None, None]
    near = frames.take(at[:, 0].astype(int) + _NEAR, axis=0, mode="clip")
    between: Floats = ((at % 1) ** np.arange(4) @ _CATMULL_ROM @ near)[:, 0]
    return between

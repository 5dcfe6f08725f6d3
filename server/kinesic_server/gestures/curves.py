"""Easing and retiming."""

import numpy as np

from kinesic.arrays import Floats


def ease(progress: Floats) -> Floats:
    """From 0 to 1 with no speed at either end, and a lower peak speed than the minimum-jerk curve."""
    x = np.clip(progress, 0, 1)
    return x * x * (3 - 2 * x)


def sample(frames: Floats, at: Floats) -> Floats:
    """Read (frames, channels) at (n,) fractional frames along a Catmull-Rom spline, holding the ends."""
    at = np.clip(at, 0, len(frames) - 1)
    a, b, c, d = (frames[np.clip(at.astype(int) + step, 0, len(frames) - 1)] for step in (-1, 0, 1, 2))
    t = (at % 1)[:, None]
    between: Floats = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return between

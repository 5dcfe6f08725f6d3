"""Hand shapes, as the (21,) `angles.HAND_SHAPE` of an arm."""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats

Curls = tuple[float, float, float]
Thumb = tuple[float, float, float, float, float]
_FAN = (1.0, 0.15, -0.65, -1.5)
_ALONG_THUMB = quat.normalise(np.array([1.0, 0, 1]))


def shape(thumb: Thumb, curls: tuple[Curls, Curls, Curls, Curls], fan_deg: float | tuple[float, ...]) -> Floats:
    """All in degrees.

    `thumb` is how far it drops below the palm, swings in toward the fingers, rolls its pad away from them, and curls
    at each of two joints. `curls` go from index to little finger, and from knuckle to tip. `fan_deg` spreads the
    fingers evenly, or turns each toward the thumb.
    """
    drop, inward, roll, *thumb_curls = np.radians(thumb)
    # A thumb that drops rolls with it, which is what brings its pad round to face the fingers.
    base = quat.multiply(quat.from_rotvec(np.array([drop, 0, 0])), quat.from_rotvec(np.array([0, inward, 0])))
    base = quat.multiply(base, quat.from_rotvec(-roll * _ALONG_THUMB))
    spreads = fan_deg if isinstance(fan_deg, tuple) else [fan_deg * fan for fan in _FAN]
    fingers = np.radians([(spread, *curl) for spread, curl in zip(spreads, curls, strict=True)])
    return np.concatenate([quat.to_rotvec(base), thumb_curls, fingers.ravel()]).astype(np.float32)


STRAIGHT: Curls = (2, 4, 2)
CLOSED: Curls = (82, 98, 52)
_FOLDED = (CLOSED, CLOSED, CLOSED, CLOSED)

SHAPES = {
    "relaxed": shape((42, 4, 4, 12, 14), ((14, 20, 10), (20, 28, 13), (25, 32, 15), (29, 34, 16)), 2),
    "soft": shape((30, 4, 2, 8, 8), ((5, 10, 5), (10, 16, 8), (15, 20, 9), (19, 22, 10)), 4),
    "open": shape((18, 2, 0, 2, -4), ((0, 5, 3), (3, 7, 4), (6, 9, 5), (7, 10, 5)), 7),
    "spread": shape((16, -5, 0, -2, -10), ((-5, 3, 2), (-3, 4, 2), (-1, 5, 3), (-2, 6, 3)), 12),
    "flat": shape((16, 18, 0, 6, 0), ((6, 3, 2), (7, 4, 2), (8, 4, 2), (9, 5, 3)), -1),
    "cupped": shape((42, 12, 4, 10, 8), ((26, 18, 10), (28, 20, 10), (30, 22, 10), (32, 22, 10)), -1),
    "ball": shape((48, -8, 4, 14, 20), ((6, 28, 18), (10, 32, 20), (14, 34, 20), (16, 34, 20)), 11),
    "loose_fist": shape((46, -2, 4, 16, 22), ((46, 64, 32), (54, 72, 36), (60, 76, 38), (64, 76, 38)), 0),
    "fist": shape((58, -7, 16, 37, 52), _FOLDED, -1),
    "point": shape((67, -8, 10, 33, 42), (STRAIGHT, (74, 92, 48), CLOSED, CLOSED), 1),
    "loose_point": shape((52, -2, 6, 18, 20), ((6, 8, 4), (38, 54, 26), (50, 64, 32), (56, 68, 34)), 3),
    "precision": shape((61, -7, 7, 21, 27), ((46, 52, 26), (26, 34, 16), (20, 28, 14), (12, 22, 12)), 5),
    "pinch": shape((62, -8, 9, 24, 25), ((48, 50, 24), (66, 84, 44), (72, 88, 46), (76, 88, 46)), 0),
    "purse": shape((66, -8, 12, 28, 20), ((62, 32, 12), (64, 36, 12), (64, 36, 12), (64, 28, 12)), -7),
}
"""The shapes of ordinary talk."""

SIGNS = {
    "thumb": shape((8, -22, 0, -10, -20), _FOLDED, -1),
    "two": shape((76, -8, 24, 41, 42), (STRAIGHT, STRAIGHT, (72, 88, 44), (76, 88, 44)), (12, -9, 0, 2)),
    "three": shape((84, -2, 38, 47, 44), (STRAIGHT, STRAIGHT, (10, 8, 4), (66, 84, 40)), (13, 0, -13, 8)),
    "four": shape((42, 12, 16, 58, 54), (STRAIGHT, STRAIGHT, STRAIGHT, STRAIGHT), (13, 3, -7, -18)),
    "gap": shape((62, -22, 6, 14, 8), ((28, 26, 12), CLOSED, CLOSED, CLOSED), 0),
    "sliver": shape((60, -13, 6, 24, 18), ((42, 36, 14), CLOSED, CLOSED, CLOSED), 0),
    "hook": shape((60, -8, 12, 24, 28), ((24, 74, 44), (70, 88, 46), CLOSED, CLOSED), 1),
    "chin": shape((40, -12, 0, 4, 0), ((24, 52, 26), (58, 82, 40), (68, 88, 44), (74, 88, 44)), 0),
    "curled": shape((30, 6, 2, 8, 8), ((50, 52, 22), (56, 58, 24), (60, 60, 24), (62, 58, 24)), 0),
}
"""Shapes that say something, which only named gestures use."""

"""Hand shapes, as the (21,) `angles.HAND_SHAPE` of an arm."""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats

Curls = tuple[float, float, float]
_FAN = (1.0, 0.15, -0.65, -1.5)


def shape(thumb: tuple[float, float, float, float], curls: tuple[Curls, Curls, Curls, Curls], fan_deg: float) -> Floats:
    """All in degrees.

    `thumb` is how far it drops below the palm, swings in toward the fingers, and curls at each of two joints.
    `curls` go from index to little finger, and from knuckle to tip.
    """
    drop, inward, *thumb_curls = np.radians(thumb)
    # A thumb that drops rolls with it, which is what brings its pad round to face the fingers.
    base = quat.multiply(quat.from_rotvec(np.array([drop, 0, 0])), quat.from_rotvec(np.array([0, inward, 0])))
    fingers = np.radians([(fan_deg * fan, *curl) for fan, curl in zip(_FAN, curls, strict=True)])
    return np.concatenate([quat.to_rotvec(base), thumb_curls, fingers.ravel()]).astype(np.float32)


STRAIGHT: Curls = (2, 4, 2)
CLOSED: Curls = (80, 95, 55)

SHAPES = {
    "relaxed": shape((35, 14, 10, 12), ((14, 20, 10), (20, 28, 13), (25, 32, 15), (29, 34, 16)), 2),
    "soft": shape((24, 10, 6, 6), ((5, 10, 5), (10, 16, 8), (15, 20, 9), (19, 22, 10)), 4),
    "open": shape((14, 2, 0, -4), ((0, 5, 3), (3, 7, 4), (6, 9, 5), (7, 10, 5)), 7),
    "spread": shape((12, -8, -4, -10), ((-5, 3, 2), (-3, 4, 2), (-1, 5, 3), (-2, 6, 3)), 13),
    "flat": shape((12, 20, 6, 0), ((6, 3, 2), (7, 4, 2), (8, 4, 2), (9, 5, 3)), -1),
    "cupped": shape((38, 20, 8, 8), ((26, 18, 10), (28, 20, 10), (30, 22, 10), (32, 22, 10)), -1),
    "ball": shape((42, 0, 12, 18), ((6, 28, 18), (10, 32, 20), (14, 34, 20), (16, 34, 20)), 11),
    "loose_fist": shape((42, 16, 16, 22), ((42, 58, 30), (52, 68, 36), (58, 72, 38), (62, 72, 38)), 0),
    "fist": shape((58, 12, 38, 42), (CLOSED, CLOSED, CLOSED, CLOSED), -1),
    "point": shape((58, 16, 34, 30), (STRAIGHT, (72, 90, 50), CLOSED, CLOSED), 1),
    "loose_point": shape((40, 14, 14, 14), ((6, 8, 4), (34, 50, 26), (48, 62, 32), (55, 66, 34)), 3),
    "precision": shape((62, 8, 12, 18), ((42, 46, 24), (26, 34, 16), (20, 28, 14), (12, 22, 12)), 5),
    "pinch": shape((60, 10, 12, 16), ((44, 44, 22), (62, 76, 40), (68, 82, 44), (72, 82, 44)), 0),
    "purse": shape((66, 14, 10, 8), ((54, 24, 10), (56, 26, 10), (58, 26, 10), (60, 24, 10)), -6),
}

"""What a direction does: to the model's choices, and to the size and posture of the motion that it makes."""

from functools import lru_cache

import numpy as np

from kinesic.arrays import Floats
from kinesic.direction import Direction, Style
from kinesic_server import angles, graphs

PRESENCE, TRUNK_SIZE, SIZE = 0, 1, slice(2, 4)
POSTURE = slice(4, 4 + angles.SIZE)
BEARING_SIZE = POSTURE.stop
"""A bearing: how much of the motion shows at all, how large the trunk's and each arm's is, and (75,) angles to add."""

STYLES: dict[Style, tuple[float, float, float]] = {
    "neutral": (0, 0, 0),
    "calm": (0.4, -0.6, 0.1),
    "excited": (0.8, 0.9, 0.3),
    "angry": (-0.7, 0.8, 0.7),
    "sad": (-0.8, -0.7, -0.7),
    "confident": (0.4, 0.15, 0.9),
    "nervous": (-0.4, 0.6, -0.9),
    "formal": (0, -0.35, 0.3),
}
"""Valence, arousal and dominance."""
_RESTRAINT: dict[Style, float] = {"formal": 0.8, "nervous": 0.8}
"""Two styles keep their gestures small for reasons that are no part of a mood."""
_DECISIVE, _EAGER, _BRISK = 0.5, 1, 0.6
"""A network that is unsure when to move does so off the beat, too seldom and too slowly. These make up for that."""


def _posture(spine_bend: float, head_bend: float, back: float, up: float, arms_out: float, curl: float) -> Floats:
    """(75,) angles from degrees. `back` and `up` move the shoulders."""
    posture = np.zeros(angles.SIZE)
    posture[angles.TRUNK][::3] = (
        np.array([0.2, 0.35, 0.45, 0, 0]) * spine_bend + np.array([0, 0, 0, 0.5, 0.5]) * head_bend
    )
    arms = angles.arms(posture)
    arms[:, angles.CLAVICLE_BACK], arms[:, angles.CLAVICLE_UP] = back, up
    # The arms hang as they did when only the shoulders move.
    arms[:, angles.UPPER_ARM] = np.array([0.64, -0.64, 0]) * back + np.array([0, 0, arms_out - up])
    arms[:, angles.HAND_SHAPE][:, 5:] = np.tile([0, 1, 1.2, 0.6], 4) * curl
    return np.radians(posture)


# For low and for high valence, arousal and dominance. Dominance opens and lifts the body; sorrow rounds and closes it.
_POSTURES = np.array(
    [
        [_posture(6, 5, -4, 0, 0, 4), _posture(-2, -2, 2, 0, 1, -4)],
        [_posture(2, 2, -1, -3, 0, 3), _posture(3, -4, 0, 3, 2, 0)],
        [_posture(6, 4, -8, 4, -2, 3), _posture(-5, -1, 6, 0, 8.5, 0)],
    ]
)
_ANGER = _posture(3, 0, 0, 2, 0, 45)


@lru_cache(maxsize=256)
def interpret(direction: Direction) -> tuple[Floats, Floats]:
    """The model's (6,) `steer` input, and the (79,) bearing that finishing applies."""
    mood = np.clip(np.add(STYLES[direction.style], (direction.valence, direction.arousal, direction.dominance)), -1, 1)
    valence, arousal, dominance = mood
    intensity, restraint = direction.intensity, _RESTRAINT.get(direction.style, 1)

    steer = np.zeros(graphs.STEER_SIZE, np.float32)
    steer[graphs.RATE] = _EAGER + 2.5 * arousal
    steer[graphs.TEMPO] = _BRISK + 3 * arousal
    leading = {"right": 1, "left": -1, "both": 0}[direction.handedness]
    steer[graphs.RIGHT_HANDED] = 1.2 * leading
    if direction.busy_hand in ("left", "right"):
        leading = 1 if direction.busy_hand == "left" else -1
        steer[graphs.RIGHT_HANDED] = 4 * leading
    steer[graphs.DECISIVE] = _DECISIVE
    steer[graphs.PARK_LEFT] = direction.busy_hand in ("left", "both")
    steer[graphs.PARK_RIGHT] = direction.busy_hand in ("right", "both")

    # Intensity leaves the choices alone, so one seed is one performance at any size, and more is always more.
    bearing = np.empty(BEARING_SIZE, np.float32)
    bearing[PRESENCE] = np.sin(np.pi / 2 * min(intensity / 0.4, 1))
    bearing[SIZE] = np.interp(intensity, [0, 1, 2], [0.2, 1, 1.4]) * restraint
    bearing[SIZE] *= 1 + 0.26 * arousal + 0.12 * dominance + 0.03 * valence
    bearing[SIZE] *= np.interp([-leading, leading], [-1, 0, 1], [0.8, 1, 1.15])
    bearing[TRUNK_SIZE] = np.interp(intensity, [0, 1, 2], [0.3, 1.12, 1.7]) * restraint * (1 + 0.3 * arousal)
    bearing[POSTURE] = np.abs(mood) @ _POSTURES[range(3), (mood > 0).astype(int)]
    bearing[POSTURE] += _ANGER * max(-valence, 0) * max(arousal, 0) * max(dominance, 0)
    return steer, bearing

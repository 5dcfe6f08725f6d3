"""Mending captured motion, for pairing and preparing alike."""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.humanoid import INDEX, SIDES
from kinesic_server import angles
from kinesic_training.authoring.hands import SHAPES
from kinesic_training.authoring.posing import REST

GLITCH_RAD = 0.6
"""No joint turns this far in a frame."""
_CLAVICLES, _UPPER_ARMS = ([INDEX[side + bone] for side in SIDES] for bone in ("Shoulder", "UpperArm"))


def relax_shoulders(rotations: Floats, scale: float) -> None:
    """Rigs disagree about where relaxed shoulders are. Move them, and leave the arms pointing as they were."""
    clavicles = quat.to_rotvec(rotations[:, _CLAVICLES])
    relaxed = quat.to_rotvec(angles.to_rotations(REST)[_CLAVICLES])
    moved = quat.from_rotvec((relaxed + scale * (clavicles - np.median(clavicles, axis=0))) * (0, 1, 1))
    arms = quat.multiply(rotations[:, _CLAVICLES], rotations[:, _UPPER_ARMS])
    rotations[:, _CLAVICLES], rotations[:, _UPPER_ARMS] = moved, quat.multiply(quat.inverse(moved), arms)


def dress(arm: Floats) -> None:
    """Give fingers to a (frames, 30) arm without: a hand opens as it comes up, and more as its palm turns up."""
    for angle, usual in ((angles.PRONATION, -0.3), (angles.WRIST_ULNAR, 0.1), (angles.WRIST_BACK, 0.2)):
        arm[:, angle] += usual - np.median(arm[:, angle])
    raised = np.clip(arm[:, angles.ELBOW] - 0.5, 0, 1)
    opening = raised * np.clip(0.55 - 0.6 * arm[:, angles.PRONATION], 0.3, 1.1)
    arm[:, angles.HAND_SHAPE] = SHAPES["relaxed"] + opening[:, None] * (SHAPES["open"] - SHAPES["relaxed"])

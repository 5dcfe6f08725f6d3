"""Key poses, from where a hand is and which way it faces."""

from dataclasses import dataclass

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats
from kinesic.humanoid import INDEX, OFFSETS_M
from kinesic_server import angles
from kinesic_training.authoring.hands import SHAPES

Vector = tuple[float, float, float]
IN, UP, DOWN, AHEAD, BACK = (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)

_X, _Y, _Z = np.eye(3)
_T_POSE_M = humanoid.forward_kinematics(np.tile(quat.IDENTITY, (len(humanoid.BONES), 1)))[1]
_UPPER_M, _FORE_M = OFFSETS_M[INDEX["leftLowerArm"], 0], OFFSETS_M[INDEX["leftHand"], 0]
_SWIVELS = np.radians(np.linspace(-20, 100, 61))[:, None]


@dataclass(frozen=True)
class Hand:
    """Either hand, with X pointing out to its own side, Y up from the floor and Z ahead, on an upright trunk.

    The shoulder is at (0.175, 1.40, -0.03), the navel at about (0, 1.08, 0.11) and the chin at (0, 1.54, 0.09).
    """

    wrist_m: Vector
    palm: Vector
    shape: str | Floats = "relaxed"
    fingers: Vector | None = None
    """Where the hand points. Without it the hand carries on from the forearm, bent by `wrist_back_deg`."""
    wrist_back_deg: float = 12
    level: float = 0
    """How much of the forearm's slope such a hand takes back, to stay level."""
    elbow_out_deg: float = 22
    shrug_deg: float = 0


def arm_pose(hand: Hand) -> Floats:
    """The (30,) arm that reaches `hand`, with the elbow as near its wish as a comfortable wrist allows."""
    wrist = np.array(hand.wrist_m)
    back = -0.3 * max(wrist[2] - 0.2, 0) - 0.25 * max(0.12 - wrist[0], 0)
    up = np.radians(hand.shrug_deg - 7) + 0.45 * max(wrist[1] - 1.17, 0)
    clavicle = quat.from_rotvec(np.array([0, back, up]))
    shoulder = _T_POSE_M[INDEX["leftShoulder"]] + quat.rotate(clavicle, OFFSETS_M[INDEX["leftUpperArm"]])

    reach = quat.normalise(wrist - shoulder)
    distance = np.clip(np.linalg.norm(wrist - shoulder), 0.17, 0.995 * (_UPPER_M + _FORE_M))
    along = (distance**2 + _UPPER_M**2 - _FORE_M**2) / (2 * distance)
    low = quat.normalise(np.cross(reach, _X))
    low = -low if low[1] + low[2] > 0 else low
    wide = quat.normalise(_X - reach * reach[0])
    elbow = reach * along + np.sqrt(_UPPER_M**2 - along**2) * (low * np.cos(_SWIVELS) + wide * np.sin(_SWIVELS))
    forearm = reach * distance - elbow  # (swivels, 3), as is everything from here on

    upper = quat.between_frames(_X, _Z, elbow, forearm)
    flexion = np.arccos((elbow * forearm).sum(-1) / (_UPPER_M * _FORE_M))
    lower = quat.multiply(upper, quat.from_rotvec(-_Y * flexion[:, None]))
    facing = quat.between_frames(
        _X,
        -_Y,
        forearm * (1, 1 - hand.level, 1) if hand.fingers is None else np.array(hand.fingers, float),
        np.array(hand.palm, float),
    )
    rotations = np.tile(quat.IDENTITY, (len(_SWIVELS), len(humanoid.BONES), 1))
    rotations[:, INDEX["leftShoulder"]] = clavicle
    rotations[:, INDEX["leftUpperArm"]] = quat.multiply(quat.inverse(clavicle), upper)
    rotations[:, INDEX["leftLowerArm"]] = quat.multiply(quat.inverse(upper), lower)
    rotations[:, INDEX["leftHand"]] = quat.multiply(quat.inverse(lower), facing)
    poses = angles.from_rotations(rotations)
    arms = poses[:, angles.LEFT]
    if hand.fingers is None:
        arms[:, [angles.WRIST_ULNAR, angles.WRIST_BACK]] *= hand.level > 0
        arms[:, [angles.WRIST_ULNAR, angles.WRIST_BACK]] += np.radians([6, hand.wrist_back_deg])

    strain = ((poses - 0.85 * angles.within_limits(poses / 0.85)) ** 2)[:, angles.LEFT].sum(-1)
    in_ribs = np.maximum(0.2 - np.hypot((shoulder + elbow)[:, 0], 1.15 * (shoulder + elbow)[:, 2]), 0)
    best = np.argmin((_SWIVELS[:, 0] - np.radians(hand.elbow_out_deg)) ** 2 + 2 * strain + 600 * in_ribs**2)
    arm: Floats = angles.within_limits(poses[best])[angles.LEFT]
    arm[angles.HAND_SHAPE] = SHAPES[hand.shape] if isinstance(hand.shape, str) else hand.shape
    return arm


def trunk_pose(
    *, bend: float = 0, turn: float = 0, lean: float = 0, nod: float = 0, look: float = 0, tilt: float = 0
) -> Floats:
    """A (15,) trunk, in degrees. The spine bends forward, turns left and leans right; the head does so on top of it."""
    spine = np.outer([0.3, 0.35, 0.35], [bend, turn, lean])
    head = np.outer([0.4, 0.6], [nod, look, tilt])
    trunk: Floats = np.radians(np.concatenate([spine, head]), dtype=np.float32)
    return trunk.ravel()


HANGING = Hand((0.235, 0.888, 0.05), (-1, 0, -0.45), wrist_back_deg=4, elbow_out_deg=25)
REST = np.concatenate([trunk_pose(), arm_pose(HANGING), arm_pose(HANGING)])
"""(75,): standing at ease."""

"""A pose as anatomical angles, which is what the models work in.

Blending angles keeps an elbow a hinge, which blending quaternions does not. The right arm is stored as its mirror
image, so that both arms share every convention, limit and code. A pose is (..., 75) radians: the trunk, then the left
arm, then the right.
"""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.humanoid import BONES, FINGERS, INDEX, OFFSETS_M, SIDES

TRUNK_BONES = ("spine", "chest", "upperChest", "neck", "head")
TRUNK_SIZE, ARM_SIZE = 15, 30
SIZE = TRUNK_SIZE + 2 * ARM_SIZE
TRUNK, LEFT, RIGHT = slice(0, 15), slice(15, 45), slice(45, 75)
"""A trunk bone has a rotation vector: bend forward, turn left, lean right."""

# Within an arm.
CLAVICLE_BACK, CLAVICLE_UP = 0, 1
UPPER_ARM = slice(2, 5)
ELBOW, PRONATION, WRIST_ULNAR, WRIST_BACK = 5, 6, 7, 8
"""Elbow flexion; forearm twist from the T-pose; the wrist toward the little finger, and toward the back of the hand."""
HAND_SHAPE = slice(9, 30)
"""The thumb's base (a rotation vector) and two curls, then for each finger a spread and three curls."""

_X, _Y, _Z = np.eye(3, dtype=np.float32)
_THUMB_HINGE = quat.normalise(np.array([0.35, 0.87, -0.35], np.float32))
_ARM_AXES = [
    ("Shoulder", _Y),
    ("Shoulder", _Z),
    *[("UpperArm", axis) for axis in (_X, _Y, _Z)],
    ("LowerArm", -_Y),
    ("LowerArm", 0 * _X),  # Pronation is shared between two bones, in `to_rotations`.
    ("Hand", _Y),
    ("Hand", _Z),
    *[("ThumbMetacarpal", axis) for axis in (_X, _Y, _Z)],
    ("ThumbProximal", _THUMB_HINGE),
    ("ThumbDistal", _THUMB_HINGE),
    *[
        (finger + joint, axis)
        for finger in FINGERS
        for joint, axis in (("Proximal", -_Y), ("Proximal", -_Z), ("Intermediate", -_Z), ("Distal", -_Z))
    ],
]
_MIRROR_AXIS = np.array([1, -1, -1], np.float32)


def _rotvec_basis() -> Floats:
    axes = [(bone, axis) for bone in TRUNK_BONES for axis in (_X, _Y, _Z)]
    axes += [("left" + bone, axis) for bone, axis in _ARM_AXES]
    axes += [("right" + bone, axis * _MIRROR_AXIS) for bone, axis in _ARM_AXES]
    basis = np.zeros((SIZE, len(BONES), 3), np.float32)
    for row, (bone, axis) in enumerate(axes):
        basis[row, INDEX[bone]] = axis
    return basis.reshape(SIZE, -1)


_BASIS = _rotvec_basis()
# Each rotation vector component reads one angle. Indexing, unlike a matrix product, rounds alike in any batch.
_SOURCE, _GAIN = np.abs(_BASIS).argmax(0), _BASIS.sum(0)
_UPPER_ARMS, _FOREARMS, _HANDS = ([INDEX[side + bone] for side in SIDES] for bone in ("UpperArm", "LowerArm", "Hand"))
_PRONATIONS = [LEFT.start + PRONATION, RIGHT.start + PRONATION]
_FOREARM_SHARE = 0.5
"""Rigs without twist bones pinch at whichever joint takes the whole twist, so elbow and wrist take half each."""

_ARM_LIMITS_DEG = [
    *[(-25, 20), (-15, 35)],
    *[(-150, 150)] * 3,
    *[(2, 145), (-100, 95), (-22, 35), (-60, 68)],
    *[(-70, 70)] * 3,
    *[(-25, 70), (-25, 80)],
    *[(-25, 25), (-25, 95), (-5, 105), (-10, 80)] * 4,
]
LOWEST, HIGHEST = np.radians(np.array([(-45, 45)] * TRUNK_SIZE + 2 * _ARM_LIMITS_DEG, np.float32)).T


def arms(pose: Floats) -> Floats:
    """A (..., 2, 30) view of the left and right arm."""
    return pose[..., TRUNK_SIZE:].reshape(*pose.shape[:-1], 2, ARM_SIZE)


def mirror(pose: Floats) -> Floats:
    trunk = pose[..., TRUNK] * np.tile(_MIRROR_AXIS, len(TRUNK_BONES))
    return np.concatenate([trunk, pose[..., RIGHT], pose[..., LEFT]], axis=-1)


def within_limits(pose: Floats) -> Floats:
    limited: Floats = np.minimum(np.maximum(pose, LOWEST), HIGHEST)
    return limited


def to_rotations(pose: Floats) -> Floats:
    """Local quaternions (..., 55, 4). Hips, legs, eyes and jaw stay at rest."""
    rotations = quat.from_rotvec((pose[..., _SOURCE] * _GAIN).reshape(*pose.shape[:-1], len(BONES), 3))
    twist = pose[..., _PRONATIONS, None] * _X
    rotations[..., _FOREARMS, :] = quat.multiply(rotations[..., _FOREARMS, :], quat.from_rotvec(_FOREARM_SHARE * twist))
    rotations[..., _HANDS, :] = quat.multiply(quat.from_rotvec((1 - _FOREARM_SHARE) * twist), rotations[..., _HANDS, :])
    return rotations


def from_rotations(rotations: Floats) -> Floats:
    """The angles nearest to (..., 55, 4) local quaternions, keeping where the wrists are and how the hands face."""
    rotations = rotations.copy()
    upper, lower, hand = (rotations[..., bones, :] for bones in (_UPPER_ARMS, _FOREARMS, _HANDS))
    outward = np.sign(OFFSETS_M[_FOREARMS, :1])
    forearm = quat.rotate(lower, outward * _X)
    # Roll the upper arm until the forearm bends straight forward. A nearly straight arm does not say which way that is.
    bend = np.hypot(forearm[..., 1], forearm[..., 2])
    trust = np.clip((np.where(forearm[..., 0] * outward[:, 0] > 0, bend, 1) - 0.03) / 0.25, 0, 1)
    roll = quat.from_rotvec((trust * np.arctan2(-forearm[..., 1], np.abs(forearm[..., 2])))[..., None] * _X)
    forearm = quat.rotate(quat.inverse(roll), forearm)
    hinge = quat.from_rotvec(np.arctan2(forearm[..., 2], forearm[..., 0] * outward[:, 0])[..., None] * -_Y * outward)
    wrist = quat.multiply(quat.inverse(quat.multiply(roll, hinge)), quat.multiply(lower, hand))
    wrist = np.where(wrist[..., 3:] < 0, -wrist, wrist)
    pronation = 2 * np.arctan2(wrist[..., 0], wrist[..., 3])
    rotations[..., _UPPER_ARMS, :] = quat.multiply(upper, roll)
    rotations[..., _FOREARMS, :] = hinge
    rotations[..., _HANDS, :] = quat.multiply(quat.from_rotvec(-pronation[..., None] * _X), wrist)
    pose: Floats = quat.to_rotvec(rotations).reshape(*rotations.shape[:-2], -1) @ _BASIS.T
    pose[..., _PRONATIONS] = pronation
    return pose.astype(np.float32)

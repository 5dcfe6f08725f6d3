"""The 55 VRM 1.0 humanoid bones, parent first, and the body that Kinesic's motion is made for.

The space is glTF's: right-handed, Y up, metres, the face toward +Z and the left hand toward +X. A pose is one local
quaternion a bone, and identity is the T-pose with palms down.
"""

from functools import lru_cache

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats, Ints

FPS = 30
SIDES = ("left", "right")
FINGERS = ("Index", "Middle", "Ring", "Little")

_Row = tuple[str, str | None, tuple[float, float, float]]

_TRUNK: list[_Row] = [
    ("hips", None, (0, 0.97, 0)),
    ("spine", "hips", (0, 0.10, 0)),
    ("chest", "spine", (0, 0.12, 0)),
    ("upperChest", "chest", (0, 0.12, -0.005)),
    ("neck", "upperChest", (0, 0.16, -0.015)),
    ("head", "neck", (0, 0.09, 0.015)),
    ("leftEye", "head", (0.032, 0.075, 0.075)),
    ("rightEye", "head", (-0.032, 0.075, 0.075)),
    ("jaw", "head", (0, 0.01, 0.03)),
]
_LEFT_LEG: list[_Row] = [
    ("UpperLeg", "hips", (0.09, -0.05, 0)),
    ("LowerLeg", "UpperLeg", (0, -0.42, 0)),
    ("Foot", "LowerLeg", (0, -0.42, 0)),
    ("Toes", "Foot", (0, -0.06, 0.13)),
]
_LEFT_ARM: list[_Row] = [
    ("Shoulder", "upperChest", (0.035, 0.105, -0.01)),
    ("UpperArm", "Shoulder", (0.14, 0, 0)),
    ("LowerArm", "UpperArm", (0.275, 0, 0)),
    ("Hand", "LowerArm", (0.25, 0, 0)),
    ("ThumbMetacarpal", "Hand", (0.022, -0.01, 0.022)),
    ("ThumbProximal", "ThumbMetacarpal", (0.029, 0, 0.029)),
    ("ThumbDistal", "ThumbProximal", (0.023, 0, 0.023)),
    ("IndexProximal", "Hand", (0.09, 0, 0.029)),
    ("IndexIntermediate", "IndexProximal", (0.04, 0, 0)),
    ("IndexDistal", "IndexIntermediate", (0.024, 0, 0)),
    ("MiddleProximal", "Hand", (0.092, 0, 0.008)),
    ("MiddleIntermediate", "MiddleProximal", (0.044, 0, 0)),
    ("MiddleDistal", "MiddleIntermediate", (0.027, 0, 0)),
    ("RingProximal", "Hand", (0.087, 0, -0.012)),
    ("RingIntermediate", "RingProximal", (0.041, 0, 0)),
    ("RingDistal", "RingIntermediate", (0.025, 0, 0)),
    ("LittleProximal", "Hand", (0.079, 0, -0.03)),
    ("LittleIntermediate", "LittleProximal", (0.032, 0, 0)),
    ("LittleDistal", "LittleIntermediate", (0.019, 0, 0)),
]
_LEFT_TIPS = {"Toes": (0, 0, 0.07), "ThumbDistal": (0.019, 0, 0.019)} | {f + "Distal": (0.022, 0, 0) for f in FINGERS}


def _both_sides(left: list[_Row]) -> list[_Row]:
    return [
        (side + name, side + parent if parent and parent[0].isupper() else parent, (sign * x, y, z))
        for side, sign in zip(SIDES, (1, -1), strict=True)
        for name, parent, (x, y, z) in left
    ]


_TABLE = _TRUNK + _both_sides(_LEFT_LEG) + _both_sides(_LEFT_ARM)

BONES = tuple(name for name, _, _ in _TABLE)
INDEX = {name: index for index, name in enumerate(BONES)}
PARENTS = tuple(INDEX[parent] if parent else -1 for _, parent, _ in _TABLE)
OFFSETS_M = np.array([offset for _, _, offset in _TABLE], np.float32)
"""(55, 3): each joint from its parent, in the T-pose."""
TIPS_M = {"head": (0.0, 0.19, 0.0)} | {
    side + name: (sign * x, y, z)
    for side, sign in zip(SIDES, (1, -1), strict=True)
    for name, (x, y, z) in _LEFT_TIPS.items()
}
"""Where the last bone of each chain ends, from its joint."""


@lru_cache(maxsize=16)
def generations(parents: tuple[int, ...]) -> list[tuple[Ints, Ints]]:
    """The nodes at each depth below the roots of a tree, and their parents. A depth can be posed in one go."""
    above, found = np.array(parents), list[tuple[Ints, Ints]]()
    nodes = np.flatnonzero(above < 0)
    while len(nodes := np.flatnonzero(np.isin(above, nodes))):
        found.append((nodes, above[nodes]))
    return found


def forward_kinematics(local_rotations: Floats) -> tuple[Floats, Floats]:
    """Model-space rotations (..., 55, 4) and joint positions in metres (..., 55, 3) of (..., 55, 4) poses."""
    rotations = local_rotations.copy()
    positions_m = np.empty((*rotations.shape[:-1], 3), rotations.dtype)
    positions_m[..., 0, :] = OFFSETS_M[0]
    for bones, parents in generations(PARENTS):
        above = rotations.take(parents, axis=-2)
        positions_m[..., bones, :] = positions_m.take(parents, axis=-2) + quat.rotate(above, OFFSETS_M[bones])
        rotations[..., bones, :] = quat.multiply(above, local_rotations.take(bones, axis=-2))
    return rotations, positions_m

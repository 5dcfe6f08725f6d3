"""How a skeleton's rest pose differs from the humanoid's T-pose."""

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.humanoid import BONES, FINGERS, INDEX, PARENTS, SIDES
from kinesic.rig.skeleton import Skeleton

RIGHT_TO_LEFT, UP, FORWARD = np.eye(3)
_T_POSE_M = humanoid.forward_kinematics(np.tile(quat.IDENTITY, (len(BONES), 1)))[1].astype(float)
_FINGER_CHAINS = [("ThumbMetacarpal", "ThumbProximal", "ThumbDistal")] + [
    (finger + "Proximal", finger + "Intermediate", finger + "Distal") for finger in FINGERS
]


def snap_to_axis(direction: Floats, within_deg: float) -> Floats:
    """The nearest of the six axis directions if it is this near, and otherwise the direction itself."""
    direction = quat.normalise(direction)
    axis = np.abs(direction).argmax()
    near = abs(direction[axis]) >= np.cos(np.radians(within_deg))
    return np.eye(3)[axis] * np.sign(direction[axis]) if near else direction


def is_standing(skeleton: Skeleton, nodes: dict[str, int]) -> bool:
    """Whether the rest pose is a body at all: some exporters lay every bone along one axis."""
    at = {bone: skeleton.rest_positions[node] for bone, node in nodes.items()}
    up = quat.normalise(at["head"] - at["hips"])
    across = at["leftUpperArm"] - at["rightUpperArm"]
    level = np.linalg.norm(np.cross(across, up)) > 0.25 * np.linalg.norm(at["leftLowerArm"] - at["leftUpperArm"])
    legs = [at[s + "LowerLeg"] - at[s + "UpperLeg"] for s in SIDES if {s + "LowerLeg", s + "UpperLeg"} <= at.keys()]
    return bool(level and abs(quat.normalise(across) @ up) < 0.3 and all(quat.normalise(v) @ up < -0.5 for v in legs))


def facing(skeleton: Skeleton, nodes: dict[str, int]) -> Floats:
    """The rotation (4,) from the file's axes to ones with Y up and the face toward +Z."""
    at = {bone: skeleton.rest_positions[node] for bone, node in nodes.items()}
    up, across = at["head"] - at["hips"], at["leftUpperArm"] - at["rightUpperArm"]
    if not np.linalg.norm(np.cross(up, across)) > 0:
        raise InputError("the skeleton has no shape: its head and arms lie on one line or at one point")
    return quat.between_frames(snap_to_axis(up, 25), snap_to_axis(across, 8), UP, RIGHT_TO_LEFT)


def to_t_pose(skeleton: Skeleton, nodes: dict[str, int], to_gltf: Floats, *, legs: bool) -> Floats:
    """Model-space rotations (55, 4) that turn each bone from rest into the T-pose.

    The trunk, clavicles and feet keep their shape, which is anatomy and not pose.
    """
    positions = quat.rotate(to_gltf, skeleton.rest_positions)
    turns = np.tile([0.0, 0, 0, 1], (len(BONES), 1))
    tiny = 1e-3 * np.linalg.norm(positions[nodes["head"]] - positions[nodes["hips"]])

    def span(start: str, end: str) -> Floats:
        return np.asarray(positions[nodes[end]] - positions[nodes[start]])

    def t_span(start: str, end: str) -> Floats:
        return np.asarray(_T_POSE_M[INDEX[end]] - _T_POSE_M[INDEX[start]])

    def aim(bone: str, end: str | None) -> None:
        """Follow the parent, then swing the least that points the bone the right way."""
        index = INDEX[bone]
        turns[index] = turns[PARENTS[index]]
        if bone not in nodes:
            return
        target = t_span(bone, end) if end else np.array(humanoid.TIPS_M[bone])
        target = quat.normalise(target * RIGHT_TO_LEFT if bone.endswith("Hand") else target)
        ends = [nodes[end]] if end in nodes else skeleton.subtree(nodes[bone])
        reach = quat.rotate(turns[index], positions[ends] - positions[nodes[bone]])
        if end not in nodes:
            # What hangs from a last bone may be its tip, or a prop or a mesh that lies anywhere.
            reach = reach * (quat.normalise(reach) @ target > 0.6)[:, None]
        direction = reach[np.linalg.norm(reach, axis=-1).argmax()]
        if np.linalg.norm(direction) > tiny:
            turns[index] = quat.multiply(quat.between(direction, target), turns[index])

    for side in SIDES:
        upper, lower, hand = side + "UpperArm", side + "LowerArm", side + "Hand"
        aim(upper, lower)
        # A bent elbow shows how the upper arm is rolled. A slight bend counts only if it is roughly forward, as it
        # may be the sideways angle that every arm has.
        forearm = quat.rotate(turns[INDEX[upper]], quat.normalise(span(lower, hand)))
        bend = np.hypot(forearm[1], forearm[2])
        if bend > 0.5 or (bend > 0.2 and forearm[2] > 0.7 * bend):
            turns[INDEX[upper]] = quat.between_frames(
                span(upper, lower), span(lower, hand), t_span(upper, lower), FORWARD
            )
        aim(lower, hand)
        knuckles = [side + finger + "Proximal" for finger in FINGERS if side + finger + "Proximal" in nodes]
        if len(knuckles) > 1:
            along, t_along = (np.mean([f(hand, k) for k in knuckles], axis=0) for f in (span, t_span))
            across = span(knuckles[-1], knuckles[0])
            turns[INDEX[hand]] = quat.between_frames(along, across, t_along, FORWARD)
        else:
            aim(hand, side + "MiddleProximal")
        for chain in _FINGER_CHAINS:
            for bone, end in zip(chain, (*chain[1:], None), strict=True):
                aim(side + bone, end and side + end)
        if legs:
            aim(side + "UpperLeg", side + "LowerLeg")
            aim(side + "LowerLeg", side + "Foot")
    return turns

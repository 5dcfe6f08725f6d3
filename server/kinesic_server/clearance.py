"""Keeping the hands out of the body and out of each other.

It depends on one frame's pose alone and varies smoothly with it. All is worked in the upper chest's space, with the
right arm mirrored onto the left.
"""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.humanoid import INDEX, OFFSETS_M, SIDES

_CHAIN = np.array([[INDEX[side + bone] for side in SIDES] for bone in ("Shoulder", "UpperArm", "LowerArm", "Hand")])
_ROOT_M, _LENGTHS_M = OFFSETS_M[_CHAIN[0, 0]], OFFSETS_M[_CHAIN[1:, 0], 0]
_MIRROR = np.array([[1, 1, 1, 1], [1, -1, -1, 1]], np.float32)
_ALONG_HAND_M = np.array([0, 0.08, 0.15], np.float32)[:, None]
_TORSO_M = np.array([0.175, 0.135], np.float32)
"""Half the width and depth that the middle of a hand stays outside, from the thighs to the head."""
_APART_M, _NEAR_M = 0.03, 0.10


def _soft_depth(depth_m: Floats) -> Floats:
    """Zero until contact, with no corner there."""
    depth_m = np.maximum(depth_m, 0)
    eased: Floats = depth_m * depth_m / (depth_m + 0.01)
    return eased


def keep_clear(rotations: Floats) -> None:
    """Swing the upper arms of (frames, 55, 4) poses just far enough, in place."""
    clavicle, upper, lower, hand = np.moveaxis(rotations[:, _CHAIN] * _MIRROR, 1, 0)
    world = [clavicle]
    for local in (upper, lower, hand):
        world.append(quat.multiply(world[-1], local))
    x, y, z, w = np.moveaxis(np.stack(world), -1, 0)
    along = np.stack([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)], axis=-1)
    shoulder_m = _ROOT_M + _LENGTHS_M[0] * along[0]
    reach_m = _LENGTHS_M[1] * along[1] + _LENGTHS_M[2] * along[2]
    points_m = (shoulder_m + reach_m)[..., None, :] + _ALONG_HAND_M * along[3][..., None, :]  # (frames, 2, 3, 3)

    # Above the shoulders there is only a head, and `think` may touch its chin.
    girth = 1 - np.minimum(np.maximum(points_m[..., 1] - 0.1, 0) * 4, 0.35)
    across = points_m[..., ::2] / _TORSO_M
    radius = np.sqrt((across * across).sum(-1)) + 1e-3
    outward_m = across / radius[..., None] * _soft_depth((girth - radius) * _TORSO_M[1])[..., None]
    left, right = points_m[:, 0, :, None], points_m[:, 1, None, :]
    near = np.maximum(1 - ((left[..., 1:] - right[..., 1:]) ** 2).sum(-1) / _NEAR_M**2, 0)
    overlap_m = (_soft_depth(_APART_M - left[..., 0] - right[..., 0]) * near * near * (3 - 2 * near)).max(axis=(1, 2))

    push_m = np.zeros_like(reach_m)
    push_m[..., ::2] = outward_m.max(axis=2) + np.minimum(outward_m.min(axis=2), 0)
    push_m[..., 0] += 0.55 * overlap_m[:, None]
    frame, side = np.nonzero(push_m.any(axis=-1))
    if len(frame):
        lever_m, turned = (points_m[:, :, 1] - shoulder_m)[frame, side], world[1][frame, side]
        swing = np.cross(lever_m, push_m[frame, side]) / np.maximum((lever_m * lever_m).sum(-1, keepdims=True), 0.06)
        local = quat.multiply(quat.inverse(clavicle[frame, side]), quat.multiply(quat.from_rotvec(swing), turned))
        rotations[frame, _CHAIN[1, side]] = local * _MIRROR[side]

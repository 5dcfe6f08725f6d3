"""Keeping the hands out of the body and out of each other.

It depends on one frame's pose alone and varies smoothly with it. All is worked in the upper chest's space, with the
right arm mirrored onto the left.
"""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.humanoid import INDEX, OFFSETS_M, SIDES

_CHAIN = np.array([[INDEX[side + bone] for side in SIDES] for bone in ("Shoulder", "UpperArm", "LowerArm", "Hand")])
_ROOT_M, _LENGTHS_M = OFFSETS_M[_CHAIN[0, 0], :, None, None], OFFSETS_M[_CHAIN[1:, 0], 0]
_MIRROR = np.array([[1, 1, 1, 1], [1, -1, -1, 1]], np.float32)
_ALONG_HAND_M = np.array([0, 0.08, 0.15], np.float32)[:, None, None]
_TORSO_M = np.array([0.175, 0.135], np.float32)[:, None, None, None]
"""Half the width and depth that the middle of a hand stays outside, from the thighs to the head."""
_APART_M, _NEAR_M, _EASE_M = 0.025, 0.10, 0.008


def _soft_depth(depth_m: Floats) -> Floats:
    """At least the depth. It sets in just before contact, with no corner."""
    depth_m = np.maximum(depth_m + _EASE_M, 0)
    eased: Floats = depth_m * depth_m / (depth_m + _EASE_M)
    return eased


def keep_clear(rotations: Floats) -> None:
    """Swing the upper arms of (frames, 55, 4) poses just far enough, in place."""
    # Coordinates come first and frames last, since NumPy is slow along short axes.
    clavicle, *below = (rotations[:, _CHAIN] * _MIRROR).transpose(1, 2, 0, 3)
    world = [clavicle]
    for local in below:
        world.append(quat.multiply(world[-1], local))
    x, y, z, w = np.array(world).transpose(3, 0, 1, 2)
    along = np.array([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]).swapaxes(0, 1)
    shoulder_m = _ROOT_M + _LENGTHS_M[0] * along[0]
    reach_m = _LENGTHS_M[1] * along[1] + _LENGTHS_M[2] * along[2]
    points_m = (shoulder_m + reach_m)[:, None] + _ALONG_HAND_M * along[3, :, None]  # (xyz, 3 points, 2 sides, frames)

    # Above the shoulders there is only a head, and `think` may touch its chin.
    girth = 1 - np.minimum(np.maximum(points_m[1] - 0.1, 0) * 4, 0.35)
    across = points_m[::2] / _TORSO_M
    radius = np.sqrt(across[0] ** 2 + across[1] ** 2) + 1e-3
    outward_m = across / radius * (_TORSO_M / _TORSO_M[1]) * _soft_depth((girth - radius) * _TORSO_M[1])
    left, right = points_m[:, :, None, 0], points_m[:, None, :, 1]
    near = np.maximum(1 - ((left[1] - right[1]) ** 2 + (left[2] - right[2]) ** 2) / _NEAR_M**2, 0)
    overlap_m = (_soft_depth(_APART_M - left[0] - right[0]) * near * near * (3 - 2 * near)).max(axis=(0, 1))

    push_m = np.zeros_like(reach_m)
    push_m[::2] = outward_m.max(axis=1) + np.minimum(outward_m.min(axis=1), 0)
    push_m[0] += 0.55 * overlap_m
    side, frame = np.nonzero(push_m.any(axis=0))
    if len(frame):
        lever_m = reach_m[:, side, frame].T
        swing = np.cross(lever_m, push_m[:, side, frame].T) / np.maximum((lever_m**2).sum(-1, keepdims=True), 0.06)
        turned = quat.multiply(quat.from_rotvec(swing), world[1][side, frame])
        rotations[frame, _CHAIN[1, side]] = quat.multiply(quat.inverse(clavicle[side, frame]), turned) * _MIRROR[side]

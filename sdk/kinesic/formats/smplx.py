"""SMPL-X motion, as BEAT2 and AMASS store it, read without the body model.

Its joint rotations are all in the model's own axes, so retargeting needs only the directions of the bones at rest.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinesic import quat
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.humanoid import BONES, INDEX, OFFSETS_M, PARENTS, SIDES
from kinesic.rig.skeleton import Skeleton
from kinesic.rig.takes import check_size, import_take


def _pair(bone: str) -> list[str]:
    return [side + bone for side in SIDES]


_HAND = [
    finger + joint
    for finger in ("Index", "Middle", "Little", "Ring")
    for joint in ("Proximal", "Intermediate", "Distal")
] + ["ThumbMetacarpal", "ThumbProximal", "ThumbDistal"]
JOINTS = (
    *["hips", *_pair("UpperLeg"), "spine", *_pair("LowerLeg"), "chest", *_pair("Foot"), "upperChest", *_pair("Toes")],
    *["neck", *_pair("Shoulder"), "head", *_pair("UpperArm"), *_pair("LowerArm"), *_pair("Hand"), "jaw", *_pair("Eye")],
    *[side + bone for side in SIDES for bone in _HAND],
)
"""The humanoid's bones in SMPL-X's order."""
# Where its rest pose is not a T-pose: the upper arm droops, and the outer fingers are spread.
_LEFT_OFFSETS_M = {
    "LowerArm": (0.25, -0.07, -0.04),
    "Hand": (0.25, 0.02, 0),
    **dict.fromkeys(("RingIntermediate", "RingDistal"), (0.025, 0, -0.005)),
    **dict.fromkeys(("LittleIntermediate", "LittleDistal"), (0.016, 0, -0.012)),
}


def decode(arrays: Mapping[str, NDArray[Any]]) -> Clip:
    """`poses` holds 55 rotation vectors a frame, with zero for a flat hand."""
    poses = np.asarray(arrays["poses"], float)
    if not poses.size or poses[0].size != 3 * len(JOINTS) or not np.isfinite(poses).all():
        raise InputError(f"SMPL-X poses are (frames, 165) finite numbers, and these are {poses.shape}")
    rates = [arrays[key].item() for key in ("mocap_frame_rate", "mocap_framerate") if key in arrays]
    if not rates or not 1 <= rates[0] <= 1000:
        raise InputError("it has SMPL-X poses, but no usable mocap_frame_rate")
    check_size(len(poses), 1 / rates[0], len(BONES))
    offsets_m = OFFSETS_M.astype(float)
    for bone, (x, y, z) in _LEFT_OFFSETS_M.items():
        offsets_m[[INDEX[name] for name in _pair(bone)]] = (x, y, z), (-x, y, z)
    rotations = quat.from_rotvec(poses.reshape(len(poses), -1, 3)[:, [JOINTS.index(bone) for bone in BONES]])
    return import_take(Skeleton.from_offsets(BONES, PARENTS, offsets_m), INDEX, rotations, 1 / rates[0])

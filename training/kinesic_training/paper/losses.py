"""The paper's three losses, differentiable all the way from a pose's angles."""

import numpy as np
import torch
from torch import Tensor

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.humanoid import BONES, INDEX, OFFSETS_M, PARENTS, SIDES
from kinesic_server import angles

WEIGHTS = {"euler": 1.2, "pose": 1.2, "affective": 0.8}
"""As in Text2Gestures, which the paper builds on."""

_PRONATIONS = [arm.start + angles.PRONATION for arm in (angles.LEFT, angles.RIGHT)]
_FOREARMS, _HANDS = ([INDEX[side + bone] for side in SIDES] for bone in ("LowerArm", "Hand"))
# One radian of each angle alone shows which axis of which bones it turns.
_TURNS = torch.from_numpy(quat.to_rotvec(angles.to_rotations(np.eye(angles.SIZE, dtype=np.float32))))
_TWISTS = _TURNS[_PRONATIONS].clone()
_TURNS[_PRONATIONS] = 0
_MOVING = [bone for bone in range(len(BONES)) if _TURNS[:, bone].any()]
_DEPTHS = [0] * len(BONES)
for _bone in _MOVING:
    _DEPTHS[_bone] = _DEPTHS[PARENTS[_bone]] + 1
_LEVELS = [[bone for bone in _MOVING if _DEPTHS[bone] == depth] for depth in range(1, max(_DEPTHS) + 1)]
JOINTS = [INDEX["hips"], *(bone for level in _LEVELS for bone in level)]
"""The hips and the 43 bones that move, in the order of `joints_m`."""

_R, _C2, _C4, _H, _LS, _LE, _LW, _RS, _RE, _RW = (
    JOINTS.index(INDEX[bone])
    for bone in (
        *("hips", "chest", "upperChest", "head"),
        *(side + joint for side in SIDES for joint in ("UpperArm", "LowerArm", "Hand")),
    )
)
_CORNERS = (
    *((_R, _C2, _H), (_LE, _C4, _H), (_RE, _C4, _H), (_R, _LW, _C4), (_R, _RW, _C4)),
    *((_LS, _LE, _LW), (_RS, _RE, _RW)),
)
_DISTANCES = (
    *((_LW, _R), (_LW, _C4), (_LW, _R), (_LW, _H), (_RW, _R), (_RW, _C4), (_RW, _R), (_RW, _H)),
    *((_LW, _RW), (_R, _H)),
)
_TRIANGLES = ((_LW, _R, _RW), (_LW, _C4, _RW), (_H, _LW, _R), (_H, _RW, _R), (_C4, _LW, _R), (_C4, _RW, _R))
"""Distances and triangles come in pairs, each a numerator and its denominator."""


def _multiply(a: Tensor, b: Tensor) -> Tensor:
    (u, s), (v, t) = ((q[..., :3], q[..., 3:]) for q in (a, b))
    return torch.cat([s * v + t * u + torch.cross(u, v, dim=-1), s * t - (u * v).sum(-1, keepdim=True)], dim=-1)


def _from_rotvec(rotvec_rad: Tensor) -> Tensor:
    angle = torch.sqrt(rotvec_rad.square().sum(-1, keepdim=True) + 1e-12)
    return torch.cat([rotvec_rad * torch.sin(angle / 2) / angle, torch.cos(angle / 2)], dim=-1)


def rotations(poses: Tensor) -> Tensor:
    """`angles.to_rotations` with a gradient: (frames, 55, 4) from (frames, 75)."""
    local = _from_rotvec(torch.tensordot(poses, _TURNS.to(poses), 1))
    twists = _from_rotvec(torch.tensordot(poses[:, _PRONATIONS], _TWISTS[:, _FOREARMS + _HANDS].to(poses), 1))
    twisted = [_multiply(local[:, _FOREARMS], twists[:, :2]), _multiply(twists[:, 2:], local[:, _HANDS])]
    return local.index_copy(1, torch.tensor(_FOREARMS + _HANDS), torch.cat(twisted, dim=1))


def euler_rad(local: Tensor) -> Tensor:
    """(..., 3) angles about Z, X and Y, in the order of most BVH files, from (..., 4) quaternions."""
    x, y, z, w = local.unbind(-1)
    about_x = torch.asin((2 * (w * x + y * z)).clamp(-0.9999, 0.9999))
    about_z = torch.atan2(2 * (w * z - x * y), 1 - 2 * (x * x + z * z))
    about_y = torch.atan2(2 * (w * y - x * z), 1 - 2 * (x * x + y * y))
    return torch.stack([about_z, about_x, about_y], dim=-1)


def joints_m(local: Tensor) -> Tensor:
    """(frames, 44, 3) positions of `JOINTS` from the hips, which are held still, given (frames, 55, 4) rotations."""
    above, turns = [INDEX["hips"]], torch.tensor(quat.IDENTITY).to(local).expand(len(local), 1, 4)
    places = [local.new_zeros(len(local), 1, 3)]
    for level in _LEVELS:
        parents = [above.index(PARENTS[bone]) for bone in level]
        turns, offsets = turns[:, parents], torch.tensor(OFFSETS_M[None, level]).to(local)
        twice_cross = 2 * torch.linalg.cross(turns[..., :3], offsets)
        turned = offsets + turns[..., 3:] * twice_cross + torch.linalg.cross(turns[..., :3], twice_cross)
        places.append(places[-1][:, parents] + turned)
        above, turns = level, _multiply(turns, local[:, level])
    return torch.cat(places, dim=1)


def affective_features(joints: Tensor) -> Tensor:
    """(frames, 15) from `joints_m`: seven angles over pi, five ratios of distances and three of areas."""
    a, b, c = joints[:, torch.tensor(_CORNERS)].unbind(2)
    corners = torch.atan2(_length(torch.linalg.cross(a - b, c - b)), ((a - b) * (c - b)).sum(-1)) / torch.pi
    distances = _length(joints[:, torch.tensor(_DISTANCES)].diff(dim=2)[:, :, 0])
    a, b, c = joints[:, torch.tensor(_TRIANGLES)].unbind(2)
    # The same area as Heron's formula gives, and with the same 1e-6 under the root.
    areas = torch.sqrt(torch.linalg.cross(a - b, c - b).square().sum(-1) / 4 + 1e-6)
    return torch.cat([corners, *(pairs[:, ::2] / pairs[:, 1::2] for pairs in (distances, areas))], dim=1)


def _length(vectors: Tensor) -> Tensor:
    return torch.sqrt(vectors.square().sum(-1) + 1e-12)


def rotation_losses(made: Tensor, true: Tensor) -> dict[str, Tensor]:
    """The unweighted mean squared errors between two motions of (frames, 55, 4) rotations."""
    turned = euler_rad(made[:, _MOVING]) - euler_rad(true[:, _MOVING])
    joints, true_joints = joints_m(made), joints_m(true)
    return {
        "euler": (torch.remainder(turned + torch.pi, 2 * torch.pi) - torch.pi).square().mean(),
        "pose": (joints - true_joints).square().sum(-1).mean(),
        "affective": (affective_features(joints) - affective_features(true_joints)).square().mean(),
    }


def paper_losses(made: Floats, true: Floats) -> dict[str, float]:
    """`rotation_losses` of arrays, for scoring."""
    losses = rotation_losses(*(torch.tensor(motion, dtype=torch.float32) for motion in (made, true)))
    return {name: float(loss) for name, loss in losses.items()}

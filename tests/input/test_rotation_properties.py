"""Seeded properties of rotations and retargeting. SciPy is the second opinion."""

import numpy as np
import pytest
from made_rigs import awkward_glb
from scipy.spatial.transform import Rotation

from kinesic import bvh, humanoid, quat
from kinesic.avatar import Avatar
from kinesic.clip import Clip
from kinesic.formats import compact
from kinesic.humanoid import BONES, INDEX, PARENTS
from kinesic.rig.retarget import FACE_BONES, Retargeter, to_humanoid
from kinesic.rig.skeleton import Skeleton, continuous, from_matrix, to_matrix

seeds = pytest.mark.parametrize("seed", range(5))
SQUARE = Rotation.create_group("O").as_quat()
"""The 24 turns between axes: half turns, opposite directions and gimbal lock."""
BODY = [index for bone, index in INDEX.items() if bone not in FACE_BONES]


def rotations(rng):
    """Of either sign: anywhere, on the square turns, and a hair away from them."""
    near = quat.multiply(SQUARE, quat.from_rotvec(rng.normal(size=(24, 3)) * 10.0 ** rng.uniform(-9, -3, (24, 1))))
    found = rng.permutation(np.concatenate([quat.normalise(rng.normal(size=(200, 4))), SQUARE, near]))
    return found * rng.choice([-1, 1], (len(found), 1))


def poses(rng):
    """Any rotations at all, but for the hips, which stay upright, and the face."""
    made = quat.normalise(rng.normal(size=(6, len(BONES), 4)))
    made[:, [0, *(INDEX[bone] for bone in FACE_BONES)]] = quat.IDENTITY
    return made


def same(a, b, within_rad=1e-6):
    return quat.angle_rad(a, b).max() < within_rad


@seeds
def test_quaternions_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b = rotations(rng), rotations(rng)
    theirs, other, vectors = Rotation.from_quat(a), Rotation.from_quat(b), rng.normal(size=(len(a), 3))
    assert np.allclose(quat.angle_rad(a, b), (theirs.inv() * other).magnitude(), atol=1e-7)
    assert same(quat.multiply(a, b), (theirs * other).as_quat())
    assert np.allclose(quat.rotate(a, vectors), theirs.apply(vectors))
    assert np.allclose(to_matrix(a), theirs.as_matrix())
    assert same(quat.from_rotvec(vectors * 9), Rotation.from_rotvec(vectors * 9).as_quat())
    assert same(quat.from_rotvec(quat.to_rotvec(a)), a)
    assert same(from_matrix(to_matrix(a) * rng.uniform(0.01, 100, (len(a), 1, 3))), a, 1e-4)
    steady = continuous(a)
    assert same(steady, a) and ((steady[1:] * steady[:-1]).sum(-1) >= 0).all()


@seeds
def test_slerp_keeps_to_the_short_arc_and_between_takes_it(seed):
    rng = np.random.default_rng(seed)
    a, b = rotations(rng), rotations(rng)
    weight, apart = rng.random(len(a)), quat.angle_rad(a, b)
    middle = quat.slerp(a, b, weight)
    assert np.allclose([quat.angle_rad(a, middle), quat.angle_rad(middle, b)], [weight * apart, (1 - weight) * apart])
    for source in (*np.eye(3), quat.normalise(rng.normal(size=3))):
        target = np.vstack([quat.rotate(a, source), -source])
        turn = quat.between(source * 7, target)
        assert np.allclose(quat.rotate(turn, source), target, atol=1e-4)
        assert np.allclose(np.cos(quat.angle_rad(turn, quat.IDENTITY)), target @ source, atol=1e-6)


@seeds
def test_any_pose_survives_any_bone_axes_and_unit(seed):
    rng = np.random.default_rng(seed)
    rest = np.tile([0.0, 0, 0, 1], (len(BONES), 1))
    rest[0] = rng.choice(SQUARE)
    rest[[INDEX["leftUpperArm"], INDEX["rightUpperArm"]]] = quat.from_rotvec(
        np.outer([-1, 1], (0, 0, rng.uniform(0, 1.4)))
    )
    rig = Avatar.from_glb(awkward_glb(rest, root_scale=[10 ** rng.uniform(-3, 2)] * 3, seed=seed)).rig
    wanted = poses(rng)
    local = rig.local_pose(wanted)
    at = rig.skeleton.matrices(*local)[:, : len(BONES), :3, 3]
    expected = humanoid.forward_kinematics(wanted)[1]
    assert np.allclose(quat.rotate(rig.to_gltf, at - at[:, :1]), expected - expected[:, :1], atol=1e-5)
    assert same(to_humanoid(rig.skeleton, rig.nodes, local[0]), wanted, 1e-4)


@seeds
def test_limbs_point_alike_whatever_the_proportions_and_the_missing_bones(seed):
    rng = np.random.default_rng(seed)
    skeleton = Skeleton.from_offsets(BONES, PARENTS, humanoid.OFFSETS_M * rng.uniform(0.5, 2, (len(BONES), 1)))
    lost = rng.choice(["chest", "upperChest", "neck", "leftShoulder", "rightShoulder"], 3, replace=False)
    wanted = poses(rng)
    rig = Retargeter(skeleton, {bone: node for bone, node in INDEX.items() if bone not in lost})
    at = quat.rotate(rig.to_gltf, rig.model_pose(wanted)[1])
    ends = [index for bone, index in INDEX.items() if bone.endswith(("LowerArm", "Hand", "Intermediate", "Distal"))]
    theirs, ours = (
        quat.normalise(p[:, ends] - p[:, np.take(PARENTS, ends)]) for p in (at, humanoid.forward_kinematics(wanted)[1])
    )
    assert np.allclose(theirs, ours, atol=1e-4)


@seeds
def test_any_pose_survives_our_files(seed):
    rng = np.random.default_rng(seed)
    clip = Clip(np.resize(rotations(rng), (9, len(BONES), 4)))
    take = bvh.parse(bvh.encode(clip))
    order = [take.skeleton.names.index(BONES[bone]) for bone in BODY]
    assert same(take.rotations[:, order], clip.rotations[:, BODY], 1e-4)
    errors_rad = quat.angle_rad(compact.decode(compact.encode(clip)).rotations, clip.rotations)
    assert errors_rad.max() < 0.022 and errors_rad[:, : INDEX["leftHand"]].max() < 1e-4

import itertools

import numpy as np
import pytest

from kinesic import bvh, humanoid, quat
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.humanoid import BONES, INDEX, PARENTS
from kinesic.rig.mapping import map_bones
from kinesic.rig.skeleton import to_matrix

STILL = np.tile(quat.IDENTITY, (55, 1)).astype(float)
Z_UP = quat.from_rotvec(np.array([np.pi / 2, 0, 0]))


def euler_deg(q, order):
    i, j, k = ("XYZ".index(axis) for axis in order)
    m, sign = to_matrix(q), 1 if (j - i) % 3 == 1 else -1
    first, last = np.arctan2(-sign * m[..., j, k], m[..., k, k]), np.arctan2(-sign * m[..., i, j], m[..., i, i])
    return np.degrees(np.stack([first, np.arcsin(sign * m[..., i, k]), last], -1))


def foreign_bvh(poses, zero_axes=STILL, world=quat.IDENTITY, order="ZXY", unit=100, frame_s=1 / 30):
    """`zero_axes` are the bones' model-space rotations when every channel is zero."""
    zero_axes = quat.multiply(world, zero_axes)
    model = quat.multiply(
        quat.multiply(world, humanoid.forward_kinematics(poses.astype(float))[0]), quat.inverse(zero_axes)
    )
    local = quat.multiply(quat.inverse(model[:, list(PARENTS)]), model)
    local[:, 0] = model[:, 0]
    visited = []

    def joint(bone):
        visited.append(bone)
        x, y, z = unit * quat.rotate(zero_axes[max(PARENTS[bone], 0)], humanoid.OFFSETS_M[bone])
        below = "".join(joint(child) for child, parent in enumerate(PARENTS) if parent == bone)
        channels = " ".join(axis + "rotation" for axis in order)
        return (
            f"{'JOINT' if bone else 'ROOT'} {BONES[bone]}\n{{\nOFFSET {x} {y} {z}\nCHANNELS 3 {channels}\n{below}}}\n"
        )

    head = f"HIERARCHY\n{joint(0)}MOTION\nFrames: {len(poses)}\nFrame Time: {frame_s:.6f}\n"
    return head + "".join(" ".join(map(str, row.ravel())) + "\n" for row in euler_deg(local[:, visited], order))


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "take.bvh").write_bytes(text.encode(encoding))
        return Clip.load(tmp_path / "take.bvh")

    return read


def worst_deg(a, b):
    return np.degrees(quat.angle_rad(a, b)).max()


@pytest.mark.parametrize("order", ["".join(axes) for axes in itertools.permutations("XYZ")])
def test_a_z_up_a_pose_in_inches_gives_the_same_rotations(read, clip, a_pose, order):
    zero_axes = humanoid.forward_kinematics(a_pose)[0]
    imported = read(foreign_bvh(clip.rotations, zero_axes, Z_UP, order, unit=39.37))
    assert worst_deg(imported.rotations, clip.rotations) < 0.05
    assert imported.missing == ()


def test_zero_rotations_that_are_no_pose(read, clip):
    # Every bone lies along X, as exports from MotionBuilder and Maya often have it.
    first_child = [PARENTS.index(bone) if bone in PARENTS else bone for bone in range(55)]
    along_x = quat.between(humanoid.OFFSETS_M[first_child].astype(float), np.array([1.0, 0, 0]))
    imported = read(foreign_bvh(clip.rotations, along_x))
    ours, truth = (humanoid.forward_kinematics(poses)[1] for poses in (imported.rotations, clip.rotations))
    hands = [INDEX[name] for name in ("leftHand", "rightHand", "leftIndexDistal", "rightLittleDistal", "head")]
    # The take's mean posture of the trunk and shoulders is taken for their rest, hence the slack.
    assert np.linalg.norm(ours - truth, axis=-1)[:, hands].max() < 0.08


@pytest.mark.parametrize("rate", [24, 29.97, 30, 60, 120])
def test_any_frame_rate(read, rate):
    def nodding(times_s):
        poses = np.tile(STILL, (len(times_s), 1, 1))
        poses[:, INDEX["head"]] = quat.from_rotvec(np.outer(0.5 * np.sin(5 * times_s), (1, 0, 0)))
        return poses

    imported = read(foreign_bvh(nodding(np.arange(int(rate + 1.5)) / rate), frame_s=1 / rate))
    assert len(imported) == 31
    assert worst_deg(imported.rotations[2:-2], nodding(np.arange(31) / 30)[2:-2]) < 0.05
    assert "leftIndexProximal" in imported.missing


def test_export_round_trips_and_its_angles_do_not_jump(tmp_path, clip):
    poses = clip.rotations.copy()
    twist = np.outer(np.linspace(0, 2 * np.pi, 33)[:30], (1, 0, 0))
    poses[:, INDEX["leftHand"]] = quat.multiply(quat.from_rotvec(twist), quat.from_rotvec(np.array([0, 0.3, 0])))
    Clip(poses).save(tmp_path / "out.bvh")
    assert worst_deg(Clip.load(tmp_path / "out.bvh").rotations, poses) < 0.05
    text = (tmp_path / "out.bvh").read_text()
    assert "ROOT hips\n{\n\tOFFSET 0.0000 97.0000 0.0000" in text
    channels = np.loadtxt(text.splitlines()[-30:])
    assert np.abs(np.diff(channels, axis=0)).max() < 45


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n{", " {"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("Frames: 30", "Frames: 31"),
        str.lower,
    ],
)
def test_files_as_exporters_write_them(read, clip, retype):
    text = foreign_bvh(clip.rotations)
    assert np.array_equal(read(retype(text)).rotations, read(text).rotations)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-5000], "promises 30 frames"),
        (lambda text: text[:500], "no MOTION"),
        (lambda text: text.replace("}", "", 1), "closing brace"),
        (lambda text: text.replace("0.033333", "0"), "0 s apart"),
        (lambda text: text.replace("0.033333", "nan"), "not finite"),
        (lambda text: text + "oops", "expected a number"),
        (lambda text: text.replace("leftHand", "paw"), "no bone for leftHand"),
    ],
)
def test_damage_is_named(read, clip, damage, cause):
    with pytest.raises(InputError, match=rf"take\.bvh.*{cause}"):
        read(damage(foreign_bvh(clip.rotations)))


def test_real_takes_keep_their_limb_directions(shared_data, limb_error_deg):
    paths = [*shared_data.glob("formats/bvh/*/*.bvh"), *shared_data.glob("noncommercial/*/*.bvh")]
    paths += [min(folder.glob("*.bvh")) for folder in shared_data.glob("motion/*") if folder.is_dir()]
    assert len(paths) >= 14
    for path in paths:
        if path.stem == "rotation_first_root":
            with pytest.raises(InputError, match="leftUpperArm"):
                Clip.load(path)
            continue
        take, clip = bvh.parse(path.read_bytes()), Clip.load(path)
        poses = clip.rotations
        nodes = {bone: node for bone, node in map_bones(take.skeleton).items() if bone not in clip.missing}
        # Each half second is a whole frame at every one of these files' rates.
        source = (np.arange(0, len(poses), 15) / 30 / take.frame_s).round().astype(int)
        positions = take.skeleton.matrices(take.rotations[source], take.translations[source])[..., :3, 3]
        assert limb_error_deg(positions, nodes, poses[::15]) < 0.1, path
        assert quat.rotate(poses[:, 0], np.array([0, 1.0, 0]))[:, 1].mean() > 0.7, path

"""Motion from glTF, FBX and SMPL-X files, made so that the right answer is known."""

import numpy as np
import pytest
from made_rigs import animated_fbx

from kinesic import humanoid, quat
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.glb import Glb
from kinesic.humanoid import BONES, INDEX
from kinesic.mannequin import mannequin_glb
from kinesic.motion_files import read_motions

ELBOW = INDEX["leftLowerArm"]


def error_deg(a, b):
    return np.degrees(quat.angle_rad(a, b)).max()


def bent(degrees):
    return quat.from_rotvec(np.radians(degrees)[:, None] * (0, -1, 0))


def elbow_glb(path, *samplers):
    glb = Glb.unpack(mannequin_glb())
    for name, kind, times_s, values in samplers:
        sampler = {"input": glb.add_accessor(np.array(times_s)), "output": glb.add_accessor(values)}
        channel = {"sampler": 0, "target": {"node": ELBOW, "path": "rotation"}}
        glb.add("animations", {"name": name, "samplers": [sampler | {"interpolation": kind}], "channels": [channel]})
    path.write_bytes(glb.pack())
    return path


@pytest.mark.parametrize("avatar", ["mesh2motion/human-male.glb", "rocketbox/Female_Adult_01.fbx"])
def test_an_export_on_a_real_avatar_comes_back(tmp_path, clip, shared_data, limb_error_deg, avatar):
    clip.save(tmp_path / "wave.glb", shared_data / "avatars" / avatar)
    back = Clip.load(tmp_path / "wave.glb")
    assert len(back) == len(clip)
    assert limb_error_deg(humanoid.forward_kinematics(back.rotations)[1], INDEX, clip.rotations) < 0.5


def test_every_kind_of_gltf_key(tmp_path):
    ends, rest = bent([0, 90]), np.zeros(4)
    path = elbow_glb(
        tmp_path / "arm.glb",
        ("linear", "LINEAR", [1.0, 2.0], (ends * [[32767], [-32767]]).astype(np.int16)),
        ("step", "STEP", [0.0, 0.5, 1.0], bent([0, 90, 0])),
        ("eased", "CUBICSPLINE", [0.0, 1.0], np.array([rest, ends[0], rest, rest, ends[1], rest])),
        ("film", "LINEAR", np.arange(25) / 24, bent(45 * np.sin(np.arange(25) / 24 * 6))),
    )
    elbows, t = {name: clip.rotations[:, ELBOW] for name, clip in read_motions(path).items()}, np.arange(31) / 30
    assert error_deg(elbows["linear"], bent(90 * t)) < 0.1
    assert error_deg(elbows["step"], bent(90 * ((t >= 0.5) & (t < 1)))) < 0.1
    assert error_deg(elbows["eased"], bent(90 * t**2 * (3 - 2 * t))) < 1.5
    assert error_deg(elbows["film"][2:-2], bent(45 * np.sin(t * 6))[2:-2]) < 0.05
    with pytest.raises(InputError, match=r"4 animations \(linear, step, eased, film\)"):
        Clip.load(path)


def test_a_character_that_does_not_move_is_no_clip(tmp_path):
    with pytest.raises(InputError, match=r"still\.glb.*no animation"):
        Clip.load(elbow_glb(tmp_path / "still.glb"))
    with pytest.raises(InputError, match="its times are wrong"):
        Clip.load(elbow_glb(tmp_path / "endless.glb", ("a", "LINEAR", [0.0, 1e9], bent([0, 9]))))


def test_fbx_animation(tmp_path, clip):
    (tmp_path / "talk.FBX").write_text(animated_fbx(clip))
    assert error_deg(Clip.load(tmp_path / "talk.FBX").rotations, clip.rotations) < 0.1
    (tmp_path / "layered.fbx").write_text(animated_fbx(clip, layers=2))
    with pytest.raises(InputError, match="2 layers"):
        Clip.load(tmp_path / "layered.fbx")


def test_smplx_joints_land_on_their_bones(tmp_path):
    poses = np.zeros((61, 55, 3))
    # The head, the left little finger's first joint and the right middle finger's last.
    poses[:, 15, 1], poses[:, 31, 2], poses[:, 45, 2] = np.linspace(0, 0.6, 61), -0.4, 0.5
    np.savez(tmp_path / "take.npz", poses=poses.reshape(61, 165), mocap_frame_rate=60)
    np.savez(tmp_path / "rest.npz", poses=np.full((31, 165), 2e-4), mocap_frame_rate=30)
    moved = quat.angle_rad(Clip.load(tmp_path / "take.npz").rotations, Clip.load(tmp_path / "rest.npz").rotations)
    assert {BONES[bone]: round(float(turn), 2) for bone, turn in enumerate(moved[-1]) if turn > 0.01} == {
        "head": 0.6,
        "leftLittleProximal": 0.4,
        "rightMiddleDistal": 0.5,
    }


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"poses": np.zeros((9, 156)), "mocap_frame_rate": 30}, r"\(frames, 165\)"),
        ({"poses": np.full((9, 165), np.nan), "mocap_frame_rate": 30}, "finite"),
        ({"poses": np.zeros((9, 165))}, "mocap_frame_rate"),
        ({"other": np.zeros(3)}, "neither SMPL-X"),
    ],
)
def test_bad_smplx(tmp_path, arrays, cause):
    np.savez(tmp_path / "take.npz", **arrays)
    with pytest.raises(InputError, match=rf"take\.npz.*{cause}"):
        Clip.load(tmp_path / "take.npz")

import numpy as np
import pytest

from kinesic import humanoid, quat
from kinesic.errors import InputError
from kinesic.glb import Glb
from kinesic.humanoid import BONES, INDEX
from kinesic.mannequin import body, mannequin_glb


def test_its_joints_are_the_humanoids():
    glb = Glb.unpack(mannequin_glb())
    nodes, (skin,) = glb.document["nodes"], glb.document["skins"]
    assert [nodes[joint]["name"] for joint in skin["joints"]] == list(BONES)
    assert not any("rotation" in node or "scale" in node for node in nodes)
    assert all(bone in nodes[parent]["children"] for bone, parent in enumerate(humanoid.PARENTS) if parent >= 0)
    np.testing.assert_array_equal([node["translation"] for node in nodes[: len(BONES)]], humanoid.OFFSETS_M)
    np.testing.assert_allclose(glb.read_accessor(skin["inverseBindMatrices"])[:, 3, :3], -body.JOINTS_M)


def test_every_bone_but_the_faces_moves_some_skin():
    glb = Glb.unpack(mannequin_glb())
    moving = set()
    for primitive in glb.document["meshes"][0]["primitives"]:
        values = {name: glb.read_accessor(index) for name, index in primitive["attributes"].items()}
        np.testing.assert_allclose(values["WEIGHTS_0"].sum(1), 1, atol=1e-6)
        np.testing.assert_allclose(np.linalg.norm(values["NORMAL"], axis=1), 1, atol=1e-4)
        assert glb.read_accessor(primitive["indices"]).max() == len(values["POSITION"]) - 1
        moving |= {BONES[joint] for joint in values["JOINTS_0"][values["WEIGHTS_0"] > 0.5]}
    assert set(BONES) - moving == {"leftEye", "rightEye", "jaw"}


def test_shells_face_outward_on_both_sides():
    for part in body.parts():
        if part.material == "shell":
            corners_m = part.surface.positions_m[part.surface.triangles]
            assert np.linalg.det(corners_m).sum() > 0


def test_arms_hanging_eight_degrees_out_clear_the_body():
    pose = np.tile(quat.IDENTITY, (len(BONES), 1))
    pose[INDEX["leftUpperArm"]] = quat.from_rotvec(np.radians([0, 0, -82]))
    rotations, joints_m = humanoid.forward_kinematics(pose)
    arm, rest = [], []
    for part in body.parts():
        bone = part.weights.sum(0).argmax()
        posed_m = joints_m[bone] + quat.rotate(rotations[bone], part.surface.positions_m - body.JOINTS_M[bone])
        (rest if rotations[bone, 3] == 1 else arm).append(posed_m)
    arm, rest = np.concatenate(arm), np.concatenate(rest)
    for height_m in np.arange(0.74, 1.26, 0.04):
        inner_m, outer_m = (side[np.abs(side[:, 1] - height_m) < 0.03, 0] for side in (arm, rest))
        assert inner_m.min() > outer_m.max() + 0.01


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"solid cube", "not a binary glTF"),
        (lambda data: data[:-9], "cut short"),
        (lambda data: data[:4] + b"\1" + data[5:], "version 1"),
        (lambda data: data[:20] + b"?" + data[21:], "JSON is damaged"),
    ],
)
def test_a_damaged_glb_names_the_cause(damage, cause):
    with pytest.raises(InputError, match=cause):
        Glb.unpack(damage(mannequin_glb()))

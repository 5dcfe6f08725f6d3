"""The page maps and poses a dropped avatar as the Python retargeter does."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from kinesic import humanoid, quat
from kinesic.avatar import Avatar
from kinesic.glb import Glb
from kinesic.humanoid import BONES, INDEX
from kinesic.mannequin import mannequin_glb

POSE = quat.from_rotvec(np.random.default_rng(3).normal(0, 0.35, (len(BONES), 3)))
POSE[0] = quat.IDENTITY
LIMBS = [
    (side + start, side + end)
    for side in humanoid.SIDES
    for start, end in [
        ("UpperArm", "LowerArm"),
        ("LowerArm", "Hand"),
        ("IndexProximal", "IndexIntermediate"),
        ("ThumbProximal", "ThumbDistal"),
    ]
]


def check(viewer, path):
    viewer.drop(path.name, path.read_bytes())
    expect(viewer.page.locator("#avatar-name")).to_contain_text(path.name)
    shown = viewer.page.evaluate(
        """async (pose) => {
            const { Quaternion, Vector3 } = await import("/vendor/libraries.js");
            const { avatar } = kinesic.stage;
            const each = (read) => Object.entries(avatar.nodes).map(([bone, node]) => [bone, read(node)]);
            avatar.setPose(Object.fromEntries(pose.map(([bone, q]) => [bone, new Quaternion(...q)])));
            return Object.fromEntries(each((node) => node.getWorldPosition(new Vector3()).toArray()));
        }""",
        list(zip(BONES, POSE.tolist(), strict=True)),
    )
    shown = {bone: np.array(position_m) for bone, position_m in shown.items() if not re.search("Eye|jaw", bone)}
    assert 1.2 < shown["head"][1] < 1.75

    wanted_m = humanoid.forward_kinematics(POSE)[1]
    for start, end in LIMBS:
        if end in shown:
            cosine = quat.normalise(shown[end] - shown[start]) @ quat.normalise(
                wanted_m[INDEX[end]] - wanted_m[INDEX[start]]
            )
            assert cosine > np.cos(np.radians(1)), start

    rig = Avatar.load(path).rig
    assert shown.keys() == rig.nodes.keys()
    ours = np.array([shown[bone] - shown["hips"] for bone in rig.nodes])
    theirs = quat.rotate(rig.to_gltf, rig.model_pose(POSE[None])[1][0, list(rig.nodes.values())])
    theirs -= theirs[0]
    np.testing.assert_allclose(ours, theirs * np.linalg.norm(ours) / np.linalg.norm(theirs), atol=0.002)


@pytest.mark.parametrize(
    "name",
    [
        "mesh2motion/human-male.glb",
        "rocketbox/Female_Adult_01.fbx",
        "valid/Hispanic_M_1_Busi.glb",
        "vrm0_bevy_vrm/cool_loops.vrm",
        "vrm1_mrxz/human_male.vrm",
    ],
)
def test_real_avatars(viewer, shared_data, name):
    check(viewer, shared_data / "avatars" / name)


def test_an_a_pose_in_centimetres_with_z_up(viewer, tmp_path):
    glb = Glb.unpack(mannequin_glb())
    nodes = glb.document["nodes"]
    for side, sign in (("left", -1), ("right", 1)):
        nodes[INDEX[side + "UpperArm"]]["rotation"] = quat.from_rotvec(np.array([0, 0, sign * 0.8])).tolist()
    root = {"children": [0], "scale": [100] * 3, "rotation": quat.from_rotvec(np.array([np.pi / 2, 0, 0])).tolist()}
    glb.document["scenes"][0]["nodes"][0] = glb.add("nodes", root)
    path = tmp_path / "Lying down.GLB"
    path.write_bytes(glb.pack())
    check(viewer, path)


def test_a_prop_on_a_fingerless_hand_does_not_bend_the_wrist(viewer):
    glb = Glb.unpack(mannequin_glb())
    nodes = glb.document["nodes"]
    for node in nodes:
        if re.search("Thumb|Index|Middle|Ring|Little", node["name"]):
            del node["name"]
    nodes[INDEX["leftHand"]]["children"].append(glb.add("nodes", {"name": "staff", "translation": [0, -1.2, 0]}))
    viewer.drop("mitten.glb", glb.pack())
    expect(viewer.page.locator("#avatar-name")).to_have_text("mitten.glb, 25 bones")
    wrist = viewer.page.evaluate(
        "({ avatar } = kinesic.stage), avatar.setPose({}), avatar.nodes.leftHand.quaternion.toArray()"
    )
    assert np.degrees(quat.angle_rad(np.array(wrist, float), quat.IDENTITY)) < 5


def test_an_unusable_avatar_gets_a_message_and_the_last_one_stays(viewer):
    worn = viewer.page.inner_text("#avatar-name")
    handless = Glb.unpack(mannequin_glb())
    handless.document["nodes"][INDEX["leftHand"]]["name"] = "paw"
    for name, data, cause in [
        ("cat.glb", handless.pack(), "Cannot use cat.glb: found no bone for leftHand"),
        ("half.vrm", mannequin_glb()[:5000], "cut short"),
        ("scene.gltf", b'{"asset": {"version": "2.0"}}', "export it as .glb"),
        ("text.fbx", b"hello " * 100, "Cannot use text.fbx"),
    ]:
        viewer.drop(name, data)
        viewer.expect_notice(cause)
    assert viewer.page.inner_text("#avatar-name") == worn


def test_a_texture_outside_the_file_is_never_fetched(viewer):
    glb = Glb.unpack(mannequin_glb())
    texture = glb.add("textures", {"source": glb.add("images", {"uri": "/skin.png"})})
    glb.document["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"] = {"index": texture}
    asked = []
    viewer.page.on("request", lambda request: asked.append(request.url))
    viewer.drop("bare.glb", glb.pack())
    viewer.expect_notice("bare.glb does not contain its textures")
    assert not [url for url in asked if url.endswith("skin.png")]

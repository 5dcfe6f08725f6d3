import json

import numpy as np
import pytest
from made_rigs import ascii_fbx, awkward_glb, binary_fbx
from sample_avatars import AVATARS

from kinesic import bvh, humanoid, quat
from kinesic.avatar import Avatar, gltf
from kinesic.errors import InputError
from kinesic.glb import Glb
from kinesic.humanoid import BONES, INDEX, PARENTS
from kinesic.mannequin import mannequin_glb


def played(path):
    """The nodes' model-space matrices (T, N, 4, 4) under an exported GLB's animation."""
    glb = Glb.unpack(path.read_bytes())
    skeleton, (animation,) = gltf.read_skeleton(glb), glb.document["animations"]
    times_s = glb.read_accessor(animation["samplers"][0]["input"])
    assert np.allclose(times_s, np.arange(len(times_s)) / 30)
    values = {"rotation": skeleton.rotations, "translation": skeleton.translations}
    values = {path: np.tile(rest, (len(times_s), 1, 1)) for path, rest in values.items()}
    for channel in animation["channels"]:
        target = channel["target"]
        assert "matrix" not in glb.document["nodes"][target["node"]]
        values[target["path"]][:, target["node"]] = glb.read_accessor(
            animation["samplers"][channel["sampler"]]["output"]
        )
    return skeleton.matrices(values["rotation"], values["translation"])


def played_bvh(path):
    take = bvh.parse(path.read_bytes())
    return take.skeleton.names, take.skeleton.matrices(take.rotations, take.translations)[..., :3, 3] / 100


def reparented(**changes):
    return tuple(
        INDEX[changes[bone]] if bone in changes else parent for bone, parent in zip(BONES, PARENTS, strict=True)
    )


@pytest.mark.parametrize(
    "oddity",
    [
        {},
        {"root_scale": (-0.01, 0.01, 0.01)},
        {"parents": reparented(leftShoulder="neck", rightShoulder="neck", leftUpperLeg="spine", rightUpperLeg="spine")},
        {"parents": reparented(leftUpperArm="hips", rightHand="hips")},
    ],
    ids=["plain", "mirrored", "biped", "limbs on controls"],
)
def test_an_a_posed_rig_puts_every_joint_where_the_clip_does(tmp_path, clip, a_pose, oddity):
    (tmp_path / "rig.glb").write_bytes(awkward_glb(a_pose, **oddity).pack())
    expected = humanoid.forward_kinematics(clip.rotations)[1]
    clip.save(tmp_path / "out.glb", tmp_path / "rig.glb")
    assert np.abs(played(tmp_path / "out.glb")[:, :55, :3, 3] - expected).max() < 1e-4
    clip.save(tmp_path / "out.bvh", tmp_path / "rig.glb")
    names, positions = played_bvh(tmp_path / "out.bvh")
    assert np.abs(positions[:, [names.index(bone) for bone in BONES]] - expected).max() < 1e-4


def test_rigify_face_and_breast_bones_follow_the_body(tmp_path, clip, a_pose):
    glb = awkward_glb(a_pose)
    for node in glb.document["nodes"][:55]:
        node["name"] = "DEF-" + node["name"]
    parts = {"head": [0, 1.52, 0.09], "upperChest": [0.1, 1.33, 0.1]}
    nodes = [glb.add("nodes", {"name": f"DEF-part{at}", "translation": at}) for at in parts.values()]
    clip.save(tmp_path / "out.glb", Avatar.from_glb(glb))
    positions = played(tmp_path / "out.glb")[..., :3, 3]
    (rotations, joints), rest = humanoid.forward_kinematics(clip.rotations), humanoid.forward_kinematics(a_pose)[1]
    for node, (bone, at) in zip(nodes, parts.items(), strict=True):
        expected = joints[:, INDEX[bone]] + quat.rotate(rotations[:, INDEX[bone]], at - rest[INDEX[bone]])
        assert np.abs(positions[:, node] - expected).max() < 1e-4


def test_the_default_glb_is_the_mannequin_with_events_and_no_leg_tracks(tmp_path, clip):
    clip.save(tmp_path / "halt.glb")
    document = Glb.unpack((tmp_path / "halt.glb").read_bytes()).document
    (animation,) = document["animations"]
    moved = {document["nodes"][channel["target"]["node"]]["name"] for channel in animation["channels"]}
    assert len(moved) == 43 and not moved & {"hips", "leftFoot", "jaw", "leftEye"}
    assert document["meshes"] and animation["name"] == "halt"
    assert animation["extras"]["kinesic"]["cues"] == [{"gesture": "stop", "stroke_s": 0.25}]


def test_vrm_0_faces_away_and_names_thumbs_differently(tmp_path, clip, a_pose, limb_error_deg):
    glb = awkward_glb(a_pose)
    half_turn = np.array([0.0, 1, 0, 0])
    glb.add("nodes", {"rotation": half_turn.tolist(), "children": [55]})
    for node in glb.document["nodes"]:
        node.pop("name", None)
    old = [bone.replace("ThumbProximal", "ThumbIntermediate").replace("Metacarpal", "Proximal") for bone in BONES]
    glb.document["extensions"] = {
        "VRM": {"humanoid": {"humanBones": [{"bone": b, "node": n} for n, b in enumerate(old)]}}
    }
    (tmp_path / "rig.vrm").write_bytes(glb.pack())
    clip.save(tmp_path / "out.glb", tmp_path / "rig.vrm")
    assert limb_error_deg(played(tmp_path / "out.glb")[..., :3, 3], INDEX, clip.rotations, half_turn) < 0.05


def test_a_prop_on_a_fingerless_hand_does_not_bend_the_wrist():
    glb = Glb.unpack(mannequin_glb())
    no_fingers = dict.fromkeys(bone for bone in BONES if bone.endswith(("al", "Intermediate")))
    rig = Avatar.from_glb(glb, no_fingers).rig
    hand = glb.document["nodes"][rig.nodes["leftHand"]]
    hand["children"] = [glb.add("nodes", {"name": "Sword", "translation": [0.05, 0, 0.8]})]
    rig = Avatar.from_glb(glb, no_fingers).rig
    turns, _ = rig.model_pose(np.tile(quat.IDENTITY, (1, 55, 1)))
    assert quat.angle_rad(turns[0, rig.nodes["leftHand"]], quat.IDENTITY) < 1e-6


def test_gltf_with_separate_files_stays_in_its_folder(tmp_path):
    glb = Glb.unpack(mannequin_glb())
    folder = tmp_path / "guard"
    folder.mkdir()

    def load(uri, data_path):
        data_path.write_bytes(glb.binary)
        glb.document["buffers"][0]["uri"] = uri
        (folder / "guard.gltf").write_text(json.dumps(glb.document))
        return Avatar.load(folder / "guard.gltf")

    loaded = load("my%20mesh.bin", folder / "my mesh.bin").glb
    assert all(
        np.array_equal(loaded.read_accessor(i), glb.read_accessor(i)) for i in range(len(glb.document["accessors"]))
    )
    with pytest.raises(InputError, match="outside its folder"):
        load("../other.bin", tmp_path / "other.bin")


@pytest.mark.parametrize("encode", [str.encode, binary_fbx])
def test_fbx(tmp_path, clip, encode):
    (tmp_path / "rig.FBX").write_bytes(encode(ascii_fbx()))
    avatar = Avatar.load(tmp_path / "rig.FBX")
    clip.save(tmp_path / "out.glb", avatar)
    positions = played(tmp_path / "out.glb")[..., :3, 3][:, list(avatar.rig.nodes.values())]
    expected = humanoid.forward_kinematics(clip.rotations)[1][:, [INDEX[bone] for bone in avatar.rig.nodes]]
    assert np.abs(positions - expected).max() < 1e-4
    (primitive,) = avatar.glb.document["meshes"][0]["primitives"]
    corners = avatar.glb.read_accessor(primitive["attributes"]["POSITION"])[
        avatar.glb.read_accessor(primitive["indices"])
    ]
    assert np.allclose(corners[:, :2] / 0.254, [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)])
    assert avatar.joints == {avatar.rig.nodes["leftHand"]}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.glb", b"version https://git-lfs", "git lfs pull"),
        ("a.glb", b"solid teapot", "not a binary glTF"),
        ("a.glb", Glb({"nodes": [{"children": [0]}]}).pack(), "own ancestor"),
        ("a.glb", Glb({"nodes": [{"name": "Teapot"}]}).pack(), "no bone for hips, spine"),
        ("a.glb", Glb({"nodes": [{}], "skins": [{"joints": [7]}]}).pack(), "node that the file lacks"),
        ("a.gltf", b'{"asset": {"version": "2.0"}, "nodes": [{}], "extras": 1e999}', "Out of range"),
        ("a.gltf", b"[]", "damaged"),
        ("a.fbx", b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0\xff", "cut short"),
        ("a.fbx", b"hello", "not FBX"),
        ("a.obj", b"v 0 0 0", "an avatar is"),
    ],
    ids=range(10),
)
def test_bad_avatars_say_why(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        Avatar.load(tmp_path / name)


@pytest.mark.parametrize("name", AVATARS)
def test_real_avatars(shared_data, tmp_path, clip, limb_error_deg, name):
    avatar = Avatar.load(shared_data / "avatars" / name)
    rig = avatar.rig
    assert len(rig.nodes) >= (19 if "mrxz" in name else 50)
    clip.save(tmp_path / "out.glb", avatar)
    positions = played(tmp_path / "out.glb")[..., :3, 3]
    assert limb_error_deg(positions, rig.nodes, clip.rotations, rig.to_gltf) < 0.05
    foot = rig.nodes["leftFoot"]
    assert np.abs(positions[:, foot] - rig.skeleton.rest_positions[foot]).max() < 1e-4

    clip.save(tmp_path / "out.bvh", avatar)
    names, positions = played_bvh(tmp_path / "out.bvh")
    nodes = {bone: names.index(rig.skeleton.names[node].replace(" ", "_")) for bone, node in rig.nodes.items()}
    assert limb_error_deg(positions, nodes, clip.rotations, quat.IDENTITY) < 0.05

import numpy as np
import pytest

from kinesic.errors import InputError
from kinesic.rig.mapping import map_bones, read_bone_map
from kinesic.rig.skeleton import Skeleton

# Chains of "node=bone", each hanging from its first node. Sided chains give the left and right spellings of {s}.
RIGS = {
    "mixamo": (
        ("Left", "Right"),
        "mixamorig1:",
        "Hips=hips Spine=spine Spine1=chest Spine2=upperChest Neck=neck Head=head HeadTop_End",
        "Spine2 {s}Shoulder=Shoulder {s}Arm=UpperArm {s}ForeArm=LowerArm {s}Hand=Hand {s}HandPinky1=LittleProximal",
        "{s}Hand {s}HandThumb1=ThumbMetacarpal {s}HandThumb2=ThumbProximal {s}HandThumb3=ThumbDistal {s}HandThumb4",
        "Hips {s}UpLeg=UpperLeg {s}Leg=LowerLeg {s}Foot=Foot {s}ToeBase=Toes",
    ),
    "unreal": (
        ("l", "r"),
        "",
        "root pelvis=hips spine_01=spine spine_02 spine_03=chest spine_04 spine_05=upperChest neck_01=neck",
        "neck_01 neck_02 head=head",
        "root ik_hand_{s}",
        "spine_05 clavicle_{s}=Shoulder upperarm_{s}=UpperArm lowerarm_{s}=LowerArm hand_{s}=Hand",
        "upperarm_{s} upperarm_twist_01_{s}",
        "hand_{s} index_metacarpal_{s} index_01_{s}=IndexProximal index_02_{s}=IndexIntermediate",
        "pelvis thigh_{s}=UpperLeg calf_{s}=LowerLeg foot_{s}=Foot ball_{s}=Toes",
    ),
    "character creator": (
        ("L", "R"),
        "CC_Base_",
        "BoneRoot Hip=hips Waist=spine Spine01=chest Spine02=upperChest NeckTwist01=neck NeckTwist02 Head=head",
        "Spine02 {s}_Clavicle=Shoulder {s}_Upperarm=UpperArm {s}_Forearm=LowerArm {s}_Hand=Hand",
        "{s}_Hand {s}_Mid1=MiddleProximal",
        "Hip Pelvis {s}_Thigh=UpperLeg {s}_Calf=LowerLeg {s}_Foot=Foot {s}_ToeBase=Toes {s}_IndexToe1",
    ),
    "biped": (
        ("L", "R"),
        "Bip001 ",
        "Footsteps Pelvis=hips Spine=spine Spine1=chest Neck=neck Head=head",
        "Neck {s}_Clavicle=Shoulder {s}_UpperArm=UpperArm {s}_Forearm=LowerArm {s}_Hand=Hand",
        "{s}_Hand {s}_Finger0=ThumbMetacarpal {s}_Finger01=ThumbProximal",
        "{s}_Hand {s}_Finger1=IndexProximal {s}_Finger11=IndexIntermediate",
        "Spine {s}_Thigh=UpperLeg {s}_Calf=LowerLeg",
    ),
    "rigify": (
        ("L", "R"),
        "",
        "root DEF-spine=hips DEF-spine.001=spine DEF-spine.002=chest DEF-spine.003=upperChest DEF-spine.004=neck",
        "DEF-spine.004 DEF-spine.005 DEF-spine.006=head",
        "root hips neck head shoulder.{s} ORG-shoulder.{s} DEF-shoulder.{s}=Shoulder",
        "ORG-shoulder.{s} DEF-upper_arm.{s}=UpperArm DEF-upper_arm.{s}.001 DEF-forearm.{s}=LowerArm DEF-hand.{s}=Hand",
        "DEF-hand.{s} DEF-palm.01.{s} DEF-f_index.01.{s}=IndexProximal",
    ),
    "vroid": (
        ("L", "R"),
        "J_Bip_",
        "C_Hips=hips C_Spine=spine C_Chest=chest C_UpperChest=upperChest C_Neck=neck C_Head=head",
        "C_UpperChest {s}_Shoulder=Shoulder {s}_UpperArm=UpperArm {s}_LowerArm=LowerArm {s}_Hand=Hand",
    ),
    "unity": (
        ("Left", "Right"),
        "",
        "Hips=hips Spine=spine Head=head",
        "Spine {s}UpperArm=UpperArm {s}LowerArm=LowerArm {s}Hand=Hand {s}ThumbProximal=ThumbMetacarpal",
        "{s}ThumbProximal {s}ThumbIntermediate=ThumbProximal {s}ThumbDistal=ThumbDistal",
    ),
    "poser": (
        ("l", "r"),
        "",
        "hip=hips abdomen=spine chest=chest neck=neck head=head",
        "chest {s}Collar=Shoulder {s}Shldr=UpperArm {s}ForeArm=LowerArm {s}Hand=Hand",
        "hip {s}Buttock {s}Thigh=UpperLeg {s}Shin=LowerLeg",
    ),
    "joints for names": (
        ("Left", "Right"),
        "",
        "Hips=hips Chest=spine Neck=neck Head=head",
        "Chest {s}Collar=Shoulder {s}Shoulder=UpperArm {s}Elbow=LowerArm {s}Wrist=Hand",
        "Hips {s}Hip=UpperLeg {s}Knee=LowerLeg {s}Ankle=Foot",
    ),
}


def build(spellings, prefix, *chains):
    names, parents, expected = [], [], {}
    for side, spelling in zip(("left", "right"), spellings, strict=True):
        for chain in chains:
            parent = -1
            for link in chain.format(s=spelling).split():
                name, _, bone = (prefix + link).partition("=")
                if name not in names:
                    names.append(name)
                    parents.append(parent)
                parent = names.index(name)
                if bone:
                    expected[side + bone if bone[0].isupper() else bone] = parent
    return Skeleton.from_offsets(tuple(names), tuple(parents), np.ones((len(names), 3))), expected


@pytest.mark.parametrize("convention", RIGS)
def test_naming_conventions(convention):
    skeleton, expected = build(*RIGS[convention])
    assert map_bones(skeleton) == expected


ODD = (("A", "B"), "", "Base=hips Belly=spine Skull=head", "Belly Wing{s}=UpperArm Bend{s}=LowerArm Paw{s}=Hand")


def test_a_failure_names_the_bones_and_a_map_supplies_them(tmp_path):
    skeleton, expected = build(*ODD)
    with pytest.raises(InputError, match="hips, spine, head, leftUpperArm"):
        map_bones(skeleton)
    entries = [f'"{bone.upper()}": "{skeleton.names[node].lower()} "' for bone, node in expected.items()]
    (tmp_path / "map.json").write_text("{" + ",\r\n".join(entries) + "}", encoding="utf-8-sig")
    assert map_bones(skeleton, read_bone_map(tmp_path / "map.json")) == expected


def test_a_map_corrects_and_removes_single_bones():
    skeleton, expected = build(*RIGS["unreal"])
    del expected["leftShoulder"]
    expected["chest"] = skeleton.names.index("spine_02")
    assert map_bones(skeleton, {"chest": "spine_02", "leftShoulder": None}) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"leftHnd": "PawA"}', "nearest: leftHand"),
        ('{"leftHand": "PawC"}', "nearest: Paw"),
        ('{"leftHand": "PawA", "rightHand": "PawA"}', "same node"),
        ('["PawA"]', "JSON object"),
        ('{"leftHand": ', "line 1"),
    ],
)
def test_a_bad_map_says_why(tmp_path, text, cause):
    (tmp_path / "map.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        map_bones(build(*ODD)[0], read_bone_map(tmp_path / "map.json"))

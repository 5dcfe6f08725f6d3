import numpy as np
import pytest
from probe_rigs import (
    SEATED,
    T_POSE,
    Body,
    degrees_between,
    limb_error_deg,
    load,
    pose_of,
    random_pose,
    random_rest_pose,
    rig_words,
)
from sample_avatars import AVATARS

from kinesic import humanoid, quat
from kinesic.avatar import Avatar
from kinesic.humanoid import BONES, INDEX
from kinesic.rig.retarget import FACE_BONES

S = 0.5**0.5
BIPED = {"leftShoulder": "neck", "rightShoulder": "neck", "leftUpperLeg": "spine", "rightUpperLeg": "spine"}
FINGER_BONES = [bone for bone in BONES if bone.endswith(("al", "Intermediate"))]
LOWER_BODY = [bone for bone in BONES if bone.endswith(("hips", "Leg", "Foot", "Toes"))]
BODIES = {
    "plain": lambda: Body.humanoid(),
    "biped": lambda: Body.humanoid(**BIPED),
    "sparse": lambda: Body.humanoid(["chest", "upperChest", "neck", "leftShoulder", *FINGER_BONES[15:]]),
    "mitten": lambda: Body.humanoid([b for b in FINGER_BONES if "Ring" in b or "Little" in b or "Distal" in b]),
    "extra bones": lambda: (
        Body.humanoid()
        .with_node_above("chest")
        .with_node_above("upperChest")
        .with_node_above("head")
        .with_node_above("leftIndexProximal")
        .with_node_above("rightHand")
    ),
}


@pytest.fixture
def rng():
    return np.random.default_rng(6)


@pytest.fixture(params=["plain", "biped", "sparse"])
def body(request, rng):
    return BODIES[request.param]().posed(random_rest_pose(rng)).with_random_axes(rng)


def worst_turn_deg(a, b, bones):
    nodes = [a.nodes[bone] for bone in bones if bone in a.nodes]
    return np.degrees(quat.angle_rad(a.rotations[nodes], b.rotations[nodes])).max()


def local_change_deg(a, b, bone):
    return np.degrees(quat.angle_rad(a.locals[1][a.nodes[bone]], b.locals[1][b.nodes[bone]]))


def check(probe, body, rng):
    """Against the source's limbs, and against the Python retargeter."""
    retarget = load(probe, body)
    for pose in (T_POSE, random_pose(rng), random_pose(rng)):
        result = retarget(pose)
        assert limb_error_deg(result, pose, body.retargeter.to_gltf) < 0.2
        assert worst_turn_deg(result, body.posed(pose), set(BONES) - set(FACE_BONES)) < 0.2
        assert max(np.abs(result.at(bone) - body.at(bone)).max() for bone in LOWER_BODY if bone in body.nodes) < 1e-4


def test_golden_vectors(probe):
    expected = {
        "unity": [(1, -2, -3, 4), (0, 0, S, S), (0, S, 0, S)],
        "unreal": [(-1, -3, -2, 4), (0, S, 0, S), (0, 0, S, S)],
    }[probe.space]
    for gltf, wanted in zip([(1, 2, 3, 4), (0, 0, -S, S), (0, -S, 0, S)], expected, strict=True):
        converted = np.array(probe("convert", quat.normalise(np.array(gltf, float)))["quat"], float)
        assert np.allclose(converted, quat.normalise(np.array(wanted, float)), atol=1e-6)


@pytest.mark.parametrize("name", AVATARS)
def test_real_rigs_and_copies_with_other_axes_and_rest_poses(probe, shared_data, rng, name):
    rig = Avatar.load(shared_data / "avatars" / name).rig
    body = Body.of(rig.skeleton, rig.nodes)
    check(probe, body, rng)
    for _ in range(3):
        check(probe, body.posed(random_rest_pose(rng)).with_random_axes(rng), rng)


@pytest.mark.parametrize("kind", BODIES)
def test_made_up_rigs_that_face_any_way(probe, rng, kind):
    for turn_rad in [(0, 0, 0), (0, np.pi, 0), (np.pi / 2, 0, 0), (0, 0.9, 0)]:
        body = BODIES[kind]().posed(random_rest_pose(rng)).turned(quat.from_rotvec(np.array(turn_rad, float)))
        check(probe, body.with_random_axes(rng), rng)


def test_a_rig_with_no_hand_is_refused(probe):
    assert "refused" in probe("rig", *rig_words(Body.humanoid(["leftHand"]), probe.space))


def test_extra_vertebrae_share_the_bend(probe):
    body = Body.humanoid().with_node_above("chest")
    result = load(probe, body)(pose_of(chest=(0.4, 0, 0)))
    chest = body.nodes["chest"]
    assert np.allclose(quat.to_rotvec(result.rotations[[chest - 1, chest]]), [(0.2, 0, 0), (0.4, 0, 0)], atol=2e-3)


def test_a_seated_character_stays_seated(probe, body, rng):
    pose, seated = random_pose(rng), body.posed(SEATED)
    retarget = load(probe, body)
    result = retarget(pose, seated)
    assert max(np.abs(result.at(bone) - seated.at(bone)).max() for bone in LOWER_BODY) < 1e-4
    assert worst_turn_deg(result, seated, LOWER_BODY) < 0.05
    assert max(local_change_deg(result, seated, bone) for bone in FACE_BONES) < 0.05

    # With a still trunk, the game's slouch is kept whole, and the arms are carried by it.
    pose[:6] = T_POSE[:6]
    result = retarget(pose, seated)
    assert worst_turn_deg(result, seated, BONES[:6]) < 0.05
    chest = next(bone for bone in ("upperChest", "spine") if bone in body.nodes)
    assert limb_error_deg(result, pose, quat.inverse(seated.turn_from(body, chest))) < 0.2

    nodded = retarget(pose_of(head=(0.3, 0, 0)), seated)
    expected = quat.multiply(seated.turn_from(body, "head"), quat.from_rotvec(np.array([0.3, 0, 0])))
    # An unmapped neck takes half of the nod, about its own axis.
    assert quat.angle_rad(nodded.turn_from(body, "head"), expected) < (2e-3 if "neck" in body.nodes else 0.02)


def test_weights_and_masks(probe, rng):
    body = Body.humanoid().posed(random_rest_pose(rng)).with_random_axes(rng)
    pose, seated, retarget = random_pose(rng), body.posed(SEATED), load(probe, body)
    full = retarget(pose, seated)
    assert worst_turn_deg(retarget(pose, seated, weight=0), seated, BONES) < 0.05
    half = retarget(pose, seated, weight=0.5)
    for bone in BONES:
        assert local_change_deg(half, seated, bone) == pytest.approx(local_change_deg(full, seated, bone) / 2, abs=0.1)

    parts = {"spine": BONES[1:4], "head": BONES[4:6], "leftArm": BONES[17:21], "leftFingers": BONES[21:36]}
    parts |= {"rightArm": BONES[36:40], "rightFingers": BONES[40:]}
    for part, bones in parts.items():
        result = retarget(pose, seated, weight=1, **{other: int(other != part) for other in parts})
        assert max(local_change_deg(result, seated if bone in bones else full, bone) for bone in BONES) < 0.05


def test_arm_spacing_moves_hanging_arms_outward(probe, body):
    retarget = load(probe, body)
    result = retarget(pose_of(leftUpperArm=(0, 0, -np.pi / 2), rightUpperArm=(0, 0, np.pi / 2)), armSpacingDeg=15)
    for side, sign in (("left", 1), ("right", -1)):
        expected = np.array([sign * np.sin(np.radians(15)), -np.cos(np.radians(15)), 0])
        assert degrees_between(result.at(side + "LowerArm") - result.at(side + "UpperArm"), expected) < 0.2
    forward = pose_of(leftUpperArm=(0, -1, 0))
    assert limb_error_deg(retarget(forward), forward, T_POSE[0]) < 0.2


def direction(yaw_deg, pitch_deg):
    yaw, pitch = np.radians([yaw_deg, pitch_deg])
    return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])


def test_look_at(probe, body):
    retarget, seated, sway = load(probe, body), body.posed(SEATED), pose_of(spine=(0, 0.1, 0.05))

    def face(result):
        return quat.rotate(result.turn_from(body, "head"), direction(0, 0))

    chest = humanoid.forward_kinematics(SEATED)[0][INDEX["upperChest"]]
    for weight, angles_deg in [(1, (0, 0)), (1, (50, 20)), (1, (-50, -20)), (0, (30, 10))]:
        target = quat.rotate(chest, direction(*angles_deg))
        result = retarget(sway, seated, target, weight=weight, lookAtWeight=1)
        assert degrees_between(face(result), target) < 2
        assert worst_turn_deg(result, retarget(sway, seated, lookAtWeight=0), BONES[9:]) < 0.05

    nodding = retarget(pose_of(head=(0.2, 0, 0)), look=direction(40, 0), weight=1, lookAtWeight=1)
    assert degrees_between(face(nodding), direction(40, -np.degrees(0.2))) < 2
    circling = np.array([face(retarget(T_POSE, look=direction(yaw_deg, 0))) for yaw_deg in range(0, 365, 5)])
    assert degrees_between(circling[1:], circling[:-1]).max() < 15
    assert degrees_between(circling, direction(0, 0)).max() < 90

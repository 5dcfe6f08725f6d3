import numpy as np

from kinesic import humanoid, quat
from kinesic.humanoid import INDEX
from kinesic_server import angles
from kinesic_server.clearance import keep_clear
from kinesic_training.authoring.posing import BACK, IN, REST, Hand, arm_pose

POSES = np.random.default_rng(0).uniform(0.6 * angles.LOWEST, 0.6 * angles.HIGHEST, (200, angles.SIZE)).astype("f4")


def joints_m(rotations):
    return humanoid.forward_kinematics(rotations)[1]


def test_angles_survive_a_round_trip():
    np.testing.assert_allclose(angles.from_rotations(angles.to_rotations(POSES)), POSES, atol=1e-5)


def test_a_mirrored_pose_is_the_mirror_image():
    left, right = INDEX["leftIndexDistal"], INDEX["rightIndexDistal"]
    mirrored = joints_m(angles.to_rotations(angles.mirror(POSES)))
    np.testing.assert_allclose(
        mirrored[:, left] * (-1, 1, 1), joints_m(angles.to_rotations(POSES))[:, right], atol=1e-5
    )


def test_an_elbow_that_bends_sideways_becomes_a_hinge_with_the_hand_unmoved():
    rotations = np.tile(quat.IDENTITY, (55, 1))
    rotations[INDEX["leftLowerArm"]] = quat.from_rotvec(np.array([0.3, -1.0, 0.6]))
    rotations[INDEX["rightLowerArm"]] = quat.from_rotvec(np.array([0.0, 1.0, 0.5]))
    np.testing.assert_allclose(
        joints_m(angles.to_rotations(angles.from_rotations(rotations))), joints_m(rotations), atol=1e-5
    )


def test_key_poses_reach_their_wrist():
    pose = REST.copy()
    pose[angles.RIGHT] = arm_pose(Hand((0.3, 1.2, 0.25), IN))
    np.testing.assert_allclose(joints_m(angles.to_rotations(pose))[INDEX["rightHand"]], (-0.3, 1.2, 0.25), atol=1e-3)


def cleared(left, right):
    rotations = angles.to_rotations(np.concatenate([REST[angles.TRUNK], left, right])[None])
    keep_clear(rotations)
    return rotations[0]


def test_a_hand_in_the_belly_is_moved_out():
    wrist = joints_m(cleared(arm_pose(Hand((0.1, 1.08, 0.07), BACK)), REST[angles.RIGHT]))[INDEX["leftHand"]]
    assert np.hypot(wrist[0], wrist[2]) > 0.15


def test_hands_in_one_place_are_moved_apart():
    arm = arm_pose(Hand((0.02, 1.2, 0.28), IN))
    joints = joints_m(cleared(arm, arm))
    assert joints[INDEX["leftMiddleProximal"], 0] - joints[INDEX["rightMiddleProximal"], 0] > 0.02


def test_rest_is_left_alone():
    np.testing.assert_array_equal(cleared(REST[angles.LEFT], REST[angles.RIGHT]), angles.to_rotations(REST))

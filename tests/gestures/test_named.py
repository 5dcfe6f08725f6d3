"""Each built-in gesture has the shape that its name promises."""

import numpy as np
import pytest

from kinesic.humanoid import FINGERS
from kinesic_server import angles
from kinesic_training.authoring.hands import SHAPES
from kinesic_training.authoring.named import named_gestures
from kinesic_training.authoring.posing import REST

ALONG, PALM = (-1, 0, 0), (0, -1, 0)
"""Of the right hand."""


@pytest.fixture
def strokes(library, body):
    return lambda name: body(np.array([v.poses[v.stroke + 2] for v in library.variants(name)]))


def reversals(values, least):
    turning = values[1:-1][np.diff(np.sign(np.diff(values))) != 0]
    return (np.abs(np.diff(turning)) > least).sum()


def test_all_are_there_without_mocap_and_mocap_adds_variants(library, shared_data):
    written = named_gestures(None)
    assert written.names == library.names
    assert len(written.names) == 34
    for name in ("nod", "shake", "shrug", "clap"):
        assert len(library.variants(name)) > len(written.variants(name))


def test_each_is_short_goes_from_rest_to_rest_and_keeps_its_limits(library):
    for name in library.names:
        for variant in library.variants(name):
            assert 30 <= len(variant.poses) <= 63, name
            assert variant.soonest <= variant.stroke <= 15, name
            np.testing.assert_allclose(variant.poses[[0, -1]], [REST, REST], atol=1e-3, err_msg=name)
            np.testing.assert_allclose(variant.control[[0, variant.stroke, -1]], [0, 1, 0], atol=1e-5, err_msg=name)
            np.testing.assert_array_equal(variant.poses, angles.within_limits(variant.poses))


@pytest.mark.parametrize(("name", "fingers"), [("one", 1), ("two", 2), ("three", 3), ("four", 4), ("five", 4)])
def test_counting_shows_that_many_fingers(strokes, name, fingers):
    pose = strokes(name)
    raised = [pose.facing(f"right{finger}Distal", ALONG)[0, 1] > 0.8 for finger in FINGERS]
    assert raised == [True] * fingers + [False] * (4 - fingers)
    thumb_out_m = np.linalg.norm(pose.at("rightThumbDistal") - pose.at("rightLittleProximal"))
    assert (thumb_out_m > 0.1) == (name == "five")


@pytest.mark.parametrize(
    ("name", "bone", "axis", "toward"),
    [
        ("thumbs_up", "rightThumbDistal", (-1, 0, 1), (0, 1, 0)),
        ("thumbs_down", "rightThumbDistal", (-1, 0, 1), (0, -1, 0)),
        ("behind", "rightThumbDistal", (-1, 0, 1), (0, 0, -1)),
        ("up", "rightIndexDistal", ALONG, (0, 1, 0)),
        ("down", "rightIndexDistal", ALONG, (0, -1, 0)),
        ("you", "rightIndexDistal", ALONG, (0, 0, 1)),
        ("point", "rightIndexDistal", ALONG, (-0.7, 0, 0.7)),
        ("stop", "rightHand", PALM, (0, 0, 1)),
        ("wave", "rightHand", PALM, (0, 0, 1)),
        ("offer", "rightHand", PALM, (0, 1, 0)),
        ("question", "rightHand", PALM, (0, 1, 0)),
        ("calm_down", "rightHand", PALM, (0, -1, 0)),
        ("me", "rightHand", PALM, (0, 0, -1)),
    ],
)
def test_the_hand_faces_the_right_way(strokes, name, bone, axis, toward):
    assert (strokes(name).facing(bone, axis / np.linalg.norm(axis)) @ toward > 0.75).all()


def test_the_hands_are_in_the_right_place(strokes, body):
    def apart_m(name, a, b):
        return np.linalg.norm(strokes(name).at(a) - strokes(name).at(b), axis=-1)

    assert (apart_m("big", "leftHand", "rightHand") > 0.85).all()
    assert (apart_m("think", "rightIndexDistal", "jaw") < 0.12).all()
    assert (apart_m("me", "rightMiddleDistal", "upperChest") < 0.2).all()
    assert (strokes("cheer").at("rightHand")[:, 1] > strokes("cheer").at("head")[:, 1]).all()
    assert (strokes("bow").facing("head", (0, 0, 1))[:, 1] < -0.6).all()
    assert (strokes("shrug").at("leftUpperArm")[:, 1] > body(REST[None]).at("leftUpperArm")[:, 1] + 0.02).all()


def test_nods_shakes_waves_and_claps_go_to_and_fro(library, body):
    def played(name):
        return [body(variant.poses) for variant in library.variants(name)]

    for name, along, across in (("nod", 1, 0), ("shake", 0, 1)):
        for motion in played(name):
            gaze = motion.facing("head", (0, 0, 1))
            assert np.ptp(gaze[:, along]) > max(0.3, 2 * np.ptp(gaze[:, across]))
    assert all(reversals(motion.facing("head", (0, 0, 1))[:, 0], 0.2) >= 2 for motion in played("shake"))
    assert all(reversals(motion.at("rightMiddleDistal")[:, 0], 0.1) >= 3 for motion in played("wave"))
    for motion in played("clap"):
        gap_m = np.linalg.norm(motion.at("leftMiddleProximal") - motion.at("rightMiddleProximal"), axis=-1)
        assert 0.015 < gap_m.min() < 0.05
        assert reversals(gap_m, 0.03) >= 4


@pytest.mark.parametrize("shape", ["precision", "pinch"])
def test_the_thumb_meets_the_index_finger(body, shape):
    pose = REST.copy()
    angles.arms(pose)[:, angles.HAND_SHAPE] = SHAPES[shape]
    hand = body(pose[None])
    thumb_m = hand.at("leftThumbDistal") + hand.facing("leftThumbDistal", (0.019, 0, 0.019))
    index_m = hand.at("leftIndexDistal") + hand.facing("leftIndexDistal", (0.022, 0, 0))
    assert np.linalg.norm(thumb_m - index_m) < 0.012

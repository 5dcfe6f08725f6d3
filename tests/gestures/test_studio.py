"""A studio's salute, from a BVH file to the engine's output, and the timing of tags in that output."""

import numpy as np
import pytest

from kinesic import quat
from kinesic.clip import Clip
from kinesic.direction import Direction
from kinesic.errors import InputError
from kinesic.humanoid import BONES, FPS
from kinesic.timing import Word
from kinesic_server import angles
from kinesic_server.engine import open_engine
from kinesic_server.gestures.library import Library
from kinesic_training.authoring.hands import SHAPES, SIGNS
from kinesic_training.authoring.posing import REST, Hand, arm_pose, trunk_pose
from kinesic_training.authoring.timeline import Timeline

AT_BROW = arm_pose(Hand((0.215, 1.58, 0.12), (0, -1, 0.2), "flat", (-1, 0.6, -0.1), elbow_out_deg=85))
AT_ATTENTION = arm_pose(Hand((0.27, 0.9, -0.02), (-1, 0, 0), "fist"))


def salute():
    """Five seconds: idle for one, up in 0.9 s, held until 2.8 s, and down."""
    timeline = Timeline(np.concatenate([trunk_pose(bend=-3), AT_ATTENTION, AT_ATTENTION]))
    timeline.move(angles.RIGHT, AT_BROW, 1, 0.9)
    timeline.move(angles.RIGHT, AT_ATTENTION, 2.8, 0.9)
    poses = timeline.render(5)
    return poses + 0.01 * np.sin(np.arange(len(poses)) / 15)[:, None]


def write(path, motion):
    Clip(motion if motion.shape[-1] == 4 else angles.to_rotations(motion)).save(path)


def without_fingers(poses):
    angles.arms(poses)[..., angles.HAND_SHAPE] = 0
    return poses


@pytest.fixture
def load(library, tmp_path_factory, tmp_path):
    library.save(path := tmp_path_factory.mktemp("pack") / "gestures.safetensors")
    return lambda: Library.load(path, tmp_path)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    write(folder / "salute.bvh", salute())
    return open_engine(backend="cpu", gestures=folder)


def perform(engine, text, words=None, **direction):
    speech = engine.speech()
    warnings = speech.set_text(text, words)
    performer = engine.performer(1, Direction(auto_gestures=False, **direction))
    return engine.bake([(performer, speech)])[0], speech.cues, warnings


def arrival_s(played, bone, goal_m, within_m=0.07):
    """When a joint first gets to a place, as seen from the chest."""
    undo = quat.inverse(played.rotations[:, BONES.index("upperChest")])
    there = np.linalg.norm(quat.rotate(undo, played.at(bone) - played.at("upperChest")) - goal_m, axis=-1) < within_m
    return there.argmax() / FPS if there.any() else None


BROW_M = np.array([-0.215, 1.58 - 1.31, 0.125])
SPOKEN = "All present and correct, sir, as ever."


def spoken_words(start_s=0.2):
    return [Word(word, start_s + 0.45 * n, start_s + 0.45 * n + 0.4) for n, word in enumerate(SPOKEN.split())]


@pytest.mark.parametrize("start_s", [0.2, 0.24, 0.27])
def test_a_tagged_salute_reaches_the_brow_on_its_word(engine, body, start_s):
    words = spoken_words(start_s)
    rotations, cues, warnings = perform(engine, SPOKEN.replace("sir", "[Salute] sir"), words)
    assert warnings == []
    assert [cue.gesture for cue in cues] == ["salute"]
    assert cues[0].stroke_s == pytest.approx(words[4].start_s, abs=0.05)
    assert arrival_s(body(rotations), "rightHand", BROW_M) == pytest.approx(words[4].start_s, abs=0.15)


def test_a_tag_on_the_first_word_lands_within_half_a_second(engine, body):
    rotations, _, _ = perform(engine, "[salute] " + SPOKEN, spoken_words(0))
    assert arrival_s(body(rotations), "rightHand", BROW_M) <= 0.5


@pytest.mark.parametrize("name", ["stop", "up", "think", "thumbs_up", "three", "behind"])
def test_built_in_tags_land_on_their_word(engine, library, body, name):
    words = spoken_words()
    played = body(perform(engine, SPOKEN.replace("sir", f"[{name}] sir"), words)[0][40:])
    upright = np.array([variant.poses[variant.stroke + 2] for variant in library.variants(name)])
    upright[:, angles.TRUNK] = 0
    goals_m = body(upright).at("rightMiddleProximal") - body(upright).at("upperChest")
    arrivals_s = [arrival_s(played, "rightMiddleProximal", goal_m, 0.05) for goal_m in goals_m]
    assert any(abs(40 / FPS + time_s - words[4].start_s) <= 0.15 for time_s in arrivals_s if time_s is not None)


def test_the_salute_follows_direction(engine, body):
    text = SPOKEN.replace("sir", "[salute] sir")
    other_hand = body(perform(engine, text, spoken_words(), busy_hand="right")[0])
    assert arrival_s(other_hand, "leftHand", BROW_M * (-1, 1, 1)) == pytest.approx(2, abs=0.15)
    rotations, cues, _ = perform(engine, text, spoken_words(), banned=("salute",))
    assert cues == []
    assert arrival_s(body(rotations), "rightHand", BROW_M) is None


def test_an_unknown_tag_is_reported_and_the_line_plays(engine):
    rotations, cues, warnings = perform(engine, "[salut] Yes, [nod] sir.")
    assert "the nearest are salute" in warnings[0]
    assert [cue.gesture for cue in cues] == ["nod"]
    assert len(rotations) > 15


def with_t_pose_first(poses):
    return np.concatenate([np.zeros((1, angles.SIZE)), poses])


def facing_backward(poses):
    rotations = angles.to_rotations(poses)
    rotations[:, 0] = quat.from_rotvec(np.array([0, 2.8, 0]))
    return rotations


def holding_a_rifle(poses):
    poses[:, angles.LEFT] = arm_pose(Hand((0.15, 1.2, 0.25), (-1, 0, 0), "fist"))
    return poses


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda poses: poses, id="whole"),
        pytest.param(lambda poses: poses[:80], id="no way down"),
        pytest.param(lambda poses: poses[62:], id="no way up"),
        pytest.param(lambda poses: poses[70:71], id="one pose"),
        pytest.param(lambda poses: poses[60:84], id="a held loop"),
        pytest.param(lambda poses: poses[::2], id="snappy"),
        with_t_pose_first,
        facing_backward,
        holding_a_rifle,
        without_fingers,
    ],
)
def test_the_salute_is_found_however_it_was_saved(load, tmp_path, body, saved):
    write(tmp_path / "salute.bvh", saved(salute()))
    (variant,) = load().variants("salute")
    assert (variant.arms, variant.owns_head) == ((1,), True)
    assert variant.stroke <= 15
    assert len(variant.poses) < 3 * FPS
    played = body(variant.poses)
    assert arrival_s(played, "rightHand", BROW_M) == pytest.approx(variant.stroke / FPS, abs=0.1)
    assert played.fastest_m < 0.085
    np.testing.assert_allclose(variant.poses[variant.stroke + 6, angles.RIGHT], AT_BROW, atol=0.15)
    np.testing.assert_allclose(variant.poses[[0, -1]], [REST, REST], atol=1e-3)


def test_a_left_handed_clip_stays_left_handed(load, tmp_path):
    write(tmp_path / "salute.bvh", angles.mirror(salute()))
    assert load().variants("salute")[0].arms == (0,)


def test_a_bone_map_names_the_bones_of_an_unusual_rig(load, tmp_path):
    write(path := tmp_path / "salute.bvh", salute())
    path.write_text(path.read_text().replace("rightUpperArm", "b17").replace("rightLowerArm", "b18"))
    with pytest.raises(InputError, match="found no bone for right"):
        load()
    (tmp_path / "bones.json").write_text('{"rightUpperArm": "b17", "rightLowerArm": "b18"}')
    assert load().variants("salute")[0].arms == (1,)


def test_a_shrug_of_the_shoulders_alone_is_kept(load, tmp_path):
    poses = np.tile(REST, (90, 1))
    angles.arms(poses)[30:60, :, angles.CLAVICLE_UP] += 0.15 * np.hanning(30)[:, None]
    write(tmp_path / "meh.bvh", poses)
    (variant,) = load().variants("meh")
    assert variant.arms == ()
    lifted = angles.arms(variant.poses - REST)[variant.stroke, :, angles.CLAVICLE_UP]
    np.testing.assert_allclose(lifted, 0.15, atol=0.02)


def test_a_bow_from_the_hips_moves_into_the_spine(load, tmp_path, body):
    rotations = angles.to_rotations(np.tile(REST, (90, 1)))
    rotations[:, 0] = quat.from_rotvec(np.outer(np.sin(np.linspace(0, np.pi, 90)) ** 4, [0.7, 0, 0]))
    write(tmp_path / "kowtow.bvh", rotations)
    (variant,) = load().variants("kowtow")
    assert (variant.arms, variant.hands_needed) == ((), 0)
    assert body(variant.poses).facing("head", (0, 1, 0))[variant.stroke, 2] == pytest.approx(np.sin(0.7), abs=0.05)


@pytest.mark.parametrize("notes", ["@1.5s@two", "@Two @1,5", "@1.50 S@two"])
def test_the_file_name_can_give_the_stroke_and_the_hand(load, tmp_path, notes):
    write(tmp_path / f"salute{notes}.bvh", salute())
    (variant,) = load().variants("salute")
    arm = variant.poses[variant.stroke, angles.RIGHT]
    np.testing.assert_allclose(arm[angles.UPPER_ARM], salute()[45, angles.RIGHT][angles.UPPER_ARM], atol=0.06)
    np.testing.assert_allclose(arm[angles.HAND_SHAPE], SIGNS["two"], atol=1e-3)


def test_folders_hold_variants_and_replace_built_in_gestures(load, library, tmp_path):
    write(tmp_path / "Royal Salute" / "take 1.bvh", salute())
    write(tmp_path / "Royal Salute" / "take 2.bvh", salute()[::2])
    write(tmp_path / "ThumbsUp.bvh", salute())
    (tmp_path / "ThumbsUp.bvh").rename(tmp_path / "ThumbsUp.BVH")
    for clutter in ("._ThumbsUp.bvh", "ThumbsUp.fbx", "ThumbsUp.BVH.meta", "notes.txt"):
        (tmp_path / clutter).write_text("not motion")
    loaded = load()
    assert set(loaded.names) == {*library.names, "royal_salute"}
    assert len(loaded.variants("royal-salute")) == 2
    assert [variant.owns_head for variant in loaded.variants("thumbs_up")] == [True]


def test_a_gltf_animation_is_the_same_gesture_as_its_bvh(load, tmp_path):
    write(tmp_path / "first.bvh", salute())
    write(tmp_path / "second.glb", salute())
    (first,), (second,) = load().variants("first"), load().variants("second")
    assert np.allclose(first.poses, second.poses, atol=0.01)


@pytest.mark.parametrize(
    ("name", "motion", "message"),
    [
        ("salute.bvh", None, r"salute\.bvh.*not BVH"),
        ("salute.fbx", None, r"salute\.fbx.*not FBX"),
        ("salute.dae", None, r"salute\.dae: export this gesture as BVH"),
        ("readme.txt", None, "holds no gesture clips"),
        ("idle.bvh", np.tile(REST, (60, 1)), r"idle\.bvh: found no gesture"),
        ("salute@40.bvh", salute(), "at 40 s, but it lasts 5.00 s"),
        ("salute@soon.bvh", salute(), "@soon is neither a time"),
        ("[salute].bvh", salute(), "without the brackets"),
        ("drill.bvh", np.tile(salute(), (4, 1)), "a gesture may last 10 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_clip_that_cannot_be_used_is_named(load, tmp_path, name, motion, message):
    if motion is None:
        (tmp_path / name).write_text("not motion")
    else:
        write(tmp_path / name, motion)
    with pytest.raises(InputError, match=message):
        load()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere is not a folder"):
        open_engine(backend="cpu", gestures=tmp_path / "nowhere")


@pytest.mark.parametrize(
    ("take", "arms", "fingers"),
    [("rocketbox/f_wave_01", 1, True), ("rocketbox/m_gestic_shrug_02", 2, True), ("cmu/141_16", 1, False)],
)
def test_real_mocap_on_other_rigs(load, tmp_path, shared_data, body, take, arms, fingers):
    (tmp_path / "mine.bvh").write_bytes((shared_data / "motion" / f"{take}.bvh").read_bytes())
    (variant,) = load().variants("mine")
    assert len(variant.arms) == arms
    assert variant.stroke <= 19
    assert body(variant.poses).fastest_m < 0.085
    hand = angles.arms(variant.poses)[variant.stroke, variant.arms[0], angles.HAND_SHAPE]
    assert any(np.allclose(hand, SHAPES[shape], atol=1e-3) for shape in ("open", "flat")) != fingers

import numpy as np
import pytest

from kinesic.direction import Direction
from kinesic_server import angles
from kinesic_server.gestures.player import Player


def every_variant(library):
    """Each as its name, itself, and the random number that picks it."""
    return [
        (name, variant, (index + 0.25) / len(library.variants(name)))
        for name in library.names
        for index, variant in enumerate(library.variants(name))
    ]


@pytest.fixture
def play(library, motion):
    def played(name, *, over=None, notice=15, random=0.1, **direction):
        player, poses = Player(library), motion(over)
        frames = player.play(name, 20, 20 + notice, Direction(**direction), random)
        player.apply(poses, 0)
        assert not player.active
        return poses, frames

    return played


@pytest.mark.parametrize(("notice", "late"), [(15, 0), (40, 0), (0, 15)])
def test_the_stroke_is_on_time_whatever_the_arms_were_doing(library, play, motion, notice, late):
    for name, variant, random in every_variant(library):
        poses, (stroke, end) = play(name, over=1, notice=notice, random=random)
        assert 0 <= stroke - (20 + notice) <= late, name
        owned = list(variant.arms)
        expected = angles.arms(variant.poses)[variant.stroke, owned]
        np.testing.assert_allclose(angles.arms(poses)[stroke, owned], expected, atol=1e-4, err_msg=name)
        np.testing.assert_array_equal(poses[:20], motion(1)[:20])
        np.testing.assert_allclose(poses[end - 1 :], motion(1)[end - 1 :], atol=1e-3)


@pytest.mark.parametrize(("over", "notice", "intensity"), [(None, 0, 2), (0, 15, 1), (2, 0, 2), (3, 0, 0.1)])
def test_no_hand_jumps_or_goes_through_the_body(library, play, body, over, notice, intensity):
    for name, _, random in every_variant(library):
        played = body(play(name, over=over, notice=notice, random=random, intensity=intensity)[0][18:90])
        assert played.fastest_m < 0.09, name
        assert played.clearance > 1, name


def test_any_gesture_takes_over_from_any_other(library, motion, body):
    rng, choices = np.random.default_rng(0), every_variant(library)
    for _ in range(250):
        (first, _, first_random), (name, variant, random) = (choices[i] for i in rng.integers(len(choices), size=2))
        player, poses, now = Player(library), motion([None, 0, 1, 2][rng.integers(4)]), rng.integers(6, 45)
        player.play(first, 0, 15, Direction(), first_random)
        player.apply(poses[:now], 0)
        stroke, _ = player.play(name, now, now + 15, Direction(), random)
        player.apply(poses[now:], now)
        played, case = body(poses[:110]), (first, name, now)
        assert 0 <= stroke - (now + 15) <= 4, case
        assert played.fastest_m < 0.09, case
        assert played.clearance > 1, case
        for arm in variant.arms:
            np.testing.assert_allclose(
                angles.arms(poses)[stroke, arm], angles.arms(variant.poses)[variant.stroke, arm], atol=1e-4
            )


def test_the_hand_stays_up_while_counting(library, motion, body):
    player, poses = Player(library), motion()
    for name, stroke in (("one", 15), ("two", 40), ("three", 65)):
        assert player.play(name, 0, stroke, Direction(), 0)[0] == stroke
    player.apply(poses, 0)
    assert body(poses[15:70]).at("rightHand")[:, 1].min() > 1.3


def test_gestures_asked_for_together_queue_but_not_without_end(library, motion, body):
    player, poses = Player(library), motion()
    answers = [player.play(name, 0, 15, Direction(), 0) for name in ["wave", "stop"] * 20]
    assert [answer[0] for answer in answers if answer] == [15, 25, 35, 45, 55, 65]
    player.apply(poses, 0)
    assert body(poses).fastest_m < 0.09


def test_a_raised_hand_goes_straight_to_the_gesture(play, motion, body):
    lowest_m = body(motion(0)[20:36]).at("rightHand")[:, 1].min()
    assert body(play("stop", over=0)[0][20:36]).at("rightHand")[:, 1].min() > lowest_m - 0.03


def test_a_nod_adds_to_the_head_and_leaves_a_wave_alone(library, play, motion, body):
    player, poses = Player(library), motion(0)
    player.play("wave", 20, 35, Direction(), 0.1)
    player.play("nod", 20, 45, Direction(), 0.1)
    player.apply(poses, 0)
    wave, nod = play("wave", over=0)[0], play("nod", notice=25)[0] - motion()
    np.testing.assert_allclose(poses, wave + nod, atol=1e-5)
    np.testing.assert_allclose(wave[:, angles.LEFT], motion(0)[:, angles.LEFT], atol=0.12)


@pytest.mark.parametrize("chunk", [1, 3, 7, 64])
def test_it_does_not_matter_how_the_frames_are_split(library, motion, chunk):
    def run(size):
        player, poses = Player(library), motion(2)
        for name, now, end in (("big", 0, 28), ("think", 28, 150)):
            player.play(name, now, now + 19, Direction(), 0.7)
            for first in range(now, end, size):
                player.apply(poses[first : min(first + size, end)], first)
        return poses

    np.testing.assert_array_equal(run(chunk), run(150))


def test_frames_can_be_skipped_and_gestures_cancelled(library, play, motion):
    player, poses = Player(library), motion()
    player.play("wave", 20, 35, Direction(), 0.1)
    player.apply(poses[40:45], 40)
    assert player.active
    np.testing.assert_array_equal(poses[40:45], play("wave")[0][40:45])
    player.cancel()
    player.apply(poses[45:], 45)
    assert not player.active
    np.testing.assert_array_equal(poses[45:], motion()[45:])


def test_handedness(play):
    right = play("point")[0]
    np.testing.assert_allclose(play("point", handedness="left")[0], angles.mirror(right), atol=1e-6)
    elbows = [angles.arms(play("up", handedness="both", random=r)[0])[35, :, angles.ELBOW] for r in (0.2, 0.8)]
    assert {int(pair.argmax()) for pair in elbows} == {0, 1}


@pytest.mark.parametrize(("busy", "arm"), [("left", 0), ("right", 1)])
@pytest.mark.parametrize("handedness", ["left", "right"])
def test_a_busy_hand_is_left_alone(library, play, motion, busy, arm, handedness):
    for name in set(library.names) - {"clap"}:
        poses, frames = play(name, over=0, random=0.9, busy_hand=busy, handedness=handedness)
        change = np.abs(angles.arms(poses - motion(0))[frames[0], :, angles.UPPER_ARM.start :])
        assert change[arm].max() < 1e-6, name
        assert change[1 - arm].max() > 0.2 or name in ("nod", "shake"), name


def test_what_cannot_be_played_is_not(library, play, motion):
    refused = [
        play("clap", busy_hand="left"),
        play("wave", busy_hand="both"),
        play("thumbs_up", banned=("Thumbs-Up",)),
        play("wave", intensity=0),
    ]
    for poses, frames in refused:
        assert frames is None
        np.testing.assert_array_equal(poses, motion())
    assert {name for name in library.names if play(name, busy_hand="both")[1]} == {"nod", "shake", "shrug", "bow"}


def test_intensity_scales_mildly_and_never_moves_a_touch(play, body):
    def at_stroke(name, intensity):
        return play(name, intensity=intensity)[0][35]

    big = body(np.array([at_stroke("big", intensity) for intensity in (0.1, 1, 2)]))
    widths_m = np.linalg.norm(big.at("leftHand") - big.at("rightHand"), axis=-1)
    assert 0.85 * widths_m[2] < widths_m[0] < widths_m[1] < widths_m[2]
    np.testing.assert_array_equal(at_stroke("me", 0.1)[angles.RIGHT], at_stroke("me", 2)[angles.RIGHT])

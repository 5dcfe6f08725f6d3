"""What the default pack's motion must be like."""

import runpy
from itertools import pairwise

import numpy as np
import pytest

from kinesic import humanoid, quat
from kinesic.audio import read_audio
from kinesic.clip import Clip
from kinesic.humanoid import FPS, INDEX
from kinesic_server import angles
from kinesic_server.speech.prosody import prosody_of
from kinesic_training import figures
from kinesic_training.figures import wrist_speed_m_per_s, wrists_m

RECORDINGS = [
    "beat2/wave16k/2_scott_0_1_1",
    "beat2/wave16k/2_scott_0_2_2",
    "bvh_wav/067_Speech_2_x_1_0",
    "bvh_wav/4_lawrence_0_6_6",
]
TARGETS = {
    "speed": (0.25, 0.55),
    "jerk_per_speed": (80, 165),
    "speed_cv": (0.7, 1.2),
    "spread": (0.14, 0.28),
    "raised": (0.5, 1),
    "max_step": (0, 0.1),
    "in_torso": (0, 0.002),
    "frechet": (0, 0.3),
    "coupling": (0.4, 0.8),
    "lag": (-0.3, 0),
    "beats_shifted": (0.95, 1),
    "on_accents": (0.8, 1),
    "head": (20, 35),
}


@pytest.fixture(scope="module")
def long_voice(voice):
    return np.tile(voice[0], 4)


@pytest.fixture(scope="module")
def tool(shared_data):
    """Measures BVH files with none of our code."""
    return runpy.run_path(str(shared_data.parent / "tools" / "motion_figures.py"))


@pytest.fixture(scope="module")
def people(shared_data, tool):
    return [
        tool["body"](path)
        for kind in ("beat2/*/*.npz", "bvh_wav/*.bvh")
        for path in shared_data.glob(f"noncommercial/{kind}")
    ]


@pytest.mark.parametrize("name", RECORDINGS)
def test_figures_are_on_target_for_real_speech(shared_data, tool, people, bake, tmp_path, name):
    audio = shared_data / "noncommercial" / f"{name}.wav"
    samples, rate = read_audio(audio)
    runs = []
    for seed in range(3):
        rotations = bake(samples, rate=rate, seed=seed)
        Clip(rotations).save(tmp_path / "clip.bvh")
        body = tool["body"](tmp_path / "clip.bvh")
        found = tool["figures"](body) | {
            "frechet": tool["frechet"](body, people),
            "head": figures.head_deg_per_s(rotations),
        }
        found["coupling"], found["lag"], found["beats_shifted"] = tool["coupling"](body, tool["loudness"](audio))
        found["on_accents"], _ = figures.strokes_on_accents(rotations, prosody_of(samples, rate))
        runs.append(found)
    means = {key: np.mean([run[key] for run in runs]) for key in TARGETS}
    assert {key: mean for key, mean in means.items() if not TARGETS[key][0] <= mean <= TARGETS[key][1]} == {}


def test_strokes_follow_the_speech_that_they_were_made_for(bake, voice, long_voice):
    rotations, prosody = bake(long_voice), prosody_of(long_voice, voice[1])
    assert figures.strokes_on_accents(rotations, prosody)[0] > 0.8
    assert figures.strokes_on_accents(rotations, np.roll(prosody, 200, axis=0))[0] < 0.55


def test_only_the_upper_body_moves_and_its_joints_stay_in_range(bake, long_voice):
    rotations = bake(long_voice, intensity=2, style="excited")
    still = [
        index
        for index, bone in enumerate(humanoid.BONES)
        if bone.endswith(("hips", "Leg", "Foot", "Toes", "Eye", "jaw"))
    ]
    assert (rotations[:, still] == quat.IDENTITY).all()
    arms = angles.arms(angles.from_rotations(rotations))
    assert 0 < arms[..., angles.ELBOW].min() < arms[..., angles.ELBOW].max() < np.radians(146)
    assert np.abs(arms[..., angles.WRIST_BACK]).max() < np.radians(69)
    joints = humanoid.forward_kinematics(rotations)[1]
    assert (
        np.linalg.norm(joints[:, INDEX["leftMiddleProximal"]] - joints[:, INDEX["rightMiddleProximal"]], axis=1).min()
        > 0.03
    )


def test_one_and_two_hands_are_used_and_fingers_change_shape(bake, long_voice):
    rotations = bake(long_voice, handedness="both")
    speeds = np.linalg.norm(np.gradient(wrists_m(rotations), axis=0), axis=-1)[figures.find_strokes(rotations)]
    assert 0.15 < (speeds.min(axis=1) < 0.35 * speeds.max(axis=1)).mean() < 0.7
    curls = quat.angle_rad(rotations[:, INDEX["rightRingIntermediate"]], quat.IDENTITY)
    assert np.ptp(curls) > np.radians(35)


def test_a_seed_is_a_performance(bake):
    np.testing.assert_array_equal(bake(seed=1), bake(seed=1))
    assert np.linalg.norm(wrists_m(bake(seed=1)) - wrists_m(bake(seed=2)), axis=-1).mean() > 0.1


def test_ten_minutes_neither_fade_nor_loop(bake, voice):
    minutes = np.array_split(bake(np.tile(voice[0], 42)), 10)
    speeds = [wrist_speed_m_per_s(minute).mean() for minute in minutes]
    assert 0.25 < min(speeds) < max(speeds) < 1.3 * min(speeds)
    # Even though the audio is the same line over and over.
    assert min(figures.nearest_repeat_m(minute) for minute in minutes) > 0.03


@pytest.mark.parametrize("seconds", [0.7, 1.2, 2.5])
def test_a_short_line_gets_a_gesture_at_once(bake, voice, rest, seconds):
    samples, rate = voice
    for seed in range(8):
        wrists = wrists_m(bake(samples[: int(seconds * rate)], seed=seed))
        assert np.linalg.norm(wrists[:20] - wrists_m(rest[None]), axis=-1).max() > 0.15


def test_text_alone_is_gestured(bake):
    text = "The bridge went down in the storm, and nobody has crossed the river since. We lost half the harvest there."
    runs = [bake(None, text=text, seed=seed, auto_gestures=False) for seed in range(4)]
    assert 0.25 < np.mean([wrist_speed_m_per_s(run).mean() for run in runs]) < 0.6


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("lookahead_s", [0, 0.6])
def test_silence_settles_to_a_living_idle(bake, voice, rest, noise, lookahead_s):
    samples, rate = voice
    for seed in range(4):
        line = np.pad(samples[: (3 + seed) * rate], (0, 12 * rate))
        rotations = bake(
            line + noise * np.random.default_rng(seed).standard_normal(len(line)), seed=seed, lookahead_s=lookahead_s
        )
        assert figures.settling_s(rotations, 3 + seed, rest) <= 2
        assert 0.5 < figures.head_deg_per_s(rotations[-9 * FPS :]) < 12


def test_a_listener_nods_at_pauses_with_its_hands_down(engine, voice, rest):
    speech = engine.speech(voice[1], lookahead_s=0, listening=True)
    speech.push(np.tile(np.pad(voice[0][: 3 * voice[1]], (0, voice[1])), 4))
    speech.close()
    (rotations,) = engine.bake([(engine.performer(0), speech)])
    assert 3 <= len(speech.cues) <= 7
    assert {cue.gesture for cue in speech.cues} == {"nod"}
    assert np.linalg.norm(wrists_m(rotations) - wrists_m(rest[None]), axis=-1).max() < 0.1


def test_words_choose_gestures_without_tags(engine):
    speech = engine.speech()
    speech.set_text("Hello! The road was closed for most of the winter, and the wolves were enormous.")
    engine.bake([(engine.performer(0), speech)])
    assert [cue.gesture for cue in speech.cues] == ["wave", "big"]


def test_intensity_runs_from_still_to_large(bake):
    runs = [bake(intensity=intensity) for intensity in np.linspace(0, 2, 9)]
    assert np.ptp(runs[0], axis=0).max() == 0
    for measure in (lambda run: wrist_speed_m_per_s(run).mean(), figures.head_deg_per_s):
        assert all(less < more for less, more in pairwise(map(measure, runs)))


def test_arousal_quickens_and_dominance_opens(bake, long_voice):
    def elbows_apart_m(rotations):
        joints = humanoid.forward_kinematics(rotations)[1]
        return np.linalg.norm(joints[:, INDEX["leftLowerArm"]] - joints[:, INDEX["rightLowerArm"]], axis=1).mean()

    def head_ahead_m(rotations):
        return humanoid.forward_kinematics(rotations)[1][:, INDEX["head"], 2].mean()

    calm, neutral, excited = (
        np.mean([wrist_speed_m_per_s(bake(long_voice, arousal=arousal, seed=seed)) for seed in range(3)])
        for arousal in (-1, 0, 1)
    )
    assert 1.15 * calm < neutral < excited / 1.15
    meek, bold = (bake(long_voice, dominance=dominance) for dominance in (-1, 1))
    assert elbows_apart_m(bold) > elbows_apart_m(meek) + 0.08
    assert head_ahead_m(bake(style="sad")) > head_ahead_m(bake(style="confident")) + 0.05


def hand_speeds(rotations):
    return np.linalg.norm(np.diff(wrists_m(rotations), axis=0), axis=-1).mean(axis=0) * FPS


@pytest.mark.parametrize(("handedness", "leading"), [("left", 0), ("right", 1)])
def test_the_dominant_hand_does_more(bake, long_voice, handedness, leading):
    speeds = np.mean([hand_speeds(bake(long_voice, handedness=handedness, seed=seed)) for seed in range(3)], axis=0)
    assert speeds[leading] > 1.1 * speeds[1 - leading]


@pytest.mark.parametrize(("busy_hand", "busy"), [("left", 0), ("right", 1)])
def test_a_busy_hand_leaves_the_talking_to_the_other(bake, busy_hand, busy):
    rotations = bake(busy_hand=busy_hand, text="[wave] Hello there, [big] everyone.")
    assert np.ptp(angles.arms(angles.from_rotations(rotations))[:, busy, angles.ELBOW]) < np.radians(8)
    assert hand_speeds(rotations)[1 - busy] > 0.25

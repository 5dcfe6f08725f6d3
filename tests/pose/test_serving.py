"""The default pack's POSE, through the engine, the command line, the daemon and the SDK."""

import numpy as np
import pytest

import kinesic
from kinesic import quat
from kinesic.clip import Clip
from kinesic.direction import Direction
from kinesic.timing import frame_count
from kinesic_server import embedded
from kinesic_server.bench import sample_speech
from kinesic_server.bench.machine import daemon_process
from kinesic_server.cli import main
from kinesic_server.engine import open_engine
from kinesic_server.pack import DEFAULT_PACK
from kinesic_training.figures import settling_s, wrist_speed_m_per_s, wrists_m

AUDIO = DEFAULT_PACK.with_name("sample") / "line.ogg"
SAMPLES, RATE = sample_speech()[:2]


@pytest.fixture(scope="module")
def engine():
    return open_engine(backend="cpu", model="pose")


def job(engine, samples=SAMPLES, seed=0, text=None, listening=False, **direction):
    speech = engine.speech(RATE, listening=listening)
    speech.push(samples)
    speech.close()
    if text:
        speech.set_text(text)
    return engine.performer(seed, Direction(**direction)), speech


def bake(engine, *arguments, **options):
    return engine.bake([job(engine, *arguments, **options)])[0]


def test_it_moves_at_a_human_speed_smoothly_and_differently_for_each_seed(engine):
    clips = engine.bake([job(engine, seed=seed) for seed in range(8)])
    speed = np.mean([wrist_speed_m_per_s(clip).mean() for clip in clips])
    wrists = np.array([wrists_m(clip) for clip in clips])
    assert 0.25 < speed < 0.55
    assert 80 < np.linalg.norm(np.diff(wrists, 3, axis=1), axis=-1).mean() * 30**3 / speed < 165
    assert np.linalg.norm(np.diff(wrists, axis=1), axis=-1).max() < 0.1
    assert np.abs(wrists[0] - wrists[1]).mean() > 0.02


def test_live_audio_waits_for_a_pause_and_gives_the_baked_frames(engine):
    performer, speech, made, pushed, held_s = engine.performer(0), engine.speech(RATE, lookahead_s=None), [], 0, []
    performer.begin(speech)
    for chunk in [*np.split(SAMPLES, np.sort(np.random.default_rng(0).integers(len(SAMPLES), size=200))), None]:
        if chunk is None:
            speech.close()
        else:
            speech.push(chunk)
            pushed += len(chunk)
        while speech.ready_steps:
            before = speech.made
            made.append(engine.step([performer])[0][: speech.made - before])
        held_s.append(pushed / RATE - speech.made / 30)
    assert 1 < max(held_s) < 8.1
    np.testing.assert_array_equal(np.concatenate(made), bake(engine))


def test_others_in_the_batch_change_nothing(engine):
    together = engine.bake([job(engine, SAMPLES[: RATE * 4 + 997 * seed], seed) for seed in range(9)])
    np.testing.assert_allclose(together[0], bake(engine, SAMPLES[: RATE * 4]), atol=1e-4)


@pytest.mark.parametrize("samples", [1, 700, RATE // 5, RATE // 5 + 400])
def test_the_shortest_lines_have_their_frames(engine, samples):
    assert len(bake(engine, SAMPLES[RATE : RATE + samples])) == frame_count(samples, RATE)


def test_a_line_goes_on_after_skipping_into_a_sentence(engine):
    performer, speech = job(engine)
    speech.skip_to(93)
    assert wrist_speed_m_per_s(engine.bake([(performer, speech)])[0]).mean() > 0.15


def test_hands_rest_in_silence_and_while_listening(engine):
    rest, noise = bake(engine, intensity=0)[0], np.random.default_rng(0).normal(0, 0.003, 4 * RATE)
    assert settling_s(bake(engine, np.concatenate([SAMPLES, noise])), len(SAMPLES) / RATE, rest) < 2
    assert settling_s(bake(engine, listening=True), 0, rest) < 0.1


def test_direction_applies(engine):
    def speed(**direction):
        clips = engine.bake([job(engine, seed=seed, **direction) for seed in range(4)])
        return np.mean([np.linalg.norm(np.diff(wrists_m(clip), axis=0), axis=-1).mean(0) for clip in clips], axis=0)

    assert speed(intensity=0.5).sum() < speed().sum() < speed(intensity=1.5).sum()
    assert speed(style="sad").sum() < speed().sum() < speed(style="excited").sum()
    left, right = speed(busy_hand="left")
    assert left < 0.3 * right


def test_named_gestures_play_with_audio_and_without(engine):
    performer, speech = job(engine, SAMPLES[: 4 * RATE], text="[wave] Hello there.")
    assert wrists_m(engine.bake([(performer, speech)])[0])[..., 1].max() > 1.4
    assert speech.cues[0].gesture == "wave"
    silent = engine.speech()
    (warning,) = silent.set_text("[wave] Hello there.")
    assert "audio" in warning
    assert wrists_m(engine.bake([(engine.performer(0), silent)])[0])[..., 1].max() > 1.4


def test_bake_the_daemon_and_the_sdk_give_one_performance(engine, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["bake", "--model", "pose", "--audio", str(AUDIO), "--seed", "3", "-o", str(tmp_path / "line.npz")])
    clips = [Clip.load(tmp_path / "line.npz")]
    with embedded(model="pose", backend="cpu") as client:
        clips.append(client.character("guard", seed=3).bake(audio=AUDIO))
    with daemon_process(["--model", "pose", "--backend", "cpu"]) as daemon, kinesic.connect(daemon.url) as client:
        clips.append(client.character("guard", seed=3).bake(audio=AUDIO))
        with client.character("live", seed=3).speak(sample_rate=RATE) as line:
            line.push(SAMPLES[: 2 * RATE])
        live = np.array([frame.rotations for frame in line])
    for clip in clips:
        assert quat.angle_rad(clip.rotations, bake(engine, seed=3)).max() < 0.01
    assert quat.angle_rad(live, bake(engine, SAMPLES[: 2 * RATE], 3)).max() < 0.05

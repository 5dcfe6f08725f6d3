import numpy as np
import pytest

from kinesic.direction import Direction
from kinesic.errors import InputError
from kinesic.timing import Word, frame_count
from kinesic_server.engine import open_engine
from kinesic_server.speech import audio_track
from kinesic_server.speech.given_words import script_for
from kinesic_training.figures import wrists_m


def drain(engine, performer, made):
    speech = performer.speech
    while speech.ready_steps:
        before = speech.made
        made.append(engine.step([performer])[0][: speech.made - before])


def largest_step_m(rotations):
    return np.linalg.norm(np.diff(wrists_m(rotations), axis=0), axis=-1).max()


@pytest.mark.parametrize("lookahead_s", [0, 0.25, 0.6])
def test_chunks_of_any_size_give_the_frames_of_one_piece(engine, voice, bake, lookahead_s):
    samples, rate = voice
    performer, speech, made = engine.performer(0), engine.speech(rate, lookahead_s=lookahead_s), []
    performer.begin(speech)
    for chunk in np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=300))):
        speech.push(chunk)
        drain(engine, performer, made)
    speech.close()
    drain(engine, performer, made)
    np.testing.assert_array_equal(np.concatenate(made), bake(lookahead_s=lookahead_s))


def test_others_in_the_batch_change_nothing(engine, voice, bake):
    samples, rate = voice
    jobs = [(engine.performer(seed), engine.speech(rate)) for seed in range(40)]
    for seed, (_, speech) in enumerate(jobs):
        speech.push(samples[: rate * 4 + seed * 997])
        speech.close()
    clips = engine.bake(jobs)
    for seed in (0, 21, 39):
        np.testing.assert_array_equal(clips[seed], bake(samples[: rate * 4 + seed * 997], seed=seed))


@pytest.mark.parametrize("samples", [1, 22, 735, 1103, 2205, 22050])
def test_a_line_has_one_frame_for_each_thirtieth_of_a_second(voice, bake, samples):
    rotations = bake(voice[0][8000 : 8000 + samples], text="Hi [wave] there 🙂")
    assert rotations.shape == (frame_count(samples, voice[1]), 55, 4)
    np.testing.assert_allclose(np.linalg.norm(rotations, axis=-1), 1, atol=1e-5)


def test_lines_of_any_length_join_without_a_jump(engine, voice):
    samples, rate = voice
    performer, made = engine.performer(3), []
    for piece in np.split(samples, np.sort(np.random.default_rng(1).integers(len(samples), size=25))):
        performer.begin(speech := engine.speech(rate))
        speech.push(piece)
        speech.close()
        drain(engine, performer, made)
    assert largest_step_m(np.concatenate(made)) < 0.1


@pytest.mark.parametrize("seed", range(6))
def test_an_interruption_blends_from_what_was_played(engine, voice, seed):
    performer, speech = engine.performer(seed), engine.speech(voice[1])
    speech.push(voice[0])
    performer.begin(speech)
    played = engine.step([performer], 20 + 7 * seed)[0][:-8]
    performer.blend_from(played[-2:])
    (after,) = engine.bake([(performer, engine.speech(duration_s=2))])
    assert largest_step_m(np.concatenate([played, after])) < 0.1


def test_a_change_of_direction_does_not_pop(engine, voice):
    performer, speech, made = engine.performer(0), engine.speech(voice[1]), []
    speech.push(voice[0])
    performer.begin(speech)
    for fields in (
        {},
        {"style": "sad"},
        {"style": "angry"},
        {"intensity": 0},
        {},
        {"busy_hand": "right"},
        {"handedness": "left"},
    ):
        performer.direct(Direction(**fields))
        made.append(engine.step([performer], 17)[0])
    wrists = wrists_m(np.concatenate(made))
    assert np.linalg.norm(np.diff(wrists, 2, axis=0), axis=-1).max() < 0.045


def test_bad_samples_are_refused_and_the_line_goes_on(engine):
    speech = engine.speech(16000)
    with pytest.raises(InputError, match="not finite"):
        speech.push(np.array([0, np.nan]))
    speech.push(np.zeros(16000))
    speech.close()
    assert speech.frames == 30


def test_tags_find_their_words_when_a_service_respells_them():
    spoken = ["well", "the", "twenty", "one", "guards", "and", "the", "king"]
    words = [Word(text, index, index + 1) for index, text in enumerate(spoken)]
    script, timed = script_for("Well, the [big] 21 guards [me] and the [bow] King! [wave]", words)
    assert script.tags == [(2, "big"), (5, "me"), (7, "bow"), (8, "wave")]
    assert [word.text for word in timed[::7]] == ["Well,", "King!"]


def test_a_tag_waits_for_its_words_time():
    script, _ = script_for("One two [shrug] three four [nod]", [Word("one", 0, 1), Word("two", 1, 2)])
    assert script.tags == []


@pytest.mark.parametrize(
    "word", [Word("a", 2, 1), Word("a", -1, 1), Word("a", 0, float("inf")), Word("a", float("nan"), 1)]
)
def test_impossible_word_times_are_named(engine, word):
    with pytest.raises(InputError, match="the word 'a'"):
        engine.speech().set_text(None, [word])


@pytest.mark.parametrize(("model", "listening"), [("transformer", False), ("transformer", True), ("pose", False)])
def test_an_endless_line_forgets_its_past_and_moves_the_same(voice, monkeypatch, model, listening):
    samples, rate = voice
    engine = open_engine(backend="cpu", model=model)

    def stream():
        performer, speech, made = engine.performer(0), engine.speech(rate, listening=listening), []
        performer.begin(speech)
        for chunk in np.array_split(np.tile(samples, 3), 100):
            speech.push(chunk)
            drain(engine, performer, made)
        return np.concatenate(made), len(speech.audio.channels(0, speech.made))

    whole, remembered = stream()
    monkeypatch.setattr(audio_track, "_MOST_PAST_FRAMES", 100)
    forgetful, kept = stream()
    np.testing.assert_array_equal(forgetful, whole)
    assert kept <= 400 < remembered


def test_timed_words_read_a_step_at_a_time_give_the_frames_of_one_piece(engine, bake):
    text = "Well, I have never seen anything like it. " * 6
    performer, speech, made = engine.performer(0), engine.speech(), []
    speech.set_text(text)
    performer.begin(speech)
    drain(engine, performer, made)
    np.testing.assert_array_equal(np.concatenate(made), bake(None, text=text))

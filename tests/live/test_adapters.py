"""The messages follow each service's documentation. None came from a live service."""

import json
from base64 import b64encode
from datetime import timedelta
from enum import Enum
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from openai.types import realtime

import kinesic
from kinesic import InputError, Word, llm, tts
from kinesic.script import parse_text
from kinesic_server.speech.given_words import script_for


def encoded(data):
    return b64encode(data).decode()


def rows(words):
    return [(word.text, word.start_s, word.end_s) for word in words]


def socket_message(text, audio):
    """Each character takes 100 ms."""
    times = {"charStartTimesMs": list(range(0, 100 * len(text), 100)), "charDurationsMs": [100] * len(text)}
    return json.dumps({"audio": encoded(audio), "alignment": {"chars": list(text), **times}, "isFinal": None})


@pytest.mark.parametrize(
    ("rate", "encoding", "tenth"), [(16000, "pcm16", b"\1\2" * 1600), (8000, "mulaw", b"\7" * 800)]
)
def test_elevenlabs_socket_times_restart_and_words_span_messages(rate, encoding, tenth):
    voice = tts.ElevenLabs(rate, encoding)
    assert voice.feed(socket_message("Hi, the", tenth * 3)) == (tenth * 3, [Word("Hi,", 0, 0.2)])
    assert voice.feed({"audio": encoded(tenth * 7), "alignment": None}) == (tenth * 7, [])
    assert rows(voice.feed(socket_message("re [big sigh] ok", tenth * 16)).words)[1:] == [("there", 0.4, 1.2)]
    assert rows(voice.feed('{"audio": null, "isFinal": true}').words)[1:] == [("there", 0.4, 1.2), ("ok", 2.4, 2.6)]


def test_elevenlabs_http_times_run_on_and_chinese_is_cut_as_its_text_is():
    voice = tts.ElevenLabs()
    for text, first in (("我们明", 0), ("天去。", 3)):
        starts = [first + place for place in range(3)]
        times = {"character_start_times_seconds": starts, "character_end_times_seconds": [s + 1 for s in starts]}
        message = SimpleNamespace(
            audio_base_64=encoded(b"ab"), alignment=SimpleNamespace(characters=list(text), **times)
        )
        assert voice.feed(message).audio == b"ab"
    assert rows(voice.words) == [("我们", 0, 2), ("明天", 2, 4), ("去。", 4, 5)]
    assert script_for("我们[you]明天去。", voice.words)[0].tags == [(1, "you")]


def test_cartesia():
    voice = tts.Cartesia()
    assert voice.feed({"type": "chunk", "data": encoded(b"abc"), "done": False}) == (b"abc", [])
    assert voice.feed(SimpleNamespace(audio=b"from the SDK", word_timestamps=None)) == (b"from the SDK", [])
    for words, start, end in ((["Hello", "old"], [0, 0.5], [0.4, 0.9]), (["world."], [1], [1.5])):
        chunk = voice.feed({"type": "timestamps", "word_timestamps": {"words": words, "start": start, "end": end}})
    assert rows(chunk.words) == [("Hello", 0, 0.4), ("old", 0.5, 0.9), ("world.", 1, 1.5)]
    assert voice.feed({"type": "done", "done": True}) == (b"", [])


def test_azure_ticks_punctuation_and_sentences():
    kind = Enum("Kind", "Word Punctuation Sentence")
    events = [("Hi, 你好", 50, 900, "Sentence"), ("Hi", 50, 200, "Word"), (",", 250, 100, "Punctuation")]
    events += [("你", 400, 200, "Word"), ("好", 600, 300, "Word")]
    voice = tts.Azure()
    for text, start_ms, length_ms, name in events:
        length = timedelta(milliseconds=length_ms)
        voice.feed(
            SimpleNamespace(text=text, audio_offset=start_ms * 10_000, duration=length, boundary_type=kind[name])
        )
    assert rows(voice.words) == [("Hi,", 0.05, 0.25), ("你好", 0.4, 0.9)]


def test_polly_words_end_at_the_next_or_at_a_silence():
    marks = [(0, "sentence", "Él had one. Two"), (6, "word", "Él"), (6, "viseme", "sil"), (200, "word", "had")]
    marks += [(450, "word", "one"), (700, "viseme", "sil"), (800, "word", '<break time="1s"/>'), (2000, "word", "Two")]
    marks += [(9000, "word", "more")]
    stream = "\n".join(json.dumps({"time": ms, "type": kind, "value": value}) for ms, kind, value in marks).encode()
    *exact, before_pause, last = tts.polly(stream)
    assert rows(exact) == [("Él", 0.006, 0.2), ("had", 0.2, 0.45), ("one", 0.45, 0.7)]
    assert 2.1 < before_pause.end_s < 2.6
    assert 9.1 < last.end_s < 9.6


def test_openai_realtime_with_the_types_of_its_sdk():
    voice = tts.OpenAIRealtime()
    place = {"event_id": "e", "item_id": "item_1", "response_id": "r", "output_index": 0, "content_index": 0}
    assert voice.text is None
    for delta in ("[laughs] Who", " knows?"):
        kind = "response.output_audio_transcript.delta"
        assert voice.feed(realtime.ResponseAudioTranscriptDeltaEvent(type=kind, delta=delta, **place)) == b""
    audio = b"\1\2" * 12000
    event = realtime.ResponseAudioDeltaEvent(type="response.output_audio.delta", delta=encoded(audio), **place)
    assert voice.feed(event) == voice.feed(json.dumps(event.model_dump() | {"type": "response.audio.delta"})) == audio
    assert voice.feed({"type": "response.function_call_arguments.delta", "item_id": "other", "delta": "{"}) == b""
    assert voice.text == "Who knows?"
    cuts = [realtime.ConversationItemTruncateEvent.model_validate(voice.truncate(played_s)) for played_s in (0.75, 9)]
    assert [(cut.item_id, cut.audio_end_ms) for cut in cuts] == [("item_1", 750), ("item_1", 1000)]
    assert not realtime.RealtimeFunctionTool.model_validate(llm.tool(["wave"])).model_extra


def test_openai_realtime_through_the_daemon_up_to_the_truncation(daemon, spoken):
    pcm, words = spoken("Good morning, my friend. It is a fine day for a long walk in the hills.")
    voice = tts.OpenAIRealtime(22050)
    voice.feed({"type": "response.output_audio_transcript.delta", "delta": " ".join(word.text for word in words)})
    with kinesic.connect(daemon.url) as client:
        with client.character("guide").speak(22050) as line:
            line.push(voice.feed({"type": "response.output_audio.delta", "item_id": "a", "delta": encoded(pcm)}))
        line.set_text(voice.text)
        next(frame for frame in line if frame.time_s > 0.6)
        line.interrupt()
        cut = voice.truncate(line.wait())
    assert 200 < cut["audio_end_ms"] < 1000 * words[-1].start_s
    assert np.median([abs(a.start_s - b.start_s) for a, b in zip(line.words, words, strict=True)]) < 0.2


def test_kokoro_segments_follow_one_another():
    import torch

    def result(text, tokens):
        tokens = [SimpleNamespace(text=t, whitespace=w, start_ts=a, end_ts=b) for t, w, a, b in tokens]
        return SimpleNamespace(graphemes=text, tokens=tokens or None, audio=torch.full((24000,), 0.5))

    voice = tts.Kokoro()
    tokens = [
        ('"', "", None, None),
        ("Do", "", 0.1, 0.3),
        ("n't", " ", 0.3, 0.4),
        ("go", "", 0.5, 0.8),
        ("!", "", 0.8, 1),
    ]
    assert np.frombuffer(voice.feed(result("", tokens)).audio, "<i2") == pytest.approx(np.full(24000, 16384), abs=1)
    voice.feed(result("Stay", [("Stay", "", 0.25, 0.75)]))
    *english, first, second = voice.feed(result("Hola amigo", [])).words
    assert rows(english) == [("\"Don't", 0.1, 0.4), ("go!", 0.5, 0.8), ("Stay", 1.25, 1.75)]
    assert rows([first, second]) == [("Hola", 2, 2.4), ("amigo", 2.5, 3)]


def test_piper_words_lie_on_their_sounds(voice):
    text = "[wave] Dr. Smith paid $21 in the end. Stop! Take two of them, at 3:15."
    chunks = list(tts.piper(voice, text))
    words = chunks[-1].words
    assert [word.text for word in words] == parse_text(text).words
    assert all(a.start_s < a.end_s <= b.start_s for a, b in pairwise(words))
    length_s = {word.text: word.end_s - word.start_s for word in words}
    assert length_s["$21"] > 3 * length_s["the"]
    offset_s, known = 0, 0
    for audio, so_far in chunks:
        level = np.abs(np.frombuffer(audio, "<i2"))
        loud_s = offset_s + np.flatnonzero(level > 0.03 * level.max()) / 22050
        assert so_far[known].start_s == pytest.approx(loud_s[0], abs=0.15)
        assert so_far[-1].end_s == pytest.approx(loud_s[-1], abs=0.3)
        offset_s, known = offset_s + len(level) / 22050, len(so_far)
    assert [chunk.words[-1].text for chunk in chunks][-3:] == ["end.", "Stop!", "3:15."]


def test_piper_without_alignments(voice_file):
    from piper import PiperVoice

    ((audio, words),) = tts.piper(PiperVoice.load(voice_file), "Good morning, friend.")
    assert [word.text for word in words] == ["Good", "morning,", "friend."]
    assert 0.5 < words[-1].start_s / (len(audio) / 44100) < 0.8


def test_overlapping_times_are_put_in_order():
    assert rows(tts.words_of([tts.Span("a", 1, 2), tts.Span("b", 0.9, 0.95)])) == [("a", 1, 2), ("b", 1, 1)]
    assert tts.words_of([tts.Span("[sighs] ...", 0, 1)]) == []


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tts.ElevenLabs(24), "sample rate"),
        (lambda: tts.ElevenLabs(24000, "mp3"), "encoding"),
        (lambda: tts.ElevenLabs().feed(socket_message("Hi", b"")), "need the sample rate"),
        (lambda: tts.ElevenLabs().feed("{"), "not JSON"),
        (lambda: tts.ElevenLabs().feed(None), "dictionary or object"),
        (lambda: tts.ElevenLabs().feed({"audio": "abc"}), "audio: Incorrect padding"),
        (lambda: tts.Cartesia().feed({"word_timestamps": {"words": ["a"], "start": [], "end": []}}), "length"),
        (lambda: tts.Cartesia().feed({"word_timestamps": {"words": ["a"], "start": [2], "end": [1]}}), "cannot run"),
        (lambda: tts.Azure().feed({"Text": "a"}), "AudioOffset"),
        (lambda: tts.polly('{"time": 0, "type": "Word", "value": "a"}'), "type"),
        (lambda: tts.polly(None), "speech marks"),
        (lambda: tts.OpenAIRealtime().truncate(1), "no audio"),
        (lambda: tts.Kokoro().feed(SimpleNamespace(graphemes="a", audio=None)), "no audio"),
    ],
)
def test_wrong_arguments(call, cause):
    with pytest.raises(InputError, match=cause):
        call()

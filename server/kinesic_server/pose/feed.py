"""A line as the graphs of the kind `postures` read it: a sentence at a time.

`encode` turns a sentence's `spectrogram` (batch, 40, 10, 161) and `units` (batch, 40), which are -1 past its end, into
a `memory`. Each `step` chooses one posture and makes three frames. A posture lasts two steps, so the choices get ahead
of the motion, and the lift sees where the body is going. `step` takes that `memory`, and

- `place` (batch, 2): the speech frame of the sentence whose posture to choose, or -1 once all are chosen; and whether
  that frame starts nothing, a `NEW_UNIT` or a `NEW_SENTENCE`,
- `seen` (batch, 7): the speech frame of this step and of the next six, or -1 where no posture has been chosen,
- `voiced` (batch, 7): whether there is speech at each of those steps.
"""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from weakref import proxy

import numpy as np

from kinesic.arrays import Floats
from kinesic_server.backends import Graph
from kinesic_server.feeds import FeedMaker
from kinesic_server.graphs import STEP_FRAMES, WINDOW_FRAMES
from kinesic_server.pack import Model, Pack
from kinesic_server.pose.spectrogram import BANDS, CHUNKS, Levels, first_sample, levels_of, spectrogram
from kinesic_server.pose.structure import LONGEST_SENTENCE, POSTURE_FRAMES, Sentence, next_sentence
from kinesic_server.speech.audio_track import analyse_until
from kinesic_server.speech.line import Speech

KIND = "postures"
NEW_UNIT, NEW_SENTENCE = 1, 2
SEEN_STEPS = WINDOW_FRAMES // STEP_FRAMES
_SAMPLE_BYTES = 4


def encode_inputs(sentence: Sentence, levels: Levels, length: int = LONGEST_SENTENCE) -> dict[str, Floats]:
    """One row of `encode`'s inputs, padded to `length` speech frames."""
    heard, units = np.zeros((length, CHUNKS, BANDS), np.float32), np.full(length, -1, np.float32)
    heard[: len(levels)], units[: len(levels)] = spectrogram(levels, bool(sentence.voiced.any())), sentence.units
    return {"spectrogram": heard, "units": units}


def _memory(encode: Graph, sentence: Sentence, levels: Levels) -> Floats:
    inputs = {name: row[None] for name, row in encode_inputs(sentence, levels).items()}
    memory: Floats = encode(["memory"], inputs)[0][0]
    return memory


@dataclass
class _Heard:
    sentence: Sentence
    levels: Levels
    memory: Floats | None = None


class _Feed:
    def __init__(self, encode: Graph, silence: _Heard, speech: Speech) -> None:
        self._encode, self._silence = encode, silence
        self._speech: Speech = proxy(speech)  # The line owns its feed, and both should go when it ends.
        self._audio = None if speech.listening else speech.audio
        self._sentences: deque[_Heard] = deque()
        self._cut = 0
        """The speech frame at which the next sentence starts."""
        self._kept = bytearray()  # float32 from there on
        self._next_frame = self._choosing = 0

    def push(self, samples: Floats) -> None:
        if self._audio:
            self._kept += np.asarray(samples, np.float32, order="C").data
            self._listen()

    def ready_frames(self) -> int:
        if self._audio:
            return self._cut * POSTURE_FRAMES
        return self._speech.audio.frames if self._speech.audio else 0

    def warnings(self) -> list[str]:
        return [] if self._speech.audio else ["this model gestures from audio, so text alone gets only named gestures"]

    def _listen(self) -> None:
        """Cut off each sentence whose end has been heard."""
        audio = self._audio
        assert audio
        analyse_until([(audio, audio.frames)])
        while found := next_sentence(audio.channels(self._cut * POSTURE_FRAMES, audio.frames), 0, audio.closed):
            sentence = replace(found, start=self._cut)
            size = first_sample(sentence.end, audio.sample_rate) - first_sample(sentence.start, audio.sample_rate)
            samples = np.frombuffer(self._kept[: size * _SAMPLE_BYTES], np.float32)
            del self._kept[: size * _SAMPLE_BYTES]
            levels = levels_of(samples, audio.sample_rate, range(sentence.start, sentence.end))
            self._sentences.append(_Heard(sentence, levels))
            self._cut = sentence.end
        self._forget_before(self._speech.made // POSTURE_FRAMES)

    def _forget_before(self, speech_frame: int) -> None:
        while self._sentences and self._sentences[0].sentence.end <= speech_frame:
            self._sentences.popleft()

    def inputs(self, steps: int) -> dict[str, Floats]:
        if self._audio and self._audio.closed and self._cut * POSTURE_FRAMES < self._audio.frames:
            self._listen()
        rows = [self._step(self._speech.made + STEP_FRAMES * step) for step in range(steps)]
        return dict(zip(("memory", "place", "seen", "voiced"), map(np.array, zip(*rows, strict=True)), strict=True))

    def _step(self, frame: int) -> tuple[Floats, ...]:
        speech_frame, within = divmod(frame, POSTURE_FRAMES)
        self._forget_before(speech_frame)
        heard = self._sentences[0] if self._sentences else self._silence
        sentence, length = heard.sentence, len(heard.sentence.units)
        if heard.memory is None:
            heard.memory = _memory(self._encode, sentence, heard.levels)
        now = (speech_frame - sentence.start) % length
        # After skipped steps the model has no state for this sentence, so it starts from where the line is.
        restart = frame != self._next_frame or now == within == 0
        self._next_frame, self._choosing = frame + STEP_FRAMES, now if restart else self._choosing + 1
        choosing = self._choosing if self._choosing < length else -1
        new_unit = choosing > 0 and sentence.units[choosing] != sentence.units[choosing - 1]
        place = np.array([choosing, NEW_SENTENCE if restart else NEW_UNIT * new_unit], np.float32)
        coming = now + (within + STEP_FRAMES * np.arange(SEEN_STEPS)) // POSTURE_FRAMES
        seen = np.where(coming <= min(self._choosing, length - 1), coming, -1)
        voiced = sentence.voiced.take(coming, mode="clip")
        return heard.memory, place, seen.astype(np.float32), voiced.astype(np.float32)


def feeds(pack: Pack, model: Model, encode: Graph) -> FeedMaker:
    """Lines with no audio, and those that are listened to, all read one sentence of silence over and over."""
    sentence = next_sentence(np.zeros((LONGEST_SENTENCE * POSTURE_FRAMES, 3), np.float32), 0, complete=True)
    assert sentence
    levels = np.zeros((sentence.end, CHUNKS, BANDS), np.uint8)
    return partial(_Feed, encode, _Heard(sentence, levels, _memory(encode, sentence, levels)))

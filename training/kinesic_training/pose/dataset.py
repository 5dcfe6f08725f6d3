"""A corpus as batches of sentences. Spectrograms wait on disk, so a long corpus takes little memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kinesic.arrays import Ints
from kinesic.errors import InputError
from kinesic_server.pose.feed import encode_inputs
from kinesic_server.pose.spectrogram import POSTURES_PER_S, first_sample, levels_of
from kinesic_server.pose.structure import LONG_PAUSE, PAUSE, POSTURE_FRAMES, Sentence, next_sentence
from kinesic_server.speech.text import Ending, ending
from kinesic_training.corpus import SAMPLE_RATE, Corpus, Take
from kinesic_training.loop import Run
from kinesic_training.pose.postures import postures_of
from kinesic_training.recipe import Pose
from kinesic_training.shelf import Shelf

_ALIKE_SHARE = 0.04
"""A batch comes from this share of the sentences to each side of one length, which spares padding."""


@dataclass(frozen=True)
class Example:
    sentence: Sentence
    shelved: int
    """Where its levels are."""
    postures: Ints
    """(1 + speech frames,): the one before the sentence, or -1, and then its own."""


def sentences_of(take: Take, settings: Pose, random: np.random.Generator) -> Iterator[Sentence]:
    """Cut as the daemon would, but for what the settings change."""
    ends_s = [word.end_s for word in take.words if settings.transcript_sentences and ending(word.text) >= Ending.STOP]
    start = 0
    for prosody in [
        *(take.prosody[: POSTURE_FRAMES * round(end_s * POSTURES_PER_S)] for end_s in ends_s),
        take.prosody,
    ]:
        while sentence := next_sentence(
            prosody, start, True, LONG_PAUSE if random.random() < settings.run_on else PAUSE
        ):
            start = sentence.end
            yield sentence


class Sentences:
    def __init__(self, corpus: Corpus, settings: Pose, run: Run) -> None:
        self._shelf = Shelf(run.folder)
        self.learning: list[Example] = []
        self.held_out: list[Example] = []
        for entry in corpus.entries:
            if not entry.has_samples or entry.split == "test":
                continue
            take = corpus.take(entry.number)
            if (postures := postures_of(take)) is None:
                run.report(f"skipping {take.name}: one of its eight joints is never seen")
                continue
            assert take.samples is not None
            postures = np.append(-1, postures)
            for sentence in sentences_of(take, settings, np.random.default_rng(entry.number)):
                example = Example(sentence, len(self._shelf), postures[sentence.start : sentence.end + 1])
                (self.held_out if take.held_out else self.learning).append(example)
                samples = take.samples[first_sample(sentence.start, SAMPLE_RATE) :]
                self._shelf.append({"levels": levels_of(samples, SAMPLE_RATE, range(sentence.start, sentence.end))})
        if not self.learning:
            raise InputError(
                f"the corpus {corpus.folder} has no training take with audio, which POSE needs:"
                " `kinesic prepare` keeps it, and `kinesic pair` does for `pairing.audio_hours`"
            )
        for examples in (self.learning, self.held_out):
            examples.sort(key=lambda example: len(example.postures))
        self._ends = np.cumsum([len(example.sentence.units) for example in self.learning])
        self.minutes = float(self._ends[-1]) / POSTURES_PER_S / 60

    def draw(self, size: int, random: np.random.Generator) -> dict[str, Tensor]:
        """Sentences of about one length, such that every speech frame counts about as much as any other."""
        middle = int(np.searchsorted(self._ends, random.integers(self._ends[-1]), "right"))
        reach = max(size, int(_ALIKE_SHARE * len(self.learning)))
        near = self.learning[max(middle - reach, 0) : middle + reach]
        return self.batch([near[at] for at in random.permutation(len(near))[:size]])

    def held_out_batches(self, size: int) -> Iterator[dict[str, Tensor]]:
        """At most four, from across the held-out sentences."""
        stride = 1 + len(self.held_out) // (4 * size)
        for first in range(min(4, len(self.held_out))):
            if examples := self.held_out[::stride][first::4]:
                yield self.batch(examples)

    def batch(self, examples: list[Example]) -> dict[str, Tensor]:
        length, rows = max(len(example.sentence.units) for example in examples), []
        for example in examples:
            frames, levels = len(example.sentence.units), self._shelf[example.shelved]["levels"]
            postures = np.pad(example.postures, (0, length - frames))
            rows.append(
                encode_inputs(example.sentence, levels, length)
                | {"previous": 1 + postures[:-1], "postures": postures[1:]}
            )
        return {key: torch.from_numpy(np.stack([row[key] for row in rows])) for key in rows[0]}

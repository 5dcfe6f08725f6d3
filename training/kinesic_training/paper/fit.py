"""Training the paper's model on a corpus's sentences."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kinesic.errors import InputError
from kinesic_server.paper.sentences import split_sentences
from kinesic_server.paper.vocabulary import Vocabulary
from kinesic_server.speech.text import spelling
from kinesic_training.authoring.posing import REST
from kinesic_training.corpus import Corpus, Split, Take
from kinesic_training.job import Job
from kinesic_training.loop import Batch, Stage
from kinesic_training.packing import Trained
from kinesic_training.paper.export import export
from kinesic_training.paper.losses import WEIGHTS, rotation_losses, rotations
from kinesic_training.paper.network import Model
from kinesic_training.paper.words import build_vocabulary
from kinesic_training.shelf import Shelf

NAME = "paper"
_HELD_OUT_SENTENCES = 64


class Sentences:
    """Each sentence of some takes, with its frames and then the pose of rest."""

    def __init__(self, takes: Iterable[Take], vocabulary: Vocabulary, scratch: Path | None = None) -> None:
        self._shelf, self.frames = Shelf(scratch), 0
        for take in takes:
            for sentence in split_sentences(take.words):
                if len(poses := take.poses[sentence.start : sentence.end]):
                    self.frames += len(poses)
                    features, mask = vocabulary.tokens(sentence.words)
                    arrays = {"features": features, "mask": mask, "poses": np.vstack([poses, REST])}
                    self._shelf.append({k: x.astype(np.float16) for k, x in arrays.items()} | {"place": sentence.place})

    def __len__(self) -> int:
        return len(self._shelf)

    def batch(self, rows: Iterable[int]) -> dict[str, Tensor]:
        """What `Model.taught` takes, and `counted`, which is false on padding."""
        read = [self._shelf[row] for row in rows]
        batch = {key: pad_sequence([torch.tensor(one[key]).float() for one in read], True) for key in read[0]}
        frames = torch.tensor([len(one["poses"]) for one in read])
        return batch | {"counted": torch.arange(batch["poses"].shape[1]) < frames[:, None]}


def losses(model: Model, batch: Batch) -> dict[str, Tensor]:
    made = model.taught(batch["features"], batch["mask"], batch["place"], batch["poses"])
    # Half precision would be off by millimetres at the end of an arm.
    with torch.autocast(made.device.type, enabled=False):
        errors = rotation_losses(*(rotations(poses[batch["counted"]].float()) for poses in (made, batch["poses"])))
    return {name: WEIGHTS[name] * error for name, error in errors.items()}


def fit(job: Job) -> Trained:
    settings, run = job.recipe.paper, job.run
    spoken = {spelling(word.text) for take in _takes(job.corpus, "train") for word in take.words}
    vocabulary, sources = build_vocabulary(settings, spoken, job.tables.lexicon)
    learning = Sentences(_takes(job.corpus, "train"), vocabulary, run.folder)
    held_out = Sentences(_takes(job.corpus, "validation"), vocabulary, run.folder)
    if not learning:
        raise InputError(f"the corpus {job.corpus.folder} has no training take with both words and 3D motion")
    run.report(f"{len(learning):,} sentences to learn from, and {len(held_out):,} held out")

    model, epoch = Model(settings, vocabulary.features), run.epoch_steps(len(learning), settings.batch)
    scored = np.random.default_rng(0).permutation(len(held_out))[:_HELD_OUT_SENTENCES]
    stage = Stage(
        NAME,
        settings.epochs * epoch,
        torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True),
        lambda step: learning.batch(run.rows(len(learning), settings.batch, step)),
        partial(losses, model),
        lambda step: settings.decay ** (step // epoch),
        held_out=lambda: (held_out.batch(scored[at : at + 8]) for at in range(0, len(scored), 8)),
    )
    run.descend(model, stage)
    weights = sum(weight.numel() for weight in model.parameters())
    what = f"`{NAME}` is a Transformer of {weights / 1e6:.1f} million weights that regresses gestures from text alone."
    facts = [what, *job.learned_from(stage.steps, learning.frames)]
    return Trained(NAME, partial(export, model, vocabulary), facts, sources)


def _takes(corpus: Corpus, split: Split) -> Iterator[Take]:
    return (corpus.take(entry.number, audio=False) for entry in corpus.entries if entry.split == split)

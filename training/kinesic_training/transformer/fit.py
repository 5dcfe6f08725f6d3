"""Training the model on a corpus: its typical poses, then the movers, then the Transformer."""

from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from kinesic_server import angles
from kinesic_training.authoring.phrases import READY
from kinesic_training.authoring.posing import REST
from kinesic_training.job import Job
from kinesic_training.loop import Run, Stage
from kinesic_training.movements import ARMS
from kinesic_training.packing import Trained
from kinesic_training.recipe import Training
from kinesic_training.transformer.dataset import Dataset
from kinesic_training.transformer.export import export
from kinesic_training.transformer.losses import choice_losses, mover_losses
from kinesic_training.transformer.model import Model
from kinesic_training.transformer.network import SCALE

NAME = "transformer"
_CLIP_NORM = 2.0


def typical(poses: Tensor, count: int) -> Tensor:
    """`count` k-means centres of shuffled (poses, size)."""
    centres = poses[torch.arange(count) % len(poses)]
    for _ in range(20):
        nearest = torch.cdist(poses, centres).argmin(dim=1)
        sizes = torch.bincount(nearest, minlength=count)[:, None]
        means = torch.zeros_like(centres).index_add(0, nearest, poses) / sizes.clamp(min=1)
        centres = torch.where(sizes > 0, means, poses[torch.randint(len(poses), (count,))])
    return centres


def fit(job: Job) -> Trained:
    data = Dataset(job.corpus, job.tables.lexicon, REST, job.run.folder)
    settings: Training
    if job.start:
        model, settings = Model.load(job.start.file(job.start.model(NAME).weights)), job.recipe.fine_tuning
    else:
        model, settings = Model(job.recipe.model), job.recipe.training
        start_from(model, data)
    teach(model, data, settings, job.run)
    weights = sum(weight.numel() for weight in model.parameters())
    what = f"A Transformer of {weights / 1e6:.1f} million weights that turns speech into upper-body gestures."
    return Trained(
        NAME, partial(export, model), [*([] if job.start else [what]), *job.learned_from(settings.steps, data.frames)]
    )


def teach(model: Model, data: Dataset, settings: Training, run: Run) -> None:
    """Train the movers, and then the network."""
    motion, speech = data.motion_batches(settings.batch, run.random), data.batches(settings.batch, run.random)

    movers = [*model.trunk_mover.parameters(), *model.arm_mover.parameters()]
    run.descend(
        model,
        Stage(
            "movers",
            settings.mover_steps,
            torch.optim.AdamW(movers, 5e-3),
            lambda step: dict(zip(("goals", "events", "frames"), next(motion), strict=True)),
            lambda batch: mover_losses(model, **batch),
            partial(_rate, settings.mover_steps),
            _CLIP_NORM,
        ),
    )
    network = [*model.encoder.parameters(), *model.decoder.parameters()]
    run.descend(
        model,
        Stage(
            "choices",
            settings.steps,
            torch.optim.AdamW(network, settings.learning_rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True),
            lambda step: next(speech),
            lambda batch: choice_losses(model, dict(batch)),
            partial(_rate, settings.steps),
            _CLIP_NORM,
            lambda: islice(data.batches(32, np.random.default_rng(0), held_out=True), 8 if data.held_out else 0),
        ),
    )


def start_from(model: Model, data: Dataset) -> None:
    """Give a new model its rest pose, and the typical poses of a corpus."""
    shape = model.shape
    model.rest.copy_(torch.from_numpy(REST))
    model.ready.copy_(torch.from_numpy(READY))
    arm_centres = typical(data.goals(ARMS, np.zeros_like(READY)), shape.arm_codes)
    model.decoder.left.start_from(arm_centres)
    model.decoder.right.start_from(arm_centres)
    model.decoder.trunk.start_from(typical(data.goals(angles.TRUNK, REST[angles.TRUNK]), shape.trunk_codes))
    model.hanging.copy_(arm_centres[:, angles.ELBOW] / SCALE[angles.LEFT][angles.ELBOW] < 0.4)


def _rate(steps: int, step: int) -> float:
    return min((step + 1) / min(100, steps / 4), 1, 1.6 * (1 - step / steps))

"""Training the model on a corpus: its typical poses, then the movers, then the Transformer."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from kinesic.files import replacing
from kinesic_server import angles
from kinesic_training.authoring.phrases import READY
from kinesic_training.authoring.posing import REST
from kinesic_training.movements import ARMS
from kinesic_training.recipe import Recipe
from kinesic_training.transformer.dataset import Dataset
from kinesic_training.transformer.losses import choice_losses, mover_losses
from kinesic_training.transformer.model import Model
from kinesic_training.transformer.network import SCALE

_REPORTS = 20


def typical(poses: Tensor, count: int) -> Tensor:
    """`count` k-means centres of (poses, size)."""
    poses = poses[torch.randperm(len(poses))[:60_000]]
    centres = poses[torch.arange(count) % len(poses)]
    for _ in range(20):
        nearest = torch.cdist(poses, centres).argmin(dim=1)
        sizes = torch.bincount(nearest, minlength=count)[:, None]
        means = torch.zeros_like(centres).index_add(0, nearest, poses) / sizes.clamp(min=1)
        centres = torch.where(sizes > 0, means, poses[torch.randint(len(poses), (count,))])
    return centres


def fit(recipe: Recipe, data: Dataset, checkpoint: Path, report: Callable[[str], None]) -> Model:
    """The weights so far are kept in `checkpoint`."""
    torch.manual_seed(recipe.seed)
    random, settings = np.random.default_rng(recipe.seed), recipe.training
    model = Model(recipe.model)
    model.rest.copy_(torch.from_numpy(REST))
    model.ready.copy_(torch.from_numpy(READY))
    arm_goals, trunk_goals = data.goals(ARMS, 1).reshape(-1, angles.ARM_SIZE), data.goals(angles.TRUNK, 0)
    arm_centres = typical(torch.from_numpy(np.vstack([arm_goals, np.zeros_like(READY)])), recipe.model.arm_codes)
    model.decoder.left.start_from(arm_centres)
    model.decoder.right.start_from(arm_centres)
    trunk_goals = np.vstack([trunk_goals, REST[angles.TRUNK]])
    model.decoder.trunk.start_from(typical(torch.from_numpy(trunk_goals), recipe.model.trunk_codes))
    model.hanging.copy_(arm_centres[:, angles.ELBOW] / SCALE[angles.LEFT][angles.ELBOW] < 0.4)

    movers = [*model.trunk_mover.parameters(), *model.arm_mover.parameters()]
    batches = (mover_losses(model, *batch) for batch in data.motion_batches(settings.batch, random))
    for step, means in _descend(torch.optim.AdamW(movers, 5e-3), batches, settings.mover_steps):
        report(f"movers {step}/{settings.mover_steps}: {_listed(means)}")

    network = [*model.encoder.parameters(), *model.decoder.parameters()]
    optimiser = torch.optim.AdamW(network, settings.learning_rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    batches = (choice_losses(model, batch) for batch in data.batches(settings.batch, random))
    for step, means in _descend(optimiser, batches, settings.steps):
        report(f"step {step}/{settings.steps}: {_listed(means)}; held out {held_out_loss(model, data):.3f}")
        with replacing(checkpoint) as scratch:
            model.save(scratch)
    return model.eval()


def held_out_loss(model: Model, data: Dataset) -> float:
    """The total loss on speech that training never hears, or NaN if the corpus has none."""
    if not data.held_out:
        return math.nan
    with torch.no_grad():
        batches = islice(data.batches(32, np.random.default_rng(0), held_out=True), 8)
        total = float(np.mean([float(sum(choice_losses(model.eval(), batch).values())) for batch in batches]))
    model.train()
    return total


def _descend(
    optimiser: torch.optim.Optimizer, losses: Iterable[dict[str, Tensor]], steps: int
) -> Iterator[tuple[int, dict[str, float]]]:
    """Take `steps` steps, now and then yielding the step and each loss's mean since the last time."""
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 100, 1, 1.6 * (1 - step / steps))
    )
    recent = []
    for step, parts in enumerate(islice(losses, steps), 1):
        torch.stack(list(parts.values())).sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 2.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent.append([loss.item() for loss in parts.values()])
        if step % math.ceil(steps / _REPORTS) == 0 or step == steps:
            yield step, dict(zip(parts, np.mean(recent, axis=0).tolist(), strict=True))
            recent.clear()


def _listed(means: dict[str, float]) -> str:
    return ", ".join(f"{name} {mean:.3f}" for name, mean in means.items()) + f"; total {sum(means.values()):.3f}"

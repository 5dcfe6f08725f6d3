"""The training loop of every model: progress, curves, checkpoints, devices and several processes."""

import math
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from kinesic.arrays import Ints
from kinesic.errors import InputError
from kinesic_training.checkpoint import Checkpoint
from kinesic_training.processes import Processes

Batch = Mapping[str, Tensor]

CHECKPOINTS, CURVES = "checkpoints", "curves"
_REPORTS = 20
_MOST_STEPS_UNSAVED = 500


@dataclass(frozen=True)
class Stage:
    """One descent. To resume exactly, it may keep nothing from step to step but in the model and the optimiser."""

    name: str
    """A word that no other stage of the run has."""
    steps: int
    optimiser: torch.optim.Optimizer
    batch: Callable[[int], Batch]
    """The batch for a step, counted from 0, on the CPU. Chance comes from `Run.random`, `Run.rows` or torch."""
    losses: Callable[[Batch], Mapping[str, Tensor]]
    """Weighted scalars, whose sum is minimised."""
    rate: Callable[[int], float] = lambda step: 1
    """The share of the optimiser's learning rate at a step."""
    clip_norm: float | None = None
    held_out: Callable[[], Iterable[Batch]] = tuple
    """The same few batches each time, which are scored at every report."""


class Run:
    """Seeds torch, so make the models after the run. `folder` gets checkpoints and TensorBoard curves."""

    def __init__(
        self,
        folder: Path,
        seed: int = 0,
        report: Callable[[str], None] = print,
        *,
        fingerprint: str = "",
        precision: str = "auto",
        processes: Processes | None = None,
    ) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {folder}: {error.strerror or error}") from error
        self.folder, self.seed, self._fingerprint = folder, seed, fingerprint
        self.processes = processes or Processes(0, 1, torch.device("cpu"))
        self.report = report if self.processes.rank == 0 else lambda line: None
        self._on_gpu = self.processes.device.type == "cuda"
        self.mixed = precision == "bfloat16" or (
            precision == "auto" and self._on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        self.random = np.random.default_rng(seed)
        torch.manual_seed(seed)

    def rows(self, count: int, size: int, step: int) -> Ints:
        """Which of `count` examples make this process's batch at `step`, in epochs that are each shuffled anew."""
        epoch, at = divmod(step, self.epoch_steps(count, size))
        order = np.random.default_rng([self.seed, epoch]).permutation(count)
        first = (at * self.processes.count + self.processes.rank) * size
        return order.take(first + np.arange(min(size, count)), mode="wrap")

    def epoch_steps(self, count: int, size: int) -> int:
        return math.ceil(count / (size * self.processes.count))

    def descend(self, model: nn.Module, stage: Stage) -> None:
        """Train, from the stage's checkpoint if there is one. `model` comes back on the CPU, in evaluation mode."""
        self._part_ways(model.to(self.processes.device).train(), stage)
        path = self.folder / CHECKPOINTS / f"{stage.name}.safetensors"
        checkpoint = Checkpoint(path, self._fingerprint, model, stage.optimiser, self.random, self.processes)
        full_rates = [group["lr"] for group in stage.optimiser.param_groups]
        if done := checkpoint.restore():
            self.report(f"resuming {stage.name} after step {done}")
        between = min(math.ceil(stage.steps / _REPORTS), _MOST_STEPS_UNSAVED)
        recent, started = [], time.monotonic()
        with self._curves(stage, done) as curves:
            for step in range(done + 1, stage.steps + 1):
                for group, full in zip(stage.optimiser.param_groups, full_rates, strict=True):
                    group["lr"] = full * stage.rate(step - 1)
                names, losses = self._learn(stage, stage.batch(step - 1))
                recent.append(losses)
                if step % between and step < stage.steps:
                    continue
                means = self.processes.gather(torch.stack(recent).mean(0)).mean(0)
                recent.clear()
                if not means.isfinite().all():
                    raise InputError(f"{stage.name} diverged by step {step}: lower the learning rate, and --restart")
                learning, held_out = dict(zip(names, means.tolist(), strict=True)), self._score(model, stage)
                left_min = math.ceil((time.monotonic() - started) * (stage.steps - step) / (step - done) / 60)
                if curves:
                    _draw(curves, step, learning, held_out, stage.optimiser.param_groups[0]["lr"])
                checkpoint.save(step)
                self.report(f"{stage.name} {step}/{stage.steps}: {_listed(learning, held_out)}; {left_min} min left")
        model.cpu().eval()

    def _curves(self, stage: Stage, done: int) -> AbstractContextManager[SummaryWriter | None]:
        if self.processes.rank:
            return nullcontext()
        # Purging drops a point that a killed run drew after its last checkpoint.
        return closing(SummaryWriter(self.folder / CURVES / stage.name, purge_step=done + 1))

    def _part_ways(self, model: nn.Module, stage: Stage) -> None:
        """Every process starts from the first one's weights, and draws its own batches."""
        if self.processes.count == 1:
            return
        for tensor in model.state_dict().values():
            tensor.copy_(self.processes.gather(tensor)[0])
        own = np.random.default_rng([self.seed, self.processes.rank, zlib.crc32(stage.name.encode())])
        torch.manual_seed(int(own.integers(1 << 62)))
        self.random.bit_generator.state = own.bit_generator.state

    @contextmanager
    def _computing(self, batch: Batch) -> Iterator[Batch]:
        device = self.processes.device
        # As a context, a device takes the tensors that a loss makes for itself. That slows every call a little.
        with device if self._on_gpu else nullcontext(), torch.autocast(device.type, torch.bfloat16, self.mixed):
            yield {name: tensor.to(device) for name, tensor in batch.items()}

    def _learn(self, stage: Stage, batch: Batch) -> tuple[list[str], Tensor]:
        """Take a step, and return the names and values of its losses."""
        with self._computing(batch) as placed:
            parts = stage.losses(placed)
        losses = torch.stack([loss.float() for loss in parts.values()])
        losses.sum().backward()  # type: ignore[no-untyped-call]
        weights = [weight for group in stage.optimiser.param_groups for weight in group["params"]]
        self.processes.average_gradients(weights)
        if stage.clip_norm:
            nn.utils.clip_grad_norm_(weights, stage.clip_norm, foreach=True)
        stage.optimiser.step()
        stage.optimiser.zero_grad()
        return list(parts), losses.detach()

    def _score(self, model: nn.Module, stage: Stage) -> dict[str, float]:
        """The mean losses of the held-out batches."""
        scores = []
        model.eval()
        for held_out in stage.held_out():
            with torch.no_grad(), self._computing(held_out) as batch:
                scores.append({name: float(loss) for name, loss in stage.losses(batch).items()})
        model.train()
        return {name: float(np.mean([score[name] for score in scores])) for name in (scores[0] if scores else ())}


def _listed(learning: dict[str, float], held_out: dict[str, float]) -> str:
    line = ", ".join(f"{name} {loss:.4g}" for name, loss in learning.items()) + f"; total {sum(learning.values()):.4g}"
    return line + (f"; held out {sum(held_out.values()):.4g}" if held_out else "")


def _draw(
    curves: SummaryWriter, step: int, learning: dict[str, float], held_out: dict[str, float], rate: float
) -> None:
    curves.add_scalar("learning rate", rate, step)
    for group, losses in (("train", learning), ("held out", held_out)):
        for name, loss in (*losses.items(), ("total", sum(losses.values()))) if losses else ():
            curves.add_scalar(f"{group}/{name}", loss, step)
    curves.flush()

"""Run by `torchrun`: each process fits a line, is stopped, resumes, and saves the weights that it ends with."""

import sys
import weakref
from contextlib import suppress
from pathlib import Path

import torch
from safetensors.torch import save_file

from kinesic_training.loop import Run, Stage
from kinesic_training.processes import joining


def fit_line(run, size, dropout=0.0, stop_at=None):
    inputs = torch.randn(24, 3)
    targets = inputs @ torch.tensor([[1.0], [-2.0], [0.5]])
    model = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1))

    def batch(step):
        if step == stop_at:
            raise KeyboardInterrupt
        rows = run.rows(len(inputs), size, step)
        return {"x": inputs[rows], "y": targets[rows] + dropout * run.random.normal()}

    optimiser = torch.optim.SGD(model.parameters(), 0.05, momentum=0.5)
    run.descend(
        model, Stage("line", 60, optimiser, batch, lambda b: {"error": (model(b["x"]) - b["y"]).square().mean()})
    )
    return model[1].weight.detach()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with joining() as processes:
        group = weakref.ref(torch.distributed.group.WORLD)
        weights = {
            "plain": fit_line(Run(folder / "plain", processes=processes), 4),
            "noisy": fit_line(Run(folder / "noisy", processes=processes), 4, 0.3),
        }
        with suppress(KeyboardInterrupt):
            fit_line(Run(folder / "resumed", processes=processes), 4, 0.3, stop_at=56)
        processes.wait()
        weights["resumed"] = fit_line(Run(folder / "resumed", processes=processes), 4, 0.3)
    assert group() is None, "the group's threads are still running, and may abort the exit"
    save_file(weights, folder / f"{processes.rank}.safetensors")

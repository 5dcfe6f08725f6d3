"""The loop that every model trains with."""

import runpy
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from kinesic.errors import InputError
from kinesic_training.loop import Run, Stage

TOY = Path(__file__).with_name("toy_training.py")
fit_line = runpy.run_path(str(TOY))["fit_line"]


def test_two_processes_learn_as_one_with_twice_the_batch_and_resume_exactly(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, TOY, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("resuming line after step 54") == 1
    first, second = (load_file(tmp_path / f"{rank}.safetensors") for rank in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert torch.equal(first["resumed"], first["noisy"])
    torch.testing.assert_close(first["plain"], fit_line(Run(tmp_path / "alone"), 8))
    np.testing.assert_allclose(first["plain"], [[1, -2, 0.5]], atol=0.05)


def test_curves_go_on_across_an_interruption(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit_line(Run(tmp_path), 4, stop_at=31)
    fit_line(Run(tmp_path), 4)
    points = EventAccumulator(str(tmp_path / "curves" / "line")).Reload().Scalars("train/error")
    assert [point.step for point in points] == list(range(3, 61, 3))
    assert points[-1].value < 1e-3 * points[0].value


def test_an_epoch_shows_every_example_once(tmp_path):
    run = Run(tmp_path)
    first, second = (np.concatenate([run.rows(12, 4, step) for step in range(at, at + 3)]) for at in (0, 3))
    assert sorted(first) == sorted(second) == list(range(12))
    assert list(first) != list(second)


def test_another_runs_checkpoint_or_a_damaged_one_is_refused(tmp_path):
    fit_line(Run(tmp_path, fingerprint="one"), 4)
    with pytest.raises(InputError, match="another recipe"):
        fit_line(Run(tmp_path, fingerprint="other"), 4)
    checkpoint = tmp_path / "checkpoints" / "line.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(InputError, match="--restart"):
        fit_line(Run(tmp_path, fingerprint="one"), 4)


def test_training_that_diverges_stops_and_keeps_no_bad_checkpoint(tmp_path):
    model = torch.nn.Linear(1, 1)
    optimiser = torch.optim.SGD(model.parameters(), 1)
    stage = Stage("bad", 9, optimiser, lambda step: {}, lambda batch: {"loss": model.weight.sum() * torch.nan})
    with pytest.raises(InputError, match="diverged"):
        Run(tmp_path).descend(model, stage)
    assert not (tmp_path / "checkpoints").exists()

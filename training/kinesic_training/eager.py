"""The default network in eager PyTorch, for `kinesic bench` to set beside the exported one."""

import time
from pathlib import Path

import torch

from kinesic.humanoid import FPS
from kinesic_server.graphs import STEP_FRAMES
from kinesic_server.pack import Pack
from kinesic_training.transformer.export import example_inputs
from kinesic_training.transformer.model import Model

_STEPS = 200


def eager_cpu_ms_per_s(pack_folder: Path, batch: int) -> float:
    """CPU milliseconds for each second of one character's motion: the step alone, on one thread."""
    pack = Pack.open(pack_folder)
    model = Model.load(pack.file(pack.model("transformer").weights))
    torch.set_num_threads(1)
    speech, words, steer, random, *state = example_inputs(model, batch).values()
    started = time.process_time()
    with torch.inference_mode():
        for _ in range(_STEPS):
            _, _, *state = model(speech, words, steer, random, *state)
    return 1000 * (time.process_time() - started) / (batch * _STEPS * STEP_FRAMES / FPS)

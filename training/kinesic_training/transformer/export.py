"""The model as the files of a pack."""

from pathlib import Path

import torch
from torch import Tensor

from kinesic_server import graphs, pack
from kinesic_server.speech.lexicon import WORD_FEATURES
from kinesic_training.exporting import write_graph, write_step
from kinesic_training.transformer.model import Model


def example_inputs(model: Model, batch: int) -> dict[str, Tensor]:
    """Random inputs of a step, with the state that a second of them leads to."""
    generator = torch.Generator().manual_seed(0)
    state = {name: torch.zeros(batch, *shape) for name, shape in model.state_shapes().items()}
    for _ in range(10):
        inputs = {name: torch.rand(batch, *shape, generator=generator) for name, shape in graphs.STEP_INPUTS.items()}
        inputs["steer"].zero_()
        with torch.no_grad():
            state = dict(zip(state, model(*inputs.values(), *state.values())[2:], strict=True))
    return {name: tensor.contiguous() for name, tensor in (inputs | state).items()}


def export(trained: Model, folder: Path) -> pack.Model:
    """Write the graphs, the weights and the golden step into `folder`."""
    entry = pack.Model(
        encode="transformer.encode.onnx",
        step="transformer.step.onnx",
        weights="transformer.weights.safetensors",
        golden="transformer.golden.safetensors",
        needs_lookahead_s=0,
        state_shapes=trained.state_shapes(),
        rest=trained.rest.half().tolist(),
        ready=trained.ready.half().tolist(),
    )
    # Weights are stored in half precision, so the graphs are made from what was stored.
    trained.save(folder / entry.weights)
    model = Model.load(folder / entry.weights).requires_grad_(False)
    segments = {
        "features": torch.zeros(2, graphs.SEGMENT_WORDS, WORD_FEATURES),
        "mask": torch.ones(2, graphs.SEGMENT_WORDS),
    }
    write_graph(model.encoder, segments, ["vectors"], folder / entry.encode)
    write_step(model, example_inputs(model, 2), entry, folder)
    return entry

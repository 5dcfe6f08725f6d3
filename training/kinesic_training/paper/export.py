"""The paper's model as the files of a pack."""

from pathlib import Path

import torch
from torch import Tensor

from kinesic_server import graphs, pack
from kinesic_server.paper import vocabulary
from kinesic_server.paper.feed import KIND
from kinesic_server.paper.sentences import MAX_TOKENS, PLACE_SIZE
from kinesic_training.authoring.phrases import READY
from kinesic_training.exporting import write_graph, write_step
from kinesic_training.paper.network import Model


def example_inputs(model: Model, batch: int) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Random inputs of `encode`, and those of the second step of that sentence."""
    generator = torch.Generator().manual_seed(0)
    sentence = {
        "features": torch.randn(batch, MAX_TOKENS, model.features, generator=generator) / 2,
        "mask": (torch.arange(MAX_TOKENS) < 9).float().repeat(batch, 1),
        "place": torch.rand(batch, PLACE_SIZE, generator=generator),
    }
    inputs = {"memory": model.encoder(*sentence.values()), "mask": sentence["mask"], "clock": torch.zeros(batch, 1)}
    inputs |= {"steer": torch.zeros(batch, graphs.STEER_SIZE), "random": torch.zeros(batch, graphs.RANDOM_SIZE)}
    state = {name: torch.zeros(batch, *shape) for name, shape in model.state_shapes().items()}
    state = dict(zip(state, model(*inputs.values(), *state.values())[2:], strict=True))
    return sentence, inputs | {"clock": inputs["clock"] + graphs.STEP_FRAMES} | state


def export(trained: Model, words: vocabulary.Vocabulary, folder: Path) -> pack.Model:
    entry = pack.Model(
        kind=KIND,
        encode="paper.encode.onnx",
        step="paper.step.onnx",
        weights="paper.weights.safetensors",
        golden="paper.golden.safetensors",
        needs_lookahead_s=0,
        state_shapes=trained.state_shapes(),
        rest=trained.rest.tolist(),
        ready=READY.tolist(),
    )
    words.save(folder / vocabulary.FILE)
    # Weights are stored in half precision, so the graphs are made from what was stored.
    trained.save(folder / entry.weights)
    model = Model.load(folder / entry.weights).requires_grad_(False)
    sentence, inputs = example_inputs(model, 2)
    write_graph(model.encoder, sentence, ["memory"], folder / entry.encode)
    write_step(model, inputs, entry, folder)
    return entry

"""Writing any model's weights and graphs."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from kinesic_server import pack


def write_weights(model: nn.Module, path: Path, note_name: str, note: str) -> None:
    """In half precision, with one note, since safetensors writes several in no fixed order."""
    weights = {name: tensor.half().contiguous() for name, tensor in model.state_dict().items()}
    path.write_bytes(save(weights, {note_name: note}))


def write_step(model: nn.Module, inputs: dict[str, Tensor], entry: pack.Model, folder: Path) -> None:
    """Write the step's graph, and the golden step that a backend must reproduce."""
    outputs = ["poses", "logits", *("next_" + name for name in entry.state_shapes)]
    write_graph(model, inputs, outputs, folder / entry.step)
    (folder / entry.golden).write_bytes(save(inputs | {"logits": model(*inputs.values())[1]}))


def write_graph(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path) -> None:
    """Export a module whose inputs all have a batch, of 2 or more, as their first axis."""
    shapes = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]
    batch = torch.export.Dim("batch")
    for tensor in inputs.values():
        shapes[tensor] = {0: batch}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=shapes.dynamic_shapes(module, tuple(inputs.values())),  # type: ignore[no-untyped-call]
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for item in (
        proto.graph,
        *proto.graph.node,
        *proto.graph.input,
        *proto.graph.output,
        *proto.graph.value_info,
        *proto.graph.initializer,
    ):
        item.ClearField("metadata_props")
    _store_in_half_precision(proto.graph)
    onnx.save(proto, path)


def _store_in_half_precision(graph: onnx.GraphProto) -> None:
    """Halve the file wherever that loses nothing. Runtimes fold the casts away as they load it."""
    for weight in graph.initializer:
        values = onnx.numpy_helper.to_array(weight)
        if values.dtype == np.float32 and values.size > 1000 and np.array_equal(values.astype(np.float16), values):
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [weight.name + "_half"], [weight.name], to=onnx.TensorProto.FLOAT)
            )
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), weight.name + "_half"))

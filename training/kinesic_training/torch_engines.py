"""A pack's PyTorch models as plain TensorRT engines, by Torch-TensorRT. The daemon runs them without torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from kinesic.errors import BackendError
from kinesic_server import feeds, pack
from kinesic_server.backends.tensorrt import building, check_driver, layout
from kinesic_server.paper import feed as paper_feed
from kinesic_server.pose import feed as pose_feed
from kinesic_training.paper import network as paper
from kinesic_training.pose.model import PoseModel
from kinesic_training.transformer import model as transformer

_KINDS: dict[str, tuple[Callable[[Path], nn.Module], Callable[..., Tensor]]] = {
    feeds.WINDOW: (transformer.Model.load, lambda model, *inputs: model.encoder(*inputs)),
    paper_feed.KIND: (paper.Model.load, lambda model, *inputs: model.encoder(*inputs)),
    pose_feed.KIND: (PoseModel.load, lambda model, *inputs: model.network.encode(*inputs)),
}
"""How to load each kind of model, and how to call its encoder."""


class _MixedPrecision(TorchFunctionMode):
    """The rule of `layout.SHORT_PRODUCT`. Autocast would not do: it lets float16 spread from a product's result."""

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if func.__name__ == "matmul" and args[0].shape[-1] <= layout.SHORT_PRODUCT:
            return (args[0].unsqueeze(-1) * args[1].unsqueeze(-3)).sum(dim=-2)
        if func.__name__ in ("matmul", "linear", "conv2d", "lstm"):
            result = func(*tree_map_only(Tensor, Tensor.half, args), **kwargs or {})
            return tree_map_only(Tensor, Tensor.float, result)
        return func(*args, **kwargs or {})


class _Encode(nn.Module):
    def __init__(self, model: nn.Module, encode: Callable[..., Tensor]) -> None:
        super().__init__()
        self.model, self.encode = model, encode

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with _MixedPrecision():
            return (self.encode(self.model, *inputs),)


class _Step(nn.Module):
    def __init__(self, model: nn.Module, entry: pack.Model) -> None:
        super().__init__()
        self.model, self.sizes, self.shapes = model, layout.state_sizes(entry), list(entry.state_shapes.values())

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        *own, slot, table = inputs
        parts = torch.split(table.index_select(0, slot.int()), self.sizes, dim=1)
        with _MixedPrecision():
            poses, logits, *state = self.model(
                *own, *(part.reshape(-1, *shape) for part, shape in zip(parts, self.shapes, strict=True))
            )
        return poses, logits, torch.cat([part.flatten(1) for part in state], dim=1)


@dataclass(frozen=True)
class Program:
    """One graph as `layout` describes it, exported with a dynamic batch."""

    exported: torch.export.ExportedProgram
    inputs: dict[str, tuple[tuple[int, ...], ...]]
    """The least, tuned and greatest shape of each."""
    outputs: tuple[str, ...]

    def settings(self) -> dict[str, Any]:
        import torch_tensorrt

        inputs = [
            torch_tensorrt.Input(shape=least, dtype=torch.float32)
            if least == most
            else torch_tensorrt.Input(min_shape=least, opt_shape=tuned, max_shape=most, dtype=torch.float32)
            for least, tuned, most in self.inputs.values()
        ]
        return {"arg_inputs": inputs, "require_full_compilation": True, "min_block_size": 1}

    def engine(self) -> bytes:
        import torch_tensorrt

        engine = torch_tensorrt.dynamo.convert_exported_program_to_serialized_trt_engine(
            self.exported,
            arg_input_binding_names=tuple(self.inputs),
            output_binding_names=self.outputs,
            **self.settings(),
        )
        return bytes(engine)


def program_of(source: pack.Pack, entry: pack.Model, graph_file: str) -> Program:
    """For `entry.encode` or `entry.step`. The weights are PyTorch's; the ONNX graph only gives names and shapes."""
    load, encode = _KINDS[entry.kind]
    model, graph = load(source.file(entry.weights)).requires_grad_(False), onnx.load(source.file(graph_file)).graph
    batches = layout.batch_range(entry, graph_file)
    inputs = {
        value.name: tuple(
            (batch, *(dim.dim_value for dim in value.type.tensor_type.shape.dim[1:])) for batch in batches
        )
        for value in graph.input
        if value.name not in entry.state_shapes
    }
    module: nn.Module = _Encode(model, encode)
    outputs: tuple[str, ...] = (graph.output[0].name,)
    if graph_file == entry.step:
        module, outputs = _Step(model, entry), layout.STEP_OUTPUTS
        inputs[layout.SLOT] = tuple((batch,) for batch in batches)
        inputs[layout.TABLE] = 3 * ((layout.SLOTS, sum(layout.state_sizes(entry))),)
    batch = torch.export.Dim("batch", min=batches[0], max=batches[-1])
    dynamic = tuple(None if name == layout.TABLE else {0: batch} for name in inputs)
    examples = tuple(torch.zeros(tuned) for _, tuned, _ in inputs.values())
    return Program(torch.export.export(module.eval(), examples, dynamic_shapes=(dynamic,)), inputs, outputs)


def compile_pack(source: pack.Pack, folder: Path) -> Iterator[Path]:
    """Write an engine for each graph of each model, for this machine's GPU."""
    check_driver()
    if not torch.cuda.is_available():
        raise BackendError(f"Torch-TensorRT needs a GPU, and torch {torch.__version__} finds none")
    target = building.torch_target(torch.cuda.get_device_capability())
    for entry in source.manifest.models.values():
        for graph_file in (entry.encode, entry.step):
            try:
                engine = program_of(source, entry, graph_file).engine()
            except RuntimeError as error:
                raise BackendError(
                    f"Torch-TensorRT cannot compile {graph_file} for the {torch.cuda.get_device_name()}, "
                    f"so try without --torch-tensorrt: {error}"
                ) from error
            yield building.write(folder / building.file_name(source, graph_file, target), engine)

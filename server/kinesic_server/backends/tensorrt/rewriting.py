"""A pack's ONNX graphs, changed into those that `layout` describes."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from kinesic_server.backends.tensorrt.layout import NEXT_STATE, SHORT_PRODUCT, SLOT, SLOTS, TABLE, state_sizes
from kinesic_server.pack import Model, Pack

PRODUCTS = ("Gemm", "MatMul", "Conv", "LSTM")


def rewritten(pack: Pack, model: Model, graph_file: str) -> bytes:
    """The graph to compile for `model.encode` or `model.step`."""
    proto = onnx.shape_inference.infer_shapes(pack.file(graph_file).read_bytes())
    _mix_precision(proto.graph)
    if graph_file == model.step:
        _keep_state_in_table(proto.graph, model)
    serialised: bytes = proto.SerializeToString()
    return serialised


class _Writer:
    """Takes a graph's nodes out, to put them back among new ones."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph, self.old = graph, list(graph.node)
        graph.ClearField("node")

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{inputs[0]}/{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def integers(self, *values: int) -> str:
        name = f"integers_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name


def _mix_precision(graph: onnx.GraphProto) -> None:
    terms = {weight.name: weight.dims[-1] for weight in graph.initializer if weight.dims} | {
        value.name: dims[-1].dim_value
        for value in (*graph.input, *graph.value_info, *graph.output)
        if (dims := value.type.tensor_type.shape.dim)
    }
    # A pack stores large weights in float16 and casts them up. Products read them as they are stored.
    stored = {weight.name for weight in graph.initializer if weight.data_type == TensorProto.FLOAT16}
    halves = {
        node.output[0]: node.input[0] for node in graph.node if node.op_type == "Cast" and node.input[0] in stored
    }
    writer = _Writer(graph)
    for node in writer.old:
        if node.op_type not in PRODUCTS:
            graph.node.append(node)
        elif node.op_type == "MatMul" and 0 < terms.get(node.input[0], 0) <= SHORT_PRODUCT:
            left = writer.add("Unsqueeze", node.input[0], writer.integers(-1))
            right = writer.add("Unsqueeze", node.input[1], writer.integers(-3))
            each = writer.add("Mul", left, right)
            writer.add("ReduceSum", each, writer.integers(-2), output=node.output[0], keepdims=0)
        else:
            # An empty name stands for an optional tensor that is left out.
            outputs = list(node.output)
            node.input[:] = [
                name and (halves.get(name) or writer.add("Cast", name, to=TensorProto.FLOAT16)) for name in node.input
            ]
            node.output[:] = [name and f"{name}/half" for name in outputs]
            graph.node.append(node)
            for name in filter(None, outputs):
                writer.add("Cast", f"{name}/half", output=name, to=TensorProto.FLOAT)


def _keep_state_in_table(graph: onnx.GraphProto, model: Model) -> None:
    sizes, next_names = state_sizes(model), [f"next_{name}" for name in model.state_shapes]
    writer = _Writer(graph)
    rows = writer.add("Gather", TABLE, writer.add("Cast", SLOT, to=TensorProto.INT32))
    for (name, shape), size, end in zip(model.state_shapes.items(), sizes, np.cumsum(sizes), strict=True):
        part = writer.add("Slice", rows, writer.integers(end - size), writer.integers(end), writer.integers(1))
        writer.add("Reshape", part, writer.integers(-1, *shape), output=name)
    graph.node.extend(writer.old)
    writer.add("Concat", *(writer.add("Flatten", name) for name in next_names), output=NEXT_STATE, axis=1)

    batch = graph.input[0].type.tensor_type.shape.dim[0].dim_param
    for values, gone in ((graph.input, list(model.state_shapes)), (graph.output, next_names)):
        for value in [value for value in values if value.name in gone]:
            values.remove(value)
    graph.input.append(helper.make_tensor_value_info(SLOT, TensorProto.FLOAT, [batch]))
    graph.input.append(helper.make_tensor_value_info(TABLE, TensorProto.FLOAT, [SLOTS, sum(sizes)]))
    graph.output.append(helper.make_tensor_value_info(NEXT_STATE, TensorProto.FLOAT, [batch, sum(sizes)]))

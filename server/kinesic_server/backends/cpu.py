"""Graphs on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from kinesic.arrays import Floats, Ints
from kinesic_server.arrays import grown
from kinesic_server.backends.base import Backend, Golden
from kinesic_server.pack import Model, Pack


class CpuGraph:
    """One thread: a step is too small to share out, and the game needs the other cores."""

    def __init__(self, onnx_path: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(onnx_path.read_bytes(), options, ["CPUExecutionProvider"])

    def __call__(self, outputs: Sequence[str], inputs: Mapping[str, Floats]) -> Sequence[Floats]:
        results: list[Floats] = self._session.run(outputs, inputs)
        return results


class CpuBackend(Backend):
    name, max_batch = "cpu", 128

    def __init__(self, pack: Pack, model: Model) -> None:
        self.encode_graph, self._step = CpuGraph(pack.file(model.encode)), CpuGraph(pack.file(model.step))
        self.golden = Golden(pack, model)
        self._state = {key: np.zeros((256, *shape), np.float32) for key, shape in model.state_shapes.items()}
        self._outputs = ["poses", *("next_" + key for key in self._state)]
        self.golden.check(self._step(["logits"], self.golden.inputs | self.golden.state)[0])  # It warms up, too.

    def reset(self, row: int) -> None:
        for key, table in self._state.items():
            self._state[key] = grown(table, row + 1)
            self._state[key][row] = 0

    def run(self, rows: Ints, inputs: Mapping[str, Floats]) -> Floats:
        feed = {key: table.take(rows, axis=0) for key, table in self._state.items()}
        made = []
        for step_inputs in zip(*inputs.values(), strict=True):
            feed.update(zip(inputs, step_inputs, strict=True))
            poses, *state = self._step(self._outputs, feed)
            feed.update(zip(self._state, state, strict=True))
            made.append(poses)
        for key, table in self._state.items():
            table[rows] = feed[key]
        return np.concatenate(made, axis=1)

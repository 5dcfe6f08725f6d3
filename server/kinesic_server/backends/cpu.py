"""Graphs on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import onnxruntime

from kinesic.arrays import Floats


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

"""Graphs on TensorRT for RTX. Building an engine needs no GPU; running one does."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from kinesic.arrays import Floats
from kinesic.errors import BackendError

MAX_BATCH = 256


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise BackendError(f"TensorRT needs the `tensorrt` extra of Kinesic: {error}") from error


@cache
def _logger() -> Any:
    """TensorRT keeps the first logger that it is given, so there is just one."""
    trt = _library("tensorrt_rtx")
    return trt.Logger(trt.Logger.ERROR)


def build_engine(onnx_path: Path) -> bytes:
    """A portable engine whose batch runs from 1 to `MAX_BATCH`."""
    trt = _library("tensorrt_rtx")
    builder = trt.Builder(_logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _logger())
    if not parser.parse(onnx_path.read_bytes()):
        raise BackendError(f"TensorRT cannot read {onnx_path.name}: {parser.get_error(0).desc()}")
    profile = builder.create_optimization_profile()
    for tensor in map(network.get_input, range(network.num_inputs)):
        profile.set_shape(tensor.name, *((batch, *tuple(tensor.shape)[1:]) for batch in (1, 32, MAX_BATCH)))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError(f"TensorRT cannot build {onnx_path.name}")
    return bytes(engine)


def _checked(result: tuple[Any, ...]) -> Any:
    """A CUDA runtime call returns its status, and then its value if it has one."""
    if int(result[0]):
        raise BackendError(f"CUDA failed with {result[0].name}")
    return result[-1]


class TensorRtGraph:
    """Copies every input to the GPU and every wanted output back, on each call."""

    def __init__(self, onnx_path: Path) -> None:
        self._cuda = cuda = _library("cuda.bindings.runtime")
        try:
            _checked(cuda.cudaGetDeviceCount())
        except (BackendError, RuntimeError) as error:
            raise BackendError(f"TensorRT found no NVIDIA GPU with a working driver ({error})") from error
        self._runtime = _library("tensorrt_rtx").Runtime(_logger())
        self._engine = self._runtime.deserialize_cuda_engine(build_engine(onnx_path))
        self._context: Any = self._engine.create_execution_context() if self._engine else None
        if self._context is None:
            raise BackendError("TensorRT for RTX does not support this GPU")
        self._stream = _checked(cuda.cudaStreamCreate())
        self._shapes, self._addresses = {}, {}
        for name in map(self._engine.get_tensor_name, range(self._engine.num_io_tensors)):
            self._shapes[name] = tuple(self._engine.get_tensor_shape(name))[1:]
            self._addresses[name] = int(_checked(cuda.cudaMalloc(4 * MAX_BATCH * int(np.prod(self._shapes[name])))))
            self._context.set_tensor_address(name, self._addresses[name])

    def __call__(self, outputs: Sequence[str], inputs: Mapping[str, Floats]) -> Sequence[Floats]:
        cuda, kind = self._cuda, self._cuda.cudaMemcpyKind
        sent = {name: np.ascontiguousarray(value, np.float32) for name, value in inputs.items()}
        for name, value in sent.items():
            self._context.set_input_shape(name, value.shape)
            self._copy(self._addresses[name], value.ctypes.data, value.nbytes, kind.cudaMemcpyHostToDevice)
        if not self._context.execute_async_v3(int(self._stream)):
            raise BackendError("TensorRT could not run a step")
        batch = len(next(iter(sent.values())))
        results = [np.empty((batch, *self._shapes[name]), np.float32) for name in outputs]
        for name, value in zip(outputs, results, strict=True):
            self._copy(value.ctypes.data, self._addresses[name], value.nbytes, kind.cudaMemcpyDeviceToHost)
        _checked(cuda.cudaStreamSynchronize(self._stream))
        return results

    def _copy(self, target: int, source: int, size: int, kind: Any) -> None:
        _checked(self._cuda.cudaMemcpyAsync(target, source, size, kind, self._stream))

"""Running an engine: one upload, one CUDA graph and one download."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import tensorrt_rtx as trt

from kinesic.arrays import Floats
from kinesic.errors import BackendError
from kinesic_server.backends.tensorrt.gpu import FLOAT_BYTES, Gpu
from kinesic_server.backends.tensorrt.layout import NEXT_STATE, TABLE
from kinesic_server.backends.tensorrt.loading import LoadedEngine

_ALIGNMENT = 256 // FLOAT_BYTES
"""In floats. TensorRT wants each tensor's address to be a multiple of 256 bytes."""


@dataclass(frozen=True)
class _Bucket:
    """One batch size. Its context never changes shape or address, so the graph that TensorRT captures stays valid."""

    context: trt.IExecutionContext
    upload: Floats
    inputs: dict[str, Floats]
    """Views of `upload`. Rows past a batch keep what they last held, which is valid input that no other row sees."""


class GpuGraph:
    def __init__(self, gpu: Gpu, loaded: LoadedEngine, buckets: tuple[int, ...]) -> None:
        self._gpu, self.loaded, self.sizes = gpu, loaded, buckets
        engine, config = loaded.engine, loaded.config
        config.cuda_graph_strategy = trt.CudaGraphStrategy.WHOLE_GRAPH_CAPTURE
        # Kernels made for each shape would round differently, and so a character's choices would depend on its batch.
        config.dynamic_shapes_kernel_specialization_strategy = trt.DynamicShapesKernelSpecializationStrategy.NONE
        # One bucket runs at a time, so all of them share their working memory.
        config.set_execution_context_allocation_strategy(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
        self._scratch_bytes = max(engine.device_memory_size_v2, 1)
        self._scratch = gpu.allocate(self._scratch_bytes)

        self.input_shapes: dict[str, tuple[int, ...]] = {}
        self.output_shapes: dict[str, tuple[int, ...]] = {}
        """Of one row."""
        self.addresses: dict[str, int] = {}
        """Of the outputs and the table, in video memory."""
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            rows, *shape = engine.get_tensor_shape(name)
            if name == TABLE:
                self.addresses[name] = gpu.allocate(FLOAT_BYTES * rows * math.prod(shape))
            elif engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self.input_shapes[name] = tuple(shape)
            else:
                self.output_shapes[name] = tuple(shape)
                self.addresses[name] = gpu.allocate(FLOAT_BYTES * buckets[-1] * math.prod(shape))
        self._uploaded = gpu.allocate(FLOAT_BYTES * self._starts(buckets[-1])[-1])
        # Contexts must go before the engine, kernels and memory that they use, and garbage goes in any order.
        self._buckets: list[_Bucket] = []
        gpu.releases.callback(lambda contexts, _outlives_them: contexts.clear(), self._buckets, loaded)
        self._buckets += map(self._bucket, buckets)
        self._downloads = {
            name: gpu.pinned(buckets[-1] * math.prod(shape)).reshape(-1, *shape)
            for name, shape in self.output_shapes.items()
            if name != NEXT_STATE
        }

    def _starts(self, size: int) -> list[int]:
        """Where each input starts in an upload, in floats, and then where the last one ends."""
        starts = [0]
        for shape in self.input_shapes.values():
            starts.append(starts[-1] + math.ceil(size * math.prod(shape) / _ALIGNMENT) * _ALIGNMENT)
        return starts

    def _bucket(self, size: int) -> _Bucket:
        context = self.loaded.engine.create_execution_context(self.loaded.config)
        if context is None:
            raise BackendError(f"TensorRT cannot compile kernels for the {self._gpu.name}")
        context.set_device_memory(self._scratch, self._scratch_bytes)
        *starts, end = self._starts(size)
        bucket, addresses = _Bucket(context, self._gpu.pinned(end), {}), dict(self.addresses)
        accepted = []
        for (name, shape), start in zip(self.input_shapes.items(), starts, strict=True):
            bucket.inputs[name] = bucket.upload[start : start + size * math.prod(shape)].reshape(size, *shape)
            addresses[name] = self._uploaded + FLOAT_BYTES * start
            accepted.append(context.set_input_shape(name, (size, *shape)))
        accepted += [context.set_tensor_address(name, address) for name, address in addresses.items()]
        if not all(accepted):
            raise BackendError(f"the TensorRT engine does not take a batch of {size}")
        return bucket

    def start(self, outputs: Sequence[str], inputs: Mapping[str, Floats]) -> list[Floats]:
        """Queue one batch. The arrays are filled by the GPU's next `wait`, and last until the next `start`."""
        batch = len(inputs[next(iter(self.input_shapes))])
        bucket = self._buckets[bisect_left(self.sizes, batch)]
        for name, view in bucket.inputs.items():
            view[:batch] = inputs[name]
        self._gpu.copy(self._uploaded, bucket.upload.ctypes.data, bucket.upload.nbytes)
        if not bucket.context.execute_async_v3(self._gpu.stream):
            raise BackendError("TensorRT could not run the engine")
        results = [self._downloads[name][:batch] for name in outputs]
        for name, result in zip(outputs, results, strict=True):
            self._gpu.copy(result.ctypes.data, self.addresses[name], result.nbytes)
        return results

    def __call__(self, outputs: Sequence[str], inputs: Mapping[str, Floats]) -> Sequence[Floats]:
        """A batch of any size, as a `Graph`."""
        most, pieces = self.sizes[-1], []
        for at in range(0, len(next(iter(inputs.values()))), most):
            results = self.start(outputs, {name: rows[at : at + most] for name, rows in inputs.items()})
            self._gpu.wait()
            pieces.append([result.copy() for result in results])
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]

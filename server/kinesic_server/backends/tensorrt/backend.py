"""A model on the GPU, with its state."""

from collections.abc import Mapping

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.errors import BackendError
from kinesic_server.backends.base import Backend, Golden, check_close, repeated
from kinesic_server.backends.cpu import CpuGraph
from kinesic_server.backends.tensorrt.gpu import FLOAT_BYTES, Gpu
from kinesic_server.backends.tensorrt.graph import GpuGraph
from kinesic_server.backends.tensorrt.layout import (
    NEXT_STATE,
    SLOT,
    SLOTS,
    STEP_BUCKETS,
    TABLE,
    buckets_of,
    state_sizes,
)
from kinesic_server.backends.tensorrt.loading import LoadedEngine
from kinesic_server.backends.tensorrt.slots import ZEROS, Slots
from kinesic_server.pack import Model, Pack


class TensorRtBackend(Backend):
    name, max_batch = "tensorrt", STEP_BUCKETS[-1]

    def __init__(self, gpu: Gpu, pack: Pack, model: Model) -> None:
        self._gpu = gpu
        self._encode, self._step = (
            GpuGraph(gpu, LoadedEngine(gpu, pack, model, graph_file), buckets_of(model, graph_file))
            for graph_file in (model.encode, model.step)
        )
        self.encode_graph, self.golden = self._encode, Golden(pack, model)
        self._slots, self._row_bytes = Slots(SLOTS), FLOAT_BYTES * sum(state_sizes(model))
        self._put(self._step.addresses[TABLE] + ZEROS * self._row_bytes, np.zeros(sum(state_sizes(model)), np.float32))
        try:
            self._check_step()
            self._check_encode(CpuGraph(pack.file(model.encode)))
        except BackendError as error:
            raise BackendError(f"on the {gpu.name}, with the {self._step.loaded.target} engine, {error}") from error
        for graph in (self._encode, self._step):
            graph.loaded.keep_kernels()

    def reset(self, row: int) -> None:
        self._slots.reset(row)

    def run(self, rows: Ints, inputs: Mapping[str, Floats]) -> Floats:
        made = []
        for step_inputs in zip(*inputs.values(), strict=True):
            feed = dict(zip(inputs, step_inputs, strict=True)) | {SLOT: self._slots.of_row[rows].astype(np.float32)}
            (poses,) = self._step.start(["poses"], feed)
            self._keep_state(rows)
            self._gpu.wait()
            made.append(poses.copy())
        return np.concatenate(made, axis=1)

    def _keep_state(self, rows: Ints) -> None:
        table, state, size = self._step.addresses[TABLE], self._step.addresses[NEXT_STATE], self._row_bytes
        for slot, place, length in self._slots.move(rows):
            self._gpu.copy(table + slot * size, state + place * size, length * size)

    def _put(self, address: int, values: Floats) -> None:
        self._gpu.copy(address, values.ctypes.data, values.nbytes)
        self._gpu.wait()

    def _check_step(self) -> None:
        """In every bucket, as its CUDA graph is captured and as it is replayed, with state that went the usual way."""
        state = np.concatenate([x.reshape(len(x), -1) for x in self.golden.state.values()], axis=1)
        rows = np.arange(len(state))
        self._put(self._step.addresses[NEXT_STATE], state)
        self._keep_state(rows)
        inputs = self.golden.inputs | {SLOT: self._slots.of_row[rows].astype(np.float32)}
        for size in 2 * self._step.sizes:
            self.golden.check(self._step(["logits"], {name: repeated(x, size) for name, x in inputs.items()})[0])

    def _check_encode(self, reference: CpuGraph) -> None:
        """It has no golden output. Zeros and ones are valid for all that it takes: features, masks and units."""
        random, outputs = np.random.default_rng(0), list(self._encode.output_shapes)
        inputs = {
            name: random.integers(2, size=(1, *shape)).astype(np.float32)
            for name, shape in self._encode.input_shapes.items()
        }
        (expected,) = reference(outputs, inputs)
        for size in 2 * self._encode.sizes:
            (found,) = self._encode(outputs, {name: repeated(x, size) for name, x in inputs.items()})
            check_close(found, expected, "the encoder's on the CPU")

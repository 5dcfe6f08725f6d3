"""A model on the GPU, with its state."""

from collections.abc import Iterable, Mapping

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

_DRAWS, _MARGIN = 256, 0.02
"""How many sets of random numbers to try, and how far each number must be from tipping a choice."""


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
            slots = self._place(_flattened(self.golden.state.values()))
            self._check_logits(slots)
            self._check_motion(slots, CpuGraph(pack.file(model.step)))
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

    def _place(self, state: Floats) -> Floats:
        """Send the first rows' state the usual way into the table, and return their slots."""
        rows = np.arange(len(state))
        self._put(self._step.addresses[NEXT_STATE], state)
        self._keep_state(rows)
        return self._slots.of_row[rows].astype(np.float32)

    def _check_logits(self, slots: Floats) -> None:
        """In every bucket, as its CUDA graph is captured and as it is replayed."""
        for size in 2 * self._step.sizes:
            self.golden.check(self._step(["logits"], _batch_of(self.golden.inputs | {SLOT: slots}, size))[0])

    def _check_motion(self, slots: Floats, reference: CpuGraph) -> None:
        """Poses and state are made after the logits, and a kernel that fails can leave zeros without an error."""
        rows, draws, expected = _firm_choices(self.golden, reference)
        inputs = {name: x[rows] for name, x in (self.golden.inputs | {SLOT: slots}).items()} | {"random": draws}
        for size in self._step.sizes if len(rows) else ():
            state = np.empty((min(size, len(rows)), self._row_bytes // FLOAT_BYTES), np.float32)
            (poses,) = self._step.start(["poses"], _batch_of(inputs, size))
            self._gpu.copy(state.ctypes.data, self._step.addresses[NEXT_STATE], state.nbytes)
            self._gpu.wait()
            found = _flattened([poses[: len(state)], state])
            # The median row, since rounding may still tip a rule, such as a limit on speed, in a few.
            row = np.abs(found - expected[: len(found)]).max(axis=1).argsort()[(len(found) - 1) // 2]
            check_close(found[row], expected[row], "the poses and state on the CPU")

    def _check_encode(self, reference: CpuGraph) -> None:
        """It has no golden output. Zeros and ones are valid for all that it takes: features, masks and units."""
        random, outputs = np.random.default_rng(0), list(self._encode.output_shapes)
        inputs = {
            name: random.integers(2, size=(1, *shape)).astype(np.float32)
            for name, shape in self._encode.input_shapes.items()
        }
        (expected,) = reference(outputs, inputs)
        for size in 2 * self._encode.sizes:
            (found,) = self._encode(outputs, _batch_of(inputs, size))
            check_close(found, expected, "the encoder's on the CPU")


def _batch_of(inputs: Mapping[str, Floats], size: int) -> dict[str, Floats]:
    return {name: repeated(rows, size) for name, rows in inputs.items()}


def _flattened(parts: Iterable[Floats]) -> Floats:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def _firm_choices(golden: Golden, step: CpuGraph) -> tuple[Ints, Floats, Floats]:
    """Rows of the golden step, random numbers that rounding cannot tip, and the poses and state, each different."""
    inputs, outputs = _batch_of(golden.inputs | golden.state, _DRAWS), ["poses", *(f"next_{x}" for x in golden.state)]
    draws = np.random.default_rng(0).uniform(_MARGIN, 1 - _MARGIN, inputs["random"].shape).astype(np.float32)
    low, high = (_flattened(step(outputs, inputs | {"random": draws + shift})) for shift in (-_MARGIN, _MARGIN))
    firm = np.flatnonzero((low == high).all(axis=1))
    kept = np.array(list({low[at].tobytes(): at for at in firm}.values()), int)
    return kept % len(golden.inputs["random"]), draws[kept], low[kept]

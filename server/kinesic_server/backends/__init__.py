"""Running a model's graphs for many characters, on whichever hardware."""

import logging
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec

import numpy as np
from safetensors.numpy import load_file

from kinesic.arrays import Floats, Ints
from kinesic.errors import BackendError, InputError
from kinesic_server.arrays import grown
from kinesic_server.backends.cpu import CpuGraph
from kinesic_server.pack import Model, Pack

Graph = Callable[[Sequence[str], Mapping[str, Floats]], Sequence[Floats]]
"""From the names of the wanted outputs, and the inputs, to those outputs."""

BACKENDS = ("auto", "cpu", "tensorrt")
_log = logging.getLogger(__name__)


class Backend:
    """A model's graphs, and a row of its state for each character."""

    def __init__(self, name: str, model: Model, encode: Graph, step: Graph, max_batch: int) -> None:
        self.name, self.max_batch = name, max_batch
        self.encode_graph, self._step = encode, step
        self._state = {key: np.zeros((256, *shape), np.float32) for key, shape in model.state_shapes.items()}
        self._outputs = ["poses", *("next_" + key for key in self._state)]

    def reset(self, row: int) -> None:
        for key, table in self._state.items():
            self._state[key] = grown(table, row + 1)
            self._state[key][row] = 0

    def encode(self, features: Floats, mask: Floats) -> Floats:
        """Word vectors for any number of segments."""
        batches = [slice(at, at + self.max_batch) for at in range(0, len(features), self.max_batch)]
        return np.concatenate(
            [self.encode_graph(["vectors"], {"features": features[b], "mask": mask[b]})[0] for b in batches]
        )

    def run(self, rows: Ints, inputs: Mapping[str, Floats]) -> Floats:
        """Poses (batch, 3 * steps, 75) from inputs of shape (steps, batch, ...)."""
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


def check_golden(step: Graph, pack: Pack, model: Model) -> None:
    """Refuse a graph that does not give the logits that the pack was exported with. It also warms the graph up."""
    golden = load_file(pack.file(model.golden))
    expected = golden.pop("logits")
    error = float(np.abs(step(["logits"], golden)[0] - expected).max())
    if not error < 0.05:
        raise BackendError(f"the model's output is off by {error:.3g} from the pack's golden output")


def open_backend(name: str, pack: Pack, model: Model) -> Backend:
    """`auto` takes TensorRT where it is installed and works, and otherwise the CPU."""
    if name not in BACKENDS:
        raise InputError(f"there is no backend named {name!r}; choose from: {', '.join(BACKENDS)}")
    encode = CpuGraph(pack.file(model.encode))  # It runs once a line, which is too little for a GPU to help.
    if name == "tensorrt" or (name == "auto" and find_spec("tensorrt_rtx")):
        from kinesic_server.backends.tensorrt import MAX_BATCH, TensorRtGraph

        try:
            on_gpu = TensorRtGraph(pack.file(model.step))
            check_golden(on_gpu, pack, model)
            return Backend("tensorrt", model, encode, on_gpu, MAX_BATCH)
        except BackendError as error:
            if name == "tensorrt":
                raise
            _log.info("using the CPU: %s", error)
    step = CpuGraph(pack.file(model.step))
    check_golden(step, pack, model)
    return Backend("cpu", model, encode, step, max_batch=64)

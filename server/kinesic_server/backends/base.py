"""What every backend does."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from safetensors.numpy import load_file

from kinesic.arrays import Floats, Ints
from kinesic.errors import BackendError, PackError
from kinesic_server.pack import Model, Pack

Graph = Callable[[Sequence[str], Mapping[str, Floats]], Sequence[Floats]]
"""From the names of the wanted outputs, and the inputs, to those outputs."""


def check_close(found: Floats, expected: Floats, source: str) -> None:
    # Logits can pass 32, where float16 values are 0.03 apart, so large ones get a few such steps more.
    if not np.allclose(found, expected, atol=0.05, rtol=0.003):
        raise BackendError(f"the model's output is off by {np.abs(found - expected).max():.3g} from {source}")


def repeated(rows: Floats, count: int) -> Floats:
    return np.resize(rows, (count, *rows.shape[1:]))


class Golden:
    """The step that a model was exported with."""

    def __init__(self, pack: Pack, model: Model) -> None:
        self.inputs = load_file(pack.file(model.golden))
        self._logits = self.inputs.pop("logits")
        shapes = {name: rows.shape[1:] for name, rows in self.inputs.items()}
        stated = model.state_shapes | {"random": (model.random_size,)}
        # The graph has an output `next_NAME` for each part of its state, and ONNX holds names as plain text.
        graph = pack.file(model.step).read_bytes()
        unstated = [name for name in shapes.keys() - stated.keys() if f"next_{name}".encode() in graph]
        if unstated or not stated.items() <= shapes.items():
            raise PackError(f"the pack {pack.folder} is damaged: its manifest's shapes are not those of its model")
        self.state = {name: self.inputs.pop(name) for name in model.state_shapes}

    def check(self, logits: Floats) -> None:
        """Refuse the logits of this step, or of its rows `repeated`, if they are not what PyTorch gave."""
        check_close(logits, repeated(self._logits, len(logits)), "the pack's golden output")


class Backend(ABC):
    """A model's graphs, and a row of its state for each character. It has passed the golden check."""

    name: str
    max_batch: int
    encode_graph: Graph
    golden: Golden

    @abstractmethod
    def reset(self, row: int) -> None:
        """Start a row from zeros."""

    @abstractmethod
    def run(self, rows: Ints, inputs: Mapping[str, Floats]) -> Floats:
        """Poses (batch, 3 * steps, 75) from inputs of shape (steps, batch, ...)."""

    def encode(self, features: Floats, mask: Floats) -> Floats:
        """Word vectors for any number of segments."""
        batches = [slice(at, at + self.max_batch) for at in range(0, len(features), self.max_batch)]
        return np.concatenate(
            [self.encode_graph(["vectors"], {"features": features[b], "mask": mask[b]})[0] for b in batches]
        )

    def step_ms(self, characters: int, repeats: int = 15) -> float:
        """The median wall time of one step for so many characters. It uses the first rows, so nothing else may yet."""
        for row in range(characters):
            self.reset(row)
        batches = [
            (rows, {name: repeated(x, len(rows))[None] for name, x in self.golden.inputs.items()})
            for rows in np.split(np.arange(characters), range(self.max_batch, characters, self.max_batch))
        ]
        times_s = []
        for _ in range(repeats):
            start_s = time.perf_counter()
            for batch in batches:
                self.run(*batch)
            times_s.append(time.perf_counter() - start_s)
        return 1000 * float(np.median(times_s))

"""All that a stage of training needs in order to go on exactly as it would have, in one safetensors file."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from kinesic.errors import InputError
from kinesic.files import replacing
from kinesic_training.processes import Processes

_FORMAT = "kinesic-checkpoint/1"
_NUMPY_STATE_BYTES = 256


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str
    """Of everything that decides the result, so that one run never goes on from another's work."""
    model: nn.Module
    optimiser: torch.optim.Optimizer
    random: np.random.Generator
    processes: Processes

    def save(self, step: int) -> None:
        """Every process calls this, and the first one writes."""
        chance = {
            "numpy": _as_tensor(json.dumps(self.random.bit_generator.state).ljust(_NUMPY_STATE_BYTES)),
            "torch": torch.get_rng_state(),
        }
        if self.processes.device.type == "cuda":
            chance["cuda"] = torch.cuda.get_rng_state()
        tensors = {f"chance/{name}": self.processes.gather(state) for name, state in chance.items()}
        if self.processes.rank:
            return
        tensors |= {"run": _as_tensor(f"{_FORMAT} {self.fingerprint}"), "step": torch.tensor(step)}
        tensors |= {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            file.write(save({name: value.cpu().contiguous().clone() for name, value in tensors.items()}))
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could keep the new name and lose the contents.

    def restore(self) -> int:
        """Go back to what was last saved, and return its step, which is 0 if nothing was."""
        if not self.path.exists():
            return 0
        try:
            tensors = load(self.path.read_bytes())
            run = _as_text(tensors["run"])
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"cannot read the checkpoint {self.path} ({error}): start again with --restart") from error
        if run != f"{_FORMAT} {self.fingerprint}":
            raise InputError(
                f"{self.path.parent} holds an unfinished run with another recipe, corpus, starting pack, device or"
                " number of processes: repeat its command to finish it, or add --restart to discard it"
            )
        self.model.load_state_dict(_under("model/", tensors))
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in _under("optimiser/", tensors).items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value.clone()
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        chance = {name: value[self.processes.rank].clone() for name, value in _under("chance/", tensors).items()}
        self.random.bit_generator.state = json.loads(_as_text(chance["numpy"]))
        torch.set_rng_state(chance["torch"])
        if "cuda" in chance:
            torch.cuda.set_rng_state(chance["cuda"])
        return int(tensors["step"])


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def _as_tensor(text: str) -> Tensor:
    return torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8)


def _as_text(tensor: Tensor) -> str:
    return tensor.numpy().tobytes().decode()

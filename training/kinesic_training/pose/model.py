"""A posture network and a lift as one model, and that as the files of a pack."""

from pathlib import Path
from typing import Self

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from kinesic_server import graphs, pack
from kinesic_server.pose import feed
from kinesic_server.pose.spectrogram import BANDS, CHUNKS, POSTURES_PER_S
from kinesic_server.pose.structure import LONGEST_SENTENCE
from kinesic_training.exporting import write_graph, write_step, write_weights
from kinesic_training.pose.lift import Lift
from kinesic_training.pose.network import Network, network_for, one_hot
from kinesic_training.recipe import PoseShape, Shape

NAME = "pose"
RANDOM_SIZE = graphs.RANDOM_SIZE + 1
_TAIL = 0.005
"""Postures under this share of the likeliest one's chance are never chosen. Among 1,200 they would add up."""


class PoseModel(nn.Module):
    def __init__(self, shape: PoseShape, network: Network, lift: Lift) -> None:
        super().__init__()
        self.shape, self.network, self.lift = shape, network, lift

    def save(self, path: Path) -> None:
        write_weights(self, path, "shapes", f"{self.shape.model_dump_json()}\n{self.lift.shape.model_dump_json()}")

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "pt") as file:
            own, lifts = file.metadata()["shapes"].splitlines()
        shape = PoseShape.model_validate_json(own)
        model = cls(shape, network_for(shape), Lift(Shape.model_validate_json(lifts)))
        model.load_state_dict(load_file(path))
        return model.eval()

    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        """The state that `forward` takes after its six inputs, in order. Postures are kept as 1 more than they are."""
        own = {"decoders": (self.network.state_size,), "latest": (1,), "chosen": (LONGEST_SENTENCE,)}
        return own | self.lift.state_shapes()

    def choose(self, logits: Tensor, uniform: Tensor) -> Tensor:
        """(batch, 1) postures, as floats."""
        if self.shape.temperature == 0 and self.shape.network != "rand":
            return logits.argmax(dim=1, keepdim=True).float()
        chances = torch.exp((logits - logits.amax(dim=1, keepdim=True)) / (self.shape.temperature or 1))
        total = torch.relu(chances - _TAIL).cumsum(dim=1)
        return (total < uniform * total[:, -1:]).float().sum(dim=1, keepdim=True)

    def forward(
        self, memory: Tensor, place: Tensor, seen: Tensor, voiced: Tensor, steer: Tensor, random: Tensor, *state: Tensor
    ) -> tuple[Tensor, ...]:
        """One step, as `kinesic_server.pose.feed` describes it: poses, logits and the next state."""
        decoders, latest, chosen, *body = state
        choosing, starts = place.chunk(2, dim=1)
        decoders = self.network.advance(memory, starts, latest[:, 0].long(), decoders)
        logits = self.network.logits(decoders)
        latest = torch.where(choosing >= 0, 1 + self.choose(logits, random[:, -1:]), latest)
        chosen = chosen + one_hot(choosing[:, 0], LONGEST_SENTENCE) * (latest - chosen)
        # Not a matrix product, which a GPU may round to fewer digits than a posture has.
        postures = (one_hot(seen, LONGEST_SENTENCE) * chosen[:, None]).sum(dim=2)
        poses, lift_logits, *body = self.lift.step(postures, voiced, steer, random[:, :-1], *body)
        return poses, torch.cat([logits, lift_logits], dim=1), decoders, latest, chosen, *body


class _Encode(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, spectrogram: Tensor, units: Tensor) -> Tensor:
        return self.network.encode(spectrogram, units)


def example_sentences(batch: int) -> dict[str, Tensor]:
    """Random inputs of `encode`, of several lengths."""
    generator, frames = torch.Generator().manual_seed(0), torch.arange(LONGEST_SENTENCE)
    rows = [torch.where(frames < LONGEST_SENTENCE // row, frames // (row % 8 + 2), -1) for row in range(1, batch + 1)]
    spectrogram = torch.rand(batch, LONGEST_SENTENCE, CHUNKS, BANDS, generator=generator)
    return {"spectrogram": spectrogram, "units": torch.stack(rows).float()}


@torch.no_grad()
def example_inputs(model: PoseModel, batch: int) -> dict[str, Tensor]:
    """Inputs of a step, with the state that a second of them leads to."""
    generator = torch.Generator().manual_seed(0)
    memory = model.network.encode(**example_sentences(batch))
    if memory.dim() == 3:
        memory = nn.functional.pad(memory, (0, 0, 0, LONGEST_SENTENCE - memory.shape[1]))
    state = {name: torch.zeros(batch, *shape) for name, shape in model.state_shapes().items()}
    for step in range(10):
        inputs = {
            "memory": memory,
            "place": torch.tensor([[step, feed.NEW_UNIT * (step % 2) if step else feed.NEW_SENTENCE]] * batch).float(),
            "seen": ((step + torch.arange(feed.SEEN_STEPS)) // 2).repeat(batch, 1).float(),
            "voiced": torch.ones(batch, feed.SEEN_STEPS),
            "steer": torch.zeros(batch, graphs.STEER_SIZE),
            "random": torch.rand(batch, RANDOM_SIZE, generator=generator),
        }
        state = dict(zip(state, model(*inputs.values(), *state.values())[2:], strict=True))
    return {name: tensor.contiguous() for name, tensor in (inputs | state).items()}


def export(trained: PoseModel, folder: Path) -> pack.Model:
    """Write the graphs, the weights and the golden step into `folder`."""
    entry = pack.Model(
        kind=feed.KIND,
        random_size=RANDOM_SIZE,
        encode=f"{NAME}.encode.onnx",
        step=f"{NAME}.step.onnx",
        weights=f"{NAME}.weights.safetensors",
        golden=f"{NAME}.golden.safetensors",
        needs_lookahead_s=LONGEST_SENTENCE / POSTURES_PER_S,
        state_shapes=trained.state_shapes(),
        rest=trained.lift.rest.half().tolist(),
        ready=trained.lift.ready.half().tolist(),
    )
    # Weights are stored in half precision, so the graphs are made from what was stored.
    trained.save(folder / entry.weights)
    model = PoseModel.load(folder / entry.weights).requires_grad_(False)
    write_graph(_Encode(model.network).eval(), example_sentences(2), ["memory"], folder / entry.encode)
    write_step(model, example_inputs(model, 2), entry, folder)
    return entry

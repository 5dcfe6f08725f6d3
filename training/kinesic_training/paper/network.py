"""The paper's encoder and decoder, built from the default model's attention."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from kinesic_server import angles, graphs
from kinesic_server.paper.sentences import MAX_FRAMES, MAX_TOKENS, PLACE_SIZE
from kinesic_training.authoring.posing import REST
from kinesic_training.exporting import write_weights
from kinesic_training.recipe import Paper
from kinesic_training.transformer.layers import HEADS, KEY_SIZE, Attention, mlp

_HIDDEN = -1e4
_JOIN_KEEPS = 0.72
"""The share of a jump between sentences that each of two filters in a row keeps for another frame."""


def sinusoids(places: Tensor, size: int) -> Tensor:
    """(..., size) positional encodings of (...) places."""
    channel = torch.arange(size)
    return torch.sin(places[..., None] * 1e4 ** (-2 * (channel // 2) / size) + channel % 2 * (torch.pi / 2))


class Unit(nn.Module):
    """Self-attention, in the decoder attention to the words, and two fully connected layers."""

    def __init__(self, settings: Paper, reads_words: bool) -> None:
        super().__init__()
        width = settings.width
        self.norm, self.key, self.attend = nn.LayerNorm(width), nn.Linear(width, KEY_SIZE), Attention(width)
        if reads_words:
            self.read_norm, self.read = nn.LayerNorm(width), Attention(width)
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp(width, width, width))
        self.drop = nn.Dropout(settings.dropout)

    def forward(
        self, x: Tensor, bias: Tensor, words: tuple[Tensor, Tensor] | None = None, past: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The new (batch, places, width) `x`, and the keys that it read. `words` are their keys and bias."""
        normed = self.norm(x)
        keys = self.key(normed) if past is None else torch.cat([past[:, 1:], self.key(normed)], dim=1)
        x = x + self.drop(self.attend(normed, keys, bias))
        if words is not None:
            x = x + self.drop(self.read(self.read_norm(x), *words))
        return x + self.drop(self.feed(x)), keys


class Encoder(nn.Module):
    def __init__(self, settings: Paper, features: int) -> None:
        super().__init__()
        self.positions = nn.Buffer(sinusoids(torch.arange(MAX_TOKENS), features), persistent=False)
        self.embed = nn.Linear(features + PLACE_SIZE, settings.width)
        self.units = nn.ModuleList(Unit(settings, reads_words=False) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width)
        self.out = mlp(settings.width + PLACE_SIZE, settings.width, settings.layers * KEY_SIZE)

    def forward(self, features: Tensor, mask: Tensor, place: Tensor) -> Tensor:
        """(batch, 48, 32 for each unit of the decoder), as `kinesic_server.paper.feed` describes it."""
        places = place[:, None].expand(-1, MAX_TOKENS, -1)
        x = self.embed(torch.cat([features + self.positions, places], dim=2))
        for unit in self.units:
            x, _ = unit(x, _HIDDEN * (1 - mask[:, None]))
        memory: Tensor = self.out(torch.cat([self.norm(x), places], dim=2))
        return memory


class Model(nn.Module):
    """Poses are (75,) angles. Each sentence starts from the pose of rest, which is also what it is taught to end on."""

    def __init__(self, settings: Paper, features: int) -> None:
        super().__init__()
        self.settings, self.features = settings, features
        self.encoder = Encoder(settings, features)
        self.embed = nn.Linear(angles.SIZE, settings.width)
        self.units = nn.ModuleList(Unit(settings, reads_words=True) for _ in range(settings.layers))
        self.norm, self.out = nn.LayerNorm(settings.width), nn.Linear(settings.width, angles.SIZE)
        # Starting at rest keeps the first steps away from poses whose ratios of areas are huge.
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.rest = nn.Buffer(torch.tensor(REST, dtype=torch.float32).half().float())
        self.ages = nn.Buffer(torch.arange(MAX_FRAMES - 1, -1, -1.0), persistent=False)
        arms = torch.zeros(graphs.STEER_SIZE, angles.SIZE)
        arms[graphs.PARK_LEFT, angles.LEFT] = arms[graphs.PARK_RIGHT, angles.RIGHT] = 1
        self.parking = nn.Buffer(arms, persistent=False)

    def save(self, path: Path) -> None:
        write_weights(self, path, "shape", self.settings.model_dump_json(include={"width", "layers"}))

    @classmethod
    def load(cls, path: Path) -> Self:
        weights = load_file(path)
        with safe_open(path, "pt") as file:
            settings = Paper.model_validate_json(file.metadata()["shape"])
        model = cls(settings, weights["encoder.embed.weight"].shape[1] - PLACE_SIZE)
        model.load_state_dict(weights)
        return model.eval()

    def taught(self, features: Tensor, mask: Tensor, place: Tensor, poses: Tensor) -> Tensor:
        """Each of (batch, frames, 75) `poses`, as it is predicted from the true ones before it."""
        frames = torch.arange(poses.shape[1])
        before = nn.functional.pad(poses[:, :-1] - self.rest, (0, 0, 1, 0))
        bias = _HIDDEN * (frames > frames[:, None]).repeat_interleave(HEADS, dim=0)
        memory = self.encoder(features, mask, place)
        return self.rest + self._decode(before, frames, bias, memory, mask, [None] * len(self.units))[0]

    def _decode(
        self, before: Tensor, frames: Tensor, bias: Tensor, memory: Tensor, mask: Tensor, pasts: Sequence[Tensor | None]
    ) -> tuple[Tensor, list[Tensor]]:
        x, caches = self.embed(before) + sinusoids(frames, self.settings.width), []
        for unit, words, past in zip(self.units, memory.chunk(len(self.units), dim=2), pasts, strict=True):
            x, cache = unit(x, bias, (words, _HIDDEN * (1 - mask[:, None])), past)
            caches.append(cache)
        return self.out(self.norm(x)), caches

    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        """The state that `forward` takes after its five inputs, in order."""
        return {"body": (4, angles.SIZE)} | {f"cache_{at}": (MAX_FRAMES, KEY_SIZE) for at in range(len(self.units))}

    def forward(
        self, memory: Tensor, mask: Tensor, clock: Tensor, steer: Tensor, random: Tensor, *state: Tensor
    ) -> tuple[Tensor, ...]:
        """One step of three frames, each from the model's own past: poses, the same before joining, and the next state.

        The paper makes each sentence alone. Here the jumps into and out of one are spread over half a second.
        """
        body, *caches = state
        last, jump, lag, parked = body.chunk(4, dim=1)
        speaking, within = (clock[:, None] >= 0).float(), (clock[:, None] > 0).float()
        raw, shown = [], []
        for frame in range(graphs.STEP_FRAMES):
            bias = _HIDDEN * (self.ages > clock[:, None] + frame).float()
            made, caches = self._decode(last if frame else last * within, clock + frame, bias, memory, mask, caches)
            made = made * speaking
            if not frame:
                jump, lag = (kept + (1 - within) * (last - made) for kept in (jump, lag))
            jump = _JOIN_KEEPS * jump
            last, lag = made, torch.lerp(jump, lag, _JOIN_KEEPS)
            parked = torch.lerp((steer @ self.parking)[:, None], parked, 0.9)
            raw.append(made)
            shown.append((made + lag) * (1 - parked))
        body = torch.cat([last, jump, lag, parked], dim=1)
        return torch.cat(shown, dim=1) + self.rest, torch.cat(raw, dim=1), body, *caches

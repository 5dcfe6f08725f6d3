"""The encoder-decoder. The encoder reads words; the causal decoder reads speech, those words and its own past."""

import torch
from torch import Tensor, nn

from kinesic_server import angles, graphs
from kinesic_server.speech.lexicon import WORD_FEATURES
from kinesic_training.accents import REACH_FRAMES, SMOOTHING_FRAMES, stress
from kinesic_training.movements import ARMS, WEIGHTS_M
from kinesic_training.recipe import Shape
from kinesic_training.transformer.layers import HEADS, KEY_SIZE, Attention, Block, band, mlp
from kinesic_training.transformer.tokens import ARM_EVENTS, DURATIONS, LONGEST_WAIT

SCALE = torch.from_numpy(10 * WEIGHTS_M)
"""(75,): the networks see a pose as its angles from rest times this, which is about decimetres."""
CLOCK_VALUES = LONGEST_WAIT + int(DURATIONS[-1]) + 1
_CODE_SIZE = 48


class Encoder(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.embed = nn.Linear(WORD_FEATURES, width)
        self.blocks = nn.ModuleList(Block(width, 2 * width) for _ in range(2))
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, graphs.WORD_VECTOR_SIZE))
        # In place of positions, each head prefers words at its own distance to one side.
        offset = torch.arange(graphs.SEGMENT_WORDS) - torch.arange(graphs.SEGMENT_WORDS)[:, None]
        bias = torch.stack(
            [-(offset - near).abs() / reach for near, reach in ((-1, 0.5), (1, 0.5), (-2, 3), (2, 3))], 1
        )
        self.bias = nn.Buffer(bias.flatten(0, 1), persistent=False)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """(batch, 32, 32) vectors from (batch, 32, WORD_FEATURES) features, of which `mask` marks the real ones."""
        x, bias = self.embed(features), self.bias + 1e4 * (mask[:, None] - 1)
        for block in self.blocks:
            x, _ = block(x, bias)
        vectors: Tensor = self.out(x)
        return vectors


class GoalHead(nn.Module):
    """Chooses one of a part's typical poses, and then adjusts it to suit where that part is now."""

    def __init__(self, width: int, size: int, codes: int) -> None:
        super().__init__()
        self.centres = nn.Buffer(torch.zeros(codes, size))
        self.read = nn.Linear(width + size, width)
        self.query = nn.Linear(width, _CODE_SIZE)
        self.codes = nn.Linear(_CODE_SIZE, codes)
        self.adjust = mlp(width + _CODE_SIZE + size, 96, 2 * size)
        self.tell = nn.Linear(size, width)

    def start_from(self, centres: Tensor) -> None:
        """Take (codes, size) typical poses. Near poses begin with near codes, which spares learning that they are."""
        self.centres.copy_(centres)
        with torch.no_grad():
            self.codes.weight.mul_(0.3)
            self.codes.weight[:, : centres.shape[1]] += 0.5 * (centres - centres.mean(0))

    def forward(self, context: Tensor, now: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (batch, codes), and the hidden state that `goal` needs."""
        hidden = torch.relu(self.read(torch.cat([context, now], dim=1)))
        return self.codes(self.query(hidden)), hidden

    def goal(self, hidden: Tensor, code: Tensor, now: Tensor) -> Tensor:
        centre = nn.functional.embedding(code, self.centres)
        away = now - centre
        embedding = nn.functional.embedding(code, self.codes.weight)
        shift, keep = self.adjust(torch.cat([hidden, embedding, away], dim=1)).chunk(2, dim=1)
        # Bounded, so that however the choices go, a goal stays near poses that were seen.
        return torch.add(centre, torch.tanh(shift + keep * away), alpha=0.5)


class Ear(nn.Module):
    """Reads a window of speech. It is shown where the accents seem to be, which would take it long to learn to find."""

    def __init__(self, width: int) -> None:
        super().__init__()
        frames = torch.arange(graphs.WINDOW_FRAMES)
        bell = torch.exp(-0.5 * ((frames - frames[:, None]) / SMOOTHING_FRAMES) ** 2)
        self.smooth = nn.Buffer(bell / bell.sum(0).max(), persistent=False)
        self.read = mlp(graphs.WINDOW_FRAMES * (graphs.SPEECH_CHANNELS + 2), 192, width)

    def forward(self, speech: Tensor) -> Tensor:
        prominence = stress(speech) @ self.smooth
        highest = nn.functional.max_pool1d(prominence[:, None], 2 * REACH_FRAMES + 1, 1, REACH_FRAMES)[:, 0]
        below = prominence - highest
        heard: Tensor = self.read(torch.cat([speech.flatten(1), 4 * below, 5 * torch.relu(prominence + 40 * below)], 1))
        return heard


class Decoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.past_steps = shape.past_steps
        self.hear = Ear(width)
        self.feel = nn.Linear(angles.SIZE + 2 * angles.ARM_SIZE, width)
        self.clock = nn.Embedding(2 * CLOCK_VALUES, width)
        self.clock_rows = nn.Buffer(torch.tensor([LONGEST_WAIT, LONGEST_WAIT + CLOCK_VALUES]), persistent=False)
        self.word_keys = mlp(graphs.STEP_INPUTS["words"][1], 64, KEY_SIZE)
        self.read_words = Attention(width)
        self.blocks = nn.ModuleList(Block(width, shape.hidden) for _ in range(shape.layers))
        slopes = torch.tensor([0.6, 0.3, 0.1, 0.03])[:HEADS, None]
        self.by_distance = nn.Parameter((slopes * torch.arange(-shape.past_steps, 1)).repeat(shape.layers, 1, 1))
        self.norm = nn.LayerNorm(width)

        self.arm_event, self.tell_arm_event = mlp(width, 128, len(ARM_EVENTS)), nn.Embedding(len(ARM_EVENTS), width)
        self.trunk_event, self.tell_trunk_event = mlp(width, 64, len(DURATIONS)), nn.Embedding(len(DURATIONS), width)
        self.right, self.left = (GoalHead(width, angles.ARM_SIZE, shape.arm_codes) for _ in range(2))
        self.trunk = GoalHead(width, angles.TRUNK_SIZE, shape.trunk_codes)
        nn.init.normal_(self.clock.weight, std=0.1)

    def embed(self, speech: Tensor, words: Tensor, goal: Tensor, earlier_arms: Tensor, clocks: Tensor) -> Tensor:
        """(steps, width) from one row a step."""
        x: Tensor = self.hear(speech) + self.clock(clocks + self.clock_rows).sum(1)
        x = x + 0.5 * self.feel(torch.cat([goal, goal[:, ARMS] - earlier_arms], dim=1))
        informed: Tensor = x + self.read_words(x, self.word_keys(words))
        return informed

    def forward(self, x: Tensor) -> Tensor:
        """Contexts (batch, steps, width) for whole embedded sequences, each from an empty cache."""
        past = x.new_zeros(len(x), self.past_steps, KEY_SIZE)
        for block, by_distance in zip(self.blocks, self.by_distance, strict=True):
            x, _ = block(x, band(by_distance, x.shape[1], self.past_steps), past)
        context: Tensor = self.norm(x)
        return context

    def step(self, x: Tensor, caches: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The context (batch, width) of one embedded step, and the caches to go on from."""
        memories = []
        for layer, (block, cache) in enumerate(zip(self.blocks, caches, strict=True)):
            x, memory = block(x, self.by_distance[layer], cache)
            memories.append(memory[:, 1:])
        return self.norm(x), memories

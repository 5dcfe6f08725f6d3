"""Transformer blocks with one key-value vector a position, shared by all heads, so that the cache stays small."""

import torch
from torch import Tensor, nn

HEADS = 4
KEY_SIZE = 32


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, HEADS * KEY_SIZE)
        self.out = nn.Linear(HEADS * KEY_SIZE, width)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor | None = None) -> Tensor:
        """`x` (batch, [queries,] width) reads `memory` (batch, keys, 32). `bias` is (..., queries * 4, keys)."""
        queries = x.shape[1] if x.dim() == 3 else 1
        scores = self.query(x).reshape(-1, queries * HEADS, KEY_SIZE) @ memory.transpose(1, 2) * KEY_SIZE**-0.5
        read = torch.softmax(scores if bias is None else scores + bias, dim=-1) @ memory
        out: Tensor = self.out(read.reshape(-1, *x.shape[1:-1], HEADS * KEY_SIZE))
        return out


class Block(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm, self.key, self.attention = nn.LayerNorm(width), nn.Linear(width, KEY_SIZE), Attention(width)
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp(width, hidden, width))

    def forward(self, x: Tensor, bias: Tensor, past: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The new `x`, and the memory that it read: `past` (batch, keys, 32) and then its own."""
        normed = self.norm(x)
        memory = self.key(normed) if x.dim() == 3 else self.key(normed)[:, None]
        if past is not None:
            memory = torch.cat([past, memory], dim=1)
        x = x + self.attention(normed, memory, bias)
        return x + self.feed(x), memory


def band(by_distance: Tensor, queries: int, past: int) -> Tensor:
    """A (queries * 4, past + queries) bias in which each query sees itself and the `past` before it.

    `by_distance` is (4, past + 1), the oldest first.
    """
    place = torch.arange(past + queries) - torch.arange(queries)[:, None]
    bias = by_distance[:, place.clamp(0, past)].masked_fill((place < 0) | (place > past), -1e4)
    return bias.transpose(0, 1).flatten(0, 1)

"""What an engine takes and gives, whichever compiler made it. Every tensor is float32.

An `encode` engine is its graph. A `step` engine takes, in place of the state, a `table` (SLOTS, state size) that stays
on the GPU and each character's `slot` (batch,) in it. It gives `poses`, `logits` and `next_state` (batch, state size).
A row of the table is the model's state tensors, flattened, in the manifest's order.
"""

import math

from kinesic_server.graphs import WINDOW_FRAMES
from kinesic_server.pack import Model

VERSION = 2
"""Part of each engine's file name. Raise it whenever the same pack would compile to a different engine."""

TABLE, SLOT, NEXT_STATE = "table", "slot", "next_state"
STEP_OUTPUTS = ("poses", "logits", NEXT_STATE)
SLOTS = 3072

STEP_BUCKETS = (8, 32, 128, 512, 1024)
ENCODE_BUCKETS = (1, 8)
"""A batch is padded to the next of these sizes, each of which has a CUDA graph."""

SHORT_PRODUCT = WINDOW_FRAMES
"""Matrix products run in float16, and nothing else does: clocks, posture numbers, masks, sampling and poses need more.

Short products smooth the prosody and trace each movement's curve, where rounding would show as jitter. So one of at
most this many terms stays in float32. It is written out as multiplications and a sum, because RTX 20 cards have no
float32 matrix product, and silently give zeros for one.
"""


def state_sizes(model: Model) -> list[int]:
    return [math.prod(shape) for shape in model.state_shapes.values()]


def buckets_of(model: Model, graph_file: str) -> tuple[int, ...]:
    return STEP_BUCKETS if graph_file == model.step else ENCODE_BUCKETS


def batch_range(model: Model, graph_file: str) -> tuple[int, int, int]:
    """The least batch, the one to tune for, and the greatest."""
    buckets = buckets_of(model, graph_file)
    return 1, buckets[len(buckets) // 2], buckets[-1]

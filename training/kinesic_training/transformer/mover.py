"""From choices to frames.

Each movement is a minimum-jerk curve plus a learned detour: its arc, which joints lead, and how it overshoots. The
movements under way add up, so motion is smooth whatever is chosen, and comes to rest exactly on the last goal.
"""

import numpy as np
import torch
from torch import Tensor, nn

from kinesic_server.graphs import STEP_FRAMES
from kinesic_training.authoring.timeline import smooth_step
from kinesic_training.transformer.tokens import DURATIONS

_DETOURS = ((0.0, 0.8), (0.15, 1.15), (0.55, 1.5))
"""When each detour begins and ends, in durations of its movement."""
PLAN_FRAMES = 42


def _curves() -> Tensor:
    """(durations, 42, 4): the share of the way that is left at each frame, and then the weight of each detour."""
    progress = np.arange(1, PLAN_FRAMES + 1) / np.maximum(DURATIONS, 1e-3)[:, None]
    within = [np.clip((progress - start) / (end - start), 0, 1) for start, end in _DETOURS]
    curves = np.stack([smooth_step(progress) - 1, *((4 * x * (1 - x)) ** 3 for x in within)], axis=-1)
    return torch.tensor(curves, dtype=torch.float32)


class Mover(nn.Module):
    """For one part of the body. A plan is (batch, 39, size): how far from the goal each coming frame will be."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.size = size
        self.curves = nn.Buffer(_curves(), persistent=False)
        # No bias on this path: no change, no detour.
        self.push = nn.Linear(size, hidden, bias=False)
        self.detours = nn.Linear(hidden, len(_DETOURS) * size, bias=False)
        self.gate, self.gate_pace = nn.Linear(2 * size, hidden), nn.Embedding(len(DURATIONS), hidden)
        nn.init.zeros_(self.detours.weight)

    def path(self, goal: Tensor, change: Tensor, pace: Tensor) -> Tensor:
        """(batch, 42, size): how far from `goal` a movement is that reaches it by `change`, in `DURATIONS[pace]`."""
        gate = torch.sigmoid(self.gate(torch.cat([goal, change], dim=1)) + self.gate_pace(pace))
        detours = 0.2 * self.detours(torch.tanh(self.push(change)) * gate)
        amounts = torch.cat([change, detours], dim=1).reshape(-1, 1 + len(_DETOURS), self.size)
        return nn.functional.embedding(pace, self.curves.flatten(1)).reshape(-1, *self.curves.shape[1:]) @ amounts

    def step(self, goal: Tensor, change: Tensor, pace: Tensor, plan: Tensor) -> tuple[Tensor, Tensor]:
        """The next (batch, 3, size) frames, and the plan to go on from."""
        plan = self.path(goal, change, pace) + nn.functional.pad(plan, (0, 0, 0, STEP_FRAMES))
        now, later = plan.split([STEP_FRAMES, PLAN_FRAMES - STEP_FRAMES], dim=1)  # type: ignore[no-untyped-call]
        return goal[:, None] + now, later

    def forward(self, goals: Tensor, paces: Tensor) -> Tensor:
        """(batch, 3 * steps, size) frames from (batch, steps + 1, size) goals and (batch, steps) paces, all at once."""
        batch, steps = paces.shape
        row, step = paces.nonzero(as_tuple=True)
        paths = self.path(goals[row, step + 1], goals[row, step + 1] - goals[row, step], paces[row, step])
        length = steps * STEP_FRAMES + PLAN_FRAMES
        at = (row * length + step * STEP_FRAMES)[:, None] + torch.arange(PLAN_FRAMES)
        away = goals.new_zeros(batch * length, self.size).index_add(0, at.flatten(), paths.flatten(0, 1).float())
        return goals[:, 1:].repeat_interleave(STEP_FRAMES, dim=1) + away.view(batch, length, -1)[:, :-PLAN_FRAMES]

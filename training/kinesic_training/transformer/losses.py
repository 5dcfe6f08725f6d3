"""What the Transformer and the movers are trained on."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kinesic_server import angles
from kinesic_server.graphs import WORD_VECTOR_SIZE
from kinesic_training.movements import ARMS
from kinesic_training.transformer.model import Model
from kinesic_training.transformer.network import GoalHead

_GOAL_NOISE = 0.03
_SETTLING_FRAMES = 36
"""At the start of a window, movements from before it are still under way."""


def choice_losses(model: Model, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each choice given the true ones before it, in the order in which `Model.forward` makes them."""
    decoder, counted = model.decoder, batch["counted"]
    has_text = batch["word_mask"][:, 0] > 0
    vectors = torch.zeros(*batch["word_mask"].shape, WORD_VECTOR_SIZE)
    if has_text.any():
        vectors[has_text] = model.encoder(batch["word_features"][has_text], batch["word_mask"][has_text]).float()
    near = vectors[torch.arange(len(vectors))[:, None, None], batch["near_words"]]
    words = torch.cat([near * batch["word_times"][..., -1:], batch["word_times"]], dim=-1)
    # When it runs, the network reads its own goals, which are never quite the corpus's.
    seen = batch["goal"] + _GOAL_NOISE * model.training * torch.randn(len(vectors), 1, angles.SIZE)
    rows = (x.flatten(0, 1) for x in (batch["speech"], words, seen, batch["earlier_arms"], batch["clocks"]))
    context = decoder(decoder.embed(*rows).view(*counted.shape, -1))[counted]
    goal, next_goal, (trunk_pace, event) = (
        batch["goal"][counted],
        batch["next_goal"][counted],
        batch["events"][counted].T,
    )

    losses = {"arm timing": 2 * cross_entropy(decoder.arm_event(context), event)}
    context = context + decoder.tell_arm_event(event)
    for name, head, part, column in (("right", decoder.right, angles.RIGHT, 2), ("left", decoder.left, angles.LEFT, 1)):
        moves = model.arm_events[event, column] > 0
        losses[name], losses[name + " fit"] = _goal_losses(head, context, goal[:, part], next_goal[:, part], moves)
        context = context + head.tell(next_goal[:, part])
    losses["trunk timing"] = 0.7 * cross_entropy(decoder.trunk_event(context), trunk_pace)
    context = context + decoder.tell_trunk_event(trunk_pace)
    part = angles.TRUNK
    losses["trunk"], losses["trunk fit"] = _goal_losses(
        decoder.trunk, context, goal[:, part], next_goal[:, part], trunk_pace > 0
    )
    return losses


def _goal_losses(head: GoalHead, context: Tensor, now: Tensor, target: Tensor, moves: Tensor) -> tuple[Tensor, Tensor]:
    now, target = now[moves], target[moves]
    code = torch.cdist(target, head.centres).argmin(dim=1)
    logits, hidden = head(context[moves], now)
    error = (head.goal(hidden, code, now) - target).square().sum()
    return cross_entropy(logits, code, reduction="sum") / len(moves), 3 * error / len(moves)


def mover_losses(model: Model, goals: Tensor, events: Tensor, frames: Tensor) -> dict[str, Tensor]:
    trunk = model.trunk_mover(goals[..., angles.TRUNK], events[..., 0])
    arms = model.arm_mover(goals[..., ARMS], model.arm_events[events[..., 1], 0].long())
    made = torch.cat([trunk, arms], dim=2)[:, _SETTLING_FRAMES:]
    error = made - frames[:, _SETTLING_FRAMES:]
    return {
        "position": error.square().sum(2).mean(),
        "velocity": 8 * error.diff(dim=1).square().sum(2).mean(),
        "jerk": 10 * made.diff(3, dim=1).square().sum(2).mean(),
    }

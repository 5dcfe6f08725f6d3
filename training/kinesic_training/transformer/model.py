"""The whole model, and its step: the graph that the daemon runs ten times a second."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from kinesic_server import angles, graphs
from kinesic_server.graphs import PATIENCE_STEPS
from kinesic_server.speech.prosody import LOUDNESS, SPEAKING, VOICING
from kinesic_training.exporting import write_weights
from kinesic_training.movements import ARMS
from kinesic_training.recipe import Shape
from kinesic_training.transformer.layers import KEY_SIZE
from kinesic_training.transformer.mover import PLAN_FRAMES, Mover
from kinesic_training.transformer.network import SCALE, Decoder, Encoder, GoalHead
from kinesic_training.transformer.tokens import ARM_EVENTS, DURATIONS, LONGEST_WAIT

_HUSH = 3.5
"""How much less likely, in logits, a movement is to start in a pause."""
_LINGER_STEPS = 3
"""How much longer the leading arm stays up than the other. Arms that come down as one look mechanical."""
_ECHO_STEPS = 3
"""With no look-ahead, a word's stroke may start this long after it."""
_SAG, _SAG_PACE = 0.06, 6
"""The share of the way back to the middle of gesture space that a held arm sets out on at each step, and how fast."""
_FASTEST_M_PER_FRAME = 0.07
_BODY = (angles.TRUNK_SIZE, angles.ARM_SIZE, angles.ARM_SIZE, 2 * angles.ARM_SIZE, 2, 1)
"""The `body` state: the goals of the trunk, the left and the right arm; the earlier arms; the clocks; patience left."""


def _steering() -> Tensor:
    """(6, 31): what each channel of `steer` adds to the logits of the arms' events."""
    pace, left, right = ARM_EVENTS.T
    table = np.zeros((graphs.STEER_SIZE, len(ARM_EVENTS)))
    table[graphs.RATE] = pace > 0
    table[graphs.TEMPO] = (pace > 0) * np.log(13 / np.maximum(DURATIONS[pace], 1))
    table[graphs.RIGHT_HANDED] = 0.4 * (right - left)
    table[graphs.PARK_LEFT], table[graphs.PARK_RIGHT] = -30 * (left > right), -30 * (right > left)
    return torch.tensor(table, dtype=torch.float32)


def _sample(logits: Tensor, uniform: Tensor) -> Tensor:
    # The long tail of unlikely choices is mostly the network's uncertainty, and looks it.
    likely = torch.relu(torch.softmax(logits, dim=1) - 0.002)
    # ONNX Runtime is several times quicker to sum down the first axis, and to sum floats.
    total = likely.T.cumsum(dim=0)
    return (total < uniform[:, 0] * total[-1:]).float().sum(dim=0).long()


class Model(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.encoder, self.decoder = Encoder(), Decoder(shape)
        self.trunk_mover, self.arm_mover = Mover(angles.TRUNK_SIZE, 32), Mover(2 * angles.ARM_SIZE, 96)
        self.rest = nn.Buffer(torch.zeros(angles.SIZE))
        self.ready = nn.Buffer(torch.zeros(angles.ARM_SIZE))
        self.hanging = nn.Buffer(torch.zeros(shape.arm_codes))
        """1 for the arm codes in which the hand is down."""
        self.steering = nn.Buffer(_steering(), persistent=False)
        self.arm_events = nn.Buffer(torch.tensor(ARM_EVENTS, dtype=torch.float32), persistent=False)
        self.durations = nn.Buffer(torch.tensor(DURATIONS, dtype=torch.float32), persistent=False)
        # Shoulder and elbow carry the wrist, and their scaled angles are about decimetres.
        carries = (torch.arange(angles.ARM_SIZE) <= angles.ELBOW)[:, None] / 100
        self.reach = nn.Buffer(torch.kron(torch.eye(2), carries), persistent=False)

    def save(self, path: Path) -> None:
        write_weights(self, path, "shape", self.shape.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "pt") as file:
            model = cls(Shape.model_validate_json(file.metadata()["shape"]))
        model.load_state_dict(load_file(path))
        return model.eval()

    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        """The state that `forward` takes after its four inputs, in order."""
        frames = PLAN_FRAMES - graphs.STEP_FRAMES
        return {
            "body": (sum(_BODY),),
            "trunk_plan": (frames, angles.TRUNK_SIZE),
            "arm_plan": (frames, 2 * angles.ARM_SIZE),
        } | {f"cache_{layer}": (self.shape.past_steps, KEY_SIZE) for layer in range(self.shape.layers)}

    def forward(
        self, speech: Tensor, words: Tensor, steer: Tensor, random: Tensor, *state: Tensor
    ) -> tuple[Tensor, ...]:
        """One step, as `kinesic_server.graphs` describes it: poses, logits and the next state."""
        body, trunk_plan, arm_plan, *caches = state
        trunk, left, right, earlier_arms, clocks, patience = torch.split(body, list(_BODY), dim=1)
        draws, decoder = random.chunk(graphs.RANDOM_SIZE, dim=1), self.decoder
        _, _, right_handed, decisive, *parked = steer.chunk(graphs.STEER_SIZE, dim=1)
        x = decoder.embed(speech, words, body[:, : angles.SIZE], earlier_arms, clocks.long())
        context, caches = decoder.step(x, caches)

        # Silence is a rule and not a habit: the hands must come down, however the network feels about it.
        speaking = (speech[:, :, LOUDNESS] * speech[:, :, VOICING] + speech[:, :, graphs.IN_WORD] > SPEAKING).float()
        patience = torch.maximum(patience - 1, PATIENCE_STEPS * speaking[:, : graphs.STEP_FRAMES].amax(1, keepdim=True))
        in_sight = speaking.amax(1, keepdim=True)
        left_lags = (right_handed >= 0).float()
        waits = (patience + in_sight > _LINGER_STEPS * lags * (1 - in_sight) for lags in (left_lags, 1 - left_lags))
        free = [wait.float() * (1 - arm) for wait, arm in zip(waits, parked, strict=True)]

        logits = decoder.arm_event(context)
        pausing = (1 - in_sight) * (patience < PATIENCE_STEPS - _ECHO_STEPS).float()
        hush = pausing * self.steering[graphs.RATE] * _HUSH
        event = _sample(logits * (1 + decisive) + steer @ self.steering - hush, draws[0])
        pace, moves_left, moves_right = nn.functional.embedding(event, self.arm_events).chunk(3, dim=1)
        context = context + decoder.tell_arm_event(event)
        lazy = right_handed * self.hanging
        new_right = free[1] * _choose(decoder.right, context, right, moves_right, draws[1], -lazy)
        context = context + decoder.right.tell(new_right)
        new_left = free[0] * _choose(decoder.left, context, left, moves_left, draws[2], lazy)
        context = context + decoder.left.tell(new_left)
        trunk_pace = _sample(decoder.trunk_event(context), draws[3])
        context = context + decoder.tell_trunk_event(trunk_pace)
        new_trunk = _choose(decoder.trunk, context, trunk, (trunk_pace > 0).float()[:, None], draws[4], None)

        arms, new_arms = body[:, ARMS], torch.cat([new_left, new_right], dim=1)
        pace = self._allowed_pace(pace, new_arms - arms, torch.cat(free, dim=1))
        # Nobody holds a pose quite still. This is no movement to the network, so it leaves the clocks alone.
        holding = ((pace[:, None] == 0) & (clocks[:, 1:] <= 0)).float()
        new_arms = new_arms + holding * self._sag(new_arms)
        # In silence the trunk still moves, but less, and it keeps coming back upright.
        idling = (patience + in_sight <= 0).float()
        new_trunk = new_trunk * (1 - idling * torch.where(trunk_pace[:, None] > 0, 0.5, 0.06))
        trunk_frames, trunk_plan = self.trunk_mover.step(
            new_trunk, new_trunk - trunk, torch.where(trunk_pace > 0, trunk_pace, _SAG_PACE), trunk_plan
        )
        arm_frames, arm_plan = self.arm_mover.step(
            new_arms, new_arms - arms, torch.where(pace > 0, pace, _SAG_PACE), arm_plan
        )
        poses = torch.cat([trunk_frames, arm_frames], dim=2) / SCALE + self.rest

        started = self.durations[torch.stack([trunk_pace, pace], dim=1)]
        clocks = (torch.where(started > 0, started, clocks) - graphs.STEP_FRAMES).clamp(min=-LONGEST_WAIT)
        earlier_arms = torch.where(pace[:, None] > 0, arms, earlier_arms)
        body = torch.cat([new_trunk, new_arms, earlier_arms, clocks, patience], dim=1)
        return poses, logits, body, trunk_plan, arm_plan, *caches

    def _sag(self, arms: Tensor) -> Tensor:
        """(batch, 60): a step of raised arms toward the middle of gesture space. Hanging arms stay."""
        ready = (self.ready - self.rest[angles.LEFT]) * SCALE[angles.LEFT]
        each = arms.reshape(-1, 2, angles.ARM_SIZE)
        raised = (each[..., angles.ELBOW, None] * (2 / ready[angles.ELBOW]) - 1).clamp(0, 1)
        return (_SAG * raised * (ready - each)).flatten(1)

    def _allowed_pace(self, pace: Tensor, change: Tensor, free: Tensor) -> Tensor:
        """The chosen pace, slowed so that no wrist flies and so that an arm sent to rest sinks there."""
        distance_m = torch.sqrt((change * change) @ self.reach)
        needs_frames = distance_m * (1.875 / _FASTEST_M_PER_FRAME + 1e6 * (1 - free))
        least = (self.durations[:-1] < needs_frames.amax(1, keepdim=True)).float().sum(dim=1)
        return torch.maximum(pace[:, 0] * (least > 0), least).long()


def _choose(
    head: GoalHead, context: Tensor, now: Tensor, moves: Tensor, uniform: Tensor, bias: Tensor | None
) -> Tensor:
    logits, hidden = head(context, now)
    return torch.where(
        moves > 0, head.goal(hidden, _sample(logits if bias is None else logits + bias, uniform), now), now
    )

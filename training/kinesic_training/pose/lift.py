"""From postures to 30 fps rotations with fingers, learned from motion alone.

A posture says nothing of depth, wrists or fingers, so the mean of the motion that has it would be limp. The lift
samples instead. It is a small copy of the default model which reads the coming postures in the place of prosody, and
so is as smooth as that model, comes to rest as it does, and takes the same direction.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn

from kinesic.humanoid import FPS
from kinesic_server import graphs
from kinesic_server.pose.feed import SEEN_STEPS
from kinesic_server.pose.structure import POSTURE_FRAMES
from kinesic_server.speech import prosody
from kinesic_training.authoring.posing import REST
from kinesic_training.corpus import Corpus, Take
from kinesic_training.job import Job
from kinesic_training.pose.network import one_hot
from kinesic_training.pose.postures import ARM_STATES, HEAD_DEG, postures_of
from kinesic_training.recipe import Shape
from kinesic_training.transformer.dataset import Dataset
from kinesic_training.transformer.fit import start_from, teach
from kinesic_training.transformer.layers import mlp
from kinesic_training.transformer.model import Model

_POSTURE = prosody.PITCH
"""The channel that holds 1 more than the posture, or 0 where that is out of sight."""


class _Eye(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.read = mlp(SEEN_STEPS * (len(HEAD_DEG) + 2 * ARM_STATES), 2 * width, width)

    def forward(self, window: Tensor) -> Tensor:
        numbers = window[:, :: graphs.STEP_FRAMES, _POSTURE]
        head, upper = (torch.floor((numbers - 0.5) / size) for size in (ARM_STATES**2, ARM_STATES))
        arms = one_hot(upper - ARM_STATES * head, ARM_STATES), one_hot(numbers - 1 - ARM_STATES * upper, ARM_STATES)
        parts = torch.cat([one_hot(head, len(HEAD_DEG)), *arms], dim=2) * (numbers[..., None] > 0).float()
        seen: Tensor = self.read(parts.flatten(1))
        return seen


class Lift(Model):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.add_module("encoder", nn.Identity())  # It reads no words.
        self.decoder.add_module("hear", _Eye(shape.width))

    def step(self, seen: Tensor, voiced: Tensor, steer: Tensor, random: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """As `Model.forward`, from the (batch, 7) postures, plus 1, of this step and the next six.

        The network never reads `voiced` (batch, 7). It only serves the rule that the hands come down in silence.
        """
        channels = one_hot(torch.tensor([_POSTURE, graphs.IN_WORD]), graphs.SPEECH_CHANNELS)
        window = (seen[..., None] * channels[0] + voiced[..., None] * channels[1])[:, :, None]
        window = window.expand(-1, -1, graphs.STEP_FRAMES, -1).flatten(1, 2)
        words = torch.zeros(seen.shape[0], *graphs.STEP_INPUTS["words"])
        return self.forward(window, words, steer, random, *state)


def _silent_takes(corpus: Corpus, hours: float) -> Iterator[Take]:
    """The first hours of a corpus's motion, with its postures where its speech was."""
    frames = 0
    for entry in corpus.entries:
        if entry.has_poses and entry.split != "test" and frames < hours * 3600 * FPS:
            take = corpus.take(entry.number, audio=False)
            postures, channels = postures_of(take), np.zeros((len(take.poses), prosody.CHANNELS), np.float32)
            assert postures is not None
            channels[:, _POSTURE] = 1 + postures.repeat(POSTURE_FRAMES)[: len(channels)]
            frames += len(channels) * (not take.held_out)
            yield Take(channels, [], take.poses, take.split)


def learn_lift(job: Job) -> Lift:
    settings = job.recipe.pose.lift
    with TemporaryDirectory(dir=job.run.folder) as scratch:
        motion = Corpus.write(Path(scratch, "motion"), _silent_takes(job.corpus, settings.hours), [], synthetic=False)
        data, lift = Dataset(motion, job.tables.lexicon, REST, job.run.folder), Lift(settings.model)
    start_from(lift, data)
    teach(lift, data, settings.training, job.run)
    return lift

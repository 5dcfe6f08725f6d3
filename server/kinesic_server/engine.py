"""Speech in, rotations out, for many characters at once. One thread drives an engine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinesic.arrays import Floats
from kinesic.direction import Direction
from kinesic.humanoid import BONES
from kinesic_server import angles, chance, graphs
from kinesic_server.backends import open_backend
from kinesic_server.clearance import keep_clear
from kinesic_server.finishing import Bearings
from kinesic_server.gestures.library import Library
from kinesic_server.graphs import LOOKAHEAD_FRAMES, MAX_LOOKAHEAD_S, STEP_FRAMES, WINDOW_FRAMES
from kinesic_server.pack import GESTURES, Pack
from kinesic_server.performer import Performer
from kinesic_server.speech.audio_track import analyse_until
from kinesic_server.speech.line import Speech
from kinesic_server.speech.reader import Reader

__all__ = ["MAX_LOOKAHEAD_S", "STEP_FRAMES", "Engine", "Performer", "Speech", "open_engine"]

_BAKE_STEPS = 256
"""Steps in one pass, summed over its lines: enough to spread the overhead, and few enough to stay in the cache."""
# For each length of sight: 1 where a step may read its window.
_VISIBLE = np.ones((WINDOW_FRAMES + 1, *graphs.STEP_INPUTS["speech"]), np.float32)
_VISIBLE[..., graphs.AUDIO_CHANNELS] = np.tri(WINDOW_FRAMES + 1, WINDOW_FRAMES, -1)[..., None]


class Engine:
    def __init__(self, pack: Pack, backend: str, model: str | None, gestures: Path | None) -> None:
        self.pack = pack
        self.model_name = model or next(iter(pack.manifest.models))
        self._model = pack.model(self.model_name)
        self._library = Library.load(pack.file(GESTURES), gestures)
        self._backend = open_backend(backend, pack, self._model)
        self._bearings = Bearings(self._model)
        self._reader = Reader(pack, self._model, self._backend, self._library)
        self._free_rows: list[int] = []
        self._rows = 0
        self.backend_name, self.max_batch = self._backend.name, self._backend.max_batch
        self.gesture_names = tuple(self._library.names)

    def speech(
        self,
        sample_rate: int | None = None,
        *,
        lookahead_s: float | None = MAX_LOOKAHEAD_S,
        duration_s: float | None = None,
        listening: bool = False,
    ) -> Speech:
        """A new line. With `listening`, its audio is someone else's voice."""
        return Speech(self._reader, sample_rate, lookahead_s, duration_s, listening)

    def performer(self, seed: int, direction: Direction | None = None) -> Performer:
        """A new character, at rest."""
        if not self._free_rows:
            self._free_rows.append(self._rows)
            self._rows += 1
        row = self._free_rows[-1]
        performer = Performer(
            row, seed, direction or Direction(), self._library, self._bearings, self._free_rows.append
        )
        self._backend.reset(self._free_rows.pop())
        return performer

    def step(self, performers: Sequence[Performer], steps: int = 1) -> Floats:
        """The next (performers, 3 * steps, 55, 4) rotations. A line's last step may run past its end."""
        speeches = [p.speech for p in performers if p.speech and p.speech.ready_steps >= steps]
        if len(speeches) != len(performers) or len(performers) > self.max_batch:
            raise ValueError(f"a batch is at most {self.max_batch} performers, each with {steps} steps ready")
        rows, keys = np.array([p.row for p in performers]), np.array([p.key for p in performers], np.uint64)
        frames = np.array([p.frame for p in performers])[:, None] + np.arange(steps * STEP_FRAMES)
        draws = frames.T[::STEP_FRAMES, :, None] * graphs.RANDOM_SIZE + np.arange(self._model.random_size)
        inputs = (_fed if self._reader.feeds else _heard)(speeches, steps) | {
            "steer": np.array([[p.steer for p in performers]]).repeat(steps, axis=0),
            "random": chance.uniform(keys[:, None], draws),
        }
        poses = self._bearings.apply(self._backend.run(rows, inputs), rows, frames, keys / 2.0**64)
        for performer, speech, own in zip(performers, speeches, poses, strict=True):
            performer.perform(speech, own)
        rotations = angles.to_rotations(angles.within_limits(poses).reshape(-1, angles.SIZE))
        keep_clear(rotations)
        return rotations.reshape(len(performers), -1, len(BONES), 4)

    def bake(self, jobs: Sequence[tuple[Performer, Speech]]) -> list[Floats]:
        """The (frames, 55, 4) rotations of each whole line. Each job has its own performer."""
        clips, running = [], []
        for performer, speech in jobs:
            if speech.frames is None:
                raise ValueError("only a line whose length is known can be baked")
            performer.begin(speech)
            clips.append(np.empty((speech.frames - speech.made, len(BONES), 4), np.float32))
            running.append((performer, speech, clips[-1], speech.made))
        running.sort(key=lambda job: -job[1].ready_steps)
        while running := [job for job in running if not job[1].finished]:
            batch = running[: self.max_batch]
            steps = min(max(_BAKE_STEPS // len(batch), 1), *(job[1].ready_steps for job in batch))
            starts = [speech.made - first for _, speech, _, first in batch]
            for (_, _, clip, _), start, made in zip(
                batch, starts, self.step([job[0] for job in batch], steps), strict=True
            ):
                clip[start : start + len(made)] = made[: len(clip) - start]
        return list(clips)


def _fed(speeches: Sequence[Speech], steps: int) -> dict[str, Floats]:
    """The inputs that the lines' feeds give, each (steps, lines, ...)."""
    each = [line.feed.inputs(steps) for line in speeches if line.feed]
    return {name: np.stack([inputs[name] for inputs in each], axis=1) for name in each[0]}


def _heard(speeches: Sequence[Speech], steps: int) -> dict[str, Floats]:
    """The `speech` and `words` inputs, each (steps, lines, ...)."""
    last = (steps - 1) * STEP_FRAMES
    analyse_until((line.audio, line.made + last + line.sight_frames) for line in speeches if line.audio)
    channels = np.zeros((len(speeches), steps * STEP_FRAMES + LOOKAHEAD_FRAMES, graphs.SPEECH_CHANNELS), np.float32)
    words = np.zeros((steps, len(speeches), *graphs.STEP_INPUTS["words"]), np.float32)
    for index, line in enumerate(speeches):
        line.fill(channels[index], words[:, index])
    windows = channels[:, np.arange(0, last + 1, STEP_FRAMES)[:, None] + np.arange(WINDOW_FRAMES)].swapaxes(0, 1)
    return {
        "speech": np.multiply(windows, _VISIBLE[[line.sight_frames for line in speeches]], order="C"),
        "words": words,
    }


def open_engine(
    pack: Path | None = None, backend: str = "auto", model: str | None = None, gestures: Path | None = None
) -> Engine:
    """By default, the first model of the pack in the wheel. `gestures` is a folder of a studio's clips."""
    return Engine(Pack.open(pack), backend, model, gestures)

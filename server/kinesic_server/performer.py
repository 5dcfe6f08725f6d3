"""One character, as the engine knows it: its direction, its named gestures and its joins."""

from collections.abc import Callable

import numpy as np

from kinesic.arrays import Floats
from kinesic.direction import Direction
from kinesic.humanoid import FPS
from kinesic.timing import Cue
from kinesic_server import angles, chance, mood
from kinesic_server.finishing import JOIN_FRAMES, Bearings, Brake, Join
from kinesic_server.gestures.library import Library
from kinesic_server.gestures.player import Player
from kinesic_server.gestures.variant import LONGEST_LEAD_FRAMES
from kinesic_server.graphs import STEP_FRAMES
from kinesic_server.speech.line import Speech
from kinesic_server.speech.prosody import LOUDNESS, VOICING

_PAUSE_FRAMES = 9
_NOD_GAP_FRAMES = (2 * FPS, 4 * FPS)
_STALE_FRAMES = 15


class Performer:
    """Get one from `Engine.performer`."""

    def __init__(
        self,
        row: int,
        seed: int,
        direction: Direction,
        library: Library,
        bearings: Bearings,
        release: Callable[[int], None],
    ) -> None:
        self.row, self.key = row, chance.key_of(seed)
        self.frame = 0
        """How many frames it has made, over all its lines."""
        self.speech: Speech | None = None
        self._library, self._bearings, self._release = library, bearings, release
        self._player = Player(library)
        self._join: Join | None = None
        self._last_pose: Floats | None = None
        self._next_nod_frame = 0
        self.direct(direction)

    def direct(self, direction: Direction) -> None:
        """Ease into a new direction, from the next frame."""
        for name in direction.banned:
            self._library.check(name)
        self.direction = direction
        self.steer, bearing = mood.interpret(direction)
        self._bearings.set(self.row, bearing, self.frame)

    def begin(self, speech: Speech) -> None:
        """Go on to another line, from wherever the last one left the body."""
        self.speech = speech

    def blend_from(self, played: Floats, brake: bool = False) -> None:
        """After an interruption, carry on from the last two frames (2, 55, 4) that were really shown."""
        self._player.cancel()
        self._join = (Brake if brake else Join)(angles.from_rotations(played))

    def gesture(self, name: str) -> float:
        """Play a named gesture now. Returns the seconds until it is over, which is 0 if this character may not."""
        name = self._library.check(name)
        return self._play(name, self.frame, self.frame + self._player.lead_frames(name)) / FPS

    def release(self) -> None:
        if self.row >= 0:
            self._release(self.row)
        self.row, self.speech = -1, None

    def _luck(self, frame: int) -> float:
        return float(chance.uniform(np.array([self.key ^ 1], np.uint64), np.array([frame]))[0])

    def _play(self, name: str, now_frame: int, stroke_frame: int) -> int:
        played = self._player.play(name, now_frame, stroke_frame, self.direction, self._luck(stroke_frame))
        if played is None:
            return 0
        if self.speech:
            self.speech.cues.append(Cue(name, (played[0] - self.frame + self.speech.made) / FPS))
        return played[1] - now_frame

    def _next_cue(self, speech: Speech, done: int, frames: int) -> tuple[str, int, int] | None:
        """A gesture to start within these frames, with the step that starts it and its stroke, from `speech.made`."""
        while cue := speech.plan.next_before((speech.made + frames + LONGEST_LEAD_FRAMES) / FPS):
            stroke = round(cue.stroke_s * FPS) - speech.made
            start = max((stroke - self._player.lead_frames(cue.gesture)) // STEP_FRAMES * STEP_FRAMES, done)
            if start >= frames:
                break
            speech.plan.take()
            # A tag is played however late its time became known, but a gesture that the words chose has its moment.
            if cue.tagged or (self.direction.auto_gestures and start - stroke < _STALE_FRAMES):
                return cue.gesture, start, stroke
        if speech.listening and speech.audio and "nod" in self._library.names:
            for start in range(done, frames, STEP_FRAMES):
                end = speech.made + start + STEP_FRAMES
                heard = speech.audio.channels(end - FPS, end)
                voice = heard[:, LOUDNESS] * heard[:, VOICING] > 0.1
                paused = (
                    voice.sum() > 4 and not voice[-_PAUSE_FRAMES:].any() and voice[-_PAUSE_FRAMES - STEP_FRAMES :].any()
                )
                if paused and self.frame + start >= self._next_nod_frame:
                    gap = np.interp(self._luck(self.frame + start), (0, 1), _NOD_GAP_FRAMES)
                    self._next_nod_frame = self.frame + start + round(gap)
                    return "nod", start, start + self._player.lead_frames("nod")
        return None

    def perform(self, speech: Speech, poses: Floats) -> None:
        """Lay gestures and joins over the next (3 * steps, 75) poses in place, and move the line on."""
        done = 0
        while cue := self._next_cue(speech, done, len(poses)):
            name, start, stroke = cue
            self._player.apply(poses[done:start], self.frame + done)
            self._play(name, self.frame + start, self.frame + stroke)
            done = start
        self._player.apply(poses[done:], self.frame + done)
        if self._join:
            self._join.apply(poses)
            if self._join.age >= JOIN_FRAMES:
                self._join = None
        kept = speech.advance(len(poses) // STEP_FRAMES)
        if kept < len(poses):
            # The line ends within a step, and the frames past its end are never shown.
            before = poses[kept - 2] if kept > 1 else self._last_pose
            self._join = Join(np.stack([poses[kept - 1] if before is None else before, poses[kept - 1]]))
        self._last_pose = poses[-1].copy()
        self.frame += len(poses)

"""Laying named gestures over one character's motion.

A gesture is played as `clip + (1 - control) * (motion - rest)`. Over a character at rest that is the clip as it was
made, and over a raised arm it is a direct move to the gesture, with no dip to the side first. Being a gain and an
offset for each angle, any number of overlapping gestures fold into one track when they are asked for, and a frame
costs one multiplication and one addition.
"""

from dataclasses import replace

import numpy as np

from kinesic.arrays import Bools, Floats
from kinesic.direction import Direction
from kinesic.humanoid import SIDES
from kinesic_server import angles
from kinesic_server.gestures.curves import ease, sample
from kinesic_server.gestures.library import Library, letters
from kinesic_server.gestures.variant import HEAD, LONGEST_LEAD_FRAMES, Variant

_BELOW_CLAVICLE = slice(angles.UPPER_ARM.start, None)
_REACH = slice(0, angles.ELBOW + 1)
_UNTOUCHED = np.array([[1], [0]], np.float32) * np.ones(angles.SIZE, np.float32)
_NO_TRACK: Floats = np.empty((0, *_UNTOUCHED.shape), np.float32)
_COAST_FRAMES = 3
"""How far a gesture runs on, slowing, once another takes over."""
_LET_GO_FRAMES = 20
_FRAMES_PER_RAD = 11
_BETWEEN_STROKES_FRAMES = 10
"""An arm makes one stroke at a time, so gestures that are asked for together follow one another."""
_LONGEST_WAIT_FRAMES = 45
_NEVER = -(2**40)


class Player:
    """Frames are the character's own, counted across its lines."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.cancel()

    @property
    def active(self) -> bool:
        """Whether a gesture is playing or waiting to."""
        return len(self._track) > 0

    def cancel(self) -> None:
        self._track = _NO_TRACK
        """(frames, 2, 75): gains and offsets, from frame `_first` on."""
        self._first = 0
        self._strokes: list[int] = [_NEVER, _NEVER]
        """The frame of each arm's latest stroke."""

    def lead_frames(self, name: str) -> int:
        """How long before its stroke a gesture likes to start."""
        return min(max(variant.stroke for variant in self._library.variants(name)), LONGEST_LEAD_FRAMES)

    def play(
        self, name: str, now_frame: int, stroke_frame: int, direction: Direction, random: float
    ) -> tuple[int, int] | None:
        """Aim a gesture's stroke at `stroke_frame`, changing nothing before `now_frame`. `random` is from 0 to 1.

        Returns the frame of the stroke and the first frame after the gesture, or None if it is banned, the intensity
        is 0, or the hands that it needs are busy or have too many other gestures to make first.
        """
        name = self._library.check(name)
        if letters(name) in map(letters, direction.banned) or direction.intensity == 0:
            return None
        variant = _cast(self._library.variants(name), direction, random)
        if variant is None:
            return None

        self._forget_before(now_frame)
        arms_stroke = max((self._strokes[arm] for arm in variant.arms), default=_NEVER)
        if arms_stroke > max(stroke_frame, now_frame) + _LONGEST_WAIT_FRAMES:
            return None
        stroke_frame = max(stroke_frame, arms_stroke + _BETWEEN_STROKES_FRAMES)
        free_frame = max(now_frame, arms_stroke)
        lead = min(max(stroke_frame - free_frame, variant.soonest), variant.stroke)
        lead = max(lead, self._fetch_frames(variant, max(free_frame, stroke_frame - lead)))
        start = max(now_frame, stroke_frame - lead)
        layer = _layer(variant, lead, direction.intensity)

        skip = start - now_frame
        track = _lengthened(self._track, skip + len(layer))
        if self.active and any(angles.arms(track[skip:, 0])[:, arm].min() < 0.999 for arm in variant.arms):
            track = _giving_way(track, max(start, free_frame) - now_frame, skip + lead, layer[lead, 0] < 0.01)
        over = track[skip : skip + len(layer)]
        over *= layer[:, :1]
        over[:, 1] += layer[:, 1]

        self._track = track
        for arm in variant.arms:
            self._strokes[arm] = start + lead
        return start + lead, start + len(layer)

    def apply(self, poses: Floats, first_frame: int) -> None:
        """Change (frames, 75) poses in place. Calls go forward in time, and may skip frames."""
        if not self.active:
            return
        self._forget_before(max(first_frame, self._first))
        due = poses[self._first - first_frame :][: len(self._track)]
        due *= self._track[: len(due), 0]
        due += self._track[: len(due), 1]
        self._forget_before(self._first + len(due))

    def _fetch_frames(self, variant: Variant, frame: int) -> int:
        """How long it takes to bring the arms from where earlier gestures have them on `frame`."""
        if frame - self._first >= len(self._track):
            return 0
        gain, offset = self._track[frame - self._first]
        way_rad = angles.arms(gain * variant.poses[0] + offset - variant.poses[variant.stroke])[:, _REACH]
        held = [arm for arm in variant.arms if angles.arms(gain)[arm, angles.ELBOW] < 0.5]
        frames = _FRAMES_PER_RAD * np.linalg.norm(way_rad[held], axis=-1).max(initial=0)
        return min(round(float(frames)), LONGEST_LEAD_FRAMES + 4)

    def _forget_before(self, frame: int) -> None:
        # An empty view would keep the whole track in memory.
        past = max(frame - self._first, 0)
        self._track = self._track[past:] if past < len(self._track) else _NO_TRACK
        self._first = frame


def _lengthened(track: Floats, frames: int) -> Floats:
    """A copy with at least so many frames."""
    longer = np.empty((max(len(track), frames), *_UNTOUCHED.shape), np.float32)
    longer[: len(track)], longer[len(track) :] = track, _UNTOUCHED
    return longer


def _cast(variants: tuple[Variant, ...], direction: Direction, random: float) -> Variant | None:
    """Pick a variant, and give it to the hands that are free."""
    free = [arm for arm, side in enumerate(SIDES) if direction.busy_hand not in (side, "both")]
    possible = [variant for variant in variants if variant.hands_needed <= len(free)]
    if not possible:
        return None
    index, spare = divmod(random % 1 * len(possible), 1)
    variant = possible[int(index)]
    mirrored = direction.handedness == "left" or (direction.handedness == "both" and spare < 0.5)
    if len(free) == 1 and variant.arms:
        mirrored = variant.arms[0] not in free
    poses = angles.mirror(variant.poses) if mirrored else variant.poses.copy()
    # A busy arm still shrugs.
    for arm in {0, 1}.difference(free):
        angles.arms(poses)[:, arm, _BELOW_CLAVICLE] = 0
    return replace(variant, poses=poses, arms=tuple(arm ^ mirrored for arm in variant.arms if arm ^ mirrored in free))


def _layer(variant: Variant, lead: int, intensity: float) -> Floats:
    """A variant's (frames, 2, 75) gains and offsets, with the stroke on frame `lead`."""
    owned = np.zeros(angles.SIZE, np.float32)
    angles.arms(owned)[list(variant.arms)] = 1
    owned[HEAD] = variant.owns_head
    size = np.ones(angles.SIZE, np.float32)
    size[: HEAD.start if variant.owns_head else HEAD.stop] = 0.75 + 0.25 * intensity
    if not variant.touches:
        angles.arms(size)[:, : angles.ELBOW] = np.interp(intensity, [0, 1, 2], [0.8, 1, 1.08])

    clip = np.concatenate([variant.poses, variant.control[:, None]], axis=1)
    preparation = sample(clip, np.arange(lead) * variant.stroke / lead)
    clip = np.concatenate([preparation, clip[variant.stroke :]], dtype=np.float32)
    control, rest = clip[:, -1:] * owned, variant.poses[0]
    layer = np.empty((len(clip), *_UNTOUCHED.shape), np.float32)
    layer[:, 0], layer[:, 1] = 1 - control, size * (clip[:, :-1] - rest) + control * rest
    return layer


def _giving_way(track: Floats, leave: int, stroke: int, taken: Bools) -> Floats:
    """Bring a track to a stop from frame `leave`, and let go of it, for a gesture whose stroke is on frame `stroke`.

    The (75,) angles that are `taken` wait for the new gesture to fetch them, rather than drop and come up again.
    """
    leave = min(leave, stroke)
    track = _lengthened(track, leave + _LET_GO_FRAMES + 1)
    since = np.arange(len(track) - leave)
    at = leave + _COAST_FRAMES * (1 - np.exp(-since / _COAST_FRAMES))
    stopping = sample(track.reshape(len(track), -1), at).reshape(-1, *_UNTOUCHED.shape)
    kept = np.where(taken, (since < stroke - leave)[:, None], 1 - ease(since / _LET_GO_FRAMES)[:, None])
    track[leave:] = _UNTOUCHED + kept[:, None] * (stopping - _UNTOUCHED)
    return track

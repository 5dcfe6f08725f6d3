"""The animations in a glTF or FBX file, as clips. Only rotations are read."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.avatar import Avatar
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.glb import Glb
from kinesic.humanoid import FPS
from kinesic.rig.mapping import BoneMap
from kinesic.rig.takes import check_size, import_take

_LONGEST_HOLD_S = 300


@dataclass(frozen=True)
class Track:
    """One node's local (keys, 4) rotations at (keys,) times."""

    times_s: Floats
    rotations: Floats
    stepped: bool = False

    def at(self, times_s: Floats) -> Floats:
        place = np.interp(times_s, self.times_s, np.arange(len(self.times_s)))
        before = (place + 1e-3).astype(int)
        after = np.minimum(before + 1, len(self.times_s) - 1)
        return quat.slerp(self.rotations[before], self.rotations[after], (place - before) * (not self.stepped))


Animation = tuple[str, dict[int, Track]]
"""A name, and the tracks by node."""


def to_clips(glb: Glb, animations: list[Animation], bone_map: BoneMap | None) -> dict[str, Clip]:
    """Those animations that move the humanoid in `glb`."""
    skeleton, _, nodes = Avatar.bones_of(glb, bone_map)
    clips: dict[str, Clip] = {}
    frames = 0.0
    for name, tracks in animations:
        keys_s = [track.times_s for node, track in tracks.items() if node in nodes.values() and len(track.times_s) > 1]
        if not keys_s:
            continue
        every_s = np.unique(np.concatenate(keys_s))
        if not (np.diff(every_s) <= _LONGEST_HOLD_S).all():
            raise InputError(f"its animation {name!r} has no key for over {_LONGEST_HOLD_S} s, so its times are wrong")
        start_s, end_s = every_s[0], every_s[-1]
        frames += (end_s - start_s) * FPS
        check_size(frames, 1 / FPS, len(skeleton.names))
        # Baked keys are read at their own rate, and then resampled as smoothly as any other take.
        rate = round(1 / max(float(np.median(np.diff(max(keys_s, key=len)))), 1e-6))
        rate = rate if 20 <= rate < FPS else FPS
        times_s = start_s + np.arange(int((end_s - start_s) * rate + 0.01) + 1) / rate
        rotations = np.tile(skeleton.rotations, (len(times_s), 1, 1))
        for node, track in tracks.items():
            rotations[:, node] = track.at(times_s)
        clips[f"{name} {len(clips)}" if name in clips else name] = import_take(skeleton, nodes, rotations, 1 / rate)
    if not clips:
        raise InputError("it has a humanoid, but no animation that moves it")
    return clips


def in_gltf(glb: Glb) -> Iterator[Animation]:
    for number, animation in enumerate(glb.document.get("animations", [])):
        tracks = {}
        for channel in animation["channels"]:
            if channel["target"]["path"] != "rotation" or "node" not in channel["target"]:
                continue
            sampler = animation["samplers"][channel["sampler"]]
            times_s, values = (glb.read_accessor(sampler[end]).astype(float) for end in ("input", "output"))
            if sampler.get("interpolation") == "CUBICSPLINE":
                times_s, values = _along_spline(times_s, values.reshape(-1, 3, 4))
            # Normalising also undoes quantisation to integers.
            tracks[channel["target"]["node"]] = Track(
                times_s, quat.normalise(values), sampler.get("interpolation") == "STEP"
            )
        yield animation.get("name") or f"animation {number}", tracks


def _along_spline(times_s: Floats, keys: Floats) -> tuple[Floats, Floats]:
    """Points along a Hermite spline whose (keys, 3, 4) are a tangent in, a value and a tangent out."""
    t, spans_s = np.arange(8)[:, None] / 8, np.diff(times_s)[:, None, None]
    start, end = keys[:-1, None, 1], keys[1:, None, 1]
    bend = spans_s * t * (1 - t) * ((1 - t) * keys[:-1, None, 2] - t * keys[1:, None, 0])
    values = start + (end - start) * t**2 * (3 - 2 * t) + bend
    between_s = times_s[:-1, None, None] + spans_s * t
    return np.append(between_s, times_s[-1]), np.vstack([values.reshape(-1, 4), keys[-1, 1]])

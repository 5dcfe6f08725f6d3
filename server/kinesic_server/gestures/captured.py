"""Finding the gesture in a clip: which parts make it, where it starts and ends, and where its stroke is."""

from collections.abc import Mapping

import numpy as np

from kinesic import humanoid, quat
from kinesic.arrays import Floats
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.humanoid import FPS, INDEX, SIDES
from kinesic_server import angles
from kinesic_server.gestures.curves import ease
from kinesic_server.gestures.pacing import paced
from kinesic_server.gestures.variant import HEAD, Variant

LONGEST_GESTURE_S = 10
_LONGEST_CLIP_S = 120
_MOVED_M, _RAISED_M = 0.12, 0.28
_BLEND_FRAMES = 14
_SHORTEST_HOLD_FRAMES = 12
_HANDS = [INDEX["leftHand"], INDEX["rightHand"]]


def captured(
    clip: Clip, rest: Floats, hands: Mapping[str, Floats], *, stroke_s: float | None = None, hand: str | None = None
) -> Variant:
    """The variant that a clip holds. `hand` names a shape for its fingers, which those that it lacks get anyway."""
    if clip.duration_s > _LONGEST_CLIP_S:
        raise InputError(f"it lasts {clip.duration_s:.0f} s; cut it down to one gesture")
    if stroke_s is not None and stroke_s > clip.duration_s:
        raise InputError(f"its stroke is said to be at {stroke_s:g} s, but it lasts {clip.duration_s:.2f} s")
    first = _calibration_frames(clip)
    poses = upper_body(clip.rotations[first:])
    arms = _arms_used(poses, rest)
    start, end = _span(poses, rest, arms)
    stroke = None if stroke_s is None else int(np.clip(round(stroke_s * FPS) - first, 0, len(poses) - 1))
    if stroke is not None:
        start, end = min(start, stroke), max(end, stroke + 1)
    if end - start > LONGEST_GESTURE_S * FPS:
        raise InputError(f"it moves for {(end - start) / FPS:.1f} s, and a gesture may last {LONGEST_GESTURE_S} s")
    poses = poses[start:end]

    owns_head, meets_hand, meets_body = _contacts(poses, arms)
    poses, lead_in = _from_rest_to_rest(poses, rest, arms, owns_head)
    stroke = _stroke(poses, arms) if stroke is None else max(stroke - start + lead_in, 1)
    bows = np.abs(poses[:, : HEAD.start].reshape(-1, 3, 3).sum(1)).max() > np.radians(25)
    needed = 0 if bows else 2 if meets_hand else min(len(arms), 1)
    variant = paced(poses, stroke, arms, needed, owns_head=owns_head, touches=owns_head or meets_hand or meets_body)

    for arm in arms:
        if hand or SIDES[arm] + "IndexProximal" in clip.missing:
            at_rest = angles.arms(rest)[arm, angles.HAND_SHAPE]
            shape = hands[hand or ("flat" if variant.touches else "open")]
            angles.arms(variant.poses)[:, arm, angles.HAND_SHAPE] = at_rest + np.outer(variant.control, shape - at_rest)
    return variant


def _calibration_frames(clip: Clip) -> int:
    """Many exporters put a T-pose or two before the take."""
    wrists_m = humanoid.forward_kinematics(clip.rotations[:4])[1][:, _HANDS]
    jumps = np.flatnonzero(np.linalg.norm(np.diff(wrists_m, axis=0), axis=-1).max(-1) > 0.2)
    return int(jumps[-1]) + 1 if len(jumps) else 0


def upper_body(rotations: Floats) -> Floats:
    """(frames, 75) poses. The game owns the hips, so the spine takes over their bending."""
    poses = angles.from_rotations(rotations)
    hips = rotations[:, INDEX["hips"]]
    up = np.array([0, 1, 0], np.float32)
    tilt = quat.to_rotvec(quat.between(quat.rotate(quat.inverse(hips), up), up))
    poses[:, : HEAD.start] += np.outer(tilt - tilt[0], [0.6, 0.3, 0.1]).reshape(-1, 3, 3).swapaxes(1, 2).reshape(-1, 9)
    return poses


def _ahead_of(poses: Floats, bones: list[int], offsets_m: list[list[float]]) -> Floats:
    """(frames, bones, 3) points that are fixed to bones."""
    rotations, positions_m = humanoid.forward_kinematics(angles.to_rotations(poses))
    return positions_m[:, bones] + quat.rotate(rotations[:, bones], np.array(offsets_m))


def _knuckles_m(poses: Floats) -> Floats:
    """(frames, 2, 3), as if the trunk were upright."""
    upright = poses.copy()
    upright[:, angles.TRUNK] = 0
    return _ahead_of(upright, _HANDS, [[0.1, 0, 0], [-0.1, 0, 0]])


def _tracked_m(poses: Floats, arms: tuple[int, ...]) -> Floats:
    """(frames, 3): the leading hand, or with none a point before the face, which a shrug lifts too."""
    if arms:
        return _knuckles_m(poses)[:, arms[0]]
    shrug_rad = angles.arms(poses)[..., angles.CLAVICLE_UP].mean(-1)
    face_m: Floats = _ahead_of(poses, [INDEX["head"]], [[0, 0.1, 0.5]])[:, 0] + np.outer(shrug_rad, [0, 0.5, 0])
    return face_m


def _apart_m(a_m: Floats, b_m: Floats) -> Floats:
    apart_m: Floats = np.linalg.norm(a_m - b_m, axis=-1)
    return apart_m


def _arms_used(poses: Floats, rest: Floats) -> tuple[int, ...]:
    """Those that move. Only where nothing does is a raised arm the gesture; otherwise it is holding something."""
    knuckles_m, face_m = _knuckles_m(poses), _tracked_m(poses, ())
    moved_m = _apart_m(knuckles_m, knuckles_m[0]).max(0)
    raised_m = _apart_m(knuckles_m, _knuckles_m(rest[None])).max(0)
    # Beside a raised arm, a little movement of the head is only breathing.
    for travel_m, least_m, least_face_m in ((moved_m, _MOVED_M, _MOVED_M), (raised_m, _RAISED_M, 0.025)):
        if travel_m.max() > least_m:
            lead = int(travel_m[1] > 0.9 * travel_m[0])
            return (lead, 1 - lead) if travel_m.min() > max(least_m, 0.35 * travel_m.max()) else (lead,)
        if _apart_m(face_m, face_m[0]).max() > least_face_m:
            return ()
    raise InputError("found no gesture in it: no arm is raised, and neither the arms nor the head move")


def _span(poses: Floats, rest: Floats, arms: tuple[int, ...]) -> tuple[int, int]:
    """The frames that are left without the idling before and after."""
    tracked_m = _tracked_m(poses, arms)
    raised = _apart_m(tracked_m, _tracked_m(rest[None], arms)) > (_RAISED_M if arms else np.inf)

    def idle_frames(path_m: Floats) -> int:
        away_m = _apart_m(path_m, path_m[0])
        under_way = int(np.argmax(away_m >= 0.3 * away_m.max()))
        still = np.flatnonzero((away_m[:under_way] < 0.01 * away_m.max()) | (np.diff(away_m[: under_way + 1]) < 0.002))
        return int(still[-1]) if len(still) else 0

    # An arm that is up at either end is holding the pose, not idling.
    start = 0 if raised[0] else idle_frames(tracked_m)
    return start, max(len(poses) - (0 if raised[-1] else idle_frames(tracked_m[::-1])), start + 1)


def _contacts(poses: Floats, arms: tuple[int, ...]) -> tuple[bool, bool, bool]:
    """Whether a hand comes close to the head, to the other hand, and to the chest."""
    bones = [*_HANDS, INDEX["head"], INDEX["upperChest"]]
    points_m = _ahead_of(poses, bones, [[0.12, 0, 0], [-0.12, 0, 0], [0, 0.07, 0.03], [0, 0, 0.08]])
    head_m, chest_m = (_apart_m(points_m[:, list(arms)], points_m[:, [part]]).min(initial=np.inf) for part in (2, 3))
    hands_m = _apart_m(points_m[:, 0], points_m[:, 1]).min() if len(arms) == 2 else np.inf
    return bool(head_m < 0.24), bool(hands_m < 0.12), bool(chest_m < 0.18)


def _from_rest_to_rest(poses: Floats, rest: Floats, arms: tuple[int, ...], owns_head: bool) -> tuple[Floats, int]:
    """Poses that start and end at `rest`, with the way up or down added where it lacks, and the frames put in front."""
    owned = np.zeros(angles.SIZE, bool)
    angles.arms(owned)[list(arms)] = True
    owned[HEAD] = owns_head
    # Without a gesturing arm, what little the arms do is part of the nod or the shrug.
    relative = rest + (poses - poses[0]) * (np.arange(angles.SIZE) < (angles.TRUNK_SIZE if arms else angles.SIZE))
    poses = np.where(owned, poses, relative)

    ends_m = _apart_m(_tracked_m(poses[[0, -1]], arms), _tracked_m(rest[None], arms))
    before, after = (int(np.clip(_BLEND_FRAMES * end_m / _RAISED_M, 4, _BLEND_FRAMES)) for end_m in ends_m)
    after += max(_SHORTEST_HOLD_FRAMES - len(poses), 0)
    padded = _coasting(_coasting(poses, after)[::-1], before)[::-1]
    fade = 1 - ease(np.arange(len(padded))[:, None] / min(_BLEND_FRAMES, len(padded) - 1))
    return padded + fade * (rest - padded[0]) + fade[::-1] * (rest - padded[-1]), before


def _coasting(poses: Floats, frames: int) -> Floats:
    """Poses with more frames, in which a clip that was cut while moving comes to a stop."""
    velocity = poses[-1] - poses[-2:][0]
    return np.concatenate([poses, poses[-1] + np.outer(1 - 0.5 ** np.arange(1, frames + 1), velocity)])


def _stroke(poses: Floats, arms: tuple[int, ...]) -> int:
    """Where the movement first brakes, once it is most of the way out."""
    tracked_m = _tracked_m(poses, arms)
    away_m, steps_m = _apart_m(tracked_m, tracked_m[0])[:-1], _apart_m(tracked_m[1:], tracked_m[:-1])
    arrived = (away_m > 0.75 * away_m.max()) & (steps_m < 0.3 * np.maximum.accumulate(steps_m))
    return max(int(np.argmax(arrived | (away_m == away_m.max()))), 1)

"""Unit quaternions as (..., 4) arrays in (x, y, z, w) order. Leading dimensions broadcast."""

import numpy as np

from kinesic.arrays import Floats

IDENTITY = np.array([0, 0, 0, 1], np.float32)


def _of(*parts: Floats) -> Floats:
    """What `np.stack` would give, at a fraction of its fixed cost."""
    stacked = np.empty((*parts[0].shape, len(parts)), parts[0].dtype)
    for place, part in enumerate(parts):
        stacked[..., place] = part
    return stacked


def _cross(a: Floats, b: Floats) -> Floats:
    """Likewise `np.cross`, of the first three components."""
    ax, ay, az, bx, by, bz = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    return _of(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def multiply(a: Floats, b: Floats) -> Floats:
    """The rotation that applies `b`, then `a`."""
    ax, ay, az, aw = a[..., 0], a[..., 1], a[..., 2], a[..., 3]
    bx, by, bz, bw = b[..., 0], b[..., 1], b[..., 2], b[..., 3]
    return _of(
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def inverse(q: Floats) -> Floats:
    return q * np.array([-1, -1, -1, 1], q.dtype)


def _length(v: Floats) -> Floats:
    """Likewise `np.linalg.norm` along the last axis, which is kept."""
    length: Floats = np.sqrt(np.einsum("...i,...i", v, v))[..., None]
    return length


def normalise(v: Floats) -> Floats:
    """Scale quaternions or vectors to unit length."""
    unit: Floats = v / np.maximum(_length(v), 1e-12)
    return unit


def rotate(q: Floats, vector: Floats) -> Floats:
    """Turn (..., 3) vectors."""
    twice_cross = 2 * _cross(q, np.asarray(vector))
    return vector + q[..., 3:] * twice_cross + _cross(q, twice_cross)


def from_rotvec(rotvec_rad: Floats) -> Floats:
    """From (..., 3) axes scaled by their angles."""
    x, y, z = rotvec_rad[..., 0], rotvec_rad[..., 1], rotvec_rad[..., 2]
    angle = np.sqrt(x * x + y * y + z * z + 1e-20)
    scale = np.sin(angle / 2) / angle
    return _of(x * scale, y * scale, z * scale, np.cos(angle / 2))


def to_rotvec(q: Floats) -> Floats:
    """To (..., 3) axes scaled by their angles in radians, the short way round."""
    q = np.where(q[..., 3:] < 0, -q, q)
    sine = np.maximum(_length(q[..., :3]), 1e-12)
    rotvec: Floats = q[..., :3] * (2 * np.arctan2(sine, q[..., 3:]) / sine)
    return rotvec


def between(source: Floats, target: Floats) -> Floats:
    """The smallest rotation that turns (..., 3) directions `source` onto `target`."""
    source, target = np.broadcast_arrays(normalise(source), normalise(target))
    w = 1 + (source * target).sum(-1, keepdims=True)
    # Opposite directions leave the axis open, and any perpendicular one will do.
    other = np.eye(3, dtype=source.dtype)[np.abs(source).argmin(-1)]
    return normalise(np.concatenate([np.cross(source, np.where(w < 1e-9, other, target)), w], axis=-1))


def between_frames(source: Floats, source_hint: Floats, target: Floats, target_hint: Floats) -> Floats:
    """The rotation that turns `source` onto `target`, rolled so that the hints come as close as they can."""
    swing, axis = between(source, target), normalise(target)
    a, b = (v - axis * (v * axis).sum(-1, keepdims=True) for v in (rotate(swing, source_hint), target_hint))
    roll = np.arctan2((np.cross(a, b) * axis).sum(-1), (a * b).sum(-1))
    return multiply(from_rotvec(axis * roll[..., None]), swing)


def slerp(a: Floats, b: Floats, weight: Floats | float) -> Floats:
    """Move from `a` to `b` the short way. `weight` broadcasts against the leading dimensions."""
    return multiply(a, from_rotvec(to_rotvec(multiply(inverse(a), b)) * np.asarray(weight, a.dtype)[..., None]))


def angle_rad(a: Floats, b: Floats) -> Floats:
    """The (...) angles between two rotations."""
    angle: Floats = np.linalg.norm(to_rotvec(multiply(inverse(a), b)), axis=-1)
    return angle

"""Smooth closed surfaces swept through cross-sections, and patches that lie on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats, Ints

Section = tuple[float, float, float, float, float]
"""In metres: how far along the axis, the half-widths across it (side, front), and the centre's shift (side, front)."""


@dataclass(frozen=True)
class Surface:
    """Vertices (V, 3) and triangles (F, 3), wound anticlockwise from outside."""

    positions_m: Floats
    triangles: Ints

    def normals(self) -> Floats:
        """(V, 3) unit normals, averaged over the triangles by area."""
        a, b, c = self.positions_m[self.triangles].transpose(1, 0, 2)
        sums = np.zeros_like(self.positions_m)
        np.add.at(sums, self.triangles, np.cross(b - a, c - a)[:, None])
        return quat.normalise(sums)

    def mirrored(self) -> "Surface":
        return Surface(self.positions_m * (-1, 1, 1), self.triangles[:, ::-1])


@dataclass(frozen=True)
class Loft:
    """A solid along `axis` from `origin_m`. Angles round it start at `front` and turn toward the side, axis x front."""

    sections: Sequence[Section]
    caps_m: tuple[float, float]
    """Over what length each end is rounded off."""
    origin_m: Floats | Sequence[float] = (0, 0, 0)
    axis: Floats | Sequence[float] = (0, 1, 0)
    front: Sequence[float] = (0, 0, 1)
    squareness: float = 2.0
    """The sections' superellipse exponent: 2 is an ellipse, and more is boxier."""

    def surface(self, around: int = 20, rings: int = 8, cap_rings: int = 4) -> Surface:
        start, end = self.sections[0][0], self.sections[-1][0]
        into_cap = 1 - np.cos(np.linspace(0, np.pi / 2, cap_rings + 1)[:-1])
        between = np.linspace(start + self.caps_m[0], end - self.caps_m[1], rings)
        along_m = np.concatenate([start + self.caps_m[0] * into_cap, between, end - self.caps_m[1] * into_cap[::-1]])
        return _stitch(self._at(along_m[:, None], _turn(around)), closed=True)

    def patch(
        self,
        centre: tuple[float, float],
        radii: tuple[float, float],
        height_m: float = 0.002,
        squareness: float = 2.0,
        around: int = 24,
        rings: int = 3,
    ) -> Surface:
        """A raised oval. `centre` and `radii` are (metres along the axis, radians round it)."""
        reach = np.append(np.linspace(0, 0.94, rings + 1), 1)[:, None]
        sine, cosine = _superellipse(_turn(around), squareness)
        along_m, angle = centre[0] + radii[0] * reach * sine, centre[1] + radii[1] * reach * cosine
        points_m = self._at(along_m, angle)
        outward = np.cross(self._at(along_m, angle + 1e-3) - points_m, self._at(along_m + 1e-5, angle) - points_m)
        # The rim sinks below the surface, so that no gap shows where the two meshes' facets differ.
        lift_m = np.where(reach < 1, height_m, -0.001)
        patch = _stitch(points_m + lift_m[..., None] * quat.normalise(outward * 1e6), closed=False)
        return Surface(patch.positions_m, patch.triangles[:, ::-1])

    def _at(self, along_m: Floats, angle_rad: Floats) -> Floats:
        table = np.array(self.sections)
        side_m, front_m, side_shift_m, front_shift_m = np.moveaxis(_spline(table[:, 0], table[:, 1:], along_m), -1, 0)
        into_caps = np.maximum(
            1 - (along_m - table[0, 0]) / self.caps_m[0], 1 - (table[-1, 0] - along_m) / self.caps_m[1]
        )
        rounding = np.sqrt(1 - np.clip(into_caps, 0, 1) ** 2)
        sine, cosine = _superellipse(angle_rad, self.squareness)
        axis, front = quat.normalise(np.array(self.axis, float)), np.array(self.front, float)
        points_m: Floats = (
            np.asarray(self.origin_m)
            + along_m[..., None] * axis
            + (side_shift_m + side_m * rounding * sine)[..., None] * np.cross(axis, front)
            + (front_shift_m + front_m * rounding * cosine)[..., None] * front
        )
        return points_m


def ball(centre_m: Floats | Sequence[float], radius_m: float, around: int = 16) -> Surface:
    sections = [(along_m, radius_m, radius_m, 0.0, 0.0) for along_m in (-radius_m, radius_m)]
    return Loft(sections, (radius_m, radius_m), centre_m).surface(around, 1, around // 4)


def _turn(count: int) -> Floats:
    return np.linspace(0, 2 * np.pi, count, endpoint=False)


def _superellipse(angle_rad: Floats, exponent: float) -> tuple[Floats, Floats]:
    sine, cosine = np.sin(angle_rad), np.cos(angle_rad)
    radius = (np.abs(sine) ** exponent + np.abs(cosine) ** exponent) ** (-1 / exponent)
    return sine * radius, cosine * radius


def _spline(knots: Floats, values: Floats, at: Floats) -> Floats:
    """The cubic Hermite curve through (K, C) values, as (..., C)."""
    slopes = np.gradient(values, knots, axis=0)
    i = np.clip(np.searchsorted(knots, at) - 1, 0, len(knots) - 2)
    span = (knots[i + 1] - knots[i])[..., None]
    t = (at - knots[i])[..., None] / span
    eased = values[i] + (values[i + 1] - values[i]) * t * t * (3 - 2 * t)
    curve: Floats = eased + span * t * (1 - t) * (slopes[i] * (1 - t) - slopes[i + 1] * t)
    return curve


def _stitch(rings_m: Floats, closed: bool) -> Surface:
    """Join (R, A, 3) rings. The first has shrunk to a point, as has the last if `closed`."""
    index = np.arange(rings_m.shape[0] * rings_m.shape[1]).reshape(rings_m.shape[:2])
    index[0] = 0
    if closed:
        index[-1] = index[-1, 0]
    beside = np.roll(index, -1, axis=1)
    corners = [(index[:-1], beside[:-1], beside[1:]), (index[:-1], beside[1:], index[1:])]
    triangles = np.concatenate([np.stack(three, -1).reshape(-1, 3) for three in corners])
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(1)]
    used, renumbered = np.unique(triangles, return_inverse=True)
    return Surface(rings_m.reshape(-1, 3)[used], renumbered.reshape(-1, 3))

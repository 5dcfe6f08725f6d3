"""The compiled loops: skinning, finding the nearest triangle at each sample, and shading."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from kinesic.arrays import Floats, Ints

SAMPLES = 2
"""Samples along each side of a pixel."""
_LINEAR = (np.arange(256) / 255) ** 2.2
_DISPLAY = (255 * (np.arange(4096) / 4095) ** (1 / 2.2) + 0.5).astype(np.uint8)
_F = TypeVar("_F", bound=Callable[..., Any])


def _compiled(function: _F) -> _F:
    return cast(_F, numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True)(function))


@_compiled
def skin(vertices: Floats, joints: Ints, weights: Floats, matrices: Floats) -> Floats:
    """Move (V, 6) positions and normals by their joints' (J, 4, 4) matrices."""
    moved = np.zeros_like(vertices)
    for v in range(len(vertices)):
        x, y, z, nx, ny, nz = vertices[v]
        for k in range(4):
            j, weight = joints[v, k], weights[v, k]
            if weight > 0:
                for row in range(3):
                    a, b, c, d = matrices[j, row]
                    moved[v, row] += weight * (a * x + b * y + c * z + d)
                    moved[v, 3 + row] += weight * (a * nx + b * ny + c * nz)
    return moved


@_compiled
def _shares(screen: Floats, a: int, b: int, c: int, x: float, y: float) -> tuple[float, float, float]:
    """Barycentric coordinates of a point in a triangle on the screen."""
    ax, ay, bx, by = screen[a, 0] - x, screen[a, 1] - y, screen[b, 0] - x, screen[b, 1] - y
    cx, cy = screen[c, 0] - x, screen[c, 1] - y
    u, v, w = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    scale = 1 / (u + v + w)
    return u * scale, v * scale, w * scale


@_compiled
def _mix(values: Floats, column: int, a: int, b: int, c: int, u: float, v: float, w: float) -> float:
    return float(u * values[a, column] + v * values[b, column] + w * values[c, column])


@_compiled
def _texel(coordinate: float, size: int) -> int:
    return int(np.floor(coordinate * size)) & (size - 1)


@_compiled
def rasterise(
    screen: Floats, triangles: Ints, paint: Floats, textures: NDArray[np.uint8], width: int, height: int
) -> tuple[Ints, Floats]:
    """The nearest triangle (or -1) and its nearness at each sample. `screen` (V, 3) is x, y and nearness."""
    seen = np.full((height, width), -1, np.int32)
    nearness = np.full((height, width), -1e9, np.float32)
    size = textures.shape[1]
    for t in range(len(triangles)):
        a, b, c, texture, cutoff = triangles[t]
        left = max(0.0, min(screen[a, 0], screen[b, 0], screen[c, 0]))
        right = min(width - 1.0, max(screen[a, 0], screen[b, 0], screen[c, 0]))
        top = max(0.0, min(screen[a, 1], screen[b, 1], screen[c, 1]))
        bottom = min(height - 1.0, max(screen[a, 1], screen[b, 1], screen[c, 1]))
        if not (left <= right and top <= bottom):
            continue
        for y in range(int(np.ceil(top)), int(bottom) + 1):
            for x in range(int(np.ceil(left)), int(right) + 1):
                u, v, w = _shares(screen, a, b, c, x, y)
                if not (u >= 0 and v >= 0 and w >= 0):
                    continue
                near = _mix(screen, 2, a, b, c, u, v, w)
                if near <= nearness[y, x]:
                    continue
                if cutoff:
                    column = _texel(_mix(paint, 0, a, b, c, u, v, w), size)
                    if textures[texture, _texel(_mix(paint, 1, a, b, c, u, v, w), size), column, 3] < cutoff:
                        continue
                seen[y, x], nearness[y, x] = t, near
    return seen, nearness


@_compiled
def shade(
    seen: Ints,
    screen: Floats,
    triangles: Ints,
    paint: Floats,
    textures: NDArray[np.uint8],
    normals: Floats,
    light: Floats,
    from_light: Floats,
    shadow: Floats,
    backdrop: Floats,
) -> NDArray[np.uint8]:
    """An sRGB picture. `from_light` (V, 3) places each vertex in the `shadow` map; `backdrop` is linear, by row."""
    picture = np.empty((seen.shape[0] // SAMPLES, seen.shape[1] // SAMPLES, 3), np.uint8)
    size, edge = textures.shape[1], len(shadow) - 3.0
    lx, ly, lz = light
    half = 1 / np.sqrt(lx * lx + ly * ly + (lz + 1) ** 2)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            red = green = blue = 0.0
            last, r, g, bl = -1, 0.0, 0.0, 0.0
            for sample in range(SAMPLES * SAMPLES):
                y, x = row * SAMPLES + sample // SAMPLES, column * SAMPLES + sample % SAMPLES
                t = seen[y, x]
                if t < 0:
                    red, green, blue = red + backdrop[row, 0], green + backdrop[row, 1], blue + backdrop[row, 2]
                    continue
                if t == last:  # One shading serves all of a pixel's samples on the same triangle.
                    red, green, blue = red + r, green + g, blue + bl
                    continue
                last = t
                a, b, c, texture = triangles[t, 0], triangles[t, 1], triangles[t, 2], triangles[t, 3]
                u, v, w = _shares(screen, a, b, c, x, y)
                nx = _mix(normals, 0, a, b, c, u, v, w)
                ny = _mix(normals, 1, a, b, c, u, v, w)
                nz = _mix(normals, 2, a, b, c, u, v, w)
                scale = (-1 if nz < -0.3 else 1) / (np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12)
                nx, ny, nz = nx * scale, ny * scale, nz * scale

                sx = int(min(edge, max(2.0, _mix(from_light, 0, a, b, c, u, v, w) + 0.5)))
                sy = int(min(edge, max(2.0, _mix(from_light, 1, a, b, c, u, v, w) + 0.5)))
                near, lit = _mix(from_light, 2, a, b, c, u, v, w), 0.0
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        lit += (near >= shadow[sy + dy, sx + dx]) / 9
                key = lit * max(0.0, nx * lx + ny * ly + nz * lz)
                diffuse = 0.8 * key + 0.26 + 0.1 * ny + 0.24 * max(0.0, 0.6 * nx + 0.8 * nz)
                gloss = 0.06 * key * max(0.0, (nx * lx + ny * ly + nz * (lz + 1)) * half) ** 24
                gloss += 0.07 * (1 - abs(nz)) ** 3

                tx = _texel(_mix(paint, 0, a, b, c, u, v, w), size)
                ty = _texel(_mix(paint, 1, a, b, c, u, v, w), size)
                r = gloss + diffuse * _mix(paint, 2, a, b, c, u, v, w) * _LINEAR[textures[texture, ty, tx, 0]]
                g = gloss + diffuse * _mix(paint, 3, a, b, c, u, v, w) * _LINEAR[textures[texture, ty, tx, 1]]
                bl = gloss + diffuse * _mix(paint, 4, a, b, c, u, v, w) * _LINEAR[textures[texture, ty, tx, 2]]
                red, green, blue = red + r, green + g, blue + bl
            for channel, total in enumerate((red, green, blue)):
                picture[row, column, channel] = _DISPLAY[int(4095 * min(1.0, max(0.0, total / SAMPLES**2)))]
    return picture

"""A picture of a corpus, in which a wrong bone map or a wrong axis shows at a glance."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinesic.arrays import Floats
from kinesic.humanoid import FPS
from kinesic.render import Renderer, contact_sheet
from kinesic_server import angles
from kinesic_training.corpus import Corpus

_MOST_TAKES, _COLUMNS, _CELL_PX = 24, 8, 200
_ARMS_AND_HEAD = ([4, 3, 2, 1, 5, 6, 7], [0, 1])


def draw(corpus: Corpus) -> Image.Image:
    """A row of evenly spaced moments for each take, or for an even sample of the takes."""
    numbers = np.linspace(0, len(corpus) - 1, min(len(corpus), _MOST_TAKES)).round().astype(int).tolist()
    sheet, renderer = Image.new("RGB", (_COLUMNS * _CELL_PX, len(numbers) * _CELL_PX)), Renderer(None)
    for row, number in enumerate(numbers):
        take = corpus.take(number, audio=False)
        frames = ((np.arange(_COLUMNS) + 0.5) * len(take.prosody) / _COLUMNS).astype(int)
        labels = [take.name, *(f"{frame / FPS:.1f} s" for frame in frames[1:])]
        if take.keypoints is None:
            rotations = angles.to_rotations(take.poses[frames])
            strip = contact_sheet(rotations, renderer, labels=labels, columns=_COLUMNS, cell_px=_CELL_PX)
        else:
            strip = _stick_figures(take.keypoints, frames.tolist(), labels)
        sheet.paste(strip, (0, row * _CELL_PX))
    return sheet


def _stick_figures(keypoints: Floats, frames: list[int], labels: list[str]) -> Image.Image:
    low, high = np.nanmin(keypoints, axis=(0, 1)), np.nanmax(keypoints, axis=(0, 1))
    points_px = _CELL_PX * (0.5 + 0.8 * (keypoints[frames] - (low + high) / 2) / max((high - low).max(), 1e-6))
    strip = Image.new("RGB", (len(frames) * _CELL_PX, _CELL_PX), "#30343c")
    pen = ImageDraw.Draw(strip)
    for column, (points, label) in enumerate(zip(points_px, labels, strict=True)):
        points[:, 0] += column * _CELL_PX
        for chain in _ARMS_AND_HEAD:
            for limb in np.stack([points[chain[:-1]], points[chain[1:]]], axis=1):
                if np.isfinite(limb).all():
                    pen.line(limb.ravel().tolist(), "#e8b060", 4)
        pen.text((column * _CELL_PX + 5, 3), label, "white", ImageFont.load_default(12))
    return strip

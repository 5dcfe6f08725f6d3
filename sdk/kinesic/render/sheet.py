"""Many poses on one labelled page."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.avatar import Avatar
from kinesic.render.renderer import Framing, Renderer


def contact_sheet(
    poses: Floats,
    avatar: Renderer | Avatar | str | PathLike[str] | None = None,
    *,
    labels: Sequence[str] | None = None,
    views: Sequence[str] = ("front",),
    columns: int = 6,
    cell_px: int = 320,
    framing: Framing = "upper",
) -> Image.Image:
    """Draw (N, 55, 4) poses, each with its views one below the other, and turned so that its hips face the front."""
    if isinstance(avatar, str | PathLike):
        avatar = Avatar.load(avatar)
    renderer = avatar if isinstance(avatar, Renderer) else Renderer(avatar)
    poses = np.array(poses, float)
    poses[:, 0] = quat.multiply(quat.inverse(quat.normalise(poses[:, 0] * (0, 1, 0, 1) + (0, 0, 0, 1e-9))), poses[:, 0])
    columns = min(columns, len(poses))
    sheet = Image.new("RGB", (columns * cell_px, -(-len(poses) // columns) * len(views) * cell_px))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(max(12, cell_px // 20))
    corners = [(i % columns * cell_px, i // columns * len(views) * cell_px) for i in range(len(poses))]
    for row, view in enumerate(views):
        pictures = renderer.draw_all(poses, view, (cell_px - 1, cell_px - 1), framing)
        for (left, top), picture in zip(corners, pictures, strict=True):
            sheet.paste(Image.fromarray(picture), (left, top + row * cell_px))
    for (left, top), label in zip(corners, labels or map(str, range(len(poses))), strict=False):
        pen.text((left + 5, top + 3), label, "white", font, stroke_width=1, stroke_fill="black")
    return sheet

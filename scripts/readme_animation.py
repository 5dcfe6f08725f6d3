"""Draw the README's animation from the demo's line: python scripts/readme_animation.py docs/demo.gif"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from kinesic.humanoid import FPS
from kinesic.render.renderer import Renderer
from kinesic_server.baking.line import Line, perform, prepare
from kinesic_server.engine import open_engine
from kinesic_server.pack import DEFAULT_PACK

SAMPLE = DEFAULT_PACK.with_name("sample")
SIZE_PX = (480, 360)
EVERY = 2


def main(output: Path) -> None:
    engine = open_engine(backend="cpu")
    line = Line((SAMPLE / "line.txt").read_text("utf-8"), SAMPLE / "line.ogg", seed=1, lead_in_s=0.5, tail_s=1.8)
    (clip,) = perform(engine, [prepare(engine, line)])
    renderer, font, pictures = Renderer(None), ImageFont.load_default(20), []
    renderer.make_room(clip.rotations)
    for number, pixels in enumerate(renderer.draw_all(clip.rotations[::EVERY], (-14, 4), SIZE_PX)):
        picture = Image.fromarray(pixels)
        time_s = number * EVERY / FPS
        said = " ".join([word.text for word in clip.words if time_s - 1.2 < word.start_s <= time_s][-5:])
        place = SIZE_PX[0] / 2, SIZE_PX[1] - 18
        ImageDraw.Draw(picture).text(place, said, "white", font, "mm", stroke_width=2, stroke_fill="black")
        pictures.append(picture)
    # One palette and no dithering keep the background the same from frame to frame, and so the file small.
    palette = pictures[len(pictures) // 2].quantize(96)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(output, save_all=True, append_images=rest, duration=70, loop=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Draw frames of clips on one page: python scripts/contact_sheet.py CLIP... -o sheet.png"""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np

from kinesic.clip import Clip
from kinesic.errors import KinesicError
from kinesic.humanoid import FPS
from kinesic.render import VIEWS, contact_sheet
from kinesic.render.renderer import Framing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path, help=".bvh, .npz or .kinesic files")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--avatar", type=Path, help="the mannequin if left out")
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=["front"])
    parser.add_argument("--framing", choices=get_args(Framing), default="upper")
    parser.add_argument("--count", type=int, default=12, help="frames from each clip, evenly spaced")
    parser.add_argument("--start", type=float, default=0, help="seconds")
    parser.add_argument("--end", type=float, default=np.inf, help="seconds")
    parser.add_argument("--columns", type=int, default=6)
    parser.add_argument("--size", type=int, default=320, help="pixels along a picture's side")
    args = parser.parse_args()

    poses, labels = [], []
    for path in args.clips:
        clip = Clip.load(path)
        first, last = np.clip([args.start * FPS, args.end * FPS], 0, len(clip) - 1)
        for number, frame in enumerate(np.linspace(first, last, args.count).round().astype(int)):
            time_s = frame / FPS
            said = [word.text for word in clip.words if word.start_s <= time_s < word.end_s]
            said += [f"[{cue.gesture}]" for cue in clip.cues if abs(cue.stroke_s - time_s) < 0.3]
            poses.append(clip.rotations[frame])
            labels.append(" ".join([f"{time_s:.2f}", *said, "" if number else path.stem]))
    layout = {"views": args.views, "columns": args.columns, "cell_px": args.size, "framing": args.framing}
    contact_sheet(np.array(poses), args.avatar, labels=labels, **layout).save(args.output)


if __name__ == "__main__":
    try:
        main()
    except KinesicError as error:
        raise SystemExit(str(error)) from error

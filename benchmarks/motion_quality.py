"""The figures of docs/quality.md, from BVH files that `kinesic bake` writes.

    python benchmarks/motion_quality.py MOTION_FIGURES_PY SPEECH.wav... --people TAKE... [options of bake]

The first argument is a script that measures BVH files with none of Kinesic's code. Each row is the mean of three
seeds, but for the worst of `max_step`, `in_torso`, `beats_shifted`, `lag`, `repeat` and `settling`.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from kinesic.audio import read_audio
from kinesic.clip import Clip
from kinesic.humanoid import FPS
from kinesic_server import angles
from kinesic_server.speech.prosody import LOUDNESS, VOICING, prosody_of
from kinesic_training import figures
from kinesic_training.authoring.posing import REST

WORST = {"max_step": max, "in_torso": max, "beats_shifted": min, "lag": max, "repeat": min, "settling": max}
TAIL_S = 4
REST_ROTATIONS = angles.to_rotations(REST)


def measure(
    tool: dict[str, Any], people: list[Any], audio: Path, options: list[str], scratch: Path
) -> dict[str, float]:
    samples, rate = read_audio(audio)
    prosody, path = prosody_of(samples, rate), scratch / "clip.bvh"
    command = [sys.executable, "-m", "kinesic_server.cli", "bake", "--audio", audio, "--tail", str(TAIL_S), "-o", path]
    subprocess.run([*command, *options], check=True, capture_output=True)
    body, whole = tool["body"](path)[: len(prosody)], Clip.load(path).rotations
    found = tool["figures"](body) | {"frechet": tool["frechet"](body, people)}
    found["coupling"], found["lag"], found["beats_shifted"] = tool["coupling"](body, tool["loudness"](audio))
    rotations = whole[: len(prosody)]
    found["on_accents"], found["chance"] = figures.strokes_on_accents(rotations, prosody)
    found["head"], found["repeat"] = figures.head_deg_per_s(rotations), figures.nearest_repeat_m(rotations)
    end_s = (np.flatnonzero(prosody[:, LOUDNESS] * prosody[:, VOICING] > 0.05)[-1] + 1) / FPS
    return dict(found, settling=figures.settling_s(whole, end_s, REST_ROTATIONS))


def degraded(audio: Path, scratch: Path) -> list[Path]:
    """The same speech 30 dB quieter, and over white noise at -40 dB of full scale."""
    samples, rate = read_audio(audio)
    noise = 0.01 * np.random.default_rng(0).standard_normal(len(samples))
    paths = [scratch / f"{audio.stem}, {kind}.wav" for kind in ("quiet", "noisy")]
    for path, changed in zip(paths, (samples * 10**-1.5, samples + noise), strict=True):
        soundfile.write(path, changed, rate, "FLOAT")
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--people", type=Path, nargs="+", required=True, help="Real takes, for `frechet`.")
    parser.add_argument("--degrade", action="store_true", help="Also measure each recording quiet, and noisy.")
    arguments, options = parser.parse_known_args()
    tool = runpy.run_path(str(arguments.tool))
    people = [tool["body"](path) for path in arguments.people]
    with tempfile.TemporaryDirectory() as folder:
        speech = [
            one
            for path in arguments.speech
            for one in (path, *(degraded(path, Path(folder)) if arguments.degrade else ()))
        ]
        for audio in speech:
            runs = [measure(tool, people, audio, [*options, "--seed", str(seed)], Path(folder)) for seed in range(3)]
            if audio is speech[0]:
                print("| speech |", " | ".join(runs[0]), "|")
            row = [WORST.get(name, np.mean)([run[name] for run in runs]) for name in runs[0]]
            print(f"| {audio.stem} |", " | ".join(f"{value:.3g}" for value in row), "|", flush=True)


if __name__ == "__main__":
    main()

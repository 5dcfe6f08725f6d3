"""An evaluation as a Markdown table, and as one web page that needs no server and no other file."""

import base64
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from kinesic.arrays import Floats
from kinesic.humanoid import BONES, FPS
from kinesic_server import angles, viewer
from kinesic_training import figures
from kinesic_training.corpus import SAMPLE_RATE, Corpus, Entry
from kinesic_training.evaluation.statistics import loudness

_PAGE = Path(__file__).with_name("page")
_VIEWER_MODULES = ("/vendor/libraries.js", "/stage.js", "/ui/dom.js")
_EXCERPTS, _EXCERPT_FRAMES = 5, 15 * FPS
"""As in the POSE paper's user study."""
_MOVING = np.flatnonzero(angles.to_rotations(np.ones(angles.SIZE, np.float32))[:, 3] < 1)


def cell(system: dict[str, Any], key: str, decimals: int) -> str:
    numbers = [system[kind][key] for kind in ("mean", "deviation") if key in system[kind]]
    return " ± ".join(f"{number:.{decimals}f}" for number in numbers) or "-"


def table(result: dict[str, Any]) -> str:
    """Each figure's mean and standard deviation over a system's runs."""
    shown = result["figures"]
    rows = [["System", *(figure["title"] for figure in shown.values())], ["---"] * (len(shown) + 1)]
    for system in result["systems"]:
        cells = (cell(system, key, figure["decimals"]) for key, figure in shown.items())
        rows.append([system["name"].replace("|", "\\|"), *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


class Playback:
    """A few evenly spread excerpts of the speech, with each system's motion for them."""

    def __init__(self, corpus: Corpus, entries: Sequence[Entry]) -> None:
        spans = [
            (entry.number, start, min(start + _EXCERPT_FRAMES, entry.frames))
            for entry in entries
            for start in range(0, max(entry.frames - _EXCERPT_FRAMES, 0) + 1, _EXCERPT_FRAMES)
        ]
        self._spans = [spans[at] for at in np.linspace(0, len(spans) - 1, min(len(spans), _EXCERPTS)).astype(int)]
        self.excerpts = [_excerpt(corpus, *span) for span in self._spans]

    def add(self, system: str, take: int, rotations: Floats) -> None:
        for (number, start, end), excerpt in zip(self._spans, self.excerpts, strict=True):
            if number == take and len(own := rotations[start:end]) >= FPS:
                vectors = np.where(own[..., 3:] < 0, -own, own)[:, _MOVING, :3]
                excerpt["motions"].append(
                    {
                        "system": system,
                        "rotations": _base64(np.rint(vectors * 32767).astype("<i2").tobytes()),
                        "wrist_speed": _rounded(figures.wrist_speed_m_per_s(own)),
                    }
                )


def _excerpt(corpus: Corpus, number: int, start: int, end: int) -> dict[str, Any]:
    take, wav = corpus.take(number), io.BytesIO()
    assert take.samples is not None
    samples = take.samples[start * SAMPLE_RATE // FPS : end * SAMPLE_RATE // FPS]
    soundfile.write(wav, samples, SAMPLE_RATE, "PCM_16", format="WAV")
    return {
        "take": take.name,
        "start_s": start / FPS,
        "audio": _base64(wav.getvalue()),
        "loudness": _rounded(loudness(samples, end - start)),
        "motions": [],
    }


def page(result: dict[str, Any], playback: Playback) -> str:
    sources = {Path(path).stem: _asset(path).decode() for path in _VIEWER_MODULES}
    sources |= {path.stem: path.read_text("utf-8") for path in sorted(_PAGE.glob("*.js"))}
    data = {
        "result": result,
        "excerpts": playback.excerpts,
        "fps": FPS,
        "bones": [BONES[bone] for bone in _MOVING],
        "mannequin": _base64(_asset("/mannequin.glb")),
        "notices": _asset("/vendor/NOTICES.txt").decode(),
    }
    parts = {
        "style": (_PAGE / "style.css").read_text("utf-8"),
        "modules": json.dumps({"imports": {name: _module_url(source) for name, source in sources.items()}}),
        "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], (_PAGE / "index.html").read_text("utf-8"))


def _module_url(source: str) -> str:
    # A module in a data: URL has no folder, so it imports by bare names, and takes the page's address as its own.
    source = re.sub(r'from "\./(?:\w+/)?(\w+)\.js"', r'from "\1"', source).replace("import.meta.url", "location.href")
    return "data:text/javascript;base64," + _base64(source.encode())


def _asset(path: str) -> bytes:
    found = viewer.asset(path)
    assert found, path
    return found[0]


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _rounded(values: Floats) -> list[float]:
    return [round(value, 3) for value in values.tolist()]

"""Check that every dependency has wheels for Windows, macOS and Linux, so that no user needs a compiler.

    pip install uv
    python scripts/check_wheels.py

The exit status is 1 if there is a gap.
"""

import re
import subprocess
import sys
import tomllib
from itertools import product
from os import environ
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28")
# Not `tensorrt`: NVIDIA publishes stubs there, which fetch its libraries as they install.
EXTRAS = ("", "video", "train", "livekit", "pipecat")
# PyTorch and ONNX Runtime have left Intel Macs, where an older ONNX Runtime still serves and bakes.
PROMISED = (*product(EXTRAS, SYSTEMS, PYTHONS), *product(("", "video"), ["x86_64-apple-darwin"], PYTHONS[:3]))
PURE_PYTHON = "docopt"  # Of Pipecat's. It has no wheel, and needs no compiler.


def requirements(extra: str) -> list[str]:
    found = []
    for entry in PROJECT["project"]["optional-dependencies"][extra] if extra else []:
        own = re.fullmatch(r"kinesic\[(.*)\]", entry)
        found += [inner for name in own[1].split(",") for inner in requirements(name)] if own else [entry]
    return [*PROJECT["project"]["dependencies"], *PROJECT["build-system"]["requires"], *found]


def gap(extra: str, system: str, python: str) -> str:
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-config", "--only-binary", ":all:"]
    command += ["--no-binary", PURE_PYTHON, "--python", sys.executable]
    done = subprocess.run(
        [*command, "--python-platform", system, "--python-version", python],
        input="\n".join(requirements(extra)),
        capture_output=True,
        encoding="utf-8",
        env=environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
    )
    return " ".join(done.stderr.split())[:400] if done.returncode else ""


def main() -> bool:
    failed = False
    for extra, system, python in PROMISED:
        found = gap(extra, system, python)
        print(f"{extra or 'base':9} {system:23} {python}  {found or 'ok'}", flush=True)
        failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())

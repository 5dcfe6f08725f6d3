"""New Python environments, for the scripts that install Kinesic as a user would."""

import os
import subprocess
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ISOLATED = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "KINESIC_TOKEN")}


def run(*command: object, cwd: Path) -> None:
    subprocess.run(list(map(str, command)), cwd=cwd, env=ISOLATED, check=True)


def environment(folder: Path, *requirements: object) -> Path:
    """Install these into a new environment, and return the folder of its programs."""
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "python", "-m", "pip", "install", "--quiet", *requirements, cwd=folder)
    return programs

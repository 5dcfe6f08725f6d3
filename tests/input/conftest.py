import os
import subprocess
import sys
from pathlib import Path

import pytest

from kinesic_server.cli import main


@pytest.fixture
def bake(tmp_path, monkeypatch, capsys):
    """Run the command in a folder with a space and accents in its name, and give its status and what it printed."""
    (folder := tmp_path / "Mes scènes 日本").mkdir()
    monkeypatch.chdir(folder)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["bake", *map(str, arguments)])
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def python(tmp_path):
    """Run a new Python that can import from tests/support."""

    def run(*arguments):
        support = {"PYTHONPATH": str(Path(__file__).parents[1] / "support"), "PYTHONDONTWRITEBYTECODE": "1"}
        settings = os.environ | support | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True, errors="replace")

    return run

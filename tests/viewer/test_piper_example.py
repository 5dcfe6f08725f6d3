import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "piper_live.py"
TEXT = "Halt! Who goes there? Step into the light."


def test_piper_speaks_through_the_daemon_into_the_viewer(open_viewer, daemon):
    pytest.importorskip("piper")
    with open_viewer(f"{daemon.http_url}/?fps=1") as viewer:
        viewer.page.click("#stop")
        viewer.until("now.pose && kinesic.clock.audible")
        command = [sys.executable, EXAMPLE, TEXT, daemon.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
            arm = "now.pose.rightLowerArm.toArray()"
            early = viewer.until(f"now.line.text == {TEXT!r} && {arm}")
            later = viewer.until(f"now.line.text == {TEXT!r} && now.positionS > 1 && {arm}")
            report = example.communicate()[0]
        loudest = viewer.page.evaluate("Math.max(...kinesic.timeline.line.peaks)")
    assert example.returncode == 0
    assert 1.5 < float(report.split()[1]) < 6
    assert early != later
    assert loudest > 0.1

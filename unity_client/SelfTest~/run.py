"""Build the package and its samples into a player with your Unity editor, and run the self-test in it."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from kinesic import quat
from kinesic.clip import Clip
from kinesic.humanoid import BONES, FPS, INDEX

HERE = Path(__file__).resolve().parent
PLAYERS = {
    "win32": ("-buildWindows64Player", "SelfTest.exe", "SelfTest.exe"),
    "darwin": ("-buildOSXUniversalPlayer", "SelfTest.app", "SelfTest.app/Contents/MacOS/SelfTest"),
    "linux": ("-buildLinux64Player", "SelfTest.x86_64", "SelfTest.x86_64"),
}


def make_project(project: Path) -> None:
    shutil.copytree(HERE, project / "Assets/SelfTest", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    shutil.copytree(HERE.parent / "Samples~", project / "Assets/Samples")
    shutil.copytree(HERE.parent, project / "Packages/com.kinesic.client", ignore=shutil.ignore_patterns("*~"))
    manifest = {"dependencies": {"com.unity.modules.director": "1.0.0"}}
    (project / "Packages/manifest.json").write_text(json.dumps(manifest))
    (project / "ProjectSettings").mkdir()
    (project / "Assets/Resources/Kinesic").mkdir(parents=True)
    rotvecs_rad = np.zeros((FPS, len(BONES), 3))
    rotvecs_rad[:, INDEX["leftUpperArm"], 1] = -np.pi / 2
    rotvecs_rad[:, INDEX["rightUpperArm"], 2] = np.pi / 2
    Clip(quat.from_rotvec(rotvecs_rad)).save(project / "Assets/Resources/Kinesic/known.kinesic")


def executable() -> str:
    return shutil.which("kinesic", path=sysconfig.get_path("scripts")) or sys.exit("Install Kinesic first.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unity", type=Path, help="the editor's executable, such as ...\\Editor\\Unity.exe")
    unity = parser.parse_args().unity
    if not unity.is_file():
        parser.error(f"there is no executable at {unity}")
    folder = Path(tempfile.mkdtemp(prefix="kinesic-unity-"))
    make_project(project := folder / "SelfTest")
    build_option, built, player = PLAYERS[sys.platform]
    editor = [unity, "-batchmode", "-quit", "-projectPath", project]
    for step, command in {
        "compile": [*editor, "-executeMethod", "Kinesic.Tests.SelfTestScene.Make"],
        "build": [*editor, build_option, folder / built],
        "self-test": [folder / player, "-screen-fullscreen", "0"],
    }.items():
        print(f"{step}...", flush=True)
        log = folder / f"{step}.log"
        if subprocess.run(
            [*command, "-logFile", log], env=os.environ | {"KINESIC_EXECUTABLE": executable()}
        ).returncode:
            sys.exit(f"The {step} step failed. See {log}")
    if "Kinesic self-test passed" not in log.read_text(errors="replace"):
        sys.exit(f"The self-test did not finish. See {log}")
    shutil.rmtree(folder, ignore_errors=True)
    print("Passed.")


if __name__ == "__main__":
    main()

"""Build a folder that holds the daemon and all that it needs, for a game to ship. See docs/shipping.md.

    python scripts/build_daemon.py [FOLDER] [--pack DIR]

It is built for the system that this runs on, in a new environment, so that nothing else that is installed gets in.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from environments import ROOT, environment, run


def build(output: Path, pack: Path | None) -> Path:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        programs = environment(scratch / "env", ROOT, "pyinstaller>=6.11,<7")
        options = ["--log-level", "WARN", "--distpath", scratch, "--workpath", scratch / "work"]
        spec = ROOT / "scripts" / "daemon.spec"
        run(programs / "python", "-m", "PyInstaller", *options, spec, "--", *[pack] * bool(pack), cwd=scratch)
        executable = scratch / "kinesic" / ("kinesic.exe" if os.name == "nt" else "kinesic")
        for model in ([], ["--model", "pose"] * (not pack)):
            run(executable, "bake", "--text", "Hello there.", *model, "-o", scratch / "trial.kinesic", cwd=scratch)
        # Under its final name only once it is whole.
        partial = output.with_name(f".{output.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(executable.parent, partial)  # Links become files, since engines do not package links.
        partial.rename(output)
    return output / executable.name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "dist" / "kinesic")
    parser.add_argument("--pack", type=Path, help="a pack to ship in the place of the default one")
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists: remove it, or choose another folder")
    if arguments.pack and not (arguments.pack / "manifest.json").is_file():
        parser.error(f"{arguments.pack} is not a pack: it has no manifest.json")
    try:
        executable = build(arguments.folder.resolve(), arguments.pack and arguments.pack.resolve())
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"error: {error}") from error
    size_mb = sum(path.stat().st_size for path in executable.parent.rglob("*") if path.is_file()) / 1e6
    print(f"{executable} ({size_mb:.0f} MB in all). Ship its whole folder.")


if __name__ == "__main__":
    main()

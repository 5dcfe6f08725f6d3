"""Install Kinesic as a wheel, an sdist and a git URL, each in a new environment, and run `demo` and `bake` there.

    python scripts/check_install.py [wheel] [sdist] [git]
    python scripts/check_install.py --daemon dist/kinesic

All three are made from the last commit. `--daemon` checks a folder that build_daemon.py made instead.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from threading import Timer

from environments import ISOLATED, ROOT, environment, run

KINDS = ("wheel", "sdist", "git")
MAX_BASE_MB = 250
_PATIENCE_S = 120
_PAGE_FILES = ("/?demo", "/main.js", "/vendor/libraries.js", "/vendor/NOTICES.txt", "/mannequin.glb", "/humanoid.json")
_SAY = """
import sys, kinesic
with kinesic.connect(sys.argv[1]) as client:
    assert len(list(client.character("guard").say("[stop] Halt!"))) > 10
"""


def check_program(kinesic: Path, folder: Path, python: Path | None) -> None:
    """With a `python` that has Kinesic, a client also has the demo's daemon say a line."""
    command = [kinesic, "demo", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, env=ISOLATED, stdout=subprocess.PIPE, text=True) as demo:
        (timer := Timer(_PATIENCE_S, demo.kill)).start()
        try:
            if not (found := re.search(r"ws://([\w.:]+)", demo.stdout.readline())):
                raise SystemExit("error: the demo did not start")
            get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            for path in _PAGE_FILES:
                get(f"http://{found[1]}{path}").read()
            (folder / "réplique 1.ogg").write_bytes(get(f"http://{found[1]}/sample/line.ogg").read())
            if python:
                run(python, "-c", _SAY, found[0], cwd=folder)
        finally:
            timer.cancel()
            demo.kill()
    (folder / "lines.csv").write_text("id;text;audio\ngarde;Déjà vu, [shrug] no?;réplique 1.ogg\n", "cp1252")
    run(kinesic, "bake", "--audio", "réplique 1.ogg", "--text", "[wave] Hello!", "-o", "à moi.glb", cwd=folder)
    run(kinesic, "bake", "--audio", "réplique 1.ogg", "--avatar", "à moi.glb", "-o", "a.bvh", cwd=folder)
    run(kinesic, "bake", "lines.csv", "--model", "pose", "-o", "game", cwd=folder)
    run(kinesic, "doctor", cwd=folder)
    if (folder / "game" / "garde.kinesic").read_bytes()[:4] != b"KNSC":
        raise SystemExit("error: the baked clip is not one")


def check_kinds(kinds: list[str], scratch: Path) -> None:
    clone, built = scratch / "clone", scratch / "built"
    run("git", "clone", "--quiet", ROOT, clone, cwd=scratch)
    if kinds != ["git"]:
        # The wheel is built from the sdist, which is the harder way.
        run(environment(scratch / "tools", "build") / "python", "-m", "build", "--outdir", built, clone, cwd=scratch)
    for kind in kinds:
        found = next(built.glob("*.whl" if kind == "wheel" else "*.tar.gz")) if kind != "git" else None
        folder = scratch / f"{kind} é"
        programs = environment(folder, found or f"git+{clone.as_uri()}")
        size_mb = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6
        if size_mb > MAX_BASE_MB or any(folder.glob("**/site-packages/torch")):
            raise SystemExit(f"error: the base install has {size_mb:.0f} MB, and may have {MAX_BASE_MB} and no torch")
        check_program(programs / "kinesic", folder, programs / "python")
        download = f", from a file of {found.stat().st_size / 1e6:.1f} MB" if found else ""
        print(f"{kind}: ok. The environment has {size_mb:.0f} MB with pip, and no torch{download}.", flush=True)
        shutil.rmtree(folder, ignore_errors=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)}; by default all")
    parser.add_argument("--daemon", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if set(arguments.kinds) - set(KINDS):
        parser.error(f"choose from {', '.join(KINDS)}")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if arguments.daemon:
            moved = shutil.copytree(arguments.daemon, Path(scratch, "My Gäme", "kinesic"))
            check_program(moved / "kinesic", Path(scratch), None)
            print("daemon folder: ok")
        else:
            check_kinds(arguments.kinds or list(KINDS), Path(scratch))


if __name__ == "__main__":
    main()

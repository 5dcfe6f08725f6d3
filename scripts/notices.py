"""The licence notices of what goes into a daemon folder. This runs in the environment that the folder is built from."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_CODE = (".py", ".pyc", ".pyi")


def notices(bundled: list[Path], pack: Path) -> str:
    """`bundled` are the modules and libraries in the folder, by the paths that they came from."""
    sections = [*_packages({path.resolve() for path in bundled}), _python(), *_system_libraries(bundled)]
    sections.append(("The pack", _read(pack / "MODEL_CARD.md")))
    contents = "\n".join(f"  {title}" for title, _ in sections)
    rule = "=" * 100
    texts = "".join(f"\n\n{rule}\n{title}\n{rule}\n\n{text.strip()}\n" for title, text in sections)
    return f"This folder holds the following, whose licences and credits are below.\n\n{contents}\n{texts}"


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")


def _packages(bundled: set[Path]) -> Iterator[tuple[str, str]]:
    for _, package in sorted({each.name.lower(): each for each in distributions()}.items()):
        files = {file.as_posix(): Path(file.locate()).resolve() for file in package.files or ()}
        # PyInstaller's own part is the executable.
        if bundled.isdisjoint(files.values()) and package.name != "pyinstaller":
            continue
        texts = [
            f"--- {name} ---\n\n{_read(path)}"
            for name, path in sorted(files.items())
            if _NOTICE.search(name) and path.suffix not in _CODE
        ]
        about = package.metadata
        stated = [about.get("License-Expression") or about.get("License") or ""]
        stated += [line for line in about.get_all("Classifier", []) if line.startswith("License")]
        if not texts and not any(stated):
            raise SystemExit(f"error: {package.name} states no licence")
        if not texts:
            print(f"warning: {package.name} names its licence, but brings no text of it", file=sys.stderr)
        source = f"Source: https://pypi.org/project/{package.name}/{package.version}/"
        head = [] if package.name == "kinesic" else [*filter(None, stated), source]
        yield f"{package.name} {package.version}", "\n\n".join(["\n".join(head), *texts])


def _python() -> tuple[str, str]:
    places = (Path(sys.base_prefix), Path(sysconfig.get_path("stdlib")))
    found = next(place / "LICENSE.txt" for place in places if (place / "LICENSE.txt").is_file())
    return f"Python {platform.python_version()}", _read(found)


def _system_libraries(bundled: list[Path]) -> Iterator[tuple[str, str]]:
    """Those that Python was linked to, such as OpenSSL. Debian and Ubuntu keep their notices in a known place."""
    own = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
    foreign = [p for p in bundled if p.is_file() and not any(map(p.resolve().is_relative_to, own))]
    for path in sorted(path for path in foreign if path.suffix not in _CODE):
        owner = ""
        if shutil.which("dpkg-query"):
            found = subprocess.run(["dpkg-query", "--search", f"*/{path.name}"], capture_output=True, text=True)
            owner = found.stdout.partition(":")[0]
        if owner and (notice := Path("/usr/share/doc", owner, "copyright")).is_file():
            yield path.name, _read(notice)
        else:
            print(f"warning: add the notice of {path.name} to NOTICES.txt, if it needs one", file=sys.stderr)
            yield path.name, "A library of the system that this folder was built on."

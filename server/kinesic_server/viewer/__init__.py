"""The viewer: a page that the daemon serves, and that is then one of its ordinary clients."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

_PAGE = Path(__file__).with_name("page")
# Not `mimetypes`: on Windows it reads the registry, which may call JavaScript plain text.
_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".glb": "model/gltf-binary",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
}


def asset(url_path: str) -> tuple[bytes, str] | None:
    """The body and content type of one of the viewer's files, or None if it has none at this path."""
    path = "/index.html" if url_path == "/" else url_path
    read = _readers().get(path)
    return (read(), _CONTENT_TYPES[Path(path).suffix]) if read else None


@cache
def _readers() -> dict[str, Callable[[], bytes]]:
    files = (file for file in _PAGE.rglob("*") if file.suffix in _CONTENT_TYPES)
    generated = {"/mannequin.glb": _mannequin, "/humanoid.json": _humanoid, "/direction.json": _direction}
    return {"/" + file.relative_to(_PAGE).as_posix(): file.read_bytes for file in files} | generated


def _mannequin() -> bytes:
    from kinesic.mannequin import mannequin_glb

    return mannequin_glb()


def _humanoid() -> bytes:
    from kinesic import humanoid
    from kinesic.rig.mapping import NAMES_FILE

    skeleton = {
        "bones": humanoid.BONES,
        "parents": humanoid.PARENTS,
        "offsets_m": humanoid.OFFSETS_M.tolist(),
        "tips_m": humanoid.TIPS_M,
        "names": json.loads(NAMES_FILE.read_bytes()),
    }
    return json.dumps(skeleton).encode()


def _direction() -> bytes:
    from kinesic.direction import Direction

    return json.dumps(Direction.model_json_schema()["properties"]).encode()

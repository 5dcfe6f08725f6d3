"""A pack's graphs as TensorRT for RTX engines on disk."""

import json
from importlib.util import find_spec
from pathlib import Path

from kinesic.errors import BackendError
from kinesic.files import replacing
from kinesic_server.backends.tensorrt import MAX_BATCH, build_engine
from kinesic_server.pack import Pack

INDEX_FILE = "engines.json"


def check_can_compile() -> None:
    if not find_spec("tensorrt_rtx"):
        raise BackendError('compiling needs TensorRT for RTX: run pip install ".[tensorrt]" in the checkout')


def compile_pack(pack: Pack, folder: Path) -> list[Path]:
    """Write an engine for each graph of each model, and an index of what they were made from."""
    check_can_compile()
    import tensorrt_rtx

    graphs = {
        Path(graph).with_suffix(".engine").name: graph
        for model in pack.manifest.models.values()
        for graph in (model.encode, model.step)
    }
    files = {name: build_engine(pack.file(graph)) for name, graph in graphs.items()}
    index = {
        "format_version": 1,
        "pack": pack.manifest.name,
        "tensorrt_rtx": tensorrt_rtx.__version__,
        "max_batch": MAX_BATCH,
        "graph_sha256": {name: pack.manifest.sha256[graph] for name, graph in graphs.items()},
    }
    for name, contents in (files | {INDEX_FILE: json.dumps(index, indent=1).encode() + b"\n"}).items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(contents)
    return [folder / name for name in files]

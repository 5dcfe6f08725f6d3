"""Building engines with TensorRT for RTX, which needs no GPU, and naming their files."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import tensorrt_rtx as trt
from platformdirs import user_cache_path

from kinesic.errors import BackendError
from kinesic.files import replacing
from kinesic_server.backends.tensorrt import layout
from kinesic_server.backends.tensorrt.rewriting import rewritten
from kinesic_server.pack import Model, Pack

PACK_ENGINES = "engines"
"""The folder inside a pack that may hold its engines."""
TURING, LATER = TARGETS = ("rtx20", "rtx30-50")
"""One engine could serve both, but NVIDIA advises against it: it would be slower on the later cards."""


@cache
def logger() -> trt.Logger:
    """TensorRT keeps the first logger that it is given, so there is just one."""
    return trt.Logger(trt.Logger.ERROR)


def cache_folder() -> Path:
    return Path(os.environ.get("KINESIC_ENGINES") or user_cache_path("kinesic", appauthor=False) / "engines")


def file_name(pack: Pack, graph_file: str, target: str, suffix: str = "engine") -> str:
    """It holds all that an engine depends on, so a stale one is never found."""
    checksum = hashlib.sha256(pack.manifest.model_dump_json(include={"models", "sha256"}).encode()).hexdigest()
    return f"{Path(graph_file).stem}.{checksum[:16]}.v{layout.VERSION}.trt{trt.__version__}.{target}.{suffix}"


def torch_target(capability: tuple[int, int]) -> str:
    """Torch-TensorRT vouches only for the kind of card that it ran on."""
    return "torch-sm{}{}".format(*capability)


def build_engine(pack: Pack, model: Model, graph_file: str, target: str) -> bytes:
    """An engine for `model.encode` or `model.step`. The parser takes a graph whole or not at all."""
    builder = trt.Builder(logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(rewritten(pack, model, graph_file)):
        raise BackendError(f"TensorRT cannot read {graph_file}: {parser.get_error(0).desc()}")
    profile, batches = builder.create_optimization_profile(), layout.batch_range(model, graph_file)
    for tensor in map(network.get_input, range(network.num_inputs)):
        if tensor.name != layout.TABLE:
            profile.set_shape(tensor.name, *((batch, *tuple(tensor.shape)[1:]) for batch in batches))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    # NVIDIA requires it for stream capture. An engine that cannot be captured quietly goes without its CUDA graph.
    config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    if target == TURING:
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.SM75, 0)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError(f"TensorRT cannot build {graph_file} for {target} cards")
    return bytes(engine)


def write(path: Path, contents: bytes) -> Path:
    with replacing(path) as scratch:
        scratch.write_bytes(contents)
    return path


def compile_pack(pack: Pack, folder: Path) -> Iterator[Path]:
    """Write an engine for each graph of each model, for each target."""
    for model in pack.manifest.models.values():
        for graph_file in (model.encode, model.step):
            for target in TARGETS:
                yield write(folder / file_name(pack, graph_file, target), build_engine(pack, model, graph_file, target))

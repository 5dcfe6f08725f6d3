"""`kinesic doctor`"""

import platform
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version

import typer

from kinesic import __version__
from kinesic.errors import BackendError
from kinesic_server.backends import choose_backend, tensorrt
from kinesic_server.cli import options
from kinesic_server.pack import Pack

_EXTRAS = {
    "video": ("imageio-ffmpeg", "baking to .mp4"),
    "train": ("torch", "`kinesic prepare`, `pair`, `train` and `evaluate`"),
    "tensorrt": ("tensorrt-rtx", "running on an RTX card, and `kinesic compile`"),
    "torch-tensorrt": ("torch-tensorrt-rtx", "`kinesic compile --torch-tensorrt`"),
}
"""For each, the package that shows it is there, and what it adds."""


def doctor(pack: options.Pack = None) -> None:
    """Say what is installed, what works, and what would help."""
    for label, finding in _findings(pack):
        typer.echo(f"{label:<18} {finding}".rstrip())


def _findings(folder: options.Pack) -> Iterator[tuple[str, str]]:
    yield "Kinesic", f"{__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    yield "ONNX Runtime", version("onnxruntime")
    gpu_usable, gpu = _gpu()
    yield "GPU", gpu
    yield "\nExtras", ""
    for extra, (package, purpose) in _EXTRAS.items():
        try:
            yield f"  {extra}", f"installed ({package} {version(package)})"
        except PackageNotFoundError:
            yield f"  {extra}", f'not installed; pip install ".[{extra}]" adds {purpose}'
    pack = Pack.open(folder)
    yield f"\nModels in {pack.folder}, whose checksums are right", ""
    for name, model in pack.manifest.models.items():
        backend, reason = choose_backend(pack, model)
        yield f"  {name}", f"matches its golden output, and takes {backend.step_ms(1):.2f} ms a step for one character"
        yield "", f"auto uses {backend.name}: {reason}"
    if not gpu_usable:
        yield "\nThe CPU runs everything. To move the model off it takes an RTX card and the tensorrt extra.", ""


def _gpu() -> tuple[bool, str]:
    """Whether TensorRT can use one, and what it is or why not."""
    try:
        gpu = tensorrt.open_gpu()
    except BackendError as error:
        return False, str(error)
    from kinesic_server.backends.tensorrt.building import cache_folder

    return True, "{}, compute capability {}.{}, with engines kept in {}".format(
        gpu.name, *gpu.capability, cache_folder()
    )

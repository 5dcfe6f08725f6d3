"""Models on TensorRT for RTX. This file imports nothing of NVIDIA's, so that a machine without a GPU starts quickly."""

import ctypes
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from kinesic.errors import BackendError
from kinesic_server.backends.base import Backend
from kinesic_server.pack import Model, Pack

if TYPE_CHECKING:
    from kinesic_server.backends.tensorrt.gpu import Gpu

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


class NoGpuError(BackendError):
    """The machine lacks a GPU or the software for one, as opposed to having one on which something failed."""


def installed() -> bool:
    return all(map(find_spec, ("tensorrt_rtx", "cuda", "onnx", "platformdirs")))


def check_installed() -> None:
    if not installed():
        raise NoGpuError(
            'TensorRT is not installed: on Windows or Linux, run pip install ".[tensorrt]" in the checkout'
        )


def check_driver() -> None:
    try:
        ctypes.CDLL(_DRIVER)
    except OSError as error:
        raise NoGpuError("there is no NVIDIA driver on this machine") from error


def open_gpu() -> "Gpu":
    check_driver()
    check_installed()
    from kinesic_server.backends.tensorrt.gpu import Gpu

    return Gpu()


def open_backend(pack: Pack, model: Model) -> Backend:
    gpu = open_gpu()
    from kinesic_server.backends.tensorrt.backend import TensorRtBackend

    return TensorRtBackend(gpu, pack, model)

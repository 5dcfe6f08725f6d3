"""Running a model's graphs for many characters, on whichever hardware."""

import logging

from kinesic.errors import InputError
from kinesic_server.backends import tensorrt
from kinesic_server.backends.base import Backend, Graph
from kinesic_server.backends.cpu import CpuBackend
from kinesic_server.pack import Model, Pack

__all__ = ["BACKENDS", "Backend", "Graph", "choose_backend", "open_backend"]

BACKENDS = ("auto", "cpu", "tensorrt")
_RACE_CHARACTERS = 32
"""A smaller batch is cheap on either, so it should not decide."""


def open_backend(name: str, pack: Pack, model: Model) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"there is no backend named {name!r}; choose from: {', '.join(BACKENDS)}")
    if name == "tensorrt":
        return tensorrt.open_backend(pack, model)
    if name == "cpu" or not tensorrt.installed():
        return CpuBackend(pack, model)
    backend, reason = choose_backend(pack, model)
    if backend.name == "cpu":
        logging.getLogger(__name__).warning("using the CPU: %s", reason)
    return backend


def choose_backend(pack: Pack, model: Model) -> tuple[Backend, str]:
    """TensorRT if it works and is the faster, and otherwise the CPU; and why."""
    cpu = CpuBackend(pack, model)
    try:
        gpu = tensorrt.open_backend(pack, model)
        gpu_ms = gpu.step_ms(_RACE_CHARACTERS)
    except Exception as error:  # NVIDIA's bindings raise all kinds, and none is a reason not to serve.
        return cpu, str(error)
    cpu_ms = cpu.step_ms(_RACE_CHARACTERS)
    reason = f"a step of {_RACE_CHARACTERS} characters took {cpu_ms:.2f} ms on the CPU and {gpu_ms:.2f} ms on the GPU"
    return gpu if gpu_ms < cpu_ms else cpu, reason

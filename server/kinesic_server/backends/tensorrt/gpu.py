"""Every call that Kinesic makes to CUDA. The runtime API serves any thread, which the driver API would not."""

import ctypes
import weakref
from contextlib import ExitStack
from typing import Any

import numpy as np
from cuda.bindings import runtime as cuda

from kinesic.arrays import Floats
from kinesic.errors import BackendError
from kinesic_server.backends.tensorrt import NoGpuError

FLOAT_BYTES = 4
OLDEST_CAPABILITY = (7, 5)
_MISSING = {
    "cudaErrorInsufficientDriver": "the NVIDIA driver is too old for CUDA 13: install version 580 or later",
    "cudaErrorNoDevice": "the NVIDIA driver finds no GPU",
    "cudaErrorStubLibrary": "there is no NVIDIA driver on this machine, only the CUDA toolkit's stub",
}


def _checked(result: tuple[Any, ...]) -> Any:
    """A call returns its status, and then its value if it has one."""
    if int(result[0]):
        name = result[0].name
        raise NoGpuError(_MISSING[name]) if name in _MISSING else BackendError(f"CUDA failed with {name}")
    return result[-1]


class Gpu:
    """The first GPU, with one stream. What it allocates lasts as long as it does."""

    def __init__(self) -> None:
        _checked(cuda.cudaGetDeviceCount())
        properties = _checked(cuda.cudaGetDeviceProperties(0))
        self.name: str = properties.name.partition(b"\0")[0].decode()
        self.capability: tuple[int, int] = (properties.major, properties.minor)
        if self.capability < OLDEST_CAPABILITY:
            raise NoGpuError(f"TensorRT needs an RTX 20 or later card, and this is a {self.name}")
        self.releases = ExitStack()
        """Run in reverse when this object goes, so nothing in it may refer to this object."""
        weakref.finalize(self, self.releases.close).atexit = False
        self.stream = int(
            self._owned(cuda.cudaStreamCreateWithFlags(cuda.cudaStreamNonBlocking), cuda.cudaStreamDestroy)
        )
        # Sleep in `wait`, where CUDA would spin: a game can hold the GPU for a whole frame.
        flags = cuda.cudaEventBlockingSync | cuda.cudaEventDisableTiming
        self._done = self._owned(cuda.cudaEventCreateWithFlags(flags), cuda.cudaEventDestroy)

    def _owned(self, result: tuple[Any, ...], release: Any) -> Any:
        handle = _checked(result)
        self.releases.callback(release, handle)
        return handle

    def allocate(self, size_bytes: int) -> int:
        """The address of new video memory, aligned to 256 bytes."""
        return int(self._owned(cuda.cudaMalloc(size_bytes), cuda.cudaFree))

    def pinned(self, floats: int) -> Floats:
        """Zeros in host memory that the GPU can reach directly. The array must not outlive this object."""
        address = self._owned(cuda.cudaHostAlloc(floats * FLOAT_BYTES, cuda.cudaHostAllocDefault), cuda.cudaFreeHost)
        array: Floats = np.ctypeslib.as_array((ctypes.c_float * floats).from_address(int(address)))
        array[:] = 0
        return array

    def copy(self, target: int, source: int, size_bytes: int) -> None:
        """Queue a copy. CUDA tells host addresses from device addresses."""
        _checked(cuda.cudaMemcpyAsync(target, source, size_bytes, cuda.cudaMemcpyKind.cudaMemcpyDefault, self.stream))

    def wait(self) -> None:
        """Until all that is queued has been done."""
        _checked(cuda.cudaEventRecord(self._done, self.stream))
        _checked(cuda.cudaEventSynchronize(self._done))

    def used_mb(self) -> float:
        """Video memory in use, by every program."""
        result = cuda.cudaMemGetInfo()
        total = _checked(result)
        return float(total - result[1]) / 1e6

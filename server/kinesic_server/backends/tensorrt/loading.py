"""Finding the engine for a graph and a GPU, or building it and keeping it for next time."""

import logging
import re
from contextlib import suppress
from pathlib import Path

import tensorrt_rtx as trt

from kinesic.errors import BackendError, InputError
from kinesic_server.backends.tensorrt import building
from kinesic_server.backends.tensorrt.gpu import OLDEST_CAPABILITY, Gpu
from kinesic_server.pack import Model, Pack

_log = logging.getLogger(__name__)


class LoadedEngine:
    """An engine, and the kernels that TensorRT compiles from it for this very GPU when it first runs."""

    def __init__(self, gpu: Gpu, pack: Pack, model: Model, graph_file: str) -> None:
        self._runtime, self._gpu_name = trt.Runtime(building.logger()), gpu.name
        self.target, self.engine = self._find(gpu, pack, model, graph_file)
        self.config = self.engine.create_runtime_config()
        self._kernels = self.config.create_runtime_cache()
        card = re.sub(r"\W+", "-", gpu.name)
        name = building.file_name(pack, graph_file, f"{self.target}.{card}", "kernels")
        self._kernels_file, self._kernels_kept = building.cache_folder() / name, False
        with suppress(OSError):  # TensorRT refuses a file that is damaged or from another driver.
            self._kernels_kept = self._kernels.deserialize(self._kernels_file.read_bytes())
        self.config.set_runtime_cache(self._kernels)

    def keep_kernels(self) -> None:
        if not self._kernels_kept:
            _keep(self._kernels_file, bytes(self._kernels.serialize()))

    def _find(self, gpu: Gpu, pack: Pack, model: Model, graph_file: str) -> tuple[str, trt.ICudaEngine]:
        portable = building.TURING if gpu.capability == OLDEST_CAPABILITY else building.LATER
        for target in (building.torch_target(gpu.capability), portable):
            for folder in (building.cache_folder(), pack.folder / building.PACK_ENGINES):
                path = folder / building.file_name(pack, graph_file, target)
                try:
                    return target, self._deserialised(path.read_bytes())
                except (FileNotFoundError, NotADirectoryError):
                    pass
                except (OSError, BackendError) as error:
                    _log.warning("passing over %s: %s", path, error)
        _log.warning("compiling %s for the %s, which happens once", graph_file, gpu.name)
        built = building.build_engine(pack, model, graph_file, portable)
        engine = self._deserialised(built)
        _keep(building.cache_folder() / building.file_name(pack, graph_file, portable), built)
        return portable, engine

    def _deserialised(self, contents: bytes) -> trt.ICudaEngine:
        causes = []
        if len(contents) >= self._runtime.engine_header_size:
            validity, found = self._runtime.get_engine_validity(contents)
            if validity != trt.EngineValidity.INVALID and (engine := self._runtime.deserialize_cuda_engine(contents)):
                return engine
            causes = [name for name, bit in trt.EngineInvalidityDiagnostics.__members__.items() if found & bit.value]
        cause = ", ".join(causes).replace("_", " ").lower().replace(" cc", " compute capability") or "it is damaged"
        raise BackendError(f"TensorRT cannot load the engine on the {self._gpu_name}: {cause}")


def _keep(path: Path, contents: bytes) -> None:
    try:
        building.write(path, contents)
    except InputError as error:
        _log.warning("the next start will compile again: %s", error)

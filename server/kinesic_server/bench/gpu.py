"""The model's step on the GPU, beside the CPU's, in wall time."""

from dataclasses import dataclass
from pathlib import Path

from kinesic_server.backends import open_backend, tensorrt
from kinesic_server.pack import Pack

CROWDS = (1, 32, 1000)


@dataclass(frozen=True)
class ModelFigures:
    tensorrt_step_ms: dict[int, float]
    cpu_step_ms: dict[int, float]
    """For each number of characters, from inputs to poses in host memory."""
    video_mb: float
    """Besides the CUDA context. It is the growth in what all programs use, so others should be idle."""


@dataclass(frozen=True)
class GpuFigures:
    gpu: str
    models: dict[str, ModelFigures]

    def table(self) -> str:
        lines = [f"{'Wall ms a step, for so many characters':<48}" + "".join(f"{count:>9}" for count in CROWDS)]
        for name, figures in self.models.items():
            for where, step_ms in ((self.gpu, figures.tensorrt_step_ms), ("CPU", figures.cpu_step_ms)):
                lines.append(f"  {f'{name}, {where}':<46}" + "".join(f"{ms:9.2f}" for ms in step_ms.values()))
            lines.append(f"  {'  video memory, besides the CUDA context':<46}{figures.video_mb:6.0f} MB")
        return "\n".join(lines) + "\n"


def measure(pack_folder: Path | None) -> GpuFigures:
    """Raises `NoGpuError` where there is nothing to measure."""
    pack, gpu = Pack.open(pack_folder), tensorrt.open_gpu()

    def figures(name: str) -> ModelFigures:
        before_mb = gpu.used_mb()
        on_gpu, on_cpu = (open_backend(backend, pack, pack.model(name)) for backend in ("tensorrt", "cpu"))
        return ModelFigures(
            {count: on_gpu.step_ms(count, repeats=51) for count in CROWDS},
            {count: on_cpu.step_ms(count) for count in CROWDS},
            gpu.used_mb() - before_mb,
        )

    return GpuFigures(gpu.name, {name: figures(name) for name in pack.manifest.models})

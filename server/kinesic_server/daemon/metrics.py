"""The daemon's state, for Prometheus. It is read when asked for, so that serving pays only for a few integers."""

from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kinesic_server.daemon.core import Core
from kinesic_server.engine import STEP_FRAMES


class _Daemon(Collector):
    def __init__(self, core: Core) -> None:
        self._core = core

    def collect(self) -> Iterator[Metric]:
        core, load, scheduler = self._core, self._core.load, self._core.scheduler
        for name, meaning, value in (
            ("connections", "Clients that are connected.", len(core.peers)),
            ("characters", "Characters, moving or not.", len(core.characters)),
            ("moving_characters", "Characters that the model moves.", len(load.places)),
            ("capacity_characters", "How many it could move; infinite until that is measured.", load.capacity),
            ("load_ratio", "The share of a core that they take.", load.share if core.characters else 0),
            ("held_bytes", "The audio and text of lines that wait.", core.held_bytes.total),
            ("full", "1 while new characters are refused.", load.full),
            ("stopping", "1 while lines finish before a stop.", core.stopping),
        ):
            yield GaugeMetricFamily(f"kinesic_{name}", meaning, value)
        for name, meaning, value in (
            ("frames", "Live frames made.", scheduler.steps * STEP_FRAMES),
            ("late_frames", "Live frames made after their time.", scheduler.late_steps * STEP_FRAMES),
        ):
            yield CounterMetricFamily(f"kinesic_{name}", meaning, value)
        errors = CounterMetricFamily("kinesic_errors", "Errors sent to clients.", labels=["code"])
        for code in ("input", "limit", "internal", "hello", "version", "token", "stopping"):
            errors.add_metric([code], core.errors[code])
        yield errors


def exposition(core: Core) -> tuple[bytes, str]:
    """The body and its content type."""
    registry = CollectorRegistry()
    registry.register(_Daemon(core))
    ProcessCollector(registry=registry)
    return generate_latest(registry), CONTENT_TYPE_LATEST

"""A daemon in a process of its own, on a core of its own."""

import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from kinesic.errors import DaemonError


def describe_machine() -> str:
    return f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}"


@dataclass(frozen=True)
class DaemonProcess:
    url: str
    ready_s: float
    pinned: bool
    process: psutil.Process

    def cpu_s(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    def memory_mb(self) -> float:
        return float(self.process.memory_info().rss / 1e6)


@contextmanager
def daemon_process(arguments: Sequence[str]) -> Iterator[DaemonProcess]:
    """Run `kinesic serve` on the last core and this process on the others. The URL is ZeroMQ's, if it serves that."""
    this = psutil.Process()
    cores: list[int] = this.cpu_affinity() if hasattr(this, "cpu_affinity") else []

    def pin(chosen: list[int]) -> None:
        if cores:
            this.cpu_affinity(chosen or cores)

    pin(cores[-1:])  # A child inherits this, and so does every thread that it starts.
    start_s = time.perf_counter()
    command = [sys.executable, "-m", "kinesic_server.cli", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            pin(cores[:-1])
            assert child.stdout
            urls = re.findall(r"(?:ws|tcp)://\S+", child.stdout.readline())
            ready_s = time.perf_counter() - start_s
            if not urls:
                raise DaemonError("the daemon did not start")
            process = psutil.Process(child.pid)
            # In a virtual environment on Windows, the child is only a launcher.
            process = next((c for c in process.children() if c.name() == process.name()), process)
            yield DaemonProcess(urls[-1], ready_s, bool(cores), process)
        finally:
            child.terminate()
            pin(cores)

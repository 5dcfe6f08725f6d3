"""Caps for a process that a test has started. Only Linux enforces them."""

import sys

import psutil


def cap_memory(more_bytes=1 << 30):
    if sys.platform == "linux":
        process = psutil.Process()
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + more_bytes,) * 2)


def cap_files(size_bytes):
    """A write past this size fails, as it does on a full disk."""
    psutil.Process().rlimit(psutil.RLIMIT_FSIZE, (size_bytes,) * 2)

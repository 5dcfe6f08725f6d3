"""The processes that train together: several under `torchrun`, and otherwise just this one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch

# Optimisers import this at their first use, and its default arguments keep any group that exists by then for good. The
# group's threads would outlive `joining`, and one that frees a tensor while Python exits aborts the process.
import torch.distributed.nn
from torch import Tensor, distributed


@dataclass(frozen=True)
class Processes:
    rank: int
    count: int
    device: torch.device

    def gather(self, own: Tensor) -> Tensor:
        """(processes, ...) on the CPU, from a tensor of the same shape in each."""
        if self.count == 1:
            return own[None]
        everyone = [torch.empty_like(own, device=self.device) for _ in range(self.count)]
        distributed.all_gather(everyone, own.to(self.device))
        return torch.stack(everyone).cpu()

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()

    def average_gradients(self, weights: Sequence[Tensor]) -> None:
        if self.count == 1:
            return
        # A part of a network that one process's batch did not reach may have been reached in another.
        flat = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in weights])
        distributed.all_reduce(flat)
        for weight, mean in zip(weights, (flat / self.count).split([w.numel() for w in weights]), strict=True):  # type: ignore[no-untyped-call]
            weight.grad = mean.view_as(weight)


@contextmanager
def joining() -> Iterator[Processes]:
    """Each process takes its own GPU, if CUDA is present."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Processes(0, 1, device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo")
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()

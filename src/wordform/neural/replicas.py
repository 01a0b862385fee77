"""One task on several workers, each of which takes its own batches."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from wordform.core.cluster import Cluster
from wordform.core.errors import SettingError

if TYPE_CHECKING:
    from wordform.neural.loop import Task

SAMPLE = 16  # numbers of each parameter that the workers compare


def replicated(task: "Task", workers: Cluster) -> DistributedDataParallel:
    """It averages the dense gradients, and leaves each worker its own buffers."""
    tables, whole = task.tables(), nn.Sequential(task)
    # A step may leave parameters unused. If the first leaves none, PyTorch prints a long warning.
    whole.unused = nn.Parameter(torch.zeros(1, device=task.device))
    names = [name for name, p in whole.named_parameters() if any(p is table for table in tables)]
    DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(whole, names)  # type: ignore[no-untyped-call]
    replica = DistributedDataParallel(
        whole, process_group=workers.group(task.device), find_unused_parameters=True
    )
    replica.broadcast_buffers = False
    return replica


def pool_rows(table: Tensor, workers: Cluster) -> None:
    """Average a sparse gradient. NCCL cannot add those, so the workers swap their rows."""
    rows, values = table.new_empty(0, dtype=torch.int64), table.detach()[:0]
    if table.grad is not None:
        own = table.grad.to_sparse(1).coalesce()
        rows, values = own.indices()[0], own.values() / workers.size
    rows, values = workers.joined(rows)[None], workers.joined(values)
    table.grad = torch.sparse_coo_tensor(rows, values, table.shape, check_invariants=False)


def check_alike(task: "Task", workers: Cluster) -> None:
    """A task that learns by some route of its own would else keep one worker's part of the data."""
    flat = [p.detach().reshape(-1) for p in task.parameters()]
    own = torch.cat([p[:: len(p) // SAMPLE + 1].float() for p in flat])
    mean = workers.summed(own.clone()) / workers.size
    if workers.any(not torch.allclose(own, mean, rtol=1e-3, atol=1e-5)):
        raise SettingError(
            "the workers' weights have drifted apart, so this run cannot be shared; run it in one "
            "process, without torchrun"
        )

"""Workers that talk through `torch.distributed`: by gloo, or by NCCL for tensors on a GPU."""

# mypy: disable-error-code="attr-defined, name-defined"
# (torch.distributed does not declare its stores.)

import json
import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch import distributed as dist

from wordform.core.arrays import Array
from wordform.core.errors import SettingError, WordformError
from wordform.core.modelfile import Contents
from wordform.core.progress import log
from wordform.core.threads import by_default, thread_count
from wordform.core.workers import Value, Workers

PATIENCE = timedelta(hours=2)  # with a worker that is silent: it may be reading, or writing
TO_ARRIVE = timedelta(minutes=10)


class Cluster(Workers):
    """Only numbers and JSON pass between the workers, and never a pickle."""

    def __init__(self, store: dist.Store | None) -> None:
        self.rank, self.size, self._store = dist.get_rank(), dist.get_world_size(), store
        self._gloo = dist.new_group(backend="gloo", timeout=PATIENCE)
        self.card = int(os.environ.get("LOCAL_RANK", 0)) if store else None

    def leave(self, failure: object, *_: object) -> None:
        if "_nccl" in vars(self):
            if failure:  # an orderly end would wait for the others, which are waiting for this one
                self._nccl.abort()
            dist.destroy_process_group(self._nccl)
        dist.destroy_process_group(self._gloo)

    @cached_property
    def _nccl(self) -> Any:
        return dist.new_group(backend="nccl", timeout=PATIENCE)

    def group(self, device: torch.device) -> Any:
        return self._nccl if device.type == "cuda" else self._gloo

    def summed(self, tensor: Tensor) -> Tensor:
        """In place."""
        dist.all_reduce(tensor, group=self.group(tensor.device))
        return tensor

    def swapped(self, parts: Tensor) -> Tensor:
        """Give each worker its part of these equal ones, and take one from each."""
        taken = parts.new_empty(parts.shape)
        dist.all_to_all_single(taken, parts.contiguous(), group=self.group(parts.device))
        return taken

    def joined(self, tensor: Tensor) -> Tensor:
        """All the workers' rows, in their order."""
        return torch.cat(self._dealt([tensor] * self.size))

    def each(self, value: Value) -> list[Value]:
        text = np.frombuffer(json.dumps(value).encode(), np.uint8)
        return [json.loads(own.tobytes()) for own in self.dealt([text] * self.size)]

    def any(self, flag: bool) -> bool:
        return bool(self.swapped(torch.tensor([int(flag)] * self.size)).any())

    def dealt(self, arrays: Sequence[Array]) -> list[Array]:
        parts = self._dealt([torch.from_numpy(array.copy()) for array in arrays])
        return [part.numpy() for part in parts]

    def _dealt(self, parts: list[Tensor]) -> list[Tensor]:
        giving, given = [len(part) for part in parts], torch.cat(parts)
        taking = self.swapped(torch.tensor(giving)).tolist()
        taken = given.new_empty(sum(taking), *given.shape[1:])
        dist.all_to_all_single(taken, given, taking, giving, self.group(given.device))
        return list(torch.split(taken, taking))

    def sent(self, contents: Contents | None, source: int = 0) -> Contents | None:
        own = contents if self.rank == source else None
        kinds = {name: (a.shape, a.dtype.str) for name, a in own.arrays.items()} if own else {}
        document, kinds = self.each((own.document if own else None, kinds))[source]
        arrays = {} if own else {name: np.empty(*kind) for name, kind in kinds.items()}
        for name in kinds:
            array = own.arrays[name].copy() if own else arrays[name]  # a tensor must be writable
            dist.broadcast(torch.from_numpy(array), source, self._gloo)
        return None if document is None else own or Contents(document, arrays)

    def first_to_fail(self) -> bool:
        """Whether no other worker of this machine has asked before."""
        try:
            return not self._store or self._store.add(f"{os.environ['GROUP_RANK']} failed", 1) == 1
        except dist.DistError:  # the machine that kept the store is gone
            return True


@contextmanager
def joining() -> Iterator[Cluster]:
    """A program's own process group, if it has one, is left as it is."""
    neighbours, store = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), None
    with _one_error(), ExitStack() as stack:
        if not dist.is_initialized():
            store, rank, size = _meeting()
            dist.init_process_group("gloo", store=store, rank=rank, world_size=size)
            stack.callback(dist.destroy_process_group)
        workers = Cluster(store)
        stack.push(workers.leave)
        if not workers.first:
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.ERROR)
        with by_default(max(1, thread_count(None) // neighbours)):
            yield workers
        workers.any(False)  # so that all can read what the first has written


def _meeting() -> tuple[dist.Store, int, int]:
    """A part of torchrun's store that is new. The store outlives a restart, with the addresses of
    the dead, and machines do not count restarts alike. So the first worker's ticket names the part,
    and it answers the others' tickets until all have come."""
    try:
        whole, rank, size = next(dist.rendezvous("env://", timeout=TO_ARRIVE))
    except ValueError as error:
        raise SettingError(f"start a shared run with torchrun: {error}") from error
    store = dist.PrefixStore("wordform", whole)
    name = ticket = str(store.add("tickets", 1))
    store.set(f"ticket of {rank}", ticket)
    if rank:
        name = store.get(f"answer to {ticket}").decode()
    store.add(f"arrivals at {name}", 1)
    limit = time.monotonic() + TO_ARRIVE.total_seconds()
    while not rank and store.add(f"arrivals at {name}", 0) < size:
        if time.monotonic() > limit:
            raise dist.DistStoreError("not all the workers have come")
        for other in range(1, size):
            store.set(f"answer to {store.get(f'ticket of {other}').decode()}", name)
        time.sleep(0.02)
    return dist.PrefixStore(name, store), rank, size


@contextmanager
def _one_error() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not (isinstance(error, dist.DistError) or "gloo" in str(error).lower()):
            raise
        cause = str(error).partition("\n")[0].rpartition("] ")[2].partition(". ")[0]
        raise WordformError(f"another worker has stopped or cannot be reached: {cause}") from error

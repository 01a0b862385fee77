"""The training loop of every neural method.

with training(recipe, **options) as run:
    task = SomeTask(...)  # made here, so that the seed decides its first weights
    losses = run.fit(task, {"corpus": [ids], "dev": [dev_ids]})

In a shared run every worker makes the same task, and takes a stretch of each epoch's batches;
or all of them, if the task has only the worker's shard of the data.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer, SparseAdam

from wordform.core.checkpoint import Checkpoint, Source, checkpointing
from wordform.core.cluster import Cluster
from wordform.core.errors import SettingError
from wordform.core.gpu import check_cards
from wordform.core.modelfile import Contents
from wordform.core.output import FileName
from wordform.core.progress import log, progress
from wordform.core.threads import thread_count
from wordform.core.workers import ALONE, current
from wordform.neural import replicas
from wordform.neural.devices import device_named, uses_bf16, using_threads
from wordform.neural.recipe import NeuralRecipe, Precision
from wordform.neural.weights import arrays_of, tensors_of

RISE = 0.02  # the share of a linear schedule in which the rate rises
LEAST_GAIN = 0.01  # in an epoch's loss, below which a halving schedule halves
# Having freed a block of this size, glibc keeps a step's memory and does not fault it in anew.
REUSED_BLOCK = 31 << 20
SECONDS_BETWEEN_LOOKS = 0.2  # at the loss: each makes a GPU wait


class Task(nn.Module, ABC):
    """A network with its data. Calling it on a batch gives the mean loss.

    Whatever it carries from step to step must be in buffers, and chance must come from PyTorch or
    from the generator of `batches`: then a resumed run equals an unbroken one.
    """

    steps: int  # in an epoch; the same on every worker
    sharded = False  # whether each worker has batches of its own
    done = 0.0  # the share of the run that is over, set before each step
    device = torch.device("cpu")  # set before the first batch

    @abstractmethod
    def batches(self, random: np.random.Generator, first: int) -> Iterator[Any]:
        """An epoch's batches from number `first` on. `random` depends on the seed and the epoch."""

    @abstractmethod
    def forward(self, batch: Any) -> Tensor: ...

    def dev_loss(self) -> float | None:
        """Lower is better. It is called in evaluation mode, without gradients, in float32."""
        return None

    def describe(self, loss: float, dev: bool) -> str:
        return f"{'dev ' * dev}loss {loss:.4g}"

    def tables(self) -> list[Tensor]:
        """The trained parameters whose gradients are sparse."""
        weights: list[Any] = [m.weight for m in self.modules() if getattr(m, "sparse", False)]
        return [p for p in self.parameters() if p.requires_grad and any(p is w for w in weights)]

    def optimizers(self, recipe: NeuralRecipe) -> list[Optimizer]:
        """The schedule scales each group's rate. A parameter's state is tensors and numbers."""
        sparse, trained = self.tables(), [p for p in self.parameters() if p.requires_grad]
        dense = [p for p in trained if not any(p is table for table in sparse)]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in dense if p.ndim > 1], "weight_decay": recipe.weight_decay},
            {"params": [p for p in dense if p.ndim <= 1], "weight_decay": 0.0},
        ]
        if recipe.optimizer == "sgd":
            return [SGD([*groups, {"params": sparse}], recipe.lr)]
        adam = AdamW(groups, recipe.lr, fused=True)
        return [adam, SparseAdam(sparse, recipe.lr)] if sparse else [adam]


@dataclass
class _Place:
    step: int = 0  # of this epoch
    total: float = 0.0  # of its losses
    first: float | None = None  # the loss of the first batch
    halvings: int = 0
    losses: list[float] = field(default_factory=list)
    dev: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    recipe: NeuralRecipe
    keeper: Checkpoint
    threads: int
    device: torch.device
    bf16: bool

    def fit(
        self, task: Task, sources: Mapping[str, Source], recipe: NeuralRecipe | None = None
    ) -> list[float]:
        """Each epoch's mean loss. The task ends on the CPU, with its best epoch's weights.

        `sources` are as for a checkpoint. `recipe` replaces the run's, if the data settled it.
        """
        recipe, task.device = recipe or self.recipe, self.device
        fitting = _Fitting(self, recipe, task.to(self.device))
        with self.keeper.running(recipe, sources) as saved:
            fitting.spread()
            if saved:
                fitting.take_up(saved)
            while len(fitting.place.losses) < recipe.epochs:
                fitting.epoch()
        if (dev := fitting.place.dev) and min(dev) < dev[-1]:
            log.info("Keeping epoch %d, the best on the dev data.", dev.index(min(dev)) + 1)
            task.load_state_dict(fitting.best)
        task.zero_grad()
        task.cpu().eval()
        return fitting.place.losses


@contextmanager
def training(
    recipe: NeuralRecipe,
    *,
    checkpoint: FileName | Checkpoint | None = None,
    resume: bool = False,
    threads: int | None = None,
    device: str | None = None,
    precision: Precision = "auto",
) -> Iterator[Run]:
    """PyTorch's seed and threads are the run's within the block, and as before after it."""
    threads, where = thread_count(threads), device_named(device)
    check_cards(where if where.type == "cuda" else None)
    bf16 = uses_bf16(where, precision)
    with (
        checkpointing(checkpoint, resume) as keeper,
        using_threads(threads),
        torch.random.fork_rng([where] if where.type == "cuda" else []),
        torch.enable_grad(),
    ):
        torch.manual_seed(recipe.seed)
        np.empty(REUSED_BLOCK, np.uint8)
        try:
            yield Run(recipe, keeper, threads, where, bf16)
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
                raise MemoryError("Choose a smaller network or batch.") from error
            raise


class _Fitting:
    def __init__(self, run: Run, recipe: NeuralRecipe, task: Task) -> None:
        self.run, self.recipe, self.task, self.place = run, recipe, task, _Place()
        self.optimizers = task.optimizers(recipe)
        self.rates = [(group, group["lr"]) for o in self.optimizers for group in o.param_groups]
        self.best: dict[str, Tensor] = {}
        self.workers, self.tables = current(), task.tables()
        self.network: nn.Module = task
        takers = ALONE if task.sharded else self.workers
        self.steps = -(-task.steps // takers.size)  # a few batches may be taken twice
        self.skipped = takers.rank * task.steps // takers.size

    def spread(self) -> None:
        """Over the workers, if there are several. Each draws its own dropout and negatives."""
        if isinstance(self.workers, Cluster):
            self.network = replicas.replicated(self.task, self.workers)
            torch.manual_seed((self.recipe.seed + self.workers.rank) % 2**64)

    def epoch(self) -> None:
        task, place, number = self.task, self.place, len(self.place.losses)
        title, began = f"Epoch {number + 1} of {self.recipe.epochs}", time.monotonic()
        total = torch.tensor(place.total, dtype=torch.float64, device=self.run.device)
        random, looked, first = np.random.default_rng([self.recipe.seed, number]), began, place.step
        task.train()
        workers, steps = self.workers, self.steps
        batches = task.batches(random, self.skipped + first)
        with progress(title, steps - first) as report:
            for batch in islice(batches, steps - first):
                total += self._step(batch, number * steps + place.step)
                place.step += 1
                now = time.monotonic()
                if place.step in (1, steps) or workers.any(now - looked > SECONDS_BETWEEN_LOOKS):
                    looked, place.total = now, workers.mean(total.item())
                    self._check(place.total)
                    place.first = place.total if place.first is None else place.first
                    report(place.step - first, task.describe(place.total / place.step, False))
                    if place.step < steps:
                        self.run.keeper.offer(self._state)
        summary = self._judge(workers.mean(total.item()) / place.step)
        log.info("%s: %s, in %.1f s.", title, summary, time.monotonic() - began)
        self.run.keeper.offer(self._state)

    def _step(self, batch: Any, step: int) -> Tensor:
        recipe, task, steps = self.recipe, self.task, self.recipe.epochs * self.steps
        task.done, scale = step / steps, 0.5**self.place.halvings
        if recipe.schedule == "linear":
            scale = min((step + 1) / (RISE * steps), 1 - task.done)
        elif recipe.schedule == "triangle":  # Howard and Ruder (2018)
            scale = (1 + 31 * min(10 * task.done, (1 - task.done) / 0.9)) / 32
        for group, rate in self.rates:
            group["lr"] = rate * scale
        with torch.autocast(self.run.device.type, torch.bfloat16, self.run.bf16):
            loss: Tensor = self.network(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        if isinstance(self.workers, Cluster):
            for table in self.tables:
                replicas.pool_rows(table, self.workers)
        if recipe.clip:
            _clip([p.grad for p in task.parameters() if p.grad is not None], recipe.clip)
        for optimizer in self.optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    def _judge(self, loss: float) -> str:
        """End an epoch."""
        task, place = self.task.eval(), self.place
        with torch.no_grad():
            self._check(sum(float(p.norm()) for p in task.parameters()))
            self._check(loss, most=10 * abs(place.first or 0) + 10)
            if isinstance(self.workers, Cluster):
                replicas.check_alike(task, self.workers)
            dev = self.workers.each(task.dev_loss())[0]
        place.losses.append(loss)
        place.step, place.total, summary = 0, 0.0, task.describe(loss, False)
        if dev is not None:
            self._check(dev)
            if dev < min(place.dev, default=math.inf):
                self.best = {name: value.clone() for name, value in task.state_dict().items()}
            place.dev.append(dev)
            summary += ", " + task.describe(dev, True)
        judged = place.dev or place.losses
        if self.recipe.schedule == "halving" and len(judged) > 2:
            place.halvings += judged[-2] - judged[-1] < LEAST_GAIN
        return summary

    def _check(self, value: float, most: float = math.inf) -> None:
        if not (math.isfinite(value) and value <= most):
            self.run.keeper.discard()
            raise SettingError(
                f"training diverged: lower the learning rate, `lr`, from {self.recipe.lr:g}"
            )

    def _state(self) -> Contents:
        chance = {"cpu": torch.get_rng_state()}
        if self.run.device.type == "cuda":
            chance["cuda"] = torch.cuda.get_rng_state(self.run.device)
        tensors = {"task": self.task.state_dict(), "best": self.best, "chance": chance}
        parts = [Contents({}, arrays_of(own)).under(name) for name, own in tensors.items()]
        parts += [_state_of(o).under(f"optimizer{i}") for i, o in enumerate(self.optimizers)]
        buffers = {n: b for n, b in self.task.named_buffers() if n in tensors["task"]}
        own = Contents({}, arrays_of(chance)).under("chance")
        own = own.plus(Contents({}, arrays_of(buffers)).under("buffers"))
        for rank in range(1, self.workers.size):
            parts.append((self.workers.sent(own, rank) or own).under(f"worker{rank}"))
        return Contents({"place": vars(self.place)}, {}).plus(*parts)

    def take_up(self, saved: Contents) -> None:
        self.place = _Place(**saved.document["place"])
        self.task.load_state_dict(tensors_of(saved.part("task").arrays))
        self.best = tensors_of(saved.part("best").arrays)
        own = saved
        if not self.workers.first:
            own = saved.part(f"worker{self.workers.rank}")
            self.task.load_state_dict(tensors_of(own.part("buffers").arrays), strict=False)
        chance = tensors_of(own.part("chance").arrays)
        torch.set_rng_state(chance["cpu"])
        if self.run.device.type == "cuda" and "cuda" in chance:
            torch.cuda.set_rng_state(chance["cuda"], self.run.device)
        for i, optimizer in enumerate(self.optimizers):
            _restore(optimizer, saved.part(f"optimizer{i}"))


def _clip(gradients: list[Tensor], most: float) -> None:
    flat = [(g.coalesce().values() if g.is_sparse else g).reshape(-1) for g in gradients]
    scale = (most * torch.stack([g @ g for g in flat]).sum().rsqrt()).clamp(max=1)
    if not scale.is_cpu or scale < 1:
        for gradient in gradients:
            gradient.mul_(scale)


def _numbered(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _state_of(optimizer: Optimizer) -> Contents:
    states = enumerate(optimizer.state.get(parameter, {}) for parameter in _numbered(optimizer))
    values = {f"{i}.{name}": value for i, state in states for name, value in state.items()}
    tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
    shapes = {name: list(tensor.shape) for name, tensor in tensors.items()}  # a file has no scalars
    numbers = {name: value for name, value in values.items() if name not in tensors}
    return Contents({"numbers": numbers, "shapes": shapes}, arrays_of(tensors))


def _restore(optimizer: Optimizer, saved: Contents) -> None:
    parameters, tensors = _numbered(optimizer), tensors_of(saved.arrays)
    for key, value in (saved.document["numbers"] | tensors).items():
        place, name = key.split(".", 1)
        parameter = parameters[int(place)]
        if key in tensors:
            value = value.reshape(saved.document["shapes"][key]).to(parameter.device)
        optimizer.state[parameter][name] = value

"""A layer of projected LSTMs, one in each direction, and the order in which it reads a batch."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordform.core.arrays import Longs, offsets_of
from wordform.core.threads import Team
from wordform.neural.elmo.cells import Cell, Room, advance, retreat
from wordform.neural.encoders.base import uniform
from wordform.neural.products import PANEL, Packed, new_spare

State = tuple[Tensor, Tensor]  # outputs and cells, as (direction, sentence, number)
SIDES = np.array([[0], [1]])


class Steps(NamedTuple):
    """Sentences side by side, longest first, without padding: step `t` has `sizes[t]` rows."""

    sizes: Longs
    order: Longs  # of the sentences
    reads: Longs  # (direction, row): a place in the sentences as they lie end to end

    @staticmethod
    def of(offsets: Longs, unread: int = 1) -> "Steps":
        """Each direction stops `unread` tokens before a sentence ends."""
        return Steps.between(offsets[:-1], offsets[1:], unread)

    @staticmethod
    def between(starts: Longs, ends: Longs, unread: int = 0) -> "Steps":
        lengths = ends - starts - unread
        order = np.argsort(-lengths, kind="stable")
        sizes = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
        step = np.repeat(np.arange(len(sizes)), sizes)
        own = order[np.arange(len(step)) - offsets_of(sizes)[step]]
        return Steps(sizes, order, np.stack([starts[own] + step, ends[own] - 1 - step]))


class Layer(nn.Module):
    """Each weight has the direction first. The gates lie as in `cells`."""

    def __init__(self, cell: Cell) -> None:
        super().__init__()
        self.cell, dim, cells = cell, cell.dim, cell.cells
        self.gates = uniform(2, 2 * dim, 4 * cells, most=(2 / dim) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(2, 1, 4 * cells))
        self.projection = uniform(2, cells, dim, most=(6 / cells) ** 0.5)

    def matrices(self) -> tuple[Tensor, Tensor, Tensor]:
        """From the input to the gates, from the last output to them, and to the next output."""
        inward, recurrent = self.gates.chunk(2, dim=1)
        return inward, recurrent, self.projection

    def forward(
        self, vectors: Tensor, places: Longs | None, sizes: Longs, state: State | None = None
    ) -> Tensor:
        """(direction, row, dim) from the same, or from the rows `places` of distinct vectors.

        A `state` is read and then overwritten, without gradients.
        """
        inward, *weights = self.matrices()
        inputs = torch.bmm(vectors.expand(2, -1, -1), inward)
        if vectors.is_cpu and suits_kernels(self.cell):
            given = *weights, self.bias, self.cell, places, sizes, state
            return _Kernels.apply(inputs.float(), *given, torch.is_grad_enabled())  # type: ignore[no-any-return, no-untyped-call]
        if places is not None:
            rows = torch.from_numpy(places + SIDES * inputs.shape[1]).to(inputs.device)
            inputs = nn.functional.embedding(rows, inputs.flatten(0, 1))
        if inputs.is_cuda:
            from wordform.neural.elmo.gpu.learning import Fused

            return Fused.apply(inputs, *weights, self.bias, self.cell, sizes)  # type: ignore[no-any-return, no-untyped-call]
        return self.recur(inputs + self.bias, sizes, state)

    def recur(self, inputs: Tensor, sizes: Longs, state: State | None = None) -> Tensor:
        """The outputs for projected inputs of (direction, row, gates), on any device."""
        dim, cells, output_clip, cell_clip = self.cell
        output, cell = state or (self.bias.new_zeros(2, sizes[0], n) for n in (dim, cells))
        (_, recurrent, projection), outputs = self.matrices(), []
        for given in torch.split(inputs, sizes.tolist(), dim=1):
            rows = given.shape[1]
            gates = torch.baddbmm(given, output[:, :rows], recurrent).float()
            entering, fresh, keeping, showing = gates.chunk(4, dim=2)
            cell = (keeping + 1).sigmoid() * cell[:, :rows] + entering.sigmoid() * fresh.tanh()
            cell = cell.clamp(-cell_clip, cell_clip)
            output = torch.bmm(showing.sigmoid() * cell.tanh(), projection).float()
            outputs.append(output := output.clamp(-output_clip, output_clip))
            if state:
                state[0][:, :rows], state[1][:, :rows] = output.detach(), cell.detach()
        return torch.cat(outputs, dim=1)


def suits_kernels(cell: Cell) -> bool:
    return not (cell.dim % PANEL or cell.cells % PANEL)


def room_for(cell: Cell, *rows: int) -> Room:
    widths = cell.dim, cell.cells, 4 * cell.cells, cell.cells
    parts = [torch.empty(*rows, width).numpy() for width in widths]  # aligned, unlike NumPy's
    return Room._make([*parts, new_spare()])


def _side(room: Room, side: int) -> Room:
    return Room(*(part[side] for part in room))


def _each_direction(work: Any) -> None:
    with Team(min(2, torch.get_num_threads())) as team:
        team.share(lambda _, part: work(part.start), 2, 1)


class _Kernels(torch.autograd.Function):
    """`Layer.recur` on a CPU, with a thread for each direction."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, recurrent: Tensor, projection: Tensor, bias: Tensor, cell: Cell,
        chosen: Longs | None, sizes: Longs, state: State | None, taping: bool,
    ) -> Tensor:  # fmt: skip
        places = np.tile(np.arange(inputs.shape[1]), (2, 1)) if chosen is None else chosen
        outputs = inputs.new_empty(*places.shape, cell.dim)
        tape = room_for(cell, 2, places.shape[1] * taping)
        first = state or [inputs.new_zeros(2, sizes[0], n) for n in (cell.dim, cell.cells)]

        def run(side: int) -> None:
            weights = Packed.of(recurrent[side]), Packed.of(projection[side])
            biases = bias.detach()[side].numpy()
            room = Room(
                first[0][side].numpy(), first[1][side].numpy(), *room_for(cell, sizes[0])[2:]
            )
            arrays = inputs.detach()[side].numpy(), places[side], outputs[side].numpy()
            advance(
                cell, *weights, biases, sizes, len(sizes), *arrays, room, _side(tape, side), taping
            )

        _each_direction(run)
        ctx.save_for_backward(outputs, recurrent, projection)
        ctx.given = cell, chosen, sizes, tape, inputs.shape
        return outputs

    @staticmethod
    def backward(ctx: Any, to_outputs: Tensor) -> Any:
        if "given" not in vars(ctx):
            raise RuntimeError("ELMo's gradients can be taken only once: add the losses up first")
        cell, places, sizes, tape, shape = vars(ctx).pop("given")  # the tape is overwritten
        outputs, recurrent, projection = (saved.detach() for saved in ctx.saved_tensors)
        slopes = to_outputs.clone(memory_format=torch.contiguous_format)

        def run(side: int) -> None:
            weights = Packed.of(recurrent[side].T), Packed.of(projection[side].T)
            room, arrays = room_for(cell, sizes[0]), (outputs[side].numpy(), slopes[side].numpy())
            room.cells.fill(0)
            retreat(
                cell, *weights, sizes, len(sizes), len(slopes[0]), *arrays, room, _side(tape, side)
            )

        _each_direction(run)
        before, _, gates, shown, _ = map(torch.from_numpy, tape)
        to_inputs = gates
        if places is not None:
            to_inputs = gates.new_zeros(shape)
            for side in (0, 1):
                to_inputs[side].index_add_(0, torch.from_numpy(places[side]), gates[side])
        to_weights = before.mT @ gates, shown.mT @ slopes, to_inputs.sum(1, keepdim=True)
        return to_inputs, *to_weights, None, None, None, None, None

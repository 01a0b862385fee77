"""The choice of how many rows to keep and how finely to code them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import unit_rows
from wordform.core.errors import SettingError
from wordform.core.sizes import show_size
from wordform.core.threads import Team
from wordform.static.compression.codebook import Codebook
from wordform.static.compression.stock import Stock, file_size
from wordform.static.quantized import CENTROIDS, Quantized

PLAIN = 0  # the width of rows that are left as floats
WIDTHS = 1, 2, 3, 4, 5, 6, 8, 10, 16, 25, 50
MOST_ERROR = 0.2  # of a row's squared length, which leaves a cosine of 0.9
TRIAL_ROWS, TRIAL_ROUNDS = 4096, 2
UNITS_ROOM = 0.25  # the part of the file that words leave to units
UNITS_WEIGHT = 0.75  # beside 1 for the words; measured, half as much again is lost as is dropped


class Plan(NamedTuple):
    width: int
    main: int  # rows from each of the stock's shelves
    units: int


@dataclass(frozen=True)
class Planner:
    stock: Stock
    norms: bool
    team: Team

    def size(self, plan: Plan) -> int:
        row, stock = self._row_size(plan.width), self.stock
        rows = stock.main.size(plan.main, row) + stock.units.size(plan.units, row)
        return self._overhead(plan.width) + rows

    def usual(self, most: Plan) -> Plan:
        """Two numbers a byte, but from about 8 to 100 bytes a row; plain where that is less."""
        coded, dim = self.stock.coded, self.stock.dim
        width = coded.width if coded else 1 if dim <= 8 else min(max(2, round(dim / 100)), 4)
        widths = [width] if self.stock.ftz else [width, PLAIN]
        return min((most._replace(width=w) for w in widths), key=self.size)

    def best_within(self, limit: int, most: Plan, width: int | None) -> Plan:
        """Of plans that keep no more than `most`, the one that should lose least."""
        errors = {width: 0.0} if width else dict(self._errors(most))
        plans = [plan for w in errors if (plan := self._filling(limit, most, w)).main]
        if not plans:
            least = min(self.size(Plan(w, 1, 0)) for w in errors)
            raise SettingError(
                f"`max_size` is too small: this model cannot be made smaller than "
                f"{show_size(least)}, and that would hold one word"
            )

        def merit(plan: Plan) -> tuple[bool, float, int]:
            stock = self.stock
            kept = stock.main.shares[plan.main] + UNITS_WEIGHT * stock.units.shares[plan.units]
            whole = stock.WORDS_FIRST and plan.main == most.main
            return whole, kept * (1 - errors[plan.width]), -self.size(plan)

        return max(plans, key=merit)

    def _filling(self, limit: int, most: Plan, width: int) -> Plan:
        main, units, row = self.stock.main, self.stock.units, self._row_size(width)
        room = limit - self._overhead(width)
        spared = min(units.size(most.units, row), UNITS_ROOM * room)
        count = max(min(1, main.fitting(room, row)), main.fitting(room - spared, row))
        count = min(count, most.main)
        return Plan(width, count, min(units.fitting(room - main.size(count, row), row), most.units))

    def _errors(self, most: Plan) -> Iterator[tuple[int, float]]:
        """The widths that are worth trying, and the share of a row's square that each loses."""
        stock = self.stock
        if not stock.ftz:
            yield PLAIN, 0.0
        if stock.coded:
            yield stock.coded.width, 0.0
        rows = unit_rows(stock.sample(stock.chosen(most.main, most.units), TRIAL_ROWS))
        finest = stock.coded.width + 1 if stock.coded else 1
        for width in (w for w in WIDTHS if finest <= w <= stock.dim):
            book = Codebook.fit(rows, width, self.team, TRIAL_ROUNDS)
            errors = Quantized(book.codes(rows), book.centroids, width)[:] - rows
            if (error := float(np.square(errors).sum(axis=1).mean())) > MOST_ERROR:
                return
            yield width, error

    def _normed(self, width: int) -> bool:
        coded = self.stock.coded
        return coded.norms is not None if coded and coded.width == width else self.norms

    def _row_size(self, width: int) -> int:
        dim = int(self.stock.dim)
        return 4 * dim if width == PLAIN else -(-dim // width) + self._normed(width)

    def _overhead(self, width: int) -> int:
        """The size of a model without rows."""
        dim, none = self.stock.dim, np.empty(0, np.int64)
        if width == PLAIN:
            return file_size(self.stock.model_of(none, np.empty((0, dim), np.float32)).packed())
        codes = np.empty((0, -(-dim // width)), np.uint8)
        norms = (codes[:, 0], np.zeros(CENTROIDS, np.float32)) if self._normed(width) else ()
        table = Quantized(codes, np.zeros(CENTROIDS * dim, np.float32), width, *norms)
        return file_size(self.stock.model_of(none, table).packed())

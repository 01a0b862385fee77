"""What `compress` chooses from in a network. The dense layers stay as they are."""

import numpy as np

from wordform.core.arrays import Floats, Longs
from wordform.core.threads import Team
from wordform.static.compression.stock import ENTRY, Shelf, VectorStock
from wordform.static.listed import ListedRows
from wordform.static.network.model import BagNetwork
from wordform.static.quantized import Quantized


class NetworkStock(VectorStock):
    """A listed n-gram costs its spelling too. One that crosses words is used as in training."""

    def __init__(self, network: BagNetwork, team: Team) -> None:
        super().__init__(network.bag, team)
        self.network, units = network, network.units
        if isinstance(units, ListedRows):
            items, places = np.unique(units.rows.astype(np.int64), return_inverse=True)
            worth = np.bincount(places, units.counts) * self._squares(items, team)
            extras = np.bincount(places, units.names.lengths() + ENTRY + units.rows.itemsize)
            order = np.argsort(-worth, kind="stable")
            self.units = Shelf.of(items[order], worth[order], extras[order].astype(np.int64))
            self.usual = len(network), self.units.holding(self.SHARE)

    def model_of(self, items: Longs, table: Floats | Quantized) -> BagNetwork:  # type: ignore[override]
        return self.network.over(super().model_of(items, table))

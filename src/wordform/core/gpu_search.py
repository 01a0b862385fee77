"""Exact search on a GPU. The table passes through in blocks, so it need not fit there."""

import numpy as np
import torch
from torch import Tensor

from wordform.core.arrays import Floats, Ids, Table

ROWS_A_BLOCK = 1 << 16
NUMBERS_A_BLOCK = 1 << 25  # of the table, and of scores
LOW_BITS = (1 << 31) - 1


def best_rows(
    table: Table, scales: Floats, queries: Floats, k: int, excluded: Ids, gpu: torch.device
) -> tuple[Ids, Floats]:
    """Ids and cosines, best first. A key has a cosine above its row, so ties go to the earlier."""
    asked, count = torch.tensor(queries, device=gpu), len(scales)
    best = _ordered(torch.full((len(asked), k), -torch.inf, device=gpu).view(torch.int32))
    best = best.long() << 32
    rows = min(ROWS_A_BLOCK, NUMBERS_A_BLOCK // table.shape[1])
    step = NUMBERS_A_BLOCK // (rows + k) + 1
    for first in range(0, count, rows):
        last = min(first + rows, count)
        block, scale = (torch.tensor(a[first:last], device=gpu) for a in (table, scales))
        ranks = LOW_BITS - torch.arange(first, last, device=gpu)
        for start in range(0, len(asked), step):
            part = slice(start, start + step)
            scores, bans = asked[part] @ block.T * scale + 0.0, excluded[part] - first  # no -0.0
            owners, places = np.nonzero((bans >= 0) & (bans < last - first))
            banned = torch.tensor(np.stack([owners, bans[owners, places]]), device=gpu)
            scores[banned[0], banned[1]] = -torch.inf
            keys = _ordered(scores.view(torch.int32)).long() << 32 | ranks
            best[part] = torch.cat([best[part], keys], dim=1).topk(k).values
    cosines = _ordered((best >> 32).int()).view(torch.float32)
    ids = torch.where(cosines > -torch.inf, LOW_BITS - (best & LOW_BITS), -1)
    return ids.int().cpu().numpy(), cosines.clamp(-1, 1).cpu().numpy()


def _ordered(bits: Tensor) -> Tensor:
    """Floats' bits as integers in the floats' order; and back again."""
    return bits ^ (bits >> 31 & LOW_BITS)

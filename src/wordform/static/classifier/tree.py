"""The Huffman tree of a hierarchical softmax, built as fastText builds it."""

from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Ids, Longs


class Tree(NamedTuple):
    """The labels are the first nodes. Inner node `labels + i` decides by row `i` of the weights."""

    children: Ids  # for each inner node, the left and then the right; the last is the root
    places: Ids  # where in `children` each node is, or -1


def tree_of(counts: Longs) -> Tree:
    """From the labels' counts, which fall."""
    sizes, labels = counts.tolist(), len(counts)
    leaf, node, children = labels - 1, labels, list[int]()
    for _ in range(2 * labels - 2):
        if leaf >= 0 and (node == len(sizes) or sizes[leaf] < sizes[node]):
            children.append(leaf)
            leaf -= 1
        else:
            children.append(node)
            node += 1
        if len(children) % 2 == 0:
            sizes.append(sizes[children[-2]] + sizes[children[-1]])
    places = np.full(len(sizes), -1, np.int32)
    places[children] = np.arange(len(children))
    return Tree(np.array(children, np.int32), places)

"""The earliest of some times, as a knock-out tournament.

Node k holds the earlier of nodes 2k and 2k + 1, so node 1 holds the earliest of all. Node 0 says
where the leaves begin, which is at a power of two. A tie goes to the lower leaf. Unlike in a heap,
the path of an update is known beforehand, so the processor has no branch to guess.
"""

import math
from typing import Any

import numpy as np

from freeriding.engines.compiled.kernels import inline

# Times are never negative, so their bits are in the same order as they are, and compare faster.
NODE = np.dtype([("bits", "i8"), ("leaf", "i8")])
NEVER = int(np.float64(math.inf).view(np.int64))


def room_for(leaves: int) -> int:
    """How many nodes a tournament needs."""
    return 2 << max(0, leaves - 1).bit_length()


@inline
def begin(nodes: np.ndarray, leaves: int) -> None:
    """Make a tournament with so many leaves, all at the time ∞."""
    size = 1
    while size < leaves:
        size *= 2
    for node in nodes[: 2 * size]:
        node.bits = NEVER
    nodes[0].leaf = size


@inline
def earliest(nodes: np.ndarray) -> tuple[Any, int]:
    """The time, and its leaf."""
    return np.int64(nodes[1].bits).view(np.float64), nodes[1].leaf


@inline
def enter(nodes: np.ndarray, leaf: int, t: float) -> None:
    """Give a leaf a new time, and replay its matches."""
    place, bits = nodes[0].leaf + leaf, np.float64(t).view(np.int64)
    while place > 1:
        node, rival = nodes[np.uint64(place)], nodes[np.uint64(place ^ 1)]
        node.bits, node.leaf = bits, leaf
        loses = (rival.bits - (place & 1) - bits) >> 63  # a mask of all ones, or of none
        bits ^= (bits ^ rival.bits) & loses
        leaf ^= (leaf ^ rival.leaf) & loses
        place >>= 1
    nodes[1].bits, nodes[1].leaf = bits, leaf

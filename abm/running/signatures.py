"""A number for each agent that stands for all that its pulls depend on.

Randomness is keyed by name, so an agent's pulls depend only on the agent itself and on what lies
upstream: those whom it observes, those whom they observe, and so on. Two agents of two variants
that have the same signature therefore make the same pulls. Of a neighbour that publishes nothing,
only its name and context count. Signatures are hashes of 64 bits.
"""

import numpy as np

from freeriding.cache import cached
from freeriding.model.keys import mix
from freeriding.model.town import Town


def signatures(town: Town, own: np.ndarray) -> np.ndarray:
    """For the agents and then the channels. `own` has a row of integers that defines each agent.

    Its first column must tell the agents of one town apart.
    """
    from scipy.sparse import csgraph, csr_array  # slow to import, and a single run needs none

    links, first = town.links, town.first
    # A link to a silent agent is a part of its observer, and leads no further upstream.
    delivers = town.delivers()
    own = np.column_stack([own, _silent(own[:, 0].copy(), _rows(links), delivers)])
    if not delivers.all():
        links = links.compress(delivers)
        first = np.searchsorted(links["observer"], np.arange(len(first)))
    if town.channels:  # A channel is one more node, which observes its members.
        sizes = list(map(len, town.channels))
        posts = np.zeros(sum(sizes), links.dtype)
        posts["observer"] = np.repeat(len(own) + np.arange(len(sizes)), sizes)
        posts["observed"] = np.concatenate(town.channels)
        links, first = np.append(links, posts), np.append(first, len(links) + np.cumsum(sizes))
    nodes = len(first) - 1
    graph = csr_array((np.ones(len(links)), links["observed"].copy(), first), (nodes, nodes))
    _, circles = csgraph.connected_components(graph, connection="strong")
    return _hashed(own, _rows(links), circles)


def _rows(links: np.ndarray) -> np.ndarray:
    """Each as an observer, an observed and the terms."""
    return links.view(np.int64).reshape(-1, links.itemsize // 8)


@cached(nogil=True)
def _silent(identities: np.ndarray, links: np.ndarray, delivers: np.ndarray) -> np.ndarray:
    """For each agent, a hash of its links that deliver nothing."""
    found = np.zeros(len(identities), np.int64)
    for e, link in enumerate(links):
        if not delivers[e]:
            found[link[0]] += _fold(identities[link[1]], link[2])
    return found


@cached(nogil=True)
def _hashed(own: np.ndarray, links: np.ndarray, circles: np.ndarray) -> np.ndarray:
    """Agents that observe each other, directly or not, have one number in `circles`.

    They stand or fall together, so a circle is hashed whole, and then takes in the circles that
    it observes.
    """
    itself = np.zeros(len(circles), np.int64)
    for i in range(len(own)):
        for value in own[i]:
            itself[i] = _fold(itself[i], value)
    for link in links:
        if link[0] >= len(own):
            itself[link[0]] += mix(itself[link[1]], 1)

    inside, terms = np.zeros(len(circles), np.int64), np.zeros(len(links), np.int64)
    for i in range(len(circles)):
        inside[circles[i]] += mix(itself[i], 2)
    for e, link in enumerate(links):
        terms[e] = _fold(mix(itself[link[0]], 3), itself[link[1]])
        for value in link[2:]:
            terms[e] = _fold(terms[e], value)
        inside[circles[link[0]]] += terms[e]

    # No path between circles returns, so each pass settles the next circle along every path.
    whole = inside
    while True:
        deeper = inside.copy()
        for e, link in enumerate(links):
            if circles[link[0]] != circles[link[1]]:
                deeper[circles[link[0]]] += _fold(terms[e], whole[circles[link[1]]])
        if (deeper == whole).all():
            break
        whole = deeper
    for i in range(len(circles)):
        itself[i] = _fold(itself[i], whole[circles[i]])
    return itself


@cached
def _fold(so_far: int, value: int) -> int:
    return mix(so_far ^ mix(value, 1), 1)

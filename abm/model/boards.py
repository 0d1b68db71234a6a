"""Who observes whom once boards are seen through.

A board stands for an edge from each of its readers to each of its members. For a reader that
only pools, those edges stay folded as one to each *channel*: the members on the same terms.
"""

from typing import Any, NamedTuple

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.model.network import DEFAULT_TERMS, EDGE, MESSAGES, TERMS, in_order

ROUTE_BYTES = 300  # at the peak


class Routes(NamedTuple):
    edges: np.ndarray  # muted ones too; with n agents, an `observed` of n + c is channel c
    channels: list[np.ndarray]  # each one's members, in name order


def through_boards(edges: np.ndarray, names: Any, needs: np.ndarray, pools: np.ndarray) -> Routes:
    """An agent that needs nothing gets no routes through a board, since it would use none."""
    n, observer = len(names), edges["observer"]
    posts, own = edges.compress(observer >= n), edges.compress(observer < n)
    is_read = own["observed"] >= n
    reads, direct = own.compress(is_read & (needs != 0)[own["observer"]]), own.compress(~is_read)
    if not len(reads):
        return Routes(direct, [])

    # With a second route, a pull could arrive twice, which only single edges can rule out.
    routes_out = np.bincount(own["observer"][own["sees"] != 0], minlength=n)
    folded = (pools & (needs & MESSAGES == 0) & (routes_out <= 1))[reads["observer"]]
    single = _join(reads.compress(~folded), posts)
    routes, channels = [direct, single.compress(single["observer"] != single["observed"])], []
    if folded.any():
        _, first, channel = np.unique(posts[["observer", *TERMS]], True, True)
        channels = [posts["observed"][channel == c] for c in range(len(first))]
        summaries = posts[first]
        summaries["observed"] = n + np.arange(len(first))
        pooled = _join(reads[folded], summaries)
        only_member = np.array([each[0] if len(each) == 1 else -1 for each in channels], int)
        routes.append(pooled[pooled["observer"] != only_member[pooled["observed"] - n]])
    return Routes(_once(in_order(np.concatenate(routes)), names, needs), channels)


def single_routes(edges: np.ndarray, names: Any, needs: np.ndarray) -> np.ndarray:
    """The routes with no channels: one edge for each agent that is seen."""
    return through_boards(edges, names, needs, np.zeros(len(names), bool)).edges


def _join(reads: np.ndarray, posts: np.ndarray) -> np.ndarray:
    """Each pair of hops that meet at a board, on the terms of both."""
    begin, end = (
        np.searchsorted(posts["observer"], reads["observed"], side) for side in ("left", "right")
    )
    counts = end - begin
    checks.fits_in_memory(
        f"A board that stands for {counts.sum():,} edges",
        counts.sum() * ROUTE_BYTES,
        "Use fewer readers, or a policy that pools, as UCB(listen=True) does.",
    )
    routes = np.repeat(reads, counts)
    second = posts.take(np.arange(len(routes)) + np.repeat(end - counts.cumsum(), counts))
    routes["observed"] = second["observed"]
    routes["sees"] &= second["sees"]
    routes["delay"] += second["delay"]
    routes["since"] = np.maximum(routes["since"], second["since"])
    routes["until"] = np.minimum(routes["until"], second["until"])
    return routes


def _once(routes: np.ndarray, names: Any, needs: np.ndarray) -> np.ndarray:
    """One route for each pair. Those that are not muted come first, and must agree."""
    again = np.flatnonzero((np.diff(routes["observer"]) | np.diff(routes["observed"])) == 0) + 1
    if not again.size:
        return routes
    terms = routes[list(TERMS)].copy()
    terms["sees"] &= needs[routes["observer"]] | ~MESSAGES  # They matter only to their readers.
    clashes = again[(routes["sees"][again] != 0) & (terms[again] != terms[again - 1])]
    if clashes.size:
        one, (before, after) = routes[clashes[0]], terms[clashes[0] - 1 : clashes[0] + 1]
        term = next(term for term in TERMS if before[term] != after[term])
        raise FreeridingError(
            f"{names[one['observer']]} observes {names[one['observed']]} by two routes that differ "
            f"in {term}. Give them the same terms, or remove one."
        )
    return np.delete(routes, again)


def new_posts(edges: np.ndarray, count: int, agents: Any) -> np.ndarray:
    """The edges to add to those of `count` agents, so that these post on each board they read.

    A new member posts on the terms of the board's first member by name.
    """
    reads = edges[np.isin(edges["observer"], agents) & (edges["observed"] >= count)]
    posts = edges[edges["observer"] >= count][::-1].tolist()
    terms = {board: rest for board, _, *rest in posts}
    members = {post[:2] for post in posts}
    new = [
        (board, reader, *terms.get(board, DEFAULT_TERMS))
        for reader, board, *_ in reads.tolist()
        if (board, reader) not in members
    ]
    return np.array(new, EDGE)

"""Who sits in which block, and what each block reads, when everyone pulls once a round."""

import functools
from typing import NamedTuple

import numpy as np

from freeriding.engines.kernels import BLOCK
from freeriding.engines.pulls import COHORT
from freeriding.network import ACTIONS, REWARDS
from freeriding.town import Town

# The agent in `slot` reads the seat `origin`, which is its neighbour number `source`. Or it reads
# the channel `origin`, and `source` says whether its own pulls are there too.
LINK = np.dtype([(name, "u4") for name in ("slot", "origin", "source")])
# A pull made in round s, from `since` to `until`, is delivered in round s + lag.
TERMS = "to_channels", "sees", "lag", "since", "until"
# links[first:last], which have the same terms
BUNDLE = np.dtype([(name, "i8") for name in ("first", "last", *TERMS)])
# seats[first:last], and the ranges of bundles that they read in later rounds and in their first
GROUP = np.dtype(
    [("cohort", COHORT), ("first", "i8"), ("last", "i8")]
    + [(name, "i8", 2) for name in ("bundles", "backlog")]
)
FEED = np.dtype([("seat", "u4"), ("channel", "u4")])


class Plan(NamedTuple):
    blocks: np.ndarray
    bundles: np.ndarray
    links: np.ndarray
    feeds: np.ndarray


class Seating:
    def __init__(self, town: Town, cohorts: np.ndarray) -> None:
        self.town, self.size = town, len(cohorts)
        kinds, self.kind = np.unique(cohorts.view(f"V{COHORT.itemsize}"), return_inverse=True)
        self.kinds = kinds.view(COHORT)  # as bytes, they sort many times faster
        self.copies = max(1, BLOCK * len(self.kinds) // self.size)  # enough to fill the blocks

        links, observer = town.links, town.links["observer"]
        to_channels = links["observed"] >= self.size
        number = np.arange(len(links)) - town.first[observer]
        lag = np.minimum(links["delay"], town.horizon).astype(np.int64) + 1
        delivers = np.flatnonzero((links["sees"] & (ACTIONS | REWARDS) != 0) & (lag < town.horizon))
        late = delivers[town.joins[observer[delivers]] > 1]
        columns = {
            "observer": observer,
            "observed": links["observed"],
            "number": number,
            "source": np.where(to_channels, town.reads_itself(), number),
            "to_channels": to_channels,
            "sees": links["sees"],
            "lag": lag,
            "since": np.ceil(links["since"].clip(1, town.horizon)).astype(np.int64),
            "until": links["until"].clip(0, town.horizon).astype(np.int64),
        }
        # A newcomer's links are listed twice, since it reads its backlog in another order.
        chosen = np.concatenate([delivers, late])
        self.routes = {name: column[chosen] for name, column in columns.items()}
        self.routes["backlog"] = np.arange(len(chosen)) >= len(delivers)

        waits = town.joins[observer[late]]
        self.memory = int(
            np.maximum(lag[delivers].max(initial=0), waits[waits <= town.horizon].max(initial=0))
        )
        self.bytes = len(chosen) * 200
        self.plan = functools.cache(self._plan)

    def _plan(self, copies: int) -> tuple[np.ndarray, Plan]:
        """The rows in the order of their seats, and the plan for that many copies."""
        kind = np.tile(self.kind, copies)
        order = np.argsort(kind, kind="stable")
        kind, seat = kind[order], np.argsort(order).reshape(copies, self.size)
        slot = (np.arange(len(kind)) - np.searchsorted(kind, kind)) % BLOCK
        first = np.flatnonzero(slot == 0)
        blocks = np.zeros(len(first), GROUP)
        blocks["cohort"] = self.kinds[kind[first]]
        blocks["first"], blocks["last"] = first, [*first[1:], len(kind)]

        # Channels are numbered on from the agents, so one table gives the origin of any link.
        channel = np.arange(copies * len(self.town.channels)).reshape(copies, -1)
        observer = seat[:, self.routes["observer"]].ravel()
        origin = np.hstack([seat, channel])[:, self.routes["observed"]].ravel()
        routes = {name: np.tile(column, copies) for name, column in self.routes.items()}
        reader = 2 * (np.cumsum(slot == 0) - 1)[observer] + routes["backlog"]
        # An agent's pulls come by time and then by name. Its block's agents take turns, so that
        # one sum need not wait for the last.
        queue = np.lexsort(
            (routes["number"], np.where(routes["backlog"], 0, -routes["lag"]), reader)
        )
        links = np.zeros(len(queue), LINK)
        links["slot"], links["origin"] = slot[observer[queue]], origin[queue]
        links["source"] = routes["source"][queue]

        terms = {name: routes[name][queue] for name in TERMS}
        differs = [np.diff(column, prepend=-1) != 0 for column in (reader[queue], *terms.values())]
        first = np.flatnonzero(np.any(differs, axis=0))
        bundles = np.zeros(len(first), BUNDLE)
        bundles["first"], bundles["last"] = first, np.append(first, len(queue))[1:]
        for name, column in terms.items():
            bundles[name] = column[first]
        ranges = bounds(reader[queue[first]], 2 * len(blocks))
        blocks["bundles"], blocks["backlog"] = ranges[::2], ranges[1::2]

        members = np.concatenate([np.empty(0, np.int64), *self.town.channels])
        feeds = np.zeros(copies * len(members), FEED)
        feeds["seat"] = seat[:, members].ravel()
        feeds["channel"] = channel.repeat([len(c) for c in self.town.channels], axis=1).ravel()
        return order, Plan(blocks, bundles, links, feeds)


def bounds(owners: np.ndarray, n: int) -> np.ndarray:
    """Where each owner's rows begin and end, among rows sorted by their owners."""
    first = np.searchsorted(owners, np.arange(n + 1))
    return np.column_stack([first[:-1], first[1:]])

"""Who sits in which block, and what each block reads, when everyone pulls once a round."""

from typing import NamedTuple

import numpy as np

from freeriding.engines.kernels import SLOTS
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
BLOCK = np.dtype(
    [("cohort", COHORT), ("first", "i8"), ("last", "i8")]
    + [(name, "i8", 2) for name in ("bundles", "backlog")]
)
FEED = np.dtype([("seat", "u4"), ("channel", "u4")])
ROUTE_BYTES = 200  # at the peak, while a plan is made

Columns = dict[str, np.ndarray]


class Plan(NamedTuple):
    rows: np.ndarray  # who is in each seat
    blocks: np.ndarray
    bundles: np.ndarray
    links: np.ndarray
    feeds: np.ndarray


def routes_of(town: Town) -> tuple[Columns, int]:
    """The links that deliver pulls, and how many rounds back they ever read.

    A newcomer's links are listed again, for its backlog.
    """
    links, observer = town.links, town.links["observer"]
    to_channels = links["observed"] >= len(town.names)
    number = (np.arange(len(links)) - town.first[observer]).astype(np.int32)
    lag = np.minimum(links["delay"], town.horizon).astype(np.int64) + 1
    joins = town.joins[observer]
    columns = {name: links[name].astype(np.int32) for name in ("observer", "observed", "sees")} | {
        "to_channels": to_channels,
        "number": number,
        "source": np.where(to_channels, town.reads_itself(), number),
        "lag": lag,
        "since": np.ceil(links["since"].clip(1, town.horizon)).astype(np.int64),
        "until": links["until"].clip(0, town.horizon).astype(np.int64),
    }
    shows = links["sees"] & (ACTIONS | REWARDS) != 0
    usual = np.flatnonzero(shows & (lag < town.horizon) & (joins <= town.horizon))
    chosen = np.concatenate([usual, usual[joins[usual] > 1]])
    routes = {name: column[chosen] for name, column in columns.items()}
    routes["backlog"] = np.arange(len(chosen)) >= len(usual)
    return routes, int(np.maximum(lag, joins - 1)[usual].max(initial=0))


def plan(
    cohorts: np.ndarray,
    leader: np.ndarray,
    routes: Columns,
    channels: list[np.ndarray],
    copies: int,
) -> Plan:
    """For some copies of a town. Each agent has a cohort, whose first member is its leader."""
    rows = np.argsort(np.tile(leader, copies), kind="stable")
    seat = np.argsort(rows).reshape(copies, -1)
    seated = leader[rows % len(leader)]
    slot = (np.arange(len(rows)) - np.searchsorted(seated, seated)) % SLOTS
    blocks = _runs(slot == 0, BLOCK)
    blocks["cohort"] = cohorts[seated[blocks["first"]]]

    # Channels are numbered on from the agents, so one table gives the origin of any link.
    channel = np.arange(copies * len(channels)).reshape(copies, -1)
    origin = np.hstack([seat, channel])[:, routes["observed"]].ravel()
    observer = seat[:, routes["observer"]].ravel()
    copied = {
        name: np.broadcast_to(column, (copies, len(column))).ravel()
        for name, column in routes.items()
    }
    copied |= {
        "origin": origin,
        "slot": slot[observer],
        "block": np.cumsum(slot == 0)[observer] - 1,
    }
    return Plan(rows, blocks, *_bundle(blocks, copied), _feeds(channels, seat, channel))


def _bundle(blocks: np.ndarray, routes: Columns) -> tuple[np.ndarray, np.ndarray]:
    """The bundles and their links, in the order of delivery. Tells each block which are its own."""
    reader = 2 * routes["block"] + routes["backlog"]
    # An agent's pulls come by time and then by name, and a backlog is read a round at a time.
    # The agents of a block take turns, so that no sum waits for its last term.
    # Those who pool may take them in any order, so their spans are brought together.
    pools, age = blocks["cohort"]["pools"][routes["block"]], routes["lag"] * ~routes["backlog"]
    order = np.lexsort(
        (routes["number"], pools * routes["since"], pools * routes["until"], -age, reader)
    )
    links = np.zeros(len(order), LINK)
    for name in "slot", "origin", "source":
        links[name] = routes[name][order]

    terms = {name: routes[name][order] for name in TERMS}
    changes = [np.diff(column, prepend=-1) != 0 for column in (reader[order], *terms.values())]
    bundles = _runs(np.any(changes, axis=0), BUNDLE)
    for name, column in terms.items():
        bundles[name] = column[bundles["first"]]
    ranges = bounds(reader[order[bundles["first"]]], 2 * len(blocks))
    blocks["bundles"], blocks["backlog"] = ranges[::2], ranges[1::2]
    return bundles, links


def _feeds(channels: list[np.ndarray], seat: np.ndarray, channel: np.ndarray) -> np.ndarray:
    members = np.concatenate([np.empty(0, np.int64), *channels])
    feeds = np.zeros(len(seat) * len(members), FEED)
    feeds["seat"] = seat[:, members].ravel()
    feeds["channel"] = channel.repeat(list(map(len, channels)), axis=1).ravel()
    return feeds


def _runs(begins: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A record with `first` and `last` for each run, given a flag on each item that begins one."""
    edges = np.append(np.flatnonzero(begins), len(begins))
    runs = np.zeros(len(edges) - 1, dtype)
    runs["first"], runs["last"] = edges[:-1], edges[1:]
    return runs


def bounds(owners: np.ndarray, n: int) -> np.ndarray:
    """Where each owner's rows begin and end, among rows sorted by their owners."""
    first = np.searchsorted(owners, np.arange(n + 1))
    return np.column_stack([first[:-1], first[1:]])

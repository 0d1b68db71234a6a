"""The compiled clock for a town in which everyone pulls once a round."""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, njit, types

from freeriding.engines.pulls import (
    BOOKS,
    INT,
    SUM,
    Books,
    add,
    gather,
    hand_over,
    inline,
    pull,
    shown,
)
from freeriding.jit.pointers import call_at, object_at
from freeriding.network import ACTIONS, REWARDS
from freeriding.town import Town

SPAN = 63  # rounds that an upstream agent runs ahead, at the most
LOG_ENTRIES = 2**20  # …and fewer in a large town, so that the log stays small
LEVELS = 8  # how far down the graph agents run ahead; the rest keep in step

ENTRY = np.dtype([("arm", "i8"), ("reward", "f8")])  # the arm is −1 if it was not published
# A pull made in round s, from `since` to `until`, by the agent `offset` rows on, is delivered in
# round s + lag. Links lie in that order of delivery, and `by_name` leads to them in name order.
LINK = np.dtype(
    [(name, "i4") for name in ("offset", "source", "sees", "by_name")]
    + [(name, "i8") for name in ("lag", "since", "until")]
)
# The same for a channel, which may hold the reader's own pulls too
TAP = np.dtype([(name, "i8") for name in ("channel", "itself", "lag", "since", "until")])
# Where an agent's links, taps and feeds begin and end, and its copy's first channel
SEAT = np.dtype([(name, "i8", 2) for name in ("links", "taps", "feeds")] + [("channels", "i8")])
GROUP = np.dtype([("kernel", "i8"), ("first", "i8"), ("last", "i8")])  # of order[first:last]


class World(NamedTuple):
    books: Books
    seats: np.ndarray
    links: np.ndarray
    taps: np.ndarray
    feeds: np.ndarray  # the channels that agents publish to
    order: np.ndarray
    log: np.ndarray  # the latest rounds' pulls, in a ring whose length is a power of two
    channels: np.ndarray  # the same for each channel, by arm; one more sum counts as its round


WORLD = types.NamedTuple(
    [
        *(BOOKS, from_dtype(SEAT)[::1], from_dtype(LINK)[::1], from_dtype(TAP)[::1], INT[::1]),
        *(INT[::1], from_dtype(ENTRY)[:, ::1], from_dtype(SUM)[:, :, ::1]),
    ],
    World,
)
ADVANCE = types.FunctionType(INT(WORLD, INT, INT, INT, INT))

# `advance` is a template: a copy is compiled for each class of policy, with these set.
SUBJECT: Any = None
RNG: Any = None
POOLS = False


def advance(world: World, first: int, last: int, start: int, end: int) -> int:
    """Play the rounds from `start` to `end` for each agent of a group, one after another."""
    books = world.books
    for place in range(first, last):
        i = np.uint64(world.order[place])  # unsigned, so that numba need not wrap it round
        agent, seat = books.agents[i], world.seats[i]
        policy = object_at(SUBJECT, agent.policy)
        books.place[0] = i
        for t in range(max(start, agent.joins), min(end, agent.leaves) + 1):
            books.place[1] = t
            if POOLS:  # a constant, so numba types only the branch that is taken
                if agent.needs:
                    _gather(world, i, t, t == agent.joins)
                    hand_over(books, policy, i)
            elif agent.needs:
                _deliver(world, policy, i, t, t == agent.joins)
            arm, reward, published = pull(books, policy, RNG, i, t - agent.joins + 1, t)
            entry = _logged(world, i, 0, t)
            entry.arm, entry.reward = arm if published else -1, reward
            if published:
                for feed in range(seat.feeds[0], seat.feeds[1]):
                    _post(
                        world.channels[seat.channels + world.feeds[feed], t % len(world.log)],
                        t,
                        entry,
                    )
    return 0


@inline
def _logged(world: World, i: Any, offset: int, t: int) -> Any:
    return world.log[np.uint64(t & (len(world.log) - 1)), np.uint64(np.int64(i) + offset)]


@inline
def _deliver(world: World, policy: Any, i: Any, t: int, is_new: bool) -> None:
    """One pull along each link; or, to a newcomer, all that it missed."""
    seat = world.seats[i]
    for missed in range(1, t if is_new else 2):
        for e in range(seat.links[0], seat.links[1]):
            link = world.links[np.uint64(world.links[e].by_name if is_new else e)]
            made = missed if is_new else t - link.lag
            if link.since <= made <= min(link.until, t - link.lag):
                entry = _logged(world, i, link.offset, made)
                if entry.arm >= 0:
                    policy.observe(shown(link, entry, made))


@inline
def _gather(world: World, i: Any, t: int, is_new: bool) -> None:
    """The same, summed by arm. Order does not matter, so a newcomer replays each round."""
    books, seat = world.books, world.seats[i]
    for now in range(1 if is_new else t, t + 1):
        for e in range(seat.links[0], seat.links[1]):
            link = world.links[np.uint64(e)]
            if link.since <= now - link.lag <= link.until:
                entry = _logged(world, i, link.offset, now - link.lag)
                if entry.arm >= 0:
                    gather(books, entry.arm, 1, entry.reward, 0.0)
        for e in range(seat.taps[0], seat.taps[1]):
            tap = world.taps[e]
            made = now - tap.lag
            sums = world.channels[seat.channels + tap.channel, made % len(world.log)]
            own = _logged(world, i, 0, made)
            if tap.since <= made <= tap.until and sums[-1].count == made:
                for arm in range(len(sums) - 1):
                    gather(books, arm, sums[arm].count, sums[arm].total, sums[arm].error)
                if tap.itself and made >= books.agents[i].joins and own.arm >= 0:
                    gather(books, own.arm, -1, -own.reward, 0.0)


@inline
def _post(sums: np.ndarray, t: int, entry: Any) -> None:
    if sums[-1].count != t:
        for arm in range(len(sums)):
            sums[arm].count, sums[arm].total, sums[arm].error = 0, 0.0, 0.0
        sums[-1].count = t
    add(sums[entry.arm], 1, entry.reward, 0.0)


@njit(cache=True, nogil=True, _nrt=False)
def _play(world: World, groups: np.ndarray, upstream: int, span: int, start: int, end: int) -> None:
    """Each of the first `upstream` groups observes only earlier ones, so it can run ahead alone.

    The rest may observe each other, and keep in step.
    """
    for first in range(start, end + 1, span):
        last = min(first + span - 1, end)
        for group in groups[:upstream]:
            call_at(group.kernel, ADVANCE, (world, group.first, group.last, first, last))
        if upstream < len(groups):
            for t in range(first, last + 1):
                for group in groups[upstream:]:
                    call_at(group.kernel, ADVANCE, (world, group.first, group.last, t, t))


class Schedule:
    """Who plays when, and what each reads from the log."""

    def __init__(self, town: Town, kernels: np.ndarray) -> None:
        n, links = len(town.names), town.links
        lag = np.minimum(links["delay"], town.horizon).astype(np.int64) + 1
        delivers = (links["sees"] & (ACTIONS | REWARDS) != 0) & (lag < town.horizon)
        self.seats = np.zeros(n, SEAT)
        self.links = self._links(town, lag, delivers & (links["observed"] < n))
        self.taps = self._taps(town, lag, delivers & (links["observed"] >= n))
        members = np.concatenate([np.empty(0, np.int64), *town.channels])
        channel = np.repeat(np.arange(len(town.channels)), [len(c) for c in town.channels])
        self.feeds = channel[np.argsort(members, kind="stable")]
        self.seats["feeds"] = bounds(np.sort(members), n)

        observers = np.concatenate([links["observer"][delivers], n + channel])
        observed = np.concatenate([links["observed"][delivers], members])
        level = _levels(n + len(town.channels), observers, observed)[:n]
        kinds, group = np.unique(np.column_stack([level, kernels]), axis=0, return_inverse=True)
        self.groups = [(kernel, np.flatnonzero(group == g)) for g, (_, kernel) in enumerate(kinds)]
        self.upstream = np.count_nonzero(kinds[:, 0] < LEVELS)
        self.span = min(SPAN, max(1, LOG_ENTRIES // n)) if self.upstream else 1

        joins = town.joins[links["observer"][delivers]]
        memory = np.maximum(lag[delivers], joins * (joins <= town.horizon)).max(initial=0)
        self.ring = 1 << int(self.span + memory - 1).bit_length()
        self.channels = len(town.channels), self.ring, len(town.arm_names) + 1
        self.bytes = n * self.ring * ENTRY.itemsize + np.prod(self.channels) * SUM.itemsize

    def _links(self, town: Town, lag: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        edges, links = town.links[chosen], _spans(town, lag, chosen, LINK)
        observer, observed = edges["observer"], edges["observed"]
        links["offset"], links["sees"] = observed - observer, edges["sees"]
        links["source"] = np.flatnonzero(chosen) - town.first[observer]
        # The log holds nothing true of rounds in which an agent is absent.
        links["since"] = np.maximum(links["since"], town.joins[observed])
        links["until"] = np.minimum(links["until"], town.leaves[observed])
        order = np.lexsort((-links["lag"], observer))
        links = links[order]
        links["by_name"][order] = np.arange(len(order))
        self.seats["links"] = bounds(observer, len(town.names))
        return links

    def _taps(self, town: Town, lag: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        edges, taps = town.links[chosen], _spans(town, lag, chosen, TAP)
        taps["channel"] = edges["observed"] - len(town.names)
        taps["itself"] = town.reads_itself()[chosen]
        self.seats["taps"] = bounds(edges["observer"], len(town.names))
        return taps

    def begin(self, books: Books, copies: int) -> Any:
        """A function that plays all the copies from one time to another."""
        copy = np.arange(copies)[:, None]
        seats = np.tile(self.seats, (copies, 1))
        seats["channels"] = copy * self.channels[0]
        rows = [(copy * len(self.seats) + members).ravel() for _, members in self.groups]
        ends = np.cumsum([0, *map(len, rows)])
        groups = np.array([(k, *ends[g : g + 2]) for g, (k, _) in enumerate(self.groups)], GROUP)
        log = np.zeros(
            (self.ring, seats.size + 4), ENTRY
        )  # padded, so that rounds share no cache set
        channels = np.zeros((copies * self.channels[0], *self.channels[1:]), SUM)
        world = World(
            books,
            seats.ravel(),
            self.links,
            self.taps,
            self.feeds,
            np.concatenate(rows),
            log,
            channels,
        )
        return lambda start, end: _play(world, groups, self.upstream, self.span, start + 1, end)


def bounds(owners: np.ndarray, n: int) -> np.ndarray:
    """Where each agent's rows begin and end, among rows sorted by their owners."""
    first = np.searchsorted(owners, np.arange(n + 1))
    return np.column_stack([first[:-1], first[1:]])


def _spans(town: Town, lag: np.ndarray, chosen: np.ndarray, dtype: np.dtype) -> np.ndarray:
    spans = np.zeros(np.count_nonzero(chosen), dtype)
    spans["lag"] = lag[chosen]
    spans["since"] = np.ceil(town.links["since"][chosen].clip(1, town.horizon))
    spans["until"] = town.links["until"][chosen].clip(0, town.horizon)
    return spans


def _levels(size: int, observers: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Each node's longest chain of observation, up to LEVELS, which any cycle reaches."""
    level = np.zeros(size, np.int64)
    for depth in range(LEVELS):
        level[observers[level[observed] >= depth]] = depth + 1
    return level

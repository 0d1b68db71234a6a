"""The compiled clock for a town with Poisson arrivals: one pull at a time, the earliest first."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, njit, types

from freeriding.engines.pulls import BOOKS, INT, Books, gather, hand_over, inline, pull, shown
from freeriding.engines.rounds import bounds
from freeriding.jit.pointers import call_at, object_at
from freeriding.network import ACTIONS, REWARDS
from freeriding.rng import ARRIVALS, next_arrival
from freeriding.town import Town

ENTRY = np.dtype([("t", "f8"), ("arm", "i8"), ("reward", "f8")])
# `read` counts the source's entries that the observer is past.
LINK = np.dtype(
    [(name, "i8") for name in ("row", "source", "sees", "read")]
    + [(name, "f8") for name in ("delay", "since", "until")]
)
SEAT = np.dtype([("links", "i8", 2), ("pulls", "i8"), ("written", "i8"), ("rate", "f8")])
ITEM = np.dtype([("t", "f8"), ("index", "i8")])  # of a heap


class World(NamedTuple):
    books: Books
    seats: np.ndarray
    links: np.ndarray
    log: np.ndarray  # each agent's latest published pulls, in a ring
    waiting: np.ndarray  # a heap of the links that hold a pull for the agent at work


class RingTooSmall(Exception):
    """Someone fell further behind than the log remembers. Arrivals have no bound to plan by."""


WORLD = types.NamedTuple(
    [
        BOOKS,
        from_dtype(SEAT)[::1],
        from_dtype(LINK)[::1],
        from_dtype(ENTRY)[:, ::1],
        from_dtype(ITEM)[::1],
    ],
    World,
)
ADVANCE = types.FunctionType(INT(WORLD, INT, types.float64))

# `advance` is a template: a copy is compiled for each class of policy, with these set.
SUBJECT: Any = None
RNG: Any = None
POOLS = False


def advance(world: World, i: int, t: float) -> int:
    """Deliver what is due to one agent, merged by time and then by name, and make its pull."""
    books, seat, heap = world.books, world.seats[i], world.waiting
    policy, ring = object_at(SUBJECT, books.agents[i].policy), world.log.shape[1] - 1
    books.place[0], books.place[1] = i, t
    size = 0
    for e in range(seat.links[0], seat.links[1]):
        made = _next_due(world, world.links[e], t)
        if made < math.inf:
            heap[size].t, heap[size].index = made, e
            size += 1
    for top in range(size // 2 - 1, -1, -1):
        _sink(heap, top, size)
    while size and heap[0].t < math.inf:
        link = world.links[heap[0].index]
        entry = world.log[link.row, link.read & ring]
        if link.since <= entry.t <= link.until:
            if POOLS:
                gather(books, entry.arm, 1, entry.reward, 0.0)
            else:
                policy.observe(shown(link, entry, entry.t))
        link.read += 1
        heap[0].t = _next_due(world, link, t)
        _sink(heap, 0, size)
    if POOLS:
        hand_over(books, policy, i)

    seat.pulls += 1
    arm, reward, published = pull(books, policy, RNG, i, seat.pulls, t)
    if published:
        entry = world.log[i, seat.written & ring]
        entry.t, entry.arm, entry.reward = t, arm, reward
        seat.written += 1
    return 0


@inline
def _next_due(world: World, link: Any, now: float) -> float:
    """When the link's oldest unread pull was made, or ∞ if none is due."""
    unread, ring = world.seats[link.row].written - link.read, world.log.shape[1]
    if unread > ring:
        raise RingTooSmall
    made = world.log[link.row, link.read & (ring - 1)].t
    return made if unread and made + link.delay < now else math.inf


@inline
def _sink(heap: np.ndarray, place: int, size: int) -> None:
    item = heap[place].t, heap[place].index
    while 2 * place + 1 < size:
        left, right = 2 * place + 1, min(2 * place + 2, size - 1)
        child = (
            right if (heap[right].t, heap[right].index) < (heap[left].t, heap[left].index) else left
        )
        least = heap[child].t, heap[child].index
        if not least < item:
            break
        heap[place].t, heap[place].index = least
        place = child
    heap[place].t, heap[place].index = item


@njit(cache=True, nogil=True, _nrt=False)
def _play(world: World, queue: np.ndarray, end: int) -> None:
    """`queue` is a heap of everyone's next arrivals. At first it holds the moments before them."""
    books = world.books
    while queue[0].t <= end:
        t, i = queue[0].t, queue[0].index
        agent, seat = books.agents[i], world.seats[i]
        if seat.pulls < 0:
            seat.pulls = 0
        else:
            call_at(agent.kernel, ADVANCE, (world, i, t))
        t = next_arrival(books.keys[i, ARRIVALS], seat.pulls + 1, t, seat.rate)
        queue[0].t = t if t <= agent.leaves else math.inf
        _sink(queue, 0, len(queue))


class Schedule:
    def __init__(self, town: Town, kernels: np.ndarray) -> None:
        n = len(town.names)
        delivers = (town.links["sees"] & (ACTIONS | REWARDS) != 0) & (
            town.links["delay"] < town.horizon
        )
        edges = town.links[delivers]
        self.links = np.zeros(len(edges), LINK)
        self.links["row"] = edges["observed"]
        self.links["source"] = np.flatnonzero(delivers) - town.first[edges["observer"]]
        for term in "sees", "delay", "since", "until":
            self.links[term] = edges[term]
        self.seats = np.zeros(n, SEAT)
        self.seats["links"], self.seats["rate"] = bounds(edges["observer"], n), town.rates
        self.seats["pulls"] = -1
        self.ring = 64

    @property
    def bytes(self) -> int:
        return len(self.seats) * self.ring * ENTRY.itemsize + self.links.nbytes

    def begin(self, books: Books, copies: int) -> Any:
        """A function that plays all the copies from one time to another."""
        copy = np.arange(copies)[:, None]
        seats, links = np.tile(self.seats, (copies, 1)), np.tile(self.links, (copies, 1))
        seats["links"] += copy[:, :, None] * len(self.links)
        links["row"] += copy * len(self.seats)
        log = np.zeros((seats.size, self.ring), ENTRY)
        waiting = np.zeros(np.diff(self.seats["links"]).max(), ITEM)
        world = World(books, seats.ravel(), links.ravel(), log, waiting)

        queue = np.zeros(seats.size, ITEM)
        queue["t"], queue["index"] = books.agents["joins"] - 1, np.arange(seats.size)
        queue.sort()  # a sorted array is a heap
        return lambda start, end: _play(world, queue, end)

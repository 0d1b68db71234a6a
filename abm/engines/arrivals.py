"""The compiled clock for a town with Poisson arrivals: one pull at a time, the earliest first."""

import math
from typing import Any, NamedTuple

import numpy as np

from freeriding.engines.pulls import (
    COHORT,
    UNPUBLISHED,
    Books,
    add,
    hand_over,
    inline,
    look_back,
    pooled_for,
    pull,
    send,
    shown,
)
from freeriding.engines.seating import bounds
from freeriding.network import ACTIONS, REWARDS
from freeriding.rng import ARRIVALS, next_arrival, stream
from freeriding.town import Town

TIME = np.float64
ENTRY = np.dtype([("t", "f8"), ("arm", "i8"), ("reward", "f8")])
# `read` counts the source's entries that the observer is past.
LINK = np.dtype(
    [(name, "i8") for name in ("row", "source", "sees", "read")]
    + [(name, "f8") for name in ("delay", "since", "until")]
)
# `next` is the number of the pull that is in the queue, and `written` counts the published ones.
AGENT = np.dtype(
    [("cohort", COHORT), ("links", "i8", 2), ("next", "i8"), ("written", "i8"), ("rate", "f8")]
)
ITEM = np.dtype([("t", "f8"), ("index", "i8")])  # of a heap


class World(NamedTuple):
    books: Books
    seats: np.ndarray
    agents: np.ndarray
    links: np.ndarray
    log: np.ndarray  # each agent's latest published pulls, in a ring
    queues: np.ndarray  # each copy's heap of next arrivals; at first, of the moments before them
    waiting: np.ndarray  # a heap of the links that hold a pull for the agent at work


class RingTooSmall(Exception):
    """Someone fell further behind than the log remembers. Arrivals have no bound to plan by."""


def play(world: World, start: int, end: int) -> None:
    """The arrivals after `start`, up to `end`."""
    for queue in world.queues:
        _play_copy(world, queue, end)


@inline
def _play_copy(world: World, queue: np.ndarray, end: int) -> None:
    books, desk = world.books, world.books.desk
    while queue[0].t <= end:
        t, i = queue[0].t, queue[0].index
        agent, seats = world.agents[i], world.seats[i : i + 1]
        if agent.next:
            desk.n, desk.t = agent.next, t
            _deliver(world, agent, seats, t)
            pull(books, agent.cohort, seats)
            if desk.moves[0].arm != UNPUBLISHED:
                entry = world.log[i, agent.written & (world.log.shape[1] - 1)]
                entry.t, entry.arm, entry.reward = t, desk.moves[0].arm, desk.moves[0].reward
                agent.written += 1
            look_back(books, agent.cohort, seats)
        agent.next += 1
        t = next_arrival(stream(seats[0].key, ARRIVALS), agent.next, t, agent.rate)
        queue[0].t = t if t <= agent.cohort.leaves else math.inf
        _sink(queue, 0, len(queue))


@inline
def _deliver(world: World, agent: Any, seats: np.ndarray, t: float) -> None:
    """What is due to one agent, merged by time and then by name."""
    books, heap, size = world.books, world.waiting, 0
    for e in range(agent.links[0], agent.links[1]):
        made = _next_due(world, world.links[e], t)
        if made < math.inf:
            heap[size].t, heap[size].index = made, e
            size += 1
    for top in range(size // 2 - 1, -1, -1):
        _sink(heap, top, size)
    while size and heap[0].t < math.inf:
        link = world.links[heap[0].index]
        entry = world.log[link.row, link.read & (world.log.shape[1] - 1)]
        if link.since <= entry.t <= link.until:
            if agent.cohort.pools:
                add(pooled_for(books, 0, entry.arm), 1.0, entry.reward)
            else:
                arm, reward = shown(link.sees, entry.arm, entry.reward)
                send(books.desk, agent.cohort, seats, (0, arm, link.source, reward, entry.t))
        link.read += 1
        heap[0].t = _next_due(world, link, t)
        _sink(heap, 0, size)
    hand_over(books, agent.cohort, seats)


@inline
def _next_due(world: World, link: Any, now: float) -> float:
    """When the link's oldest unread pull was made, or ∞ if none is due."""
    unread, ring = world.agents[link.row].written - link.read, world.log.shape[1]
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


class Schedule:
    def __init__(self, town: Town, cohorts: np.ndarray) -> None:
        shows = town.links["sees"] & (ACTIONS | REWARDS) != 0
        delivers = shows & (town.links["delay"] < town.horizon)
        edges = town.links[delivers]
        self.links = np.zeros(len(edges), LINK)
        self.links["row"] = edges["observed"]
        self.links["source"] = np.flatnonzero(delivers) - town.first[edges["observer"]]
        for term in "sees", "delay", "since", "until":
            self.links[term] = edges[term]
        self.agents = np.zeros(len(cohorts), AGENT)
        self.agents["cohort"], self.agents["rate"] = cohorts, town.rates
        self.agents["links"] = bounds(edges["observer"], len(cohorts))
        self.ring = 64
        self.fill = 1  # each pull is a block of its own, so there are no blocks to fill

    @property
    def bytes(self) -> int:
        return len(self.agents) * self.ring * ENTRY.itemsize + self.links.nbytes

    def begin(self, books: Books, seats: np.ndarray) -> World:
        """`seats` has a row for each copy."""
        copies, copy = len(seats), np.arange(len(seats))[:, None]
        agents, links = np.tile(self.agents, (copies, 1)), np.tile(self.links, (copies, 1))
        agents["links"] += copy[:, :, None] * len(self.links)
        links["row"] += copy * len(self.agents)
        log = np.zeros((seats.size, self.ring), ENTRY)
        waiting = np.zeros(np.diff(self.agents["links"]).max(), ITEM)

        queues = np.zeros(seats.shape, ITEM)
        queues["t"], queues["index"] = agents["cohort"]["joins"] - 1, seats["row"]
        queues.sort()  # a sorted array is a heap
        return World(books, seats.ravel(), agents.ravel(), links.ravel(), log, queues, waiting)

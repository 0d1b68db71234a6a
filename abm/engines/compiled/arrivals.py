"""The compiled clock for a town with Poisson arrivals: one pull at a time, the earliest first."""

import math
from typing import Any, NamedTuple

import numpy as np

from freeriding.engines.compiled.blocks import bounds
from freeriding.engines.compiled.kernels import UNPUBLISHED, inline, shown
from freeriding.engines.compiled.pulls import (
    COHORT,
    Accounts,
    add,
    hand_over,
    look_back,
    pooled_for,
    pull,
    send,
)
from freeriding.model.keys import ARRIVALS, next_arrival, stream
from freeriding.model.network import ACTIONS, REWARDS
from freeriding.model.town import Town

ENTRY = np.dtype([("t", "f8"), ("arm", "i8"), ("reward", "f8")])
# `read` counts the entries in the source's log that the observer has dealt with.
LINK = np.dtype(
    [(name, "i8") for name in ("row", "source", "sees", "read")]
    + [(name, "f8") for name in ("delay", "since", "until")]
)
# An agent's process of arrivals. `next` is the number of its pull that is in the queue, and
# `written` counts those that it has published.
PROCESS = np.dtype(
    [("cohort", COHORT), ("links", "i8", 2), ("next", "i8"), ("written", "i8"), ("rate", "f8")]
)
ITEM = np.dtype([("t", "f8"), ("index", "i8")])  # of a heap


class World(NamedTuple):
    accounts: Accounts
    agents: np.ndarray
    processes: np.ndarray
    links: np.ndarray
    log: np.ndarray  # each agent's latest published pulls, in a ring
    queues: np.ndarray  # each copy's heap of next arrivals, which starts with the times of joining
    waiting: np.ndarray  # a heap of the links that hold a pull for the agent at work


class RingTooSmall(Exception):
    """An observer fell further behind than the log remembers, so the run needs a longer log."""


def play(world: World, start: int, end: int) -> None:
    """The arrivals after `start`, up to `end`."""
    for queue in world.queues:
        _play_copy(world, queue, end)


@inline
def _play_copy(world: World, queue: np.ndarray, end: int) -> None:
    accounts, workspace = world.accounts, world.accounts.workspace
    while queue[0].t <= end:
        t, i = queue[0].t, queue[0].index
        process, agents = world.processes[i], world.agents[i : i + 1]
        if process.next:
            workspace.n, workspace.t = process.next, t
            _deliver(world, process, agents, t)
            pull(accounts, process.cohort, agents)
            if workspace.moves[0].arm != UNPUBLISHED:
                entry = world.log[i, process.written & (world.log.shape[1] - 1)]
                entry.t, entry.arm, entry.reward = (
                    t,
                    workspace.moves[0].arm,
                    workspace.moves[0].reward,
                )
                process.written += 1
            look_back(accounts, process.cohort, agents)
        process.next += 1
        t = next_arrival(stream(agents[0].key, ARRIVALS), process.next, t, process.rate)
        queue[0].t = t if t <= process.cohort.leaves else math.inf
        _sink(queue, 0, len(queue))


@inline
def _deliver(world: World, process: Any, agents: np.ndarray, t: float) -> None:
    """What is due to one agent, merged by time and then by name."""
    accounts, heap, size = world.accounts, world.waiting, 0
    for e in range(process.links[0], process.links[1]):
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
            if process.cohort.pools:
                add(pooled_for(accounts, 0, entry.arm), 1.0, entry.reward)
            else:
                arm, reward = shown(link.sees, entry.arm, entry.reward)
                send(
                    accounts.workspace,
                    process.cohort,
                    agents,
                    (0, arm, link.source, reward, entry.t),
                )
        link.read += 1
        heap[0].t = _next_due(world, link, t)
        _sink(heap, 0, size)
    hand_over(accounts, process.cohort, agents)


@inline
def _next_due(world: World, link: Any, now: float) -> float:
    """When the link's oldest unread pull was made, or ∞ if none is due."""
    unread, ring = world.processes[link.row].written - link.read, world.log.shape[1]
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
        self.processes = np.zeros(len(cohorts), PROCESS)
        self.processes["cohort"], self.processes["rate"] = cohorts, town.rates
        self.processes["links"] = bounds(edges["observer"], len(cohorts))
        self.ring = 64
        self.fill = 1  # each pull is a block of its own, so there are no blocks to fill

    @property
    def bytes(self) -> int:
        return len(self.processes) * self.ring * ENTRY.itemsize + self.links.nbytes

    def begin(self, accounts: Accounts, agents: np.ndarray) -> World:
        """`agents` has a row for each copy."""
        copies, copy = len(agents), np.arange(len(agents))[:, None]
        processes, links = np.tile(self.processes, (copies, 1)), np.tile(self.links, (copies, 1))
        processes["links"] += copy[:, :, None] * len(self.links)
        links["row"] += copy * len(self.processes)
        log = np.zeros((agents.size, self.ring), ENTRY)
        waiting = np.zeros(np.diff(self.processes["links"]).max(), ITEM)

        queues = np.zeros(agents.shape, ITEM)
        queues["t"], queues["index"] = processes["cohort"]["joins"] - 1, agents["row"]
        queues.sort()  # a sorted array is a heap
        return World(
            accounts, agents.ravel(), processes.ravel(), links.ravel(), log, queues, waiting
        )

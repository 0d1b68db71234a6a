"""The compiled clock for a town in which everyone pulls once a round."""

import functools
from typing import Any, NamedTuple

import numpy as np

from freeriding.engines import seating
from freeriding.engines.kernels import SLOTS
from freeriding.engines.pulls import (
    COHORT,
    SUM,
    UNPUBLISHED,
    Books,
    add,
    gather,
    hand_over,
    inline,
    look_back,
    pull,
    send,
    shown,
)
from freeriding.town import Town

TIME = np.int64
PULL_BYTES = 12  # in the log, at the most


class World(NamedTuple):
    books: Books
    plan: seating.Plan
    seats: np.ndarray
    # Each seat's pulls of the latest rounds, in a ring. Links read them at random, and all else
    # waits for the arm, so the arms are kept apart and small.
    arms: np.ndarray
    rewards: np.ndarray
    channels: np.ndarray  # the same for each channel, summed by arm


def play(world: World, start: int, end: int) -> None:
    """The rounds after `start`, up to `end`."""
    books, desk = world.books, world.books.desk
    for t in range(start + 1, end + 1):
        now = _ring(world, t)
        for block in world.plan.blocks:
            cohort, own = block.cohort, slice(block.first, block.last)
            seats, arms, rewards = world.seats[own], world.arms[now, own], world.rewards[now, own]
            if cohort.joins <= t <= cohort.leaves:
                desk.n, desk.t = t - cohort.joins + 1, t
                _deliver(world, block, seats, t)
                pull(books, cohort, seats)
                for slot in range(len(seats)):
                    arms[slot], rewards[slot] = desk.moves[slot].arm, desk.moves[slot].reward
                look_back(books, cohort, seats)
            elif 0 < t - cohort.leaves <= len(world.arms):  # or the ring would repeat its pulls
                arms[:] = UNPUBLISHED
        _post(world, now)


@inline
def _ring(world: World, t: int) -> Any:
    return np.uint64(t & (len(world.arms) - 1))  # unsigned, so that numba need not wrap it round


@inline
def _deliver(world: World, block: Any, seats: np.ndarray, t: int) -> None:
    """One round's pull along each link; or, to newcomers, all that they missed."""
    is_new = t == block.cohort.joins
    first, last = block.backlog if is_new else block.bundles
    for missed in range(1, t if is_new else 2):
        for bundle in world.plan.bundles[first:last]:
            made = missed if is_new else t - bundle.lag
            if bundle.since <= made <= min(bundle.until, t - bundle.lag):
                _follow(world, block, seats, bundle, made)
    hand_over(world.books, block.cohort, seats)


@inline
def _follow(world: World, block: Any, seats: np.ndarray, bundle: Any, made: int) -> None:
    """Pass on the pulls of round `made`. An error of −0.0 adds nothing, so it costs nothing."""
    books, then = world.books, _ring(world, made)
    arms, rewards = world.arms[then], world.rewards[then]
    links = world.plan.links[bundle.first : bundle.last]
    if bundle.to_channels:
        for link in links:
            for pooled in world.channels[then, link.origin]:
                gather(books, link.slot, pooled.arm, pooled.count, pooled.total, pooled.error)
            own = block.first + link.slot
            if link.source and arms[own] != UNPUBLISHED:
                gather(books, link.slot, arms[own], -1.0, -rewards[own], -0.0)
    elif block.cohort.pools:
        for link in links:
            if arms[link.origin] != UNPUBLISHED:
                gather(books, link.slot, arms[link.origin], 1.0, rewards[link.origin], -0.0)
    else:
        for link in links:
            if arms[link.origin] != UNPUBLISHED:
                arm, reward = shown(bundle.sees, arms[link.origin], rewards[link.origin])
                send(books.desk, block.cohort, seats, (link.slot, link.source, arm, reward, made))


@inline
def _post(world: World, now: Any) -> None:
    """Sum a round's pulls for each channel."""
    channels, arms, rewards = world.channels[now], world.arms[now], world.rewards[now]
    for channel in range(len(channels)):
        for arm, pooled in enumerate(channels[channel]):
            pooled.arm, pooled.count, pooled.total, pooled.error = arm, 0.0, 0.0, 0.0
    for feed in world.plan.feeds:
        if arms[feed.seat] != UNPUBLISHED:
            add(channels[feed.channel, arms[feed.seat]], 1.0, rewards[feed.seat], -0.0)


class Schedule:
    def __init__(self, town: Town, cohorts: np.ndarray) -> None:
        # As bytes, records sort many times faster.
        kinds, kind = np.unique(cohorts.view(f"V{COHORT.itemsize}"), return_inverse=True)
        self.copies = SLOTS * len(kinds) // len(cohorts)  # enough to fill the blocks
        routes = seating.routes_of(town)
        self.plan = functools.cache(
            functools.partial(seating.plan, kinds.view(COHORT), kind, routes, town.channels)
        )
        self.ring = 1 << int(routes["reach"].max(initial=0)).bit_length()
        self.channels, self.arms = len(town.channels), len(town.arm_names)
        a_round = len(cohorts) * PULL_BYTES + self.channels * self.arms * SUM.itemsize
        self.bytes = self.ring * a_round + len(routes["reach"]) * seating.ROUTE_BYTES

    def begin(self, books: Books, seats: np.ndarray) -> World:
        """`seats` has a row for each copy."""
        plan = self.plan(len(seats))
        arms = np.full((self.ring, seats.size), UNPUBLISHED, np.min_scalar_type(-self.arms))
        channels = np.zeros((self.ring, len(seats) * self.channels, self.arms), SUM)
        return World(books, plan, seats.ravel()[plan.rows], arms, np.zeros(arms.shape), channels)

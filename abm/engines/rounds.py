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
    clear,
    hand_over,
    inline,
    look_back,
    pooled_for,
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
    pulled: np.ndarray
    paid: np.ndarray
    channels: np.ndarray  # the same for each channel, summed by arm


def play(world: World, start: int, end: int) -> None:
    """The rounds after `start`, up to `end`."""
    books, desk = world.books, world.books.desk
    for t in range(start + 1, end + 1):
        now = _ring(world, t)
        for block in world.plan.blocks:
            cohort, own = block.cohort, slice(block.first, block.last)
            seats, arms, rewards = world.seats[own], world.pulled[now, own], world.paid[now, own]
            if cohort.joins <= t <= cohort.leaves:
                desk.n, desk.t = t - cohort.joins + 1, t
                _deliver(world, block, seats, t)
                pull(books, cohort, seats)
                for slot in range(len(seats)):
                    arms[slot], rewards[slot] = desk.moves[slot].arm, desk.moves[slot].reward
                desk.rounding = desk.rounding or _may_round(rewards)
                look_back(books, cohort, seats)
            elif 0 < t - cohort.leaves <= len(world.pulled):  # or the ring would repeat its pulls
                arms[:] = UNPUBLISHED
        _post(world, now)


@inline
def _ring(world: World, t: int) -> Any:
    return np.uint64(t & (len(world.pulled) - 1))  # unsigned, so that numba need not wrap it round


@inline
def _may_round(rewards: np.ndarray) -> bool:
    """Sums of small whole numbers, such as clicks and stars, are exact as they are."""
    found = False
    for slot in range(len(rewards)):
        found |= (rewards[slot] != np.floor(rewards[slot])) | (abs(rewards[slot]) > 2**10)
    return found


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
    """Pass on the pulls of round `made`."""
    books, then = world.books, _ring(world, made)
    arms, rewards = world.pulled[then], world.paid[then]
    links = world.plan.links[bundle.first : bundle.last]
    if bundle.to_channels:
        for link in links:
            for posted in world.channels[then, link.origin]:
                if posted.count:
                    pooled = pooled_for(books, link.slot, posted.arm)
                    add(pooled, posted.count, posted.total)
                    add(pooled, 0.0, posted.error)
                    pooled.doubt += posted.doubt
            own = block.first + link.slot
            if link.source and arms[own] != UNPUBLISHED:
                add(pooled_for(books, link.slot, arms[own]), -1.0, -rewards[own])
    elif block.cohort.pools and not books.desk.rounding:
        for link in links:
            if arms[link.origin] != UNPUBLISHED:
                pooled = pooled_for(books, link.slot, arms[link.origin])
                pooled.count, pooled.total = pooled.count + 1, pooled.total + rewards[link.origin]
    elif block.cohort.pools:
        for link in links:
            if arms[link.origin] != UNPUBLISHED:
                add(pooled_for(books, link.slot, arms[link.origin]), 1.0, rewards[link.origin])
    else:
        for link in links:
            if arms[link.origin] != UNPUBLISHED:
                arm, reward = shown(bundle.sees, arms[link.origin], rewards[link.origin])
                send(books.desk, block.cohort, seats, (link.slot, arm, link.source, reward, made))


@inline
def _post(world: World, now: Any) -> None:
    """Sum a round's pulls for each channel."""
    channels, arms, rewards = world.channels[now], world.pulled[now], world.paid[now]
    for channel in range(len(channels)):
        for posted in channels[channel]:
            clear(posted)
    for feed in world.plan.feeds:
        if arms[feed.seat] != UNPUBLISHED:
            add(channels[feed.channel, arms[feed.seat]], 1.0, rewards[feed.seat])


class Schedule:
    def __init__(self, town: Town, cohorts: np.ndarray) -> None:
        # As bytes, records sort many times faster.
        _, leaders, kind = np.unique(cohorts.view(f"V{COHORT.itemsize}"), True, True)
        self.fill = SLOTS * len(leaders) // len(cohorts)  # how many copies would fill the blocks
        routes, reach = seating.routes_of(town)
        self.plan = functools.cache(
            functools.partial(seating.plan, cohorts, leaders[kind], routes, town.channels)
        )
        self.town, self.ring = town, 1 << reach.bit_length()
        sums = len(town.channels) * len(town.arm_names)
        a_round = len(cohorts) * PULL_BYTES + sums * SUM.itemsize
        self.bytes = self.ring * a_round + len(routes["lag"]) * seating.ROUTE_BYTES

    def begin(self, books: Books, seats: np.ndarray) -> World:
        """`seats` has a row for each copy."""
        plan, arms = self.plan(len(seats)), len(self.town.arm_names)
        pulled = np.full((self.ring, seats.size), UNPUBLISHED, np.min_scalar_type(-arms))
        channels = np.zeros((self.ring, len(seats) * len(self.town.channels), arms), SUM)
        channels["arm"] = np.arange(arms)
        return World(
            books, plan, seats.ravel()[plan.rows], pulled, np.zeros(pulled.shape), channels
        )

"""A block's deliveries and pulls, as both clocks (`rounds` and `arrivals`) make them.

Replications run side by side, as disjoint copies of the town: with n agents, agent i of
replication r is row r·n + i of the accounts.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from freeriding.engines.kernels import CHOOSE, HEAR, INBOX, KERNEL, LEARN
from freeriding.jit.fragments import fragment
from freeriding.jit.pointers import call_at
from freeriding.network import ACTIONS, REWARDS
from freeriding.policy import HIDDEN
from freeriding.rng import PUBLISHING, is_published, stream
from freeriding.rng import REWARDS as FIRST_ARM

inline = functools.partial(fragment, forceinline=True, _nrt=False)

# What the agents of a block have in common. The first two are their kernels' addresses.
COHORT = np.dtype([(name, "i8") for name in ("serve", "draw", "pools", "needs", "joins", "leaves")])
# A total is kept with its rounding error, so that the order of its terms does not matter. Where
# terms are some 2⁵³ times apart that error rounds too, by less than `doubt`.
SUM = np.dtype(
    [(name, "f8") for name in ("count", "total", "error", "doubt")]
    + [("slot", "u4"), ("arm", "i4")]
)
ULP = 2.0**-52
UNPUBLISHED = -1  # in place of an arm


class Books(NamedTuple):
    desk: Any
    counts: np.ndarray
    earned: np.ndarray
    luck: np.ndarray
    trace: np.ndarray
    sums: np.ndarray  # what is being pooled for the block at work, by slot and then by arm
    touched: np.ndarray  # a bit for each of them that is in use
    arms_at: int  # an address


class BadArm(Exception):
    pass


class Inexact(Exception):
    pass


@inline
def pull(books: Books, cohort: Any, seats: np.ndarray) -> None:
    """Choose, draw, learn and account. The desk's moves then hold what others may see."""
    desk = books.desk
    call_at(cohort.serve, KERNEL, (CHOOSE, desk, seats))
    for slot in range(len(seats)):
        move, row = desk.moves[slot], seats[slot].row
        arm = np.uint64(move.arm)  # a negative one is then too large
        if arm >= np.uint64(books.counts.shape[1]):
            desk.row, desk.refused = row, move.arm
            raise BadArm
        move.count = books.counts[row, arm] = books.counts[row, arm] + 1
        move.key = stream(seats[slot].key, FIRST_ARM + move.arm)
    call_at(cohort.draw, KERNEL, (books.arms_at, desk, seats))
    call_at(cohort.serve, KERNEL, (LEARN, desk, seats))

    for slot in range(len(seats)):
        move, seat = desk.moves[slot], seats[slot]
        books.earned[seat.row] += move.reward
        published = is_published(stream(seat.key, PUBLISHING), desk.n, seat.share)
        if desk.n <= books.trace.shape[1]:
            entry = books.trace[seat.row, desk.n - 1]
            entry.t, entry.published = desk.t, published
            entry.arm, entry.reward = move.arm, move.reward
        if not published:
            move.arm = UNPUBLISHED


@inline
def look_back(books: Books, cohort: Any, seats: np.ndarray) -> None:
    """Draw what each arm would have paid, if hindsight is asked for. It overwrites the moves."""
    desk = books.desk
    for arm in range(books.luck.shape[1]):
        for slot in range(len(seats)):
            move = desk.moves[slot]
            move.arm, move.key, move.count = arm, stream(seats[slot].key, FIRST_ARM + arm), desk.n
        call_at(cohort.draw, KERNEL, (books.arms_at, desk, seats))
        for slot in range(len(seats)):
            books.luck[seats[slot].row, arm] += desk.moves[slot].reward


@inline
def shown(sees: int, arm: int, reward: float) -> tuple[int, float]:
    """A logged pull's arm and reward, as far as an edge shows them."""
    return arm if sees & ACTIONS else HIDDEN, reward if sees & REWARDS else math.nan


@inline
def send(desk: Any, cohort: Any, seats: np.ndarray, contents: Any) -> None:
    """Put a letter in the inbox."""
    letter = desk.inbox[desk.letters]
    letter.slot, letter.arm, letter.source, letter.reward, letter.t = contents
    desk.letters += np.uint64(1)
    if desk.letters == np.uint64(INBOX):
        _empty_inbox(desk, cohort, seats)


@inline
def _empty_inbox(desk: Any, cohort: Any, seats: np.ndarray) -> None:
    call_at(cohort.serve, KERNEL, (HEAR, desk, seats))
    desk.letters = 0


@inline
def pooled_for(books: Books, slot: int, arm: int) -> Any:
    """The sum of an arm's pulls for the agent in a slot, marked to be handed over."""
    cell = np.uint64(slot * books.counts.shape[1] + arm)
    books.touched[cell >> np.uint64(6)] |= np.uint64(1) << (cell & np.uint64(63))
    return books.sums[cell]


@inline
def add(into: Any, count: float, term: float) -> None:
    """Knuth's two-sum."""
    total = into.total + term
    part = total - into.total
    lost = (into.total - (total - part)) + (term - part)
    error = into.error + lost
    if error - lost != into.error or error - into.error != lost:
        into.doubt += abs(error) * ULP
    into.count, into.total, into.error = into.count + count, total, error


@inline
def clear(pooled: Any) -> None:
    pooled.count = pooled.total = pooled.error = pooled.doubt = 0.0


@inline
def hand_over(books: Books, cohort: Any, seats: np.ndarray) -> None:
    """Deliver all that was sent or pooled."""
    desk, cells = books.desk, len(seats) * books.counts.shape[1] if cohort.pools else 0
    for word in range((cells + 63) // 64):
        bits, books.touched[word] = books.touched[word], 0
        while bits:
            pooled = books.sums[np.uint64(64 * word) + trailing_zeros(bits)]
            bits &= bits - np.uint64(1)
            if pooled.count:
                total = _rounded(desk, seats, pooled) if cohort.needs & REWARDS else math.nan
                send(desk, cohort, seats, (pooled.slot, pooled.arm, pooled.count, total, 0))
            clear(pooled)
    if desk.letters:
        _empty_inbox(desk, cohort, seats)


@inline
def _rounded(desk: Any, seats: np.ndarray, pooled: Any) -> float:
    """What `math.fsum` gives for the same terms."""
    if pooled.doubt:
        slack = pooled.doubt + 2 * abs(pooled.error) * ULP
        if pooled.total + (pooled.error - slack) != pooled.total + (pooled.error + slack):
            desk.row = seats[pooled.slot].row
            raise Inexact
    return pooled.total + pooled.error

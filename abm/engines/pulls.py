"""One compiled pull, as both clocks (`rounds` and `arrivals`) make it.

Replications run side by side, as disjoint copies of the town: with n agents, agent i of
replication r is row r·n + i of each array.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, njit, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from freeriding.errors import CannotCompile
from freeriding.jit.pointers import call_at, new_object, object_at
from freeriding.jit.rules import kind
from freeriding.ledger import PULL
from freeriding.network import ACTIONS, REWARDS
from freeriding.policy import HIDDEN, SELF, Batch, Pull, Turn
from freeriding.rng import COINS, PUBLISHING, is_published
from freeriding.rng import REWARDS as FIRST_ARM

INNER = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inline = njit(forceinline=True, **INNER)

# The first four are addresses.
AGENT = np.dtype(
    [(name, "i8") for name in ("kernel", "policy", "draw", "context", "needs", "joins", "leaves")]
    + [("share", "f8")]
)
# A total is kept with its rounding error, so that the order of its terms does not matter.
SUM = np.dtype([("count", "i8"), ("total", "f8"), ("error", "f8")])


class Books(NamedTuple):
    agents: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    earned: np.ndarray
    luck: np.ndarray
    trace: np.ndarray
    sums: np.ndarray  # for each arm, what is being pooled for the agent at work
    touched: np.ndarray  # a bit for each arm that has a sum
    place: np.ndarray  # the row at work, its time and its arm, for the report of a failure
    arms: int


class BadArm(Exception):
    pass


INT, FLOAT = types.int64, types.float64
BOOKS = types.NamedTuple(
    [
        *(from_dtype(AGENT)[::1], INT[:, ::1], INT[:, ::1], FLOAT[::1], FLOAT[:, ::1]),
        *(from_dtype(PULL)[:, ::1], from_dtype(SUM)[::1], INT[::1], FLOAT[::1], INT),
    ],
    Books,
)
DRAW = types.FunctionType(FLOAT(INT, INT, INT, INT, INT))

# `draw` is a template: a copy is compiled for each class of arms, with these set to layouts.
SUBJECT: Any = None
HOLDER: Any = None
RNG: Any = None


def draw(arms: int, arm: int, holder: int, key: int, count: int) -> float:
    context = object_at(HOLDER, holder).context
    reward = 1.0 * object_at(SUBJECT, arms).draw(arm, context, new_object(RNG, (key, count, 0)))
    if not math.isfinite(reward):
        raise ValueError("a reward is not finite")
    return reward


@inline
def pull(books: Books, policy: Any, rng: Any, i: int, n: int, t: Any) -> tuple[int, float, bool]:
    """Choose, draw, learn and account. Gives the arm, the reward and whether it is published."""
    arm = _integer(policy.choose(Turn(n, t), new_object(rng, (books.keys[i, COINS], n, 0))))
    column = np.uint64(arm)  # a negative one is then too large
    if column >= np.uint64(books.counts.shape[1]):
        books.place[2] = arm
        raise BadArm
    count = books.counts[i, column] = books.counts[i, column] + 1
    reward = _reward(books, i, arm, count)
    policy.observe(Pull(SELF, arm, reward, t))

    books.earned[i] += reward
    published = is_published(books.keys[i, PUBLISHING], n, books.agents[i].share)
    if books.trace.shape[1] + books.luck.shape[1]:
        _keep(books, i, n, t, arm, reward, published)
    return arm, reward, published


@inline
def _keep(books: Books, i: int, n: int, t: Any, arm: int, reward: float, published: bool) -> None:
    if n <= books.trace.shape[1]:
        entry = books.trace[i, n - 1]
        entry.t, entry.arm, entry.reward, entry.published = t, arm, reward, published
    for other in range(books.luck.shape[1]):
        books.luck[i, other] += _reward(books, i, other, n)


@inline
def _reward(books: Books, i: int, arm: int, count: int) -> float:
    agent, key = books.agents[i], books.keys[i, np.uint64(FIRST_ARM + arm)]
    return call_at(agent.draw, DRAW, (books.arms, arm, agent.context, key, count))


@intrinsic
def _integer(_: Any, arm: Any) -> Any:
    """What `choose` returned, refused unless it is an integer: numba would convert a float."""
    if kind(arm) != "int":
        raise CannotCompile(f"choose returns a {kind(arm)}, not an integer")
    return INT(INT), lambda context, builder, signature, args: args[0]


@inline
def shown(link: Any, entry: Any, t: Any) -> Pull:
    """A logged pull, with only what the link shows."""
    arm = entry.arm if link.sees & ACTIONS else HIDDEN
    return Pull(link.source + 0, arm, entry.reward if link.sees & REWARDS else math.nan, t)


@inline
def add(into: Any, count: int, total: float, error: float) -> None:
    """Knuth's two-sum."""
    rounded = into.total + total
    part = rounded - into.total
    into.error += (into.total - (rounded - part)) + (total - part) + error
    into.total = rounded
    into.count += count


@inline
def gather(books: Books, arm: int, count: int, total: float, error: float) -> None:
    """Pool some pulls of an arm for the agent at work."""
    add(books.sums[np.uint64(arm)], count, total, error)
    books.touched[np.uint64(arm >> 6)] |= 1 << (arm & 63)


@inline
def hand_over(books: Books, policy: Any, i: int) -> None:
    for word in range(len(books.touched)):
        bits, books.touched[word] = books.touched[word], 0
        while bits:
            arm, bits = 64 * word + trailing_zeros(bits), bits & (bits - 1)
            pooled = books.sums[np.uint64(arm)]
            total = pooled.total + pooled.error if books.agents[i].needs & REWARDS else math.nan
            if pooled.count:
                policy.pool(Batch(arm, pooled.count, total))
            pooled.count, pooled.total, pooled.error = 0, 0.0, 0.0

"""Where numba, left to itself, gives another answer than Python or corrupts its memory.

Each of these must agree with the events engine or be refused.
"""

import contextlib
import itertools
from collections import deque, namedtuple

import numpy as np
import pytest
from helpers import alone, on_both_engines

import freeriding as fr

TEN = fr.Bernoulli(np.arange(10) / 10)
PRIORS = [0, 0.5]


class Slides(fr.Policy):
    """numba frees an array twice once it has moved within a list."""

    def start(self, view):
        self.rows, self.window = [], deque(maxlen=3)

    def choose(self, turn, rng):
        for _ in range(2):
            self.rows.append(np.full(3, turn.n % 7))
        self.window.append([turn.n % 5])
        if turn.n % 2:
            self.rows.pop(0)
        if turn.n % 5 == 0:
            self.rows[:2] = [np.full(3, 1)]
            self.window.appendleft([2])
        if turn.n % 7 == 0 and len(self.rows) > 2:
            del self.rows[:-3]
            del self.rows[-2]
        if turn.n % 31 == 0:
            self.rows.clear()
        return (sum(row[0] for row in self.rows) + sum(row[0] for row in self.window)) % 10


class GoesBackwards(fr.Policy):
    def choose(self, turn, rng):
        a = rng.integers(3, size=4)
        for i, value in zip(reversed(range(0, 4)), reversed(a)):  # noqa: B905
            a[i - 1] += value
        return a[0] % 10


def bonus(t, c=2, *, power=1, shift):
    return c * t**power + shift


class Names(fr.Policy):
    """numba binds keyword-only parameters wrongly."""

    def start(self, view):
        self.arms, self.seen, self.scores = range(view.arms), {}, {0: 0.5, 1: 0.2, 2: 0.9}

    def choose(self, turn, rng):
        if turn.n < 1:
            raise ValueError(f"turn {turn.n}")
        self.seen.setdefault(turn.n % 3, []).append(rng.choice(self.arms))
        ranked = sorted(self.scores, key=self.scores.get)
        return (
            bonus(turn.n, 3, shift=ranked[0]) + bonus(2, shift=0, power=3) + self.seen[1][-1]
        ) % 10


class Slices(fr.Policy):
    def start(self, view):
        self.rows = [[1.0], None, [2.0]]

    def choose(self, turn, rng):
        return 1 if self.rows[1:][0] is None else 2


@pytest.mark.parametrize("policy", [Slides, GoesBackwards, Names])
def test_these_compile(policy):
    on_both_engines(alone(policy(), TEN))


class Point(namedtuple("Point", "x y")):
    def __new__(cls, x, y):
        return super().__new__(cls, min(x, 3), y)


class Widened(fr.Policy):
    """Its numbers are integers until the first reward, and floats when compiled."""

    def start(self, view):
        self.sums, self.reward = [0] * 10, 0

    def observe(self, pull):
        self.sums[pull.arm] += pull.reward
        self.reward = pull.reward


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(
    "body",
    [
        "it = reversed(range(3)); list(it); return len(list(it))",
        "xs = [1.0, 2.0]; xs += np.ones(2); return int(xs[1])",
        "xs = [1, 2, 3]; xs[::-1] = xs; return xs[0]",
        "return int(np.nan_to_num(np.full(2, np.nan), 1)[0])",
        "return np.unique(np.array([5, 5, 5, 7]), True)[1][0]",
        "return int(np.full_like(np.array(self.sums), 0.5).sum())",
        "m = np.diag(np.array(self.sums)); np.fill_diagonal(m, 0.5); return int(m.sum()) % 10",
        "a = np.full(10, self.reward); a[3] = 0.5; return a.argmax()",
        "a = np.full(10, PRIORS[0]); a[3] = 0.5; return a.argmax()",
        "return int(list(itertools.accumulate(np.ones(4) > 0))[-1])",
        "return len(PRIORS * 2)",
        "return Point(7, 1).x",
        "return int(np.divide(1, np.sign(-0.0)) > 0)",
        "a = rng.random(50); return np.sum(np.exp(a[::-1]) != np.exp(a)[::-1]) % 10",
        "a, xs = rng.random(2), [0.0] * 3; xs[0] = a[0]; xs[1] = a[1] / 7; xs[2] = a[0] / 3; "
        "return int(sum(xs) * 2.0**52) % 10",
        "x = float(rng.random()); return int(sum([x / 3, 1, x / 7, 1, x / 11]) * 2.0**51) % 10",
        "return max((a for a in range(9) if rng.random() < 2), key=lambda a: rng.random())",
    ],
)
def test_these_agree_or_are_refused(body):
    scope = {"np": np, "itertools": itertools, "Point": Point, "PRIORS": PRIORS}
    exec(f"def choose(self, turn, rng): {body}", scope)
    policy = type("Mine", (Widened,), {"choose": scope["choose"]})
    with contextlib.suppress(fr.CannotCompile):
        on_both_engines(alone(policy(), TEN, horizon=30))


def test_a_slice_is_not_taken_for_an_item():
    with contextlib.suppress(fr.CannotCompile):
        on_both_engines(alone(Slices(), TEN))


def test_a_list_and_an_array_do_not_share_their_code():
    class Doubles(fr.Policy):
        def __init__(self, w):
            self.w = w

        def choose(self, turn, rng):
            return (self.w * 2)[1]

    for w, arm in ([1, 2, 3], 2), (np.array([1, 2, 3]), 4):
        assert set(on_both_engines(alone(Doubles(w), TEN)).pulls.arm) == {arm}


class KeepsRng(fr.Policy):
    def start(self, view):
        self.rng, self.scores = None, np.zeros(view.arms)

    def choose(self, turn, rng):
        self.rng = rng
        return fr.argmax(self.scores, rng)

    def observe(self, pull):
        self.scores[pull.arm] += self.rng.normal()


class ListsRng(KeepsRng):
    def start(self, view):
        self.kept, self.scores = [], np.zeros(view.arms)

    def choose(self, turn, rng):
        self.kept.append((turn.n, rng))
        return fr.argmax(self.scores, rng)

    def observe(self, pull):
        self.scores[pull.arm] += self.kept[-1][1].normal()


@pytest.mark.parametrize("policy", [KeepsRng, ListsRng])
def test_a_policy_that_keeps_rng_for_observe_is_not_compiled(policy):
    with pytest.raises(fr.CannotCompile, match="keeps rng"):
        on_both_engines(alone(policy(), TEN))

"""Attributes that grow, are replaced or hold each other behave as they do in Python."""

import math
from collections import Counter, defaultdict, deque
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, alone, on_both_engines

import freeriding as fr

PLACES = [0, 2]


def digit(numbers):
    """An arm that depends on the last bits of each number."""
    total = 0.0
    for number in numbers:
        total += (1.0 * number * 2.0**40) % 1000
    return int(total) % 3


class Replaces(fr.Policy):
    """An old array keeps its values, and two names for a new one see the same writes."""

    def start(self, view):
        self.x, self.last, self.phase = np.ones(3), None, "explore"

    def decay(self):
        self.x = 0.9 * self.x

    def choose(self, turn, rng):
        old = self.x
        self.decay()
        fresh = rng.random(3)
        self.kept = self.same = fresh
        fresh /= fresh.sum()
        self.same[0] += 1
        self.x[turn.n % 3] += self.kept[0]
        if self.last == 2 or not self.last:
            self.phase = "explore" if self.phase == "commit" else "commit"
        self.last = digit([old.sum(), self.x[0], int(self.phase == "commit")])
        return self.last


class Grows(fr.Policy):
    def start(self, view):
        self.window, self.batch, self.tail = deque(maxlen=5), [], [0.5]
        self.by_arm, self.sums = defaultdict(list), dict.fromkeys(range(view.arms), 0)
        self.pairs, self.seen = Counter(), np.zeros(0)

    def observe(self, pull):
        self.window.append((pull.arm, pull.reward))
        self.by_arm[pull.arm].append(pull.reward + 0.1)
        self.sums[pull.arm] += pull.reward / 3
        self.pairs[pull.arm, int(pull.reward)] += 1
        self.batch.append(np.full(2, pull.reward))
        self.tail = (self.tail + [pull.reward])[-4:]  # noqa: RUF005
        self.seen = np.append(self.seen, pull.arm)[-200:]
        if len(self.batch) == 7:
            self.sums[0] += np.array(self.batch).std()
            self.batch = []

    def choose(self, turn, rng):
        if turn.n < 3:
            return turn.n
        return digit(
            [
                self.window[0][0] + self.window[-1][1] + len(self.window),
                np.mean([reward for _, reward in self.window]) + np.mean(self.tail),
                len(self.by_arm[turn.n % 5])
                + len(self.by_arm)
                + self.pairs[2, 1]
                + len(self.pairs),
                self.sums[max(self.sums, key=self.sums.get)] + self.sums.get(7, 0.25),
                self.seen.mean(),
            ]
        )


class Arm:
    def __init__(self):
        self.rewards, self.best = [], 0

    def add(self, reward):
        self.rewards.append(reward)
        self.best = max(self.best, reward / 7)

    @property
    def index(self):
        return np.mean(self.rewards[-9:]) + self.best if self.rewards else math.inf


class HoldsObjects(fr.Policy):
    needs = {"actions", "rewards", "context"}

    def start(self, view):
        self.arms, self.view = [Arm() for _ in range(view.arms)], view
        self.settings = {"noise": 0.5, "turns": 0}

    def observe(self, pull):
        weight = 1.0 if pull.source == fr.SELF else self.view.neighbours[pull.source].context[0]
        self.arms[pull.arm].add(weight * pull.reward)

    def choose(self, turn, rng):
        self.settings["turns"] += 1
        noise = self.settings["noise"] / self.settings["turns"] ** 0.1
        return np.argmax([arm.index + rng.normal(0, noise) for arm in self.arms])


class Writes(fr.Policy):
    def start(self, view):
        table = np.arange(16.0).reshape(4, 4)
        self.v, self.m = table[0], table[1:]
        self.columns = np.linspace(0, 1, 60).reshape(20, 3).T  # Its sums follow its memory.

    def choose(self, turn, rng):
        v, m, mask, places = self.v, self.m, rng.random(4) < 0.5, rng.integers(-4, 4, size=3)
        v[mask] += 0.1
        v[places] += rng.random(3)
        v[1:] = v[:-1] * 0.9
        v[::-1] = v
        v[PLACES] = 0.3, turn.n / 7
        np.add.at(v, places, 0.01)
        m[:, mask] *= 0.8
        m[1, places] = v[:3]
        m[np.arange(3), places] += 1
        m[m > 9] = 0.5
        m[places % 3] -= v / 11
        m[0], m[2] = m[2], m[0] + 1
        with np.errstate(divide="ignore", invalid="ignore"):
            v = np.nan_to_num(v / mask, posinf=1, neginf=-1)
        return digit([v.sum(), m.sum(), self.columns.sum(axis=1)[1]])


class Draws(fr.Policy):
    def choose(self, turn, rng):
        order, table = list(range(5)), np.arange(6.0).reshape(3, 2)
        rng.shuffle(order)
        rng.shuffle(table)
        return digit(
            [
                order[0] + table[0, 1] + rng.permutation(4)[1] + rng.permutation([0.5, 1.5])[0],
                rng.choice(5, 2, replace=False, p=[0.1, 0.2, 0.3, 0.2, 0.2])[1]
                + rng.choice(PLACES),
                rng.uniform(1, 2) + rng.standard_normal(2)[1] + rng.exponential([1, 2])[1],
                rng.gamma(0.3, 2) + rng.binomial(50, 0.3) + rng.lognormal() + rng.standard_t(3),
                rng.dirichlet([1, 0.5], size=2)[1, 0] + rng.multinomial(5, [0.3, 0.7])[0],
                rng.multivariate_normal([0, 1], [[2, 1], [1, 2]])[0]
                + rng.random(turn.n % 3 + 1)[-1],
                rng.laplace() + rng.gumbel() + rng.geometric(0.2) + rng.integers(2, endpoint=True),
            ]
        )


class Left(fr.UCB):
    def choose(self, turn, rng):
        return (super().choose(turn, rng) + self.shift) % 3

    @property
    def shift(self):
        return 1


class Right(fr.UCB):
    def choose(self, turn, rng):
        return super().choose(turn, rng=rng) if turn.n % 4 else 0


class Diamond(Left, Right):
    """`super()` in Left is Right here, and not UCB."""

    @property
    def shift(self):
        return 2 * super(Diamond, self).shift  # noqa: UP008


class Sighting(NamedTuple):
    arm: int
    reward: float


class Tallies(fr.Policy):
    """A variable that only a loop sets, a dict that is counted into, and a named tuple."""

    def start(self, view):
        self.last = None

    def observe(self, pull):
        self.last = Sighting(pull.arm, reward=pull.reward)

    def choose(self, turn, rng):
        votes = {}
        for i in range(5):
            draws = rng.random(3)
            if i == 0 or draws[0] < 0.5:
                kept = draws
            votes[draws.argmax()] = votes.get(draws.argmax(), 0) + draws[1]
        first = next((i for i in range(3) if rng.random() < 0.3), rng.integers(3))
        return digit(
            [
                kept[2],
                max(votes.values()),
                first / 7,
                self.last.arm / 9 if self.last is not None else 0,
            ]
        )


class Closes(fr.Policy):
    """A generator stops drawing where `any` stops reading, and a lambda sees a later value."""

    def choose(self, turn, rng):
        scale = 1

        def score(arm):
            return scale * math.fsum(rng.random() for _ in range(arm + 1))

        scale = -1 if any(rng.random() < 0.3 for _ in range(4)) else 2
        ranked = [0, 1, 2]
        ranked.sort(key=score, reverse=True)
        return min(
            ranked, key=lambda arm: max(score(other) for other in range(arm + 1)) + ranked[0]
        )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("policy", [Replaces, Grows, Writes, Draws, Diamond, Tallies, Closes])
def test_it_compiles_and_pulls_the_same_arms(policy):
    pulls = on_both_engines(alone(policy(), horizon=300), reps=3).pulls
    assert pulls.arm.nunique() == 3


def test_texts_are_compared_as_python_compares_them():
    class Compares(fr.Policy):
        def start(self, view):
            self.word, self.kept = "ab", None

        def choose(self, turn, rng):
            texts = ["", "a", "ab", "ac", "bb", "aé", "aš", "aɡ", "š", "a🎲", "a🎳", self.word]
            one, other = texts[turn.n % 12], texts[turn.n // 12 % 12]
            if turn.n % 5 == 0:
                self.kept = one
            return int(one == other) + int(self.kept != other)

    on_both_engines(alone(Compares(), horizon=300))


def test_objects_in_lists_and_the_view_of_the_neighbours():
    graph = nx.DiGraph([(0, 1), (0, 2), (1, 2), (2, 0)])
    agents = {i: fr.Agent(HoldsObjects(), context=[i + 0.5, 1]) for i in graph}
    on_both_engines(fr.Scenario(COINS, agents, graph, horizon=80))


def test_a_list_that_is_one_list_many_times_is_not_compiled_as_many():
    class Slips(fr.Policy):
        def start(self, view):
            self.rewards = [[]] * view.arms

        def choose(self, turn, rng):
            self.rewards[0].append(1.0)
            return len(self.rewards[1]) % 3

    with pytest.raises(fr.CannotCompile, match=r"another name too, as in \[\[\]\] \* k"):
        fr.run(alone(Slips()), engine="compiled")

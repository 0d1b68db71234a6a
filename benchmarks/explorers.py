"""Each built-in explorer that learns, alone on ten arms, beside the same rule in batched NumPy.

A baseline plays a round at a time, with a column for each replication. It keeps whatever a pull
leaves unchanged, and spends random numbers only on ties that occur.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

from speed import ARMS, costs, ours  # first, since it limits NumPy to one core

# isort: split
import numpy as np
from batched_numpy import MEANS, UCB, argmax
from numpy.random import Generator

import freeriding as fr

K = len(MEANS)
# Replications and rounds. NumPy pays for each call, so it does best on the widest batch.
SIZES = (200, 10_000), (2000, 2000)
ALMOST_1 = 1 - 1e-13
CONTEXT = np.array([0.9, 0.2, 0.5, 0.7, 0.1])
LINEAR = fr.LinearGaussian(np.random.default_rng(0).random((K, len(CONTEXT))), 0.5)


class Greedy:
    def __init__(self, reps: int) -> None:
        self.columns = np.arange(reps)
        self.counts, self.totals = np.zeros((2, K, reps))
        self.mean = np.full((K, reps), np.inf)

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        return argmax(self.mean, rng)

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        cells = arms * len(arms) + self.columns
        count = self.counts.ravel()[cells] = self.counts.take(cells) + 1
        total = self.totals.ravel()[cells] = self.totals.take(cells) + rewards
        self.mean.ravel()[cells] = total / count
        return cells


class EpsilonGreedy(Greedy):
    def choose(self, t: int, rng: Generator) -> np.ndarray:
        arms = argmax(self.mean, rng)
        if t > K:
            coins = rng.random(len(arms))
            explorers = np.flatnonzero(coins < 0.1)
            arms[explorers] = coins[explorers] * (K / 0.1)  # A coin below ε is still uniform.
        return arms


def untied_argmax(values: np.ndarray) -> np.ndarray:
    """Down each column, for draws, which never tie. It is faster than `values.argmax(axis=0)`."""
    tops = (values == values.max(axis=0)).view(np.uint8)
    return (tops * np.arange(K, dtype=np.uint8)[:, None]).max(axis=0).astype(np.intp)


class GaussianThompson(UCB):
    def __init__(self, reps: int) -> None:
        super().__init__(K, reps, 0)

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        if t <= K:
            return argmax(self.mean, rng)
        draws = rng.standard_normal(out=self.index)
        draws *= self.width
        draws *= 0.5
        draws += self.mean
        return untied_argmax(draws)


class Thompson:
    def __init__(self, reps: int) -> None:
        self.columns, self.shapes = np.arange(reps), np.ones((2, K, reps))

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        return untied_argmax(rng.beta(self.shapes[1], self.shapes[0]))

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> None:
        self.shapes.ravel()[(rewards * K + arms) * len(arms) + self.columns] += 1


class KLUCB(Greedy):
    """Solves afresh for the arm just pulled. The others barely move, so one Newton's step will do.

    Over both sizes, that is faster in NumPy than ruling arms out, as we do.
    """

    def __init__(self, reps: int) -> None:
        super().__init__(reps)
        self.entropy, self.index = np.zeros((2, K, reps))

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        self.pulled = cells = super().learn(arms, rewards)
        p = self.mean.take(cells)
        self.entropy.ravel()[cells] = -p * np.log(p + 1e-300) - (1 - p) * np.log(1 - p + 1e-300)
        return cells

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        if t <= K:
            return argmax(self.mean, rng)
        levels, stale = self.entropy + math.log(t) / self.counts, self.pulled
        if t > 3 * K:
            newton_step(self.index, self.mean, levels)
            self.index[self.mean == 1] = ALMOST_1
        else:
            stale = np.arange(self.index.size)
        p, level = np.minimum(self.mean.take(stale), 1 - 1e-9), levels.take(stale)
        pinsker = p + np.sqrt((level - self.entropy.take(stale)) / 2)
        q = np.minimum(pinsker, 1 - np.exp(-np.minimum(level / (1 - p), 30)))
        for _ in range(3):
            newton_step(q, p, level)
        self.index.ravel()[stale] = q
        return argmax(self.index, rng)


def newton_step(q: np.ndarray, p: np.ndarray, level: np.ndarray) -> None:
    """Move q, in place, towards the root of −p·ln q − (1 − p)·ln(1 − q) = level."""
    rest = 1 - q
    log_rest = np.log(rest)
    q += (p * (np.log(q) - log_rest) + log_rest + level) * q * rest / (q - p)
    np.minimum(q, ALMOST_1, out=q)


class Exp3:
    """A pull changes one weight. Over these horizons none overflows, so none is rescaled."""

    def __init__(self, reps: int, gamma: float) -> None:
        self.gamma, self.columns = gamma, np.arange(reps)
        self.weight, self.lower = np.ones((K, reps)), np.tri(K)
        self.floors = gamma / K * np.arange(1, K + 1)[:, None]

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        below = self.lower @ self.weight  # several times as fast as cumsum down the columns
        self.scale = (1 - self.gamma) / below[-1]
        if t <= K:
            return (self.columns + t) % K
        below *= self.scale
        below += self.floors
        passed = below[:-1] <= rng.random(len(self.columns))
        return passed.view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.intp)

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> None:
        cells = arms * len(arms) + self.columns
        weight, floor = self.weight.take(cells), self.gamma / K
        self.weight.ravel()[cells] = weight * np.exp(
            floor * rewards / (weight * self.scale + floor)
        )


class EpochExploreThenCommit:
    """All replications explore the same arm at the same time, and learn nothing once committed."""

    def __init__(self, reps: int, gamma: float) -> None:
        self.gamma, self.totals = gamma, np.zeros((K, reps))

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        epoch = t.bit_length() - 1
        done, quota = t - 2**epoch, math.ceil(self.gamma * (epoch + 2))
        if done == 0:
            self.totals.fill(0)
        self.exploring = done < quota * K
        if self.exploring:
            self.arms = np.full(self.totals.shape[1], done // quota)
        elif done == quota * K:
            self.arms = argmax(self.totals, rng)
        return self.arms

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> None:
        if self.exploring:
            self.totals[arms[0]] += rewards


class GiveUp(UCB):
    def __init__(self, reps: int) -> None:
        super().__init__(K, reps, 2)
        self.next_epoch = 1

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        if t == self.next_epoch:
            self.next_epoch *= 3
            self.given_up = np.flatnonzero(rng.random(len(self.columns)) < 1 / t)
            self.worst = argmax(-self.mean[:, self.given_up], rng) if t > 1 else 0
        arms = super().choose(t, rng)
        arms[self.given_up] = self.worst
        return arms


class LinUCB:
    """Updates A⁻¹ by Sherman and Morrison's formula, and shrinks towards the fit of all arms.

    Every replication has the same context, so the inverse for that fit serves them all.
    """

    def __init__(self, reps: int) -> None:
        d, self.columns = len(CONTEXT), np.arange(reps)
        self.alpha = 8 * LINEAR.spread(CONTEXT) ** 2
        self.inverse, self.moment = np.tile(np.eye(d), (K * reps, 1, 1)), np.zeros((K * reps, d))
        self.own_fit, self.width = np.full((K, reps), np.inf), np.zeros((K, reps))
        self.weights = np.zeros((d, K * reps))
        self.gram, self.all_moment = 1e-6 * np.eye(d), np.zeros((reps, d))

    def choose(self, t: int, rng: Generator) -> np.ndarray:
        prior = np.linalg.inv(self.gram) @ self.all_moment.T
        index = np.einsum("dkr,dr->kr", self.weights.reshape(len(prior), K, -1), prior)
        index += self.own_fit
        index += self.width * math.sqrt(self.alpha * math.log(t) / 2)
        return argmax(index, rng)

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> None:
        cells, x = arms * len(arms) + self.columns, CONTEXT
        inverse = self.inverse.take(cells, axis=0)
        before = (inverse.reshape(-1, len(x)) @ x).reshape(len(arms), -1)
        after = before / (1 + before @ x)[:, None]
        inverse -= np.einsum("ri,rj->rij", before, after)
        self.inverse[cells], self.weights[:, cells] = inverse, after.T
        term = np.outer(rewards, x)
        moment = self.moment[cells] = self.moment.take(cells, axis=0) + term
        self.own_fit.ravel()[cells] = np.einsum("rd,rd->r", after, moment)
        self.width.ravel()[cells] = np.sqrt(after @ x)
        self.gram += np.outer(x, x)
        self.all_moment += term


EXPLORERS: list[tuple[fr.Policy, Callable[[int], Any]]] = [
    (fr.UCB(), lambda reps: UCB(K, reps, 2)),
    (fr.Greedy(), Greedy),
    (fr.GaussianThompson(), GaussianThompson),
    (fr.Thompson(), Thompson),
    (fr.KLUCB(), KLUCB),
    (fr.EpsilonGreedy(), EpsilonGreedy),
    (fr.Exp3(0.05), lambda reps: Exp3(reps, 0.05)),
    (fr.EpochExploreThenCommit(3.5), lambda reps: EpochExploreThenCommit(reps, 3.5)),
    (fr.GiveUp(), GiveUp),
    (fr.LinUCB(), LinUCB),
]


def batched(learners: Any, reps: int, horizon: int) -> np.ndarray:
    """Regret by replication, for one agent. As we do, it adds up the rewards too."""
    rng, is_linear = np.random.default_rng(0), isinstance(learners, LinUCB)
    means, sd = LINEAR.means(CONTEXT) if is_linear else MEANS, LINEAR.spread(CONTEXT)
    expected, earned = np.zeros((2, reps))
    for t in range(1, horizon + 1):
        arms = learners.choose(t, rng)
        mean = means.take(arms)
        rewards = mean + sd * rng.standard_normal(reps) if is_linear else rng.random(reps) < mean
        learners.learn(arms, rewards)
        expected += mean
        earned += rewards
    return (horizon * means.max() - expected)[:, None]


def race(policy: fr.Policy, baseline: Callable[[int], Any], reps: int, horizon: int) -> str:
    arms, context = (LINEAR, CONTEXT) if isinstance(policy, fr.LinUCB) else (ARMS, None)
    town = fr.Scenario(arms, {"ann": fr.Agent(policy, context=context)}, horizon=horizon)
    runners = {"ours": ours(town, reps), "numpy": lambda: batched(baseline(reps), reps, horizon)}
    cost = costs(repr(policy), horizon, runners)
    return f"{cost['ours'] * 1e9:.0f} | {cost['numpy'] / cost['ours']:.1f}×"


if __name__ == "__main__":
    titles = (f"ns a pull, {reps:,} × {rounds:,} | Against NumPy" for reps, rounds in SIZES)
    print(f"| Policy | {' | '.join(titles)} |\n|---|{'---|---|' * len(SIZES)}")
    for policy, baseline in EXPLORERS:
        if (name := type(policy).__name__) in sys.argv[1:] or not sys.argv[1:]:
            cells = (race(policy, baseline, *size) for size in SIZES)
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

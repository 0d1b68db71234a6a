"""The workloads in NumPy, batched over replications and agents. Each gives regret by both."""

import networkx as nx
import numpy as np

MEANS = np.arange(10) / 10


def argmax(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Down each column. Ties are rare, so only the columns that have one pay for random numbers."""
    tops = values == values.max(axis=0)
    flags, order = tops.view(np.uint8), np.arange(len(values), dtype=np.uint8)[:, None]
    best = (flags * order).max(axis=0).astype(np.intp)
    if (tied := np.flatnonzero(flags.sum(axis=0, dtype=np.uint8) > 1)).size:
        best[tied] = (tops[:, tied] * (1 + rng.random((len(values), tied.size)))).argmax(axis=0)
    return best


class UCB:
    """One learner to a column, so that each operation runs along contiguous rows."""

    def __init__(self, arms: int, learners: int, alpha: float) -> None:
        self.alpha, self.columns = alpha, np.arange(learners)
        self.counts, self.totals, self.width, self.index = np.zeros((4, arms, learners))
        self.mean = np.full((arms, learners), np.inf)

    def choose(self, t: int, rng: np.random.Generator) -> np.ndarray:
        np.multiply(self.width, np.sqrt(self.alpha * np.log(t) / 2), out=self.index)
        return argmax(np.add(self.index, self.mean, out=self.index), rng)

    def learn(self, arms: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        cells = arms * len(arms) + self.columns
        count = self.counts.ravel()[cells] = self.counts.take(cells) + 1
        total = self.totals.ravel()[cells] = self.totals.take(cells) + rewards
        self.mean.ravel()[cells], self.width.ravel()[cells] = total / count, 1 / np.sqrt(count)
        return cells


def figure1(horizon: int, reps: int) -> np.ndarray:
    rng, explorer = np.random.default_rng(0), UCB(10, reps, 2)
    regret, earned = np.zeros(reps), np.zeros(reps)
    for t in range(1, horizon + 1):
        means = MEANS[argmax(explorer.counts, rng)]
        regret += 0.9 - means
        earned += rng.random(reps) < means
        arms = explorer.choose(t, rng)
        explorer.learn(arms, rng.random(reps) < MEANS[arms])
    return np.column_stack([(0.9 - MEANS) @ explorer.counts, regret])


def figure2(means: np.ndarray, mix: np.ndarray, horizon: int, reps: int) -> np.ndarray:
    """`means` has a row for each explorer, and the last for the rider."""
    rng, k, gaps = np.random.default_rng(0), means.shape[1], means.max(axis=1)[:, None] - means
    explorers, truth = UCB(k, reps * len(mix), 10), np.tile(means[:-1].T, reps)
    seen, regret = np.zeros_like(truth), np.zeros(reps)
    for t in range(1, horizon + 1):
        regret += gaps[-1, argmax(seen.reshape(k, reps, -1) @ mix, rng)]
        arms = explorers.choose(t, rng)
        noise = 0.1**0.5 * rng.standard_normal(len(arms))
        cells = explorers.learn(arms, truth[arms, explorers.columns] + noise)
        seen.ravel()[cells] = explorers.mean.take(cells)
    paid = (explorers.counts * np.tile(gaps[:-1].T, reps)).sum(axis=0).reshape(reps, -1)
    return np.column_stack([paid, regret])


def listeners(graph: nx.Graph, horizon: int) -> np.ndarray:
    n, rng = len(graph), np.random.default_rng(0)
    observer, observed = np.array([*graph.to_directed().edges, *zip(graph, graph, strict=True)]).T
    town, regret = UCB(10, n, 2), np.zeros(n)
    for t in range(1, horizon + 1):
        arms = town.choose(t, rng)
        regret += 0.9 - MEANS[arms]
        rewards = (rng.random(n) < MEANS[arms]).astype(float)
        cells = arms.take(observed) * n + observer
        town.counts += np.bincount(cells, minlength=10 * n).reshape(10, n)
        town.totals += np.bincount(cells, rewards.take(observed), 10 * n).reshape(10, n)
        tried = town.counts > 0
        np.divide(town.totals, town.counts, out=town.mean, where=tried)
        np.divide(1, np.sqrt(town.counts), out=town.width, where=tried)
    return regret[None]

"""The field's standard explorers, beside the paper's."""

import math

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.model.policy import Policy, Pull, Turn, View, argmax
from freeriding.model.rng import Rng
from freeriding.policies.samples import Listener


class UnitScale:
    """Maps the reward range onto [0, 1], where the textbook rules are stated."""

    def __init__(self, view: View) -> None:
        self.low, high = view.reward_range
        if not math.isfinite(high - self.low):
            raise FreeridingError("it needs bounded rewards. Give the arms a reward_range=.")
        self.width = high - self.low or 1.0

    def of(self, total: float, pulls: int = 1) -> float:
        return min(float(pulls), max(0.0, (total - pulls * self.low) / self.width))


class Thompson(Listener):
    """Thompson (1933), with a Beta(1, 1) prior. A reward within the range counts in part."""

    def start(self, view: View) -> None:
        self.scale = UnitScale(view)
        self.wins, self.losses = np.ones(view.arms), np.ones(view.arms)
        self.draws = np.zeros(view.arms)

    def learn(self, arm: int, pulls: int, total: float) -> None:
        successes = self.scale.of(total, pulls)
        self.wins[arm] += successes
        self.losses[arm] += pulls - successes

    def choose(self, turn: Turn, rng: Rng) -> int:
        for arm in range(len(self.draws)):
            self.draws[arm] = rng.beta(self.wins[arm], self.losses[arm])
        return argmax(self.draws, rng)


class KLUCB(Listener):
    """Garivier and Cappé (2011): pulls the arm with the largest q that has N·kl(mean, q) ≤ ln t.

    Solving for q is slow, so it is done only where an arm could beat the most sampled one.
    """

    def start(self, view: View) -> None:
        super().start(view)
        self.scale = UnitScale(view)
        self.entropies = Entropies(view.arms)
        self.leader = 0

    def learn(self, arm: int, pulls: int, total: float) -> None:
        self.samples.add(arm, pulls, self.scale.of(total, pulls))
        if self.samples.count[arm] > self.samples.count[self.leader]:
            self.leader = arm

    def limit(self, arm: int, threshold: float) -> float:
        count = self.samples.count[arm]
        return kl_limit(self.samples.mean[arm], threshold / count) if count else 2.0

    def choose(self, turn: Turn, rng: Rng) -> int:
        samples, leader, threshold = self.samples, self.leader, math.log(turn.n)
        count = samples.count[leader]
        floor = kl_floor(samples.mean[leader], threshold / count) if count else 0.0
        q = max(floor - 1e-5, 1e-300)  # The margin is ten times the error of `kl_limit`.
        log_q, log_rest, contested = math.log(q), math.log(1 - q), False
        for arm in range(len(samples.index)):
            p, samples.index[arm] = samples.mean[arm], -1.0
            if arm != leader:
                kl = -p * log_q - (1 - p) * log_rest - self.entropies.of(arm, p) if p < q else 0.0
                if samples.count[arm] * kl <= threshold:
                    samples.index[arm], contested = self.limit(arm, threshold), True
        if not contested:
            return leader
        samples.index[leader] = self.limit(leader, threshold)
        return argmax(samples.index, rng)


class Entropies:
    """The entropy of each arm's mean, which is kept until that mean changes."""

    def __init__(self, arms: int) -> None:
        self.p, self.value = np.zeros(arms), np.zeros(arms)

    def of(self, arm: int, p: float) -> float:
        if p != self.p[arm]:
            self.p[arm], self.value[arm] = p, entropy(p)
        return self.value[arm]


def entropy(p: float) -> float:
    """Of a coin with a chance below 1."""
    return -(p * math.log(p) if p > 0 else 0.0) - (1 - p) * math.log(1 - p)


def kl_floor(p: float, budget: float) -> float:
    """At most `kl_limit`, and close to it, but with no logarithm if the budget is small.

    With v(x) = x(1 − x), kl(p, q) ≤ (q − p)²·(1/6v(p) + 1/3v(q)), since 1/v is convex.
    """
    near = p * (1 - p)
    beyond = p + math.sqrt(2 * budget * near)  # The answer is no further than this.
    far = beyond * (1 - beyond)
    if not abs(far - near) < near / 2:
        return kl_limit(p, budget)
    least = min(near, far)
    return p + math.sqrt(6 * budget * near * least / (2 * near + least))


def kl_limit(p: float, budget: float) -> float:
    """The largest q with kl(p, q) ≤ budget, by Newton's method, which falls to it from above."""
    if p == 1 or budget == 0:
        return p
    h = entropy(p)
    # Two upper bounds: Pinsker's, and the one from leaving out −p·ln q.
    q = min(p + math.sqrt(budget / 2), 1 - math.exp(-(budget + h) / (1 - p)))
    while p < q < 1:
        excess = -p * math.log(q) - (1 - p) * math.log(1 - q) - h - budget
        step = excess * q * (1 - q) / (q - p)
        q -= step
        if step <= max(1e-6 * (1 - q), 2.0**-54):  # Near 1, a smaller step would leave q as it is.
            break
    return q


class EpsilonGreedy(Listener):
    """Sutton and Barto (2018): any arm with the chance ε, and else the best sample mean."""

    def __init__(self, *, epsilon: float = 0.1, listen: bool = False) -> None:
        super().__init__(listen=listen)
        self.epsilon = checks.number("epsilon", epsilon, least=0, most=1)

    def choose(self, turn: Turn, rng: Rng) -> int:
        best = argmax(self.samples.mean, rng)
        if self.samples.count[best] > 0 and rng.random() < self.epsilon:
            return rng.integers(len(self.samples.mean))
        return best


class Exp3(Policy):
    """Auer, Cesa-Bianchi, Freund and Schapire (2002), after one pull of each arm."""

    def __init__(self, gamma: float) -> None:
        self.gamma = checks.number("gamma", gamma, least=0, most=1, above=True)

    def start(self, view: View) -> None:
        self.scale = UnitScale(view)
        self.untried = np.ones(view.arms)
        self.weight = np.ones(view.arms)
        self.log_weight = np.zeros(view.arms)  # a weight alone would underflow for good
        self.per_weight, self.least = (1 - self.gamma) / view.arms, self.gamma / view.arms

    def chance(self, arm: int) -> float:
        """(1 − γ)·weight / Σ weight + γ/K."""
        return self.per_weight * self.weight[arm] + self.least

    def observe(self, pull: Pull) -> None:
        self.untried[pull.arm] = 0.0
        self.log_weight[pull.arm] += self.least * self.scale.of(pull.reward) / self.chance(pull.arm)
        self.weight[pull.arm] = math.exp(self.log_weight[pull.arm])
        if self.log_weight[pull.arm] > 100:  # Only their ratios matter, so keep them finite.
            for arm in range(len(self.weight)):
                self.log_weight[arm] -= 100
                self.weight[arm] = math.exp(self.log_weight[arm])
        self.per_weight = (1 - self.gamma) / sum(self.weight)

    def choose(self, turn: Turn, rng: Rng) -> int:
        if turn.n <= len(self.weight):
            return argmax(self.untried, rng)
        left = rng.random()
        for arm in range(len(self.weight) - 1):
            left -= self.chance(arm)
            if left < 0:
                return arm
        return len(self.weight) - 1


class Uniform(Policy):
    """Pulls an arm at random, and never learns: Robbins's (1952) point of comparison."""

    def start(self, view: View) -> None:
        self.arms = view.arms

    def choose(self, turn: Turn, rng: Rng) -> int:
        return rng.integers(self.arms)

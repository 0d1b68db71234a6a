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
    """Garivier and Cappé (2011): pulls the arm with the largest q that has N·kl(mean, q) ≤ ln t."""

    def start(self, view: View) -> None:
        super().start(view)
        self.scale = UnitScale(view)

    def learn(self, arm: int, pulls: int, total: float) -> None:
        self.samples.add(arm, pulls, self.scale.of(total, pulls))

    def choose(self, turn: Turn, rng: Rng) -> int:
        samples, threshold = self.samples, math.log(turn.n)
        for arm in range(len(samples.index)):
            count = samples.count[arm]
            samples.index[arm] = kl_limit(samples.mean[arm], threshold / count) if count else 2.0
        return argmax(samples.index, rng)


def kl_limit(p: float, budget: float) -> float:
    """The largest q with kl(p, q) ≤ budget, by Newton's method, which falls to it from above."""
    if p == 1 or budget == 0:
        return p
    entropy = -(p * math.log(p) if p > 0 else 0.0) - (1 - p) * math.log(1 - p)
    # Two upper bounds: Pinsker's, and the one from leaving out −p·ln q.
    q = min(p + math.sqrt(budget / 2), 1 - math.exp(-(budget + entropy) / (1 - p)))
    while p < q < 1:
        excess = -p * math.log(q) - (1 - p) * math.log(1 - q) - entropy - budget
        step = excess * q * (1 - q) / (q - p)
        q -= step
        if step <= 1e-6 * (1 - q):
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
        self.weight = np.full(view.arms, 1 / view.arms)
        self.log_weight = np.zeros(view.arms)  # a weight alone would underflow for good

    def chance(self, arm: int) -> float:
        return (1 - self.gamma) * self.weight[arm] + self.gamma / len(self.weight)

    def observe(self, pull: Pull) -> None:
        self.untried[pull.arm] = 0.0
        estimate = self.scale.of(pull.reward) / self.chance(pull.arm)
        self.log_weight[pull.arm] += self.gamma * estimate / len(self.weight)
        top, total = max(self.log_weight), 0.0
        for arm in range(len(self.weight)):
            self.weight[arm] = math.exp(self.log_weight[arm] - top)
            total += self.weight[arm]
        for arm in range(len(self.weight)):
            self.weight[arm] /= total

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

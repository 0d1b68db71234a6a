"""A ridge regression of rewards on contexts for each arm, read at the agent's own context."""

import math

import numpy as np

from freeriding.model.policy import SELF, Pull

# Beside a sum of squares this many times its size, a penalty would be lost to rounding.
ROUNDING = 1e10


class Ridge:
    """Shrinks each arm towards the reward `guess`.

    `x` has a row for each neighbour, and the agent's own context last.
    """

    def __init__(self, x: np.ndarray, arms: int, penalty: float, guess: float = 0.0) -> None:
        self.x, self.own, self.guess = x[:-1].copy(), x[-1].copy(), guess
        features = x.shape[1]
        self.gram = np.tile(penalty * np.eye(features), (arms, 1, 1))
        self.moment = np.zeros((arms, features))
        self.stale = np.ones(arms, bool)
        self.estimate = np.zeros(arms)  # of the mean, less the guess
        self.variance = np.zeros(arms)  # x'·gram⁻¹·x
        self.factor = np.zeros((features, features))
        self.at_own, self.at_moment = np.zeros(features), np.zeros(features)

    def add(self, pull: Pull, arm: int) -> None:
        x = self.own if pull.source == SELF else self.x[pull.source]
        excess = pull.reward - self.guess
        for i in range(self.moment.shape[1]):
            feature = x[i]
            self.moment[arm, i] += feature * excess
            for j in range(i):
                self.gram[arm, i, j] += feature * x[j]
            self.gram[arm, i, i] += feature * feature
        self.stale[arm] = True

    def refresh(self) -> None:
        for arm in range(len(self.stale)):
            if self.stale[arm]:
                self.solve(arm)

    def solve(self, arm: int) -> None:
        """Factor gram as L·L', and find `at_own` = L⁻¹x and `at_moment` = L⁻¹moment on the way."""
        d, factor = self.moment.shape[1], self.factor
        estimate = variance = 0.0
        for j in range(d):
            square, own, moment = self.gram[arm, j, j], self.own[j], self.moment[arm, j]
            least = square * (1 / ROUNDING)
            for m in range(j):
                square -= factor[j, m] * factor[j, m]
                own -= self.at_own[m] * factor[j, m]
                moment -= self.at_moment[m] * factor[j, m]
            pivot = math.sqrt(max(square, least))
            for i in range(j + 1, d):
                rest = self.gram[arm, i, j]
                for m in range(j):
                    rest -= factor[i, m] * factor[j, m]
                factor[i, j] = rest / pivot
            own, moment = own / pivot, moment / pivot
            factor[j, j], self.at_own[j], self.at_moment[j] = pivot, own, moment
            estimate += own * moment
            variance += own * own
        self.estimate[arm], self.variance[arm], self.stale[arm] = estimate, variance, False

    def substitute(self, partial: np.ndarray, into: np.ndarray) -> None:
        """After `solve`, `at_own` gives gram⁻¹·x, and `at_moment` gives gram⁻¹·moment."""
        d = self.moment.shape[1]
        for j in range(d - 1, -1, -1):
            rest = partial[j]
            for i in range(j + 1, d):
                rest -= self.factor[i, j] * into[i]
            into[j] = rest / self.factor[j, j]


class CentredRidge:
    """Shrinks each arm towards the regression over all arms, so the rewards' zero is no hint."""

    def __init__(self, x: np.ndarray, arms: int, penalty: float) -> None:
        self.penalty = penalty
        self.each, self.all = Ridge(x, arms, penalty), Ridge(x, 1, ((x * x).max() or 1) / ROUNDING)
        self.weights = np.zeros((arms, x.shape[1]))  # gram⁻¹·x
        self.prior = np.zeros(x.shape[1])
        self.estimate = np.zeros(arms)

    def add(self, pull: Pull, arm: int) -> None:
        self.each.add(pull, arm)
        self.all.add(pull, 0)

    def refresh(self) -> None:
        self.all.solve(0)
        self.all.substitute(self.all.at_moment, self.prior)
        for arm in range(len(self.estimate)):
            if self.each.stale[arm]:
                self.each.solve(arm)
                self.each.substitute(self.each.at_own, self.weights[arm])
            self.estimate[arm] = self.each.estimate[arm]
            for j in range(len(self.prior)):
                self.estimate[arm] += self.penalty * self.weights[arm, j] * self.prior[j]

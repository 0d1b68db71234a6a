"""A ridge regression of rewards on contexts for each arm, read at the agent's own context."""

import math

import numpy as np

from freeriding.policy import Pull

# Beside a sum of squares this many times its size, a penalty would be lost to rounding.
ROUNDING = 1e10


class Ridge:
    """`x` has a row for each neighbour, and the agent's own context last.

    With a `guess`, each arm is shrunk towards that reward. Without one, it is shrunk towards the
    regression over all arms together, so that the rewards' zero makes no difference.
    """

    def __init__(self, x: np.ndarray, arms: int, penalty: float, guess: float | None) -> None:
        self.x, self.penalty = x, penalty
        self.learns_prior, self.guess = guess is None, guess or 0.0
        features = x.shape[1]
        # The regression over all arms is the last, and has next to no penalty.
        self.penalties = np.append(np.full(arms, penalty), ((x * x).max() or 1) / ROUNDING)
        self.gram = self.penalties[:, None, None] * np.eye(features)
        self.moment = np.zeros((arms + 1, features))
        self.stale = np.ones(arms + 1, bool)
        self.tried = np.zeros(arms, bool)
        self.fit = np.zeros(arms + 1)  # x'·gram⁻¹·moment
        self.variance = np.zeros(arms + 1)  # x'·gram⁻¹·x
        self.solved = np.zeros((arms + 1, features))  # gram⁻¹·x; for the last, gram⁻¹·moment
        self.estimate = np.zeros(arms)  # of the mean, less the guess
        self.factor = np.zeros((features + 2, features))

    def add(self, pull: Pull) -> None:
        self.tried[pull.arm] = True
        self.accumulate(pull.arm, pull)
        if self.learns_prior:
            self.accumulate(len(self.estimate), pull)

    def accumulate(self, arm: int, pull: Pull) -> None:
        x = self.x[min(pull.source, len(self.x) - 1)]
        for i in range(self.moment.shape[1]):
            self.moment[arm, i] += x[i] * (pull.reward - self.guess)
            for j in range(i + 1):
                self.gram[arm, i, j] += x[i] * x[j]
        self.stale[arm] = True

    def refresh(self) -> None:
        for arm in range(len(self.stale)):
            if self.stale[arm]:
                self.solve(arm)
                self.stale[arm] = False
        for arm in range(len(self.estimate)):
            self.estimate[arm] = self.fit[arm]
            if self.learns_prior:
                for j in range(self.solved.shape[1]):
                    self.estimate[arm] += self.penalty * self.solved[arm, j] * self.solved[-1, j]

    def solve(self, arm: int) -> None:
        """Factor gram as L·L'. Two more rows of the same recurrence give L⁻¹x and L⁻¹moment."""
        d, factor = self.moment.shape[1], self.factor
        fit = variance = 0.0
        for j in range(d):
            factor[d, j], factor[d + 1, j] = self.x[-1, j], self.moment[arm, j]
            least = self.gram[arm, j, j] / ROUNDING
            for i in range(j, d + 2):
                rest = self.gram[arm, i, j] if i < d else factor[i, j]
                for m in range(j):
                    rest -= factor[i, m] * factor[j, m]
                factor[i, j] = math.sqrt(max(rest, least)) if i == j else rest / factor[j, j]
            fit += factor[d, j] * factor[d + 1, j]
            variance += factor[d, j] * factor[d, j]
        self.fit[arm], self.variance[arm] = fit, variance
        if self.learns_prior:
            row = d + 1 if arm == len(self.estimate) else d
            for j in range(d - 1, -1, -1):
                rest = factor[row, j]
                for i in range(j + 1, d):
                    rest -= factor[i, j] * self.solved[arm, i]
                self.solved[arm, j] = rest / factor[j, j]

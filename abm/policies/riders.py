"""Free riders for stochastic arms, where a pull is worth the same to everyone."""

import math
from collections.abc import Hashable

import numpy as np

from freeriding.policies.samples import BOTH, EPOCHS, FirstSamples, Watcher, checked_gamma
from freeriding.policy import SELF, Pull, Turn, View, argmax
from freeriding.rng import Rng


class CountGreedy(Watcher):
    """Theorem 7's rider: pulls the arm that it has seen pulled most often."""

    needs = {"actions"}

    def start(self, view: View) -> None:
        super().start(view)
        self.counts = np.zeros(view.arms)

    def observe(self, pull: Pull) -> None:
        if self.heeds(pull):
            self.counts[pull.arm] += 1

    def choose(self, turn: Turn, rng: Rng) -> int:
        return argmax(self.counts, rng)


class SampleAugmentingMeanGreedy(Watcher):
    """The paper's Algorithm 1: tops each arm up to ⌈γ j ln 2⌉ samples in epoch j, then commits."""

    needs = BOTH

    def __init__(self, gamma: float, *, watch: Hashable = None) -> None:
        super().__init__(watch=watch)
        self.gamma = checked_gamma(gamma)

    def start(self, view: View) -> None:
        super().start(view)
        sizes = [math.ceil(self.gamma * j * math.log(2)) for j in range(EPOCHS)]
        self.seen = FirstSamples(1, view.arms, sizes)
        self.total = np.zeros(view.arms)
        self.owed = np.zeros(view.arms, np.int64)
        self.epoch = self.arm = 0
        self.committed = False

    def observe(self, pull: Pull) -> None:
        if pull.source == SELF:
            self.total[pull.arm] += pull.reward
        elif self.heeds(pull):
            self.seen.add(0, pull.arm, pull.reward)

    def choose(self, turn: Turn, rng: Rng) -> int:
        if turn.n == 1 << self.epoch:
            for arm in range(len(self.total)):
                self.total[arm] = self.seen.summed(0, arm, self.epoch)
                self.owed[arm] = self.seen.missing(0, arm, self.epoch)
            self.epoch += 1
            self.committed = False
        if not self.committed:
            for arm in range(len(self.owed)):
                if self.owed[arm] > 0:
                    self.owed[arm] -= 1
                    return arm
            self.arm = argmax(self.total, rng)  # equal counts, so totals rank as means do
            self.committed = True
        return self.arm

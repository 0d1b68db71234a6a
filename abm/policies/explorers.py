"""Policies that can learn alone. "The paper" is Jung, Kannan and Lutz (2019)."""

import math
from typing import Any

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.model.policy import Policy, Pull, Turn, View, argmax
from freeriding.model.rng import Rng
from freeriding.policies.samples import (
    Listener,
    Samples,
    checked_alpha,
    checked_gamma,
    known_noise,
    settled_alpha,
)


class UCB(Listener):
    """The paper's α-UCB: pulls the argmax of mean + √(α ln t / 2N)."""

    def __init__(self, *, alpha: float | None = None, listen: bool = False) -> None:
        super().__init__(listen=listen)
        self.alpha: Any = checked_alpha(alpha)

    def start(self, view: View) -> None:
        super().start(view)
        self.alpha = settled_alpha(self.alpha, view)

    def choose(self, turn: Turn, rng: Rng) -> int:
        return argmax(self.samples.upper_bounds(self.alpha, turn.n), rng)


class GaussianThompson(Listener):
    """Thompson sampling with a flat prior: pulls the argmax of mean + noise·z/√N."""

    def start(self, view: View) -> None:
        super().start(view)
        self.noise = known_noise(view)
        self.draws = np.zeros(view.arms)

    def choose(self, turn: Turn, rng: Rng) -> int:
        for arm in range(len(self.draws)):
            self.draws[arm] = rng.normal(
                self.samples.mean[arm], self.noise * self.samples.width[arm]
            )
        return argmax(self.draws, rng)


class Greedy(Listener):
    """Pulls the best sample mean, once every arm has a sample. It rides if it listens."""

    @property
    def role(self) -> str:
        return "rider" if self.listen else "explorer"

    def choose(self, turn: Turn, rng: Rng) -> int:
        return argmax(self.samples.mean, rng)


class EpochExploreThenCommit(Policy):
    """The paper's Algorithm 2: in epoch j, pulls each arm ⌈γ(j + 2)⌉ times, and then commits."""

    def __init__(self, gamma: float) -> None:
        self.gamma = checked_gamma(gamma)

    def start(self, view: View) -> None:
        self.total = np.zeros(view.arms)
        self.epoch = -1
        self.began = self.quota = self.arm = 0

    def observe(self, pull: Pull) -> None:
        self.total[pull.arm] += pull.reward

    def choose(self, turn: Turn, rng: Rng) -> int:
        if turn.n >= 2 * self.began:
            self.epoch, self.began = self.epoch + 1, turn.n
            self.quota = math.ceil(self.gamma * (self.epoch + 2))
            self.total.fill(0.0)
        done, exploring = turn.n - self.began, self.quota * len(self.total)
        if done < exploring:
            self.arm = done // self.quota
        elif done == exploring:
            self.arm = argmax(self.total, rng)  # equal counts, so totals rank as means do
        return self.arm


class GiveUp(Policy):
    """Section 4's example: α-UCB, but with chance 3^−j it spends epoch j on its worst arm."""

    def __init__(self, *, alpha: float | None = None) -> None:
        self.alpha: Any = checked_alpha(alpha)

    def start(self, view: View) -> None:
        self.alpha = settled_alpha(self.alpha, view)
        self.samples = Samples(view.arms)
        self.next_epoch = 1
        self.given_up = False
        self.worst = 0

    def observe(self, pull: Pull) -> None:
        self.samples.add(pull.arm, 1, pull.reward)

    def gives_up(self, n: int, rng: Rng) -> bool:
        return rng.random() < 1 / n

    def choose(self, turn: Turn, rng: Rng) -> int:
        if turn.n == self.next_epoch:  # epoch j begins with pull 3^j
            self.next_epoch *= 3
            self.given_up = self.gives_up(turn.n, rng)
            if self.given_up and turn.n > 1:
                self.worst = argmax(-self.samples.mean, rng)  # never an unpulled arm, at −∞
        if self.given_up:
            return self.worst
        return argmax(self.samples.upper_bounds(self.alpha, turn.n), rng)


class Fixed(Policy):
    """Always pulls the arm at this position, counted from 0."""

    def __init__(self, arm: int) -> None:
        self.arm = checks.whole("The position of Fixed's arm", arm)

    def start(self, view: View) -> None:
        if self.arm >= view.arms:
            raise FreeridingError(f"its arm is {self.arm}, but the last is {view.arms - 1}.")

    def choose(self, turn: Turn, rng: Rng) -> int:
        return self.arm

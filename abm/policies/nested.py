"""For a policy that holds another."""

import math

import numpy as np

from freeriding.model.network import REWARDS, bits
from freeriding.model.policy import SELF, Batch, Policy, Pull, Turn, View, may_pool
from freeriding.model.rng import Rng


def pull_by_pull(policy: Policy) -> Policy:
    """The policy in a form that takes every pull through `observe`, even if it pools."""
    return _Pooling(policy) if policy.pools and may_pool(type(policy)) else policy


class _Pooling(Policy):
    """Sums the neighbours' pulls by arm, and hands them over as an engine would."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.needs = policy, policy.needs
        self.shows_rewards = bool(bits(policy.needs) & REWARDS)

    def start(self, view: View) -> None:
        self.policy.start(view)
        self.counts, self.totals = np.zeros(view.arms, np.int64), np.zeros(view.arms)

    def observe(self, pull: Pull) -> None:
        if pull.source == SELF:
            self.hand_over()
            self.policy.observe(pull)
        else:
            self.counts[pull.arm] += 1
            self.totals[pull.arm] += pull.reward

    def choose(self, turn: Turn, rng: Rng) -> int:
        self.hand_over()
        return self.policy.choose(turn, rng)

    def hand_over(self) -> None:
        for arm in range(len(self.counts)):
            if self.counts[arm] > 0:
                total = self.totals[arm] if self.shows_rewards else math.nan
                self.policy.pool(Batch(arm, self.counts[arm], total))
                self.counts[arm], self.totals[arm] = 0, 0.0

"""Wrappers that make any policy lie or withhold, and a rider that a few liars cannot mislead."""

import math
from typing import Any

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.model.needs import needed_by, takes_pulls
from freeriding.model.policy import SELF, Message, Policy, Pull, Turn, View, argmax
from freeriding.model.rng import Rng
from freeriding.policies.nested import Wrapper
from freeriding.policies.samples import BOTH, Samples


class Shill(Wrapper):
    """Reports the top of the range for one arm and, with `smear`, the bottom for all others."""

    def __init__(self, policy: Policy, arm: int, *, smear: bool = True) -> None:
        super().__init__(policy)
        self.arm = checks.whole("The position of Shill's arm", arm)
        self.smear = checks.flag("smear", smear)

    @property
    def role(self) -> str:
        return "shill"

    def start(self, view: View) -> None:
        super().start(view)
        self.low, self.high = view.reward_range
        if self.arm >= view.arms:
            raise FreeridingError(f"its arm is {self.arm}, but the last is {view.arms - 1}.")
        if not math.isfinite(self.high - self.low):
            raise FreeridingError(
                "it reports the ends of the range. Give the arms a reward_range=."
            )
        if self.message_size:
            raise FreeridingError(
                f"it cannot falsify the messages of {type(self.policy).__name__}, which would tell "
                "the truth. Subclass fr.Wrapper, and write send."
            )

    def publish(self, pull: Pull, rng: Rng) -> float | None:
        report = self.policy.publish(pull, rng)
        if report is None:
            return None
        if pull.arm == self.arm:
            return self.high
        return self.low if self.smear else report


class _Withholder(Wrapper):
    """Sends no message in a round whose pull it withholds."""

    def start(self, view: View) -> None:
        super().start(view)
        self.is_silent = False

    def withholds(self, pull: Pull) -> bool:
        raise NotImplementedError

    def publish(self, pull: Pull, rng: Rng) -> float | None:
        report, self.is_silent = self.policy.publish(pull, rng), self.withholds(pull)
        return None if self.is_silent else report

    def send(self, turn: Turn, rng: Rng) -> Any:
        message = self.policy.send(turn, rng)
        return None if self.is_silent else message


class Selective(_Withholder):
    """Publishes only rewards from `least` to `most`; by default, from the range's middle up."""

    def __init__(
        self, policy: Policy, *, least: float | None = None, most: float | None = None
    ) -> None:
        super().__init__(policy)
        self.least = None if least is None else checks.number("least", least)
        floor = -math.inf if self.least is None else self.least
        self.most = None if most is None else checks.number("most", most, least=floor)

    def start(self, view: View) -> None:
        super().start(view)
        self.low = -math.inf if self.least is None else self.least
        self.high = math.inf if self.most is None else self.most
        if self.least is None and self.most is None:
            if not math.isfinite(view.reward_range[1] - view.reward_range[0]):
                raise FreeridingError("these rewards have no middle. Give it least= or most=.")
            self.low = view.guess
        if self.low > view.reward_range[1] or self.high < view.reward_range[0]:
            low, high = view.reward_range
            raise FreeridingError(
                f"it would never publish, as rewards run from {low:g} to {high:g}."
            )

    def withholds(self, pull: Pull) -> bool:
        return not self.low <= pull.reward <= self.high


class Reciprocator(_Withholder):
    """Publishes while it has heard, in the last `patience` rounds, from a `quorum` of neighbours.

    It begins by publishing, as if it had just heard from them all. `quorum` is a share of them.
    """

    def __init__(self, policy: Policy, *, patience: float = 10.0, quorum: float = 1.0) -> None:
        super().__init__(policy)
        self.patience = checks.number("patience", patience, least=1)
        self.quorum = checks.number("quorum", quorum, least=0, most=1)

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        return needed_by(self.policy) or frozenset({"actions"})

    def start(self, view: View) -> None:
        self.listens = takes_pulls(self.policy)
        super().start(view if self.policy.needs else view._replace(neighbours=()))
        self.heard = np.full(len(view.neighbours), math.inf)  # when each one's news last came
        self.enough = math.ceil(round(self.quorum * len(self.heard), 9))

    def observe(self, pull: Pull) -> None:
        if pull.source != SELF:
            self.heard[pull.source] = math.inf
        if self.listens or pull.source == SELF:
            self.policy.observe(pull)

    def receive(self, message: Message) -> None:
        self.heard[message.source] = math.inf
        self.policy.receive(message)

    def withholds(self, pull: Pull) -> bool:
        lately = 0
        for p in range(len(self.heard)):
            self.heard[p] = min(self.heard[p], pull.t)  # Infinity stands for "since the last pull".
            lately += pull.t - self.heard[p] < self.patience
        return lately < self.enough


class MedianGreedy(Policy):
    """Pulls the arm with the best median, over its neighbours, of their own sample means.

    While most of those that it has heard from are honest, each median lies between two honest
    values, whatever the others say and however often. One that has not tried an arm ranks it last.
    """

    needs = BOTH

    def start(self, view: View) -> None:
        shape = view.arms, len(view.neighbours)
        self.count, self.total = np.zeros(shape), np.zeros(shape)
        self.mean = np.full(shape, -math.inf)
        self.is_heard, self.heard = np.zeros(len(view.neighbours), bool), 0
        self.is_stale = np.zeros(view.arms, bool)
        self.own, self.samples = Samples(view.arms), Samples(view.arms)
        # The means in `samples` are the medians, which are what the agent believes.
        self.samples.mean.fill(-math.inf)

    def observe(self, pull: Pull) -> None:
        p, arm = pull.source, pull.arm
        if p == SELF:
            self.own.add(arm, 1, pull.reward)
            return
        self.samples.count[arm] += 1
        self.count[arm, p] += 1
        self.total[arm, p] += pull.reward
        self.mean[arm, p] = self.total[arm, p] / self.count[arm, p]
        self.is_stale[arm] = True
        if not self.is_heard[p]:
            self.is_heard[p], self.heard = True, self.heard + 1
            self.is_stale.fill(True)

    def choose(self, turn: Turn, rng: Rng) -> int:
        medians = self.samples.mean
        for arm in range(len(medians)):
            if self.is_stale[arm]:
                ranked = np.sort(self.mean[arm])[-self.heard :]  # The silent sort first.
                medians[arm] = (ranked[(self.heard - 1) // 2] + ranked[self.heard // 2]) / 2
                self.is_stale[arm] = False
        return argmax(medians if medians.max() > -math.inf else self.own.mean, rng)

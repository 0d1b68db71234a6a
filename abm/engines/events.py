"""The definition of the model: each agent is a SimPy process, and each pull an event."""

import heapq
import itertools
import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import simpy

from freeriding.engines.ledger import Job, Ledger, Tick
from freeriding.errors import FreeridingError, explain
from freeriding.model.keys import (
    ARRIVALS,
    COINS,
    FIRST_ARM,
    PUBLISHING,
    is_published,
    next_arrival,
    stream,
)
from freeriding.model.network import ACTIONS, REWARDS
from freeriding.model.policy import HIDDEN, SELF, Batch, Pull, Turn
from freeriding.model.rng import Rng
from freeriding.model.town import Town

TICK_WORK = 20_000  # pulls and deliveries between two reports of progress


class Learner:
    """An agent at work: its policy, its context, and the pulls on their way to it."""

    def __init__(self, town: Town, ledger: Ledger, i: int) -> None:
        self.town, self.ledger, self.i, self.arms = town, ledger, i, town.arms_of(i)
        self.policy, self.context = town.start(i), town.contexts[i]
        key = ledger.keys[0, i]
        self.keys = [stream(key, purpose) for purpose in range(FIRST_ARM + len(town.arm_names))]
        self.pools, self.needs = bool(town.pools[i]), int(town.needs[i])
        self.counts, self.earned = [0] * len(town.arm_names), 0.0
        # A heap of pulls, each as (held until, made at, source, arm, reward)
        self.inbox: list[tuple[float, float, int, int, float]] = []
        self.audience: list[tuple[Any, ...]] = []

    def live(self, env: simpy.Environment) -> Generator[simpy.Event, None, None]:
        policy, counts, share = self.policy, self.counts, float(self.town.shares[self.i])
        keeps_more = self.ledger.trace.size or self.ledger.hindsight.size
        for n, t in enumerate(self.times(), 1):
            yield env.timeout(wait if (wait := t - env.now) > 0 else 0)
            try:
                if self.inbox:
                    self.catch_up(t)
                arm = policy.choose(Turn(n, t), Rng(self.keys[COINS], n))
            except Exception as error:
                raise self.failure(t, error) from error
            if type(arm) is not int or not 0 <= arm < len(counts):
                arm = self.checked(arm, t)
            counts[arm] += 1
            reward = self.draw(arm, counts[arm], t)
            try:
                policy.observe(Pull(SELF, arm, reward, t))
            except Exception as error:
                raise self.failure(t, error) from error
            self.earned += reward
            published = share == 1 or is_published(self.keys[PUBLISHING], n, share)
            if published and self.audience:
                self.publish(arm, reward, t)
            if keeps_more:
                self.keep(n, t, arm, reward, published)

    def times(self) -> Iterator[float]:
        """When it pulls."""
        first, last = int(self.town.joins[self.i]), int(self.town.leaves[self.i])
        if self.town.in_rounds:
            yield from range(first, last + 1)
            return
        t, rate = first - 1.0, float(self.town.rates[self.i])
        for n in itertools.count(1):
            if (t := next_arrival(self.keys[ARRIVALS], n, t, rate)) > last:
                return
            yield t

    def catch_up(self, now: float) -> None:
        """Deliver the pulls held until before now, by time and then by their sources' names."""
        inbox, due = self.inbox, []
        while inbox and inbox[0][0] < now:
            due.append(heapq.heappop(inbox)[1:])
        if not self.pools:
            for t, source, arm, reward in sorted(due):
                self.policy.observe(Pull(source, arm, reward, t))
            return
        by_arm: dict[int, list[float]] = {}
        for _, _, arm, reward in due:
            by_arm.setdefault(arm, []).append(reward)
        for arm in sorted(by_arm):
            total = math.fsum(by_arm[arm]) if self.needs & REWARDS else math.nan
            self.policy.pool(Batch(arm, len(by_arm[arm]), total))

    def checked(self, arm: Any, t: float) -> int:
        if type(arm) is not int and not isinstance(arm, np.integer):
            raise self.town.bad_arm(self.i, t, arm)
        if not 0 <= arm < len(self.counts):
            raise self.town.bad_arm(self.i, t, int(arm))
        return int(arm)

    def draw(self, arm: int, count: int, t: float) -> float:
        """What this agent's pull number `count` of an arm pays."""
        rng = Rng(self.keys[FIRST_ARM + arm], count)
        try:
            reward = float(self.arms.draw(arm, self.context, rng))
            if not math.isfinite(reward):
                raise FreeridingError(f"a reward must be finite, not {reward}.")
        except Exception as error:
            raise FreeridingError(
                f"{type(self.arms).__name__} failed to draw arm {arm} for "
                f"{self.town.names[self.i]} in round {t}: {explain(error)}"
            ) from error
        return reward

    def publish(self, arm: int, reward: float, t: float) -> None:
        for observer, source, sees, delay, since, until in self.audience:
            if since <= t <= until:
                seen = arm if sees & ACTIONS else HIDDEN
                paid = reward if sees & REWARDS else math.nan
                heapq.heappush(observer.inbox, (t + delay, t, source, seen, paid))

    def keep(self, n: int, t: float, arm: int, reward: float, published: bool) -> None:
        ledger = self.ledger
        if ledger.trace.size:
            ledger.trace[0, self.i, n - 1] = t, arm, reward, published
        for other in range(ledger.hindsight.shape[2]):
            ledger.hindsight[0, self.i, other] += self.draw(other, n, t)

    def failure(self, t: float, error: Exception) -> FreeridingError:
        return FreeridingError(f"{self.town.whose(self.i)} failed in round {t}: {explain(error)}")


def play(job: Job, town: Town, rep: int, tick: Tick) -> Ledger:
    """Run one replication of the job's town, or of a copy of it that is being watched."""
    ledger = Ledger(job, range(rep, rep + 1))
    learners = [Learner(town, ledger, i) for i in range(len(town.names))]
    for i, learner in enumerate(learners):
        for source, (_, observed, sees, *terms) in enumerate(town.unfolded(i).tolist()):
            if sees & (ACTIONS | REWARDS):
                learners[observed].audience.append((learner, source, sees, *terms))

    env = simpy.Environment()
    for learner in learners:
        env.process(learner.live(env))
    done, stride = 0, math.ceil(town.horizon * TICK_WORK / town.work)
    for checkpoint in job.checkpoints:
        while done < checkpoint:
            start, done = done, min(done + stride, checkpoint)
            while env.peek() <= done:
                env.step()
            tick((done - start) / town.horizon)
        ledger.counts[0] = [learner.counts for learner in learners]
        ledger.earned[0] = [learner.earned for learner in learners]
        ledger.record(town)
    return ledger

"""The definition of the model: each agent is a SimPy process, and each pull an event."""

import copy
import heapq
import itertools
import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import simpy

from freeriding.errors import FreeridingError, explain
from freeriding.ledger import Job, Ledger, Tick
from freeriding.network import ACTIONS, REWARDS
from freeriding.policy import HIDDEN, SELF, Batch, Pull, Turn
from freeriding.rng import ARRIVALS, COINS, PUBLISHING, Rng, is_published, next_arrival, stream
from freeriding.rng import REWARDS as FIRST_ARM
from freeriding.town import Town


class Learner:
    """An agent at work: its policy, its context, and the pulls on their way to it."""

    def __init__(self, town: Town, ledger: Ledger, i: int, arms: Any) -> None:
        self.town, self.ledger, self.i, self.arms = town, ledger, i, arms
        self.agent, self.policy = town.agents[i], town.start(i)
        key = ledger.keys[0, i]
        self.keys = [stream(key, purpose) for purpose in range(FIRST_ARM + len(town.arm_names))]
        self.pools, self.needs = bool(town.pools[i]), int(town.needs[i])
        self.counts, self.earned = [0] * len(town.arm_names), 0.0
        self.inbox: list[tuple[float, Pull]] = []  # a heap, by the time that each is held until
        self.audience: list[tuple[Any, ...]] = []

    def live(self, env: simpy.Environment) -> Generator[simpy.Event, None, None]:
        keeps_more = self.ledger.trace.size or self.ledger.luck.size
        for turn in self.turns():
            yield env.timeout(max(0, turn.t - env.now))
            if self.inbox:
                self.catch_up(turn.t)
            arm = self.choose(turn)
            self.counts[arm] += 1
            reward = self.draw(arm, self.counts[arm], turn.t)
            self.ask(turn.t, self.policy.observe, Pull(SELF, arm, reward, turn.t))
            self.earned += reward
            share = self.agent.share
            published = share == 1 or is_published(self.keys[PUBLISHING], turn.n, share)
            if published:
                self.publish(arm, reward, turn.t)
            if keeps_more:
                self.keep(turn, arm, reward, published)

    def turns(self) -> Iterator[Turn]:
        t: float = self.agent.joins - 1
        rate, last = self.agent.rate or 0.0, int(self.town.leaves[self.i])
        in_rounds, key = self.town.in_rounds, self.keys[ARRIVALS]
        for n in itertools.count(1):
            t = t + 1 if in_rounds else next_arrival(key, n, float(t), rate)
            if t > last:
                return
            yield Turn(n, t)

    def catch_up(self, now: float) -> None:
        """Deliver the pulls held until before now, by time and then by their sources' names."""
        pulls = []
        while self.inbox and self.inbox[0][0] < now:
            pulls.append(heapq.heappop(self.inbox)[1])
        if not self.pools:
            for pull in sorted(pulls, key=lambda pull: (pull.t, pull.source)):
                self.ask(now, self.policy.observe, pull)
            return
        by_arm: dict[int, list[float]] = {}
        for pull in pulls:
            by_arm.setdefault(pull.arm, []).append(pull.reward)
        for arm, rewards in sorted(by_arm.items()):
            total = math.fsum(rewards) if self.needs & REWARDS else math.nan
            self.ask(now, self.policy.pool, Batch(arm, len(rewards), total))

    def choose(self, turn: Turn) -> int:
        arm = self.ask(turn.t, self.policy.choose, turn, Rng(self.keys[COINS], turn.n))
        if type(arm) is not int and not isinstance(arm, np.integer):
            raise self.town.bad_arm(self.i, turn.t, arm)
        if not 0 <= arm < len(self.counts):
            raise self.town.bad_arm(self.i, turn.t, int(arm))
        return int(arm)

    def draw(self, arm: int, count: int, t: float) -> float:
        """What this agent's pull number `count` of an arm pays."""
        rng = Rng(self.keys[FIRST_ARM + arm], count)
        try:
            reward = float(self.arms.draw(arm, self.agent.context, rng))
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
                shown = arm if sees & ACTIONS else HIDDEN, reward if sees & REWARDS else math.nan
                heapq.heappush(observer.inbox, (t + delay, Pull(source, *shown, t)))

    def keep(self, turn: Turn, arm: int, reward: float, published: bool) -> None:
        ledger = self.ledger
        if ledger.trace.size:
            ledger.trace[0, self.i, turn.n - 1] = turn.t, arm, reward, published
        for other in range(ledger.luck.shape[2]):
            ledger.luck[0, self.i, other] += self.draw(other, turn.n, turn.t)

    def ask(self, t: float, method: Any, *args: Any) -> Any:
        try:
            return method(*args)
        except Exception as error:
            raise FreeridingError(
                f"{self.town.whose(self.i)} failed in round {t}: {explain(error)}"
            ) from error


def play(job: Job, rep: int, tick: Tick) -> Ledger:
    """Run one replication."""
    town, ledger = job.town, Ledger(job, range(rep, rep + 1))
    arms = copy.deepcopy(town.arms)
    learners = [Learner(town, ledger, i, arms) for i in range(len(town.names))]
    for i, learner in enumerate(learners):
        for source, (_, observed, sees, *terms) in enumerate(town.unfolded(i).tolist()):
            if sees & (ACTIONS | REWARDS):
                learners[observed].audience.append((learner, source, sees, *terms))

    env = simpy.Environment()
    for learner in learners:
        env.process(learner.live(env))
    done = 0
    for checkpoint in job.checkpoints:
        while env.peek() <= checkpoint:
            env.step()
        ledger.counts[0] = [learner.counts for learner in learners]
        ledger.earned[0] = [learner.earned for learner in learners]
        ledger.record(town)
        tick((checkpoint - done) / town.horizon)
        done = checkpoint
    return ledger

"""The definition of the model: each agent is a SimPy process, and each pull an event."""

import copy
import heapq
import math
from collections.abc import Generator
from typing import Any

import numpy as np
import simpy

from freeriding.errors import FreeridingError, explain
from freeriding.ledger import Job, Ledger, Tick
from freeriding.network import ACTIONS, REWARDS
from freeriding.policy import HIDDEN, SELF, Pull, Turn
from freeriding.rng import COINS, Rng, mix
from freeriding.rng import REWARDS as FIRST_ARM


class Learner:
    """An agent at work: its policy, its context, and the pulls on their way to it."""

    def __init__(self, job: Job, ledger: Ledger, i: int, arms: Any) -> None:
        self.town, self.ledger, self.i, self.arms = job.town, ledger, i, arms
        self.policy = job.town.start(i)
        self.context = job.town.agents[i].context
        self.keys = ledger.keys[0, i].tolist()
        self.counts = ledger.counts[0, i]
        self.inbox: list[tuple[float, Pull]] = []  # a heap, by the time that each is held until
        self.audience: list[tuple[Learner, int, int, float]] = []

    def live(self, env: simpy.Environment) -> Generator[simpy.Event, None, None]:
        for t in range(1, self.town.horizon + 1):
            yield env.timeout(t - env.now)
            turn = Turn(t, t)
            for pull in self.arrived(t):
                self.ask(t, self.policy.observe, pull)
            arm = self.choose(turn)
            self.counts[arm] += 1
            reward = self.draw(arm, self.counts[arm], t)
            self.ask(t, self.policy.observe, Pull(SELF, arm, reward, t))
            self.publish(arm, reward, t)
            self.account(turn, arm, reward)

    def arrived(self, now: float) -> list[Pull]:
        """The pulls held until before now, in order of time and then of their sources' names."""
        pulls = []
        while self.inbox and self.inbox[0][0] < now:
            pulls.append(heapq.heappop(self.inbox)[1])
        return sorted(pulls, key=lambda pull: (pull.t, pull.source))

    def choose(self, turn: Turn) -> int:
        arm = self.ask(turn.t, self.policy.choose, turn, Rng(mix(self.keys[COINS], turn.n)))
        if isinstance(arm, bool) or not isinstance(arm, int | np.integer):
            raise self.town.bad_arm(self.i, turn.t, arm)
        if not 0 <= arm < len(self.counts):
            raise self.town.bad_arm(self.i, turn.t, int(arm))
        return int(arm)

    def draw(self, arm: int, count: int, t: float) -> float:
        """What this agent's pull number `count` of an arm pays."""
        rng = Rng(mix(self.keys[FIRST_ARM + arm], count))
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
        for observer, source, sees, delay in self.audience:
            shown = arm if sees & ACTIONS else HIDDEN, reward if sees & REWARDS else math.nan
            heapq.heappush(observer.inbox, (t + math.floor(delay), Pull(source, *shown, t)))

    def account(self, turn: Turn, arm: int, reward: float) -> None:
        ledger = self.ledger
        ledger.earned[0, self.i] += reward
        if ledger.trace.size:
            ledger.trace[0, self.i, turn.n - 1] = arm, reward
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
    learners = [Learner(job, ledger, i, arms) for i in range(len(town.names))]
    for link, (observer, observed, sees, delay) in enumerate(town.links.tolist()):
        if sees & (ACTIONS | REWARDS):
            source = link - int(town.first[observer])
            learners[observed].audience.append((learners[observer], source, sees, delay))

    env = simpy.Environment()
    for learner in learners:
        env.process(learner.live(env))
    done = 0
    for checkpoint in job.checkpoints:
        while env.peek() <= checkpoint:
            env.step()
        ledger.record(town)
        tick((checkpoint - done) / town.horizon)
        done = checkpoint
    return ledger

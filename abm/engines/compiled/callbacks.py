"""Policies and arms that cannot compile, called live from among those that do.

Each has a stand-in that does compile, and that hands every call on to a `Learner` of the events
engine. So the rest of the town keeps its speed.
"""

from collections.abc import Iterable
from typing import Any

from freeriding.engines.events import Learner
from freeriding.engines.ledger import Ledger
from freeriding.jit.pointers import call_python
from freeriding.jit.rules.table import INT, TUPLE, rule
from freeriding.model.policy import Batch, Pull, Turn
from freeriding.model.rng import Rng
from freeriding.model.town import Town

rule([call_python], INT, TUPLE)(call_python)


class Callbacks:
    """The live side, for one replication at a time."""

    def __init__(self) -> None:
        self.learners: dict[int, Learner] = {}
        self.workspace: Any = None
        # Compiled code holds only the addresses of these, so they must be kept.
        self.methods = self.choose, self.observe, self.pool, self.draw

    def begin(self, town: Town, ledger: Ledger, agents: Iterable[int], workspace: Any) -> None:
        self.learners, self.workspace = {i: Learner(town, ledger, i) for i in agents}, workspace

    def choose(self, i: int, key: int, n: int, t: float) -> float:
        learner = self.learners[i]
        try:
            arm = learner.policy.choose(Turn(n, t), Rng(key, n))
        except Exception as error:
            raise learner.failure(t, error) from error
        return learner.checked(arm, t)

    def observe(self, i: int, source: int, arm: int, reward: float, t: float) -> float:
        try:
            self.learners[i].policy.observe(Pull(source, arm, reward, t))
        except Exception as error:
            raise self.learners[i].failure(self._now(i), error) from error
        return 0.0

    def pool(self, i: int, arm: int, count: int, total: float) -> float:
        try:
            self.learners[i].policy.pool(Batch(arm, count, total))
        except Exception as error:
            raise self.learners[i].failure(self._now(i), error) from error
        return 0.0

    def draw(self, i: int, arm: int, count: int) -> float:
        return self.learners[i].draw(arm, count, self._now(i))

    def _now(self, i: int) -> float:
        t = float(self.workspace["t"])
        return int(t) if self.learners[i].town.in_rounds else t


class StandIn:
    """For the policy of one agent, or for the arms, which are then given the agent as a context."""

    def __init__(self, callbacks: Callbacks, agent: int = 0) -> None:
        self.agent = agent
        self.to_choose, self.to_observe, self.to_pool, self.to_draw = map(id, callbacks.methods)

    def choose(self, turn: Turn, rng: Rng) -> int:
        return int(call_python(self.to_choose, (self.agent, rng._key, turn.n, turn.t)))

    def observe(self, pull: Pull) -> None:
        call_python(self.to_observe, (self.agent, pull.source, pull.arm, pull.reward, pull.t))

    def pool(self, batch: Batch) -> None:
        call_python(self.to_pool, (self.agent, batch.arm, batch.count, batch.total))

    def draw(self, arm: int, agent: int, rng: Rng) -> float:
        return call_python(self.to_draw, (agent, arm, rng._n))

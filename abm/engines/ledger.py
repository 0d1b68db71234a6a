"""What a run is asked to do, and the accounts that both engines keep of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from freeriding.model import rng
from freeriding.model.town import Town

Tick = Callable[[float], None]
"""Told of each step of progress, in replications."""

PULL = np.dtype([("t", "f8"), ("arm", "i8"), ("reward", "f8"), ("published", "?")], align=True)


@dataclass(frozen=True)
class Job:
    town: Town
    keys: np.ndarray  # one for each agent, from the seed and its name
    checkpoints: list[int]
    trace: bool
    hindsight: bool

    @property
    def traced_pulls(self) -> int:
        """Room in the trace for one agent. A Poisson count passes it once in 10²⁰ times."""
        most = self.town.expected_pulls.max()
        spare = 0 if self.town.in_rounds else 10 * most**0.5 + 40
        return int(most + spare) if self.trace else 0


class Ledger:
    """The accounts of some replications, indexed by replication and then by agent."""

    def __init__(self, job: Job, reps: range) -> None:
        agents, arms = job.town.gaps.shape
        shape = len(reps), agents
        self.keys = rng.replication_keys(job.keys, reps.start, len(reps))
        self.counts = np.zeros((*shape, arms), np.int64)
        self.earned = np.zeros(shape)
        # What each arm would have paid, had the agent pulled it every time.
        self.hindsight = np.zeros((*shape, arms if job.hindsight else 0))
        self.trace = np.zeros((*shape, job.traced_pulls), PULL)
        self.history: dict[str, list[np.ndarray]] = {}

    def record(self, town: Town) -> None:
        """Note the totals at a checkpoint."""
        pulls = self.counts.sum(axis=2)
        totals = {
            "pulls": pulls,
            "reward": self.earned.copy(),
            "regret": (self.counts * town.gaps).sum(axis=2),
            "realized_regret": pulls * town.best_means - self.earned,
        }
        if self.hindsight.size:
            totals["hindsight_regret"] = self.hindsight.max(axis=2) - self.earned
        for name, total in totals.items():
            self.history.setdefault(name, []).append(total)

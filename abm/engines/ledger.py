"""What a run is asked to do, and the accounts that both engines keep of it."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.model.keys import replication_keys
from freeriding.model.policy import is_stock
from freeriding.model.town import Town

Tick = Callable[[float], None]
"""Told of each step of progress, in replications."""

PULL = np.dtype([("t", "f8"), ("arm", "i8"), ("reward", "f8"), ("published", "?")], align=True)


Totals = dict[str, np.ndarray]
"""Some replications' accounts. Each array is indexed by replication, and then by agent."""


@dataclass(frozen=True)
class Recording:
    """What to keep of a run. With `regret_only`, the rest is dropped as soon as it can be."""

    checkpoints: tuple[int, ...] | None = None
    trace: bool = False
    hindsight: bool = False
    regret_only: bool = False

    @classmethod
    def checked(cls, checkpoints: Any, trace: Any, hindsight: Any) -> Self:
        if checkpoints is not None:
            if not isinstance(checkpoints, Iterable):
                raise FreeridingError(f"checkpoints must be a list of rounds, not {checkpoints!r}.")
            rounds = {checks.whole("A checkpoint", t, least=1) for t in checkpoints}
            checkpoints = tuple(sorted(rounds))
        return cls(checkpoints, checks.flag("trace", trace), checks.flag("hindsight", hindsight))

    def rounds(self, horizon: int) -> list[int]:
        """The checkpoints of a town: by default ten to a decade, and always the horizon."""
        if self.checkpoints is None:
            steps = np.round(10 ** (np.arange(math.ceil(10 * math.log10(horizon)) + 1) / 10))
            return sorted({*steps[steps < horizon].astype(int).tolist(), horizon})
        checks.whole("A checkpoint", max(self.checkpoints, default=1), least=1, most=horizon)
        return sorted({*self.checkpoints, horizon})

    def traced_pulls(self, town: Town) -> int:
        """Room in the trace for one agent. A Poisson count passes it once in 10²⁰ times."""
        most = town.expected_pulls.max()
        spare = 0 if town.in_rounds else 10 * most**0.5 + 40
        return int(most + spare) if self.trace else 0


@dataclass(frozen=True)
class Job:
    town: Town
    keys: np.ndarray  # one for each agent, from the seed and its name
    recording: Recording

    @functools.cached_property
    def checkpoints(self) -> list[int]:
        return self.recording.rounds(self.town.horizon)


class Ledger:
    """The accounts of some replications, indexed by replication and then by agent."""

    def __init__(self, job: Job, reps: range) -> None:
        agents, arms = job.town.gaps.shape
        shape = len(reps), agents
        self.keys = replication_keys(job.keys, reps.start, len(reps))
        self.counts = np.zeros((*shape, arms), np.int64)
        self.earned = np.zeros(shape)
        # What each arm would have paid, had the agent pulled it every time.
        self.hindsight = np.zeros((*shape, arms if job.recording.hindsight else 0))
        self.trace = np.zeros((*shape, job.recording.traced_pulls(job.town)), PULL)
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


def totals(job: Job, ledgers: Sequence[Ledger]) -> Totals:
    """The ledgers as plain arrays. Those that `record` notes have the checkpoint as a last axis."""
    parts = [
        {name: np.stack(steps, axis=2) for name, steps in ledger.history.items()}
        | {"counts": ledger.counts, "trace": ledger.trace}
        for ledger in ledgers
    ]
    # The check of a user's own arms needs the counts and the rewards.
    if job.recording.regret_only and is_stock(job.town.arms):
        parts = [{"regret": part["regret"]} for part in parts]
    return joined(parts)


def joined(parts: Sequence[Totals]) -> Totals:
    """The totals of consecutive runs of replications, as one."""
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

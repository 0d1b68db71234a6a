"""Many variants of a town, run on the same luck."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import freeriding as fr
from freeriding.analysis.measures.cells import instance_seed

Towns = fr.Scenario | Sequence[fr.Scenario]
Variant = Callable[[fr.Scenario, int], fr.Scenario]
Progress = Callable[[float], None] | None
ELSEWHERE = 2**31  # added to a seed, for choices that must not see the luck that judges them

log = logging.getLogger("freeriding")


class Trials:
    """Independent units to take intervals over.

    A unit is a replication of one town, or the mean of `reps` replications of each of several.
    With `blocks`, one town's replications fall into that many units, each with its own variant.
    """

    def __init__(
        self,
        towns: Towns,
        reps: int,
        seed: int,
        *,
        blocks: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.towns = [towns] if isinstance(towns, fr.Scenario) else list(towns)
        if not self.towns or not all(isinstance(town, fr.Scenario) for town in self.towns):
            raise fr.FreeridingError("This takes a Scenario, or a list of instances of one.")
        self.names = sorted(self.towns[0].agents, key=str)
        if any(town.agents.keys() != set(self.names) for town in self.towns):
            raise fr.FreeridingError("The instances must all have the same agents.")
        self.reps, self.seed = fr.checks.whole("reps", reps, least=1), fr.checks.whole("seed", seed)
        self.pooled = len(self.towns) > 1 or blocks is not None
        if len(self.towns) == 1 and blocks:
            self.towns *= min(blocks, self.reps)
            self.reps = math.ceil(self.reps / len(self.towns))
        # Instances may seat their roles differently.
        self.roles = np.array([[town.agents[n].role for n in self.names] for town in self.towns])
        # Each run may be tiny, but there are many.
        pulls = self.reps * self.towns[0].horizon * len(self.names)
        self.engine = "compiled" if pulls >= 2000 else "events"
        self.progress, self.planned, self.done = fr.shown(progress), 0, 0

    def plan(self, variants: int, about: str = "") -> None:
        self.planned += variants * len(self.towns)
        runs = variants * len(self.towns)
        log.info("This needs %s%s run%s.", about, f"{runs:,}", "s" * (runs != 1))

    def regrets(
        self, variants: Sequence[Variant], *, elsewhere: bool = False, reps: int | None = None
    ) -> np.ndarray:
        """Final regret by variant, unit and agent in name order; NaN for one that was left out."""
        seed = self.seed + ELSEWHERE * elsewhere
        work = [
            (variant, u, seed, reps or self.reps)
            for variant in variants
            for u in range(len(self.towns))
        ]
        found = []
        pool = ThreadPoolExecutor(os.cpu_count() if self.engine == "compiled" else 1)
        try:
            for rows in pool.map(lambda job: self._run(*job, alone=len(work) == 1), work):
                found.append(rows)
                self.done += 1
                self.progress(min(1, self.done / max(self.planned, 1)))
        finally:
            pool.shutdown(cancel_futures=True)
        return np.reshape(found, (len(variants), -1, len(self.names)))

    def _run(self, variant: Variant, u: int, seed: int, reps: int, *, alone: bool) -> np.ndarray:
        town = variant(self.towns[u], u)
        options: dict[str, Any] = {"reps": reps, "checkpoints": [], "seed": seed}
        options |= {"progress": lambda _: None, "warn": False}
        options |= {"seed": instance_seed(seed, u)} if self.pooled else {}
        try:
            jobs = None if alone or self.engine == "events" else 1
            result = fr.run(town, engine=self.engine, jobs=jobs, **options)
        except fr.CannotCompile as reason:
            if self.engine == "compiled":
                self.engine = "events"
                warnings.warn(
                    f"{reason} Using the events engine.", fr.FallbackWarning, stacklevel=2
                )
            result = fr.run(town, engine="events", **options)
        rows = np.full((reps, len(self.names)), np.nan)
        present = [name in town.agents for name in self.names]
        rows[:, present] = result.regret.regret.to_numpy().reshape(reps, -1)
        return rows.mean(axis=0, keepdims=True) if self.pooled else rows

    def has(self, role: str) -> bool:
        return bool((self.roles == role).any(axis=1).all())

    def mean_of(self, role: str, values: np.ndarray) -> np.ndarray:
        """Over the last axis, the agents that have the role in that unit's own town."""
        return values.mean(axis=-1, where=self.roles == role)


def warn_of(towns: Sequence[fr.Scenario]) -> None:
    """Issue the given town's warnings. Its variants cut edges on purpose, so theirs are not."""
    for text in towns[0].warnings:
        warnings.warn(text, fr.ScenarioWarning, stacklevel=3)


def recast(
    town: fr.Scenario, policies: Mapping[Hashable, fr.Policy], **changes: Any
) -> fr.Scenario:
    """The town with other policies, by name, in the same roles."""
    agents = {
        name: agent.replace(policy=policies[name], role=agent.role) if name in policies else agent
        for name, agent in town.agents.items()
    }
    return town.replace(agents=agents, **changes)

"""The numbers on the page. Each is what `run`, `summary` or `compare` gives."""

import dataclasses
import functools
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import pandas as pd

import freeriding as fr
from freeriding import analysis
from freeriding.analysis.measures.intervals import in_words
from freeriding.analysis.presentation import brief
from freeriding.cli.explorer.draft import Draft
from freeriding.engines.ledger import Recording
from freeriding.model.policy import parts_of
from freeriding.results import tables
from freeriding.running.precision import most_reps
from freeriding.running.progress import Progress

STAGES = 10, 25, 100, 400, 1600  # replications
FIRST_WORK, MOST_WORK = 1.2e7, 3e8  # of the first stage and the last, as a run's cap counts it


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    text: str
    interval: str
    is_skewed: bool

    @property
    def sign(self) -> int:
        """Of a change, or 0 if its interval holds 0."""
        return int(self.low > 0) - int(self.high < 0)


def estimates(table: pd.DataFrame, key: str) -> dict[str, Estimate]:
    rows = zip(table.to_dict("records"), in_words(table), strict=True)
    return {
        str(row[key]): Estimate(row["mean"], row["low"], row["high"], *words, row["skewed"])
        for row, words in rows
    }


class Figures:
    """A draft's regret at one stage, and its change since the baseline."""

    def __init__(
        self, draft: Draft, result: fr.Result, baseline: Draft, before: fr.Result, is_last: bool
    ) -> None:
        self.draft, self.result, self.baseline, self.before = draft, result, baseline, before
        self.is_last, self.reps = is_last, result.manifest["reps"]
        self.curves = analysis.summary(result, t="all")
        self.roles = estimates(self.curves[self.curves.t == draft.town.horizon], "role")
        final = _at_horizon(result)
        self.agents = estimates(analysis.summary(final, by="agent"), "agent")
        self.total = estimates(analysis.summary(final, by="town"), "town")["total"]
        self.headline = list(brief.headline(result))

        self.changes: dict[str, Estimate] = {}
        self.change: Estimate | None = None  # in the town's total
        if before is not result:
            pair = final, _at_horizon(before)
            self.change = estimates(analysis.compare(*pair, by="town"), "town")["total"]
            self.changes = estimates(analysis.compare(*pair, by="agent"), "agent")
        self.of_agent = functools.cache(self._of_agent)

    @property
    def highest(self) -> float:
        return max(each.mean for each in self.agents.values())

    def _of_agent(self, name: Hashable) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Its regret over time, and the share of its pulls that each arm got."""
        place = list(self.agents).index(str(name))

        def own(table: pd.DataFrame) -> pd.DataFrame:
            return table[table.agent.factorize()[0] == place]

        alone = dataclasses.replace(self.result, regret=own(self.result.regret))
        arms = own(self.result.arms).groupby("arm", sort=False)
        pulled = arms.agg(share=("pulls", "sum"), gap=("gap", "max")).reset_index()
        pulled["share"] /= max(1, pulled.share.sum())
        return analysis.summary(alone, t="all"), pulled


def _at_horizon(result: fr.Result) -> fr.Result:
    return dataclasses.replace(result, regret=result.regret[result.is_final])


def _classes(town: fr.Scenario) -> set[type]:
    policies = (part for agent in town.agents.values() for part in parts_of(agent.policy))
    return set(map(type, [town.arms, *policies]))


class Player:
    """Plays a draft and its baseline on the same luck, with ever more replications."""

    def __init__(self, seed: int, jobs: int | None) -> None:
        self.seed, self.jobs = seed, jobs
        self.played: dict[tuple[fr.Scenario, int], fr.Result] = {}
        self.compiled: set[type] = set()  # Any other class may be one that must be played live.

    def stages(self, draft: Draft, baseline: Draft, progress: Progress) -> Iterator[Figures]:
        towns = draft.town, baseline.town
        self.played = {key: result for key, result in self.played.items() if key[0] in towns}
        known = [reps for reps in STAGES if all((town, reps) in self.played for town in towns)]
        reps = max([self._affordable(towns, FIRST_WORK), *known])
        while True:
            result, before = (self._play(town, reps, progress) for town in towns)
            is_last = reps >= self._affordable(towns, MOST_WORK)
            yield Figures(draft, result, baseline, before, is_last)
            if is_last:
                return
            reps = STAGES[STAGES.index(reps) + 1]

    def _affordable(self, scenarios: tuple[fr.Scenario, ...], work: float) -> int:
        is_live = not all(_classes(scenario) <= self.compiled for scenario in scenarios)
        towns = (scenario.town() for scenario in scenarios)
        most = min(most_reps(t, tables.size(t, Recording()), work, live=is_live) for t in towns)
        return max((reps for reps in STAGES if reps <= most), default=STAGES[0])

    def _play(self, town: fr.Scenario, reps: int, progress: Progress) -> fr.Result:
        if (town, reps) not in self.played:
            options: dict[str, Any] = {"seed": self.seed, "jobs": self.jobs, "progress": progress}
            self.played[town, reps] = result = fr.run(town, reps=reps, warn=False, **options)
            if result.manifest["engine"] == "compiled":
                self.compiled |= _classes(town)
        return self.played[town, reps]

"""`run`: from a scenario to a result."""

import functools
import logging
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from freeriding import checks, parallel, rng, tables
from freeriding import precision as stopping
from freeriding.engines import events
from freeriding.engines.compiled import Program
from freeriding.errors import CannotCompile, FallbackWarning, FreeridingError, ScenarioWarning
from freeriding.guards import hidden, isolation
from freeriding.guards.draws import Draws
from freeriding.ledger import Job, Ledger, Tick
from freeriding.notebook import duration, shown
from freeriding.result import Result
from freeriding.scenario import Scenario

ENGINES = "auto", "events", "compiled"
# Work is counted in pulls and deliveries. Below these, the live engine is done first.
WORTH_COMPILING = 20_000
WORTH_PROCESSES = 300_000
SECONDS = {"compiled": 2e-8, "events": 3e-6}  # for a unit of work on one core, very roughly

log = logging.getLogger("freeriding")


def run(
    scenario: Scenario,
    *,
    reps: int = 100,
    precision: float | None = None,
    max_work: float = stopping.MAX_WORK,
    seed: int = 0,
    jobs: int | None = None,
    engine: str = "auto",
    checkpoints: Iterable[int] | None = None,
    trace: bool = False,
    hindsight: bool = False,
    progress: Callable[[float], None] | None = None,
    warn: bool = True,
) -> Result:
    """Play `reps` replications. The tables depend on neither `engine` nor `jobs`.

    precision: double the replications, from `reps`, until each role's 95% interval is within this
        share of its mean regret, or the run would pass `max_work` pulls and deliveries.
    jobs: how many cores to use; by default all.
    checkpoints: the rounds at which to record regret. The horizon is always one.
    trace: also keep every pull, in `result.pulls`.
    hindsight: also compute `hindsight_regret`, which draws from every arm in every round.
    progress: called now and then with the fraction that is done. A notebook shows a bar.
    warn: whether to issue `result.warnings` as Python warnings too.
    """
    if not isinstance(scenario, Scenario):
        raise FreeridingError(f"run takes a Scenario, not {scenario!r}.")
    reps = checks.whole("reps", reps, least=1)
    if precision is not None:
        precision = checks.number("precision", precision, least=0, most=1, above=True)
        max_work, reps = checks.number("max_work", max_work, least=0), max(reps, 2)
    seed = checks.whole("seed", seed)
    jobs = None if jobs is None else checks.whole("jobs", jobs, least=1)
    checks.one_of("engine", engine, ENGINES)
    town = scenario.town()
    job = Job(
        town,
        rng.agent_keys(seed, town.names),
        _checkpoints(checkpoints, town.horizon),
        checks.flag("trace", trace),
        checks.flag("hindsight", hindsight),
    )
    checks.fits_in_memory(
        "This run", tables.size(job, reps), "Use fewer reps, agents or checkpoints, or no trace."
    )
    draws = Draws(town)
    isolation.check_first_starts(town)
    hidden.check(town)
    doubts = list(scenario.warnings)
    for text in doubts if warn else ():
        warnings.warn(text, ScenarioWarning, stacklevel=2)

    player = _Player(job, engine, jobs, shown(progress))
    manifest: dict[str, Any] = {}
    if precision is None:
        player.play_to(reps)
    else:
        manifest["precision"] = found = player.play_until(precision, reps, max_work)
        if warn and not found["met"]:
            warnings.warn(found["said"], ScenarioWarning, stacklevel=2)
    draws.check_run(player.ledgers)

    manifest |= {
        "scenario": scenario.origin,
        "notes": list(scenario.notes),
        "warnings": doubts,
        "horizon": town.horizon,
        "reps": player.reps,
        "seed": seed,
        "engine": player.used,
        "checkpoints": job.checkpoints,
        "trace": job.trace,
        "hindsight": job.hindsight,
    }
    return Result.of(tables.build(job, player.ledgers), manifest)


class _Player:
    """Plays more and more of a job's replications, compiled where that is worth it and exact."""

    def __init__(
        self, job: Job, engine: str, jobs: int | None, progress: Callable[[float], None]
    ) -> None:
        self.job, self.engine, self.jobs, self.progress = job, engine, jobs, progress
        self.ledgers: list[Ledger] = []
        self.reps, self.used = 0, "events"
        self.program: Program | None = None

    def play_until(self, precision: float, reps: int, max_work: float) -> dict[str, Any]:
        def cap() -> int:
            return stopping.most_reps(self.job, max_work, live=self.engine == "events")

        def play_to(total: int) -> pd.DataFrame:
            self.play_to(total, of=cap())
            return stopping.by_role(self.job, self.ledgers)

        found = stopping.play_until(precision, reps, play_to, cap)
        self.progress(1.0)
        return found

    def play_to(self, total: int, of: int = 0) -> None:
        """Progress is told as a share of `of` replications, if that is more."""
        reps, goal = range(self.reps, total), max(total, of)
        work = len(reps) * self.job.town.work
        batches = None
        if self.engine == "compiled" or (self.engine == "auto" and work >= WORTH_COMPILING):
            try:
                batches = self._compiled(reps, _ticker(self.progress, reps.start, goal))
            except CannotCompile as reason:
                if self.engine == "compiled":
                    raise
                warnings.warn(f"{reason} Using the events engine.", FallbackWarning, stacklevel=3)
                self.engine = "events"
        self.used = "events" if batches is None else "compiled"
        if batches is None:
            batches = self._live(reps, _ticker(self.progress, reps.start, goal))
        self.ledgers += [ledger for batch in batches for ledger in batch]
        self.reps = total

    def _compiled(self, reps: range, tick: Tick) -> list[list[Ledger]]:
        if self.program is None:
            with isolation.starting(self.job.town) as town:
                self.program = Program(town)
        jobs = min(self.jobs or parallel.cores(), len(reps))
        self._say_if_long("compiled", len(reps) / jobs)
        play = functools.partial(self.program.play, self.job)
        return parallel.in_threads(play, _batches(reps, jobs, self.program.copies), jobs, tick)

    def _live(self, reps: range, tick: Tick) -> list[list[Ledger]]:
        worth_it = len(reps) * self.job.town.work >= WORTH_PROCESSES
        jobs = min(self.jobs or (parallel.cores() if worth_it else 1), len(reps))
        self.job.town.check_room_to_unfold(400 * jobs)
        self._say_if_long("events", len(reps) / jobs)
        play = functools.partial(
            isolation.playing, self.job.town, functools.partial(events.play, self.job)
        )
        batches = _batches(reps, jobs, math.ceil(len(reps) / 50))
        if jobs == 1:  # Each batch has its own check. The first is short, so that it fails soon.
            batches = [batch for batch in (reps[:2], reps[2:]) if batch]
        return parallel.in_processes(play, batches, jobs, tick)

    def _say_if_long(self, engine: str, reps_per_core: float) -> None:
        seconds = SECONDS[engine] * self.job.town.work * reps_per_core
        if seconds > 60:  # Python prints a warning even where no logging is set up.
            level = logging.WARNING if seconds > 600 else logging.INFO
            log.log(level, "This will take roughly %s.", duration(seconds))


def _batches(reps: range, jobs: int, most: int) -> list[range]:
    """Batches of at most `most`, which the workers share evenly."""
    count = min(len(reps), math.ceil(len(reps) / most / jobs) * jobs)
    return [reps[len(reps) * i // count : len(reps) * (i + 1) // count] for i in range(count)]


def _ticker(progress: Callable[[float], None], done: float, reps: int) -> Tick:
    def tick(step: float) -> None:
        nonlocal done
        done += step
        progress(min(1.0, round(done / reps, 9)))

    return tick


def _checkpoints(rounds: Any, horizon: int) -> list[int]:
    if rounds is None:  # ten to a decade
        steps = np.arange(math.ceil(10 * math.log10(horizon)) + 1)
        rounds = [t for t in np.round(10 ** (steps / 10)) if t < horizon]
    if not isinstance(rounds, Iterable):
        raise FreeridingError(f"checkpoints must be a list of rounds, not {rounds!r}.")
    asked = {checks.whole("A checkpoint", t, least=1, most=horizon) for t in rounds}
    return sorted(asked | {horizon})

"""Choosing an engine for some replications, and sharing them out."""

import functools
import logging
import math
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd

from freeriding.engines import events
from freeriding.engines.compiled.program import Program
from freeriding.engines.ledger import Job, Ledger, Tick
from freeriding.errors import CannotCompile, FallbackWarning
from freeriding.guards import isolation
from freeriding.notebook import duration
from freeriding.running import parallel
from freeriding.running import precision as stopping

# Work is counted in pulls and deliveries. Below these, the live engine is done first.
WORTH_COMPILING = 20_000
WORTH_PROCESSES = 300_000
SECONDS = {"compiled": 2e-8, "events": 3e-6}  # for a unit of work on one core, very roughly

log = logging.getLogger("freeriding")


class Player:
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

"""Some replications of one job on one engine, under the guards' watch."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor

from freeriding.engines import events, ledger
from freeriding.engines.compiled import sections
from freeriding.engines.compiled.program import Program
from freeriding.engines.ledger import Job, Tick, Totals
from freeriding.guards import isolation


class Compiled:
    """Raises CannotCompile, when it is made or later, where the answer could differ."""

    def __init__(self, job: Job) -> None:
        with isolation.starting(job.town) as town:
            self.rows, towns = zip(*sections.cut(town), strict=True)
            self.programs = list(map(Program, towns))
        self.jobs = [
            Job(t, job.keys[r], job.recording) for r, t in zip(self.rows, towns, strict=True)
        ]
        self.shares = [len(town.names) / len(job.keys) for town in towns]
        self.copies = min(program.copies for program in self.programs)

    def __call__(self, reps: range, tick: Tick) -> Totals:
        parts = [
            ledger.totals(job, program.play(job, reps, functools.partial(_scaled, tick, share)))
            for job, program, share in zip(self.jobs, self.programs, self.shares, strict=True)
        ]
        return sections.reassembled(self.rows, parts)


def _scaled(tick: Tick, share: float, step: float) -> None:
    tick(share * step)


def live(job: Job, reps: range, tick: Tick) -> Totals:
    play = functools.partial(events.play, job)
    return ledger.totals(job, isolation.playing(job.town, play, reps, tick))


def compiled_afar(job: Job, threads: int, reps: range, tick: Tick) -> Totals:
    """For a worker, which must link the job for itself, since machine code does not travel."""
    play, size = Compiled(job), math.ceil(len(reps) / threads)
    parts = [reps[start : start + size] for start in range(0, len(reps), size)]
    with ThreadPoolExecutor(threads) as pool:
        return ledger.joined(list(pool.map(play, parts, [tick] * len(parts))))

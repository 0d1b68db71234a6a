"""Some replications of one job on one engine, under the guards' watch."""

import functools
import math
from concurrent.futures import ThreadPoolExecutor

from freeriding.engines import events, ledger
from freeriding.engines.compiled.program import Program
from freeriding.engines.ledger import Job, Tick, Totals
from freeriding.guards import isolation


class Compiled:
    """Raises CannotCompile, when it is made or later, where the answer could differ."""

    def __init__(self, job: Job) -> None:
        self.job = job
        with isolation.starting(job.town) as town:
            self.program = Program(town)

    def __call__(self, reps: range, tick: Tick) -> Totals:
        return ledger.totals(self.job, self.program.play(self.job, reps, tick))


def live(job: Job, reps: range, tick: Tick) -> Totals:
    play = functools.partial(events.play, job)
    return ledger.totals(job, isolation.playing(job.town, play, reps, tick))


def compiled_afar(job: Job, threads: int, reps: range, tick: Tick) -> Totals:
    """For a worker, which must link the job for itself, since machine code does not travel."""
    play, size = Compiled(job), math.ceil(len(reps) / threads)
    parts = [reps[start : start + size] for start in range(0, len(reps), size)]
    with ThreadPoolExecutor(threads) as pool:
        return ledger.joined(list(pool.map(play, parts, [tick] * len(parts))))

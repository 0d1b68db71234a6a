"""`run`: from a scenario to a result."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from freeriding import checks, parallel, rng, tables
from freeriding.engines import events
from freeriding.engines.compiled import Program
from freeriding.errors import CannotCompile, FallbackWarning, FreeridingError
from freeriding.ledger import Job, Ledger, Tick
from freeriding.notebook import shown
from freeriding.result import Result
from freeriding.scenario import Scenario

ENGINES = "auto", "events", "compiled"
# Work is counted in pulls and deliveries. Below these, the live engine is done first.
WORTH_COMPILING = 20_000
WORTH_PROCESSES = 300_000


def run(
    scenario: Scenario,
    *,
    reps: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    engine: str = "auto",
    checkpoints: Iterable[int] | None = None,
    trace: bool = False,
    hindsight: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Play `reps` replications. The tables depend on neither `engine` nor `jobs`.

    jobs: how many cores to use; by default all.
    checkpoints: the rounds at which to record regret. The horizon is always one.
    trace: also keep every pull, in `result.pulls`.
    hindsight: also compute `hindsight_regret`, which draws from every arm in every round.
    progress: called now and then with the fraction that is done. A notebook shows a bar.
    """
    if not isinstance(scenario, Scenario):
        raise FreeridingError(f"run takes a Scenario, not {scenario!r}.")
    reps = checks.whole("reps", reps, least=1)
    seed = checks.whole("seed", seed)
    jobs = None if jobs is None else checks.whole("jobs", jobs, least=1)
    checks.one_of("engine", engine, ENGINES)
    progress = shown(progress)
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

    work = reps * town.expected_pulls.mean() * (len(town.names) + len(town.links))
    if engine == "compiled" or (engine == "auto" and work >= WORTH_COMPILING):
        try:
            batches = _compiled(job, reps, jobs or parallel.cores(), _ticker(progress, reps))
            engine = "compiled"
        except CannotCompile as reason:
            if engine == "compiled":
                raise
            warnings.warn(f"{reason} Using the events engine.", FallbackWarning, stacklevel=2)
    if engine != "compiled":
        jobs = jobs or (parallel.cores() if work >= WORTH_PROCESSES else 1)
        engine, batches = "events", _live(job, reps, jobs, _ticker(progress, reps))

    manifest = {
        "scenario": scenario.origin,
        "notes": list(scenario.notes),
        "horizon": town.horizon,
        "reps": reps,
        "seed": seed,
        "engine": engine,
        "checkpoints": job.checkpoints,
        "trace": job.trace,
        "hindsight": job.hindsight,
    }
    ledgers = [ledger for batch in batches for ledger in batch]
    return Result.of(tables.build(job, ledgers), manifest)


def _compiled(job: Job, reps: int, jobs: int, tick: Tick) -> list[list[Ledger]]:
    program = Program(job.town)
    batches = _batches(reps, jobs, program.copies)
    play = functools.partial(program.play, job)
    return parallel.in_threads(play, batches, min(jobs, len(batches)), tick)


def _live(job: Job, reps: int, jobs: int, tick: Tick) -> list[list[Ledger]]:
    job.town.check_room_to_unfold(400 * min(jobs, reps))
    batches = _batches(reps, jobs, math.ceil(reps / 50))
    play = functools.partial(_live_batch, job)
    return parallel.in_processes(play, batches, min(jobs, len(batches)), tick)


def _live_batch(job: Job, reps: range, tick: Tick) -> list[Ledger]:
    return [events.play(job, rep, tick) for rep in reps]


def _batches(reps: int, jobs: int, most: int) -> list[range]:
    """Batches of at most `most`, which the workers share evenly."""
    count = min(reps, math.ceil(reps / most / jobs) * jobs)
    return [range(reps * i // count, reps * (i + 1) // count) for i in range(count)]


def _ticker(progress: Callable[[float], None], reps: int) -> Tick:
    done = 0.0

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

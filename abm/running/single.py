"""`run`: from a scenario to a result."""

import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from freeriding import checks
from freeriding.engines.ledger import Job
from freeriding.errors import FreeridingError, ScenarioWarning
from freeriding.guards import hidden, isolation
from freeriding.guards.draws import Draws
from freeriding.model import rng
from freeriding.model.scenario import Scenario
from freeriding.notebook import shown
from freeriding.results import tables
from freeriding.results.result import Result
from freeriding.running import precision as stopping
from freeriding.running.player import Player

ENGINES = "auto", "events", "compiled"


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

    player = Player(job, engine, jobs, shown(progress))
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


def _checkpoints(rounds: Any, horizon: int) -> list[int]:
    if rounds is None:  # ten to a decade
        steps = np.arange(math.ceil(10 * math.log10(horizon)) + 1)
        rounds = [t for t in np.round(10 ** (steps / 10)) if t < horizon]
    if not isinstance(rounds, Iterable):
        raise FreeridingError(f"checkpoints must be a list of rounds, not {rounds!r}.")
    asked = {checks.whole("A checkpoint", t, least=1, most=horizon) for t in rounds}
    return sorted(asked | {horizon})

"""How many replications a run needs for its intervals to be narrow enough."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from freeriding import intervals, memory
from freeriding.engines.ledger import Totals
from freeriding.errors import some
from freeriding.model.town import Town
from freeriding.results import tables

MAX_WORK = 4e9
MOST_REPS = 200_000
SETTLED = 100  # replications for each unit of skewness squared, before a run may stop
REPS_FOR_NOTHING = 3000  # before a role that has paid nothing is taken at its word
LIVE_COST = ROW_COST = 100  # in compiled pulls, of a live pull and of a row of a table


def play_until(
    precision: float, reps: int, play_to: Callable[[int], pd.DataFrame], cap: Callable[[], int]
) -> dict[str, Any]:
    """Double the replications until the intervals are narrow enough, and say how narrow they are.

    `play_to(n)` gives the regret of the first n replications, with a column for each role.
    """
    while True:
        samples = play_to(reps)
        estimates = intervals.of_samples(samples.to_numpy(), 0.95)
        widths = dict(zip(map(str, samples), _widths(estimates), strict=True))
        met = all(width is not None and width <= precision for width in widths.values())
        # A sample that has missed its tail looks narrow, so stopping takes a stricter test of
        # skewness than a summary does.
        settled = (reps > SETTLED * estimates["skewness"] ** 2).all()
        unpaid = [str(role) for role in samples.columns[estimates["mean"] == 0]]
        settled &= not unpaid or reps >= REPS_FOR_NOTHING
        if (met and settled) or (more := min(2 * reps, cap())) <= reps:
            found = {"asked": precision, "met": met, "widths": widths}
            said = _in_words(found, reps)
            if unpaid:
                said += (
                    f" None saw any regret for {some(unpaid, 5)}, which leaves open a chance of "
                    f"up to 1 in {max(1, reps // 3):,}."
                )
            return found | {"said": said}
        reps = more


def by_role(town: Town, parts: Sequence[Totals]) -> pd.DataFrame:
    """Each replication's mean regret at the horizon, for each role."""
    final = np.concatenate([totals["regret"][:, :, -1] for totals in parts])
    return pd.DataFrame(final.T).groupby(town.roles).mean().T


def _widths(found: dict[str, Any]) -> list[float | None]:
    """Each interval's longer side over its mean, or None if it is too skewed to trust."""
    reach = np.maximum(found["high"] - found["mean"], found["mean"] - found["low"])
    shares = reach / np.where(found["mean"] > 0, found["mean"], 1)
    return [None if s else float(w) for w, s in zip(shares, found["skewed"], strict=True)]


def most_reps(town: Town, size: int, max_work: float, *, live: bool) -> int:
    """The cap: what the work allows, and half of the free memory. `size` is of a replication."""
    work = town.work * (LIVE_COST if live else 1) + ROW_COST * size / tables.ROW_BYTES
    return int(min(MOST_REPS, max_work / work, memory.free() / 2 / size))


def _in_words(found: dict[str, Any], reps: int) -> str:
    """What a run says of why it stopped."""
    goal = f"±{found['asked'] * 100:g}%"
    if found["met"]:
        return f"Each role's mean regret is known to within {goal}, after {reps:,} replications."
    short = [
        f"{role} is too skewed to trust"
        if width is None
        else f"{role} is at ±{width:.{int(width < 0.1)}%}"
        for role, width in found["widths"].items()
        if width is None or width > found["asked"]
    ]
    return (
        f"The run met its cap on work at {reps:,} replications, short of {goal}: {some(short, 5)}."
    )

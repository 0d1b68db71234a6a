"""What some picks save, on seeds that did not choose them, beside the rules of thumb."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from freeriding.analysis.measures.intervals import estimate
from freeriding.analysis.questions.advice.search import Search

DRAWS = 20  # of random picks, each of which gets its share of the replications

Towns = Sequence[tuple[list[int], range]]  # each as its picks and its replications


class Outcome(NamedTuple):
    """Regret by unit and agent, or in one column of totals.

    guide: the same columns' means on other seeds, which say who is the worst off. Where each unit
        is another town, it has a row for each.
    """

    regret: np.ndarray
    guide: np.ndarray

    @property
    def worst(self) -> np.ndarray:
        """By unit. Its mean errs low, since the guide may name the wrong agent."""
        return self.regret[np.arange(len(self.regret)), self.guide.argmax(axis=-1)]

    def in_blocks(self, count: int) -> "Outcome":
        """With the means of consecutive replications as its units."""
        used = self.regret[: len(self.regret) // count * count]
        return self._replace(regret=used.reshape(count, -1, used.shape[1]).mean(axis=1))


def saving(before: Outcome, after: Outcome, level: float, name: str) -> dict[str, float]:
    """The fall in the goal, with an interval that holds whoever is truly the worst off."""
    found = estimate(before.worst - after.worst, level)
    low, high = _at_least(before, after, level), 0 - _at_least(after, before, level)
    values = np.clip(found["mean"], low, high), low, high, found["se"]
    return dict(zip(with_interval(name), map(float, values), strict=True))


def _at_least(before: Outcome, after: Outcome, level: float) -> float:
    """The fall is no less than that from the guide's worst-off agent to the true one afterwards.

    Nobody knows who that is, so this takes the lowest bound of all.
    """
    falls = before.worst[:, None] - after.regret
    if after.guide.ndim > 1:  # Each town has its own. The highest of noisy means errs high.
        return estimate(falls.min(axis=1), level)["low"]
    lows = estimate(falls, level)["low"]
    # If it is an agent whose regret did not change at all, then the goal did not rise.
    is_same = (before.regret == after.regret).all(axis=0)
    return np.where(is_same, np.maximum(lows, 0), lows).min()


def with_interval(*names: str) -> list[str]:
    return [name + part for name in names for part in ("", "_low", "_high", "_se")]


class Valuation:
    """Outcomes by their number of steps: of the `advice`, and of each rule for as many steps.

    The rules are also followed for all the steps that were allowed.
    """

    def __init__(self, search: Search, picks: list[int], allowed: int) -> None:
        self.search, self.draws = search, min(DRAWS, search.reps)
        self.hubs: list[int] = []
        for _ in range(allowed):
            self.hubs = search.by_hubs(self.hubs)
        self.steps = sorted({*range(1, len(picks) + 1), allowed} - {0})

        advised = [picks[:k] for k in range(len(picks) + 1)]
        towns = [(p, range(search.reps)) for p in [*advised, *(self.hubs[:k] for k in self.steps)]]
        regrets = list(self._played(towns, fresh=True))
        self.before, self.after = regrets[0], regrets[len(picks)]  # by agent, whatever the goal
        outcomes = list(map(Outcome, map(self._columns, regrets), self._guides(towns)))
        self.advice = outcomes[: len(advised)]
        self.by_hubs = dict(zip(self.steps, outcomes[len(advised) :], strict=True))
        self.by_lot = self._random() if self.steps else {}

    def _random(self) -> dict[int, Outcome]:
        size, towns = self.search.reps // self.draws, []
        for draw in range(self.draws):
            picks, reps = (
                self.search.by_lot(draw, self.steps[-1]),
                range(draw * size, (draw + 1) * size),
            )
            towns += [(picks[:k], reps) for k in [0, *self.steps]]
        changed = [town for i, town in enumerate(towns) if i % (len(self.steps) + 1)]
        played = self._played(changed, fresh=True)
        regrets = np.array([self._columns(regret).mean(axis=0) for regret in played])
        regrets = regrets.reshape(self.draws, len(self.steps), -1)
        # A few replications say little of who is the worst off, but much of who was changed.
        guides = np.reshape(self._guides(towns), (self.draws, len(self.steps) + 1, -1))
        guides = self.advice[0].guide + guides[:, 1:] - guides[:, :1]
        return {k: Outcome(regrets[:, i], guides[:, i]) for i, k in enumerate(self.steps)}

    def _played(self, towns: Towns, *, fresh: bool) -> Iterator[np.ndarray]:
        return self.search.regrets(self.search.variant(*town, fresh=fresh) for town in towns)

    def _guides(self, towns: Towns) -> list[np.ndarray]:
        if self.search.goal == "total":
            return [np.zeros(1)] * len(towns)
        return [regret.mean(axis=0) for regret in self._played(towns, fresh=False)]

    def _columns(self, regret: np.ndarray) -> np.ndarray:
        return regret.sum(axis=1, keepdims=True) if self.search.goal == "total" else regret

    def of_rule(self, rule: str, steps: int, level: float, name: str) -> dict[str, float]:
        if rule == "hubs":
            return saving(self.advice[0], self.by_hubs[steps], level, name)
        return saving(self.advice[0].in_blocks(self.draws), self.by_lot[steps], level, name)

"""How much better one town is than another, with an interval that allows for rare disasters."""

from typing import Any, NamedTuple

import numpy as np

from freeriding.analysis.measures.intervals import widest_gap, with_disaster


class Outcome(NamedTuple):
    """A town's regret, by replication and agent.

    guide: each agent's mean on other seeds, which says who seems the worst off. With several rows,
        the replications come in as many blocks, and each block is of another town.
    marks: by block and agent, a number that stands for the changes that touch the agent.
    """

    regret: np.ndarray
    guide: np.ndarray
    marks: Any = 0


class Judge(NamedTuple):
    """usual: regret in the town as it was given, on every seed that it has played."""

    goal: str
    level: float
    usual: np.ndarray

    def saving(self, before: Outcome, after: Outcome, name: str) -> dict[str, float]:
        """The fall in the goal, as `name`, `name_low` and so on."""
        before = before._replace(regret=before.regret[: len(after.regret)])
        blocks = len(after.guide)
        falls = self._goal(before, blocks) - self._goal(after, blocks)
        mean, se = falls.mean(), falls.std(ddof=1) / len(falls) ** 0.5
        if self.goal == "worst" and blocks == 1:  # as the table of agents has it
            mean = before.regret.mean(axis=0).max() - after.regret.mean(axis=0).max()
        low, high = self._at_least(before, after), 0 - self._at_least(after, before)
        values = mean, min(low, mean), max(high, mean), se
        return dict(zip(with_interval(name), map(float, values), strict=True))

    def by_agent(self, before: Outcome, after: Outcome, name: str) -> dict[str, np.ndarray]:
        """The fall in each agent's regret."""
        disasters = self._disaster(before, after) * _is_changed(before, after, 1)[0]
        return with_disaster(before.regret - after.regret, disasters, self.level, name)

    def _disaster(self, before: Outcome, after: Outcome, among: np.ndarray | None = None) -> Any:
        """The worst that has been seen to befall each agent, or some agents together."""
        seen = self.usual, before.regret, after.regret
        return widest_gap(*(each if among is None else each[:, among].sum(axis=1) for each in seen))

    def _goal(self, outcome: Outcome, blocks: int) -> np.ndarray:
        """By unit. For the worst off it errs low, since the guide may name the wrong agent."""
        units = _units(outcome.regret, blocks)
        if self.goal == "total":
            return units.sum(axis=1)
        return units[np.arange(len(units)), outcome.guide.argmax(axis=1)]

    def _at_least(self, before: Outcome, after: Outcome) -> float:
        """The low end of the interval for the fall."""
        blocks, reps = max(len(before.guide), len(after.guide)), len(before.regret)
        start, ends = self._goal(before, blocks), _units(after.regret, blocks)
        is_changed = _is_changed(before, after, blocks)
        weight = len(ends) / reps  # of one replication in its unit
        if self.goal == "total":
            disaster = weight * max(self._disaster(before, after, each) for each in is_changed)
            return self._low(start - ends.sum(axis=1), disaster)

        # The fall is no less than that from the guide's worst-off agent to the true one afterwards.
        # Nobody knows who that is, so this takes the lowest bound of all.
        falls, disasters = start[:, None] - ends, weight * self._disaster(before, after)
        if len(after.guide) > 1:  # Each town has its own. The highest of noisy means errs high.
            return self._low(falls.min(axis=1), (disasters * is_changed).max())
        lows = self._low(falls, disasters)
        # If it is an agent for whom nothing changed, then the goal did not rise.
        return np.where(is_changed.any(axis=0), lows, np.maximum(lows, 0)).min()

    def _low(self, falls: np.ndarray, disaster: Any) -> Any:
        return with_disaster(falls, disaster, self.level)["low"]


def _is_changed(before: Outcome, after: Outcome, blocks: int) -> np.ndarray:
    """By block and agent. A change may touch one though no replication has shown it."""
    differs = before.regret != after.regret
    return differs.reshape(blocks, -1, differs.shape[1]).any(axis=1) | (before.marks != after.marks)


def _units(regret: np.ndarray, blocks: int) -> np.ndarray:
    """The independent rows: each replication, or where there are blocks, each one's mean."""
    return regret if blocks == 1 else regret.reshape(blocks, -1, regret.shape[1]).mean(axis=1)


def with_interval(*names: str) -> list[str]:
    return [name + part for name in names for part in ("", "_low", "_high", "_se")]

"""How much better one town is than another, with an interval that allows for rare disasters."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from freeriding.analysis.measures.intervals import estimate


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
        falls = before.regret - after.regret
        disasters = self._excess(before, after).max(axis=0) * _is_changed(before, after, 1)[0]
        low, high = self._low(falls, disasters), 0 - self._low(-falls, disasters)
        return estimate(falls, self.level, name) | {f"{name}_low": low, f"{name}_high": high}

    def _excess(self, before: Outcome, after: Outcome) -> np.ndarray:
        """How far above its median each agent's regret has been seen to go."""
        seen = self.usual, before.regret, after.regret
        return np.concatenate([each - np.median(each, axis=0) for each in seen])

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
        excess = self._excess(before, after) * len(ends) / reps  # as a part of one unit
        if self.goal == "total":
            disaster = max(excess[:, changed].sum(axis=1).max() for changed in is_changed)
            return self._low(start - ends.sum(axis=1), disaster)

        # The fall is no less than that from the guide's worst-off agent to the true one afterwards.
        # Nobody knows who that is, so this takes the lowest bound of all.
        falls, disasters = start[:, None] - ends, excess.max(axis=0)
        if len(after.guide) > 1:  # Each town has its own. The highest of noisy means errs high.
            return self._low(falls.min(axis=1), (disasters * is_changed).max())
        lows = self._low(falls, disasters)
        # If it is an agent for whom nothing changed, then the goal did not rise.
        return np.where(is_changed.any(axis=0), lows, np.maximum(lows, 0)).min()

    def _low(self, falls: np.ndarray, disaster: Any) -> Any:
        """The usual bound, or Student's with one more unit in which the change costs that much.

        A change may make agents stick on a bad arm so rarely that no replication has shown it.
        """
        more = np.append(falls, [np.median(falls, axis=0) - disaster], axis=0)
        reach = stdtrit(len(falls), (1 + self.level) / 2) * more.std(axis=0, ddof=1)
        usual = estimate(falls, self.level)["low"]
        return np.minimum(usual, more.mean(axis=0) - reach / len(more) ** 0.5)


def _is_changed(before: Outcome, after: Outcome, blocks: int) -> np.ndarray:
    """By block and agent. A change may touch one though no replication has shown it."""
    differs = before.regret != after.regret
    return differs.reshape(blocks, -1, differs.shape[1]).any(axis=1) | (before.marks != after.marks)


def _units(regret: np.ndarray, blocks: int) -> np.ndarray:
    """The independent rows: each replication, or where there are blocks, each one's mean."""
    return regret if blocks == 1 else regret.reshape(blocks, -1, regret.shape[1]).mean(axis=1)


def with_interval(*names: str) -> list[str]:
    return [name + part for name in names for part in ("", "_low", "_high", "_se")]

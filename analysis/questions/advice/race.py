"""Finding the best of many changes, with most replications spent on the close contenders."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

import freeriding as fr

FIRST_REPS = 4
GROWTH = 3  # Each heat ends at this many times the replications of the one before.
SURE = 0.998  # the level of the interval by which a change is a clear loser


@dataclass(eq=False)
class Entrant:
    """A change, and the agents whose regret it can alter.

    cost, overhead: of playing those agents once more, and of entering a heat at all.
    """

    pick: int
    reach: np.ndarray
    cost: float = 0.0
    overhead: float = 0.0
    changes: list[np.ndarray] = field(default_factory=list)  # in regret, for each heat

    def price(self, reps: range) -> float:
        return self.overhead + self.cost * len(reps)


class Score(NamedTuple):
    """What the goal comes to with a change.

    tie: decides between equal means.
    doubt: how much lower the mean may yet turn out, for a reason that `values` cannot show.
    least: what it would come to if those whom the change reaches had no regret left.
    """

    values: np.ndarray  # for each replication so far
    tie: float = 0.0
    doubt: float = 0.0
    least: float = -math.inf

    @property
    def rank(self) -> tuple[float, float]:
        return self.values.mean() - self.doubt, self.tie


Play = Callable[[Sequence[Entrant], range], Iterable[np.ndarray]]
"""Gives each entrant's regret, by replication and agent."""


class Race:
    """Every entrant meets the same luck, and leaving the town as it is competes too.

    Much regret comes from rare replications in which an agent sticks on a bad arm. A change may
    cause those, so only the `champion`, which has played every replication, knocks others out. A
    change may also prevent them, which is the `doubt` in its score.

    before: the town's regret as it is, by replication and agent.
    """

    def __init__(self, before: np.ndarray, goal: str, play: Play, budget: float) -> None:
        self.before, self.goal, self.play, self.budget = before, goal, play, budget
        self.means, self.reps = before.mean(axis=0), len(before)
        self.worst = int(self.means.argmax())
        self.champion: Entrant | None = None
        self.record = Score(np.full(self.reps, 0.0 if goal == "total" else self.means.max()))

        ends = [FIRST_REPS * GROWTH**k for k in range(int(math.log(self.reps, GROWTH)))]
        ends = [end for end in ends if 1.5 * end < self.reps]
        self.heats = list(map(range, [0, *ends], [*ends, self.reps]))

    def admitted(self, entrants: Iterable[Entrant]) -> list[Entrant]:
        """As many of the first as the first heat has room for. It gets half of the budget."""
        return _affordable(entrants, self.heats[0], self.budget / min(2, len(self.heats)))

    def winner(self, racing: list[Entrant]) -> Entrant | None:
        """None if no change beats the town as it is."""
        for number, reps in enumerate(self.heats):
            if number:
                racing = _affordable(racing, reps, self.budget / (len(self.heats) - number))
            if not racing:
                break
            scores = self._run(racing, reps)
            leader, *others = racing = sorted(racing, key=lambda each: scores[each].rank)
            if reps.stop == self.reps:
                self._crown(leader, scores[leader])
            elif self._beaten([scores[each] for each in others], scores[leader]).any():
                # It seems to have earned the right to knock others out.
                self._crown(leader, self._run([leader], range(reps.stop, self.reps))[leader])
                racing = others
            is_out = self._beaten([scores[each] for each in racing], self.record)
            racing = list(itertools.compress(racing, ~is_out))
        return self.champion

    def _crown(self, entrant: Entrant, score: Score) -> None:
        if score.rank < self.record.rank:
            self.champion, self.record = entrant, score

    def _run(self, racing: list[Entrant], reps: range) -> dict[Entrant, Score]:
        self.budget -= sum(each.price(reps) for each in racing)
        before = self.before[reps.start : reps.stop]
        for each, regret in zip(racing, self.play(racing, reps), strict=True):
            change = regret[:, each.reach] - before[:, each.reach]
            each.changes.append(change.sum(axis=1) if self.goal == "total" else change)
        # By agent, the regret that the replications so far have had less than their share of
        unmet = self.means - self.before[: reps.stop].mean(axis=0)
        score = self._of_total if self.goal == "total" else self._of_worst
        return {each: score(np.concatenate(each.changes), each.reach, unmet) for each in racing}

    def _of_total(self, changes: np.ndarray, reach: np.ndarray, unmet: np.ndarray) -> Score:
        return Score(changes, 0.0, max(0.0, unmet[reach].sum()), -self.means[reach].sum())

    def _of_worst(self, changes: np.ndarray, reach: np.ndarray, unmet: np.ndarray) -> Score:
        after = self.means[reach] + changes.mean(axis=0)
        top, beyond = after.argmax(), np.delete(self.means, reach).max(initial=-math.inf)
        # Where another agent is then the worst off, more help for the present one still counts.
        tie = changes[:, reach == self.worst].sum()
        if beyond >= after[top]:
            return Score(np.full(len(changes), beyond), tie)
        agent = reach[top]
        return Score(self.means[agent] + changes[:, top], tie, max(0.0, unmet[agent]), beyond)

    def _beaten(self, scores: list[Score], best: Score) -> np.ndarray:
        """For each score, whether it is surely worse than the best."""
        if not scores:
            return np.zeros(0, bool)
        values = np.array([each.values for each in scores])
        shared = best.values[: values.shape[1]]
        luck = max(0.0, best.values.mean() - shared.mean())  # The best did worse afterwards.
        behind = fr.intervals.of_samples((values - shared).T, SURE)["low"]
        doubts, least = np.transpose([(each.doubt, each.least) for each in scores])
        is_hopeless = (least > best.values.mean()) & ~np.isclose(least, best.values.mean())
        return (behind > luck + doubts) | is_hopeless


def _affordable(entrants: Iterable[Entrant], reps: range, budget: float) -> list[Entrant]:
    """The first ones, and at least two."""
    taken: list[Entrant] = []
    for each in entrants:
        budget -= each.price(reps)
        if budget < 0 and len(taken) >= 2:
            break
        taken.append(each)
    return taken

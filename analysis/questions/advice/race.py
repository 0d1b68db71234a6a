"""Finding the best of many changes, with most replications spent on the close contenders."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

import freeriding as fr

GROWTH = 3  # Each heat has this many times the replications of the one before.
FEWEST_REPS = 3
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


Play = Callable[[Sequence[Entrant], range], Iterable[np.ndarray]]
"""Gives each entrant's regret, by replication and agent."""


class Race:
    """Every entrant meets the same luck, and leaving the town as it is competes too.

    before: the town's regret as it is, by replication and agent.
    """

    def __init__(self, before: np.ndarray, goal: str, play: Play) -> None:
        self.before, self.means, self.goal, self.play = before, before.mean(axis=0), goal, play
        self.worst = int(self.means.argmax())
        self.entered, self.is_sampled = 0, False  # how many were tried, and if any was turned away

    def winner(self, entrants: Iterator[Entrant], budget: float) -> Entrant | None:
        """The entrants come with the most promising first, and are taken while the budget lasts."""
        heats = _heats(len(self.before))
        # The first heat gets half of the budget, and the others share what is left.
        racing, self.is_sampled = _affordable(entrants, heats[0], budget / min(2, len(heats)))
        self.entered, as_it_is = len(racing), Entrant(-1, np.empty(0, int))
        racing.insert(0, as_it_is)  # It comes first, so that it wins a tie.
        for number, reps in enumerate(heats):
            if len(racing) == 1:
                break
            if number:
                changed = (each for each in racing if each is not as_it_is)
                kept, _ = _affordable(changed, reps, budget / (len(heats) - number))
                racing = [as_it_is] * (as_it_is in racing) + kept
            budget -= sum(each.price(reps) for each in racing)
            self._run(racing, reps)
            racing = self._contenders(racing, reps.stop)
        return None if racing[0] is as_it_is else racing[0]

    def _run(self, racing: list[Entrant], reps: range) -> None:
        before = self.before[reps.start : reps.stop]
        changed = [each for each in racing if each.pick >= 0]
        for each, regret in zip(changed, self.play(changed, reps), strict=True):
            change = regret[:, each.reach] - before[:, each.reach]
            is_total = self.goal == "total"
            each.changes.append(change.sum(axis=1, keepdims=True) if is_total else change)

    def _contenders(self, racing: list[Entrant], done: int) -> list[Entrant]:
        """The best first, and without the clear losers."""
        unmet = self.means - self.before[:done].mean(axis=0)
        found = (self._score(each, done, unmet) for each in racing)
        scores, ties, doubts = map(np.array, zip(*found, strict=True))
        means = scores.mean(axis=1)
        leader = np.lexsort((ties, means))[0]
        behind = fr.intervals.of_samples((scores - scores[leader]).T, SURE)["low"] - doubts
        order = np.lexsort((ties, means - doubts))
        return [racing[i] for i in order if not behind[i] > 0]

    def _score(
        self, entrant: Entrant, done: int, unmet: np.ndarray
    ) -> tuple[np.ndarray, float, float]:
        """What the goal comes to in each replication so far, a tie-breaker, and a doubt.

        Much regret comes from rare replications in which an agent sticks on a bad arm. If those so
        far have had less than their share of it, the change may yet save the `unmet` part too.
        """
        reach = entrant.reach
        if not entrant.changes:
            return np.full(done, 0.0 if self.goal == "total" else self.means.max()), 0.0, 0.0
        changes = np.concatenate(entrant.changes)
        if self.goal == "total":
            return changes[:, 0], 0.0, max(0.0, unmet[reach].sum())
        after = self.means[reach] + changes.mean(axis=0)
        top, beyond = after.argmax(), np.delete(self.means, reach).max(initial=-math.inf)
        # Where another agent is then the worst off, more help for the present one still counts.
        tie = changes[:, reach == self.worst].sum()
        if beyond >= after[top]:
            return np.full(done, beyond), tie, 0.0
        return self.means[reach[top]] + changes[:, top], tie, max(0.0, unmet[reach[top]])


def _heats(reps: int) -> list[range]:
    ends = [reps]
    while ends[0] >= GROWTH * FEWEST_REPS:
        ends.insert(0, round(ends[0] / GROWTH))
    return list(map(range, [0, *ends], ends))


def _affordable(
    entrants: Iterable[Entrant], reps: range, budget: float
) -> tuple[list[Entrant], bool]:
    """The first ones, and at least two; and whether another was turned away."""
    taken: list[Entrant] = []
    for each in entrants:
        budget -= each.price(reps)
        if budget < 0 and len(taken) >= 2:
            return taken, True
        taken.append(each)
    return taken, False

"""The advice and the rules of thumb, played on seeds that did not choose them."""

from collections.abc import Iterator, Sequence

import numpy as np

from freeriding.analysis.questions.advice.savings import Outcome
from freeriding.analysis.questions.advice.search import Search

DRAWS = 20  # of random picks, each of which gets its share of the replications

Towns = Sequence[tuple[list[int], range]]  # each as its picks and its replications


class Valuation:
    """Outcomes by their number of steps: of the `advice`, and of each of the `rules`.

    The rules are followed for as many steps as the advice, and for all that were allowed.
    """

    def __init__(self, search: Search, picks: list[int], allowed: int) -> None:
        self.search = search
        self.hubs: list[int] = []
        for _ in range(allowed):
            self.hubs = search.by_hubs(self.hubs)
        self.steps = sorted({*range(1, len(picks) + 1), allowed} - {0})

        advised = [picks[:k] for k in range(len(picks) + 1)]
        towns = [(p, range(search.reps)) for p in [*advised, *(self.hubs[:k] for k in self.steps)]]
        outcomes = self._outcomes(towns)
        self.advice = outcomes[: len(advised)]
        self.rules = {
            "hubs": dict(zip(self.steps, outcomes[len(advised) :], strict=True)),
            "random": self._random() if self.steps else {},
        }

    def _random(self) -> dict[int, Outcome]:
        count = min(DRAWS, self.search.reps)
        size = self.search.reps // count
        blocks = [range(draw * size, (draw + 1) * size) for draw in range(count)]
        draws = [self.search.by_lot(draw, self.steps[-1]) for draw in range(count)]
        towns = [(p[:k], reps) for p, reps in zip(draws, blocks, strict=True) for k in self.steps]
        outcomes, found = self._outcomes(towns), {}
        # A few replications say little of who is the worst off, but much of who was changed.
        shift = self.advice[0].guide - np.concatenate(self._guides([([], r) for r in blocks]))
        for i, k in enumerate(self.steps):
            regret, guide, marks = map(
                np.concatenate, zip(*outcomes[i :: len(self.steps)], strict=True)
            )
            found[k] = Outcome(regret, guide + shift, marks)
        return found

    def _outcomes(self, towns: Towns) -> list[Outcome]:
        regrets, guides = list(self._played(towns, fresh=True)), self._guides(towns)
        return list(map(Outcome, regrets, guides, (self._marks(picks) for picks, _ in towns)))

    def _marks(self, picks: list[int]) -> np.ndarray:
        moves = self.search.moves
        marks = np.zeros(len(moves.nodes), np.int64)
        for pick in picks:
            marks[moves.touched(pick)] += pick + 1
        return marks[None, ~moves.is_board]

    def _played(self, towns: Towns, *, fresh: bool) -> Iterator[np.ndarray]:
        return self.search.regrets(self.search.variant(*town, fresh=fresh) for town in towns)

    def _guides(self, towns: Towns) -> list[np.ndarray]:
        if self.search.goal == "total":  # It needs none.
            return [np.zeros((1, 1))] * len(towns)
        return [each.mean(axis=0, keepdims=True) for each in self._played(towns, fresh=False)]

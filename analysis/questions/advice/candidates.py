"""The changes that a user has limited the advice to."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.model.network import codes


class Candidates:
    """Some `agents`, and some `pairs` of an observer and an observed, all by number.

    Names are matched as text, and the text "a:b" is the pair (a, b).
    """

    def __init__(self, given: Any, nodes: Sequence[Hashable], *, edges: bool, mutual: bool) -> None:
        self.texts, self.edges, self.mutual = list(map(str, nodes)), edges, mutual
        self.numbers = {text: i for i, text in enumerate(self.texts)}
        rows = sorted(set(map(self._row, self._listed(given))))
        self.agents = np.array([row[0] for row in rows if len(row) == 1], int)
        self.pairs = np.array([row for row in rows if len(row) == 2], int).reshape(-1, 2)

    def _listed(self, given: Any) -> Iterable[Any]:
        if isinstance(given, pd.DataFrame):
            ends = [end for end in ("agent", "observer", "observed") if end in given]
            return [
                row if row[1:] else row[0]
                for row in given[ends or list(given)].itertuples(False, None)
            ]
        if isinstance(given, str) or not isinstance(given, Iterable):
            return [given]
        if isinstance(given, tuple) and str(given) in self.numbers:
            return [given]
        if (
            isinstance(given, tuple)
            and self.edges
            and [str(g) in self.numbers for g in given] == [True] * 2
        ):
            raise fr.FreeridingError(
                f"Write the candidates as {[given]} for one edge, or as {list(given)} for any edge "
                "of these two observers."
            )
        return given

    def _row(self, given: Any) -> tuple[int, ...]:
        names = [given]
        if self.edges and str(given) not in self.numbers:
            if isinstance(given, str):
                ends = [[given[:i], given[i + 1 :]] for i, c in enumerate(given) if c == ":"]
                names = max(
                    ends, key=lambda two: sum(e in self.numbers for e in two), default=names
                )
            elif isinstance(given, tuple | list | np.ndarray) and len(given) == 2:
                names = list(given)
        for text in set(map(str, names)).difference(self.numbers):
            fr.checks.one_of("candidate", text, self.numbers)
        return tuple(self.numbers[str(name)] for name in names)

    def as_text(self) -> list[Any]:
        """For a manifest."""
        pairs = [(self.texts[one], self.texts[other]) for one, other in self.pairs]
        return [*(self.texts[i] for i in self.agents), *pairs]

    def allow(self, pairs: np.ndarray) -> np.ndarray:
        """For each pair, whether it is named, or its first agent is."""
        both = self._both_ways(pairs)
        is_named = np.isin(both[:, 0], self.agents) | np.isin(codes(*both.T), codes(*self.pairs.T))
        return np.logical_or(*np.split(is_named, 2)) if self.mutual else is_named

    def idle(self, pairs: np.ndarray) -> list[str]:
        """Those that are none of these pairs, in words."""
        both = self._both_ways(pairs)
        is_used = np.isin(self.agents, both[:, 0]), np.isin(codes(*self.pairs.T), codes(*both.T))
        unused = (
            each
            for each, used in zip(self.as_text(), np.concatenate(is_used), strict=True)
            if not used
        )
        return [each if isinstance(each, str) else " → ".join(each) for each in unused]

    def _both_ways(self, pairs: np.ndarray) -> np.ndarray:
        return np.concatenate([pairs, pairs[:, ::-1]]) if self.mutual else pairs

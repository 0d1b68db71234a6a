"""The words of some objects of one type, gathered an attribute at a time."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from freeriding.jit.references import as_words


@dataclasses.dataclass(slots=True)
class Words:
    """Some words, and the place and type of each reference among them."""

    words: np.ndarray
    references: Sequence[tuple[int, Any]] = ()

    def __len__(self) -> int:
        return len(self.words)


def joined(runs: Sequence[Any]) -> Words:
    """Runs of words, some of which may be `Words` with references, one after another."""
    words = [run.words if isinstance(run, Words) else run for run in runs]
    starts = itertools.accumulate(map(len, words), initial=0)
    references = [
        (start + place, kind)
        for run, start in zip(runs, starts, strict=False)
        if isinstance(run, Words)
        for place, kind in run.references
    ]
    return Words(np.concatenate([np.empty(0, np.int64), *words]), references)


class Block:
    """Each object has a part of fixed size, and a tail for each attribute whose size varies."""

    def __init__(self, count: int) -> None:
        self.columns = [np.empty((count, 0), np.int64)]
        self.tails: list[tuple[int, Any, Sequence[Any]]] = []
        self.references: list[tuple[int, Any]] = []
        self.size = 0

    def append(self, rows: np.ndarray) -> None:
        self.columns.append(as_words(rows.reshape(len(rows), -1)))
        self.size += self.columns[-1].shape[1]

    def append_tails(self, tails: Sequence[Any], more: Any) -> None:
        """A word that says how far on each tail is, plus `more`."""
        self.tails.append((self.size, np.broadcast_to(more, len(tails)), tails))
        self.append(np.zeros(len(tails), np.int64))

    def append_reference(self, kind: Any, size: int, descriptions: Sequence[Words]) -> None:
        self.append_tails(descriptions, -1)
        self.references.append((self.size, kind))
        self.append(np.zeros((len(descriptions), size), np.int64))

    def each(self) -> list[Words]:
        objects = []
        for i, row in enumerate(np.hstack(self.columns)):
            end = self.size
            for header, more, tails in self.tails:
                row[header] = end - header + more[i]
                end += len(tails[i])
            own = Words(row, self.references)
            objects.append(joined([own, *(t[i] for *_, t in self.tails)]) if self.tails else own)
        return objects

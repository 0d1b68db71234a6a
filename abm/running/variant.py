"""A variant of a town, as data."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from freeriding.errors import CannotCompile, FreeridingError, explain
from freeriding.model import network
from freeriding.model.policy import Policy
from freeriding.model.town import Town


@dataclass(frozen=True, eq=False)
class Variant:
    """Some replications of a prepared town, and what to change in it. Agents go by number.

    edges: in place of the graph's own.
    cut, added: the places of some of the graph's edges, and more edges. Thousands of variants of a
        large graph can be held like this, where whole copies could not.
    unseen: for each agent, whether to mute all links to it. The town must have no boards.
    label: what an error calls the variant, such as "the cell delay=5".
    weight: how much of it counts in the progress, if the rest is played for other variants too.
    """

    base: Town
    seed: int
    reps: range
    _: KW_ONLY
    policies: Mapping[int, Policy] = field(default_factory=dict)
    shares: Mapping[int, float] = field(default_factory=dict)
    edges: np.ndarray | None = None
    cut: Sequence[int] = ()
    added: np.ndarray | None = None
    unseen: np.ndarray | None = None
    label: str = ""
    weight: float = 1.0

    @property
    def work(self) -> float:
        """Its weight in the progress of a batch, which is known before the variant is made."""
        return self.base.work * len(self.reps) * self.weight

    def town(self) -> Town:
        town, edges = self.base, self.edges
        if len(self.cut) or self.added is not None:
            edges = network.edited(town.graph.edges, self.cut, self.added)
        if self.policies or self.shares or edges is not None:
            town = town.recast(self.policies, self.shares, edges)
        if self.unseen is not None:
            town = town.relinked(town.links.compress(~self.unseen[town.links["observed"]]))
        return town


@contextlib.contextmanager
def naming(label: str) -> Iterator[None]:
    """Say in any error which variant it came from."""
    try:
        yield
    except Exception as error:
        if not label or isinstance(error, MemoryError):
            raise
        kind = CannotCompile if isinstance(error, CannotCompile) else FreeridingError
        raise kind(f"In {label}: {explain(error)}") from error

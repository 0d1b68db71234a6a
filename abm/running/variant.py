"""A variant of a town, as data."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from freeriding.errors import CannotCompile, FreeridingError, explain
from freeriding.model.policy import Policy
from freeriding.model.town import Town


@dataclass(frozen=True, eq=False)
class Variant:
    """Some replications of a prepared town, and what to change in it. Agents go by number.

    edges: in place of the graph's own.
    unseen: for each agent, whether to mute all links to it. The town must have no boards.
    label: what an error calls the variant, such as "the cell delay=5".
    """

    base: Town
    seed: int
    reps: range
    _: KW_ONLY
    policies: Mapping[int, Policy] = field(default_factory=dict)
    shares: Mapping[int, float] = field(default_factory=dict)
    edges: np.ndarray | None = None
    unseen: np.ndarray | None = None
    label: str = ""

    @property
    def work(self) -> float:
        """Its weight in the progress of a batch, which is known before the variant is made."""
        return self.base.work * len(self.reps)

    def town(self) -> Town:
        town = self.base
        if self.policies or self.shares or self.edges is not None:
            town = town.recast(self.policies, self.shares, self.edges)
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

"""The records that a batch keeps of its work."""

import dataclasses
from collections import deque
from typing import Any

from freeriding.engines.ledger import Totals
from freeriding.errors import FreeridingError
from freeriding.guards.draws import Draws
from freeriding.running.group import Group
from freeriding.running.merging import Merger
from freeriding.running.progress import Meter
from freeriding.running.store import Store


@dataclasses.dataclass
class Settings:
    """What the batches of one runner share."""

    jobs: int | None
    engine: str
    executor: Any
    meter: Meter
    merger: Merger
    store: Store | None = None
    work: float = 0.0  # of all that is expected
    quiet_seconds: float = 60  # Work that should take less is not announced.
    engines_used: set[str] = dataclasses.field(default_factory=set)
    fell_back: bool = False
    warned: set[Any] = dataclasses.field(default_factory=set)


@dataclasses.dataclass
class VariantFailed(Exception):
    """Some replications of a group were refused."""

    error: FreeridingError
    group: Group
    reps: range
    engine: str


@dataclasses.dataclass(eq=False)
class Task:
    """A group, the replications that it still needs, and how they are to be played."""

    group: Group
    finished: dict[range, Totals]
    todo: deque[range]
    engine: str = "events"
    live: set[str] = dataclasses.field(default_factory=set)  # the classes that cannot compile
    size: int = 1  # of a piece
    submit: Any = None
    draws: Draws | None = None

    @property
    def is_finished(self) -> bool:
        return sum(map(len, self.finished)) == len(self.group.reps)

    def work(self, reps: float) -> float:
        return self.group.work * reps / len(self.group.reps)


@dataclasses.dataclass
class Piece:
    """Some replications of a task, which one worker plays."""

    task: Task
    reps: range
    engine: str
    done: float = 0.0  # in replications

    def tick(self, step: float) -> None:
        self.done += step

"""What must be the same for saved work to belong to an experiment."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from freeriding.errors import FreeridingError
from freeriding.introspection import outside
from freeriding.introspection.fingerprint import Fingerprinter
from freeriding.introspection.reach import undone
from freeriding.model.policy import METHODS
from freeriding.model.scenario import Scenario
from freeriding.model.town import Town
from freeriding.version import __version__

_AT_A_PULL = *METHODS, "draw"


class Identity(NamedTuple):
    parts: dict[str, str]  # a digest for each thing that a refusal can name
    doubts: list[str]  # what could have changed unseen; with any, nothing saved is trusted
    still_holds: Callable[[], bool]  # whether the policies start as they did at first


def identify(
    settings: Mapping[str, Any],
    scenarios: Sequence[Scenario] = (),
    towns: Sequence[Town] = (),
    tried: Iterable[Town] = (),
) -> Identity:
    """Of some settings, some scenarios and their towns, and the same towns with other policies.

    A user's `start` may read anything, so it is run, and what it makes is fingerprinted too. It
    runs first, since it may keep what it reads in a global.
    """
    origins = [scenario.origin or {"parameters": {}, "files": {}} for scenario in scenarios]
    files = [{k: f["sha256"] for k, f in o["files"].items() if k != "(source)"} for o in origins]
    reader, owned = Fingerprinter(), [town for town in (*towns, *tried) if town.is_users.any()]
    with _started(owned) as policies:
        parts = {
            "freeriding's version": __version__,
            **settings,
            "parameters": [origin["parameters"] for origin in origins],
            "an input file": files,
            "the scenario's code or data": [
                [fingerprint_of(town, reader) for town in towns],
                [(s.notes, s.alike, s.unit, s.headline) for s in scenarios],
            ],
        }
        digests = {what: reader.of(part) for what, part in parts.items()}
        unstarted = reader.fork()
        first = reader.of(policies)

        def still_holds() -> bool:
            with _started(owned) as again:
                return unstarted.fork().of(again) == first

        doubts = [*reader.doubts, *outside.reads(_AT_A_PULL, reader.named)]
        is_steady = still_holds()
        digests["what a policy's start reads"] = first if is_steady else ""
        if not is_steady:
            doubts.append("a policy's start makes another state each time, as if from a clock")
    return Identity(digests, doubts, still_holds)


@contextlib.contextmanager
def _started(towns: Sequence[Town]) -> Iterator[list[Any]]:
    """The user's policies, started. What that did to shared state is undone afterwards."""
    with undone(policy for town in towns for policy in town.policies[town.is_users]):
        started = []
        for town in towns:
            with contextlib.suppress(FreeridingError):  # The run itself will report it.
                started.append(town.start_few(town.users)[0])
        yield started


def fingerprint_of(town: Town, reader: Fingerprinter) -> str:
    """A digest of the town, the code of the user's own classes included."""
    columns = town.names, town.policies, town.contexts, town.roles
    means = town.means.reshape(len(town.names), -1)
    numbers = np.column_stack([town.shares, town.joins, town.leaves, town.rates, means])
    return reader.of([town.arms, *columns, numbers, *town.graph, town.horizon])

"""What must be the same for saved work to belong to an experiment."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from freeriding.errors import FreeridingError
from freeriding.introspection.fingerprint import Fingerprinter
from freeriding.introspection.reach import WATCH, Reach
from freeriding.model.policy import Policy, is_stock
from freeriding.model.scenario import Scenario
from freeriding.model.town import Town, objects
from freeriding.results.storage import __version__

_AT_A_PULL = "choose", "observe", "pool", "draw"


class Identity(NamedTuple):
    parts: dict[str, str]  # a digest for each thing that a refusal can name
    doubts: list[str]  # what could have changed unseen; with any, nothing saved is trusted


def identify(
    settings: Mapping[str, Any],
    scenarios: Sequence[Scenario] = (),
    towns: Sequence[Town] = (),
    policies: Iterable[Policy] = (),
) -> Identity:
    """Of some settings, some scenarios and their towns, and other policies that will be tried.

    A user's `start` may read anything, so it is run, and what it makes is fingerprinted too.
    """
    reader = Fingerprinter()
    origins = [scenario.origin or {"parameters": {}, "files": {}} for scenario in scenarios]
    files = [{k: f["sha256"] for k, f in o["files"].items() if k != "(source)"} for o in origins]
    parts = {
        "freeriding's version": __version__,
        **settings,
        "parameters": [origin["parameters"] for origin in origins],
        "an input file": files,
        "the scenario's code or data": [
            [fingerprint_of(town, reader) for town in towns],
            [(scenario.notes, scenario.alike) for scenario in scenarios],
        ],
    }
    digests = {what: reader.of(part) for what, part in parts.items()}

    tried = [_with(towns[0], policy) for policy in policies if not is_stock(policy)]
    owners = {id(p): p for town in (*towns, *tried) for p in town.policies[town.is_users]}
    with WATCH:
        before, started = Reach(copied=owners.values()), []
        try:
            for town in (*towns, *tried):
                started.append(reader.of(_started(town)))
        except FreeridingError as error:
            reader.doubts.append(str(error).rstrip("."))
        finally:
            before.restore()
    digests["what a policy's start reads"] = reader.of(started)
    return Identity(digests, reader.doubts + reader.outside_reads(_AT_A_PULL))


def fingerprint_of(town: Town, reader: Fingerprinter) -> str:
    """A digest of the town, the code of the user's own classes included."""
    columns = town.names, town.policies, town.contexts, town.roles
    numbers = np.column_stack([town.shares, town.joins, town.leaves, town.rates, town.means])
    return reader.of([town.arms, *columns, numbers, *town.graph, town.horizon])


def _with(town: Town, policy: Policy) -> Town:
    """The town with the policy in place of its best connected agent's, only so as to start it."""
    town, i = copy.copy(town), np.diff(town.first).argmax()
    town.policies, town.is_users = objects([policy] * len(town.names)), town.identities == i
    return town


def _started(town: Town) -> Any:
    return town.start_few(town.users)[0]

"""What must be the same for saved work to belong to an experiment."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from freeriding.errors import FreeridingError
from freeriding.introspection.fingerprint import Fingerprinter
from freeriding.introspection.reach import WATCH, Reach
from freeriding.model import network
from freeriding.model.policy import Policy, is_stock
from freeriding.model.scenario import Scenario
from freeriding.model.town import Town
from freeriding.results.storage import __version__

_AT_A_PULL = "choose", "observe", "pool", "draw"


class Identity(NamedTuple):
    parts: dict[str, str]  # a digest for each thing that a refusal can name
    doubts: list[str]  # what could have changed unseen; with any, nothing saved is trusted


def identify(
    settings: Mapping[str, Any],
    scenarios: Sequence[Scenario] = (),
    towns: Sequence[Town] = (),
    policies: Sequence[Policy] = (),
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
            policies,
            [(scenario.notes, scenario.alike) for scenario in scenarios],
        ],
    }
    digests = {what: reader.of(part) for what, part in parts.items()}

    policies = [policy for policy in policies if not is_stock(policy)]
    owners = {id(p): p for town in towns for p in town.policies[town.is_users]}
    with WATCH:
        before, started = Reach(copied=[*owners.values(), *policies]), []
        try:
            with contextlib.suppress(FreeridingError):  # The run itself will report it.
                started += [reader.of(town.start_few(town.users)[0]) for town in towns]
            started += [reader.of(_started(policy, towns[0])) for policy in policies]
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


def _started(policy: Policy, town: Town) -> Policy:
    """In the place of the agent with the most edges, each of which then shows everything."""
    edges, count = town.graph.edges.copy(), len(town.names)
    i = int(np.bincount(edges["observer"], minlength=count)[:count].argmax())
    edges["sees"] = network.bits("all")
    return town.recast({i: policy}, {}, edges).start(i)

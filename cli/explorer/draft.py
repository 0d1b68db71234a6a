"""A town as the page holds it: a scenario's settings, and what has been edited since."""

import contextlib
import dataclasses
import functools
import shlex
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import networkx as nx

import freeriding as fr
from freeriding.cli.explorer.canvas import Canvas
from freeriding.composing.editing import Changes, directed
from freeriding.provenance.parameters import convert

MOST_AGENTS, MOST_EDGES = 300, 5000
MOST_WORK = 2e7  # pulls and deliveries in one replication
SIZES = "agents", "diners", "rivals"  # Parameters that are checked before a town is built.


class Source(NamedTuple):
    """A scenario's function, and what the command line calls it."""

    name: str
    make: Callable[..., fr.Scenario]


@dataclass(frozen=True, eq=False)
class Draft:
    """`settings` are text, as on the command line, and `base` is the scenario that they make.

    uploads: the settings that name a file from the page.
    agents, edges: the changes to the base, as `fr.edit` takes them.
    """

    source: Source
    settings: Mapping[str, str]
    uploads: frozenset[str]
    base: fr.Scenario
    canvas: Canvas
    agents: Changes = field(default_factory=dict)
    edges: Changes = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, settings: Mapping[str, str], uploads: Any = ()) -> Self:
        command = _command(source, settings, uploads)
        for name in settings.keys() & SIZES:
            size = 0
            with contextlib.suppress(fr.FreeridingError):  # The scenario words this better.
                size = convert(name, settings[name], int, {})
            _check(size, MOST_AGENTS, "agents", command)
        base = source.make(**settings)
        _check_size(base, command)
        return cls(source, settings, frozenset(uploads), base, Canvas(directed(base)))

    @property
    def is_edited(self) -> bool:
        return bool(self.agents or self.edges)

    @property
    def files(self) -> Mapping[str, Any]:
        """By parameter, as a manifest records them."""
        return self.base.origin["files"] if self.base.origin else {}

    @functools.cached_property
    def town(self) -> fr.Scenario:
        if not self.is_edited:
            # Its manifest must not name an upload, which is deleted when the page ends.
            return self.base.replace() if self.uploads else self.base
        changes = {"agents": self.agents, "edges": self.edges}
        return fr.edit(self.base, **changes, policies_from=self.source.make)

    @functools.cached_property
    def graph(self) -> nx.DiGraph:
        return directed(self.town)

    def changed(self, agents: Changes | None = None, edges: Changes | None = None) -> Self:
        """With these changes in place of all that it has. A town that cannot be is refused."""
        agents, edges = (
            (self.agents if agents is None else agents),
            (self.edges if edges is None else edges),
        )
        draft = dataclasses.replace(self, agents=agents, edges=edges)
        _check_size(draft.town, "freeriding run on the downloaded town, or fr.edit in Python")
        return draft

    def pairs_with(self, other: Self) -> bool:
        """Whether the two can be compared, agent by agent."""
        kinds = {(each.source.name, each.town.horizon, each.town.unit) for each in (self, other)}
        return len(kinds) == 1 and not set(map(str, self.town.agents)).isdisjoint(
            map(str, other.town.agents)
        )

    def is_board(self, node: Hashable) -> bool:
        return node not in self.town.agents


def _command(source: Source, settings: Mapping[str, str], uploads: Any) -> str:
    typed = {name: "FILE" if name in uploads else text for name, text in settings.items()}
    words = (word for name, text in typed.items() for word in ("--set", f"{name}={text}"))
    return shlex.join(["freeriding", "run", source.name, *words])


def _check_size(scenario: fr.Scenario, command: str) -> None:
    _check(len(scenario.agents), MOST_AGENTS, "agents", command)
    town = scenario.town()
    _check(len(town.graph.edges), MOST_EDGES, "edges", command)
    _check(town.work, MOST_WORK, "pulls and sightings in a replication", command)


def _check(size: float, most: float, what: str, command: str) -> None:
    if size > most:
        raise fr.FreeridingError(
            f"The explorer takes up to {most:,.0f} {what}, and this town has {size:,.0f}. "
            f"For a larger one, use {command}"
        )

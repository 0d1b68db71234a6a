"""A scenario: who the agents are, what they can pull, and whom they observe."""

import copy
import functools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from types import MappingProxyType
from typing import Any, Self

import networkx as nx
import numpy as np

from freeriding import checks, notebook
from freeriding.checks import MAX_HORIZON, require
from freeriding.errors import FreeridingError, explain
from freeriding.introspection.copying import independent
from freeriding.model import graph_warnings, network, typos
from freeriding.model.agent import Agent, replaced
from freeriding.model.arms import Arms
from freeriding.model.policy import Policy
from freeriding.model.town import Town

HEADLINES = "regret", "consensus", "gini"


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """An immutable description of a run, checked when it is made.

    `agents` maps each node of `graph` to an `Agent` or a bare policy. An edge u → v means that
    u observes v. `notes` state what the scenario assumes, and travel with its results.
    `alike` declares its explorers and riders interchangeable, so that a game need only count them.
    `unit` is what rewards and regret are counted in, as "stars". `headline` names the measure that
    a run leads with: "regret", "consensus" or "gini".

    Only advice and `edit` use the last two. `explorer` is what a rider would play if it explored.
    A rider that plays the last of `readers`, and has nothing to read, takes the first that suits
    a new edge.
    """

    arms: Arms
    agents: Mapping[Any, Any]
    graph: nx.Graph | None = None
    _: KW_ONLY
    horizon: int = 1000
    notes: Sequence[str] = ()
    alike: bool = False
    unit: str | None = None
    headline: str = "regret"
    explorer: Policy | None = None
    readers: Sequence[Policy] = ()
    origin: Mapping[str, Any] | None = field(default=None, init=False)
    """The function, parameters and files that made it. A variant has none."""
    warnings: Sequence[str] = field(init=False)
    """What looks like a slip. A run issues these, and its result keeps them."""
    _network: network.Network = field(init=False)

    def __post_init__(self) -> None:
        put = functools.partial(object.__setattr__, self)
        require("arms", self.arms, Arms, "fr.Bernoulli([0.4, 0.6])")
        put("horizon", checks.whole("horizon", self.horizon, least=1, most=MAX_HORIZON))
        put("notes", (self.notes,) if isinstance(self.notes, str) else tuple(map(str, self.notes)))
        put("unit", None if self.unit is None else str(self.unit))
        checks.one_of("headline", self.headline, HEADLINES)
        put("arms", _copy(self.arms))
        for policy in [*self.readers, *filter(None, [self.explorer])]:
            require("An explorer or a reader", policy, Policy, "fr.UCB()")
        put("explorer", self.explorer and _copy(self.explorer))
        put("readers", tuple(map(_copy, self.readers)))
        put("agents", MappingProxyType(_agents(self.agents, self.horizon)))
        typos.check(agent.policy for agent in self.agents.values())
        if self.graph is not None:
            put("graph", network.sealed(self.graph))
        put("_network", network.read(self.graph, sorted(self.agents, key=str)))
        put("warnings", tuple(graph_warnings.warnings(self.town(), self.agents, self.graph)))

    def replace(self, **changes: Any) -> Self:
        """A variant, checked as the original was. On a new graph, its players are not `alike`."""
        is_alike = self.alike and changes.get("graph", self.graph) is self.graph
        return replaced(self, {"alike": is_alike} | changes)

    def with_warnings(self, *texts: str) -> Self:
        """The same scenario with more for a run to warn of, such as a parameter with no effect."""
        duplicate = copy.copy(self)
        vars(duplicate)["warnings"] = tuple(dict.fromkeys([*map(str, texts), *self.warnings]))
        return duplicate

    def town(self) -> Town:
        """The scenario as the engines take it. Users' code is asked afresh each time."""
        return Town(self.arms, self.agents, self._network, self.horizon)

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))  # its parts are immutable, and already checked
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:
        options = {part.name: getattr(self, part.name) for part in fields(self) if part.init}
        options["agents"] = dict(self.agents)
        return (
            functools.partial(Scenario, **options),
            (),
            {"origin": self.origin, "warnings": self.warnings},
        )

    def _repr_html_(self) -> str:
        cast = Counter((agent.role, type(agent.policy).__name__) for agent in self.agents.values())
        rows = [(*kind, count) for kind, count in cast.items()]
        return notebook.card(repr(self), ["role", "policy", "agents"], rows, self.notes)

    def __repr__(self) -> str:
        edges = np.count_nonzero(self._network.edges["sees"])
        return (
            f"<Scenario: {len(self.agents):,} agents, {edges:,} edges, "
            f"{type(self.arms).__name__} arms, {self.horizon:,} rounds>"
        )


def _agents(agents: Any, horizon: int) -> dict[Hashable, Agent]:
    if not isinstance(agents, Mapping) or not agents:
        raise FreeridingError(
            "agents must map at least one name to an agent or a policy, as {'ann': fr.UCB()}."
        )
    checks.distinct("agents", agents)
    # Agents that share a policy object share its copy, so that it is started only once.
    made: dict[int, Agent] = {}
    policies: dict[int, Policy] = {}
    given = dict(agents)  # This keeps each object alive, and so its id its own.
    for name, original in given.items():
        if id(original) in made:
            continue
        try:
            agent = copy.copy(original) if isinstance(original, Agent) else Agent(original)
            if agent.joins > horizon:
                raise FreeridingError(
                    f"it joins in round {agent.joins:,}, after the horizon of {horizon:,}, so it "
                    "would never pull."
                )
            if id(agent.policy) not in policies:
                policies[id(agent.policy)] = _copy(agent.policy)
        except FreeridingError as error:
            raise FreeridingError(f"For the agent {name}: {error}") from None
        object.__setattr__(agent, "policy", policies[id(agent.policy)])
        made[id(original)] = agent
    return {name: made[id(original)] for name, original in given.items()}


def _copy(part: Any) -> Any:
    """A copy that later changes to the user's own object do not reach."""
    try:
        return independent(part)
    except Exception as error:
        raise FreeridingError(
            f"{type(part).__name__} cannot be copied: {explain(error)}"
        ) from error

"""`edit`: a scenario with some of its agents and edges changed."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import networkx as nx

from freeriding.composing import messages
from freeriding.composing.edges import Route, routes_of, suited, usable
from freeriding.composing.story import Story
from freeriding.errors import FreeridingError, some, unknown
from freeriding.model.agent import Agent
from freeriding.model.needs import needed_by
from freeriding.model.network import ALL
from freeriding.model.policy import Policy, parts_of
from freeriding.model.scenario import Scenario
from freeriding.model.town import Town
from freeriding.policies import UCB
from freeriding.provenance.origin import known_to
from freeriding.provenance.parameters import convert, policies_in

Changes = Mapping[Any, Mapping[str, Any] | None]


def edit(
    scenario: Scenario,
    *,
    agents: Changes | None = None,
    edges: Changes | None = None,
    policies_from: Callable[..., Scenario] | None = None,
) -> Scenario:
    """The scenario with these changes, in which None removes an agent or an edge.

    agents: for each name, the parts of its `Agent` that change. A new one needs a `policy`, or
        `like`, the name of an agent to copy. A `role` of explorer or rider picks its policy.
    edges: for each pair (observer, observed), all its terms, as {"sees": "actions", "delay": 2}.
    policies_from: a scenario's function, in whose file to find a policy that is given as text.

    A rider that is given no policy takes one that suits its new edges, if its own cannot use them.
    """
    agents = _checked("agents", agents, "{'ann': {'policy': fr.UCB()}}")
    edges = _checked("edges", edges, "{('bob', 'ann'): {'sees': 'actions'}}")
    cast, known = dict(scenario.agents), policies_of(scenario, policies_from)
    graph = directed(scenario)
    for name, parts in agents.items():
        if parts is None:
            _require(name, cast)
            del cast[name]
            graph.remove_node(name)
            continue
        try:
            cast[name] = _agent(scenario, name, dict(parts), known)
        except FreeridingError as error:
            raise FreeridingError(f"For the agent {name}: {error}") from None
        graph.add_node(name)
    for pair, terms in edges.items():
        _relink(graph, pair, terms)

    readers = _readers(scenario)
    refitted = _refitted(scenario, cast, graph, agents, readers)
    cast |= {name: cast[name].replace(policy=p, role="rider") for name, p in refitted.items()}
    change = f"After that, an edit changed {_counted(agents, edges)}."
    notes = notes_after(scenario, change, graph, cast)
    if refitted:
        choices = some((f"{name} plays {policy!r}" for name, policy in refitted.items()), 5)
        notes.append(f"To suit what it is shown, {choices}.")
    is_waiting = scenario.readers or not all(policy.needs for policy in refitted.values())
    return scenario.replace(
        agents=cast, graph=graph, notes=notes, alike=False, readers=readers if is_waiting else ()
    )


def notes_after(
    scenario: Scenario, change: str, graph: nx.Graph, cast: Mapping[Hashable, Agent]
) -> list[str]:
    """The notes on riders are renewed. Others may count agents or edges, so `change` follows."""
    kept = [note for note in scenario.notes if not note.startswith(messages.RIDERS_WHO)]
    return [*kept, change, *messages.on_riders(graph, _routes(graph, cast), cast)]


def directed(scenario: Scenario) -> nx.DiGraph:
    """A copy of its graph that can be edited, with an edge for each direction."""
    if scenario.graph is None:
        return nx.empty_graph(scenario.agents, nx.DiGraph)
    graph = nx.DiGraph(scenario.graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def explorers_policy(scenario: Scenario) -> Policy:
    """The policy that most of its explorers play, or that they would if it had any."""
    return _commonest(scenario, "explorer") or scenario.explorer or UCB()


def usual_terms(town: Town) -> tuple[int, float]:
    """What its agents' edges most often show, as flags, and with what delay."""
    edges = town.graph.edges
    own = edges[(edges["observer"] < len(town.names)) & (edges["sees"] != 0)]
    usual = Counter(own[["sees", "delay"]].tolist()).most_common(1)
    return usual[0][0] if usual else (ALL, 0.0)


def policies_of(scenario: Scenario, function: Callable[..., Scenario] | None) -> dict[str, Any]:
    """The classes that text may name: the built-in ones, the town's, and those in this file."""
    played = {id(agent.policy): agent.policy for agent in scenario.agents.values()}.values()
    own = {type(part).__name__: type(part) for policy in played for part in parts_of(policy)}
    return policies_in(known_to(function)) | own


def _checked(name: str, changes: Any, example: str) -> Changes:
    changes = {} if changes is None else changes
    if not isinstance(changes, Mapping) or not all(
        isinstance(change, Mapping | None) for change in changes.values()
    ):
        raise FreeridingError(
            f"{name} must map each to a dict of changes or to None, as {example}."
        )
    return changes


def _commonest(scenario: Scenario, role: str) -> Policy | None:
    own = [agent.policy for agent in scenario.agents.values() if agent.role == role]
    counts = Counter(map(repr, own))
    return max(own, key=lambda policy: counts[repr(policy)], default=None)


def _require(name: Hashable, known: Any, what: str = "agent") -> None:
    if name not in known:
        twin = next((other for other in known if str(other) == str(name)), None)
        if twin is not None:
            raise FreeridingError(f"There is no {what} {name!r}. Its name is {twin!r}.")
        raise unknown(what, name, known)


def _agent(
    scenario: Scenario, name: Hashable, parts: dict[str, Any], known: dict[str, Any]
) -> Agent:
    model = parts.pop("like", name)
    if "policy" in parts:
        parts["policy"] = convert("policy", parts["policy"], Policy, known)
    if model == name and name not in scenario.agents and "policy" in parts:
        agent = Agent(parts["policy"])
    elif model == name and name not in scenario.agents:
        hint = unknown("agent", name, scenario.agents)
        raise FreeridingError(f"{hint} A new one needs a policy, or like, an agent to copy.")
    else:
        _require(model, scenario.agents)
        agent = scenario.agents[model]
    if parts.get("role") == "explorer" != agent.role:
        parts.setdefault("policy", explorers_policy(scenario))
    return agent.replace(**parts)


def _relink(graph: nx.DiGraph, pair: Any, terms: Mapping[str, Any] | None) -> None:
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise FreeridingError(f"An edge is a pair (observer, observed), not {pair!r}.")
    for end in pair:
        _require(end, graph, "node")
    if pair[0] == pair[1]:
        raise FreeridingError(
            f"{pair[0]} sees its own pulls already, so it needs no edge to itself."
        )
    if terms is None and not graph.has_edge(*pair):
        raise FreeridingError("There is no edge {} → {} to remove.".format(*pair))
    graph.remove_edges_from([pair])
    if terms is not None:
        graph.add_edges_from([(*pair, terms)])


def _readers(scenario: Scenario) -> list[Policy]:
    has_context = all(agent.context is not None for agent in scenario.agents.values())
    return list(scenario.readers or usable(Story.readers, has_context))


def _refitted(
    scenario: Scenario,
    cast: dict[Hashable, Agent],
    graph: nx.DiGraph,
    changes: Changes,
    readers: list[Policy],
) -> dict[Hashable, Policy]:
    """A new policy for each rider that needs one."""
    before, after = _routes(directed(scenario), scenario.agents), _routes(graph, cast)
    # One that names its neighbours belongs to its own place in the graph.
    usual = [p for p in [_commonest(scenario, "rider")] if p and not p.named_neighbours()]
    found = {}
    for name, routes in after.items():
        parts, own = changes.get(name) or {}, cast[name].policy
        if "policy" in parts:
            continue
        if (model := parts.get("like", name)) not in before:  # It has only now become a rider.
            is_deaf = usual and not usual[0].needs and not scenario.readers
            found[name] = suited(usual if is_deaf else usual + readers, routes)
        elif own.needs:
            shown = [route.shown for route in routes if route.shown]
            if shown and not any(each >= needed_by(own) for each in shown):
                found[name] = suited(readers, routes)
        elif scenario.readers and type(own) is type(readers[-1]):  # It may be waiting to read.
            then, now = (suited(readers, _heard(each)) for each in (before[model], routes))
            if now.needs and not then.needs:
                found[name] = now
    return found


def _routes(graph: nx.Graph, cast: Mapping[Hashable, Agent]) -> dict[Hashable, set[Route]]:
    riders = [name for name, agent in cast.items() if agent.role == "rider"]
    return routes_of(graph, riders, {name for name, agent in cast.items() if agent.share > 0})


def _heard(routes: set[Route]) -> list[Route]:
    return [route for route in routes if route.is_heard]


def _counted(agents: Changes, edges: Changes) -> str:
    counts = {"agent": len(agents), "edge": len(edges)}
    words = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count]
    return " and ".join(words) or "nothing"

"""What each control does to a draft. Every function gives a new one, or refuses."""

import dataclasses
import math
import statistics
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx

import freeriding as fr
from freeriding.cli.explorer.draft import Draft
from freeriding.composing.editing import directed, policies_of, usual_terms
from freeriding.model import network
from freeriding.provenance import literals
from freeriding.provenance.parameters import convert

Pair = tuple[Hashable, Hashable]
Terms = dict[str, Any]


def terms_of(edge: Mapping[str, Any]) -> Terms:
    """An edge's terms in one spelling, without those that are at their defaults."""
    shown = sorted(fr.shows(edge), key=list(network.SHOWN).index)
    terms: Terms = {"sees": "+".join(shown) or "none"} if len(shown) < len(network.SHOWN) else {}
    terms |= {term: float(edge[term]) for term in ("delay", "since") if edge.get(term)}
    if edge.get("until") not in (None, math.inf):
        terms["until"] = float(edge["until"])
    return terms


def as_text(policy: fr.Policy) -> str:
    """What would make the policy again, if any text does."""
    try:
        return literals.write(policy)
    except ValueError:
        return repr(policy)


def _with_edges(draft: Draft, edges: Mapping[Pair, Terms | None], agents: Any = None) -> Draft:
    """An edge that is back as it was counts as no change."""
    base = directed(draft.base).edges
    merged = {**draft.edges, **edges}.items()
    kept = {p: new for p, new in merged if new != (terms_of(base[p]) if p in base else None)}
    gone = {name for name in draft.agents.keys() | (agents or {}) if not _has(draft, agents, name)}
    return draft.changed(agents, {p: new for p, new in kept.items() if gone.isdisjoint(p)})


def _has(draft: Draft, agents: Any, name: Hashable) -> bool:
    agents = draft.agents if agents is None else agents
    return agents[name] is not None if name in agents else name in draft.base.agents


def _usual(draft: Draft, observer: Hashable) -> Terms:
    """The terms of a new edge: those of a board's first member, or the agents' commonest.

    It also shows whatever the observer needs, or there would be no way to draw it.
    """
    if draft.is_board(observer):
        members = draft.graph[observer]
        return terms_of(members[min(members, key=str)]) if members else {}
    sees, delay = usual_terms((draft.town if draft.graph.edges else draft.base).town())
    needs = network.bits(draft.town.agents[observer].policy.needs)
    return terms_of({"sees": network.words(sees | needs), "delay": delay})


def link(draft: Draft, observer: Hashable, observed: Hashable) -> Draft:
    if draft.graph.has_edge(observer, observed):
        raise fr.FreeridingError(f"{observer} watches {observed} already.")
    return _with_edges(draft, {(observer, observed): _usual(draft, observer)})


def unlink(draft: Draft, pair: Pair) -> Draft:
    return _with_edges(draft, {pair: None})


def reverse(draft: Draft, pair: Pair) -> Draft:
    observer, observed = pair
    if draft.graph.has_edge(observed, observer):
        raise fr.FreeridingError(
            f"{observed} watches {observer} already. Remove this edge instead."
        )
    return _with_edges(draft, {pair: None, (observed, observer): terms_of(draft.graph.edges[pair])})


def set_terms(draft: Draft, pair: Pair, sees: Iterable[str], delay: str) -> Draft:
    late = fr.checks.number("delay", convert("delay", delay or "0", float, {}), least=0)
    terms = terms_of({**draft.graph.edges[pair], "sees": list(sees), "delay": late})
    return _with_edges(draft, {pair: terms})


def add_agent(draft: Draft, name: str, like: Hashable) -> Draft:
    """It has the other's policy and tastes, and no edges."""
    if not name:
        raise fr.FreeridingError("Give the new agent a name.")
    if name in map(str, [*draft.graph, *draft.base.agents]):
        raise fr.FreeridingError(f"The name {name} is taken, or was. Choose another.")
    return draft.changed({**draft.agents, name: {"like": like, **(draft.agents.get(like) or {})}})


def remove_agent(draft: Draft, name: Hashable) -> Draft:
    if len(draft.town.agents) == 1:
        raise fr.FreeridingError("A town needs at least one agent.")
    agents = {**draft.agents, name: None}
    if name not in draft.base.agents:
        del agents[name]
    return _with_edges(draft, {}, agents)


def set_role(draft: Draft, name: Hashable, role: str, own: Terms | None = None) -> Draft:
    """An explorer publishes, and posts on the boards that it reads. A rider does as others do."""
    parts = {k: v for k, v in (draft.agents.get(name) or {}).items() if k == "like"}
    model = draft.base.agents[parts.get("like", name)]
    riders = {other: a for other, a in draft.base.agents.items() if a.role == "rider"}
    if role != model.role:
        parts["role"], share = role, model.share
        if role == "explorer":
            share = 1.0
        elif role == "rider" and riders:
            share = statistics.mode(agent.share for agent in riders.values())
        parts |= {"share": share} if share != model.share else {}

    posts: dict[Pair, Terms | None] = {}
    base = directed(draft.base)
    for board in filter(draft.is_board, draft.graph[name]):
        if role == "explorer" and not draft.graph.has_edge(board, name):
            posts[board, name] = _usual(draft, board)
        elif role == "rider" and riders and riders.keys().isdisjoint(base[board]):
            posts[board, name] = None
    return _with_edges(draft, posts, _with_parts(draft, name, parts | (own or {})))


def _with_parts(draft: Draft, name: Hashable, parts: dict[str, Any]) -> dict[Hashable, Any]:
    return {k: own for k, own in {**draft.agents, name: parts}.items() if own != {}}


def set_agent(draft: Draft, name: Hashable, policy: str, share: str) -> Draft:
    """What is not altered in the form stays as it is. A new policy may bring a new role."""
    agent, own = draft.town.agents[name], {}
    if (chance := convert("share", share, float, {})) != agent.share:
        own["share"] = chance
    if policy != as_text(agent.policy):
        new = convert("The policy", policy, fr.Policy, policies_of(draft.base, draft.source.make))
        own["policy"], role = policy, agent.role
        # Greedy never explores, whatever it calls itself when it is alone.
        if role in ("explorer", "rider", agent.policy.role):
            role = "rider" if type(new) is fr.Greedy else new.role
        own["role"] = role
        if role != agent.role:
            return set_role(draft, name, role, own)
    elif not own:  # Setting the policy that it has keeps it from being replaced to suit an edge.
        own = {"policy": policy, "role": agent.role}
    return draft.changed(_with_parts(draft, name, {**(draft.agents.get(name) or {}), **own}))


def follow(draft: Draft, advice: fr.analysis.Advice, steps: int) -> Draft:
    facts, nodes = advice.manifest, {str(node): node for node in draft.graph}
    for step in advice.advice.head(steps).itertuples():
        if facts["kind"] == "explorers":
            draft = set_role(draft, nodes[str(step.agent)], "explorer")
        else:
            terms = terms_of(facts) if facts["kind"] == "add_edges" else None
            draft = _with_edges(
                draft, {(nodes[str(step.observer)], nodes[str(step.observed)]): terms}
            )
    # The advice was valued with these policies, so no other may take their place.
    valued, agents = advice.followed(steps).agents, dict(draft.agents)
    for name, agent in draft.town.agents.items():
        if (policy := as_text(valued[name].policy)) != as_text(agent.policy):
            agents[name] = {**(agents.get(name) or {}), "policy": policy, "role": agent.role}
    return draft.changed(agents)


def resettle(draft: Draft, settings: Mapping[str, str], uploads: Iterable[str]) -> Draft:
    """The edits and the canvas are kept if the new settings give the same graph.

    A setting that changes the terms of the scenario's edges changes those of the edited ones too.
    """
    new = Draft.of(draft.source, settings, uploads)
    if _shape(new.base) != _shape(draft.base):
        return new
    before, after = _base_terms(draft), _base_terms(new)
    changed = {term: value for term, value in after.items() if value != before[term]}
    edges = {
        pair: own if own is None or draft.is_board(pair[0]) else terms_of({**own, **changed})
        for pair, own in draft.edges.items()
    }
    return dataclasses.replace(new, canvas=draft.canvas).changed(draft.agents, edges)


def _base_terms(draft: Draft) -> Terms:
    """What most of the scenario's own edges from agents show, and how late."""
    edges = directed(draft.base).out_edges(draft.base.agents, data=True)
    listed = [edge for *_, edge in edges] or [{}]
    return {
        "sees": statistics.mode(map(fr.shows, listed)),
        "delay": statistics.mode(edge.get("delay", 0) for edge in listed),
    }


def _shape(scenario: fr.Scenario) -> tuple[set[Any], ...]:
    graph: nx.DiGraph = directed(scenario)
    return set(scenario.agents), set(graph), set(graph.edges)

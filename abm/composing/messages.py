"""What a run says of a composed town: how it was cast, and which options had no effect."""

import difflib
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from freeriding.composing import shapes
from freeriding.composing.attributes import SETTINGS
from freeriding.composing.casting import Casting
from freeriding.composing.edges import Route
from freeriding.errors import some
from freeriding.model import network
from freeriding.model.agent import Agent
from freeriding.model.needs import needed_by
from freeriding.model.scenario import Scenario
from freeriding.model.town import Town
from freeriding.results.carried import column_names

MEANINGS = {
    "share": "share (the chance that it publishes)",
    "joins": "joins (its first round)",
    "leaves": "leaves (its last round)",
    "rate": "rate (its pulls a round)",
}
RIDERS_WHO = "Riders who"
UNHEARD = "no agent is shown a pull that it uses"


def notes(
    casting: Casting, routes: Mapping[Hashable, set[Route]], cast: Mapping[Hashable, Agent]
) -> Iterator[str]:
    population, graph = casting.population, casting.population.graph
    if given := {word for own in casting.settings.values() for word in own}:
        words = some(MEANINGS.get(word, word) for word in SETTINGS if word in given)
        yield f"The roster or the nodes set an agent's {words}."
    keys = (str(key) for name in population.people for key in graph.nodes[name])
    columns = column_names(key for key in keys if key not in ("board", "role"))
    if columns and population.notes:  # They came from a file or a roster.
        yield f"These set nothing, and arrive in result.agents: {some(columns.values(), 8)}."
    if population.is_own:
        return
    if boards := [node for node, board in graph.nodes(data="board") if board]:
        yield f"Boards, which are not agents: {some(boards, 5)}."

    yield from on_riders(graph, routes, cast)
    if casting.tie:
        yield casting.tie


def on_riders(
    graph: nx.Graph, routes: Mapping[Hashable, set[Route]], cast: Mapping[Hashable, Agent]
) -> Iterator[str]:
    """The notes that go by the edges. Each begins with RIDERS_WHO, so that it can be renewed."""
    alone, choosy = [], []
    for name, own in routes.items():
        needs = needed_by(cast[name].policy)
        heard = [route.shown >= needs for route in own if route.is_heard]
        if not heard:
            alone.append(name)
        elif not all(heard):
            choosy.append(name)
    if alone:
        direction = " An edge u → v means that u observes v." if graph.is_directed() else ""
        yield (
            f"{RIDERS_WHO} are on their own, since they observe nobody who publishes "
            f"({len(alone):,} of {len(routes):,}): {some(alone, 5)}.{direction}"
        )
    if choosy:
        yield (
            f"{RIDERS_WHO} ignore some of their edges, which show less than their policy needs "
            f"({len(choosy):,} of {len(routes):,}): {some(choosy, 5)}."
        )


def warnings(scenario: Scenario, casting: Casting, options: dict[str, Any]) -> Iterator[str]:
    story = casting.story
    yield from casting.population.warnings
    yield from _on_roles(casting, options)
    # An option that only repeats its default was not expected to change anything.
    defaults = {"share": story.share, "delay": 0, "instance": 0, "skip_bad_rows": False}
    changed = set(options) - {
        name for name, usual in defaults.items() if options.get(name) == usual
    }
    if repr(options.get("explorer")) == repr(story.explorer):
        changed.remove("explorer")

    reasons = dict(_unused_by_cast(casting, options))
    if changed & {"sees", "delay", "share"}:
        town = scenario.town()
        heard = town.links["observer"][town.delivers()]
        needed = int(np.bitwise_or.reduce(town.needs[heard], initial=0))
        yield from _shown_in_vain(story.word_for("sees"), options.get("sees", ()), needed)
        if not _has_a_rider_observed(town, casting):
            reasons.setdefault("share", "nobody listens to a rider")
        if not needed:
            reasons["delay"] = UNHEARD
        elif town.in_rounds and 0 < options.get("delay", 0) < 1:
            yield "A delay below 1 is the same as 0, since a pull is seen in the next round anyway."
    for name, why in reasons.items():
        if name in changed:
            yield f"{story.word_for(name)} has no effect, since {why}."


def _on_roles(casting: Casting, options: dict[str, Any]) -> Iterator[str]:
    story, graph = casting.story, casting.population.graph
    deciding = [word for word in ("riders", "where") if word in options]
    if casting.overruled:
        causes = deciding + [f"{role.name}s" for role in story.roles if role.size]
        yield (
            f"With {' and '.join(causes)} set, the role or policy that is given has no effect for "
            f"{some(casting.overruled, 5)}."
        )
    telling = ["rider", "free rider", story.word_for("rider"), *(r.name for r in story.roles)]
    labels = dict.fromkeys(
        role.name
        for name, role in casting.roles.items()
        if not role.rides and casting.settings[name].get("role") == role.name
        if "policy" not in casting.settings[name]
    )
    if misleading := [
        r for r in labels if difflib.get_close_matches(r.casefold(), telling, 1, 0.8)
    ]:
        yield (
            f"The role {some(misleading, 5)} is only a label, so those agents explore and publish "
            "like any other. Only the role rider rides."
        )
    elif casting.is_stated and not deciding and not casting.riders:
        yield "Nobody rides, since no agent has the role rider. Give some that role, or set where."
    for node, own in graph.nodes(data=True):
        if own.get("board") and (idle := [word for word in SETTINGS[1:] if word in own]):
            yield f"{some(idle)} has no effect on {node}, which is a board."


def _unused_by_cast(casting: Casting, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each option that the graph and the cast leave without effect, and why."""
    story, source, count = casting.story, options.get("graph"), len(casting.roles)
    is_drawn = isinstance(source, str) and source in shapes.RANDOM
    if casting.idle_where:
        yield "where", casting.idle_where
    if options.get("agents", count) != count:
        yield "agents", f"the graph or the roster has its own {count:,} {story.members}"
    if not is_drawn:
        yield "degree", f"only the graphs {some(shapes.RANDOM)} take one"
    if not (is_drawn or casting.drawn or "instance" in story.uses):
        yield "instance", "nothing in this town is drawn at random"
    if not any(isinstance(options.get(name), Path) for name in ("graph", "roster")):
        for name in sorted({"encoding", "skip_bad_rows"}.difference(story.uses)):
            yield name, "no file is read"
    for name, rides, setting in (
        ("explorer", False, "policy"),
        ("rider", True, "policy"),
        ("share", True, "share"),
    ):
        own = [casting.settings[n] for n, role in casting.roles.items() if role.rides == rides]
        if not own:
            yield name, f"nobody {'rides' if rides else 'explores'}"
        elif all(setting in each for each in own):
            yield name, f"each {'rider' if rides else 'explorer'} is given its own {setting}"


def _has_a_rider_observed(town: Town, casting: Casting) -> bool:
    """Among those who take the option `share`."""
    observed = town.names[town.degrees()["observed_by"] > 0]
    return any(casting.roles[n].rides and "share" not in casting.settings[n] for n in observed)


def _shown_in_vain(option: str, sees: Any, needed: int) -> Iterator[str]:
    shown = network.bits(sees)
    if shown and not needed:
        why = UNHEARD
        if not shown & network.ACTIONS:
            why = "the policies here cannot use a pull without its action, which is the arm"
        yield f"What {option} shows has no effect, and is the same as none, since {why}."
    elif idle := shown & ~needed & ~(network.MESSAGES * (shown == network.ALL)):
        yield f"In {option}, showing {network.phrase(idle)} has no effect, since no policy uses it."

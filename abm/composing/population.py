"""The agents' names and their graph, from a story's layout, a shape, a file and a roster."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import networkx as nx

from freeriding import checks
from freeriding.composing import attributes, roster, shapes
from freeriding.composing.story import Story
from freeriding.errors import FreeridingError
from freeriding.files.graphs import read_graph
from freeriding.files.names import natural

READING = "directed", "relation", "encoding", "skip_bad_rows"


@dataclass
class Population:
    """`graph` is a copy of its own, whose nodes have the roster's columns too."""

    is_own: bool  # whether the story's layout is to give the edges
    graph: nx.Graph = field(default_factory=nx.DiGraph)
    people: list[Hashable] = field(default_factory=list)  # all nodes but boards, in order
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def populate(story: Story, options: dict[str, Any]) -> Population:
    source = options.get("graph", None if story.layout else "complete")
    population = Population(is_own=source is None)
    if (misplaced := options.keys() & {"directed", "relation"}) and not isinstance(source, Path):
        raise FreeridingError(f"{min(misplaced)} applies only to a graph that is read from a file.")
    if source is None or (isinstance(source, str) and source != "karate"):
        listed = _generate(population, story, source, options)
    else:
        population.graph = _given(source, options)
        if isinstance(source, Path):
            population.notes.append(f"{source.name}: {population.graph.graph['reading']}")
        listed = _roster(population, population.graph, options)
    _annotate(population, listed)

    people = [node for node, board in population.graph.nodes(data="board") if not board]
    if not people:
        raise FreeridingError("The graph has no agents.")
    population.people = people if population.is_own else sorted(people, key=str)
    if len(people) < len(population.graph):
        if population.is_own:
            raise FreeridingError("The roster has a board, so set a graph that links it.")
        population.graph = population.graph.to_directed()
    return population


def _given(source: Any, options: dict[str, Any]) -> nx.Graph:
    """A graph that has a size of its own."""
    if isinstance(source, Path):
        if not source.suffix and not source.exists():
            checks.one_of("graph", str(source), shapes.SHAPES)
        return read_graph(source, **{name: options[name] for name in READING if name in options})
    return source.copy() if isinstance(source, nx.Graph) else nx.karate_club_graph()


def _generate(
    population: Population, story: Story, shape: str | None, options: dict[str, Any]
) -> roster.Roster | None:
    """A shape or the story's own town. A roster is the whole of it, unless another size is set."""

    def usual_names(count: int) -> list[Hashable]:
        checks.fits_in_memory("This town", 4000 * count, f"Use fewer {story.members}.")
        return list(story.layout.names(count) if shape is None and story.layout else range(count))

    size = options.get("agents")
    names = usual_names(size or story.size)
    listed = _roster(population, names if size else (), options)
    if listed and size in (None, len(listed.rows)):
        note = f"Its rows are the whole town, unless you set {story.word_for('agents')} higher."
        names = usual_names(len(listed.rows))
        if set(map(roster.as_text, names)) != set(map(roster.as_text, listed.rows)):
            names = list(listed.rows) if shape else sorted(listed.rows, key=natural)
            note += f" They take the places of the graph {shape} in their order." if shape else ""
        population.notes[-1] += f" {note}"
    if shape is None:
        population.graph.add_nodes_from(names)
        return listed
    graph = shapes.shaped(shape, len(names), options.get("degree"), options["instance"])
    population.graph = nx.relabel_nodes(graph, dict(enumerate(names))) if listed else graph
    return listed


def _roster(population: Population, nodes: Any, options: dict[str, Any]) -> roster.Roster | None:
    if "roster" not in options:
        return None
    reading = options.get("encoding"), options.get("skip_bad_rows", False)
    listed = roster.read(options["roster"], nodes, *reading)
    population.notes.append(listed.note)
    return listed


def _annotate(population: Population, listed: roster.Roster | None) -> None:
    """Where the roster and a node both have a value, the roster's stands."""
    graph = population.graph
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    for node, own in graph.nodes(data=True):
        if own:
            found = attributes.normalized(node, own)
            own.clear()
            own.update(found)
    if listed is None:
        return
    listed, population.warnings = roster.matched(listed, graph)
    # A column is the graph's attribute of that name, in whatever letter case.
    columns = {key for row in listed.rows.values() for key in row}
    keys = {key for own in graph.nodes.values() for key in own}
    spellings = {str(key).casefold(): key for key in sorted(keys - columns, key=str)}
    renamed = {c: spellings.pop(c.casefold(), c) for c in sorted(columns - keys)}
    # On a node, these two would be refused as an edge's terms in the wrong place.
    renamed |= {"sees": "sees_input", "delay": "delay_input"}
    for name, row in listed.rows.items():
        row = {renamed.get(column, column): value for column, value in row.items()}
        graph.add_nodes_from([(name, attributes.normalized(name, row))])

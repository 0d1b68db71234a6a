"""The observation graph, read once into arrays."""

import difflib
import functools
import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple, NoReturn

import networkx as nx
import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError, some, unknown
from freeriding.model.labels import Label, of_nodes

ACTIONS, REWARDS, CONTEXT, MESSAGES = 1, 2, 4, 8
PULLS = ACTIONS | REWARDS  # An edge delivers pulls if it shows either.
ALL = PULLS | CONTEXT | MESSAGES
SHOWN = {"actions": ACTIONS, "rewards": REWARDS, "context": CONTEXT, "messages": MESSAGES}
_WORDS = SHOWN | {"none": 0, "all": ALL}
EVERYTHING = frozenset(SHOWN)

TERMS = "sees", "delay", "since", "until"
OF_AGENTS = "share", "joins", "leaves", "rate"
EDGE = np.dtype(
    [(name, "i8") for name in ("observer", "observed", "sees")]
    + [(name, "f8") for name in ("delay", "since", "until")]
)
DEFAULT_TERMS = ALL, 0.0, 0.0, math.inf


class Network(NamedTuple):
    """Agents are numbered in name order, and then boards."""

    boards: list[Hashable]
    edges: np.ndarray  # all but self-loops, muted ones too
    labels: dict[str, list[Label]]  # the agents' node attributes


def bits(sees: Any, what: str = "sees") -> int:
    """`{"actions", "rewards"}` or `"actions+rewards"` as flags."""
    if isinstance(sees, str):
        sees = re.findall(r"\w+", sees.lower())
    if not isinstance(sees, Iterable) or isinstance(sees, dict):
        raise FreeridingError(f"{what} must be a set of {some(SHOWN)}, not {sees!r}.")
    flags = 0
    for word in sees:
        if not isinstance(word, str) or word not in _WORDS:
            raise unknown(f"word in {what}", word, _WORDS)
        flags |= _WORDS[word]
    return flags


@functools.cache
def words(flags: int) -> frozenset[str]:
    return frozenset(word for word, flag in SHOWN.items() if flags & flag)


def shows(edge: Mapping[str, Any]) -> frozenset[str]:
    """What an edge with these attributes shows."""
    return words(bits(edge.get("sees", "all")))


def phrase(flags: int) -> str:
    shown = sorted(words(flags))
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


class _Sealed(dict[str, Any]):
    """An edge's attributes in a scenario, where an edit would otherwise be silently ignored."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise FreeridingError(
            "A scenario's graph cannot be edited. Edit scenario.graph.copy(), and pass that to "
            "scenario.replace(graph=…)."
        )

    __setitem__ = __delitem__ = update = pop = clear = setdefault = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def sealed(graph: Any) -> nx.Graph:
    """A copy that later edits of the user's graph do not reach."""
    if not isinstance(graph, nx.Graph) or graph.is_multigraph():
        raise FreeridingError(
            f"graph must be a networkx Graph or DiGraph, not a {type(graph).__name__}."
        )
    copy = graph.copy()
    for _, edges in copy.adjacency():
        for observed, attributes in edges.items():
            sees = attributes.get("sees", "")
            if isinstance(sees, Iterable) and not isinstance(sees, str | tuple | dict):
                # Both directions of an undirected edge hold these same attributes.
                attributes["sees"] = frozenset(sees) if isinstance(sees, Set) else tuple(sees)
            edges[observed] = _Sealed(attributes)
    return nx.freeze(copy)


def read(graph: nx.Graph | None, agents: Sequence[Hashable]) -> Network:
    if graph is None:
        return Network([], np.empty(0, EDGE), {})
    boards = sorted(
        (node for node, flag in graph.nodes(data="board") if _is_board(node, flag)), key=str
    )
    if both := set(boards).intersection(agents):
        raise FreeridingError(f"{both.pop()} is a board, so it cannot be an agent too.")
    place = {name: i for i, name in enumerate([*agents, *boards])}
    _match(graph, place)
    checks.distinct("nodes", place)
    _check_placing(graph)
    edges = np.fromiter(
        (
            (place[observer], place[observed], *_terms(observer, observed, attributes))
            for observer, out in graph.adjacency()
            for observed, attributes in out.items()
            if observed != observer
        ),
        EDGE,
    )
    between_boards = edges[np.minimum(edges["observer"], edges["observed"]) >= len(agents)]
    if len(between_boards):
        one, other = (
            boards[between_boards[0][end] - len(agents)] for end in ("observer", "observed")
        )
        raise FreeridingError(
            f"The board {one} observes the board {other}, but a board observes only agents."
        )
    return Network(boards, in_order(edges), of_nodes(graph, agents))


def in_order(edges: np.ndarray) -> np.ndarray:
    """By observer and then observed, with muted edges last among equals."""
    return edges.take(np.lexsort((edges["sees"] == 0, edges["observed"], edges["observer"])))


def codes(observers: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """One number for each pair, which sorts as edges do."""
    return observers << 32 | observed


def edited(edges: np.ndarray, cut: Sequence[int], added: np.ndarray | None) -> np.ndarray:
    """Some edges in order, without those at the places `cut`, and with `added` in their places."""
    rows = edges.view(f"V{EDGE.itemsize}")  # NumPy moves plain bytes far faster than fields.
    if len(cut):
        rows = np.delete(rows, cut)
    if added is not None and len(added):
        kept, added = rows.view(EDGE), in_order(added)
        old, new = (codes(each["observer"], each["observed"]) for each in (kept, added))
        rows = np.insert(rows, np.searchsorted(old, new), added.view(rows.dtype))
    return rows.view(EDGE)


def _is_board(node: Hashable, flag: Any) -> bool:
    if flag not in (None, False, True):
        raise FreeridingError(f"On the node {node}: board must be True or False, not {flag!r}.")
    return bool(flag)


def _match(graph: nx.Graph, agents: Collection[Hashable]) -> None:
    strays = [repr(node) for node in graph if node not in agents]
    missing = [repr(name) for name in agents if name not in graph]
    problems = []
    if strays:
        problems.append(f"These nodes of the graph have no agent: {some(strays)}.")
    if missing:
        problems.append(f"These agents have no node in the graph: {some(missing)}.")
    if problems:
        raise FreeridingError(" ".join(problems))


def _check_placing(graph: nx.Graph) -> None:
    """An edge's terms mean nothing on a node or on the graph, unless edges were made from them."""
    places = {"the graph": set(graph.graph), "a node": set().union(*graph.nodes.values())}
    for place, attributes in places.items():
        for term in sorted(attributes & {"sees", "delay"}):
            if graph.number_of_edges() and not nx.get_edge_attributes(graph, term):
                raise FreeridingError(
                    f"{term} is set on {place}, where it has no effect. Set it on the edges, as "
                    f"with nx.set_edge_attributes(graph, value, {term!r})."
                )


@functools.lru_cache(256)
def _check_spelling(*attributes: Hashable) -> None:
    """Other attributes mean nothing, so a mistyped one would silently leave the default."""
    unset = [term for term in TERMS if term not in attributes]
    for name in set(attributes).difference(TERMS):
        if (part := str(name).lower().replace("shares", "share")) in OF_AGENTS:
            raise FreeridingError(
                f"{name} belongs to an agent, not to an edge. Use fr.Agent(policy, {part}=…), and "
                "rename or remove the attribute."
            )
        if name in ("actions", "rewards", "needs") and "sees" in unset:
            raise FreeridingError(
                f'{name} has no effect on an edge. Say what it shows, as sees={{"actions"}}.'
            )
        if near := difflib.get_close_matches(str(name).lower(), unset, n=1, cutoff=0.8):
            raise FreeridingError(f"Rename the attribute {name!r} to {near[0]!r}, or remove it.")


def _terms(observer: Hashable, observed: Hashable, edge: dict[str, Any]) -> tuple[float, ...]:
    if not edge:
        return DEFAULT_TERMS
    sees, delay, since, until = DEFAULT_TERMS
    try:
        _check_spelling(*edge)
        if "sees" in edge:
            sees = bits(edge["sees"])
        if "delay" in edge:
            delay = checks.number("delay", edge["delay"], least=0)
        if edge.get("since") is not None:
            since = checks.number("since", edge["since"], least=0)
        if edge.get("until") not in (None, math.inf):
            until = checks.number("until", edge["until"], least=since)
    except FreeridingError as error:
        raise FreeridingError(f"On the edge {observer} → {observed}: {error}") from None
    return sees, delay, since, until

"""The changes that advice chooses among. A *pick* is the number of one of them."""

from typing import Any, ClassVar

import numpy as np

import freeriding as fr
from freeriding.composing.editing import directed, notes_after
from freeriding.errors import some
from freeriding.model import network
from freeriding.model.boards import single_routes
from freeriding.model.town import Town, objects


class Moves:
    """`pairs` has a row for each change: an edge's observer and observed, or one agent twice.

    Agents go by number, and boards follow them.
    """

    ENDS: ClassVar[tuple[str, ...]] = "observer", "observed"
    RULE: ClassVar[str]  # what a candidate must be
    pairs: np.ndarray
    lack: str  # why there may be none

    def __init__(self, scenario: fr.Scenario, town: Town) -> None:
        self.scenario, self.town, self.edges = scenario, town, town.graph.edges
        self.nodes = objects([*town.names, *town.graph.boards])
        self.is_board = np.arange(len(self.nodes)) >= len(town.names)
        self.publishes = self.per_node(town.shares > 0, True)
        self.shown = self.edges[self.edges["sees"] != 0]
        self.observes, self.observed_by = self.degrees(self.shown)
        self.unlisted = 0  # roughly how many more changes there are than pairs

        # These riders play a policy that reads nothing only because they have nothing to read.
        self.readers = [policy for policy in scenario.readers if policy.needs]
        last = type(scenario.readers[-1]) if self.readers else None
        is_last = np.array([type(policy) is last for policy in town.policies])
        self.waits = self.per_node(is_last & (town.needs == 0) & (town.roles == "rider"), False)
        self.waits[list(self.readers_for({}))] = False
        self.listens = self.per_node(town.needs != 0, True) | self.waits

    def per_node(self, of_agents: np.ndarray, of_boards: Any) -> np.ndarray:
        return np.append(of_agents, np.full(len(self.town.graph.boards), of_boards))

    def degrees(self, edges: np.ndarray) -> list[np.ndarray]:
        """How many each node observes, and is observed by. A board counts as all beyond it."""
        found, size = [], len(self.nodes)
        for near, far in Moves.ENDS, Moves.ENDS[::-1]:
            stands_for = np.where(self.is_board, np.bincount(edges[near], minlength=size), 1)
            found.append(np.bincount(edges[near], stands_for[edges[far]], size))
        return found

    def own_changes(self, picks: list[int]) -> dict[str, Any]:
        raise NotImplementedError

    def touched(self, pick: int) -> np.ndarray:
        """The nodes whose policy, or what they see, the change alters at once."""
        raise NotImplementedError

    def at_stake(self, values: np.ndarray) -> np.ndarray:
        """For each change, the sum of these values of nodes over those that it touches."""
        raise NotImplementedError

    def hub_ranks(self, picks: list[int]) -> np.ndarray:
        """The rule of thumb takes the change with the lowest, after these picks."""
        raise NotImplementedError

    def in_words(self, pick: int) -> str:
        raise NotImplementedError

    def changes(self, picks: list[int]) -> dict[str, Any]:
        """The keywords of the `Variant` that has all of these changes."""
        changes = self.own_changes(picks)
        return changes | {"policies": changes.get("policies", {}) | self.readers_for(changes)}

    def readers_for(self, changes: dict[str, Any]) -> dict[int, fr.Policy]:
        """For each waiting rider that these changes give something to read, its policy."""
        if not self.waits.any():
            return {}
        edges = self.shown.compress((self.waits | self.is_board)[self.shown["observer"]])
        edges = network.edited(edges, (), changes.get("added"))
        waits, publishes = self.waits[~self.is_board], self.publishes.copy()
        explorers = list(changes.get("shares", ()))
        waits[explorers], publishes[explorers] = False, True
        routes = single_routes(edges, self.town.names, waits * network.PULLS)
        heard = routes[waits[routes["observer"]] & publishes[routes["observed"]]]
        found: dict[int, fr.Policy] = {}
        for policy in reversed(self.readers):
            needs = network.bits(policy.needs)
            served = heard["observer"][heard["sees"] & needs == needs]
            found |= dict.fromkeys(served.tolist(), policy)
        return found

    def applied(self, picks: list[int]) -> fr.Scenario:
        """The scenario with these changes."""
        changes, agents = self.changes(picks), dict(self.scenario.agents)
        for i, policy in changes["policies"].items():
            agent, explores = agents[self.nodes[i]], i in changes.get("shares", ())
            role, share = ("explorer", 1.0) if explores else (agent.role, agent.share)
            agents[self.nodes[i]] = agent.replace(policy=policy, role=role, share=share)
        graph, added = self.scenario.graph, changes.get("added", self.edges[:0])
        if len(added) or changes.get("cut"):
            graph = directed(self.scenario)
            # A new edge takes the place of a muted one.
            for edge in [*self.edges[changes.get("cut", [])], *added]:
                graph.remove_edges_from([self.nodes[[edge[0], edge[1]]].tolist()])
            for observer, observed, sees, *times in added.tolist():
                terms = dict(zip(network.TERMS, [network.words(sees), *times], strict=True))
                graph.add_edge(self.nodes[observer], self.nodes[observed], **terms)
        notes = list(self.scenario.notes)
        if picks:
            change = f"Advice then changed the town: {some(map(self.in_words, picks), 5)}."
            notes = notes_after(self.scenario, change, graph or directed(self.scenario), agents)
        alike = self.scenario.alike and (not picks or "shares" in changes)  # Only roles changed.
        return self.scenario.replace(agents=agents, graph=graph, notes=notes, alike=alike)

"""The changes that advice chooses among. A *pick* is the number of one of them."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar

import networkx as nx
import numpy as np

import freeriding as fr
from freeriding.analysis.questions.shapley import heeds_only_pulls
from freeriding.model import network
from freeriding.model.boards import new_posts, through_boards
from freeriding.model.town import Town, objects

MOST_LISTED = 2_000_000  # new edges; past that, each observer gets a random few


class Moves:
    """`pairs` has a row for each change: an edge's observer and observed, or one agent twice.

    Agents go by number, and boards follow them.
    """

    ENDS: ClassVar[tuple[str, ...]] = "observer", "observed"
    LACK: ClassVar[str]  # why there may be none
    pairs: np.ndarray

    def __init__(self, scenario: fr.Scenario, town: Town) -> None:
        self.scenario, self.town, self.edges = scenario, town, town.graph.edges
        self.nodes = objects([*town.names, *town.graph.boards])
        self.is_board = np.arange(len(self.nodes)) >= len(town.names)
        self.publishes = self.per_node(town.shares > 0, True)
        self.shown = self.edges[self.edges["sees"] != 0]
        self.observes, self.observed_by = (
            np.bincount(self.shown[end], minlength=len(self.nodes)) for end in Moves.ENDS
        )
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
        routes = through_boards(edges, self.town.names, waits * network.PULLS, waits & False).edges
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
            graph = nx.empty_graph(agents, nx.DiGraph) if graph is None else graph.to_directed()
            # A new edge takes the place of a muted one.
            for edge in [*self.edges[changes.get("cut", [])], *added]:
                graph.remove_edges_from([self.nodes[[edge[0], edge[1]]].tolist()])
            for observer, observed, sees, *times in added.tolist():
                terms = dict(zip(network.TERMS, [network.words(sees), *times], strict=True))
                graph.add_edge(self.nodes[observer], self.nodes[observed], **terms)
        return self.scenario.replace(agents=agents, graph=graph)


class NewExplorers(Moves):
    """A rider takes up the explorers' policy, publishes, and posts on any board that it reads."""

    ENDS = ("agent",)
    LACK = "nobody rides"

    def __init__(
        self, scenario: fr.Scenario, town: Town, among: "Candidates", policy: fr.Policy
    ) -> None:
        super().__init__(scenario, town)
        rides = (town.roles == "rider") | ((town.roles != "explorer") & (town.needs != 0))
        agents = np.flatnonzero(rides if among is None else town.roles != "explorer")
        self.policy, self.pairs = policy, limited(np.column_stack([agents, agents]), among)
        # Each row is a node that an agent would touch by exploring, and that agent.
        watching = self.shown[self.listens[self.shown["observer"]]]
        posts = new_posts(self.edges, len(town.names), agents)
        ends = [np.concatenate([agents, watching[end], posts[end]]) for end in Moves.ENDS]
        self.touching = np.array(ends)[:, np.argsort(ends[1], kind="stable")]

    def own_changes(self, picks: list[int]) -> dict[str, Any]:
        agents = self.pairs[picks, 0].tolist()
        changes = {
            "policies": dict.fromkeys(agents, self.policy),
            "shares": dict.fromkeys(agents, 1.0),
        }
        if self.town.graph.boards:
            return changes | {"added": new_posts(self.edges, len(self.town.names), agents)}
        return changes

    def touched(self, pick: int) -> np.ndarray:
        begin, end = np.searchsorted(self.touching[1], self.pairs[pick, 0] + np.arange(2))
        return self.touching[0, begin:end]

    def at_stake(self, values: np.ndarray) -> np.ndarray:
        nodes, agents = self.touching
        return np.bincount(agents, values[nodes], len(values))[self.pairs[:, 0]]

    def hub_ranks(self, picks: list[int]) -> np.ndarray:
        """The rider that the most agents observe."""
        return -self.observed_by[self.pairs[:, 0]]

    def in_words(self, pick: int) -> str:
        return f"{self.nodes[self.pairs[pick, 0]]} explores"


class EdgeMoves(Moves):
    """With `mutual`, a change is to both directions between two agents."""

    mutual: bool

    def keep(self, pairs: np.ndarray, among: "Candidates") -> None:
        self.pairs = limited(pairs, among, mutual=self.mutual)
        if self.mutual:
            low, high = np.sort(self.pairs).T
            self.pairs = self.pairs[np.sort(np.unique(low << 32 | high, return_index=True)[1])]

    def directions(self, picks: list[int]) -> np.ndarray:
        pairs = self.pairs[picks]
        back = pairs[~self.is_board[pairs].any(axis=1) & self.mutual, ::-1]
        return np.concatenate([pairs, back])

    def touched(self, pick: int) -> np.ndarray:
        observers = self.directions([pick])[:, 0]
        return observers[self.listens[observers]]

    def at_stake(self, values: np.ndarray) -> np.ndarray:
        observer, observed = self.pairs.T
        is_touched = self.listens & ~self.is_board & self.mutual
        return values[observer] + (values * is_touched)[observed]

    def places(self, pairs: np.ndarray) -> np.ndarray:
        """Of each pair among the graph's edges, or −1 where it has no edge that shows anything."""
        ranks = np.append(self.edges["observer"] << 32 | self.edges["observed"], 1 << 62)
        places = np.searchsorted(ranks, wanted := pairs[:, 0] << 32 | pairs[:, 1])
        is_shown = np.append(self.edges["sees"] != 0, False)
        return np.where((ranks[places] == wanted) & is_shown[places], places, -1)


class NewEdges(EdgeMoves):
    """An agent that could use it gets an edge to a board, or to an agent that publishes."""

    LACK = "nobody who listens lacks an edge that it could use"

    def __init__(
        self,
        scenario: fr.Scenario,
        town: Town,
        among: "Candidates",
        mutual: bool,
        terms: tuple[int, float],
    ) -> None:
        super().__init__(scenario, town)
        self.mutual, self.terms, sees = mutual, terms, terms[0]
        can_read = any(network.bits(p.needs) & ~sees == 0 for p in self.readers)
        is_served = self.per_node((town.needs != 0) & (town.needs & ~sees == 0), False)
        is_served |= self.waits & can_read
        pairs = self._listed(is_served, among)
        is_open = is_served[pairs[:, 0]] & self.publishes[pairs[:, 1]]
        is_open &= (pairs[:, 0] != pairs[:, 1]) & (self.places(pairs) < 0)
        self.keep(pairs[is_open & ~self._meet_on_a_board(pairs)], among)

    def _listed(self, is_served: np.ndarray, among: "Candidates") -> np.ndarray:
        observers, observed = np.flatnonzero(is_served), np.flatnonzero(self.publishes)
        named = np.empty((0, 2), int) if among is None else among[among[:, 1] >= 0]
        named = np.concatenate([named, named[: len(named) * self.mutual, ::-1]])
        if among is not None and not (self.mutual and len(named) < 2 * len(among)):
            observers = np.intersect1d(observers, among[among[:, 1] < 0, 0])
        each = MOST_LISTED // max(1, len(observers))
        if len(observed) <= each:
            ends = np.tile(observed, (len(observers), 1))
        else:
            self.unlisted = len(observers) * (len(observed) - each)
            ends = np.random.default_rng(0).choice(observed, (len(observers), max(2, each)))
            ends[:, 0] = observed[self.observed_by[observed].argmax()]  # for the rule of thumb
        codes = (observers[:, None] << 32 | ends).ravel(), named[:, 0] << 32 | named[:, 1]
        return np.column_stack(np.divmod(np.union1d(*codes), 1 << 32))

    def _meet_on_a_board(self, pairs: np.ndarray) -> np.ndarray:
        """Whether the observer already sees the other on a board."""
        from scipy.sparse import csr_array

        if not self.town.graph.boards or not len(pairs):
            return np.zeros(len(pairs), bool)
        ends = self.shown["observer"], self.shown["observed"]
        graph = csr_array((np.ones(len(self.shown)), ends), (len(self.nodes),) * 2)
        reads, posts = graph[:, self.is_board], graph[self.is_board].T.tocsr()
        return np.ravel(reads[pairs[:, 0]].multiply(posts[pairs[:, 1]]).sum(axis=1)) > 0

    def own_changes(self, picks: list[int]) -> dict[str, Any]:
        pairs = self.directions(picks)
        terms = *self.terms, *network.DEFAULT_TERMS[2:]
        new = [(*pair, *terms) for pair in pairs[self.places(pairs) < 0].tolist()]
        return {"added": np.array(new, network.EDGE)}

    def hub_ranks(self, picks: list[int]) -> np.ndarray:
        """From the agent that observes the fewest, to the one that the most observe."""
        more = np.bincount(self.directions(picks)[:, 0], minlength=len(self.nodes))
        observer, observed = self.pairs.T
        return (self.observes + more)[observer] * len(self.nodes) - self.observed_by[observed]

    def in_words(self, pick: int) -> str:
        return "{} observes {}".format(*self.nodes[self.pairs[pick]])


class Cuts(EdgeMoves):
    """An edge goes. If its observer is a board, that keeps a member from posting."""

    LACK = "nobody uses an edge"

    def __init__(
        self, scenario: fr.Scenario, town: Town, among: "Candidates", mutual: bool
    ) -> None:
        super().__init__(scenario, town)
        self.mutual = mutual
        observer, observed, sees = (self.shown[name] for name in (*self.ENDS, "sees"))
        needs = self.per_node(town.needs, 0)[observer]
        is_used = self.is_board[observer] | ((needs != 0) & (needs & ~sees == 0))
        weighs_neighbours = self.per_node(~heeds_only_pulls(town), False)
        is_used &= self.publishes[observed] | weighs_neighbours[observer]
        self.keep(np.column_stack([observer, observed])[is_used], among)

    def own_changes(self, picks: list[int]) -> dict[str, Any]:
        places = self.places(self.directions(picks))
        return {"cut": places[places >= 0].tolist()}

    def hub_ranks(self, picks: list[int]) -> np.ndarray:
        """To the agent that the most observe, from the one that observes the most."""
        observer, observed = self.pairs.T
        return -self.observed_by[observed] * len(self.nodes) - self.observes[observer]

    def in_words(self, pick: int) -> str:
        return "{} does not observe {}".format(*self.nodes[self.pairs[pick]])


Candidates = np.ndarray | None
"""A row for each that the user named: an edge's two ends, or an agent and −1."""


def limited(pairs: np.ndarray, among: Candidates, *, mutual: bool = False) -> np.ndarray:
    """The pairs that are named, or whose first agent is."""
    if among is None:
        return pairs
    is_named = np.zeros(len(pairs), bool)
    for first, second in [pairs.T, pairs.T[::-1]][: 1 + mutual]:
        is_named |= np.isin(first, among[among[:, 1] < 0, 0])
        is_named |= np.isin(first << 32 | second, among[:, 0] << 32 | among[:, 1])
    return pairs[is_named]


def numbered(candidates: Iterable[Any], nodes: Sequence[Hashable], *, edges: bool) -> np.ndarray:
    """The user's candidates. Names are matched as text, and the text "a:b" is the pair (a, b)."""
    numbers = {str(name): i for i, name in enumerate(nodes)}

    def number(name: Any) -> int:
        return numbers[fr.checks.one_of("candidate", str(name), numbers)]

    def row(given: Any) -> list[int]:
        if edges and str(given) not in numbers:
            if isinstance(given, str):
                ends = [(given[:i], given[i + 1 :]) for i, c in enumerate(given) if c == ":"]
                given = max(ends, key=lambda two: len(numbers.keys() & two), default=given)
            if isinstance(given, tuple | list | np.ndarray) and len(given) == 2:
                return list(map(number, given))
        return [number(given), -1]

    return np.array(sorted(map(row, candidates)), int).reshape(-1, 2)

"""Edges that could be added or cut."""

from typing import Any

import numpy as np

import freeriding as fr
from freeriding.analysis.questions.advice.candidates import Candidates
from freeriding.analysis.questions.advice.moves import Moves
from freeriding.analysis.questions.shapley import heeds_only_pulls
from freeriding.model import network
from freeriding.model.town import Town

MOST_LISTED = 2_000_000  # new edges; past that, each observer gets a random few


class EdgeMoves(Moves):
    """With `mutual`, a change is to both directions between two agents."""

    mutual: bool

    def keep(self, pairs: np.ndarray, among: Candidates | None) -> None:
        self.pairs = pairs[among.allow(pairs)] if among else pairs
        if self.mutual:
            _, first = np.unique(network.codes(*np.sort(self.pairs).T), return_index=True)
            self.pairs = self.pairs[np.sort(first)]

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
        ranks = np.append(network.codes(self.edges["observer"], self.edges["observed"]), 2**62)
        places = np.searchsorted(ranks, wanted := network.codes(*pairs.T))
        is_shown = np.append(self.edges["sees"] != 0, False)
        return np.where((ranks[places] == wanted) & is_shown[places], places, -1)


class NewEdges(EdgeMoves):
    """An agent that could use it gets an edge to a board, or to an agent that publishes."""

    RULE = (
        "A new edge must lead from an agent that can use what it shows, to one that publishes and "
        "that it does not see yet."
    )

    def __init__(
        self,
        scenario: fr.Scenario,
        town: Town,
        among: Candidates | None,
        mutual: bool,
        terms: tuple[int, float],
    ) -> None:
        super().__init__(scenario, town)
        self.mutual, self.terms, sees = mutual, terms, terms[0]
        can_read = any(network.bits(p.needs) & ~sees == 0 for p in self.readers)
        is_served = self.per_node((town.needs != 0) & (town.needs & ~sees == 0), False)
        is_served |= self.waits & can_read
        if not self.listens[~self.is_board].any():
            self.lack = "no agent's policy listens to others"
        elif not is_served.any():
            self.lack = f"every listener needs more than {network.phrase(sees) or 'nothing'}"
        elif not (town.shares > 0).any():
            self.lack = "nobody publishes"
        else:
            self.lack = "every listener sees all who publish"
        pairs = self._listed(np.flatnonzero(is_served), np.flatnonzero(self.publishes), among)
        is_open = is_served[pairs[:, 0]] & self.publishes[pairs[:, 1]]
        is_open &= (pairs[:, 0] != pairs[:, 1]) & (self.places(pairs) < 0)
        self.keep(pairs[is_open & ~self._meet_on_a_board(pairs)], among)

    def _listed(
        self, observers: np.ndarray, observed: np.ndarray, among: Candidates | None
    ) -> np.ndarray:
        """Pairs in order, among which are all that are open, or a sample of them."""
        if among is None:
            parts = [self._product(observers, observed)]
        else:
            parts = [among.pairs, self._product(np.intersect1d(observers, among.agents), observed)]
            if self.mutual:
                named = np.intersect1d(observed, among.agents)
                parts += [among.pairs[:, ::-1], self._product(observers, named)]
        pairs = np.concatenate(parts)
        return pairs[np.unique(network.codes(*pairs.T), return_index=True)[1]]

    def _product(self, observers: np.ndarray, observed: np.ndarray) -> np.ndarray:
        each = min(len(observed), max(2, MOST_LISTED // max(1, len(observers))))
        if each == len(observed):
            ends = np.tile(observed, (len(observers), 1))
        else:
            self.unlisted += len(observers) * (len(observed) - each)
            rng = np.random.default_rng(0)
            ends = np.array([rng.choice(observed, each, replace=False) for _ in observers])
            ends[:, 0] = observed[self.observed_by[observed].argmax()]  # for the rule of thumb
        return np.column_stack([observers.repeat(each), ends.ravel()])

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

    RULE = "An edge to cut must be in the graph, and its observer must use it."
    lack = "nobody uses an edge"

    def __init__(
        self, scenario: fr.Scenario, town: Town, among: Candidates | None, mutual: bool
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
        observer, observed = self.nodes[self.pairs[pick]]
        if self.is_board[self.pairs[pick, 0]]:
            return f"{observed} stops posting on {observer}"
        return f"{observer} stops observing {observed}"

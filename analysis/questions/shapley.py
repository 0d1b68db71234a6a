"""Shapley values, in as few runs as the graph allows.

An agent's regret depends only on those upstream of it: whom it observes, whom they observe, and so
on. So each agent has a game of its own among those, and an agent's value is its sum over the games
in which it plays. Players that never meet in a game get the same *colour*, and each run takes a
coalition of colours. The runs then follow the largest game, and not the size of the town.
"""

import functools
import itertools
import math
import operator

import networkx as nx
import numpy as np

import freeriding as fr
from freeriding.model.town import Town

MOST_UPSTREAM = 5000


class Games:
    """The games of a town that has no boards. Agents with the same players share a game."""

    def __init__(self, town: Town) -> None:
        graph = nx.DiGraph(town.links[_can_matter(town)][["observer", "observed"]].tolist())
        circles = nx.condensation(graph)  # Agents that reach each other have the same players.
        upstream: dict[int, np.ndarray] = {}
        numbers: dict[bytes, int] = {}
        self.players: list[np.ndarray] = []  # of each game
        self.game_of = np.full(len(town.names), -1)  # −1 for an agent that observes nobody
        for circle in reversed(list(nx.topological_sort(circles))):
            members = list(circles.nodes[circle]["members"])
            seen = [other for member in members for other in graph[member]]
            parts = [np.array(seen, np.int32), *(upstream[other] for other in circles[circle])]
            players = upstream[circle] = np.unique(np.concatenate(parts))
            if len(players) > MOST_UPSTREAM:
                raise fr.FreeridingError(
                    f"{town.names[members[0]]} depends on over {MOST_UPSTREAM:,} agents, directly "
                    "or through others, which is too many for Shapley values. Use a smaller town, "
                    "or fewer agents that listen."
                )
            if len(players):
                if numbers.setdefault(players.tobytes(), len(numbers)) == len(self.players):
                    self.players.append(players)
                self.game_of[members] = numbers[players.tobytes()]
        self.colours = _colouring(self.players, len(town.names))

    def costs(self, regret: np.ndarray) -> np.ndarray:
        """Regret by unit and agent, as sums by unit and game."""
        bins = len(self.players) + 1
        return np.array([np.bincount(self.game_of + 1, row, bins)[1:] for row in regret])

    def stakes(self, regret: np.ndarray) -> np.ndarray:
        """By unit and agent, its equal share of the costs of the games in which it plays."""
        found = np.zeros(regret.shape)
        for players, cost in zip(self.players, self.costs(regret).T, strict=True):
            found[:, players] += cost[:, None] / len(players)
        return found

    def values(self, coalitions: np.ndarray, worth: np.ndarray) -> np.ndarray:
        """By unit and agent, given the worth by coalition of colours, unit and game."""
        agents = np.concatenate([np.empty(0, int), *self.players])
        games = np.repeat(np.arange(len(self.players)), list(map(len, self.players)))
        plays = np.zeros((coalitions.shape[1], 1, len(self.players)), bool)
        plays[self.colours[agents], 0, games] = True
        found = shapley(coalitions, worth, plays)[self.colours[agents], :, games]
        return np.array([np.bincount(agents, unit, len(self.colours)) for unit in found.T], float)


def _can_matter(town: Town) -> np.ndarray:
    """For each link. One that delivers nothing matters only if its observer weighs neighbours."""
    return town.delivers() | ~heeds_only_pulls(town)[town.links["observer"]]


def heeds_only_pulls(town: Town) -> np.ndarray:
    """For each agent, whether it is known to ignore a neighbour that publishes nothing."""
    regresses = np.array([isinstance(p, fr.RidgeGreedy | fr.LinUCB) for p in town.policies])
    return (town.pools | regresses) & ~town.is_users


def _colouring(games: list[np.ndarray], agents: int) -> np.ndarray:
    """For each player, the first colour that is free in all its games; −1 for other agents."""
    order = sorted(range(len(games)), key=lambda g: (-len(games[g]), games[g].tolist()))
    games_of: dict[int, list[int]] = {}
    for g in order:
        for player in games[g].tolist():
            games_of.setdefault(player, []).append(g)
    colours, used = np.full(agents, -1), [0] * len(games)  # a bit for each colour in each game
    for player, own in games_of.items():
        taken = functools.reduce(operator.or_, (used[g] for g in own))
        free = ~taken & (taken + 1)
        colours[player] = free.bit_length() - 1
        for g in own:
            used[g] |= free
    return colours


def shapley(
    coalitions: np.ndarray, worth: np.ndarray, plays: np.ndarray | None = None
) -> np.ndarray:
    """Over each size, a player's mean worth inside a coalition less the mean worth without it.

    That is exact if every coalition is listed, and unbiased for a sample that treats players alike.
    `worth` may have further axes, for several games. `plays` says who is in each: the others are
    known to add nothing, so they get none of a sample's noise.
    """
    players, sizes = coalitions.shape[1], coalitions.sum(axis=1)
    values = np.zeros((players, *worth.shape[1:]))
    for size in range(players + 1):
        inside = coalitions[sizes == size]
        weights = np.zeros(inside.shape)
        if size > 0:
            weights += inside / inside.sum(axis=0)
        if size < players:
            weights -= ~inside / (~inside).sum(axis=0)
        values += np.einsum("cp,c...->p...", weights, worth[sizes == size]) / players
    plays = np.ones(values.shape, bool) if plays is None else plays
    # The values of a sample miss their known sum by an error whose mean is zero.
    error = worth[-1] - worth[0] - (values * plays).sum(axis=0)
    values = (values + error / plays.sum(axis=0)) * plays
    is_rounding = abs(values) <= 1e-13 * abs(worth).max(axis=0)
    return np.where(is_rounding, 0.0, values)


def every_coalition(players: int) -> np.ndarray:
    """A row for each, with the empty one first and the whole one last."""
    return np.array(list(itertools.product([False, True], repeat=players)), bool)


def sample_size(players: int) -> int:
    return 2 + 2 * sum(math.ceil(players / size) for size in range(1, players // 2 + 1))


def sample_coalitions(players: int, rng: np.random.Generator) -> np.ndarray:
    """For each size, groups cut from a random ring until all are covered, and their complements.

    So each player is once alone, where most of the worth tends to lie, at about 2n·ln n runs.
    """
    rows = [np.zeros(players, bool)]
    for size in range(1, players // 2 + 1):
        ring = rng.permutation(players)
        for start in range(math.ceil(players / size)):
            group = (ring - start * size) % players < size
            rows += group, ~group
    return np.array([*rows, np.ones(players, bool)])

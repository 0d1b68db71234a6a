"""The explore-or-ride game's strategy profiles, and what each costs every player."""

import copy
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

import freeriding as fr
from freeriding.analysis.measures.intervals import paired
from freeriding.analysis.questions.trials import Trials
from freeriding.model.boards import new_posts
from freeriding.model.network import edited
from freeriding.model.town import Town

Profile = tuple[bool, ...]  # for the player in each position, whether it explores


@dataclass(frozen=True)
class Strategy:
    """A policy, and the chance that a pull is published.

    reads: whether its edges show anything. waits: a delay added to each of them.
    """

    policy: Any  # or None, for the scenario's own
    _: KW_ONLY
    share: float = 1.0
    reads: bool = True
    waits: float = 0.0

    def __post_init__(self) -> None:
        fr.checks.number("share", self.share, least=0, most=1)
        fr.checks.flag("reads", self.reads)
        fr.checks.number("waits", self.waits, least=0)


class Profiles:
    """Costs by unit and position, which are run when first asked for.

    Players who are alike are shuffled over the positions anew in each unit, and the explorers come
    first. Otherwise each player keeps its own position.
    """

    def __init__(
        self,
        trials: Trials,
        players: Sequence[Hashable],
        explore: Strategy,
        ride: Strategy,
        alike: bool,
    ) -> None:
        self.trials, self.players, self.alike = trials, players, alike
        self.explore, self.ride = explore, ride
        numbers = {name: i for i, name in enumerate(trials.names)}
        n, places = len(players), np.array([numbers[name] for name in players])
        self.edges: dict[Town, np.ndarray] = {}
        # From a town, its edges and the players' numbers by position, it gives edges to edit.
        self.rewire: Callable[[Town, np.ndarray, np.ndarray], np.ndarray] = _copy_of_edges
        rng = np.random.default_rng(trials.seed)
        self.placing = np.array(
            [places[rng.permutation(n)] if alike else places for _ in trials.towns]
        )
        self.costs: dict[Profile, np.ndarray] = {}  # the players by position, and then all others

    def under(self, **rules: Any) -> "Profiles":
        """The same players with other strategies, or another `rewire`."""
        other = copy.copy(self)
        vars(other).update(rules, costs={})
        return other

    def first(self, explorers: int) -> Profile:
        return tuple(position < explorers for position in range(len(self.players)))

    def measure(self, profiles: Iterable[Profile]) -> None:
        new = [profile for profile in dict.fromkeys(profiles) if profile not in self.costs]
        casts = [[self.explore if explores else self.ride for explores in p] for p in new]
        self.costs.update(zip(new, self.costs_of(casts), strict=True))

    def costs_of(self, casts: list[list[Strategy]]) -> list[np.ndarray]:
        if not casts:
            return []
        regrets = self.trials.regrets([functools.partial(self._changes, cast) for cast in casts])
        others = np.setdiff1d(np.arange(len(self.trials.names)), self.placing[0])
        order = np.hstack([self.placing, np.tile(others, (len(self.placing), 1))])
        return [np.take_along_axis(regret, order, axis=1) for regret in regrets]

    def total(self, profile: Profile) -> np.ndarray:
        self.measure([profile])
        return self.costs[profile].sum(axis=1)

    def switches(self, profile: Profile) -> dict[Profile, int]:
        """The profiles that one player's switch leads to, each with that player's position."""
        k, n = sum(profile), len(profile)
        positions = (
            [position for position in (k - 1, k) if 0 <= position < n] if self.alike else range(n)
        )
        return {flipped(profile, position): position for position in positions}

    def cost(self, profile: Profile, position: int) -> np.ndarray:
        """Among players who are alike, the mean over those with the position's strategy."""
        self.measure([profile])
        same = np.flatnonzero(np.equal(profile, profile[position])) if self.alike else [position]
        return self.costs[profile][:, same].mean(axis=1)

    def options(self, profile: Profile, position: int) -> tuple[np.ndarray, np.ndarray]:
        """The player's cost if it stays, and if it switches."""
        return self.cost(profile, position), self.cost(flipped(profile, position), position)

    def temptation(self, profile: Profile, position: int) -> np.ndarray:
        """The regret that the position's player would save by switching."""
        return np.subtract(*self.options(profile, position))

    def best_responses(self, profile: Profile) -> Profile:
        """Players switch in turn while it pays on average, until none does or a profile recurs."""
        seen = set()
        while profile not in seen:
            seen.add(profile)
            for position in self.switches(profile).values():
                if self.temptation(profile, position).mean() > 0:
                    profile = flipped(profile, position)
                    if self.alike:
                        break
        return profile

    def descend(self, profile: Profile) -> Profile:
        """A profile whose total no one switch lowers."""
        while True:
            self.measure(near := [profile, *self.switches(profile)])
            if (best := min(near, key=lambda other: self.total(other).mean())) == profile:
                return profile
            profile = best

    def verdict(self, profile: Profile, level: float) -> str:
        """Whether no player gains by switching: "yes", "no", "undecided", or "not checked"."""
        switches = self.switches(profile)
        gains = [
            paired(*self.options(profile, position), level)
            for other, position in switches.items()
            if other in self.costs
        ]
        slack = 1e-9 * abs(self.total(profile).mean())
        if any(gain["low"] > slack for gain in gains):
            return "no"
        if len(gains) < len(switches):
            return "not checked"
        return "yes" if all(gain["high"] <= slack for gain in gains) else "undecided"

    def _changes(self, cast: list[Strategy], town: Town, u: int) -> dict[str, Any]:
        places = self.placing[u]
        if town not in self.edges:  # Whoever reads a board may post there.
            posts = new_posts(town.graph.edges, len(town.names), places)
            self.edges[town] = edited(town.graph.edges, (), posts)
        edges = self.rewire(town, self.edges[town], places)
        nodes = len(town.names) + len(town.graph.boards)
        waits, reads = np.zeros(nodes), np.ones(nodes, bool)
        waits[places], reads[places] = [s.waits for s in cast], [s.reads for s in cast]
        edges["delay"] += waits[edges["observer"]]
        edges["sees"] *= reads[edges["observer"]]
        strategies = dict(zip(places.tolist(), cast, strict=True))
        return {
            "policies": {i: strategy.policy for i, strategy in strategies.items()},
            "shares": {i: strategy.share for i, strategy in strategies.items()},
            "edges": edges,
        }


def _copy_of_edges(town: Town, edges: np.ndarray, places: np.ndarray) -> np.ndarray:
    return edges.copy()


def flipped(profile: Profile, position: int) -> Profile:
    return (*profile[:position], not profile[position], *profile[position + 1 :])

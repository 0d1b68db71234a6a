"""Riders that could explore."""

from typing import Any

import numpy as np

import freeriding as fr
from freeriding.analysis.questions.advice.candidates import Candidates
from freeriding.analysis.questions.advice.moves import Moves
from freeriding.model.boards import new_posts
from freeriding.model.policy import overrides
from freeriding.model.town import Town


class NewExplorers(Moves):
    """A rider takes up the explorers' policy, publishes, and posts on any board that it reads."""

    ENDS = ("agent",)
    RULE = "A new explorer must not explore already."
    lack = "nobody rides"

    def __init__(
        self, scenario: fr.Scenario, town: Town, among: Candidates | None, policy: fr.Policy
    ) -> None:
        super().__init__(scenario, town)
        # Under another label, an agent rides if it listens. One that lies has a part of its own.
        lies = np.array([overrides(each, "publish") for each in town.policies])
        rides = (town.roles == "rider") | ((town.needs != 0) & ~lies)
        if among:
            rides = np.isin(np.arange(len(rides)), among.agents)
        agents = np.flatnonzero(rides & (town.roles != "explorer"))
        self.policy, self.pairs = policy, np.column_stack([agents, agents])
        # Each row is a node that an agent would touch by exploring, and that agent.
        watching = self.shown[self.listens[self.shown["observer"]]]
        posts = new_posts(self.edges, len(town.names), agents)
        self.observed_by = self.degrees(np.append(self.shown, posts))[1]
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

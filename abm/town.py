"""A scenario's agents numbered in name order, with what each may know and what is true."""

import copy
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from freeriding import checks, network
from freeriding.arms import Arms, Range
from freeriding.errors import FreeridingError, explain, unknown
from freeriding.policy import Neighbour, Policy, View

if TYPE_CHECKING:
    from freeriding.scenario import Agent


class _Prospect(NamedTuple):
    """The arms as they are for one context."""

    means: np.ndarray
    reward_range: Range
    noise: float


class Town:
    def __init__(
        self, arms: Arms, agents: Mapping[Hashable, "Agent"], edges: np.ndarray, horizon: int
    ) -> None:
        self.arms = arms
        self.horizon = horizon
        self.names = sorted(agents, key=str)
        self.agents = [agents[name] for name in self.names]
        self.edges = edges
        self.features = self._check_contexts()

        self._prospects = self._survey()
        self.means = np.array([prospect.means for prospect in self._prospects])
        self.gaps = self.means.max(axis=1, keepdims=True) - self.means
        self.arm_names = self._arm_names()

        # Links are the edges that make neighbours. Agent i has links[first[i]:first[i + 1]].
        self.links = self._usable_edges()
        self.first = np.searchsorted(self.links["observer"], np.arange(len(self.names) + 1))
        self._neighbours: dict[tuple[int, int], Neighbour] = {}

    def start(self, i: int) -> Policy:
        """A fresh copy of agent i's policy, told what the agent may know."""
        agent, prospect = self.agents[i], self._prospects[i]
        links = self.links[self.first[i] : self.first[i + 1]]
        view = View(
            arms=len(self.arm_names),
            horizon=self.horizon,
            reward_range=prospect.reward_range,
            noise=prospect.noise,
            context=agent.context,
            neighbours=tuple(
                map(self._neighbour, links["observed"].tolist(), links["sees"].tolist())
            ),
        )
        try:
            policy = copy.deepcopy(agent.policy)
            policy.start(view)
        except Exception as error:
            raise FreeridingError(f"{self.whose(i)} cannot start: {explain(error)}") from error
        return policy

    def policy_names(self) -> list[str]:
        """Each policy as it reads once started, when a default that follows the arms is settled."""
        seen: dict[tuple[int, float], str] = {}
        names = []
        for i, (agent, prospect) in enumerate(zip(self.agents, self._prospects, strict=True)):
            key = id(agent.policy), prospect.noise
            if key not in seen:
                seen[key] = repr(self.start(i))
            names.append(seen[key])
        return names

    def whose(self, i: int) -> str:
        return f"{self.names[i]}'s policy {type(self.agents[i].policy).__name__}"

    def bad_arm(self, i: int, t: float, arm: Any) -> FreeridingError:
        return FreeridingError(
            f"{self.whose(i)} chose the arm {arm!r} in round {t}, but an arm is an integer from 0 "
            f"to {len(self.arm_names) - 1}."
        )

    def _neighbour(self, i: int, sees: int) -> Neighbour:
        if (i, sees) not in self._neighbours:
            context = self.agents[i].context if sees & network.CONTEXT else None
            self._neighbours[i, sees] = Neighbour(self.names[i], network.words(sees), context)
        return self._neighbours[i, sees]

    def _check_contexts(self) -> int:
        """The one length that all contexts have."""
        length, source = self.arms.features, "the arms' vectors have"
        for name, agent in zip(self.names, self.agents, strict=True):
            if agent.context is None:
                if self.arms.features:
                    raise FreeridingError(
                        f"{name} has no context, but {source} length {length}. "
                        "Give it one, as in fr.Agent(policy, context=[…])."
                    )
            elif length is None:
                length, source = len(agent.context), f"{name}'s has"
            elif len(agent.context) != length:
                raise FreeridingError(
                    f"{name}'s context has length {len(agent.context)}, but {source} "
                    f"length {length}."
                )
        return length or 0

    def _survey(self) -> list[_Prospect]:
        seen: dict[bytes, _Prospect] = {}
        prospects = []
        for name, agent in zip(self.names, self.agents, strict=True):
            key = b"" if agent.context is None else agent.context.tobytes()
            if key not in seen:
                try:
                    means = checks.array("The arms' means", self.arms.means(agent.context))
                    seen[key] = _Prospect(means, *self.arms.known(agent.context))
                except Exception as error:
                    raise FreeridingError(f"For the agent {name}: {explain(error)}") from error
            prospects.append(seen[key])
        if len({len(prospect.means) for prospect in seen.values()}) > 1:
            raise FreeridingError("The arms must give every context the same number of means.")
        return prospects

    def _arm_names(self) -> tuple[Hashable, ...]:
        count = self.means.shape[1]
        names = tuple(range(count) if self.arms.names is None else self.arms.names)
        if len(names) != count:
            raise FreeridingError(f"There are {count} arms, but {len(names)} names for them.")
        checks.distinct("arms", names)
        return names

    def _usable_edges(self) -> np.ndarray:
        """The edges that meet their observers' needs. Refuses a policy that has only others."""
        edges, count = self.edges, len(self.names)
        needs = np.array([network.bits(agent.policy.needs, "needs") for agent in self.agents])
        needed = needs[edges["observer"]]
        usable = (needed != 0) & (edges["sees"] & needed == needed)
        lacking = (needed != 0) & (edges["sees"] != 0) & ~usable
        served = np.bincount(edges["observer"][usable], minlength=count) > 0
        refused = lacking & ~served[edges["observer"]]

        first = np.searchsorted(edges["observer"], np.arange(count + 1))
        for i, agent in enumerate(self.agents):
            if named := agent.policy.named_neighbours():
                out = {self.names[edges["observed"][e]]: e for e in range(first[i], first[i + 1])}
                for name in named:
                    if name not in out:
                        mistake = unknown("neighbour", name, out)
                        raise FreeridingError(
                            f"{self.whose(i)} names an agent that {self.names[i]} has no edge "
                            f"to. {mistake}"
                        )
                    refused[out[name]] |= lacking[out[name]]

        if refused.any():
            edge = edges[refused.argmax()]
            i, shown = edge["observer"], int(edge["sees"])
            missing = int(needs[i]) & ~shown
            raise FreeridingError(
                f"{self.whose(i)} needs {network.phrase(missing)}, but the edge {self.names[i]} → "
                f"{self.names[edge['observed']]} shows only {network.phrase(shown)}. Add that to "
                "its sees, or use a policy that needs less."
            )
        return edges[usable]

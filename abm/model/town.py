"""A scenario's agents numbered in name order, with what each may know and what is true."""

import contextlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError, explain, unknown
from freeriding.introspection.copying import independent
from freeriding.model import network
from freeriding.model.agent import Agent
from freeriding.model.arms import Arms, Range
from freeriding.model.boards import through_boards
from freeriding.model.policy import Neighbour, Policy, View, is_stock, may_pool


class _Prospect(NamedTuple):
    """The arms as they are for one context."""

    means: np.ndarray
    reward_range: Range
    noise: float


class _Unread(Sequence[Neighbour]):
    """Stands in for the neighbours, to learn whether a policy's `start` looks at them."""

    looked = False

    def __len__(self) -> int:
        self.looked = True
        raise LookupError

    def __getitem__(self, _: Any) -> Any:
        return len(self)

    def __eq__(self, _: object) -> bool:
        return bool(len(self))


class Town:
    def __init__(
        self, arms: Arms, agents: Mapping[Hashable, Agent], graph: network.Network, horizon: int
    ) -> None:
        self.arms, self.graph, self.horizon = arms, graph, horizon
        self.names = sorted(agents, key=str)
        self.agents = [agents[name] for name in self.names]
        self.features = self._check_contexts()

        self._prospects = self._survey()
        self.means = np.array([prospect.means for prospect in self._prospects])
        self.best_means = self.means.max(axis=1)
        self.gaps = self.best_means[:, None] - self.means
        self.arm_names = self._arm_names()

        self.joins = np.array([agent.joins for agent in self.agents])
        self.leaves = np.array([min(agent.leaves or horizon, horizon) for agent in self.agents])
        self.rates = np.array([agent.rate or 0.0 for agent in self.agents])
        self.in_rounds = not self.rates.any()
        self.expected_pulls = (self.leaves - self.joins + 1) * np.where(self.rates, self.rates, 1)

        policies = {id(agent.policy): agent.policy for agent in self.agents}
        traits = {key: _traits(policy) for key, policy in policies.items()}
        needs, pools = np.array([traits[id(agent.policy)] for agent in self.agents]).T
        self.needs, self.pools = needs, pools != 0
        own = {key for key, policy in policies.items() if not is_stock(policy)}
        self.users = [i for i, a in enumerate(self.agents) if id(a.policy) in own] if own else []
        """The agents whose policy is of the user's own class."""
        routes, self.channels = through_boards(graph.edges, self.names, self.pools & self.in_rounds)
        # Links are the routes that make neighbours. Agent i has links[first[i]:first[i + 1]].
        self.links = self._usable(routes)
        if self.in_rounds:
            self.links["delay"] = np.floor(self.links["delay"])
        self.first = np.searchsorted(self.links["observer"], np.arange(len(self.names) + 1))
        self._neighbours: dict[tuple[int, int], Neighbour] = {}

    @property
    def work(self) -> float:
        """The pulls and deliveries of one replication."""
        return float(self.expected_pulls.mean() * (len(self.names) + len(self.links)))

    def unfolded(self, i: int) -> np.ndarray:
        """Agent i's links, one for each neighbour, in name order."""
        links, n = self.links[self.first[i] : self.first[i + 1]], len(self.names)
        if not len(links) or links["observed"][0] < n:
            return links
        members = [self.channels[c - n] for c in links["observed"]]
        links = np.repeat(links, list(map(len, members)))
        links["observed"] = np.concatenate(members)
        return network.in_order(links[links["observed"] != i])

    def degrees(self) -> dict[str, np.ndarray]:
        """Numbers of neighbours, counted without unfolding any channel."""
        n, observer, observed = len(self.names), self.links["observer"], self.links["observed"]
        sizes = np.array([1] * n + [len(members) for members in self.channels])
        readers = np.bincount(observed, minlength=len(sizes))
        observed_by = readers[:n].copy()
        for members, count in zip(self.channels, readers[n:], strict=True):
            observed_by[members] += count
        itself = np.bincount(observer[self.reads_itself()], minlength=n)
        observes = np.bincount(observer, sizes[observed], n).astype(np.int64)
        return {"observes": observes - itself, "observed_by": observed_by - itself}

    def check_room_to_unfold(self, edge_bytes: int) -> None:
        edges = self.degrees()["observes"].sum()
        advice = "Use fewer agents."
        checks.fits_in_memory(f"Following {edges:,} edges one by one", edges * edge_bytes, advice)

    def reads_itself(self) -> np.ndarray:
        """For each link, whether it is to a channel that holds the observer's own pulls too."""
        n, inside = len(self.names), np.zeros(len(self.links), bool)
        for c, members in enumerate(self.channels):
            readers = np.flatnonzero(self.links["observed"] == n + c)
            inside[readers] = np.isin(self.links["observer"][readers], members)
        return inside

    def start(self, i: int, neighbours: Any = None) -> Policy:
        """A fresh copy of agent i's policy, told what the agent may know."""
        agent, prospect = self.agents[i], self._prospects[i]
        if neighbours is None:
            links = self.unfolded(i)
            ends = links["observed"].tolist(), links["sees"].tolist()
            neighbours = tuple(map(self._neighbour, *ends))
        view = View(
            arms=len(self.arm_names),
            horizon=self.horizon,
            reward_range=prospect.reward_range,
            noise=prospect.noise,
            context=agent.context,
            neighbours=neighbours,
        )
        try:
            policy = self.copy_of(i)
            policy.start(view)
            if {"needs", "pools"} & vars(policy).keys():
                _require_same_traits(policy, agent.policy)
        except Exception as error:
            raise FreeridingError(f"{self.whose(i)} cannot start: {explain(error)}") from error
        return policy

    def copy_of(self, i: int) -> Policy:
        return independent(self.agents[i].policy)

    def start_few(self, members: Sequence[int]) -> tuple[list[Policy], list[int]]:
        """Started policies, and which of them each member has.

        Agents share one if they have one policy and context, and it ignores their neighbours.
        """
        policies: list[Policy] = []
        shared: dict[tuple[int, int], int | None] = {}
        places = []
        for i in members:
            key = id(self.agents[i].policy), id(self._prospects[i])
            if key not in shared:
                shared[key], unread = None, _Unread()
                with contextlib.suppress(FreeridingError):
                    policy = self.start(i, unread)
                    if not unread.looked:
                        shared[key] = len(policies)
                        policies.append(policy)
            if (place := shared[key]) is None:
                place = len(policies)
                policies.append(self.start(i))
            places.append(place)
        return policies, places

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
                    _require_in_range(means, seen[key].reward_range)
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

    def _usable(self, edges: np.ndarray) -> np.ndarray:
        """The routes that meet their observers' needs. Refuses a policy that has only others."""
        needs, count = self.needs, len(self.names)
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
            observed = edge["observed"]
            if observed >= count:
                observed = next(m for m in self.channels[observed - count] if m != i)
            missing = int(needs[i]) & ~shown
            raise FreeridingError(
                f"{self.whose(i)} needs {network.phrase(missing)}, but the edge {self.names[i]} → "
                f"{self.names[observed]} shows only {network.phrase(shown)}. Add that to "
                "its sees, or use a policy that needs less."
            )
        return edges[usable]


def _traits(policy: Policy) -> tuple[int, bool]:
    """What a policy needs, and whether it pools."""
    needs = network.bits(policy.needs, "needs")
    pools = bool(policy.pools) and may_pool(type(policy))
    if pools and needs and (not needs & network.ACTIONS or policy.named_neighbours()):
        raise FreeridingError(
            f"{type(policy).__name__} pools, so it must need actions, and can name no neighbour."
        )
    return needs, pools


def _require_same_traits(started: Policy, original: Policy) -> None:
    if _traits(started) != _traits(original):
        raise FreeridingError(
            "it sets needs or pools in start, which is too late. Set them on the class, or in "
            "__init__."
        )


def _require_in_range(means: np.ndarray, reward_range: Range) -> None:
    low, high = reward_range
    slack = 1e-9 * abs(means).max()  # An inner product can round past its bound.
    if means.min() < low - slack or means.max() > high + slack:
        raise FreeridingError(
            f"reward_range is ({low:g}, {high:g}), but the arms' means run from {means.min():g} "
            f"to {means.max():g}."
        )

"""What the paper's checks share."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.summary import by_round


class Lab(NamedTuple):
    seed: int
    jobs: int | None

    def run(self, scenario: fr.Scenario, reps: int, **options: Any) -> fr.Result:
        return fr.run(
            scenario,
            reps=reps,
            seed=self.seed,
            jobs=self.jobs,
            progress=lambda _: None,
            warn=False,
            **options,
        )


def regret(result: fr.Result, agent: Hashable) -> pd.DataFrame:
    """One agent's regret, with a row for each replication and a column for each checkpoint."""
    table = by_round(result.regret, result.manifest["checkpoints"])
    return table.xs(agent, level="agent").droplevel("role")


def behind(explorer: fr.Policy, arms: fr.Arms, horizon: int = 10_000) -> fr.Scenario:
    """An explorer, and a CountGreedy rider."""
    agents = {"explorer": explorer, "rider": fr.CountGreedy()}
    return fr.Scenario(arms, agents, nx.DiGraph([("rider", "explorer")]), horizon=horizon)


def with_riders(town: fr.Scenario, riders: Mapping[str, fr.Policy]) -> fr.Scenario:
    """The town with these in the place of its rider. They do not affect each other."""
    assert town.graph is not None
    graph, agents = town.graph.copy(), dict(town.agents)
    rider = agents.pop("rider")
    for name, policy in riders.items():
        agents[name] = rider.replace(policy=policy, role="rider")
        graph.add_edges_from((name, other, dict(edge)) for other, edge in graph["rider"].items())
    graph.remove_node("rider")
    return town.replace(agents=agents, graph=graph)

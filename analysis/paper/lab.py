"""What the paper's checks share."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.summary import by_round
from freeriding.engines.ledger import Recording
from freeriding.running.runner import Runner
from freeriding.running.single import result_of
from freeriding.running.variant import Variant


class Lab(NamedTuple):
    seed: int
    runner: Runner

    def run(
        self, scenario: fr.Scenario, reps: int, checkpoints: Any = None, hindsight: bool = False
    ) -> fr.Result:
        variant = Variant(scenario.town(), self.seed, range(reps))
        recording = Recording.checked(checkpoints, False, hindsight)
        (totals,) = self.runner.play([variant], recording)
        return result_of(scenario, variant, recording, totals, self.runner.engine)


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

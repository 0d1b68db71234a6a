"""Users' own policies, compiled and on the events engine: whole runs, warm and on one core.

It times `student_policies.py`, and the policies in any files that are named as arguments.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import runpy
import statistics
import sys
import time
import warnings

import networkx as nx
import numpy as np
import student_policies

import freeriding as fr

ARMS = fr.Bernoulli(np.arange(10) / 10)
TURNS, SECONDS = 3, 0.25  # Each run has enough replications to take about that long.


def seconds(town: fr.Scenario, engine: str, reps: int) -> float:
    """For each replication."""
    start = time.perf_counter()
    fr.run(town, reps=reps, jobs=1, engine=engine, warn=False)
    return (time.perf_counter() - start) / reps


def race(name: str, town: fr.Scenario, engine: str) -> float:
    first = seconds(town, engine, 1)
    reps = {each: max(2, int(SECONDS / seconds(town, each, 2))) for each in (engine, "events")}
    reps[engine] = max(2, int(SECONDS / seconds(town, engine, reps[engine])))
    turns = [[seconds(town, each, count) for each, count in reps.items()] for _ in range(TURNS)]
    ours, live = np.median(turns, axis=0)
    pull = ours / town.horizon / len(town.agents)
    print(f"| {name} | {pull * 1e9:,.0f} | {live / ours:.0f}× | {first:.1f} |", flush=True)
    return live / ours


def triangle(policy: fr.Policy) -> fr.Scenario:
    """Three agents with this policy and contexts of length 4, who all observe each other."""
    tastes = np.random.default_rng(0).random((3, 4))
    agents = {i: fr.Agent(policy, context=taste) for i, taste in enumerate(tastes)}
    return fr.Scenario(ARMS, agents, nx.complete_graph(3), horizon=1000)


class KeepsASet(fr.Policy):
    needs = {"actions", "rewards"}

    def start(self, view):
        self.paid, self.seen = np.zeros(view.arms), set()

    def observe(self, pull):
        self.paid[pull.arm] += pull.reward
        self.seen.add(pull.arm)

    def choose(self, turn, rng):
        return fr.argmax(self.paid, rng)


def one_live_rider() -> fr.Scenario:
    graph = nx.empty_graph(51, nx.DiGraph)
    graph.add_edge(50, 0)
    agents = dict.fromkeys(range(50), fr.UCB()) | {50: KeepsASet()}
    return fr.Scenario(ARMS, agents, graph, horizon=5000)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    policies = list(student_policies.POLICIES)
    for file in sys.argv[1:]:
        found = runpy.run_path(file).values()
        policies += [c() for c in found if isinstance(c, type) and issubclass(c, fr.Policy)]
    print("| Policy | ns a pull | Against `events` | Seconds for the first run |")
    print("|---|---|---|---|")
    ratios = [race(type(policy).__name__, triangle(policy), "compiled") for policy in policies]
    print(f"| Geometric mean | | {statistics.geometric_mean(ratios):.0f}× | |")
    race("One rider that cannot compile, among fifty explorers", one_live_rider(), "auto")

"""Advice beside a plain greedy search, and how often its intervals cover the truth.

Name `karate`, `email` or `coverage` to run only those. `email` needs the path of SNAP's
email-Eu-core.txt after it.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator

import networkx as nx
import numpy as np
import pandas as pd

import freeriding as fr
from freeriding import analysis, scenarios

TIMED = 20  # candidates, from which a plain search that would take an hour is scaled up
SEEDS = 200

Options = Callable[[fr.Scenario], Iterator[fr.Scenario]]


def regrets(town: fr.Scenario, reps: int, seed: int) -> pd.DataFrame:
    """By replication and agent."""
    table = fr.run(town, reps=reps, seed=seed, checkpoints=[]).regret
    return table.pivot(index="rep", columns="agent", values="regret")


def total(town: fr.Scenario, reps: int, seed: int) -> float:
    return regrets(town, reps, seed).sum(axis=1).mean()


def with_an_edge(town: fr.Scenario) -> Iterator[fr.Scenario]:
    """Only the edges of riders, since explorers would not use them."""
    for observer, observed in nx.non_edges(town.graph.to_directed()):
        if town.agents[observer].role == "rider":
            graph = town.graph.to_directed()
            graph.add_edge(observer, observed)
            yield town.replace(graph=graph)


def with_an_explorer(town: fr.Scenario) -> Iterator[fr.Scenario]:
    for name, agent in town.agents.items():
        if agent.role == "rider":
            yield town.replace(agents={**town.agents, name: fr.UCB()})


def compare(label: str, town: fr.Scenario, options: Options, whole: bool, **question: int) -> None:
    (steps,) = question.values()
    analysis.what_to_change(
        town.replace(horizon=20), reps=2, engine="compiled", **question
    )  # to compile
    start = time.perf_counter()
    answer = analysis.what_to_change(town, **question)
    seconds, reps, last = (
        time.perf_counter() - start,
        answer.manifest["reps"],
        answer.advice.iloc[-1],
    )

    start, found = time.perf_counter(), town
    if whole:
        for step in range(steps):
            found = min(options(found), key=lambda each: total(each, reps, 1 + step))
        plain = time.perf_counter() - start
        saved = f"{total(town, reps, 0) - total(found, reps, 0):,.1f}"
    else:
        for _, each in zip(range(TIMED), options(town), strict=False):
            total(each, reps, 1)
        plain, saved = (
            (time.perf_counter() - start) / TIMED * answer.advice.candidates.sum(),
            "not run",
        )
    print(f"{label}: {seconds:.1f} s, and a plain search {plain / seconds:.0f}× as long")
    print(f"  The advice saves {last.saved:,.1f}, and the plain search's {saved}.")
    print(f"  Total regret: {answer.agents.regret.sum():,.0f}; {answer.manifest['steps']}")
    print(answer.advice.tail(1).T.to_string(header=False), flush=True)


def coverage() -> None:
    """Every choice in these towns is the same, so any long run of the advice gives the truth."""
    warnings.simplefilter("ignore", fr.ScenarioWarning)  # One town begins with no edges.
    arms, rider = fr.Bernoulli([0.3, 0.5, 0.7]), fr.Greedy(listen=True)
    silent = dict.fromkeys(range(8), fr.Agent(rider, share=0))
    club = fr.Scenario(arms, silent, nx.complete_graph(8), horizon=200)
    cast = {0: rider} | dict.fromkeys(range(1, 12), fr.UCB())
    lone = fr.Scenario(arms, cast, nx.empty_graph(12), horizon=200)
    ring = fr.Scenario(arms, dict.fromkeys(range(5), rider), nx.cycle_graph(5), horizon=200)
    two_armed = ring.replace(arms=fr.Bernoulli([0.5, 0.8]))
    for label, town, question in [
        ("Two explorers among silent riders", club, {"explorers": 2}),
        ("The same, for the worst off", club, {"explorers": 2, "goal": "worst"}),
        ("Three edges for a rider", lone, {"add_edges": 3}),
        ("An edge in a ring of riders", ring, {"add_edges": 1}),
        ("The same on two arms, in 40 replications", two_armed, {"add_edges": 1, "reps": 40}),
        ("A cut in that ring, for the worst off", ring, {"cut_edges": 1, "goal": "worst"}),
    ]:
        answers = [analysis.what_to_change(town, seed=seed, **question) for seed in range(SEEDS)]
        longest = max(answers, key=lambda answer: len(answer.advice))
        goal = np.max if question.get("goal") else np.sum
        towns = map(longest.followed, range(len(longest.advice) + 1))
        levels = np.array([goal(regrets(each, 400_000, SEEDS).mean()) for each in towns])
        covered = []
        for table in pd.concat(a.advice for a in answers), pd.concat(a.rules for a in answers):
            table = table[(table.step < len(levels)) & (table.get("rule", "") != "hubs")]
            truth = levels[0] - levels[table.step]
            hits = (table.saved_low <= truth) & (truth <= table.saved_high)
            covered.append(f"{hits.mean():.1%} of {len(table)}")
        print(f"{label}: {covered[0]} steps, and {covered[1]} of the random rule's", flush=True)


def main(words: list[str]) -> None:
    if "karate" in words:
        compare("Three edges", scenarios.network(), with_an_edge, True, add_edges=3)
    if "email" in words[:-1]:
        town = scenarios.network(graph=words[words.index("email") + 1], riders=1005, share=0)
        compare("Five explorers", town, with_an_explorer, False, explorers=5)
    if "coverage" in words:
        coverage()


if __name__ == "__main__":
    main(sys.argv[1:] or ["karate", "coverage"])

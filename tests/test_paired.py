"""Intervals for paired differences allow for a disaster that a change causes only rarely."""

import dataclasses

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, assert_covers, halls_interval

import freeriding as fr
from freeriding import analysis
from freeriding.analysis.measures.intervals import estimate, paired

ENDS = ["low", "high"]


def by_formula(after, before):
    """The 95% interval as docs/intervals.md gives it."""
    differences = after - before
    mean, chance = differences.mean(), 1 - 0.025 ** (1 / len(after))
    disaster = max(np.diff(np.sort(side)).max() for side in (after, before))
    reach = np.hypot(np.subtract(halls_interval(differences), mean), chance * disaster)
    return pytest.approx(mean + reach * [-1, 1])


@pytest.mark.parametrize("extra", [-0.02, -0.003, 0.003, 0.01, 0.02, 0.04])
def test_a_rare_change_in_a_disasters_chance_is_covered(extra):
    rng = np.random.default_rng(0)
    luck, noise = rng.random((100, 2000)), rng.normal(1, 0.1, (2, 100, 2000))
    after, before = noise + 60 * np.array([luck < 0.05 + extra, luck < 0.05])
    found = paired(after, before, 0.95)
    assert_covers(found["low"], found["high"], 60 * extra)
    assert found["mean"] == pytest.approx((after - before).mean(axis=0))


def test_ordinary_noise_keeps_its_width():
    """With 100 normal values a gap of 2 sd is rare, and even that would widen by only 3.3%."""
    after, before = np.random.default_rng(0).normal(size=(2, 100, 2000))
    usual, found = estimate(after - before, 0.95), paired(after, before, 0.95)
    widening = (found["high"] - found["low"]) / (usual["high"] - usual["low"])
    assert widening.min() >= 1
    assert widening.mean() < np.hypot(1, 0.0362 * 2 / (1.98 * 2**0.5 / 10))


def test_a_disaster_on_both_sides_leaves_its_exact_chance_open():
    before = np.array([60.0] + [0.0] * 99)
    found = paired(before + 1, before, 0.95)
    assert (1 - (found["high"] - 1) / 60) ** 100 == pytest.approx(0.025)
    assert (found["mean"], found["low"] + found["high"]) == pytest.approx((1, 2))
    assert found["skewed"]


def town(*edges):
    """ann explores, and the others often stick on a bad arm. Nothing can reach dan."""
    graph = nx.DiGraph([("cat", "bob"), *edges])
    graph.add_nodes_from(["ann", "dan"])
    riders = {name: fr.Greedy(listen=bool(graph[name])) for name in graph if name != "ann"}
    agents = {name: fr.Agent(policy, role="rider") for name, policy in riders.items()}
    return fr.Scenario(COINS, {"ann": fr.UCB(), **agents}, graph, horizon=20)


def run(scenario):
    return fr.run(scenario, reps=12, engine="events", jobs=1)


def regrets(result):
    return result.final.pivot(index="rep", columns="agent", values="regret")


@pytest.fixture(scope="module")
def sides():
    return run(town(("bob", "ann"))), run(town())


@pytest.mark.parametrize(
    ("by", "group", "touched", "size"),
    [
        ("agent", "bob", ["bob"], 1),
        ("role", "rider", ["bob", "cat"], 3),
        ("town", "total", ["bob", "cat"], 1),
    ],
)
def test_compare_takes_the_disaster_from_touched_agents_alone(sides, by, group, touched, size):
    after, before = (regrets(side)[touched].sum(axis=1) / size for side in sides)
    row = analysis.compare(*sides, by=by).set_index(by).loc[group]
    assert row[ENDS].tolist() == by_formula(after, before)


@pytest.mark.parametrize("value", ["regret", "reward"])
def test_an_untouched_group_is_exactly_0_despite_rounding(sides, value):
    after, before = sides
    rows = before.regret.assign(**{value: before.regret[value] * (1 + 1e-15)})
    before = dataclasses.replace(before, regret=rows)
    for by, group in ("agent", "dan"), ("role", "explorer"):
        row = analysis.compare(after, before, by=by, value=value).set_index(by).loc[group]
        assert not row[["mean", *ENDS, "skewed"]].any()


def test_what_an_agent_receives_has_the_same_interval(sides):
    table = analysis.contributions(town(("bob", "ann")), reps=12, engine="events", jobs=1)
    table = table.set_index("agent")
    blind, seeing = (regrets(side).bob for side in reversed(sides))
    assert table.loc["bob", ["received_low", "received_high"]].tolist() == by_formula(blind, seeing)
    assert not table.filter(regex="_(low|high)$").loc["dan"].any()


def test_a_switch_that_may_bring_a_disaster_is_undecided():
    """Riding saves 0.3 in every replication, but both strategies sometimes lose 12."""

    class Gambles(fr.Policy):
        def __init__(self, first):
            self.first, self.arm = first, 2

        def choose(self, turn, rng):
            if turn.n == 1:
                self.arm = 0 if rng.random() < 0.5 else 2
                return self.first
            return self.arm

    explore, ride = Gambles(first=1), Gambles(first=2)
    scenario = fr.Scenario(COINS, {"ann": explore}, horizon=21)
    game = analysis.game(scenario, explore=explore, ride=ride, reps=20, engine="events", jobs=1)
    assert game.profiles.total.diff().iloc[1] == pytest.approx(0.3)
    assert set(game.profiles.equilibrium) == {"undecided"}

"""Intervals hold the truth as often as they say, and measures do not depend on row order."""

import dataclasses
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import COINS, alone, assert_covers, assert_same, pair, refused
from scipy import stats

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.analysis.measures.inequality import gini_of
from freeriding.analysis.questions.contributions import _unfairness


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.expon(), stats.lognorm(1), stats.bernoulli(0.08)]
)
def test_intervals_cover_on_skewed_laws(law):
    found = fr.intervals.of_samples(law.rvs((100, 4000), random_state=0), 0.95)
    assert_covers(found["low"], found["high"], law.mean())


def test_a_symmetric_sample_has_students_interval():
    sample = np.array([1.0, 2, 4, 6, 7])
    found = fr.intervals.of_samples(sample, 0.95)
    expected = stats.ttest_1samp(sample, 0).confidence_interval()
    assert [found["low"], found["high"]] == pytest.approx(list(expected))


class Gambles(fr.Policy):
    """Spends the whole run on the worst arm, with some chance."""

    def __init__(self, chance):
        self.chance, self.arm = chance, 2

    def choose(self, turn, rng):
        if turn.n == 1 and rng.random() < self.chance:
            self.arm = 0
        return self.arm


def test_a_rare_cost_is_marked_and_regret_is_never_negative():
    agents = {"rare": Gambles(0.02), "common": Gambles(0.5)}
    result = fr.run(fr.Scenario(COINS, agents, horizon=10), reps=200)
    table = analysis.summary(result, by="agent", level=0.9999).set_index("agent")
    assert table.skewed.to_dict() == {"common": False, "rare": True}
    assert table.low["rare"] == 0


def test_precision_runs_until_the_interval_is_narrow():
    town = alone(Gambles(0.1), horizon=10)
    result = fr.run(town, precision=0.05)
    # The coefficient of variation is 3, so it takes (1.96 × 3 / 0.05)² = 13,830.
    assert result.manifest["reps"] in (12_800, 25_600)
    assert result.manifest["precision"]["met"]
    row = analysis.summary(result).iloc[0]
    assert 0.95 * row["mean"] <= row.low < row.high <= 1.05 * row["mean"]
    assert_same(result, fr.run(town, reps=result.manifest["reps"]))
    assert fr.run(alone(fr.Fixed(0)), precision=0.01).manifest["reps"] == 100
    assert "1 in 1,066" in fr.run(alone(fr.Fixed(2)), precision=0.01).manifest["precision"]["said"]
    with refused("precision must be at most 1"):
        fr.run(town, precision=5)


def test_precision_says_when_it_meets_its_cap():
    with pytest.warns(fr.ScenarioWarning, match="cap on work at 200,000 replications"):
        result = fr.run(alone(Gambles(0.1), horizon=2), precision=0.001)
    assert not result.manifest["precision"]["met"]


def test_the_command_runs_to_a_precision_unless_given_reps(command):
    args = "run", "figure1", "--set", "horizon=300"
    assert "within ±5%" in command(*args, "--out", "a")[1]
    assert fr.load("a").manifest["reps"] > 100
    assert command("rerun", "a")[0] == 0
    assert "Too skewed" in command("run", "give-up", "--reps", 100)[1]


def test_give_up_shows_its_logarithm_and_few_replications_do_not_call_it_flat():
    def verdict(town, **options):
        return analysis.growth(fr.run(town, **options)).set_index("agent").growth["rider"]

    assert verdict(scenarios.give_up(), precision=0.05) == "logarithmic"
    assert "flat" not in {verdict(scenarios.give_up(), seed=seed) for seed in range(10)}
    long = scenarios.give_up(horizon=30_000)
    assert [verdict(long, seed=seed) for seed in range(12)].count("flat") < 6


def test_a_verdict_carries_what_it_cannot_rule_out():
    row = analysis.growth(fr.run(alone(fr.Fixed(2), horizon=1000), reps=100)).iloc[0]
    assert row.growth == "flat"
    assert (1 - row.unseen) ** 100 == pytest.approx(0.05)
    assert row.unseen_slope == pytest.approx(row.unseen * 0.6 * 900 / math.log(10))


@pytest.mark.parametrize("spread", [0, 0.2, 2])
def test_ginis_interval_covers(spread):
    rng, means = np.random.default_rng(0), 1 + spread * np.linspace(0, 1, 12)
    found = pd.DataFrame(
        gini_of(rng.exponential(means, (30, 12)), np.ones(12), 0.95) for _ in range(200)
    )
    assert_covers(
        found.gini_low, found.gini_high, abs(means - means[:, None]).mean() / 2 / means.mean()
    )
    assert found[["gini", "gini_low", "gini_high"]].stack().between(0, 1).all()


@pytest.mark.parametrize("noise", [0.3, 3, 30])
def test_unfairness_stays_in_its_range_and_its_interval_covers(noise):
    rng, gets, gives = np.random.default_rng(0), np.array([3, 2, 2, 1]), np.array([1, 2, 2, 3])
    found = pd.DataFrame(
        _unfairness(*rng.normal([[gets], [gives]], noise, (2, 16, 4)), np.full(16, 20), 0.95)
        for _ in range(200)
    )
    assert found.filter(regex="unfairness(_low|_high)?$").stack().between(0, 1).all()
    for name, truth in {"unfairness": 4 / 16, "free_ride": 2, "free_ride_share": 2 / 20}.items():
        assert_covers(found[f"{name}_low"], found[f"{name}_high"], truth)


@pytest.mark.parametrize("swept", [False, True])
def test_no_measure_depends_on_row_order(swept):
    options = {"diners": 6, "riders": 2, "restaurants": 3, "horizon": 100}
    if swept:
        grid = {"site": ["stars", "popularity"]}
        result = analysis.sweep(scenarios.yelp, grid, fixed=options, reps=12)
    else:
        result = fr.run(scenarios.yelp(**options), reps=12)
    tables = {
        name: table.sample(frac=1, random_state=i)
        for i, (name, table) in enumerate(result.tables.items())
    }
    shuffled = dataclasses.replace(result, **tables)
    measures = [analysis.summary, analysis.growth, analysis.consensus, analysis.with_centrality]
    measures += [analysis.burden, analysis.gini, analysis.lorenz, *[analysis.compare] * swept]
    for measure in measures:
        one, other = measure(result), measure(shuffled)
        keys = list(one.columns.intersection(["param_site", "role", "agent"]))
        one, other = (t.sort_values(keys, kind="stable", ignore_index=True) for t in (one, other))
        pd.testing.assert_frame_equal(one, other, obj=measure.__name__)
    if not swept:
        colours = [
            sorted(np.concatenate([dots.get_array() for dots in ax.collections[:2]]))
            for ax in map(analysis.plot_graph, (result, shuffled))
        ]
        assert colours[0] == pytest.approx(colours[1])
        assert all(
            (np.diff(line.get_xdata()) > 0).all() for line in analysis.plot_regret(shuffled).lines
        )


def test_compare_sets_each_diner_against_itself():
    fixed = {"diners": 12, "restaurants": 3, "horizon": 100}
    result = analysis.sweep(scenarios.yelp, {"riders": [2, 6, 10]}, fixed=fixed, reps=5)
    table = analysis.compare(result).set_index("role")
    assert not table.loc["explorer", ["mean", "low", "high"]].to_numpy().any()
    assert (table.agents["explorer"].tolist(), table.agents["rider"].tolist()) == ([6, 2], [2, 2])


def test_compare_follows_a_role_that_moves_among_equals():
    fixed = {"graph": "star", "agents": 5, "riders": 1, "horizon": 50}
    result = analysis.sweep(scenarios.network, {"where": ["hubs", "leaves"]}, fixed=fixed, reps=5)
    hubs, leaves = analysis.summary(result).query("role == 'rider'")["mean"]
    assert analysis.compare(result).set_index("role")["mean"]["rider"] == pytest.approx(
        leaves - hubs
    )


def test_compare_warns_where_no_like_can_be_found():
    def run(rider, explorer):
        arms, tastes = fr.LinearGaussian([[1, 0], [0, 1]], 1), {"a": (1, 0), "b": (0.5, 0)}
        agents = {rider: fr.CountGreedy(), explorer: fr.UCB()}
        agents = {name: fr.Agent(p, context=tastes[name]) for name, p in agents.items()}
        return fr.run(fr.Scenario(arms, agents, nx.path_graph("ab"), horizon=5), reps=2)

    with pytest.warns(fr.ScenarioWarning, match="tastes differ"):
        analysis.compare(run("a", "b"), run("b", "a"))
    assert analysis.compare(*[fr.run(pair(fr.UCB(), fr.CountGreedy()), reps=2)] * 2).high.max() == 0

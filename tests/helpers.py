"""What several test files share. Most use three arms and two features, to share compiled code."""

import math
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import freeriding as fr

SHARED = Path(__file__).parents[2] / "shared" / "data"
COINS = fr.Bernoulli([0.2, 0.5, 0.8])


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return SHARED / name


def assert_same(a, b):
    assert a.tables.keys() == b.tables.keys()
    for name, table in a.tables.items():
        pd.testing.assert_frame_equal(table, b.tables[name], check_exact=True, obj=name)


def on_both_engines(scenario, **options):
    options = {"reps": 2, "trace": True, "jobs": 1} | options
    live = fr.run(scenario, engine="events", **options)
    assert_same(live, fr.run(scenario, engine="compiled", **options))
    return live


def assert_agrees(samples, mean, se=0.0):
    """Within four combined standard errors of a reference value."""
    samples = pd.Series(samples)
    assert abs(samples.mean() - mean) <= 4 * math.hypot(samples.sem(), se) + 1e-9


def assert_covers(low, high, truth):
    hits = (np.asarray(low) <= truth) & (truth <= np.asarray(high))
    assert hits.mean() >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / len(hits))


def halls_interval(samples, level=0.95):
    """By solving Hall's (1992) equation, and never shorter on either side than Student's."""
    n, mean, sd = len(samples), samples.mean(), samples.std(ddof=1)
    g, t = stats.skew(samples, bias=False), stats.t.ppf((1 + level) / 2, n - 1)

    def end(quantile):
        def excess(u):
            return u + g * u**2 / 3 + g**2 * u**3 / 27 + g / (6 * n) - quantile / n**0.5

        return mean - sd * optimize.brentq(excess, -1e3, 1e3)

    low, high = stats.ttest_1samp(samples, 0).confidence_interval(level)
    return [min(low, end(t)), max(high, end(-t))]


def regret(result, t, **who):
    """Each replication's mean regret over the agents with this name or role."""
    ((column, value),) = who.items()
    rows = result.regret[(result.regret.t == t) & (result.regret[column] == value)]
    return rows.groupby("rep").regret.mean()


def pair(explorer, rider, arms=COINS, horizon=100, **edge):
    """bob observes ann."""
    graph = nx.DiGraph([("bob", "ann", edge)])
    return fr.Scenario(arms, {"ann": explorer, "bob": rider}, graph, horizon=horizon)


def alone(policy, arms=COINS, horizon=100):
    return fr.Scenario(arms, {"ann": policy}, horizon=horizon)


def arms_pulled(result, agent, rep=0):
    return result.pulls[(result.pulls.agent == agent) & (result.pulls.rep == rep)].arm.tolist()


def refused(pattern):
    return pytest.raises(fr.FreeridingError, match=pattern)


def links(graph):
    return {f"{u}>{v}" if graph.is_directed() else "-".join(sorted([u, v])) for u, v in graph.edges}

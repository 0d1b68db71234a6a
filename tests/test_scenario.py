"""Making a scenario, and the refusals on the way to a run."""

import pickle

import networkx as nx
import pytest
from helpers import COINS, alone, arms_pulled, assert_same, pair, refused

import freeriding as fr
from freeriding import scenarios

LINEAR = fr.LinearGaussian([[1, 0], [0, 1]], 1)


def trio(policy, ann, cat):
    graph = nx.DiGraph([("bob", "ann", {"sees": ann}), ("bob", "cat", {"sees": cat})])
    return fr.Scenario(COINS, {"ann": fr.Fixed(0), "bob": policy, "cat": fr.Fixed(1)}, graph)


def site(edge):
    graph = nx.DiGraph([("bob", "site"), ("site", "ann")])
    graph.add_nodes_from(["site", "mirror"], board=True)
    graph.add_edges_from([edge])
    return fr.Scenario(COINS, {"ann": fr.UCB(), "bob": fr.CountGreedy()}, graph)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: alone(fr.UCB(), horizon=-5), "horizon must be at least 1, not -5"),
        (lambda: alone(fr.UCB(), horizon="long"), "horizon must be a whole number"),
        (lambda: alone(fr.UCB), r"call it, as in UCB\("),
        (lambda: alone(fr.UCB(), [0.1, 0.2]), "arms must be an fr.Arms"),
        (lambda: alone(fr.UCB(), LINEAR), "ann has no context"),
        (
            lambda: alone(fr.Agent(fr.UCB(), context=[1, 2, 3]), LINEAR),
            "ann's context has length 3",
        ),
        (lambda: alone(fr.UCB()).replace(graph=nx.Graph([("ann", "x")])), "no agent: 'x'"),
        (lambda: alone(fr.UCB()).replace(graph=nx.Graph()), "no node in the graph: 'ann'"),
        (lambda: alone(fr.UCB()).replace(graph=nx.MultiGraph()), "not a MultiGraph"),
        (lambda: alone(fr.UCB()).replace(horizn=5), "Did you mean 'horizon'"),
        (lambda: fr.Scenario(COINS, {7: fr.UCB(), "7": fr.UCB()}), "equal as text"),
        (lambda: pair(fr.UCB(), fr.UCB(), sees={"action"}), "bob → ann.*Did you mean 'actions'"),
        (lambda: pair(fr.UCB(), fr.UCB(), dealy=3), "Rename the attribute 'dealy' to 'delay'"),
        (lambda: pair(fr.UCB(), fr.UCB(), since=5, until=4), "until must be at least 5"),
        (lambda: fr.Agent(fr.UCB(), share=1.5), "share must be at most 1"),
        (lambda: fr.Agent(fr.UCB(), joins=5, leaves=4), "leaves must be at least 5"),
        (lambda: fr.Agent(fr.UCB(), rate=0), "rate must be above 0"),
        (lambda: site(("bob", "ann", {"delay": 1})), "bob observes ann by two routes.*delay"),
        (lambda: site(("site", "mirror", {})), "a board observes only agents"),
        (lambda: site(("bob", "site", {"sees": "rewards"})), "bob → ann shows only rewards"),
        (lambda: pair(fr.UCB(), fr.UCB(), delay=-1), "delay must be at least 0"),
        (
            lambda: pair(fr.UCB(), fr.Greedy(listen=True), sees={"actions"}),
            "bob's policy Greedy needs rewards, but the edge bob → ann shows only actions",
        ),
        (lambda: pair(fr.UCB(), fr.CountGreedy(watch="anne")), "Did you mean 'ann'"),
        (lambda: trio(fr.CountGreedy(watch="ann"), "rewards", "actions"), "bob → ann shows only"),
        (lambda: fr.run(alone(fr.Fixed(3))), "ann's policy Fixed cannot start"),
        (lambda: fr.run(pair(fr.UCB(), fr.RidgeGreedy())), "needs a context"),
        (lambda: fr.run(alone(fr.UCB()), reps=0), "reps must be at least 1"),
        (lambda: fr.run(alone(fr.UCB()), engine="compile"), "Did you mean 'compiled'"),
        (lambda: fr.run(alone(fr.UCB()), checkpoints=[101]), "at most 100"),
        (lambda: fr.run(alone(fr.UCB()), reps=10**12), "GB of memory"),
        (lambda: fr.run(alone(fr.UCB(), horizon=10**13), trace=True), "GB of memory"),
        (lambda: scenarios.yelp(diners=10**7), "GB of memory"),
        (lambda: scenarios.yelp(diner=5), "Did you mean 'diners'"),
    ],
)
def test_refusals_name_their_cause(make, cause):
    with refused(cause):
        make()


def test_only_edges_that_meet_the_needs_make_neighbours():
    result = fr.run(trio(fr.CountGreedy(), "rewards", "actions"), reps=1, trace=True)
    assert result.agents.observes.tolist() == [0, 1, 0]
    assert result.agents.observed_by.tolist() == [0, 0, 1]
    assert result.edges.actions.tolist() == [False, True]
    assert set(arms_pulled(result, "bob")[1:]) == {1}


def test_watch_heeds_one_neighbour_and_may_name_a_muted_one():
    def pulled(ann):
        town = trio(fr.CountGreedy(watch="ann"), ann, "actions")
        return set(arms_pulled(fr.run(town, reps=1, trace=True), "bob")[1:])

    assert pulled("actions") == {0}
    assert pulled(()) == {0, 1, 2}


def test_an_undirected_edge_is_both_and_loops_and_weights_mean_nothing():
    town = pair(fr.UCB(listen=True), fr.UCB(listen=True))
    loose = nx.Graph([("ann", "bob", {"weight": 9}), ("ann", "ann")])
    both = nx.DiGraph([("ann", "bob"), ("bob", "ann")])
    assert_same(*(fr.run(town.replace(graph=graph), reps=1) for graph in (loose, both)))


def test_a_scenario_cannot_be_changed_after_it_is_checked():
    graph = nx.DiGraph([("bob", "ann")])
    town = fr.Scenario(COINS, {"ann": fr.UCB(), "bob": fr.CountGreedy()}, graph)
    graph["bob"]["ann"]["delay"] = 5
    assert fr.run(town, reps=1).edges.delay.tolist() == [0]
    with refused("cannot be edited"):
        town.graph["bob"]["ann"]["delay"] = 5
    with pytest.raises(TypeError):
        town.agents["cat"] = fr.UCB()
    variant = town.graph.copy()
    variant["bob"]["ann"]["delay"] = 5
    assert fr.run(town.replace(graph=variant), reps=1).edges.delay.tolist() == [5]


def test_a_scenario_survives_pickling_and_a_variant_claims_no_origin():
    town = scenarios.figure1(horizon=20)
    assert pickle.loads(pickle.dumps(town)).origin["parameters"] == {"horizon": 20}
    assert town.replace(horizon=5).origin is None


def test_a_default_role_follows_the_policy():
    assert fr.Agent(fr.UCB()).replace(policy=fr.CountGreedy()).role == "rider"
    assert fr.Agent(fr.UCB(), role="chef").replace(policy=fr.CountGreedy()).role == "chef"
    assert [fr.Agent(p).role for p in (fr.UCB(listen=True), fr.Greedy(listen=True))] == [
        "explorer",
        "rider",
    ]


def test_default_checkpoints_hold_each_power_of_ten_and_the_horizon():
    rounds = fr.run(alone(fr.Fixed(0), horizon=123_456), reps=1).regret.t.tolist()
    assert {1, 10, 100, 1000, 10_000, 100_000, 123_456} <= set(rounds)
    assert rounds == sorted(set(rounds))


def test_a_subclass_that_rewrites_observe_still_sees_every_pull():
    class Last(fr.CountGreedy):
        def observe(self, pull):
            if pull.source != fr.SELF:
                self.counts[2 - pull.arm] += 1

    assert set(arms_pulled(fr.run(pair(fr.Fixed(0), Last()), reps=1, trace=True), "bob")[1:]) == {2}

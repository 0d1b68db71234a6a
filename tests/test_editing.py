"""`fr.edit` gives the town that one would have built by hand."""

import networkx as nx
import pytest
from helpers import assert_same, links, refused

import freeriding as fr
from freeriding import analysis, scenarios

READER = fr.Greedy(listen=True)


def lunch(**options):
    return scenarios.lunch(means=[0.2, 0.5, 0.8], horizon=40, **options)


def policy(town, name):
    return repr(town.agents[name].policy)


def test_an_edited_town_plays_as_one_built_by_hand():
    edited = fr.edit(
        lunch(),
        agents={"dan": None, "cat": {"role": "explorer"}, "fay": {"like": "eve", "share": 0.5}},
        edges={
            ("cat", "ann"): None,
            ("eve", "ann"): {"sees": "actions"},
            ("fay", "bob"): {"delay": 2},
        },
    )
    graph = nx.DiGraph([("cat", "bob"), ("eve", "ann", {"sees": "actions"})])
    graph.add_edge("fay", "bob", delay=2)
    agents = dict.fromkeys(["ann", "bob", "cat"], fr.UCB())
    agents |= {"eve": fr.CountGreedy(), "fay": fr.Agent(READER, share=0.5)}
    by_hand = fr.Scenario(lunch().arms, agents, graph, horizon=40)
    assert_same(fr.run(edited, reps=3), fr.run(by_hand, reps=3))


def test_the_original_stays_as_it_was():
    town = lunch()
    fr.edit(town, agents={"ann": None}, edges={("eve", "bob"): {}})
    assert (len(town.agents), links(town.graph)) == (5, {"cat>ann", "cat>bob", "dan>bob"})


def test_a_two_way_link_loses_only_the_direction_that_is_named():
    edited = fr.edit(scenarios.network(graph="line", agents=3), edges={(0, 1): None})
    assert links(edited.graph) == {"1>0", "1>2", "2>1"}


def test_a_rider_takes_a_new_policy_only_when_its_own_cannot_use_its_edges():
    actions = {"sees": "actions"}
    edited = fr.edit(lunch(), edges={("cat", "ann"): actions, ("dan", "bob"): actions})
    assert policy(edited, "cat") == repr(READER)  # It still sees all of bob.
    assert policy(edited, "dan") == repr(fr.CountGreedy())
    assert "dan plays CountGreedy" in edited.notes[-1]


def test_a_policy_that_was_asked_for_is_kept():
    edge = {("eve", "ann"): {}}
    assert policy(fr.edit(lunch(), edges=edge), "eve") == repr(READER)
    assert policy(fr.edit(lunch(rider=fr.Greedy()), edges=edge), "eve") == repr(fr.Greedy())
    told = fr.edit(lunch(), agents={"eve": {"policy": "Greedy()"}}, edges=edge)
    assert policy(told, "eve") == repr(fr.Greedy())


def test_the_notes_say_who_is_now_alone():
    edited = fr.edit(lunch(), edges={("eve", "ann"): {}, ("dan", "bob"): None})
    (note,) = (note for note in edited.notes if "on their own" in note)
    assert "(1 of 3): dan." in note


def test_followed_advice_no_longer_says_that_its_rider_is_alone():
    advice = analysis.what_to_change(lunch(), add_edges=1, candidates=[("eve", "ann")])
    said = [any("on their own" in note for note in advice.followed(k).notes) for k in (0, 1)]
    assert said == [True, False]


def test_a_new_explorer_plays_as_the_others_do():
    edited = fr.edit(lunch(explorer=fr.UCB(alpha=3)), agents={"eve": {"role": "explorer"}})
    assert policy(edited, "eve") == repr(fr.UCB(alpha=3))


def test_players_on_a_changed_graph_are_not_interchangeable():
    town = scenarios.yelp(diners=4, riders=2, horizon=30)
    assert town.alike
    assert town.replace(horizon=20).alike
    cut = fr.edit(town, edges={("diner4", "site"): None})
    assert not cut.alike
    assert not town.replace(graph=cut.graph).alike
    assert town.replace(graph=cut.graph, alike=True).alike
    advice = analysis.what_to_change(town, cut_edges=1, reps=2, engine="events")
    assert advice.followed(0).alike
    assert not advice._moves.applied([0]).alike


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"agents": {"anne": None}}, "Did you mean 'ann'"),
        ({"agents": {"zed": {"share": 0}}}, "A new one needs a policy, or like"),
        ({"agents": {"ann": {"shares": 0}}}, "Did you mean 'share'"),
        ({"agents": {"ann": fr.UCB()}}, "{'policy': "),
        ({"agents": {"ann": {"policy": "__import__('os').getpid()"}}}, "Unknown policy"),
        ({"agents": ["ann"]}, "agents must map"),
        ({"edges": [("eve", "ann")]}, "edges must map"),
        ({"edges": {("eve", "ann"): "actions"}}, "{'sees': "),
        ({"edges": {("eve", "ann"): {"dealy": 2}}}, "'dealy' to 'delay'"),
        ({"edges": {("ann", "eve"): None}}, "no edge ann → eve"),
        ({"edges": {("ann", "ann"): {}}}, "no edge to itself"),
        ({"edges": {"ann": {}}}, "An edge is a pair"),
        ({"agents": {"ann": None}, "edges": {("eve", "ann"): {}}}, "Unknown node 'ann'"),
    ],
)
def test_a_slip_is_named(changes, words):
    with refused(words):
        fr.edit(lunch(), **changes)


def test_a_number_given_as_text_is_no_second_agent():
    town = scenarios.network(graph="line", agents=3)
    with refused("Its name is 0"):
        fr.edit(town, edges={("0", 2): {}})
    with refused("equal as text"):
        fr.edit(town, agents={"0": {"policy": fr.UCB()}})

"""Advice against towns worked out by hand, against brute force, and against plain runs.

In the towns by hand, a copier pays 10 alone, 5 behind `Slow`, and 1 behind a good example.
"""

import itertools
import logging

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import COINS, assert_agrees, assert_same, refused
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from test_fairness import Copier, Slow, town
from test_model import ANY_CLOCK, SCRIBES, boards

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.analysis.presentation import answers
from freeriding.analysis.questions.advice import edges, search
from freeriding.analysis.questions.advice.edges import Cuts, NewEdges
from freeriding.analysis.questions.advice.explorers import NewExplorers
from freeriding.analysis.questions.advice.flow import Flow
from freeriding.analysis.questions.advice.race import Entrant, Race
from freeriding.analysis.questions.advice.savings import Judge, Outcome
from freeriding.model import network
from freeriding.running.runner import Runner

pytestmark = pytest.mark.filterwarnings("ignore::freeriding.ScenarioWarning")

GOOD, BAD, READER = fr.Fixed(1), fr.Fixed(0), fr.Greedy(listen=True)
SILENT = fr.Agent(Copier(), share=0)


def ask(scenario, **question):
    return analysis.what_to_change(scenario, **{"reps": 2, "engine": "events"} | question)


def steps(answer):
    table = answer.advice
    return table[
        [*table.columns.intersection(["agent", "observer", "observed"]), "saved"]
    ].values.tolist()


def said(answer):
    return " ".join(part for part in answers.parts(answer) if isinstance(part, str))


def regrets(scenario, reps, seed=0, **how):
    final = fr.run(scenario, reps=reps, seed=seed, jobs=1, **how).final
    return final.regret.to_numpy().reshape(reps, -1)


def test_explorers_are_chosen_for_whom_they_reach_and_not_for_their_degree():
    """a and b share their watchers, so the second explorer should be c, and b is no use then."""
    links = [*itertools.product("uvwx", "a"), *itertools.product("uvw", "b"), "yc", "zc"]
    scenario = town(links, **dict.fromkeys("abcuvwxyz", SILENT))
    answer = ask(scenario, explorers=2, policy=Slow())
    assert steps(answer) == [["a", 6 + 4 * 5], ["c", 26 + 6 + 2 * 5]]
    last = answer.advice.iloc[-1]
    assert (last.marginal, last.hubs, last.over_hubs, last.policy) == (16, 26 + 6, 10, "Slow()")
    assert answer.agents.set_index("agent").saved.to_dict() == {
        "a": 6,
        "b": 0,
        "c": 6,
    } | dict.fromkeys("uvwxyz", 5)
    assert "to 32.00), and the search's choice is better by 10" in said(answer)
    assert answer.followed(1).agents["a"].role == "explorer"
    assert steps(ask(scenario, explorers=1, policy=Slow(), candidates=["b", "c"])) == [["b", 21]]


def test_the_random_rule_is_the_mean_over_choices():
    """Each rider saves 6 by exploring, and each of its watchers 5: a has two, and b one."""
    scenario = town(["ba", "ca", "db"], **dict.fromkeys("abcd", SILENT))
    rows = [ask(scenario, explorers=1, policy=Slow(), reps=20, seed=s).advice for s in range(8)]
    assert_agrees(pd.concat(rows).random, 6 + 15 / 4)


def test_the_search_stops_when_no_step_helps(caplog):
    scenario = town(["ba"], a=GOOD, b=Copier())
    with caplog.at_level(logging.WARNING, "freeriding"):
        table = analysis.advise(scenario, explorers=3, policy=Slow(), reps=2)
    assert table.empty
    assert list(table)[:5] == ["step", "agent", "saved", "saved_low", "saved_high"]
    assert "No change surely helps" in caplog.text
    assert ask(scenario, explorers=3, policy=Slow()).rules.saved.tolist() == [-3, -3]
    assert "since every listener sees all who publish" in said(ask(scenario, add_edges=1))


def test_the_two_goals_differ():
    """p is alone, and pays 10. q pays 5 behind s, and r, t and u behind q pay 6 each."""
    cast = {"g": GOOD, "s": Slow(), "p": SILENT} | dict.fromkeys("qrtu", Copier())
    scenario = town(["qs", "rq", "tq", "uq"], **cast)
    assert steps(ask(scenario, add_edges=2)) == [["q", "g", 16], ["p", "g", 25]]
    worst = ask(scenario, add_edges=3, goal="worst")
    assert steps(worst) == [["p", "g", 4], ["q", "g", 6]]  # Then s is the worst off, with 4.
    assert "the highest mean regret is 10, which agent p pays" in said(worst)


def test_agents_who_tie_as_the_worst_off_are_helped_in_turn():
    scenario = town([], g=GOOD, a=SILENT, b=SILENT)
    assert steps(ask(scenario, add_edges=5, goal="worst")) == [["a", "g", 0], ["b", "g", 9]]


def test_new_edges_take_the_towns_terms_or_the_users():
    scenario = town([("b", "g", {"delay": 2, "sees": "actions"})], g=GOOD, a=SILENT, b=SILENT)
    usual = ask(scenario, add_edges=1)
    assert steps(usual) == [["a", "g", 7]]
    assert fr.shows(usual.followed().graph.edges["a", "g"]) == {"actions"}
    assert steps(ask(scenario, add_edges=1, delay=5)) == [["a", "g", 4]]
    assert "every listener needs more than rewards" in said(
        ask(scenario, add_edges=1, sees="rewards")
    )


def test_an_edge_is_one_way_unless_it_is_mutual():
    """Each copier drops its habit for the other's, so looking back spoils the good example."""
    scenario = town([], a=Copier(0), b=Copier(1))
    assert steps(ask(scenario, add_edges=1)) == [["a", "b", 9]]
    both = ask(scenario, add_edges=1, mutual=True, candidates=["b"])
    assert (both.advice.saved[0], both.advice.candidates[0]) == (9 - 1, 1)
    assert set(both.followed().graph.edges) == {("a", "b"), ("b", "a")}


def test_a_bad_example_is_cut_from_a_board():
    graph = nx.DiGraph([("site", "bad"), ("x", "site"), ("y", "site")])
    graph.nodes["site"]["board"] = True
    scenario = town([], bad=BAD).replace(
        agents={"bad": BAD, "x": Copier(1), "y": Copier(1)}, graph=graph
    )
    assert steps(ask(scenario, cut_edges=3)) == [["site", "bad", 18]]
    assert "bad stops posting on site" in repr(ask(scenario, cut_edges=1))


def test_a_new_explorer_posts_on_the_board_that_it_reads():
    graph = nx.DiGraph([(name, "site") for name in "abc"])
    graph.nodes["site"]["board"] = True
    scenario = town([], a=BAD).replace(agents=dict.fromkeys("abc", SILENT), graph=graph)
    assert ask(scenario, explorers=1, policy=Slow()).advice.saved[0] == 6 + 2 * 5


def test_candidates_may_be_names_pairs_or_text():
    cast = {"g:1": GOOD, (0, 1): SILENT, 7: SILENT, "s": Slow()}
    scenario = town([], a=BAD).replace(agents=cast, graph=None)
    for candidates, expected in [
        ([(0, 1)], [[(0, 1), "g:1", 9]]),
        ([(7, "s")], [[7, "s", 5]]),
        ("7:g:1", [[7, "g:1", 9]]),
        (np.array([7]), [[7, "g:1", 9]]),
        (pd.DataFrame({"observed": ["s"], "observer": [7]}), [[7, "s", 5]]),
    ]:
        assert steps(ask(scenario, add_edges=2, candidates=candidates)) == expected
    answer = ask(scenario, add_edges=1, candidates=["7:s", "s:7", "g:1"])
    assert "could change nothing: g:1, s → 7." in said(answer)


def test_a_change_that_a_policy_cannot_bear_is_left_out():
    class Follower(Copier):
        def named_neighbours(self):
            return ["a"]

    cast = {"a": BAD, "b": BAD, "follower": Follower(), "c": Copier(1)}
    scenario = town([("follower", "a"), "cb"], **cast)
    answer = ask(scenario, cut_edges=2)
    assert steps(answer) == [["c", "b", 9]]
    assert "left out (1). If follower stops observing a:" in said(answer)
    with refused("No candidate that was tried can be run. If follower stops observing a"):
        ask(scenario, cut_edges=1, candidates=["follower"])
    full = town(["ab"], a=fr.CoopUCB(2, degree=1), b=fr.CoopUCB(2, degree=1), c=GOOD)
    assert "it has 2 neighbours, but its degree is 1" in said(ask(full, add_edges=1))


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, "just one of explorers"),
        ({"explorers": 1, "cut_edges": 1}, "just one of explorers"),
        ({"explorers": 0}, "explorers must be"),
        ({"explorers": 1, "goal": "wurst"}, "Did you mean 'worst'"),
        ({"explorers": 1, "delay": 1}, "delay is for add_edges, not explorers"),
        ({"explorers": 1, "policy": "UCB"}, "policy must be"),
        ({"explorers": 1, "candidates": ["an"]}, "Did you mean 'ann'"),
        ({"explorers": 1, "candidates": ["ann"]}, "must not explore already"),
        ({"cut_edges": 1, "candidates": [("ann", "bob")]}, "must be in the graph"),
        ({"cut_edges": 1, "candidates": ("bob", "ann")}, "for one edge, or as"),
        ({"cut_edges": 1, "candidates": ["bob:al"]}, "Unknown candidate 'al'"),
        ({"cut_edges": 1, "reps": 1}, "at least two"),
        ({"add_edges": 1, "sees": "action"}, "Did you mean 'actions'"),
    ],
)
def test_a_bad_question_is_refused(question, message):
    with refused(message):
        ask(town([("bob", "ann")], ann=GOOD, bob=Copier()), **question)


def composed(graph, **options):
    return scenarios.network(graph=graph, means=COINS.means(None), horizon=30, **options)


def test_advice_gives_the_town_that_the_scenario_would_have_made():
    """A rider with nothing to read has a policy that reads nothing, until it has something."""
    graph = nx.empty_graph(3, nx.DiGraph)
    answer = ask(composed(graph, where=[0]), add_edges=1, reps=30)
    graph.add_edge(0, answer.advice.observed[0])
    assert (regrets(answer.followed(), 3) == regrets(composed(graph, where=[0]), 3)).all()
    assert "now listen: 0" in said(answer)
    assert ask(composed(nx.empty_graph(3), where=[0], rider=fr.Greedy()), add_edges=1).advice.empty

    star = {"graph": nx.star_graph(9), "sees": "actions", "share": 0, "explorer": fr.Fixed(2)}
    answer = ask(composed(riders=10, **star), explorers=1, reps=10)
    assert not answer.warnings
    made = composed(where=range(1, 10), **star)
    assert (regrets(answer.followed(), 3) == regrets(made, 3)).all()


def test_the_table_alone_comes_with_what_it_assumes(caplog):
    with caplog.at_level(logging.WARNING, "freeriding"):
        analysis.advise(town([], a=SILENT, b=Copier(1)), add_edges=1, reps=2)
        analysis.advise(composed(nx.empty_graph(3), where=[0]), add_edges=1, reps=30)
    assert "now taken to publish: b" in caplog.text
    assert "now listen: 0" in caplog.text


@settings(max_examples=30)
@given(ANY_CLOCK | boards().map(lambda pair: pair[0]), st.data())
def test_a_move_equals_its_scenario_and_changes_only_what_it_reaches(scenario, data):
    prepared, mutual = scenario.town(), data.draw(st.booleans())
    for kind in [
        NewExplorers(scenario, prepared, None, data.draw(st.sampled_from([fr.UCB(), SCRIBES[0]]))),
        NewEdges(scenario, prepared, None, mutual, (network.ALL, 0.0)),
        Cuts(scenario, prepared, None, mutual),
    ]:
        with Runner(engine="events", jobs=1) as runner:
            seeker, picks = search.Search(runner, kind, "total", 2, 0), []
            order = iter(data.draw(st.permutations(range(len(kind.pairs)))))
            for _ in range(3):
                picks += itertools.islice(seeker.possible(picks, order), 1)
            variants = [
                seeker.variant(picks[:k], range(2), fresh=True) for k in range(len(picks) + 1)
            ]
            found = list(seeker.regrets(variants))
        assert (found[-1] == regrets(kind.applied(picks), 2, engine="events")).all()
        for k, pick in enumerate(picks):
            reach = Flow(kind, variants[k].town()).entrant(pick).reach
            assert not np.delete(found[k + 1] - found[k], reach, axis=1).any()


def alternatives(scenario, kind):
    """Every town that is one change away, made as a user would make it."""
    riders = [name for name, agent in scenario.agents.items() if agent.role == "rider"]
    for name in riders if kind == "explorers" else ():
        yield (name,), scenario.replace(agents={**scenario.agents, name: fr.UCB(alpha=0.1)})
    pairs = {"add_edges": nx.non_edges(scenario.graph), "cut_edges": scenario.graph.edges}
    for pair in pairs.get(kind, ()):
        graph = scenario.graph.copy()
        (graph.add_edge if kind == "add_edges" else graph.remove_edge)(*pair)
        yield pair, scenario.replace(graph=graph)


@pytest.mark.parametrize("goal", ["total", "worst"])
@pytest.mark.parametrize("kind", ["explorers", "add_edges", "cut_edges"])
def test_one_step_is_the_best_by_brute_force(kind, goal):
    shares = dict(zip("abcde", [0, 0.1, 1, 0, 0.5], strict=True))
    cast = {name: fr.Agent(READER, share=share) for name, share in shares.items()}
    cast["f"] = fr.Shill(READER, 0)
    graph = nx.DiGraph(["ab", "ba", "ca", "da", "dc", "ed", "df", "bf", "fc"])
    scenario = fr.Scenario(COINS, cast, graph, horizon=100)

    def cost(option):
        found = regrets(option, 3000, seed=1)
        return pd.Series(
            found.sum(axis=1) if goal == "total" else found[:, found.mean(axis=0).argmax()]
        )

    costs = {key: cost(option) for key, option in [((), scenario), *alternatives(scenario, kind)]}
    policy = {"policy": fr.UCB(alpha=0.1)} if kind == "explorers" else {}
    answer = analysis.what_to_change(scenario, goal=goal, reps=3000, **{kind: 1}, **policy)
    ((*pick, saved),) = steps(answer) or [[0]]
    assert_agrees(costs[tuple(pick)] - min(costs.values(), key=np.mean), 0)
    assert_agrees(costs[()] - costs[tuple(pick)], saved, answer.advice.saved_se.sum())


class Fickle(fr.Policy):
    """Each new neighbour gives it other luck, and nothing else."""

    needs = {"actions"}

    def start(self, view):
        self.draws = 1 + sum(neighbour.name for neighbour in view.neighbours)

    def choose(self, turn, rng):
        return [rng.integers(3) for _ in range(self.draws)][-1]


def test_there_is_no_winners_curse():
    """No edge is worth anything, though the best of eight always looks good where it was chosen."""
    cast = {0: Fickle()} | dict.fromkeys(range(1, 9), fr.Fixed(2))
    scenario = fr.Scenario(COINS, cast, horizon=2)
    table = pd.concat(
        ask(scenario, add_edges=1, reps=6, seed=s, level=0.7).advice for s in range(60)
    )
    assert len(table) > 40
    assert_agrees(table.saved, 0)
    assert_agrees(1.0 * (table.saved_low <= 0) * (table.saved_high >= 0), 0.7)


def test_intervals_allow_for_disasters_that_no_replication_has_shown():
    """Greedy agents in a ring rarely all stick on the bad arm, and a chord makes that likelier."""
    ring = nx.cycle_graph(5, nx.DiGraph).to_undirected().to_directed()
    scenario = fr.Scenario(COINS, dict.fromkeys(ring, READER), ring, horizon=100)
    ring.add_edge(0, 2)
    before, after = (regrets(each, 60_000) for each in (scenario, scenario.replace(graph=ring)))
    truth, guide, misses = (before - after).sum(axis=1).mean(), np.zeros((1, 1)), 0
    own, own_misses = (before - after)[:, 0].mean(), 0
    for usual, *pair in zip(
        *(np.split(x, 150) for x in (before[::-1], before, after)), strict=True
    ):
        judge = Judge("total", 0.95, usual)
        found = judge.saving(*(Outcome(each, guide) for each in pair), "saved")
        misses += not found["saved_low"] <= truth <= found["saved_high"]
        found = judge.by_agent(*(Outcome(each, guide) for each in pair), "saved")
        own_misses += not found["saved_low"][0] <= own <= found["saved_high"][0]
    assert misses <= stats.binom.ppf(0.999, 150, 0.05)
    assert own_misses <= stats.binom.ppf(0.999, 150, 0.05)


@pytest.mark.parametrize("blocks", [1, 10])
@pytest.mark.parametrize(
    ("before", "after"),
    [([5] * 6, [5] * 6), ([5] * 6, [6, 1, 1, 1, 1, 1]), ([9, 5, 5, 5, 5, 5], [4, 5, 5, 5, 5, 4.5])],
)
def test_the_interval_for_the_worst_off_covers_however_agents_tie(before, after, blocks):
    rng, truth, misses = np.random.default_rng(0), max(before) - max(after), 0
    for _ in range(100):
        first, second = (
            Outcome(rng.normal(means, 1, (200, 6)), rng.normal(means, 1, (rows, 6)))
            for means, rows in ((before, 1), (after, blocks))
        )
        found = Judge("worst", 0.9, first.regret).saving(first, second, "saved")
        misses += not found["saved_low"] <= truth <= found["saved_high"]
    assert misses <= stats.binom.ppf(0.999, 100, 0.1)


def test_a_change_that_no_replication_shows_is_still_in_doubt():
    """This rider heeds its neighbour once in a million pulls."""

    class Rarely(Copier):
        def choose(self, turn, rng):
            return int(self.seen >= 0) if rng.random() < 1e-6 else rng.integers(2)

    row = ask(town([], g=GOOD, a=Rarely()), add_edges=1, reps=20).rules.iloc[0]
    assert row.saved_low < row.saved == 0 < row.saved_high


def test_no_luck_is_used_twice_in_choosing_or_once_in_each_of_choosing_and_valuing(monkeypatch):
    played, play = [], search.Search.regrets

    def watched(self, variants):
        played.append(variants := list(variants))
        return play(self, variants)

    monkeypatch.setattr(search.Search, "regrets", watched)
    ask(town([], g=GOOD, a=SILENT, b=SILENT), add_edges=2, goal="worst", seed=5)
    # Each of two steps plays the town and one heat. The advice is then valued, and gets its guide.
    luck = [{(each.seed == 5, each.reps.start) for each in batch} for batch in played[:6]]
    assert luck == [{(False, 0)}] * 2 + [{(False, 2)}] * 2 + [{(True, 0)}, {(False, 0)}]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            {"saved_low": [-1, -1]},
            "No change surely helps: on fresh seeds, what was chosen may well",
        ),
        ({"saved_low": -9, "saved_high": -1}, "what was chosen does harm"),
        (
            {"marginal": [9, -2], "marginal_low": [9, -3], "marginal_high": [9, -1]},
            "The advice: a observes g. That saves 9.000 (95% interval: 9.000 to 9.000). As it is, "
            "the town's total regret is 20. Stop after step 1. The search went on, but on fresh "
            "seeds its next step costs 2.0 (95% interval: 1.0 to 3.0).",
        ),
        ({"marginal_low": [9, -1]}, "step 2 is not sure to add anything"),
        ({"over_hubs": -2, "over_hubs_low": -3, "over_hubs_high": -1}, "choice is worse by 2.0"),
        ({"over_hubs_low": -3, "over_hubs_high": 1}, "is not surely better or worse"),
    ],
)
def test_the_words_follow_the_intervals(changes, expected):
    answer = ask(town([], g=GOOD, a=SILENT, b=SILENT), add_edges=2)
    answer.tables["advice"] = answer.advice.assign(**changes)
    answer.manifest |= {"hubs": ["other"], "steps": ["a observes g", "b observes g"]}
    assert expected in said(answer)


def test_hubs_are_those_whom_the_most_observe_by_any_route():
    graph = nx.DiGraph([*((name, "site") for name in "abcd"), "ex", "fx", "ey", "gx", "ez"])
    graph.nodes["site"]["board"] = True
    cast = dict.fromkeys("abcdefgx", Copier()) | {"y": GOOD, "z": GOOD}
    scenario = town([], a=BAD).replace(agents=cast, graph=graph)
    assert ask(scenario, cut_edges=1, candidates=list("efg")).manifest["hubs"] == [
        "e stops observing x"
    ]
    assert ask(scenario, explorers=1, candidates=["a", "x"]).manifest["hubs"] == ["a explores"]


def test_a_silent_neighbour_may_be_cut_from_a_policy_that_counts_its_neighbours():
    class Shy(Copier):
        def start(self, view):
            self.seen = int(not view.neighbours)

    assert steps(ask(town(["ab"], a=Shy(), b=SILENT), cut_edges=1)) == [["a", "b", 10]]


def race(before, afters, budget):
    """The winner, and how many replications each entrant got. Entrant i changes agent i."""
    played = np.zeros(len(afters), int)

    def play(entrants, reps):
        for each in entrants:
            played[each.pick] += len(reps)
            yield np.where(np.arange(len(afters)) == each.pick, afters.T, before)[list(reps)]

    entrants = (Entrant(i, np.array([i]), 1.0) for i in range(len(afters)))
    contest = Race(before, "total", play, budget)
    winner = contest.winner(contest.admitted(entrants))
    return winner and winner.pick, played


def test_clear_losers_drop_out_and_close_rivals_run_to_the_end():
    rng = np.random.default_rng(0)
    afters = rng.normal(np.array([[5, 5, *[13] * 18]]).T, 1, (20, 405))
    winner, played = race(np.full((405, 20), 15.0), afters, np.inf)
    assert winner == afters.mean(axis=1).argmin()
    assert played[:2].tolist() == [405, 405]
    assert played[2:].max() <= 12


@pytest.mark.parametrize("budget", [np.inf, 1500])
def test_a_change_that_prevents_a_rare_disaster_is_not_dropped_before_one_comes(budget):
    before, afters = np.tile(np.linspace(1, 2, 30), (405, 1)), np.zeros((30, 405))
    before[:, 0] = np.where(np.arange(405) % 100 == 99, 500, 0)
    winner, played = race(before, afters, budget)
    assert winner == 0
    assert played.sum() <= budget + 405  # The champion may pass it by one run.


def test_a_change_that_reaches_too_little_regret_to_win_is_dropped_however_noisy():
    rng = np.random.default_rng(0)
    before = rng.exponential([100, 20, 20], (405, 3))
    winner, played = race(before, np.zeros((3, 405)), np.inf)
    assert (winner, played.tolist()) == (0, [405, 4, 4])


def test_a_leader_that_causes_a_rare_disaster_knocks_nobody_out():
    before, afters = np.full((405, 2), 10.0), np.array([[0.0], [7.0]]).repeat(405, axis=1)
    afters[0, 50::50] = 900
    assert race(before, afters, np.inf)[0] == 1
    assert race(before[:, :1], afters[:1], np.inf)[0] is None


def test_a_sample_favours_the_observers_with_most_at_stake(monkeypatch):
    """Only the last agent has much to gain, and it is not the one with the fewest edges."""
    monkeypatch.setattr(search, "LEAST_BUDGET", 0)
    cast = dict.fromkeys(range(30), fr.Agent(Copier(1), share=0)) | {"z": SILENT, "g": GOOD}
    graph = nx.empty_graph(cast, nx.DiGraph)
    graph.add_edge("z", 0)
    answer = ask(town([], a=BAD).replace(agents=cast, graph=graph), add_edges=1)
    assert (steps(answer), answer.advice.tried[0]) == ([["z", "g", 9]], 2)


def test_a_large_field_is_sampled_with_the_hubs_in_it(monkeypatch, caplog):
    monkeypatch.setattr(search, "LEAST_BUDGET", 0)
    monkeypatch.setattr(edges, "MOST_LISTED", 400)
    cast = dict.fromkeys(range(40), Copier()) | {"good": GOOD}
    scenario = town([], a=BAD).replace(
        agents=cast, graph=nx.DiGraph([(0, "good"), (1, "good"), *((i, i) for i in cast)])
    )
    with caplog.at_level(logging.WARNING, "freeriding"):
        row = analysis.advise(scenario, add_edges=1, reps=2).iloc[0]
    assert (row.observed, row.saved) == ("good", 9)
    assert row.candidates == pytest.approx(40 * 40 - 2, rel=0.05)
    assert f"sampled: a step tried {row.tried} of" in caplog.text
    assert ask(scenario, add_edges=1, mutual=True, candidates=[5]).advice.candidates[0] == 40


def test_on_the_karate_club_no_explorer_beats_three():
    answer = analysis.what_to_change(scenarios.network(riders=34), explorers=3, reps=10)
    assert answer.advice.empty
    assert (answer.rules.saved_high < 0).all()


def test_the_plot_marks_no_step_after_the_advice_says_to_stop():
    answer = ask(town([], g=GOOD, a=SILENT, b=SILENT), add_edges=2)
    steps = answer.advice.assign(marginal_low=[9, -3], marginal_high=[9, -1])
    stopped = fr.Answer(answer.tables | {"advice": steps}, answer.manifest)
    for each, numbers in (answer, ["1", "2"]), (stopped, ["1"]):
        marks = [text.get_text() for text in analysis.plot_advice(each).texts]
        assert list(filter(str.isdigit, marks)) == numbers


def test_a_finished_folder_gives_the_same_advice_and_its_report_opens_with_the_plot(tmp_path):
    scenario = town([], g=GOOD, **{"<b>$": SILENT})
    first, again = (ask(scenario, add_edges=1, out=tmp_path / "a") for _ in range(2))
    assert_same(first, again)
    assert list(again.followed().graph.edges) == [("<b>$", "g")]
    page = analysis.report(again, tmp_path / "report.html").read_text("utf-8")
    assert page.index("&lt;b&gt;$ observes g") < page.index("<img") < page.index("<table")
    assert "edge to add" in [
        text.get_text() for text in analysis.plot_advice(again).get_legend().texts
    ]
    with refused("what_to_change"):
        analysis.plot_advice(again.advice)

"""The measures on towns small enough to work out by hand.

Arm 0 pays 0 and arm 1 pays 1, over ten rounds. A copier alone stays on arm 0, and pays 10.
"""

import functools
import itertools
import math
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import COINS, on_both_engines, pair, refused
from hypothesis import given, settings
from test_model import TALKING

import freeriding as fr
from freeriding import analysis
from freeriding.analysis.questions.remedies import TakesTurns
from freeriding.analysis.questions.shapley import every_coalition, sample_coalitions, shapley

ARMS = fr.Discrete([[0], [1]])


class Copier(fr.Policy):
    """Pulls its habit until it sees a pull, and then the highest arm that it has seen."""

    needs = {"actions"}

    def __init__(self, habit=0):
        self.habit = habit

    def start(self, view):
        self.seen = -1

    def observe(self, pull):
        if pull.source != fr.SELF:
            self.seen = max(self.seen, pull.arm)

    def choose(self, turn, rng):
        return self.habit if self.seen < 0 else self.seen


class Slow(fr.Policy):
    """Pays 4 to find the good arm."""

    def choose(self, turn, rng):
        return int(turn.n > 4)


def town(edges, **agents):
    graph = nx.empty_graph(agents, nx.DiGraph)
    graph.add_edges_from(edges)
    return fr.Scenario(ARMS, agents, graph, horizon=10)


def flows(scenario, **options):
    return analysis.contributions(scenario, reps=2, **options).set_index("agent")


def test_shapley_values_by_hand():
    """Worth: 9 with a or b, who are substitutes; else 5 with s. Nobody watches u or r."""
    good = fr.Fixed(1)
    scenario = town(["ra", "rb", "rs"], a=good, b=good, s=Slow(), u=good, r=Copier())
    table = flows(scenario, alone=[fr.Fixed(0), Slow()])
    given = {"a": (9 - 5 / 3) / 2, "b": (9 - 5 / 3) / 2, "r": 0, "s": 5 / 3, "u": 0}
    assert table.given.to_dict() == pytest.approx(given)
    assert table.received.to_dict() == {"a": 0, "b": 0, "r": 9, "s": 0, "u": 0}
    assert table.net_ride.sum() == pytest.approx(0)
    assert table.gain["r"] == 3
    assert analysis.unfairness(table).unfairness[0] == pytest.approx(1)


def test_a_misleading_agent_gives_less_than_nothing():
    table = flows(town(["rm"], m=fr.Fixed(0), r=Copier(habit=1)))
    assert (table.given["m"], table.received["r"]) == (-9, -9)


def test_a_shill_gives_less_than_nothing_by_hand():
    """The shill praises the bad arm. r pays nothing unaided, and in 9 rounds if misled."""
    agents = {"s": fr.Shill(fr.Fixed(0), 0), "r": Believer()}
    table = flows(town(["rs"], **agents))
    assert (table.given["s"], table.received["r"]) == (-9, -9)


class Believer(Copier):
    """Pulls arm 1, until a neighbour reports that arm 0 pays."""

    needs = {"actions", "rewards"}

    def observe(self, pull):
        if pull.source != fr.SELF and pull.arm == 0 and pull.reward == 1:
            self.seen = 0

    def choose(self, turn, rng):
        return 1 if self.seen < 0 else 0


@settings(max_examples=12)
@given(TALKING)
def test_shapleys_axioms_hold_among_liars_and_phases(scenario):
    """Against the definition: the mean, over all orders, of the regret that each agent saves."""
    names = sorted(scenario.agents, key=str)[:4]
    agents = {name: scenario.agents[name] for name in names}
    graph = nx.DiGraph(scenario.graph.subgraph(names))
    graph.remove_edges_from(
        [(u, v) for u, v, s in graph.edges(data="sees") if not s >= agents[u].policy.needs]
    )
    scenario = scenario.replace(agents=agents, graph=graph)

    @functools.cache
    def cost(seen):
        cut = graph.copy()
        cut.remove_edges_from([edge for edge in graph.edges if edge[1] not in seen])
        return fr.run(scenario.replace(graph=cut), reps=2, warn=False).final.regret.sum() / 2

    expected = dict.fromkeys(names, 0.0)
    for order in (orders := list(itertools.permutations(names))):
        for k, name in enumerate(order):
            saved = cost(frozenset(order[:k])) - cost(frozenset(order[: k + 1]))
            expected[name] += saved / len(orders)
    with warnings.catch_warnings(action="ignore", category=fr.ScenarioWarning):
        table = analysis.contributions(scenario, reps=2)
    assert table.given.tolist() == pytest.approx(list(expected.values()), abs=1e-9)
    assert table.given.sum() == pytest.approx(table.received.sum(), abs=1e-9)


def test_a_relay_shares_the_credit_and_unusable_edges_refuse_nothing():
    """r copies q, who copies a. With a alone 9 is saved, and with both 9 + 8."""
    edges = ["qa", "rq", ("r", "a", {"sees": "rewards"})]
    table = flows(town(edges, a=fr.Fixed(1), q=Copier(), r=Copier()))
    assert table.given.to_dict() == pytest.approx({"a": 13, "q": 4, "r": 0})
    assert analysis.unfairness(table).unfairness[0] == pytest.approx((13 + 5 + 8) / 34)


def test_the_formula_is_shapleys_and_its_sample_is_unbiased():
    rng, coalitions = np.random.default_rng(0), every_coalition(5)
    worth = dict(zip(map(tuple, coalitions), rng.normal(size=32), strict=True))
    expected = np.zeros(5)
    for order in itertools.permutations(range(5)):
        inside = np.zeros(5, bool)
        for player in order:
            before, inside[player] = worth[tuple(inside)], True
            expected[player] += (worth[tuple(inside)] - before) / math.factorial(5)

    def values(rows):
        return shapley(rows, np.array([worth[tuple(row)] for row in rows]))

    assert values(coalitions) == pytest.approx(expected)
    sampled = pd.DataFrame(values(sample_coalitions(5, rng)) for _ in range(2000))
    assert (abs(sampled.mean() - expected) < 4 * sampled.sem()).all()
    assert sampled.sum(axis=1).to_numpy() == pytest.approx(expected.sum())


def symmetric(n):
    return fr.Scenario(
        COINS, dict.fromkeys(range(n), fr.UCB(listen=True)), nx.cycle_graph(n), horizon=200
    )


@pytest.mark.parametrize("exact", [True, False])
def test_a_symmetric_town_is_fair(exact):
    table = analysis.contributions(symmetric(4), reps=40, exact=exact, level=0.9999)
    index = analysis.unfairness(table).iloc[0]
    assert index.unfairness_low <= 0 <= index.unfairness_high
    assert ((table.net_ride_low <= 0) & (table.net_ride_high >= 0)).all()
    assert analysis.by_role(table).set_index("measure").low["received"] > 0


def test_noise_between_equals_is_not_inequality():
    result = fr.run(fr.Scenario(COINS, dict.fromkeys(range(300), fr.Greedy()), horizon=200), reps=8)
    means = np.sort(result.regret.query("t == 200").groupby("agent").regret.mean())
    assert 1 - 2 * np.trapezoid(means.cumsum() / means.sum(), dx=1 / 300) > 0.2  # the naive Gini
    index = analysis.gini(result).iloc[0]
    assert abs(index.gini) < 4 * index.gini_se < 0.2


def test_shares_and_gini_by_hand():
    late = fr.Agent(fr.Fixed(0), joins=6)
    result = fr.run(town([], a=fr.Fixed(1), b=Slow(), c=late), reps=3)
    table = analysis.burden(result)
    assert table.pull_share.tolist() == pytest.approx([0.4, 0.4, 0.2])
    assert table.exploration_share.tolist() == pytest.approx([0, 4 / 9, 5 / 9])
    curve = analysis.lorenz(result)
    assert np.interp([0.4, 0.8], curve.pull_share, curve.regret_share) == pytest.approx([0, 4 / 9])
    area = 0.4 * 2 / 9 + 0.2 * 13 / 18
    assert analysis.gini(result).gini[0] == pytest.approx(1 - 2 * area)
    with refused("two replications"):
        analysis.gini(fr.run(town([], a=Slow()), reps=1))


class Learns(Copier):
    """Told anything by round 2, it pulls the good arm, and so pays 1."""

    def choose(self, turn, rng):
        return int(self.seen >= 0)


def everyone(n):
    return town(itertools.permutations("abcdefgh"[:n], 2), **dict.fromkeys("abcdefgh"[:n], Slow()))


def test_two_players_play_chicken():
    """Exploring costs 4, riding behind an explorer 1, and riding behind a rider 10."""
    found = analysis.game(everyone(2), ride=Learns(), reps=2)
    assert dict(zip(found.profiles.who, found.profiles.total, strict=True)) == {
        "nobody": 20,
        "a": 5,
        "b": 5,
        "a + b": 8,
    }
    assert dict(zip(found.equilibria.who, found.equilibria.equilibrium, strict=True)) == {
        "a": "yes",
        "b": "yes",
    }
    assert found.price_of_anarchy.price_of_anarchy[0] == 1


def test_whether_riders_publish_decides_the_outcome():
    found = analysis.game(everyone(2), ride=analysis.Strategy(Learns(), share=1), reps=2)
    assert found.equilibria.who.tolist() == ["nobody"]


def test_a_dilemma_and_its_remedies():
    """Three alike. Riding costs 3 alone, so nobody explores: 9 in all, against 4 + 1 + 1."""

    class Muddles(Copier):
        def choose(self, turn, rng):
            return int(self.seen >= 0 or turn.n > 3)

    found = analysis.game(everyone(3), ride=Muddles(), alike=True, reps=3)
    assert found.profiles.total.tolist() == [9, 6, 9, 12]
    assert found.equilibria.explorers.tolist() == [0]
    assert found.price_of_anarchy.price_of_anarchy[0] == 1.5
    assert found.price_of_anarchy[["total", "optimum_total"]].values.tolist() == [[9, 6]]
    table = analysis.remedies(found, embargo=1).set_index("remedy")
    assert table.total.drop("take turns").tolist() == [9, 3, 9, 9, 5, 6]
    assert table.payment["pay explorers"] == 1
    net = np.array([4 - 2 / 3, 1 + 1 / 3, 1 + 1 / 3])
    assert table.gini["pay explorers"] == pytest.approx(
        abs(net - net[:, None]).mean() / 2 / net.mean()
    )


@pytest.mark.parametrize("board", [False, True])
def test_focus_groups_are_a_graph_with_spans(board):
    """Exploring is dear here, so all ride. Five players are dealt to three groups."""
    riders = dict.fromkeys(range(5), fr.Greedy(listen=True))
    graph, spans = nx.DiGraph(nx.star_graph(["site", *riders])), nx.complete_graph(5)
    graph.nodes["site"]["board"] = True
    scenario = fr.Scenario(COINS, riders, graph if board else spans, horizon=50)
    found = analysis.game(scenario, explore=fr.Fixed(0), reps=5, engine="events", jobs=1)
    row = (
        analysis.remedies(found, engine="events", jobs=1)
        .set_index("remedy")
        .loc["focus groups of 2 to round 7"]
    )
    nx.set_edge_attributes(spans, {(u, v): 8 for u, v in spans.edges if (u - v) % 3}, "since")
    by_hand = fr.run(scenario.replace(graph=spans), reps=5, engine="events").final
    assert (row.explorers, row.total) == (0, pytest.approx(by_hand.regret.sum() / 5))


def test_best_responses_find_an_equilibrium_among_many():
    found = analysis.game(everyone(7), ride=Learns(), reps=2)
    assert not found.complete
    assert set(found.equilibria.explorers) == {1}
    assert found.optimum.total[0] == 4 + 6


def test_noise_leaves_a_tie_undecided():
    class Coin(fr.Policy):
        def choose(self, turn, rng):
            return 1 - rng.integers(2)

    found = analysis.game(town([], a=fr.Uniform()), ride=Coin(), reps=50, level=0.9999)
    assert set(found.profiles.equilibrium) == {"undecided"}


def test_remedies_take_needs_that_are_spelt_as_text():
    spelt = Learns()
    spelt.needs = "+".join(Learns.needs)
    games = [analysis.game(everyone(2), ride=p, remedies=True, reps=2) for p in (Learns(), spelt)]
    assert games[0].remedies.equals(games[1].remedies)


def test_taking_turns_compiles_and_keeps_its_rota():
    agents = {i: TakesTurns(fr.Fixed(0), fr.Fixed(2), i, 1, 3) for i in range(3)}
    pulls = on_both_engines(fr.Scenario(COINS, agents, horizon=9)).pulls
    assert set(pulls[pulls.arm == 0].groupby(["rep", "t"]).size()) == {1}
    assert set(pulls[pulls.arm == 0].groupby(["rep", "agent"]).size()) == {3}


@pytest.mark.parametrize("rate", [None, 1])
def test_an_explorer_that_takes_turns_plays_its_turns_as_it_would_alone(rate):
    explorer, arms = fr.EpochExploreThenCommit(1), fr.Discrete([[0], [1], [2], [-1]])
    agents = {"alone": explorer, "in turns": TakesTurns(explorer, fr.Fixed(3), 2, 1, 3)}
    agents = {name: fr.Agent(policy, rate=rate) for name, policy in agents.items()}
    pulls = on_both_engines(fr.Scenario(arms, agents, horizon=300), reps=1).pulls
    on_duty = pulls.arm[pulls.agent == "in turns"].tolist()[::3]
    assert on_duty == pulls.arm[pulls.agent == "alone"].tolist()[: len(on_duty)]


@pytest.mark.parametrize(("name", "plot"), [("burden", "lorenz.png"), ("game", "game.png")])
def test_the_commands(command, tmp_path, name, plot):
    args = "--set diners=3 --set riders=1 --set horizon=12 --reps 3 --out a"
    code, text = command(name, "yelp", *args.split())
    assert code == 0, text
    assert "This needs" in text
    assert ("free ride" if name == "burden" else "the equilibrium with") in text
    assert (tmp_path / "a" / plot).exists()


def test_roles_are_those_of_each_instance():
    first = town(["ab"], a=Copier(), b=fr.Fixed(1))
    second = town(["ba"], a=fr.Fixed(1), b=Copier())
    table = analysis.contributions([first, second], reps=2)
    means = analysis.by_role(table).set_index(["role", "measure"])["mean"]
    assert (means["rider", "received"], means["explorer", "received"]) == (9, 0)
    assert set(table.role) == {"explorer or rider"}


class Pools(fr.Policy):
    needs, pools = {"actions", "rewards"}, True

    def start(self, view):
        self.totals = np.zeros(view.arms)

    def pool(self, batch):
        self.totals[batch.arm] += batch.total + batch.count / 8

    def choose(self, turn, rng):
        return fr.argmax(self.totals, rng)


def test_a_rider_with_a_lambda_of_itself_still_learns_on_a_rota():
    class Counts(fr.CountGreedy):
        def __init__(self):
            super().__init__()
            self.counts = np.zeros(3)
            self.best = lambda: int(np.argmax(self.counts))

        def choose(self, turn, rng):
            return self.best()

    result = fr.run(pair(fr.Fixed(2), TakesTurns(fr.UCB(), Counts(), 0, 0, 1)), reps=1)
    assert result.regret.regret.max() == pytest.approx(0.6)


@pytest.mark.parametrize("policy", [Pools(), fr.CountGreedy(watch="ann"), fr.Greedy()])
def test_a_rider_that_is_never_on_duty_plays_as_it_would_alone(policy):
    def pulled(rider):
        return on_both_engines(pair(fr.UCB(), rider), warn=False).pulls

    assert pulled(TakesTurns(fr.UCB(listen=True), policy, 0, 0, 1)).equals(pulled(policy))


def test_the_free_ride_tells_a_small_one_from_a_large_one():
    class Late(Copier):
        def choose(self, turn, rng):
            return int(self.seen >= 0 and turn.n == 10)

    for rider, saved in (Copier(), 9), (Late(), 1):
        row = analysis.unfairness(flows(town(["ra"], a=fr.Fixed(1), r=rider))).iloc[0]
        assert [row.unfairness, row.free_ride, row.free_ride_share] == [1, saved, saved / 10]


def by_definition(scenario, reps):
    """Shapley's formula over plain runs of every coalition, with no colours and no merging."""
    players = sorted({observed for _, observed in scenario.graph.edges})

    def total(members):
        graph = nx.empty_graph(scenario.agents, nx.DiGraph)
        graph.add_edges_from(edge for edge in scenario.graph.edges if edge[1] in members)
        result = fr.run(scenario.replace(graph=graph), reps=reps, checkpoints=[], warn=False)
        return result.regret.regret.sum() / reps

    n = len(players)
    subsets = [c for size in range(n + 1) for c in itertools.combinations(players, size)]
    cost = {frozenset(subset): total(subset) for subset in subsets}
    return {
        p: sum((cost[c] - cost[c | {p}]) / n / math.comb(n - 1, len(c)) for c in cost if p not in c)
        for p in players
    }


def test_distant_agents_share_their_runs_and_keep_their_values(caplog):
    """Eight are watched, but nobody depends on more than three, so eight runs are enough."""
    edges = ["ra", "rb", "sb", "sc", "ts", "uv", "vu", "vd", "we"]
    graph = nx.DiGraph(edges)
    cast = {name: fr.Greedy(listen=True) if graph.out_degree(name) else fr.UCB() for name in graph}
    scenario = fr.Scenario(COINS, cast, graph, horizon=15)
    with caplog.at_level("INFO", "freeriding"):
        given = flows(scenario).given
    assert "This needs 8 runs" in caplog.text
    expected = dict.fromkeys(graph, 0) | by_definition(scenario, 2)
    assert given.to_dict() == pytest.approx(expected)


def test_sampled_colours_are_unbiased_and_credit_only_those_upstream():
    rng, coalitions = np.random.default_rng(0), every_coalition(6)
    plays = np.arange(6) < 3
    of_players = dict(zip(map(tuple, every_coalition(3)), rng.normal(size=8), strict=True))

    def values(rows):
        return shapley(rows, np.array([of_players[tuple(row[:3])] for row in rows]), plays)

    sampled = pd.DataFrame(values(sample_coalitions(6, rng)) for _ in range(2000))
    assert (abs(sampled.mean() - values(coalitions)) <= 4 * sampled.sem()).all()
    assert not sampled[[3, 4, 5]].to_numpy().any()


def test_a_town_too_entangled_for_shapley_values_is_refused():
    with refused("depends on over 5,000 agents"):
        analysis.contributions(symmetric(5002))

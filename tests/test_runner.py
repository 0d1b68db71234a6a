"""Variants give the same numbers merged as apart, wherever they are played."""

import logging
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, alone, assert_same, pair, refused
from hypothesis import given, settings
from hypothesis import strategies as st
from test_model import ANY_CLOCK, POOLERS, SCRIBES, TALKING

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.engines.ledger import Recording
from freeriding.running.merging import Merger
from freeriding.running.runner import Runner
from freeriding.running.variant import Variant

pytestmark = pytest.mark.filterwarnings("ignore::freeriding.ScenarioWarning")


@st.composite
def edits(draw, scenario):
    """The scenario with one thing changed, or nothing."""
    agents, graph = dict(scenario.agents), scenario.graph.copy()
    name = draw(st.sampled_from(list(agents)))
    of_agent = [
        {"share": 0.3},
        {"share": 0},
        {"context": (2, 1)},
        {"joins": 1},
        {"policy": fr.UCB(alpha=0.1)},
    ]
    of_edge = [{"delay": 3}, {"since": 3}, {"until": 9}, {"sees": "all"}]
    match draw(st.sampled_from(["nothing", "agent", "edge", "edge", "arms", "horizon", "name"])):
        case "agent":
            agents[name] = agents[name].replace(**draw(st.sampled_from(of_agent)))
        case "edge" if graph.edges:
            graph.edges[draw(st.sampled_from(list(graph.edges)))].update(
                draw(st.sampled_from(of_edge))
            )
        case "arms":
            scenario = scenario.replace(
                arms=fr.LinearDiscrete([[[1, 0]], [[0, 1], [1, 1]], [[0, 0]]])
            )
        case "horizon":
            scenario = scenario.replace(horizon=scenario.horizon + 1)
        case "name":
            agents["new"], graph = agents.pop(name), nx.relabel_nodes(graph, {name: "new"})
    return scenario.replace(agents=agents, graph=graph)


def assert_cells_are_plain_runs(towns, engine, **options):
    options |= {"reps": 2, "engine": engine, "jobs": 1, "trace": True}
    result = analysis.sweep(lambda i: towns[i], {"i": range(len(towns))}, **options)
    for i, town in enumerate(towns):
        cell = analysis.cell(result, i=i)
        for name, table in fr.run(town, **options).tables.items():
            found = cell.tables[name]
            texts = [column for column in table if table[column].dtype.kind == "O"]
            texts += table.columns.intersection(["agent", "observer", "observed"]).tolist()
            for column in table:
                convert = str if column in texts else float
                np.testing.assert_array_equal(
                    *(list(map(convert, t[column])) for t in (table, found))
                )


@settings(max_examples=40)
@given(ANY_CLOCK, st.data(), st.sampled_from(["events", "compiled"]))
def test_merged_towns_give_the_tables_of_plain_runs(town, data, engine):
    towns = [town, *(data.draw(edits(town)) for _ in range(5))]
    assert_cells_are_plain_runs(towns, engine, hindsight=True)


@settings(max_examples=10)
@given(TALKING, st.data())
def test_merged_towns_record_what_plain_runs_do(town, data):
    towns = [town, *(data.draw(edits(town)) for _ in range(4))]
    assert_cells_are_plain_runs(towns, "compiled", record=["hash"])


class Namer(type(POOLERS[0])):
    """It pools, and goes by the order of its neighbours and by the horizon too."""

    def start(self, view):
        self.hash = view.horizon + sum(i * ord(n.name) for i, n in enumerate(view.neighbours))


@pytest.mark.parametrize("engine", ["events", "compiled"])
def test_boards_survive_merging(engine):
    def town(late, first, horizon=20):
        graph = nx.DiGraph(nx.star_graph(["site", *"dcba"]))
        graph.nodes["site"]["board"] = True
        graph.edges["site", late]["delay"] = 2
        graph.add_edges_from([("y", "site"), ("z", "site")])
        cast = {"a": first, "b": fr.UCB(), "c": POOLERS[1], "d": fr.UCB()}
        cast |= {"y": Namer({"actions"}), "z": SCRIBES[0]}
        return fr.Scenario(COINS, cast, graph, horizon=horizon)

    towns = [town(late, first) for first in (fr.UCB(), fr.Fixed(0)) for late in "abc"]
    assert_cells_are_plain_runs([*towns, town("a", fr.UCB(), 21)], engine)


@settings(max_examples=15)
@given(ANY_CLOCK, st.data())
def test_a_town_that_is_cut_into_sections_gives_the_same_tables(town, data):
    towns = [town, *(data.draw(edits(town)) for _ in range(3))]

    def sweep(engine):
        return analysis.sweep(
            lambda i: towns[i], {"i": range(4)}, reps=2, trace=True, engine=engine
        )

    with mock.patch.multiple("freeriding.engines.compiled.sections", SECTION=2, WORTH_CUTTING=0):
        assert_same(sweep("compiled"), sweep("events"))


def test_an_agent_whose_upstream_is_unchanged_is_played_once():
    """On the chain c → b → a, a change of c adds one agent, of b two, and of a three."""
    cast = {"a": fr.UCB(), "b": fr.CountGreedy(), "c": fr.CountGreedy()}
    town = fr.Scenario(COINS, cast, nx.DiGraph(["cb", "ba"])).town()
    for changed, added in (2, 1), (1, 2), (0, 3):
        variants = [Variant(town, 0, range(2), shares={changed: s}) for s in (1, 0.5, 1)]
        (group,) = Merger(live=False).groups(variants, Recording(), digests=False)
        assert len(group.job.town.names) == 3 + added


def test_nothing_flows_through_an_agent_that_publishes_nothing():
    """In a silent ring, a new explorer adds only itself and its two neighbours."""
    silent = dict.fromkeys(range(9), fr.Agent(fr.Greedy(listen=True), share=0))
    town = fr.Scenario(COINS, silent, nx.cycle_graph(9)).town()
    variants = [Variant(town, 0, range(2)), Variant(town, 0, range(2), shares={4: 1})]
    (group,) = Merger(live=False).groups(variants, Recording(), digests=False)
    assert len(group.job.town.names) == 9 + 3


def test_the_engine_is_picked_for_the_whole_batch():
    def engine(cells):
        fixed = {"graph": "ring", "agents": 5, "horizon": 30}
        result = analysis.sweep(scenarios.network, {"delay": range(cells)}, fixed=fixed, reps=5)
        return result.manifest["engine"]

    assert (engine(2), engine(40)) == ("events", "compiled")


class Capped(fr.Policy):
    def __init__(self, cap):
        self.cap = cap

    def choose(self, turn, rng):
        return int(turn.n > self.cap)


class Wordy(fr.Policy):
    def choose(self, turn, rng):
        return len(str(turn.n))


def test_only_cells_that_cannot_compile_go_live():
    def town(policy):
        return alone(policy, horizon=99)

    grid = {"policy": [Capped(True), Capped(5)]}  # A bool and a number compile only apart.
    result = analysis.sweep(town, grid, reps=200)
    assert result.manifest["engine"] == "compiled"
    assert analysis.summary(result)["mean"].tolist() == pytest.approx(
        [0.6 + 98 * 0.3, 3 + 94 * 0.3]
    )
    with pytest.warns(fr.FallbackWarning) as said:
        result = analysis.sweep(town, {"policy": [Wordy(), fr.UCB()]}, reps=200, jobs=1)
    assert (len(said), result.manifest["engine"]) == (1, "compiled+events")
    with pytest.raises(fr.CannotCompile, match="In the cell policy=Wordy"):
        analysis.sweep(town, {"policy": [fr.UCB(), Wordy()]}, engine="compiled")


class Late(fr.Policy):
    def __init__(self, fails):
        self.fails = fails

    def choose(self, turn, rng):
        return 7 if turn.n == self.fails else 0


@pytest.mark.parametrize("engine", ["events", "compiled"])
def test_an_error_in_a_merged_town_names_its_own_cell(engine):
    with refused("In the cell fails=5: ann's policy Late chose the arm 7 in round 5"):
        analysis.sweep(lambda fails: alone(Late(fails)), {"fails": [0, 5, -1]}, engine=engine)


class Counting(ThreadPoolExecutor):
    pieces = 0

    def submit(self, *call):
        self.pieces += 1
        return super().submit(*call)


@pytest.mark.parametrize("engine", ["events", "compiled"])
def test_a_plain_run_shares_its_replications_over_an_executor(engine):
    town, pool = pair(fr.UCB(), fr.CountGreedy()), Counting()
    assert_same(fr.run(town, reps=32, engine=engine, executor=pool), fr.run(town, reps=32, jobs=1))
    assert pool.pieces == 16
    with refused("executor must be"):
        fr.run(town, executor="tcp://127.0.0.1:1")


SMALL = {"diners": 4, "riders": 2, "restaurants": 3, "horizon": 20}
QUESTIONS = {
    "contributions": lambda **how: analysis.contributions(scenarios.yelp(**SMALL), 3, **how),
    "game": lambda **how: analysis.game(scenarios.yelp(**SMALL), reps=3, **how).payoffs,
    "remedies": lambda **how: analysis.remedies(
        analysis.game(scenarios.yelp(**SMALL), reps=3), **how
    ),
    "advice": lambda **how: analysis.advise(scenarios.yelp(**SMALL), cut_edges=1, reps=3, **how),
    "reviews": lambda **how: analysis.review_costs(scenarios.yelp(**SMALL), reps=2, **how),
    "subscriptions": lambda **how: analysis.subscription_values(
        scenarios.ads(rivals=2, niches=3, horizon=10), reps=2, **how
    ),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_every_question_takes_the_options_and_reports_its_progress(name, tmp_path, caplog):
    done, pool = [], Counting()
    with caplog.at_level(logging.INFO, "freeriding"):
        table = QUESTIONS[name](engine="events", jobs=1, progress=done.append)
    assert "This will take roughly" in caplog.text
    assert done == sorted(done)
    assert 0 < done[-2] < done[-1] == 1
    for _ in "played", "loaded":
        again = QUESTIONS[name](engine="events", executor=pool, out=tmp_path)
        assert again.equals(table)
    assert pool.pieces
    assert all(analysis.rerun(tmp_path, engine="events", jobs=1).values())
    with refused("Did you mean 'jobs'"):
        QUESTIONS[name](job=1)


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
def test_no_thread_plays_on_after_an_interruption(executor):
    """The run would take years, so a thread that missed the stop would never be idle again."""

    def stop(done):
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        fr.run(alone(fr.UCB(), horizon=1e15), reps=2, jobs=2, executor=executor, progress=stop)
    if executor:
        executor.shutdown(wait=False)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_a_runner_plays_any_batch_in_order():
    towns = [alone(fr.Fixed(0), horizon=h).town() for h in (3, 100, 2, 100)]
    variants = [Variant(town, 0, range(1)) for town in towns]
    found = Runner().play(variants, Recording(checkpoints=()))
    assert [math.fsum(t["regret"].ravel()) for t in found] == pytest.approx([1.8, 60, 1.2, 60])


class Peeks(fr.Policy):
    """Its state is in a generator, which no fingerprint reads."""

    def __init__(self, generator):
        self.generator = generator

    def start(self, view):
        self.arm = self.generator.bit_generator.seed_seq.entropy

    def choose(self, turn, rng):
        return self.arm


def test_two_of_a_users_policies_are_never_taken_for_one():
    def town(seed):
        return alone(Peeks(np.random.default_rng(seed)), horizon=10)

    result = analysis.sweep(town, {"seed": [0, 2]}, reps=2)
    assert analysis.summary(result)["mean"].tolist() == pytest.approx([6, 0])


@pytest.mark.parametrize("grows", [True, False])
def test_a_parameter_that_is_passed_through_shared_state_is_refused(grows):
    settings = {}

    class Obeys(fr.Policy):
        made = 0

        def __init__(self, key):
            self.key = key
            Obeys.made += 1

        def choose(self, turn, rng):
            return settings[self.key]

    def town(arm):
        settings[key := arm * grows] = arm
        return alone(Obeys(key), horizon=10)

    if grows:
        result = analysis.sweep(town, {"arm": [0, 2]}, reps=2)
        assert analysis.summary(result)["mean"].tolist() == pytest.approx([6, 0])
    else:
        with refused("changes settings, which the other towns read too"):
            analysis.sweep(town, {"arm": [1, 2]}, reps=2)

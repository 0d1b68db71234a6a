import math
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same, halls_interval, refused

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.composing.shapes import SHAPES

GRID = {"graph": ["star", "ring"], "sees": ["actions", "actions+rewards"]}
FIXED = {"agents": 5, "horizon": 30}


def sweep(**options):
    return analysis.sweep(scenarios.network, GRID, **{"fixed": FIXED, "reps": 4} | options)


@pytest.fixture(scope="module")
def serial():
    return sweep()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_has_its_size(shape):
    town = scenarios.network(graph=shape, agents=11)
    assert len(town.agents) == (34 if shape == "karate" else 11)
    assert ("no effect" in "".join(town.warnings)) == (shape == "karate")


def riders(**options):
    agents = scenarios.network(**options).agents
    return {name: repr(agent.policy) for name, agent in agents.items() if agent.role == "rider"}


def test_riders_sit_where_told_and_suit_their_edges():
    assert riders(riders=2, where="hubs") == dict.fromkeys([0, 33], "Greedy(listen=True)")
    assert riders(riders=1, where="leaves", sees="actions") == {11: "CountGreedy()"}
    assert riders(where="5+7", sees="rewards") == dict.fromkeys([5, 7], "Greedy()")
    assert len(riders(riders=0.5)) == 17
    with refused("Did you mean 'star'"):
        scenarios.network(graph="starr")
    with refused("Did you mean 'hubs'"):
        scenarios.network(where="hub")


def test_centrality_on_a_star():
    result = fr.run(scenarios.network(graph="star", **FIXED), reps=3)
    table = analysis.with_centrality(result).set_index("agent")
    assert table.degree.tolist() == [4, 1, 1, 1, 1]
    assert table.betweenness.tolist() == [1, 0, 0, 0, 0]
    expected = result.regret.query("t == 30").groupby("agent").regret.mean()
    assert table.regret.tolist() == pytest.approx(expected.tolist())


def test_a_cell_is_the_plain_run(serial):
    plain = fr.run(scenarios.network(graph="ring", sees="actions", **FIXED), reps=4).regret
    cell = serial.regret.query("param_graph == 'ring' and param_sees == 'actions'")
    pd.testing.assert_frame_equal(cell[plain.columns].reset_index(drop=True), plain)
    assert len(analysis.summary(serial)) == len(analysis.with_centrality(serial)) * 2 / 5 == 8


def test_compare_takes_the_interval_of_paired_differences(serial):
    rows = serial.regret.query("t == 30 and role == 'rider' and param_graph == 'ring'")
    table = rows.pivot_table("regret", "rep", "param_sees")
    differences = table["actions+rewards"] - table["actions"]
    mean, unseen = differences.mean(), (1 - 0.025**0.25) * np.diff(np.sort(table.T)).max()
    expected = mean + np.hypot(np.subtract(halls_interval(differences), mean), unseen) * [-1, 1]
    found = analysis.compare(serial, "sees").set_index(["param_graph", "role"])
    assert found.loc["ring", "rider"][["low", "high"]].tolist() == pytest.approx(expected)
    assert found.loc["ring", "explorer"].high == 0  # they see nothing, and share their luck


@pytest.mark.filterwarnings("ignore:.*No policy uses any edge")
def test_instances_have_their_own_luck_and_are_the_unit():
    fixed = FIXED | {"riders": 0}
    with pytest.warns(fr.ScenarioWarning, match="instance has no effect"):
        result = analysis.sweep(
            scenarios.network, {"graph": ["ring"]}, fixed=fixed, instances=5, reps=3
        )
    towns = result.regret.query("t == 30").groupby("param_instance").regret.mean()
    assert towns.nunique() == 5
    row = analysis.summary(result).iloc[0]
    assert [row["mean"], row.se] == pytest.approx([towns.mean(), towns.sem()])
    assert (row.instances, row.reps) == (5, 3)


def test_growth_over_instances_uses_every_replication():
    fixed = FIXED | {"graph": "ring", "horizon": 100}
    result = analysis.sweep(scenarios.network, {}, fixed=fixed, instances=3, reps=4)
    paid = result.regret.query("role == 'explorer'").groupby("t").regret.mean()
    slope = analysis.growth(result, by="role").set_index("role").slope["explorer"]
    assert slope == pytest.approx((paid[100] - paid[10]) / math.log(10))


def test_a_full_disk_stops_it_and_the_same_call_goes_on(serial, tmp_path, monkeypatch):
    def full(*args, **options):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, refused("No space left"):
        patch.setattr(pd.DataFrame, "to_parquet", full)
        sweep(out=tmp_path)
    with refused("unfinished"):
        fr.load(tmp_path)
    with refused("differs in seed"):
        sweep(out=tmp_path, seed=1)
    with monkeypatch.context() as patch:
        patch.setattr("freeriding.engines.ledger.Ledger.stop", pytest.fail)  # All is saved.
        assert_same(sweep(out=tmp_path), serial)
        assert_same(sweep(out=tmp_path), serial)
    assert all(analysis.rerun(tmp_path).values())


def test_another_input_file_or_edited_code_is_another_experiment(tmp_path):
    (file := tmp_path / "g.csv").write_text("a,b\nb,c\n")
    options = {"fixed": {"graph": file, "horizon": 5}, "reps": 1, "out": tmp_path / "a"}
    analysis.sweep(scenarios.network, {"delay": [0, 1]}, **options)
    file.write_text("a,b\na,c\n")
    with refused("differs in an input file"):
        analysis.sweep(scenarios.network, {"delay": [0, 1]}, **options)
    with refused("has changed"):
        analysis.rerun(tmp_path / "a")

    class Mine(fr.Policy):
        def choose(self, turn, rng):
            return arm

    def town(horizon):
        return fr.Scenario(fr.Bernoulli([0, 1]), {"ann": Mine()}, horizon=horizon)

    arm = 0
    analysis.sweep(town, {"horizon": [2, 3]}, out=tmp_path / "b")
    arm = 1
    with refused("code or data"):
        analysis.sweep(town, {"horizon": [2, 3]}, out=tmp_path / "b")


def test_an_error_names_its_cell():
    grid = {"explorer": ["Fixed(0)", "Fixed(99)"]}
    with ThreadPoolExecutor(2) as pool, refused(r"In the cell explorer=Fixed\(arm=99\)"):
        analysis.sweep(scenarios.network, grid, fixed=FIXED, reps=1, executor=pool)


def test_graphs_as_objects_with_names_of_different_types(tmp_path):
    graphs = {"numbers": nx.path_graph(3), "text": nx.path_graph("012")}
    with pytest.warns(fr.ScenarioWarning, match="graph had no effect between the values numbers"):
        result = analysis.sweep(
            scenarios.network, {"graph": graphs}, fixed={"horizon": 5}, out=tmp_path
        )
    assert_same(fr.load(tmp_path), result)
    with refused("Python object"):
        analysis.rerun(tmp_path)


def test_a_cell_is_found_by_what_the_grid_was_given(tmp_path):
    graph, policy = nx.path_graph(4), fr.UCB(alpha=2)
    grid = {
        "graph": {"round": "ring", "mine": graph},
        "explorer": ["UCB(alpha=1)", policy],
        "sees": ["actions", ("actions", "rewards")],
        "delay": [None, "2"],
    }
    analysis.sweep(scenarios.network, grid, fixed={"horizon": 50}, reps=1, out=tmp_path)
    result = fr.load(tmp_path)
    assert (type(result), result.varied) == (fr.Sweep, list(grid))
    for values in (
        {"graph": graph, "explorer": policy, "sees": ("actions", "rewards"), "delay": "2"},
        {"graph": "mine", "explorer": "UCB(alpha=2.0)", "sees": "actions+rewards", "delay": 2},
        {"graph": "ring", "explorer": "UCB(alpha=1)", "sees": "actions", "delay": None},
    ):
        made = values | {"graph": graph} if values["graph"] == "mine" else values
        plain = fr.run(scenarios.network(horizon=50, **made), reps=1)
        assert_same(analysis.cell(result, **values), plain)
    found = analysis.compare(result, "explorer", baseline=policy)
    assert set(found.baseline) == {"UCB(alpha=2.0)"}
    with refused("Unknown value of delay 3"):
        analysis.cell(result, delay=3)


def test_rerun_notices_a_table_that_differs(command):
    command("run", "figure1", "--set", "horizon=20", "--reps", 9, "--out", "a")
    assert command("rerun", "a") == (0, "The tables match: regret, agents, arms, edges.\n")
    result = fr.load("a")
    result.regret.loc[3, "regret"] += 1e-12
    assert command("rerun", result.save("b")) == (
        1,
        "These tables differ from the saved ones: regret.\n",
    )

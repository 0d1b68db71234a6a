"""Result folders, summaries and the regret plot."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import COINS, alone, assert_same, halls_interval, pair, refused

import freeriding as fr
from freeriding import analysis


@pytest.fixture(scope="module")
def result():
    town = pair(fr.UCB(), fr.CountGreedy())
    graph = town.graph.copy()
    graph.add_node("cat")
    return fr.run(town.replace(agents={**town.agents, "cat": fr.UCB()}, graph=graph), reps=8)


@pytest.mark.parametrize(
    "names", [["007", "NA", "é"], [3, 1, 2], [7, "007", 2.5], [(0, 1), (1, 0), (np.int64(2), "x")]]
)
def test_a_saved_result_opens_whole(names, tmp_path):
    arms = fr.Bernoulli([0.2, 0.5, 0.8], names=names)
    agents = dict.fromkeys(names, fr.UCB(listen=True))
    town = fr.Scenario(arms, agents, nx.path_graph(names), horizon=9, notes="A note.")
    result = fr.run(town, reps=2, trace=True, hindsight=True)
    assert set(result.regret.agent) == set(result.arms.arm) == set(names)
    loaded = fr.load(result.save(tmp_path / "new" / "run"))
    assert_same(result, loaded)
    assert loaded.manifest == result.manifest


def test_a_result_without_edges_opens(tmp_path):
    result = fr.run(alone(fr.UCB()), reps=1)
    assert_same(result, fr.load(result.save(tmp_path)))


def test_nothing_is_overwritten(result, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    for taken in tmp_path, tmp_path / "thesis.tex":
        with refused("never overwritten"):
            result.save(taken)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["years of work"]


def test_a_full_disk_leaves_nothing(result, tmp_path, monkeypatch):
    def full(self, path, **options):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", full)
    with refused("No space left"):
        result.save(tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_damaged_or_newer_folder_is_refused(result, tmp_path):
    with refused("no manifest.json"):
        fr.load(tmp_path)
    folder = result.save(tmp_path / "run")
    (folder / "arms.parquet").write_text("cut short")
    with refused("damaged"):
        fr.load(folder)
    (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with refused("Upgrade"):
        fr.load(folder)


def test_a_roles_interval_is_over_replications(result):
    rows = result.regret.query("t == 100 and role == 'explorer'")
    samples = rows.pivot(index="rep", columns="agent", values="regret").mean(axis=1)
    low, high = halls_interval(samples, 0.9)
    row = analysis.summary(result, level=0.9).set_index("role").loc["explorer"]
    assert [row["mean"], row.low, row.high, row.reps] == pytest.approx(
        [samples.mean(), low, high, 8]
    )


def test_summary_by_agent_and_round(result):
    table = analysis.summary(result, by="agent", t=[10, 100], value="pulls")
    assert table[["agent", "mean"]].values.tolist() == [
        [name, t] for name in ("ann", "bob", "cat") for t in (10, 100)
    ]
    with refused("nearest is 50"):
        analysis.summary(result, t=51)


def test_one_replication_has_no_interval():
    assert analysis.summary(fr.run(alone(fr.UCB()), reps=1)).low.isna().all()


def test_the_plot_draws_the_means_and_keeps_names_as_text():
    roles = {"a": "$x_{1$", "b": "_hidden"}
    agents = {name: fr.Agent(fr.Fixed(0), role=role) for name, role in roles.items()}
    ax = analysis.plot_regret(fr.run(fr.Scenario(COINS, agents, horizon=10), reps=2))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"\$x_{1\$", "_hidden"]
    assert ax.lines[0].get_ydata() == pytest.approx(0.6 * ax.lines[0].get_xdata())


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("formats/*")))
def test_folders_of_every_released_format_open(folder):
    """These were saved once, and must never be saved again."""
    run, sweep = fr.load(folder / "run"), fr.load(folder / "sweep")
    assert run.pulls[["agent", "t", "arm", "reward"]].values.tolist() == [
        *([7, t, "bad", 0] for t in (1, 2)),
        *(["bob", t, (0, 1), 1] for t in (1, 2)),
    ]
    assert run.regret.hindsight_regret.tolist() == [1, 2, 0, 0]
    assert analysis.summary(sweep, value="pulls")["mean"].tolist() == [1, 1, 2, 2]

"""Every answer is a result folder."""

import html
from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_same, refused

import freeriding as fr
from freeriding import analysis, scenarios

TOWN = """
import networkx as nx, freeriding as fr

class Slow(fr.Policy):
    def __init__(self, pulls=4):
        self.pulls = pulls

    def choose(self, turn, rng):
        return int(turn.n > self.pulls)

def scenario():
    agents = {"<b>": fr.Fixed(1), (0, 1): fr.CountGreedy()}
    return fr.Scenario(fr.Discrete([[0], [1]]), agents, nx.complete_graph(agents), horizon=10)
"""
SMALL = "--set horizon=6 --reps 2 --engine events --jobs 1"


@pytest.mark.parametrize(
    ("words", "files", "said"),
    [
        ("burden yelp --set diners=5 --instances 2", "lorenz.png burden.csv", "The free ride"),
        ("game yelp --set diners=5", "game.png remedies.csv", "Price of anarchy"),
        ("advise yelp --set diners=5 --explorers 2", "advice.png rules.csv", "rules of thumb"),
        ("advise network --cut-edges 1 --mutual --candidate 9:2", "advice.csv", "rules of thumb"),
        ("value yelp --set diners=5", "value.csv", "Stars lost"),
        ("value ads --set rivals=2", "value.csv", "Clicks gained"),
    ],
)
def test_a_question_is_loaded_reported_exported_and_rerun(command, words, files, said):
    code, text = command(*words.split(), *SMALL.split(), "--out", "a")
    assert (code, said in text) == (0, True), text
    assert all(Path("a", file).exists() for file in files.split())
    answer = fr.load("a")
    assert type(answer) is fr.Answer
    assert_same(fr.load(answer.save("b")), answer)
    assert [command(then, "a")[0] for then in ("report", "export")] == [0, 0]
    assert command("rerun", "a", "--engine", "events", "--jobs", 1)[0] == 0
    assert said in Path("a/report.html").read_text("utf-8")
    for name, table in answer.tables.items():
        assert list(pd.read_csv(f"a/csv/{name}.csv")) == list(table)
    with refused("not this Answer"):
        analysis.summary(answer)


def test_the_files_own_policies_can_be_named_and_rerun(command):
    Path("town.py").write_text(TOWN)
    assert (
        command("game", "town.py", "--explore", "Slow(pulls=3)", "--reps", 2, "--out", "a")[0] == 0
    )
    assert set(fr.load("a").payoffs.query("strategy == 'explore'").regret) == {3}
    assert command("burden", "town.py", "--alone", "Slow", "--reps", 2, "--out", "b")[0] == 0
    flows = fr.load("b").contributions
    assert flows.set_index("agent").gain["<b>"] == 4
    assert analysis.by_role(flows).equals(fr.load("b").roles)
    for folder in "ab":
        assert "--scenario FILE" in command("rerun", folder)[1]
        assert command("rerun", folder, "--scenario", "town.py")[0] == 0
        page = analysis.report(fr.load(folder), "report.html").read_text("utf-8")
        assert ("<b>" in page, html.escape("<b>") in page) == (False, True)


def test_rerun_notices_an_answer_that_differs_and_takes_no_options_from_a_folder(command):
    command("game", "yelp", "--set", "diners=5", *SMALL.split(), "--no-remedies", "--out", "a")
    answer = fr.load("a")
    answer.payoffs.loc[0, "regret"] += 1e-9
    assert [name for name, same in analysis.rerun(answer.save("b")).items() if not same] == [
        "payoffs"
    ]
    with refused("already holds a result"):
        analysis.rerun("b", out="b")
    answer.manifest["arguments"]["out"] = "'elsewhere'"
    with refused("Unknown argument of game 'out'"):
        analysis.rerun(answer.save("c"))


def test_a_saved_game_opens():
    """This folder was saved once, and must never be saved again."""
    answer = fr.load(Path(__file__).parent / "formats/2/game")
    assert answer.profiles.total.tolist()[-1] == 2 * 4
    assert (answer.question, list(answer.tables)[-1]) == ("game", "remedies")


def test_remedies_keep_their_own_level_and_none_of_the_users_edits(tmp_path):
    game = analysis.game(scenarios.yelp(diners=3, riders=1, horizon=20), reps=4)
    totals = game.profiles.total.tolist()
    game.profiles["total"] = 0.0
    analysis.remedies(game, level=0.5, out=tmp_path / "a")
    assert fr.load(tmp_path / "a").profiles.total.tolist() == totals
    page = analysis.report(fr.load(tmp_path / "a"), tmp_path / "a.html").read_text("utf-8")
    assert (page.count("50% interval"), page.count("95% interval") > 2) == (2, True)

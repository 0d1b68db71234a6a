"""The explorer, through its server. `test_explorer_in_a_browser.py` tries the page itself."""

import io
import random
import threading

import networkx as nx
import pandas as pd
import pytest
from exploring import TOKEN, Visitor
from helpers import assert_same, links, refused, shared

import freeriding as fr
from freeriding import analysis
from freeriding.cli.explorer import figures
from freeriding.cli.explorer.worker import Worker

pytestmark = pytest.mark.filterwarnings("ignore::freeriding.ScenarioWarning")  # as `explore` does
SMALL = {"means": "0.2+0.5+0.8", "horizon": 40}
OWN = """
import freeriding as fr

class Fixed(fr.Policy):
    def __init__(self, arm=0, breaks=0):
        self.arm, self.breaks = arm, breaks

    def choose(self, turn, rng):
        return 99 if self.breaks else self.arm

def scenario(horizon: int = 10, breaks: int = 0):
    agents = {"ann": Fixed(0, breaks), "bob": Fixed(1)}
    return fr.Scenario(fr.Bernoulli([0.2, 0.5, 0.8]), agents, horizon=horizon)
"""


@pytest.fixture(autouse=True)
def few_replications(monkeypatch):
    monkeypatch.setattr(figures, "STAGES", (10,))


@pytest.fixture
def visitor(tmp_path):
    return Visitor(tmp_path, **SMALL).wait()


@pytest.fixture
def own(tmp_path):
    """Each agent pulls one arm for ever, so its regret is known: 0.6 and 0.3 a round."""
    (tmp_path / "own.py").write_text(OWN)
    return Visitor(tmp_path, tmp_path / "own.py").wait()


def assert_repeats(visitor):
    town = fr.scenarios.find(visitor.download("town"))()
    assert_same(visitor.figures.result, fr.run(town, reps=10, seed=visitor.session.player.seed))


def test_the_page_shows_the_known_regrets_and_their_change(own):
    assert "loses 4.5 units of reward, on average; ann loses the most, 6" in own.text("sentence")
    assert not own.do("set_agent", "ann", policy="Fixed(arm=2)", share="1")
    changes = own.figures.changes
    assert (changes["ann"].mean, changes["bob"].mean) == pytest.approx((-6, 0))
    assert "the whole town -6" in own.text("changes")
    assert_repeats(own)
    own.do("pin")
    assert own.figures.change is None


def test_the_command_on_the_page_gives_its_numbers(command, tmp_path):
    visitor = Visitor(tmp_path, seed=5, **SMALL)
    assert not visitor.do("link", "eve", "ann")
    visitor.download("town")
    assert (
        command(*visitor.text("notes").split("run freeriding ")[1].split(), "--out", "run")[0] == 0
    )
    assert_same(fr.load("run"), visitor.figures.result)
    visitor.download("tables")
    assert_same(fr.load("result"), fr.load("run"))
    change = pd.read_csv("change-by-agent.csv", index_col="agent")["mean"]
    assert change.to_dict() == pytest.approx(
        {k: v.mean for k, v in visitor.figures.changes.items()}
    )
    assert "eve" in visitor.download("report").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "settings"), [("lunch", SMALL), ("yelp", {"diners": 5, "riders": 2, "horizon": 20})]
)
def test_any_edits_can_be_downloaded_and_undone(tmp_path, name, settings):
    visitor, rng = Visitor(tmp_path, name, **settings), random.Random(name)
    first = visitor.figures.result
    for step in range(16):
        graph, agent = visitor.session.draft.graph, rng.choice(list(visitor.town.agents))
        edge = rng.choice(list(graph.edges))
        one_way = [pair for pair in graph.edges if pair[::-1] not in graph.edges]
        new = rng.choice([pair for pair in sorted(nx.non_edges(graph)) if pair[0] != "site"])
        action, names, values = [
            ("link", new, {}),
            ("set_terms", edge, {"sees": ["actions", "rewards"], "delay": step}),
            ("set_role", [agent], {"role": rng.choice(["explorer", "rider"])}),
            ("add_agent", [], {"name": f"new{step}", "like": agent}),
            ("reverse", rng.choice(one_way), {}),
            ("set_agent", [agent], {"policy": rng.choice(["UCB", "Greedy"]), "share": 0.5}),
            ("unlink", edge, {}),
            ("remove_agent", [agent], {}),
        ][step % 8]
        assert not visitor.do(action, *names, **values)
        if step % 4 == 3:
            assert_repeats(visitor)
    last = visitor.figures.result
    for action, expected in ("undo", first), ("redo", last):
        for _ in range(16):
            visitor.do(action)
        assert_same(visitor.figures.result, expected)


def test_each_control_does_what_it_says(visitor):
    visitor.do("reverse", "dan", "bob")
    visitor.do("unlink", "cat", "bob")
    visitor.do("set_terms", "cat", "ann", sees=["actions"], delay="3")
    visitor.do("link", "eve", "ann")  # The commonest terms are not enough for it.
    assert links(visitor.town.graph) == {"bob>dan", "cat>ann", "eve>ann"}
    assert visitor.town.graph.edges["cat", "ann"] == {"sees": "actions", "delay": 3}
    visitor.do("set_agent", "dan", policy="UCB(alpha=1)", share="1")
    visitor.do("set_role", "ann", role="rider")
    roles = {name: agent.role for name, agent in visitor.town.agents.items()}
    assert [name for name, role in roles.items() if role == "explorer"] == ["bob", "dan"]


def test_a_new_edge_shows_what_its_observer_needs(tmp_path):
    visitor = Visitor(tmp_path, sees="actions", **SMALL)
    visitor.do("set_agent", "ann", policy="UCB(listen=True)", share="1")
    assert not visitor.do("link", "ann", "bob")
    assert fr.shows(visitor.town.graph.edges["ann", "bob"]) == {"actions", "rewards"}


def test_parameters_reach_the_edges_that_were_drawn(visitor):
    visitor.do("link", "eve", "cat")
    assert not visitor.set(delay=20, sees="actions", share=0)
    assert visitor.town.graph.edges["eve", "cat"] == {"sees": "actions", "delay": 20}
    assert visitor.text("warnings").startswith("Before your edits: share has no effect")
    assert "has delay not set, sees not set, share not set, no edits" in visitor.wait().text(
        "figures"
    )
    visitor.do("open_scenario", scenario="lunch")
    assert (visitor.town.horizon, len(visitor.town.graph.edges)) == (40, 3)
    assert visitor.figures.change is None


def test_a_policy_that_was_set_is_kept(visitor):
    visitor.do("set_agent", "eve", policy="Greedy()", share="1")
    visitor.do("link", "eve", "ann")
    assert visitor.figures.changes["eve"].mean == 0


def test_a_download_finds_a_default_file_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(
        "from pathlib import Path\nimport freeriding as fr\n"
        "def scenario(graph: Path = Path('g.csv')):\n"
        "    return fr.scenarios.lunch(graph=graph, horizon=5)\n"
    )
    for folder, edges in ("here", "1,2\n2,3"), ("there", "1,2"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "g.csv").write_text(edges)
    monkeypatch.chdir(tmp_path / "here")
    file = Visitor(tmp_path, tmp_path / "own.py").download("town")
    monkeypatch.chdir(tmp_path / "there")
    assert len(fr.scenarios.find(file)().agents) == 3


def test_nodes_and_colours_stay_put(visitor):
    canvas = visitor.session.draft.canvas
    before = {name: tuple(place) for name, place in canvas.places.items()}, canvas.top
    visitor.do("link", "eve", "ann")
    visitor.set(horizon=400)
    assert visitor.figures.highest > before[1]
    canvas = visitor.session.draft.canvas
    assert ({name: tuple(place) for name, place in canvas.places.items()}, canvas.top) == before
    assert ("eve", "ann") in visitor.town.graph.edges


def test_a_town_of_another_kind_has_its_own_baseline(visitor):
    first = visitor.session.draft
    visitor.do("link", "eve", "ann")
    visitor.set(horizon=20)
    assert visitor.figures.change is None
    visitor.do("undo")
    assert visitor.figures.baseline is first
    assert visitor.figures.changes["eve"].mean != 0


def test_an_old_answer_is_never_shown_as_current(visitor):
    with visitor.session.changed:  # The run cannot hand in its answer while this is held.
        visitor.do("link", "eve", "ann")
        assert 'id="sentence" data-part data-answer class="stale"' in visitor.get().text
        assert "Running" in visitor.text("state")
        assert visitor.get("download/tables").status_code == 409
    assert 'class="stale"' not in visitor.wait().get().text


def test_a_new_job_cancels_the_one_before():
    worker, done, began, finished = Worker(), [], threading.Event(), threading.Event()

    def endless(check):
        began.set()
        while not finished.wait(0.001):
            check(0)
        done.append("first")

    worker.start(endless)
    assert began.wait(60)
    worker.start(lambda check: (done.append("second"), finished.set()))
    assert finished.wait(60)
    assert done == ["second"]


def test_more_replications_follow_the_first_answer(visitor, monkeypatch):
    monkeypatch.setattr(figures, "STAGES", (2, 5, 10))
    monkeypatch.setattr(figures, "FIRST_WORK", 0)
    draft = visitor.session.draft
    stages = list(figures.Player(0, 1).stages(draft, draft, lambda done: None))
    assert [(each.reps, each.is_last) for each in stages] == [(2, False), (5, False), (10, True)]
    assert_same(stages[-1].result, visitor.figures.result)


def test_advice_is_marked_and_followed(tmp_path):
    visitor = Visitor(tmp_path, **SMALL | {"horizon": 200})
    town = visitor.town
    visitor.do("advise", kind="add_edges", steps="1", goal="total")
    assert "eve observes" in visitor.wait().text("advice")  # Only eve watches nobody.
    assert visitor.text("advised") == "1. add"
    assert not visitor.do("follow")
    followed = analysis.what_to_change(town, add_edges=1).followed()
    assert_same(visitor.figures.result, fr.run(followed, reps=10))


def test_an_uploaded_graph_and_roster_travel_with_the_download(visitor, tmp_path):
    graph = "../x.csv", "source;target\nZoë;Al\nAl;Bo\n".encode("cp1252")
    roster = "cast.csv", b"name,role\nAl,explorer\nBo,explorer\nZo\xc3\xab,rider\n"
    assert not visitor.set({"graph": graph, "roster": roster}, directed="true")
    assert links(visitor.town.graph) == {"Zoë>Al", "Al>Bo"}
    assert visitor.town.agents["Zoë"].role == "rider"
    assert "3 nodes and 2 links" in visitor.text("warnings")
    assert not visitor.do("link", "Zoë", "Bo")
    visitor.folder = tmp_path / "elsewhere"
    assert_repeats(visitor)


def test_a_real_graph(visitor):
    file = shared("graphs/miserables.json")
    assert not visitor.set({"graph": (file.name, file.read_bytes())}, horizon=3)
    assert (len(visitor.figures.agents), len(visitor.town.graph.edges)) == (77, 254)
    assert "Valjean" in visitor.text("names")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"horizon": "soon"}, "horizon must be a whole number"),
        (
            {"horizon": 10**8},
            "run lunch --set means=0.2+0.5+0.8 --set horizon=100000000",
        ),
        ({"graph": "ring", "agents": 10**7}, "takes up to 300 agents"),
        ({"graph": "complete", "agents": 100}, "up to 5,000 edges, and this town has 9,900"),
        ({"graph": __file__}, "Unknown graph"),  # The page can name no file on the disk.
        ({"explorer": "__import__('os').getpid()"}, "Unknown policy"),
        ({"files": {"graph": ("empty.csv", b"")}}, "empty.csv"),
    ],
)
def test_a_refusal_is_in_words_and_keeps_the_town(visitor, settings, words):
    before = visitor.session.draft
    message = visitor.set(**settings)
    assert words in message
    assert str(visitor.folder) not in message
    assert visitor.session.draft is before


def test_a_town_that_fails_as_it_runs_gives_way_to_the_last_good_one(own):
    own.set(breaks=1, horizon=20)
    assert own.figures.agents["ann"].mean == pytest.approx(6)
    assert "The town is as it was" in own.text("message-graph")
    own.set(horizon=20)  # The failed town must not have become this one's baseline.
    assert own.figures.agents["ann"].mean == pytest.approx(12)


def test_too_large_a_town_is_refused_at_the_start(tmp_path):
    with refused("use freeriding run yelp --set diners=5000"):
        Visitor(tmp_path, "yelp", diners=5000)


def test_only_the_whole_address_on_this_machine_is_answered(visitor):
    assert visitor.get().status_code == 200
    for path in "/", f"/{TOKEN}x/", "/static/explorer.js":
        assert visitor.client.get(path).status_code == 403
    assert visitor.client.post("/do/undo").status_code == 403
    assert visitor.get(headers={"Host": "example.invalid"}).status_code == 400
    large = {"file-graph": (io.BytesIO(bytes(11 * 10**6)), "g.csv")}
    assert "10 MB" in visitor.client.post(f"/{TOKEN}/do/set_parameters", data=large).text


def test_the_page_runs_no_file(visitor, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    (tmp_path / "own.py").write_text(code)
    visitor.set({"graph": ("own.py", code.encode())})
    assert "Unknown scenario" in visitor.do("open_scenario", scenario=str(tmp_path / "own.py"))
    assert "Unknown action" in visitor.do("__init__")
    assert not (tmp_path / "ran").exists()


def test_a_name_stays_text(visitor):
    name = """<b>'"\\{{ 7*7 }}"""
    assert not visitor.do("add_agent", name=name, like="eve")
    assert not visitor.do("link", name, "ann")
    assert name in visitor.wait().text("agents")
    assert "<b>'" not in visitor.get().text
    assert_repeats(visitor)


def test_the_command_says_how_to_get_its_extra(command, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    code, printed = command("explore")
    assert (code, "pip install '.[explore]'" in printed) == (1, True)

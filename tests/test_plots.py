"""What the plots show, and that their words can be read. Fixed arms make the regrets exact."""

import itertools
import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, refused
from matplotlib.text import Text

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.analysis.presentation.plots import excerpt, fonts, style
from freeriding.analysis.presentation.plots.layout import layout

ARMS = fr.Bernoulli([0.1, 0.88, 0.89, 0.9])


def town(cast, graph=None, arms=ARMS, **options):
    """`cast` gives each agent's role, and the arm that it always pulls."""
    agents = {name: fr.Agent(fr.Fixed(arm), role=role) for name, (role, arm) in cast.items()}
    return fr.Scenario(arms, agents, graph, horizon=10, unit="stars", **options)


def run(*args, trace=False, **options):
    return fr.run(town(*args, **options), reps=2, trace=trace, engine="events", warn=False)


def words(ax):
    return [text.get_text() for text in ax.figure.findobj(Text) if text.get_visible()]


def legend(ax):
    (key,) = ax.figure.legends or [ax.get_legend()]
    return dict(zip([text.get_text() for text in key.texts], key.legend_handles, strict=True))


@pytest.fixture(scope="module")
def stubborn():
    graph = nx.DiGraph([("cat", "ann", {"delay": 3}), ("bob", "ann", {"sees": {"actions"}})])
    return run({"cat": ("rider", 2), "bob": ("mule", 0), "ann": ("explorer", 1)}, graph)


@pytest.fixture(scope="module")
def swept():
    def scenario(arm=0, file=""):
        return town({"ann": ("explorer", 1 if "/x/" in file else 2), "bob": ("rider", int(arm))})

    files = [f"a/long/folder/{middle}/that/has/the/same/end.csv" for middle in "xy"]
    grid = {"arm": [0.0, 2.0, 3.0], "file": files}
    return analysis.sweep(scenario, grid, reps=2, engine="events", jobs=1)


def test_a_stubborn_role_gets_a_log_scale_that_the_axis_names(stubborn):
    ax = analysis.plot_regret(stubborn)
    assert (ax.get_yscale(), ax.get_xlabel()) == ("log", "round (log scale)")
    assert "stars, log scale" in ax.get_ylabel()
    assert ax.get_ylim()[0] < 0.1 < 8 < ax.get_ylim()[1]
    assert analysis.plot_regret(stubborn, log_y=False).get_yscale() == "linear"


def test_a_filter_leaves_the_other_roles_as_they_looked(stubborn):
    whole = legend(analysis.plot_regret(stubborn))
    ax = analysis.plot_regret(stubborn, only={"role": ["rider", "mule"]})
    assert list(whole) == ["explorer", "rider", "mule"]
    assert [line.get_ydata()[-1] for line in ax.lines] == pytest.approx([0.1, 8])
    assert [line.get_color() for line in ax.lines] == list(style.COLOURS[1:3])
    assert [line.get_color() for line in whole.values()] == list(style.COLOURS[:3])
    with refused("Did you mean 'rider'"):
        analysis.plot_regret(stubborn, only={"role": "ridr"})


def test_facets_share_out_the_cells_and_name_their_parameter(swept):
    ax = analysis.plot_regret(swept, facet="arm", only={"role": "rider", "arm": [0, 2]})
    ends = {panel.get_title(): panel.lines[0].get_ydata()[-1] for panel in ax.figure.axes}
    assert ends == pytest.approx({"arm=0": 8, "arm=2": 0.1})
    assert len(legend(ax)) == 2  # The files' names are alike once they are shortened.


def test_a_long_legend_stays_on_the_page_and_off_the_plot(swept):
    ax = analysis.plot_regret(swept)
    ax.figure.draw_without_rendering()
    box = ax.figure.legends[0].get_window_extent()
    assert len(legend(ax)) == 6
    assert ax.figure.bbox.count_contains(box.corners()) == 4
    assert not any(box.overlaps(panel.get_tightbbox()) for panel in ax.figure.axes)


def test_a_sweep_is_drawn_by_any_grouping(swept):
    ax = analysis.plot_sweep(swept, by="town")
    assert ax.lines[0].get_ydata() == pytest.approx([8.2, 0.3, 0.2])
    assert (ax.get_title(), ax.get_xlabel()) == ("Regret after 10 rounds", "arm")
    with refused("facet"):
        analysis.plot_sweep(swept, facet="arm")


def test_the_graph_explains_its_shapes_delays_and_arrows(stubborn):
    ax = analysis.plot_graph(stubborn)
    key = legend(ax)
    assert [key[role].get_marker() for role in ("explorer", "rider", "mule")] == list("osD")
    assert {"sees actions", "sees everything, 3 rounds late"} < set(key)
    assert any("from the observer" in text for text in words(ax))


def test_names_in_a_graph_cover_neither_each_other_nor_a_node():
    graph = nx.florentine_families_graph()
    ax = analysis.plot_graph(run({n: (f"role {i % 7}", 0) for i, n in enumerate(graph)}, graph))
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(text) for text in ax.texts if text.get_text() in graph]
    nodes = np.concatenate([dots.get_offsets() for dots in ax.collections[:7]])
    assert len(boxes) == len(nodes) == 15
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert not any(box.count_contains(ax.transData.transform(nodes)) for box in boxes)
    assert len({legend(ax)[f"role {i}"].get_marker() for i in range(7)}) == 7


def test_loners_do_not_squash_the_graph():
    graph = nx.karate_club_graph()
    graph.add_nodes_from(["ann", "bob"])
    xy = np.array(list(layout(graph).values()))
    assert (np.ptp(xy[:34], axis=0) > 0.75 * np.ptp(xy, axis=0)).all()


def test_a_huge_graph_is_cut_down_around_its_hub():
    graph = nx.disjoint_union(nx.path_graph(6), nx.star_graph(4))
    result = run(dict.fromkeys(graph, ("explorer", 0)), graph)
    agents, edges = excerpt.around_the_hub(result.agents, result.edges, 5)
    assert (set(agents.agent), len(edges)) == ({6, 7, 8, 9, 10}, 8)


def test_any_script_is_drawn_without_a_warning(caplog):
    """No font has the last code point of Unicode, and some machines have none for Chinese."""
    names = ["张伟", "tab\there", "x\U0010ffff"]
    result = run({name: (name, 0) for name in names}, nx.path_graph(names), trace=True)
    for plot in analysis.plot_graph, analysis.plot_pulls:
        ax = plot(result)
        ax.figure.draw_without_rendering()
        assert {fonts.legible("张伟"), r"tab\there", r"x\U0010ffff"} < set(words(ax))
    assert fonts.legible("Zoë, Ζωή") == "Zoë, Ζωή"
    assert not caplog.records


def test_contributions_are_named():
    scenario = town({"ann": ("explorer", 2)}, arms=COINS)
    agents = {**scenario.agents, "bob": fr.CountGreedy()}
    scenario = scenario.replace(agents=agents, graph=nx.DiGraph([("bob", "ann")]))
    ax = analysis.plot_contributions(analysis.who_pays(scenario, reps=3, engine="events", jobs=1))
    assert {"ann", "bob", "regret it saves others (stars)"} < set(words(ax))


def test_the_games_legend_names_every_line():
    ax = analysis.plot_game(fr.load(Path(__file__).parent / "formats/2/game"))
    assert list(legend(ax)) == ["explorer", "rider", "equilibrium", "best for\nthe town"]


def test_the_gallery_has_a_command_and_a_small_picture_for_every_scenario():
    script = runpy.run_path(str(Path(__file__).parents[1] / "docs/gallery/draw.py"))
    entries = script["ENTRY"].findall(script["PAGE"].read_text("utf-8"))
    assert sorted(command.split()[1] for command, _ in entries) == sorted(scenarios.NAMED)
    assert all((script["PAGE"].parent / link).stat().st_size < 32_000 for _, link in entries)

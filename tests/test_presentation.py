"""Plots, the report, exports and notebooks. Awkward names must stay text in all of them."""

import html
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import networkx as nx
import pandas as pd
import pytest
from helpers import COINS, assert_same, refused

import freeriding as fr
from freeriding import analysis, scenarios

NAMES = ["<b>bold</b>", "$x_{1$", "=1+1", "</script><img src=x onerror=alert(1)>"]


@pytest.fixture(scope="module")
def awkward():
    arms = [1, 0, 2, 2]
    agents = {n: fr.Agent(fr.Fixed(arm), role=n) for n, arm in zip(NAMES, arms, strict=True)}
    town = fr.Scenario(COINS, agents, nx.path_graph(NAMES), horizon=20, notes="<i>note</i>")
    return town, fr.run(town, reps=3, trace=True, warn=False)


@pytest.fixture(scope="module")
def swept():
    grid = {"delay": [0, 2.5, 9], "sees": ["actions", "actions+rewards"]}
    fixed = {"graph": "ring", "agents": 5, "horizon": 20, "explorer": "UCB(alpha=1)"}
    return analysis.sweep(scenarios.network, grid, fixed=fixed, reps=3, seed=4)


def drawn(ax):
    analysis.save_plot(ax, io.BytesIO())
    return ax


def test_the_graph_is_coloured_by_regret(awkward):
    ax = drawn(analysis.plot_graph(awkward[1]))
    regrets = sorted(dots.get_array()[0] for dots in ax.collections[:4])
    assert regrets == pytest.approx([0, 0, 6, 12])


def test_the_picture_of_pulls_holds_their_gaps(awkward):
    ax = drawn(analysis.plot_pulls(awkward[1]))
    assert ax.images[0].get_array().mean(axis=1).tolist() == pytest.approx([0.6, 0, 0.3, 0])


def test_a_sweep_as_lines_and_as_a_map(swept):
    means = analysis.summary(swept).query("role == 'rider'")["mean"].to_numpy().reshape(3, 2)
    # A plot of one role averages only its rows, which can change a mean's last bit.
    ax = drawn(analysis.plot_sweep(swept, heat=True))
    assert ax.images[0].get_array().data == pytest.approx(means.T, rel=1e-15, abs=0)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("delay", "sees")
    line = drawn(analysis.plot_sweep(swept, role="rider")).lines[0]
    assert line.get_xdata().tolist() == [0, 2.5, 9]
    assert line.get_ydata() == pytest.approx(means[:, 0], rel=1e-15, abs=0)
    with refused("one town"):
        analysis.plot_graph(swept)


def test_a_large_graph_is_drawn():
    result = fr.run(scenarios.network(graph="random", agents=1500, horizon=2), reps=1)
    assert "a sample of 5,000" in drawn(analysis.plot_graph(result)).texts[0].get_text()


@pytest.fixture(scope="module")
def page(swept, tmp_path_factory):
    return analysis.report(swept, tmp_path_factory.mktemp("sweep") / "a.html").read_text("utf-8")


def rows(page, table):
    body = re.search(f'<table id="{table}".*?<tbody>(.*?)</tbody>', page, re.S)[1]
    return [re.findall(r">([^<]*)</td>", row) for row in body.split("<tr>")[1:]]


def test_a_sweeps_report_has_its_horizon_its_paired_differences_and_riders_in_sight(swept, page):
    assert "Regret per agent after 20 rounds" in page
    differences = [float(row[-2]) for row in rows(page, "summary-2")]
    assert differences == pytest.approx(analysis.compare(swept, "sees")["mean"].tolist(), abs=0.5)
    assert {row[3] for row in rows(page, "agents")[:2]} == {"explorer", "rider"}


def test_the_reports_command_reproduces_a_sweep(swept, page, command):
    words = shlex.split(html.unescape(re.search(r'id="command">(.*)</pre>', page)[1]))
    assert command(*words[1:], "--out", "again")[0] == 0
    assert_same(fr.load("again"), swept)


PROBE = """<script>
const names = () => [...document.querySelectorAll("#agents td:first-child")].map(c => c.innerText);
const heading = document.querySelectorAll("#agents th")[2], seen = {};
onload = () => {
  heading.click(); seen.up = names(); heading.click(); seen.down = names();
  seen.markup = document.querySelectorAll("b, i, img:not([src^='data:'])").length;
  seen.pictures = [...document.images].filter(image => image.naturalWidth).length;
  seen.fetched = performance.getEntriesByType("resource").length;
  document.documentElement.style.width = "360px";  // Chromium's window goes no narrower than 500.
  seen.cut = [...document.querySelectorAll(".scroll")].some(e => e.scrollWidth > e.clientWidth);
  seen.answer = document.querySelector("#answer").textContent;
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(awkward, command, tmp_path):
    awkward[1].save("run")
    assert command("report", "run")[0] == 0
    page = tmp_path / "run/report.html"
    page.write_text(page.read_text("utf-8") + PROBE, "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += f"disable-component-update disable-sync dump-dom user-data-dir={tmp_path / 'profile'}"
    flags += " window-size=500,800"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = ["chromium", *(f"--{flag}" for flag in flags.split()), page.as_uri()]
    dom = subprocess.run(words, capture_output=True, text=True, timeout=90).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert seen["up"][2:] == NAMES[:2]  # 6 before 12, so not as text
    assert seen["down"][:2] == NAMES[1::-1]
    assert (seen["markup"], seen["pictures"], seen["fetched"]) == (0, 4, 0)
    assert not seen["cut"]
    assert seen["answer"].startswith("The role $x_{1$ paid the most, 12.00 for each agent")


def test_an_export_keeps_numbers_and_runs_no_formula(awkward, command):
    awkward[1].save("run")
    assert command("export", "run")[0] == 0
    table = pd.read_csv("run/csv/regret.csv", converters={"realized_regret": float})
    assert set(table.agent) == set(table.role) == {*NAMES} - {"=1+1"} | {"'=1+1"}
    assert table.realized_regret.equals(awkward[1].regret.realized_regret)
    assert command("export", "run")[0] == 1


def test_notebook_cards(awkward, swept):
    for thing in awkward:
        assert "&lt;b&gt;bold" in thing._repr_html_()
        assert "<i>" not in thing._repr_html_()
    assert "<td>12.0</td>" in awkward[1]._repr_html_()
    assert swept._repr_html_().count("<tr>") == 1 + 12


def test_a_notebook_gets_one_bar_that_goes_at_the_end(awkward, monkeypatch):
    from IPython import display

    shown = []

    class Handle:
        def update(self, bar):
            shown.append(bar.data)

    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr("freeriding.running.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr(display, "display", lambda bar, display_id: shown.append("new") or Handle())
    fr.run(awkward[0], reps=2, warn=False)
    assert (shown.count("new"), shown[-1]) == (1, "")
    assert "<progress" in shown[-2]

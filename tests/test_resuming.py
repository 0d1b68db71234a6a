"""Stopped work goes on, and saved work is never stale or another's."""

import functools
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import alone, assert_same, refused

import freeriding as fr
from freeriding import analysis, scenarios

GAME = "game yelp --set diners=5 --set horizon=30 --set restaurants=3 --reps 20 --engine events"
SWEEP = "sweep figure1 --vary horizon=500,1100,2100,4100 --reps 6 --engine events"
CLUSTER = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


def start(words, *more):
    command = [sys.executable, "-m", "freeriding.cli", *words.split(), *more]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for_a_piece(folder, process):
    while not list(Path().glob(f"{folder}/unfinished/*.npz")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


@pytest.mark.parametrize("words", [GAME, SWEEP])
def test_killed_serial_and_dask_work_agree(words, command):
    from distributed import LocalCluster

    assert fr.__version__  # It loads lazily, and must not make this process differ from a new one.
    assert command(*words.split(), "--jobs", 1, "--out", "serial")[0] == 0
    wait_for_a_piece("runs/*", process := start(words, "--jobs", "1"))
    process.kill()
    process.communicate()
    (killed,) = Path("runs").iterdir()
    with refused("unfinished"):
        fr.load(killed)
    code, text = command(*words.split(), "--jobs", 2)
    assert (code, "Going on" in text, os.listdir("runs")) == (0, True, [killed.name])
    assert_same(fr.load(killed), fr.load("serial"))
    assert sorted(os.listdir(killed)) == sorted(os.listdir("serial"))
    if words == SWEEP:  # A cluster is slow to start, and both reach it through the one runner.
        return

    with LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER) as cluster:
        process = start(words, "--out", "dask", "--scheduler", cluster.scheduler_address)
        wait_for_a_piece("dask", process)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert process.wait(120) == 0, process.stderr.read()
    assert_same(fr.load("dask"), fr.load("serial"))


def test_dask_with_no_workers_or_no_scheduler_gets_a_message(command, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr("freeriding.running.workers.PATIENCE_SECONDS", 1)
    with LocalCluster(n_workers=0, **CLUSTER) as cluster:
        code, text = command(*GAME.split(), "--scheduler", cluster.scheduler_address)
        assert (code, "has had no workers" in text, os.listdir()) == (1, True, [])
        monkeypatch.setattr("freeriding.running.workers.PATIENCE_SECONDS", 60)
        with Client(cluster.scheduler_address, timeout=2) as client, refused("scheduler was lost"):
            fr.run(
                alone(fr.UCB()), executor=client.get_executor(), progress=lambda _: cluster.close()
            )

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # It does not listen, and nothing else can take its port.
        monkeypatch.setattr("freeriding.cli.options.CONNECT_SECONDS", 1)
        code, text = command(
            "run", "figure1", "--scheduler", f"127.0.0.1:{unused.getsockname()[1]}"
        )
    assert (code, "No Dask scheduler answers" in text) == (1, True)


def test_ctrl_c_keeps_the_work_and_says_so(command):
    wait_for_a_piece("a", process := start(GAME, "--out", "a", "--reps", "2000", "--jobs", "2"))
    process.send_signal(signal.SIGINT)
    _, said = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in said, os.listdir("a")) == (
        130,
        False,
        ["unfinished"],
    )
    assert "The same command goes on" in said


def stopped(work, folder):
    """Interrupt some work once it has saved a piece."""

    def stop(done):
        if list(folder.glob("unfinished/*.npz")):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work(out=folder, progress=stop, jobs=1)


def test_a_piece_that_was_cut_short_is_played_again(tmp_path):
    work = functools.partial(analysis.sweep, scenarios.figure1, {"horizon": [5, 50]}, reps=3)
    stopped(work, tmp_path)
    (piece,) = tmp_path.glob("unfinished/*.npz")
    os.truncate(piece, piece.stat().st_size // 2)
    assert_same(work(out=tmp_path), work())


def test_another_experiment_is_refused_and_nothing_is_lost(tmp_path):
    town = scenarios.yelp(diners=3, riders=1, horizon=9)
    game = functools.partial(analysis.game, town, reps=4, remedies=True)
    stopped(game, tmp_path)
    others = {
        "differs in seed": functools.partial(game, seed=1),
        "differs in ride": functools.partial(game, ride=fr.CountGreedy()),
        "differs in the question": functools.partial(analysis.contributions, town),
        "another experiment": functools.partial(analysis.sweep, scenarios.yelp, {"horizon": [2]}),
    }
    for _ in "unfinished", "finished":
        before = sorted(tmp_path.rglob("*"))
        for cause, other in others.items():
            with refused(cause):
                other(out=tmp_path)
        assert sorted(tmp_path.rglob("*")) == before
        assert_same(game(out=tmp_path), game())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".draft", "x"),
        ("paper.tex", "x"),
        ("plan.json", "to do"),
        ("plan.json", "[1]"),
        ("plan.json", "{}"),
    ],
)
def test_a_users_own_folder_named_unfinished_is_never_touched(name, text, tmp_path):
    work = functools.partial(analysis.sweep, scenarios.figure1, {"horizon": [5, 50]}, reps=3)
    work(out=tmp_path / "done")
    for folder in "new", "done":
        (file := tmp_path / folder / "unfinished" / name).parent.mkdir(parents=True)
        file.write_text(text)
    with refused("Name another"):
        work(out=tmp_path / "new")
    work(out=tmp_path / "done")
    assert [file.read_text() for file in tmp_path.glob("*/unfinished/*")] == [text, text]


def test_a_file_that_the_user_puts_among_the_pieces_stays(tmp_path):
    work = functools.partial(analysis.sweep, scenarios.figure1, {"horizon": [5, 50]}, reps=3)
    stopped(work, tmp_path)
    (tmp_path / "unfinished/mine.npz").touch()
    assert_same(work(out=tmp_path), work())
    assert os.listdir(tmp_path / "unfinished") == ["mine.npz"]


TOWN = """
import os
import numpy as np, freeriding as fr
from scipy import stats
{top}

class Mine(fr.Policy):
    def start(self, view):
        {start}

    def choose(self, turn, rng):
        {choose}

def scenario(horizon=5):
    return fr.Scenario(fr.Bernoulli([0, 1]), {{"ann": Mine()}}, horizon=horizon)
"""
# In each, the arm is written as @, in the scenario or in another file.
EDITS = {
    "a distribution": {"top": "law = stats.bernoulli(@)", "choose": "return int(law.mean())"},
    "a module in start": {"start": "import helper; self.arm = helper.ARM", "helper.py": "ARM = @"},
    "a module at a pull": {
        "choose": "from helper import arm; return arm()",
        "helper.py": "def arm(): return @",
    },
    "a package": {
        "top": "import helper.inner",
        "choose": "return helper.inner.ARM",
        "helper/inner.py": "ARM = @",
    },
    "a file in start": {"start": "self.arm = int(np.loadtxt('arm.txt'))", "arm.txt": "@"},
    "a table": {
        "top": "import pandas as pd; table = pd.DataFrame({'x': [np.ones(1) + @e-12]})",
        "choose": "return int(table.x[0][0] > 1)",
    },
    "a wrapper's arguments": {
        "top": "import functools as f; pick = f.update_wrapper(f.partial(max, @), max)",
        "choose": "return pick(0)",
    },
    "a cached helper": {
        "top": "import functools; pick = functools.cache(lambda: @)",
        "choose": "return pick()",
    },
    "a cache that start fills": {
        "top": "CACHE = {}",
        "start": "CACHE or CACHE.update(arm=int(np.loadtxt('arm.txt')))",
        "choose": "return CACHE['arm']",
        "arm.txt": "@",
    },
    "a module that is passed on": {
        "top": "import helper; pick = lambda settings: settings.ARM",
        "choose": "return pick(helper)",
        "helper.py": "ARM = @",
    },
    "a function that is looked up": {"top": "f = lambda: @", "choose": "return globals()['f']()"},
    "a library's decorator": {
        "top": "pick = np.errstate(all='ignore')(lambda: @)",
        "start": "self.load = self.read_count = 0",
        "choose": "return pick() + self.load + self.read_count",
    },
    "the order of a dict": {"top": "d = {@: 0, 1 - @: 0}", "choose": "return next(iter(d))"},
}


@pytest.fixture
def sweep_of(tmp_path, monkeypatch):
    """Write the files with this arm, and give the sweep of them as a new process would see it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def forget():
        for name in "helper", "helper.inner":
            sys.modules.pop(name, None)

    def sweep_of(parts, arm):
        code = {"top": "", "start": "pass", "choose": "return self.arm"} | parts
        files = {name: text for name, text in parts.items() if "." in name}
        for name, text in (files | {"town.py": TOWN.format(**code)}).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text.replace("@", str(arm)))
        forget()
        monkeypatch.syspath_prepend(tmp_path)  # This also clears the importers' caches.
        grid = {"horizon": [5, 50]}
        return functools.partial(analysis.sweep, scenarios.find("town.py"), grid, reps=2)

    yield sweep_of
    forget()


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_anywhere_is_another_experiment(edit, sweep_of, tmp_path):
    stopped(sweep_of(EDITS[edit], 0), tmp_path / "a")
    for _ in "unfinished", "finished":
        with refused("another experiment"):
            sweep_of(EDITS[edit], 1)(out="a")
        assert sweep_of(EDITS[edit], 0)(out="a").regret.regret.max() == 50


@pytest.mark.parametrize(
    "parts",
    [
        *(
            {"top": top, "choose": f"return int({call})", "arm.txt": "@"}
            for top, call in [
                ("", "np.loadtxt('arm.txt')"),
                ("def loadtxt(): return np.loadtxt('arm.txt')", "loadtxt()"),
                ("rules = {0: lambda: np.loadtxt('arm.txt')}", "rules[0]()"),
                ("class A:\n def __init__(s): s.x = np.loadtxt('arm.txt')", "A().x"),
            ]
        ),
        {
            "top": "import time",
            "start": "self.arm, self.began = int(np.loadtxt('arm.txt')), time.perf_counter()",
            "arm.txt": "@",
        },
        {"top": "pick = np.frompyfunc(lambda x: @, 1, 1)", "choose": "return pick(0)"},
        {
            "top": "import sqlite3; db = sqlite3.connect('db')\n"
            "db.execute('pragma user_version=@')",
            "choose": "return db.execute('pragma user_version').fetchone()[0]",
        },
    ],
)
def test_what_cannot_be_fingerprinted_is_not_trusted(parts, sweep_of, tmp_path):
    stopped(sweep_of(parts, 0), tmp_path / "a")
    assert sweep_of(parts, 1)(out="a", jobs=1).regret.regret.max() == 0
    with refused("may be out of date"):
        sweep_of(parts, 0)(out="a")


def test_other_processes_see_what_this_one_does(sweep_of, monkeypatch):
    """The cases share a folder, and so the workers, which are slow to start."""
    cached = {
        "top": "from helper import arm",
        "choose": "return arm()",
        "helper.py": "import functools\ndef arm(): return @\narm = functools.cache(arm)",
    }
    variable = {"top": "os.environ['ARM'] = '@'", "start": "self.arm = int(os.environ['ARM'])"}
    monkeypatch.setenv("ARM", "0")
    for parts in cached, EDITS["a module at a pull"], variable:
        for arm in 0, 1:  # The workers outlive the first call, with whatever they had.
            result = sweep_of(parts, arm)(jobs=2, engine="events")
            assert result.regret.regret.max() == 50 * (1 - arm), parts


def test_a_file_that_is_edited_during_the_run_leaves_no_mixture(sweep_of, tmp_path):
    def edit(done):
        if list(tmp_path.glob("a/unfinished/*.npz")):
            Path("arm.txt").write_text("1")

    with refused("changed during the run"):
        sweep_of(EDITS["a file in start"], 0)(out="a", progress=edit)
    assert sweep_of(EDITS["a file in start"], 0)(out="a").regret.regret.max() == 50


def test_a_policy_to_be_tried_is_started_for_every_agent(tmp_path):
    class Reads(fr.Policy):
        def start(self, view):
            self.arm = int((tmp_path / str(view.context[0])).read_text())

        def choose(self, turn, rng):
            return self.arm

    for context in "0.0", "1.0":
        (tmp_path / context).write_text("0")
    town = alone(fr.UCB()).replace(agents={x: fr.Agent(fr.UCB(), context=[x]) for x in (0, 1)})
    analysis.contributions(town, 2, alone=Reads(), out=tmp_path / "a")
    (tmp_path / "1.0").write_text("1")
    with refused("what a policy's start reads"):
        analysis.contributions(town, 2, alone=Reads(), out=tmp_path / "a")


def test_the_draft_of_a_writer_that_was_killed_is_cleared(tmp_path):
    code = "import os, sys, pathlib; from freeriding.results.folders import new_folder\n"
    code += "with new_folder(sys.argv[1]) as draft: (draft / 'half').touch(); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 9
    fr.run(alone(fr.UCB()), reps=1).save(tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_run_is_saved_though_its_reader_has_gone(command):
    words = [
        sys.executable,
        "-m",
        "freeriding.cli",
        "run",
        "figure1",
        "--reps=1",
        "--set=horizon=5",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert fr.load("runs/figure1").manifest["reps"] == 1

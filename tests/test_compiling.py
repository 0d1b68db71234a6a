"""A user's ordinary Python never gives another answer for being compiled."""

import importlib
import math
import subprocess
import sys
import textwrap
import threading
import time
import warnings
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, alone, arms_pulled, assert_same, on_both_engines, refused

import freeriding as fr

WEIGHTS = [0.5, 1.5, 1.0]
TABLE = np.zeros(3)


class Textbook(fr.Policy):
    """Lists, and totals that start as integers."""

    def start(self, view):
        self.view = view
        self.counts = [0] * view.arms
        self.totals = [0] * view.arms
        self.earned = 0
        self.label = {"never": "used"}

    def observe(self, pull):
        self.counts[pull.arm] += 1
        self.totals[pull.arm] += pull.reward * 0.7
        self.earned += 0.7

    @property
    def curious(self):
        return self.earned % 1 > 0.75

    @staticmethod
    def bonus(n, count, scale=2):
        return math.sqrt(scale * math.log(n) / count)

    def choose(self, turn, rng):
        if 0 in self.counts:
            return self.counts.index(0)
        if self.curious:
            return rng.integers(self.view.arms)
        scores = [
            self.totals[a] / self.counts[a]
            + WEIGHTS[a] * self.bonus(turn.n, self.counts[a], scale=1)
            for a in range(self.view.arms)
        ]
        return scores.index(max(scores))


class Vectorised(fr.UCB):
    def start(self, view):
        super().start(view)
        self.wins, self.losses = np.ones(view.arms), np.ones(view.arms)

    def observe(self, pull):
        fr.UCB.observe(self, pull)
        self.wins *= 0.99
        self.wins[pull.arm] += pull.reward
        self.losses[pull.arm] += 1 - pull.reward

    def choose(self, turn, rng):
        draws = rng.beta(self.wins, self.losses) + np.log(turn.n) / (self.samples.count + 1)
        return int(np.argmax(draws))


class Filters(fr.UCB):
    def choose(self, turn, rng):
        untried = [arm for arm in range(3) if self.samples.count[arm] == 0]
        return untried[0] if untried else fr.UCB.choose(self, turn, rng)


class Idioms(fr.Policy):
    """A copy of a list, and a side effect in the middle of an array expression."""

    def start(self, view):
        self.totals, self.weights = [0.0] * view.arms, np.ones(view.arms)

    def observe(self, pull):
        self.totals[pull.arm] += float(pull.reward > 0)

    def shuffle(self, rng):
        self.weights[:] = rng.random(size=3)
        return 0.0

    def choose(self, turn, rng):
        copy = np.array(self.totals)
        copy *= 0.001
        scores = np.clip(copy, float("-inf"), 0.2) + self.weights**0.5 * 2 + self.shuffle(rng)
        ranked = [scores[a] for a in range(3) if scores[a] > 1]
        return np.argmax(ranked) if ranked else np.argmin(np.array(self.totals))


@pytest.mark.parametrize("policy", [Textbook(), Vectorised(), Idioms(), Filters()])
def test_ordinary_policies_compile(policy):
    assert len(set(arms_pulled(on_both_engines(alone(policy, horizon=300)), "ann"))) == 3


class Formulas(fr.Arms):
    """Each arm pays one formula, so that the trace holds it to the last bit."""

    def __init__(self):
        self.long = np.random.default_rng(0).normal(size=301)

    def means(self, context):
        return np.zeros(9)

    def draw(self, arm, context, rng):
        x = rng.random() * 10 + 0.1
        if arm == 0:
            return x**3 + x**0.5 + x**2 + 2.0**x
        if arm == 1:
            return np.log(x) + np.exp(x)
        if arm == 2:
            return math.log(x) + math.exp(x)
        if arm == 3:
            return (self.long * x).sum()
        if arm == 4:
            return np.mean(np.exp(self.long * x)[::2])
        if arm == 5:
            return -x // 0.3 + -x % 0.7 + round(x) + math.floor(-x) + -int(x) // 3 + -int(x) % 3
        if arm == 6:
            return max(x, math.nan) + min(self.long) + 3 ** int(x)
        if arm == 7:
            scaled = np.multiply(self.long, x, np.zeros(301))
            x = np.subtract(scaled, self.long, out=scaled)[7]
            shifted = self.long**2
            tail = shifted[1:]
            tail += shifted[:-1]
            return shifted[-1] * x
        return rng.normal(0, 1, size=3)[2] + rng.poisson(40)


class InTurn(fr.Policy):
    def choose(self, turn, rng):
        return turn.n % 9


def test_arithmetic_agrees_to_the_last_bit(monkeypatch):
    monkeypatch.setattr(
        "freeriding.running.batch.Draws", mock.Mock()
    )  # The formulas' means are not 0.
    on_both_engines(alone(InTurn(), Formulas(), 9000), reps=1)


class Trap(fr.Policy):
    def start(self, view):
        self.a, self.b, self.n = np.zeros(3), np.zeros(3), 1
        self.items = [1, 2, 3]


class Subtle(fr.Policy):
    start = Trap.start


class Overflow(Trap):
    def choose(self, turn, rng):
        self.n *= 7
        return self.n % 5 % 3


class NegativePower(Trap):
    def choose(self, turn, rng):
        return int(2**-turn.n > 0.01)


class NumpyBools(Trap):
    def choose(self, turn, rng):
        return int((self.a[0] == 0) + (self.a[1] == 0))


class Rebinds(Subtle):
    def choose(self, turn, rng):
        self.b = self.a
        self.a[turn.n % 3] += 1
        return int(np.argmax(self.b))


class Aliases(Trap):
    def start(self, view):
        self.a = np.zeros(6)
        self.b = self.a[:3]

    def choose(self, turn, rng):
        self.a[turn.n % 3] += 1
        return int(np.argmax(self.b))


class Catches(Trap):
    def choose(self, turn, rng):
        try:
            with np.errstate(divide="ignore"):
                return int(1 / self.a[0] > 0)
        except Exception:
            return 2


class DividesByNumpyZero(Subtle):
    def choose(self, turn, rng):
        return int(1 / self.a[0] > 0)


class TruncatesALocalList(Subtle):
    def choose(self, turn, rng):
        scores = [0, 0, 0]
        scores[1] = 0.5
        return fr.argmax(scores, rng)


class AddsLists(Subtle):
    def choose(self, turn, rng):
        return len(self.items + self.items) // 3


class TruncatesAnArrayOfIntegers(Trap):
    def choose(self, turn, rng):
        scores = np.full(3, max(0, self.a[0] - 5))
        scores[1] += 0.5
        return int(np.argmax(scores))


class UsesADict(Subtle):
    def choose(self, turn, rng):
        return {0: 1}.get(turn.n % 2, 2)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("policy", Subtle.__subclasses__())
def test_where_numba_alone_would_differ_the_rules_do_as_python_does(policy):
    on_both_engines(alone(policy(), horizon=50))


@pytest.mark.parametrize("trap", Trap.__subclasses__())
def test_where_numba_would_differ_the_run_goes_live_and_says_so_once(trap, monkeypatch):
    monkeypatch.setattr("freeriding.running.batch.WORTH_COMPILING", 0)
    town = alone(trap(), horizon=50)
    with pytest.raises(fr.CannotCompile, match=trap.__name__):
        fr.run(town, reps=1, engine="compiled")
    with pytest.warns(fr.FallbackWarning, match=trap.__name__) as said:
        result = fr.run(town, reps=2, jobs=1)
    assert sum(warning.category is fr.FallbackWarning for warning in said) == 1
    assert result.manifest["engine"] == "events"
    assert_same(result, fr.run(town, reps=2, engine="events"))


class Wrong(fr.Policy):
    needs = {"actions"}

    def start(self, view):
        self.a = np.zeros(3)


class Unset(Wrong):
    def choose(self, turn, rng):
        if turn.n > 5:
            arm = 1
        return arm


class ReadsPastTheEnd(Wrong):
    def choose(self, turn, rng):
        return int(self.a[turn.n])


class LogOfZero(Wrong):
    def choose(self, turn, rng):
        return int(math.log(turn.n - 1) > 0)


class ReturnsAFloat(Wrong):
    def choose(self, turn, rng):
        return 1.5


@pytest.mark.parametrize("engine", ["events", "compiled"])
@pytest.mark.parametrize("policy", Wrong.__subclasses__())
def test_a_mistake_is_an_error_on_both_engines(policy, engine):
    with refused(policy.__name__):
        fr.run(alone(policy()), reps=1, engine=engine)


class Strays(fr.Policy):
    def __init__(self, arm):
        self.arm = arm

    def choose(self, turn, rng):
        return self.arm if turn.n == 7 else 0


@pytest.mark.parametrize("engine", ["events", "compiled"])
@pytest.mark.parametrize("arm", [-1, 3])
def test_an_arm_out_of_range_names_the_agent_and_the_round(engine, arm):
    crowd = {f"diner {i}": Strays(arm if i == 45 else 2) for i in range(70)}
    with refused(f"diner 45's policy Strays chose the arm {arm} in round 7"):
        fr.run(fr.Scenario(COINS, crowd), reps=3, engine=engine, jobs=1)


class Ranks(fr.Policy):
    """Pulls the argmax of the next of some rows, scaled and shifted in place."""

    def __init__(self, rows):
        self.rows = np.array(rows, float)

    def start(self, view):
        self.index, self.ramp = np.zeros(self.rows.shape[1]), np.arange(self.rows.shape[1]) * 1.0

    def choose(self, turn, rng):
        np.multiply(self.rows[turn.n - 1], 2, self.index)
        np.add(self.index, self.ramp, self.index)
        return fr.argmax(np.subtract(self.index, self.ramp, self.index), rng)


def ranking(tables, horizon):
    return fr.Scenario(fr.Bernoulli([0.5] * 80), dict(enumerate(tables)), horizon=horizon)


def test_argmax_finds_a_largest_value_at_every_length():
    random = np.random.default_rng(0)
    tables = [random.integers(-3 * k, 0, (60, k)).astype(float) for k in range(1, 80)]
    for table in tables:
        table[0], table[1, -1], table[2, -1] = -math.inf, math.inf, 0
    pulls = on_both_engines(ranking(map(Ranks, tables), 60), reps=1).pulls
    for i, table in enumerate(tables):
        assert (table[range(60), pulls.arm[pulls.agent == i]] == table.max(axis=1)).all()


@pytest.mark.parametrize("length", [1, 2, 7])
def test_argmax_refuses_nan_in_any_place(length):
    for nans in [*np.eye(length, dtype=bool), np.ones(length, bool)]:
        policies = Ranks([np.arange(9)]), Ranks([np.where(nans, math.nan, np.arange(length))])
        with refused("1's policy Ranks .* argmax got NaN"):
            fr.run(ranking(policies, 1), reps=1, engine="compiled")


def test_argmax_compiles_on_integers_lists_and_columns():
    class Tallies(fr.Policy):
        def start(self, view):
            self.whole, self.listed, self.table = np.zeros(3, int), [0.0] * 3, np.zeros((3, 2))

        def observe(self, pull):
            self.whole[pull.arm] -= 1
            self.listed[pull.arm] -= 1
            self.table[pull.arm, 1] -= 1

        def choose(self, turn, rng):
            if turn.n % 4 == 0:
                return fr.argmax(self.whole, rng)
            if turn.n % 4 == 1:
                return fr.argmax(self.listed, rng)
            return fr.argmax(self.table[:, 1], rng)

    assert set(on_both_engines(alone(Tallies(), horizon=30)).arms.pulls) == {10}


def test_an_error_keeps_what_it_was_raised_with():
    class Complains(fr.Policy):
        def choose(self, turn, rng):
            if turn.n == 5:
                raise ValueError(turn.n * 11)
            return 0

    with refused("round 5: ValueError: 55"):
        fr.run(alone(Complains()), engine="compiled")


def test_a_ufunc_does_not_write_to_a_shared_array():
    class Scales(fr.Policy):
        def start(self, view):
            self.a, self.b = np.ones(3), np.zeros(3)
            self.c = self.b

        def choose(self, turn, rng):
            np.multiply(self.a, 2.0, self.b)
            return int(self.c[0])

    with pytest.raises(fr.CannotCompile, match="read-only"):
        fr.run(alone(Scales()), engine="compiled")


class SharesAGlobal(fr.Policy):
    def start(self, view):
        self.a = TABLE

    def choose(self, turn, rng):
        self.a[0] += 1
        return 0


def test_writing_to_shared_state_is_not_compiled():
    with pytest.raises(fr.CannotCompile):
        fr.run(alone(SharesAGlobal()), engine="compiled")


class RandomStart(fr.Policy):
    def start(self, view):
        self.prior = np.full(3, time.perf_counter())

    def choose(self, turn, rng):
        return np.argmax(self.prior)


def test_one_random_start_is_not_frozen_for_all_replications():
    with pytest.raises(fr.CannotCompile, match="another state each time"):
        fr.run(alone(RandomStart()), engine="compiled")


class Ragged(fr.Policy):
    needs = {"actions"}

    def start(self, view):
        self.last = np.zeros((len(view.neighbours), 1), int)
        self.flags = np.zeros(len(view.neighbours) + 9, bool)

    def observe(self, pull):
        if pull.source != fr.SELF:
            self.last[pull.source, 0] = pull.arm
            self.flags[-1] = pull.arm == 1

    def choose(self, turn, rng):
        return (self.last.sum() + self.flags[-1] + rng.integers(2)) % 3


def test_state_sized_by_the_neighbours():
    graph = nx.gnp_random_graph(15, 0.3, seed=0, directed=True)
    on_both_engines(fr.Scenario(COINS, dict.fromkeys(graph, Ragged()), graph, horizon=30))


MINE = """
import freeriding as fr
import my_helper

class Mine(fr.Policy):
    def choose(self, turn, rng):
        return my_helper.pick()

town = fr.Scenario(fr.Bernoulli([0.2, 0.5, 0.8]), {"ann": Mine()}, horizon=5)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "my_policy.py").write_text(MINE)
    (tmp_path / "my_helper.py").write_text("ARM = 0\ndef pick():\n    return ARM\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in "my_policy", "my_helper":
        sys.modules.pop(name, None)


@pytest.mark.parametrize("engine", ["events", "compiled"])
def test_the_next_run_sees_an_edited_global_or_helper(project, engine):
    mine = importlib.import_module("my_policy")

    def pulled():
        return set(fr.run(mine.town, reps=2, jobs=2, engine=engine, trace=True).pulls.arm)

    assert pulled() == {0}
    mine.my_helper.ARM = 1
    assert pulled() == {1}
    (project / "my_helper.py").write_text("def pick():\n    return 2\n")
    importlib.reload(mine.my_helper)
    assert pulled() == {2}


def python(code, folder):
    done = subprocess.run(
        [sys.executable, "-"],
        input=textwrap.dedent(code),
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_disk_cache_sees_an_edit_in_another_file(project):
    code = """
        import freeriding as fr, my_policy
        print(fr.run(my_policy.town, engine="compiled", trace=True).pulls.arm.max())
    """
    assert python(code, project) == "0"
    (project / "my_helper.py").write_text("ARM = 1 + 1\ndef pick():\n    return ARM\n")
    assert python(code, project) == "2"


def test_a_script_without_a_guard_runs_a_live_policy_in_other_processes(tmp_path):
    code = """
        import os, freeriding as fr
        PARENT = os.getpid()

        class Where(fr.Policy):
            def choose(self, turn, rng):
                return int(os.getpid() != PARENT)

        town = fr.Scenario(fr.Bernoulli([0, 1]), {"ann": Where()}, horizon=5000)
        print(fr.run(town, reps=4, jobs=2).regret.regret.max())
    """
    assert python(code, tmp_path) == "0.0"


def test_what_cannot_be_pickled_runs_on_one_core():
    lock = threading.Lock()

    class Locked(fr.Policy):
        def choose(self, turn, rng):
            with lock:
                return 2

    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert fr.run(alone(Locked()), reps=2, jobs=2).regret.regret.max() == 0
    assert "one core" in str(said[0].message)


def test_a_start_that_only_compares_its_neighbours_gets_the_real_ones():
    class Lonely(fr.Policy):
        def start(self, view):
            self.arm = int(view.neighbours == ())

        def choose(self, turn, rng):
            return self.arm

    assert set(arms_pulled(on_both_engines(alone(Lonely())), "ann")) == {1}

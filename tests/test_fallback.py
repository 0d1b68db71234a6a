"""What cannot compile runs live, costs only its own time, and is told how to compile."""

import math
import warnings

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, alone, assert_same, refused
from scipy import stats

import freeriding as fr
from freeriding.engines import events
from freeriding.jit import numpy_loops

SEEN = {"pulls": 0}
LEAN = np.zeros(3)


@pytest.fixture(autouse=True)
def always_compile(monkeypatch):
    monkeypatch.setattr("freeriding.running.batch.WORTH_COMPILING", 0)


@pytest.fixture
def live(monkeypatch):
    """The replication and agent of each policy that is started to run live."""
    started, original = [], events.Learner.__init__

    def noted(self, town, ledger, i):
        started.append((int(ledger.keys[0, i]), town.names[i]))
        original(self, town, ledger, i)

    monkeypatch.setattr(events.Learner, "__init__", noted)
    return started


class Sets(fr.Policy):
    needs = {"actions", "rewards"}

    def start(self, view):
        self.liked, self.latest = set(), 0

    def observe(self, pull):
        if pull.reward > 0 and pull.source != fr.SELF:
            self.liked ^= {pull.arm}
        self.latest += hash((pull.source, pull.arm, type(pull.t) is int, pull.t))

    def choose(self, turn, rng):
        return max(self.liked) if self.liked else (self.latest + rng.integers(3)) % 3


class PoolsInWords(fr.UCB):
    def choose(self, turn, rng):
        return int(str(super().choose(turn, rng)))


class WordyArms(fr.Arms):
    reward_range = 0, 1

    def means(self, context):
        return np.array([0.2, 0.5, 0.8])

    def draw(self, arm, context, rng):
        return float(str(float(rng.random() < self.means(context)[arm])))


def circle(odd, arms=COINS, **terms):
    """The odd ones are watched by those that they watch."""
    policies = [odd[0], fr.UCB(listen=True), fr.CountGreedy(), odd[1], fr.Greedy(listen=True)]
    agents = {i: fr.Agent(p, share=0.8, joins=1 + i, **terms) for i, p in enumerate(policies)}
    graph = nx.cycle_graph(5)
    graph.edges[0, 1]["delay"] = 2
    return fr.Scenario(arms, agents, graph, horizon=60)


@pytest.mark.parametrize("rate", [None, 0.7])
def test_only_the_policies_that_cannot_compile_run_live(live, rate):
    town = circle([Sets(), PoolsInWords(listen=True)], rate=rate)
    options = {"reps": 3, "trace": True, "hindsight": True}
    with pytest.warns(fr.FallbackWarning, match="the rest compiled") as said:
        result = fr.run(town, jobs=1, **options)
    assert (len(said), result.manifest["engine"]) == (2, "compiled+events")
    assert {name for _, name in live} == {0, 3}
    assert_same(result, fr.run(town, engine="events", **options))


def test_arms_that_cannot_compile_are_called_back_in_other_processes_too():
    town = circle([Sets(), fr.UCB()], WordyArms())
    with pytest.warns(fr.FallbackWarning):
        result = fr.run(town, reps=4, jobs=2, hindsight=True)
    assert result.manifest["engine"] == "compiled+events"
    assert_same(result, fr.run(town, reps=4, engine="events", hindsight=True))


class Fails(Sets):
    def __init__(self, how):
        self.how = how

    def choose(self, turn, rng):
        if turn.n == 9 and self.how == "interrupts":
            raise KeyboardInterrupt
        return {"divides": lambda: 1 // 0, "strays": lambda: 1.5}[self.how]() if turn.n == 9 else 0


@pytest.mark.filterwarnings("ignore::freeriding.FallbackWarning")
def test_an_error_in_a_policy_that_is_called_back_is_the_events_engines():
    for how, cause in ("divides", "round 9: ZeroDivisionError"), ("strays", "arm 1.5 in round 9"):
        with refused(f"0's policy Fails .*{cause}"):
            fr.run(circle([Fails(how), fr.UCB()]), reps=2, jobs=1)
    with pytest.raises(KeyboardInterrupt):
        fr.run(circle([Fails("interrupts"), fr.UCB()]), reps=2, jobs=1)


class Leans(fr.Policy):
    def choose(self, turn, rng):
        return int(np.argmax(LEAN))


class Tilts(Sets):
    def choose(self, turn, rng):
        LEAN[2] = len(str(turn.n))
        return 0


@pytest.mark.filterwarnings("ignore::freeriding.FallbackWarning")
def test_a_live_policy_cannot_write_to_what_a_compiled_one_reads():
    with refused("shared between agents"):
        fr.run(circle([Tilts(), Leans()]), reps=2, jobs=1)


class DividesNothing(fr.Policy):
    def start(self, view):
        self.n, self.s = np.zeros(view.arms), np.zeros(view.arms)

    def observe(self, pull):
        self.n[pull.arm] += 1
        self.s[pull.arm] += pull.reward

    def choose(self, turn, rng):
        means = [s / n for s, n in zip(self.s, self.n, strict=True)]
        if math.isnan(self.s[0] / self.n[0] + math.sqrt(self.s[1:].sum() / self.n[1:].sum())):
            return rng.integers(3)
        return np.argmax(means)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_numpys_zero_over_zero_stays_compiled():
    town = alone(DividesNothing())
    assert_same(fr.run(town, engine="compiled", reps=5), fr.run(town, engine="events", reps=5))


class SeldomOverflows(fr.Policy):
    def choose(self, turn, rng):
        return 7 ** (30 if rng.random() < 2e-4 else 3) % 3


def test_a_rare_failure_plays_only_its_replication_again(live):
    town = fr.Scenario(COINS, {"ann": SeldomOverflows(), "bob": fr.UCB()}, horizon=100)
    result = fr.run(town, reps=400, jobs=1)
    again = list(live)
    # 2% of the replications fail, and so 8 of them, give or take 2.8.
    assert 0 < len(again) == len(set(again)) < 20
    assert {name for _, name in again} == {"ann"}
    assert_same(result, fr.run(town, reps=400, engine="events"))


def test_arms_that_fail_compiled_go_live_and_the_policies_stay_compiled():
    class Halves(fr.Bernoulli):
        def draw(self, arm, context, rng):
            return float(rng.random() < 2 ** -(arm + 1))

    town = fr.Scenario(Halves([0.5, 0.25]), {"ann": fr.UCB(), "bob": fr.Greedy()}, horizon=50)
    with pytest.warns(fr.FallbackWarning, match="negative power") as said:
        result = fr.run(town, reps=4, jobs=1)
    assert len(said) == 1
    assert_same(result, fr.run(town, reps=4, engine="events"))


def chooser(text):
    scope = {"np": np, "stats": stats, "fr": fr, "SEEN": SEEN, "__name__": __name__}
    lines = "def start(self, view):", "  self.a = np.ones(3)", "def choose(self, turn, rng):"
    body = [*lines, *(f"  {line}" for line in text.split("; ")), "  return 0"]
    exec(compile("\n  ".join(["class Mine(fr.Policy):", *body]), "hinted.py", "exec"), scope)
    return scope["Mine"]()


@pytest.mark.parametrize(
    ("line", "hint", "mended"),
    [
        ("np.einsum('i,i', self.a, self.a)", "use @", "self.a @ self.a"),
        ("np.argpartition(self.a, 1)", "np.argsort", "np.argsort(self.a)[:1]"),
        ("1 in {turn.n}", "use a list", "1 in [turn.n]"),
        ("stats.norm.ppf(0.9)", "fill a table in start", "self.a[0]"),
        ("(turn.n > 1) + (turn.n > 2)", r"bool in int\(\)", "int(turn.n > 1) + (turn.n > 2)"),
        ("y = (x for x in self.a)", "comprehension", "y = [x for x in self.a]"),
        ("hasattr(self, 'b')", "None in start", "self.a is None"),
        ("SEEN['pulls']", "keep a copy on self", "self.a[0]"),
        ("np.zeros(3, int)[0] = 0.5", "dtype=float", "np.zeros(3, dtype=float)[0] = 0.5"),
    ],
)
def test_the_warning_names_the_line_and_a_way_that_compiles(line, hint, mended):
    with pytest.warns(fr.FallbackWarning, match=rf"hinted.py, line 6\). To compile it, .*{hint}"):
        fr.run(alone(chooser(f"x = 1; {line}")), reps=1)
    with warnings.catch_warnings(action="error"):
        assert fr.run(alone(chooser(mended)), reps=1).manifest["engine"] == "compiled"


def test_a_loop_of_numpys_that_fails_its_trial_is_not_called(monkeypatch):
    assert not numpy_loops.untrusted
    monkeypatch.setattr(numpy_loops, "untrusted", set())
    monkeypatch.setattr(numpy_loops, "_agrees", lambda *trial: False)
    with pytest.raises(Exception, match="cbrt cannot be called"):
        numpy_loops.loop(np.cbrt)._defn(*[None] * 4)

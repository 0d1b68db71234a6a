"""A user's policy or arms give the answer that was meant, or a refusal that names the cause."""

import cProfile
import functools
import itertools
import math
import random
import threading

import loky
import networkx as nx
import numpy as np
import pytest
from helpers import COINS, alone, assert_agrees, assert_same, pair, refused, regret
from scipy import stats

import freeriding as fr
from freeriding import analysis

pytestmark = pytest.mark.filterwarnings("ignore::freeriding.FallbackWarning")

SHARED = {}
LIMIT = 0


def two(policy):
    """Two agents with one policy, whose contexts tell them apart."""
    agents = {name: fr.Agent(policy, context=[i]) for i, name in enumerate(["ann", "bob"])}
    return fr.Scenario(COINS, agents, horizon=100)


class LeastPulled(fr.Policy):
    def start(self, view):
        self.counts = np.zeros(view.arms)

    def observe(self, pull):
        self.counts[pull.arm] += 1 + pull.reward

    def choose(self, turn, rng):
        return int(np.argmin(self.counts))


class CountsOnTheClass(LeastPulled):
    counts = np.zeros(3)

    def start(self, view):
        pass


class FillsAClassArray(LeastPulled):
    counts = np.zeros(3)

    def start(self, view):
        self.counts[:] = 0


class SetsAClassScalar(fr.Policy):
    def start(self, view):
        type(self).arm = int(view.context[0])

    def choose(self, turn, rng):
        return self.arm


class SetsAGlobal(fr.Policy):
    def start(self, view):
        global LIMIT
        LIMIT = int(view.context[0])

    def choose(self, turn, rng):
        return LIMIT


class KeepsAGlobalDict(LeastPulled):
    def start(self, view):
        self.counts = SHARED.setdefault("counts", np.zeros(3))


class HasAMutableDefault(LeastPulled):
    def start(self, view, counts=[0, 0, 0]):  # noqa: B006
        self.counts = counts


@functools.cache
def zeros(size):
    return np.zeros(size)


class WritesToACachedArray(LeastPulled):
    def start(self, view):
        self.counts = zeros(view.arms)


def with_a_closure():
    pulls = 0

    class Closed(fr.Policy):
        def choose(self, turn, rng):
            nonlocal pulls
            pulls += 1
            return pulls % 3

    return Closed()


class TakesANumber(fr.Policy):
    numbers = itertools.count()

    def start(self, view):
        self.first = next(self.numbers) % 101

    def choose(self, turn, rng):
        return int(turn.n > self.first)


sharers = pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (CountsOnTheClass(), "CountsOnTheClass.counts"),
        (FillsAClassArray(), "FillsAClassArray.counts"),
        (SetsAClassScalar(), "SetsAClassScalar"),
        (SetsAGlobal(), "the global LIMIT"),
        (KeepsAGlobalDict(), "the global SHARED"),
        (HasAMutableDefault(), "a default argument"),
        (WritesToACachedArray(), "zeros"),
        (with_a_closure(), "pulls"),
        (TakesANumber(), "TakesANumber.numbers"),
    ],
    ids=lambda value: type(value).__name__,
)


@pytest.mark.parametrize("reps", [1, 99, 100])
@sharers
def test_shared_state_is_refused_at_any_size(policy, cause, reps):
    with refused(f"shared between agents.*{cause}"):
        fr.run(two(policy), reps=reps)


@pytest.fixture(scope="module")
def processes():
    """A refusal ends the workers that `jobs` starts, but these live on for the next test."""
    with loky.ProcessPoolExecutor(2) as pool:
        yield pool


@sharers
def test_shared_state_is_refused_in_other_processes(policy, cause, processes):
    with refused(f"shared between agents.*{cause}"):
        fr.run(two(policy), reps=4, engine="events", executor=processes)


def test_shared_state_is_refused_in_a_runs_own_workers():
    with refused("shared between agents.*CountsOnTheClass.counts"):
        fr.run(two(CountsOnTheClass()), reps=4, engine="events", jobs=2)


@pytest.mark.parametrize("policy", [CountsOnTheClass(), SetsAClassScalar(), SetsAGlobal()])
def test_shared_state_is_refused_compiled_too(policy):
    with refused("shared between agents"):
        fr.run(two(policy), engine="compiled")


@pytest.mark.parametrize("engine", ["events", "compiled"])
def test_shared_state_that_ends_as_it_began_is_refused(engine):
    global LIMIT
    LIMIT = 0
    agents = {i: fr.Agent(SetsAGlobal(), context=[i == 1]) for i in range(3)}
    with refused("the global LIMIT"):
        fr.run(fr.Scenario(COINS, agents, horizon=5), reps=1, engine=engine)


def test_state_that_would_reach_only_the_next_run_is_refused_and_put_back():
    with refused("CountsOnTheClass.counts"):
        fr.run(alone(CountsOnTheClass()), reps=1)
    assert not CountsOnTheClass.counts.any()


class Memoizes(LeastPulled):
    tables = {}

    def start(self, view):
        if view.arms not in self.tables:
            self.tables[view.arms] = np.zeros(view.arms)
        self.counts = self.tables[view.arms].copy()


class CountsItsStarts(LeastPulled):
    starts = 0

    def start(self, view):
        CountsItsStarts.starts += 1
        self.counts = zeros(view.arms + 1)[1:].copy()


class NotesTheArmsOnTheClass(LeastPulled):
    def start(self, view):
        type(self).arms = view.arms
        self.counts = np.zeros(self.arms)


class HasFixedRandomFeatures(LeastPulled):
    def start(self, view):
        LeastPulled.start(self, view)
        self.kept = np.random.default_rng(0)
        self.features = self.kept.random(3) + np.random.RandomState(0).rand(3)
        self.more = random.Random(0).random()


@pytest.mark.parametrize("engine", ["events", "compiled"])
@pytest.mark.parametrize(
    "policy", [Memoizes(), CountsItsStarts(), NotesTheArmsOnTheClass(), HasFixedRandomFeatures()]
)
def test_harmless_outside_state_is_allowed(policy, engine):
    Memoizes.tables.clear()
    found, plain = (fr.run(two(p), reps=3, engine=engine) for p in (policy, LeastPulled()))
    assert found.regret.equals(plain.regret)


class HasFunctionsOfItself(LeastPulled):
    def __init__(self):
        def counts():
            return self.counts

        self.sign, self.seen = 1, []
        self.rules = (lambda: np.argmin(self.sign * counts()),)
        self.note = self.seen.append

    def choose(self, turn, rng):
        self.note(turn.n)
        return int(self.rules[0]()) if len(self.seen) == turn.n else 0


def test_functions_made_in_init_follow_each_copy():
    town = two(original := HasFunctionsOfItself())
    original.sign = -1
    assert fr.run(town, reps=2).regret.equals(fr.run(two(LeastPulled()), reps=2).regret)


def test_state_in_a_module_of_a_package_is_refused(tmp_path, monkeypatch):
    (tmp_path / "my_package").mkdir()
    (tmp_path / "my_package/state.py").write_text("PULLS = [0]")
    monkeypatch.syspath_prepend(tmp_path)

    class Dotted(fr.Policy):
        def choose(self, turn, rng):
            import my_package.state

            my_package.state.PULLS[0] += 1
            return my_package.state.PULLS[0] % 3

    __import__("my_package.state")
    with refused("my_package.state.PULLS"):
        fr.run(two(Dotted()), reps=1)


def test_a_change_deep_in_large_data_is_refused():
    rows = [{"pulls": 0} for _ in range(5000)]

    class Deep(fr.Policy):
        def choose(self, turn, rng):
            rows[-1]["pulls"] += 1
            return rows[-1]["pulls"] % 3

    with refused("changes rows"):
        fr.run(two(Deep()), reps=1)


def test_a_log_holds_each_pull_once():
    log = []

    class Logs(LeastPulled):
        def observe(self, pull):
            log.append(pull.arm)
            LeastPulled.observe(self, pull)

    pulls = fr.run(alone(Logs()), reps=3, trace=True).pulls
    assert log == pulls.arm.tolist()


class Lazy(fr.Policy):
    """Meant to spend one replication in a thousand on the worst arm."""

    def __init__(self, source):
        self.source = source

    def start(self, view):
        self.arm = 0 if self.source() < 0.001 else 2

    def choose(self, turn, rng):
        return self.arm


class HoldsAGenerator(fr.Policy):
    def __init__(self, generator=None):
        self.generator = generator

    def start(self, view):
        self.generator = self.generator or np.random.default_rng(1)

    def choose(self, turn, rng):
        return 0 if self.generator.random() < 0.001 else 2


class DrawsItsPriorFromOne(Lazy):
    def __init__(self):
        self.source = np.random.default_rng(1)

    def start(self, view):
        self.arm = 0 if self.source.random() < 0.001 else 2


class MakesOneLate(HoldsAGenerator):
    def start(self, view):
        pass

    def choose(self, turn, rng):
        HoldsAGenerator.start(self, None)
        return HoldsAGenerator.choose(self, turn, rng)


class HoldsADistribution(fr.Policy):
    def __init__(self):
        self.coin = stats.bernoulli(0.001)

    def choose(self, turn, rng):
        return 0 if turn.n == 1 and self.coin.rvs() else 2


class SeedsAtEachPull(fr.Policy):
    def choose(self, turn, rng):
        return 0 if turn.n > 4 and np.random.default_rng(42).random() < 0.001 else 2


class AsksALibrary(Lazy):
    def start(self, view):
        self.arm = 0 if stats.qmc.LatinHypercube(1).random(1).item() < 0.1 else 2


class AsksNumPy(fr.Policy):
    def choose(self, turn, rng):
        return 0 if np.random.rand() < 0.001 else 2


@pytest.mark.parametrize("size", [{"reps": 1}, {"reps": 200}], ids=str)
@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (Lazy(lambda: random.random()), "Python's global generator"),
        (Lazy(lambda: np.random.random()), "NumPy's global generator"),
        (Lazy(lambda: stats.uniform.rvs()), "NumPy's global generator"),
        (Lazy(lambda: np.random.default_rng().random()), "without a seed"),
        (Lazy(lambda: np.random.RandomState().rand()), "without a seed"),
        (Lazy(lambda: random.Random().random()), "without a seed"),
        (HoldsAGenerator(np.random.default_rng(1)), "HoldsAGenerator.generator"),
        (HoldsAGenerator(random.Random(1)), "HoldsAGenerator.generator"),
        (HoldsAGenerator(), "HoldsAGenerator.generator"),
        (DrawsItsPriorFromOne(), "DrawsItsPriorFromOne.source"),
        (MakesOneLate(), "seed is always the same"),
        (Lazy(lambda: np.random.seed(0) or np.random.rand()), "NumPy's global generator"),
        (HoldsADistribution(), "HoldsADistribution.coin"),
        (SeedsAtEachPull(), "choose makes"),
        (AsksALibrary(None), "library's generator"),
        (AsksNumPy(), "NumPy's global generator"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_unkeyed_randomness_is_refused_though_it_changes_no_pull(policy, cause, size):
    with refused(f"{cause}.*from rng"):
        fr.run(alone(policy), **size)


def test_unkeyed_randomness_is_refused_under_a_profiler():
    with refused("Python's global generator"):
        cProfile.Profile().runcall(fr.run, alone(Lazy(lambda: random.random())), reps=1)


class SeedsFromRng(fr.Policy):
    def choose(self, turn, rng):
        if turn.n == 1:
            self.generator = np.random.default_rng(rng.integers(2**53))
            self.arm = int(self.generator.choice([0, 2], p=[0.1, 0.9]))
        return self.arm


def test_a_generator_seeded_from_rng_is_sound_even_while_others_draw():
    stop = threading.Event()

    def draw():
        while not stop.wait(0.001):
            random.random()
            np.random.random()

    threading.Thread(target=draw).start()
    try:
        town = alone(SeedsFromRng(), horizon=10)
        result = fr.run(town, reps=40, progress=lambda _: np.random.rand())
    finally:
        stop.set()
    assert_same(result, fr.run(town, reps=40))
    assert_agrees(regret(fr.run(town, reps=400), 10, agent="ann"), 0.1 * 0.6 * 10)


class Arms(fr.Arms):
    def __init__(self, means, draw, **known):
        super().__init__(**known)
        self.mu, self.one = means, draw

    def means(self, context):
        return self.mu

    def draw(self, arm, context, rng):
        return self.one(arm, rng)


class Turns(fr.Arms):
    """Its best arm becomes its worst."""

    def __init__(self, after):
        self.after, self.draws = after, 0

    def means(self, context):
        return [0, 1]

    def draw(self, arm, context, rng):
        self.draws += 1
        return float(arm if self.draws <= self.after else 1 - arm)


@pytest.mark.parametrize(("after", "horizon"), [(10, 20), (1000, 3000), (5000, 7000)])
def test_arms_that_change_are_refused(after, horizon):
    with refused("Turns keep state.*Turns.draws"):
        fr.run(alone(fr.Fixed(1), Turns(after), horizon), reps=3)


def test_arms_that_only_count_are_allowed():
    assert fr.run(alone(fr.Fixed(0), Turns(math.inf)), reps=2).regret.regret.max() == 100


@pytest.mark.parametrize("size", [{"reps": 1}, {"engine": "compiled"}], ids=str)
def test_means_that_are_not_those_of_the_draws_are_refused(size):
    swapped = Arms([0.3, 0.6], lambda arm, rng: rng.normal(0.6 - 0.3 * arm, 1), noise=1)
    with refused("means and draw disagree.*arm 0 has the mean 0.3, but .* average 0.[56]"):
        fr.run(alone(fr.Fixed(1), swapped), **size)


class SlightlyOff(fr.Arms):
    def means(self, context):
        return [0.5] * 40

    def draw(self, arm, context, rng):
        return rng.normal(0.55 if arm == 7 else 0.5, 1)


def test_a_long_run_shows_a_small_error_in_a_mean():
    with refused("arm 7 has the mean 0.5"):
        fr.run(alone(fr.Fixed(7), SlightlyOff(), 10_000))


@pytest.mark.parametrize(
    "arms",
    [
        Arms([0.1], lambda arm, rng: 1000.0 * (rng.random() < 1e-4)),
        Arms([1], lambda arm, rng: 1e8 * (rng.random() < 1e-8), reward_range=(0, 1e8)),
        Arms([11], lambda arm, rng: (1 - rng.random()) ** (-1 / 1.1)),
        Arms([math.exp(4.5)], lambda arm, rng: math.exp(rng.normal(0, 3))),
        Arms([0.3], lambda arm, rng: 0.1 + 0.2),
        fr.Gaussian([0.2, 0.8], 0.1, reward_range=(0, 1)),
    ],
)
def test_sound_arms_with_long_tails_are_allowed(arms):
    result = fr.run(alone(fr.Fixed(0), arms), reps=2)
    assert result.arms["mean"][0] == arms.means(None)[0]


def test_random_means_and_a_replaced_draw_are_refused():
    class Shifty(Arms):
        def means(self, context):
            return np.random.rand(2)

    with refused("means differ from one call"):
        fr.run(alone(fr.Fixed(0), Shifty(None, None)))
    coins = fr.Bernoulli([0.2, 0.8])
    coins.draw = lambda arm, context, rng: 0.5
    with refused("means and draw disagree"):
        fr.run(alone(fr.Fixed(0), coins))


def test_a_range_must_hold_the_means():
    with refused(r"reward_range is \(0, 1\), but the arms' means run from 3 to 4"):
        alone(fr.UCB(), fr.Gaussian([3, 4], 1, reward_range=(0, 1)))


def policy(**parts):
    return type("Mine", (fr.Policy,), {"choose": lambda self, turn, rng: 0} | parts)()


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"need": {"actions"}}, "has need, .* needs"),
        ({"requires": "actions+rewards"}, "has requires, .* needs"),
        ({"obsreve": lambda self, p: None}, "has obsreve, .* observe"),
        ({"on_pull": lambda self, pull: None}, "has on_pull, .* observe"),
        ({"update": lambda self, arm, reward: None}, "has update, .* observe"),
        ({"needs": {"actions"}, "hear": lambda self, p: None}, "has hear, .* observe"),
        ({"Start": lambda self, v: None}, "has Start, .* start"),
        ({"pooled": True, "pool": lambda self, batch: None}, "has pooled, .* pools"),
        ({"needs": {"actions"}, "pool": lambda self, batch: None}, "Set pools = True"),
        ({"start": lambda self, view: setattr(self, "needs", {"actions"})}, "too late"),
    ],
)
def test_a_slip_in_a_policy_is_named(parts, cause):
    with refused(cause):
        fr.run(alone(policy(**parts)), reps=1)
    with refused(cause):
        analysis.check_policy(policy(**parts))


def test_a_wrapper_must_pass_on_what_its_policy_pools():
    class Wraps(fr.Policy):
        needs = {"actions"}

        def __init__(self, inner):
            self.inner = inner

        def observe(self, pull):
            self.inner.observe(pull)

    inner = policy(needs={"actions"}, pools=True, pool=lambda self, batch: None)
    with refused("pull_by_pull"):
        alone(Wraps(inner))
    assert alone(Wraps(fr.pull_by_pull(inner))).warnings == ()


def test_helpers_with_similar_names_are_not_slips():
    class Helped(fr.UCB):
        seeds, speed, plot, pooled_in_plots = (1, 2), 3, "rewards", 1

        def observed(self, arm):
            return self.samples.count[arm] > 0

        def stat(self, arm):
            return self.samples.mean[arm]

        def choose2(self, turn, rng):
            return 1

        def restart(self):
            self.samples.clear()

        def choose(self, turn, rng):
            return 2 if self.observed(0) else 0

    assert fr.run(alone(Helped()), reps=1).regret.regret.max() == pytest.approx(0.6)


def test_slips_in_a_graph_or_an_agent_are_named():
    with refused("bob → ann: share belongs to an agent"):
        pair(fr.UCB(), fr.CountGreedy(), share=0.5)
    with refused("rewards has no effect on an edge"):
        pair(fr.UCB(), fr.CountGreedy(), rewards=False)
    with refused("delay is set on the graph"):
        pair(fr.UCB(), fr.CountGreedy()).replace(graph=nx.DiGraph([("bob", "ann")], delay=5))
    with refused("ann: it joins in round 101, after the horizon of 100"):
        alone(fr.Agent(fr.UCB(), joins=101))


class AddsRewards(fr.Policy):
    needs = {"actions"}

    def start(self, view):
        self.totals = np.zeros(view.arms)

    def observe(self, pull):
        self.totals[pull.arm] += pull.reward

    def choose(self, turn, rng):
        return int(np.argmax(self.totals))


class PoolsRewards(AddsRewards):
    pools = True

    def pool(self, batch):
        self.totals[batch.arm] += batch.total


class CountsWins(AddsRewards):
    def observe(self, pull):
        self.totals[pull.arm] += 1 if pull.reward > 0.5 else -1


class MindsOtherNans(AddsRewards):
    def start(self, view):
        AddsRewards.start(self, view)
        self.bounded = np.isfinite(view.noise)

    def observe(self, pull):
        if pull.t > 5:
            AddsRewards.observe(self, pull)

    def choose(self, turn, rng):
        return int(np.argmax(np.nan_to_num(self.totals)))


@pytest.mark.parametrize("engine", ["events", "compiled"])
@pytest.mark.parametrize("rider", [AddsRewards(), PoolsRewards(), CountsWins(), MindsOtherNans()])
def test_going_by_hidden_rewards_is_refused(rider, engine):
    with refused("bob's policy .* rewards, but they are hidden"):
        fr.run(pair(fr.UCB(), rider, sees={"actions"}), reps=1, engine=engine)
    with refused("hidden|only what it declares"):
        analysis.check_policy(rider)


def test_hidden_rewards_are_looked_for_in_every_cell_of_a_sweep():
    class Weighs(AddsRewards):
        def __init__(self, weight):
            self.weight = weight

        def observe(self, pull):
            self.totals[pull.arm] += pull.reward if self.weight == 9 else self.weight

    def town(weight):
        return pair(fr.UCB(), Weighs(weight), sees={"actions"})

    with refused("weight=9: .* hidden"):
        analysis.sweep(town, {"weight": range(10)}, reps=1, engine="events")


class LooksForNan(AddsRewards):
    def observe(self, pull):
        if pull.source != fr.SELF:
            self.totals[pull.arm] += 1 if np.isnan(pull.reward) else pull.reward


class ComparesWithItself(AddsRewards):
    def observe(self, pull):
        if pull.source != fr.SELF:
            self.totals[pull.arm] += 1 if pull.reward != pull.reward else pull.reward


class KeepsThemUnused(AddsRewards):
    def observe(self, pull):
        self.latest = pull.reward
        self.totals[pull.arm] += pull.source != fr.SELF


class SkipsByComparing(AddsRewards):
    def observe(self, pull):
        if pull.source != fr.SELF:
            self.totals[pull.arm] += pull.reward if pull.reward >= 0 else 0.5


@pytest.mark.parametrize(
    "rider", [LooksForNan(), ComparesWithItself(), KeepsThemUnused(), SkipsByComparing()]
)
def test_a_policy_that_allows_for_hidden_rewards_runs(rider):
    result = fr.run(pair(fr.Fixed(2), rider, sees={"actions"}), reps=1)
    assert regret(result, 100, agent="bob")[0] == pytest.approx(0.6)


def test_a_scenario_keeps_what_it_was_made_from():
    explorer, sees, arms = fr.Fixed(2), {"actions"}, fr.Gaussian([0, 0, 1], 1)
    town = pair(explorer, fr.CountGreedy(), arms, sees=sees)
    before = fr.run(town, reps=2)
    explorer.arm, arms.sd = 0, 9
    sees.add("rewards")
    for same in town, town.replace(horizon=100):
        assert_same(before, fr.run(same, reps=2))
    with pytest.raises(ValueError, match="read-only"):
        town.arms.mu[0] = 5


BACKWARDS = """
import networkx as nx, freeriding as fr

def scenario(horizon=20):
    agents = {"ann": fr.UCB(), "bob": fr.CountGreedy()}
    return fr.Scenario(fr.Bernoulli([0, 1]), agents, nx.DiGraph([("ann", "bob")]), horizon=horizon)
"""


def test_an_edge_drawn_backwards_is_warned_of_everywhere(command, tmp_path):
    said = "1 listener observes nobody, of 1 in all: bob"
    (tmp_path / "town.py").write_text(BACKWARDS)
    make = fr.scenarios.find("town.py")
    for work in (
        lambda: fr.run(make(), reps=2),
        lambda: analysis.sweep(make, {"horizon": [2, 3]}, reps=2),
        lambda: analysis.contributions(make(), reps=2),
    ):
        with pytest.warns(fr.ScenarioWarning, match=f"{said}.*reverse") as caught:
            work()
        assert len(caught) == 1
    assert said in command("run", "town.py", "--reps", 2, "--out", "a")[1]
    command("report", "a")
    assert said in (tmp_path / "a/report.html").read_text("utf-8")


def test_what_a_graph_is_warned_of():
    town = pair(fr.UCB(), fr.CountGreedy())
    assert town.warnings == pair(fr.UCB(), fr.CountGreedy(), sees=()).warnings == ()
    (lonely,) = town.replace(graph=None).warnings
    assert "observes nobody" in lonely
    assert "reverse" not in lonely
    assert "No policy uses any edge" in pair(fr.UCB(), fr.UCB()).warnings[0]
    graph = town.graph.copy()
    graph.nodes["ann"]["share"] = 0
    assert "share on the nodes ann has no effect" in town.replace(graph=graph).warnings[0]
    assert (
        "fall outside" in town.replace(arms=fr.Gaussian([0], 10, reward_range=(0, 1))).warnings[0]
    )
    # Reversing a chain of listeners only moves the trouble to its other end.
    assert "reverse" not in pair(fr.CountGreedy(), fr.CountGreedy()).warnings[0]

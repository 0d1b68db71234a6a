"""Arms that change, the policies that forget, and what is recorded of a policy."""

import math
from collections import deque

import networkx as nx
import numpy as np
import pytest
from helpers import COINS, alone, assert_agrees, assert_same, on_both_engines, pair, refused

import freeriding as fr
from freeriding import analysis, scenarios

SURE = fr.Phases({1: fr.Discrete([[0], [1], [3]]), 5: fr.Discrete([[2], [1], [-1]])})
FIXED = fr.Scenario(SURE, {arm: fr.Fixed(arm) for arm in range(3)}, horizon=10)


@pytest.mark.parametrize(
    ("policy", "references"),
    [
        (fr.SlidingWindowUCB(1213), [(284.6, 2.4), (292, 16)]),
        (fr.DiscountedUCB(0.9975), [(594.3, 0.7), (591.8, 3.6)]),
        (fr.UCB(alpha=1), [(663.2, 3.5)]),
    ],
)
def test_garivier_and_moulines_meets_a_separate_implementation_and_smpybandits(policy, references):
    usual, better = fr.Bernoulli([0.5, 0.3, 0.4]), fr.Bernoulli([0.5, 0.3, 0.9])
    arms = fr.Phases({1: usual, 3000: better, 5000: usual})
    paid = fr.run(alone(policy, arms, 10_000), reps=500).final.regret
    for mean, se in references:
        assert_agrees(paid, mean, se)


@pytest.mark.parametrize("rate", [None, 0.3, 2])
@pytest.mark.parametrize("delay", [0, 3, 20])
def test_a_pull_is_as_old_as_the_round_in_which_it_was_made(rate, delay):
    def weight(policy, age):
        return 0.8**age if isinstance(policy, fr.DiscountedUCB) else age <= 6

    for policy in fr.SlidingWindowUCB(6, listen=True), fr.DiscountedUCB(0.8, listen=True):
        bob = fr.Agent(policy, joins=9, rate=rate)
        town = pair(fr.UCB(), bob, fr.Gaussian([0, 1, 2], 1), horizon=40, delay=delay)
        result = fr.run(town, reps=1, trace=True, record=["samples.total"])
        pulls, now = result.pulls, result.pulls.query("agent == 'bob'").t.max()
        known = pulls[(pulls.agent == "bob") | (pulls.t + delay < now)]
        is_sliding = isinstance(policy, fr.SlidingWindowUCB)
        ages = math.ceil(now) - np.ceil(known.t) if is_sliding else now - known.t
        expected = np.bincount(known.arm, known.reward * weight(policy, ages), 3)
        assert np.allclose(result.state.query("agent == 'bob' and t == 40").value, expected)


def test_every_measure_by_hand():
    """Four rounds in which the arms pay 0, 1 and 3, and six in which they pay 2, 1 and −1."""
    result = on_both_engines(FIXED, hindsight=True)
    paid = [4 * 3, 4 * 2 + 6, 6 * 3]
    for value in "regret", "realized_regret", "hindsight_regret":
        assert analysis.summary(result, by="agent", value=value)["mean"].tolist() == paid
    assert analysis.by_phase(result, by="agent")["mean"].tolist() == [12, 0, 8, 6, 0, 18]
    assert analysis.by_phase(result, by="town", arm=2)["mean"].tolist() == [4, 6]
    shares = analysis.burden(result)
    assert np.allclose(shares.regret_share, np.divide(paid, 44))
    assert np.allclose(shares.exploration_share, np.divide([4, 10, 6], 20))
    assert analysis.gini(result).gini[0] == pytest.approx((2 + 6 + 4) / (3 * 44))
    assert result.agents[["best_arm", "gap"]].to_numpy().tolist() == [[0, 1]] * 3
    ax = analysis.plot_pulls(result)
    picture = ax.images[0].get_array()
    assert [line.get_xdata()[0] for line in ax.lines] == [4.5]
    assert picture.tolist() == [[a] * 4 + [b] * 6 for a, b in [(3, 0), (2, 1), (0, 3)]]
    assert analysis.plot_regret(result).get_xscale() == "linear"


def test_what_assumes_fixed_arms_refuses():
    town = FIXED.replace(horizon=100)
    with refused("they change in round 5"):
        analysis.growth(fr.run(town, reps=2))
    for bound in analysis.lai_robbins_bound, analysis.theorem6_gamma:
        with refused("arms that stay the same"):
            bound(town)


def test_one_phase_is_the_plain_arms_and_equal_phases_change_no_pull():
    def run(arms):
        town = pair(fr.UCB(), fr.CountGreedy(), arms)
        return fr.run(town, reps=3, trace=True, hindsight=True)

    assert_same(run(fr.Phases({1: COINS})), run(COINS))
    assert run(fr.Phases({1: COINS, 40: COINS})).pulls.equals(run(COINS).pulls)


def test_agents_know_a_range_and_a_noise_that_cover_all_phases():
    arms = fr.Phases({1: fr.Binomial(100, [0.5]), 9: fr.Discrete([[-1, 0]])})
    assert arms.known(None) == ((-1, 1), 0.5)


def test_a_sweep_may_move_the_change_past_the_horizon():
    fixed = {"graph": "ring", "agents": 4, "horizon": 20}
    with pytest.warns(fr.ScenarioWarning, match="round 30 never begins"):
        result = analysis.sweep(scenarios.decline, {"at": [5, 30]}, fixed=fixed, reps=3)
    phases = analysis.by_phase(result, by="town")
    assert phases[["param_at", "phase"]].to_numpy().tolist() == [[5, 1], [5, 5], [30, 1]]
    total = analysis.summary(result, by="town")["mean"]
    assert np.allclose(phases.groupby("param_at")["mean"].sum(), total)


class Tilted(fr.Arms):
    def __init__(self, error=0.0):
        super().__init__(reward_range=(0, 4))
        self.error = error

    def means(self, context):
        return [2.5, 1.5, 0.5]

    def draw(self, arm, context, rng):
        return 2 - arm + rng.random() + self.error


class LiveTilted(Tilted):
    def draw(self, arm, context, rng):
        return sum({2 - arm}) + rng.random()


def test_a_users_own_arms_can_be_a_phase():
    def town(arms):
        return alone(fr.UCB(), fr.Phases({1: COINS, 50: arms}), horizon=100)

    compiled = on_both_engines(town(Tilted()), reps=201)
    with pytest.warns(fr.FallbackWarning, match="LiveTilted"):
        assert_same(compiled, fr.run(town(LiveTilted()), reps=201, trace=True, jobs=1))
    with refused("Tilted's means and draw disagree: for ann from round 50"):
        fr.run(town(Tilted(0.2)), reps=1)


@pytest.mark.parametrize(
    ("phases", "cause"),
    [
        ([COINS], "takes a dict"),
        ({2: COINS}, "must begin in round 1, not 2"),
        ({1: COINS, 2.5: COINS}, "first round must be a whole number"),
        ({1: COINS, 5: [0.1]}, "arms from round 5 must be an fr.Arms"),
        ({1: COINS, 5: SURE}, "cannot hold Phases"),
        ({1: COINS, 5: fr.Bernoulli([0.5])}, "agent ann.*3 from round 1 and 1 from round 5"),
        (
            {1: fr.Bernoulli([0, 1], names=["a", "b"]), 5: fr.Bernoulli([0, 1], names=["b", "a"])},
            r"are \(a, b\), and from round 5 \(b, a\)",
        ),
    ],
)
def test_bad_phases_are_refused(phases, cause):
    with refused(cause):
        alone(fr.UCB(), fr.Phases(phases))


class Notebook(fr.Policy):
    """Holds a value of each kind, which follows from the number of its pulls."""

    def start(self, view):
        self.n, self.constant, self.maybe, self.words = 0, (7, 8.5), None, {"a"}
        self.grid, self.latest = np.zeros((2, 2), int).T, deque(maxlen=2)

    def choose(self, turn, rng):
        self.n = turn.n
        self.grid[0, 1] = turn.n
        self.latest.append(turn.n)
        self.maybe = None if turn.n % 2 else turn.n / 4
        if turn.n > 2:
            self.later = [True] * turn.n
        return 0

    @property
    def double(self):
        return 2 * self.n


def test_attributes_of_every_kind_are_recorded(tmp_path):
    names = ["n", "constant", "maybe", "grid", "latest", "later", "double", "samples.count"]
    agents = {"ann": fr.Agent(fr.Wrapper(Notebook()), joins=2), "bob": fr.UCB(), "cat": fr.Fixed(0)}
    town = fr.Scenario(COINS, agents, horizon=4)
    result = on_both_engines(town, record=names, checkpoints=[1, 3])
    assert list(result.state) == ["rep", "agent", "t", "name", "index", "value"]
    state = result.state.query("rep == 1")
    values = state.query("agent == 'ann'").groupby(["t", "name"]).value.agg(list)
    always = {"constant": [7, 8.5]}
    assert values[1].to_dict() == always | {"n": [0], "grid": [0, 0, 0, 0], "double": [0]}
    always |= {"n": [2], "grid": [0, 2, 0, 0], "latest": [1, 2], "double": [4]}
    assert values[3].to_dict() == always | {"maybe": [0.5]}
    assert (values[4]["later"], values[4]["latest"]) == ([1, 1, 1], [2, 3])
    counts = state.query("agent == 'bob' and t == 4")
    assert counts.value.tolist() == result.arms.query("rep == 1 and agent == 'bob'").pulls.tolist()
    assert (counts["index"].tolist(), set(state.agent)) == ([0, 1, 2], {"ann", "bob"})
    assert_same(fr.load(result.save(tmp_path / "run")), result)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("latests", "No policy has latests to record.*Did you mean 'latest'"),
        ("grid.nothing", "No policy has grid.nothing"),
        ("words", r"ann's policy Notebook has words = \{'a'\}"),
        ("grid[0]", "record takes names of attributes"),
    ],
)
def test_what_cannot_be_recorded_is_refused(name, cause):
    with refused(cause):
        fr.run(alone(Notebook()), record=[name])


class Vast(fr.Fixed):
    def start(self, view):
        self.table = np.zeros(10**6)


def test_recorded_state_counts_in_the_memory_guard():
    with refused("This run needs about"):
        fr.run(alone(Vast(0)), reps=1000, record=["table"])


def test_beliefs_are_plotted_beside_the_truth():
    agents = {"$a$": fr.UCB(), (1, 2): fr.Greedy(listen=True), "cat": fr.Fixed(0)}
    town = fr.Scenario(SURE, agents, nx.complete_graph(agents), horizon=10)
    result = fr.run(town, reps=2, record=["samples.mean"])
    panels = analysis.plot_state(result, rep=1).figure.axes
    assert [panel.get_title() for panel in panels] == [r"\$a\$ (explorer)", "(1, 2) (rider)"]
    ax = analysis.plot_state(result, agents=(1, 2), ax=analysis.new_axes())
    rows = result.state[[name == (1, 2) for name in result.state.agent]].query("rep == 0")
    believed = rows.value[rows["index"] == 2].replace(math.inf, math.nan)
    np.testing.assert_array_equal(ax.lines[2].get_ydata(), believed)
    assert [list(each.get_data().values) for each in ax.patches] == [[0, 2], [1, 1], [3, -1]]
    with refused("Unknown agent with samples.mean 'cat'"):
        analysis.plot_state(result, agents=["cat"])


def test_the_command_line_records_and_repeats_a_decline(command, tmp_path):
    town = ["decline", "--set", "horizon=20", "--set", "graph=star", "--set", "agents=4"]
    code, said = command("run", *town, "--reps", 3, "--record", "samples.mean", "--out", "out")
    assert (code, "within each phase" in said) == (0, True)
    assert (tmp_path / "out" / "state-samples.mean.png").stat().st_size
    assert command("rerun", "out") == (0, "The tables match: regret, agents, arms, edges, state.\n")
    assert command("report", "out")[0] == 0


class Boaster(fr.Wrapper):
    def observe(self, pull):
        self.policy.observe(pull)

    def publish(self, pull, rng):
        self.told = pull.t
        return pull.reward


def test_a_wrapper_gives_its_own_attributes_and_those_of_its_policy():
    def state(policy, *names):
        return on_both_engines(pair(fr.UCB(), policy), record=names).state

    wrapped = state(Boaster(fr.CountGreedy()), "counts", "told")
    told, counts = (wrapped[wrapped.name == name] for name in ("told", "counts"))
    assert (len(told), told.value.tolist()) == (2 * told.t.nunique(), told.t.tolist())
    assert counts.value.tolist() == state(fr.CountGreedy(), "counts").value.tolist()


class Lazy(fr.Fixed):
    def start(self, view):
        self.n = 0

    def choose(self, turn, rng):
        self.n = turn.n
        return 0

    @property
    def rate(self):
        return 1 / self.n

    @property
    def filled(self):
        self.n += 1
        return self.n


def test_a_property_may_wait_for_the_first_pull_but_may_not_set_anything():
    state = fr.run(alone(Lazy(0)), reps=1, record="rate").state
    assert state.value.equals(1 / state.t)
    with refused("ann's policy Lazy failed to give filled: reading that property sets"):
        fr.run(alone(Lazy(0)), record="filled")


def test_the_checkpoints_that_phases_add_change_no_measure():
    def consensus(arms):
        return analysis.consensus(fr.run(alone(fr.UCB(), arms, 500), reps=20))

    assert consensus(fr.Phases({1: COINS, 2: COINS})).equals(consensus(COINS))

    def town(instance=0):
        return alone(fr.Fixed(0), fr.Phases({1: COINS, 42 + 2 * instance: COINS}))

    result = analysis.sweep(town, {}, instances=3, reps=1)
    table = analysis.summary(result, t="all")
    assert set(table.instances) == {3}
    with refused("change in different rounds"):
        analysis.by_phase(result)

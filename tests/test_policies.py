"""Each policy against its formula, and against a separate implementation's figures."""

import math

import networkx as nx
import numpy as np
import pytest
from helpers import alone, arms_pulled, assert_agrees, on_both_engines, pair, regret
from scipy import special

import freeriding as fr
from freeriding import scenarios

EASY = fr.Bernoulli([0.1, 0.1, 0.9])


def test_figure_1():
    result = fr.run(scenarios.figure1(horizon=100_000), reps=400)
    for t, mean, se in (1000, 94.3, 0.2), (10_000, 195.6, 0.5), (100_000, 291.9, 0.7):
        assert_agrees(regret(result, t, agent="explorer"), mean, se)
        assert_agrees(regret(result, t, agent="rider"), 14.0, 0.2)


def test_figure_2():
    result = fr.run(scenarios.figure2(horizon=10_000), reps=100)
    assert result.agents.set_index("agent").gap["rider"] == pytest.approx(0.1839, abs=5e-5)
    assert_agrees(regret(result, 1000, role="explorer"), 423.9, 0.1)
    assert_agrees(regret(result, 10_000, role="explorer"), 1675.1, 0.8)
    assert_agrees(regret(result, 1000, role="rider"), 65.0, 2.4)
    assert_agrees(regret(result, 10_000, role="rider"), 84, 6)


@pytest.mark.parametrize(
    ("explorer", "early", "late"),
    [
        (fr.UCB(alpha=10), (46.5, 0.2), (46.5, 0.2)),
        (fr.EpochExploreThenCommit(3.5), (36.51, 0.02), (36.51, 0.02)),
        (fr.UCB(alpha=2), (120.5, 0.4), (228.6, 0.8)),
        (fr.GiveUp(alpha=10), (43.4, 0.2), (43.4, 0.2)),
    ],
)
def test_algorithm_1(explorer, early, late):
    result = fr.run(pair(explorer, fr.SampleAugmentingMeanGreedy(3.5), EASY, 10_000), reps=500)
    assert_agrees(regret(result, 1000, agent="bob"), *early)
    assert_agrees(regret(result, 10_000, agent="bob"), *late)


def test_algorithm_2():
    result = fr.run(alone(fr.EpochExploreThenCommit(3.5), EASY, 100_000), reps=5)
    for t, mean in (1000, 264.8), (10_000, 568.8), (100_000, 855.2):
        assert_agrees(regret(result, t, agent="ann"), mean)


@pytest.mark.parametrize(("alpha", "late"), [(80, (104.8, 0.4)), (2, (150.5, 0.1))])
def test_ucb_mean_greedy(alpha, late):
    vectors = np.array([(0.8, -0.6), (-0.6, 0.8), (0.5**0.5, 0.5**0.5)])
    town = fr.Scenario(
        fr.LinearDiscrete([[v, -v] for v in vectors], [[0.95, 0.05]] * 3),
        {
            "x": fr.Agent(fr.UCB(alpha=alpha), context=(1, 0)),
            "y": fr.Agent(fr.UCB(alpha=alpha), context=(0, 1)),
            "bob": fr.Agent(fr.UCBMeanGreedy(10, alpha=2), context=(0.5, 0.5)),
        },
        nx.DiGraph([("bob", "x"), ("bob", "y")]),
        horizon=10_000,
    )
    assert_agrees(regret(fr.run(town, reps=300), 10_000, agent="bob"), *late)


def test_ucb_pulls_the_highest_index():
    result = fr.run(alone(fr.UCB(), fr.Gaussian([0, 0.3, 0.5], 2), 200), reps=1, trace=True)
    pulls = result.pulls
    assert result.agents.policy[0] == "UCB(alpha=32.0)"
    assert sorted(pulls.arm[:3]) == [0, 1, 2]
    for t in range(4, 201):
        past = pulls[: t - 1].groupby("arm").reward
        assert (
            pulls.arm[t - 1] == (past.mean() + np.sqrt(32 * np.log(t) / 2 / past.size())).idxmax()
        )


class SolvesEveryArm(fr.KLUCB):
    def choose(self, turn, rng):
        for arm in range(len(self.samples.index)):
            self.samples.index[arm] = self.limit(arm, math.log(turn.n))
        return fr.argmax(self.samples.index, rng)


@pytest.mark.parametrize(
    "means", [[0.2, 0.5, 0.8], [0.5, 0.5, 0.5], [0, 0, 0.01], [0.99, 1, 1], [0.02, 0.9, 0.91]]
)
@pytest.mark.parametrize("trials", [1, 20])
def test_kl_ucb_skips_only_the_arms_that_cannot_win(means, trials):
    def pulls(policy):
        town = alone(policy, fr.Binomial(trials, means), 2000)
        return fr.run(town, reps=30, trace=True, engine="compiled").pulls

    assert pulls(fr.KLUCB()).equals(pulls(SolvesEveryArm()))


@pytest.mark.parametrize("gamma", [0.05, 0.9])
def test_exp3s_chances_follow_its_formula_through_any_number_of_pulls(gamma):
    policy, random = fr.Exp3(gamma), np.random.default_rng(0)
    policy.start(fr.View(3, 10_000, (2, 4), 1, None, ()))
    logs = np.zeros(3)
    for t in range(10_000):
        chances = (1 - gamma) * special.softmax(logs) + gamma / 3
        assert np.allclose([policy.chance(arm) for arm in range(3)], chances, rtol=1e-9, atol=0)
        arm = random.choice(3, p=chances)
        paid = random.random() ** (3 - arm if t < 3000 else 1 + 3 * arm)  # The best turns worst.
        policy.observe(fr.Pull(fr.SELF, arm, 2 + 2 * paid, t))
        logs[arm] += gamma / 3 * paid / chances[arm]


def test_gaussian_thompson_picks_by_its_posterior():
    arms = fr.Discrete([[0], [1], [-100]], noise=1)
    pulls = fr.run(alone(fr.GaussianThompson(), arms, 4), reps=5000, trace=True).pulls
    # After one sample each, arm 0 wins if N(0, 1) > N(1, 1), with the chance Φ(−1/√2).
    assert_agrees(pulls[pulls.t == 4].arm == 0, math.erfc(0.5) / 2)


def test_give_up_spends_epoch_j_on_its_worst_arm_with_chance_3_to_the_minus_j():
    arms = fr.Discrete([[0], [1], [2]])
    pulls = fr.run(alone(fr.GiveUp(alpha=0), arms, 26), reps=3000, trace=True).pulls
    table = pulls.pivot(index="rep", columns="t", values="arm")
    assert (table.loc[:, 1:2] == 0).all(axis=None)
    assert_agrees((table.loc[:, 3:8] == 0).all(axis=1), 1 / 3)
    assert_agrees((table.loc[:, 9:26] == 0).all(axis=1), 1 / 9)


def tasters(rider, bounds=(2, 8)):
    contexts = {"a": (1, 0), "b": (0.5, 0.5), "c": (0.2, 0.9)}
    agents = {name: fr.Agent(fr.UCB(), context=x) for name, x in contexts.items()}
    agents["me"] = fr.Agent(rider, context=(0.7, 0.3))
    arms = fr.LinearGaussian([[5, 5.2], [5.3, 5], [5.1, 5.1]], 1, reward_range=bounds)
    town = fr.Scenario(arms, agents, nx.DiGraph(("me", name) for name in contexts), horizon=60)
    result = fr.run(town, reps=1, trace=True)
    x = {name: agent.context for name, agent in town.agents.items()}
    return result.pulls, x, arms_pulled(result, "me")


def test_ridge_greedy_is_ridge_regression_about_the_middle_of_the_range():
    pulls, x, chosen = tasters(fr.RidgeGreedy(penalty=3))
    for t in range(4, 61):
        scores = []
        for _, past in pulls[pulls.t < t].groupby("arm"):
            rows = np.array([x[name] for name in past.agent])
            theta = np.linalg.solve(rows.T @ rows + 3 * np.eye(2), rows.T @ (past.reward - 5))
            scores.append(theta @ x["me"])
        assert chosen[t - 1] == np.argmax(scores)


def test_linear_greedy_combines_sample_means_by_the_least_norm_mix():
    pulls, x, chosen = tasters(fr.LinearGreedy())
    mix = np.linalg.pinv(np.array([x[name] for name in "abc"]).T) @ x["me"]
    for t in range(3, 61):
        past = pulls[pulls.t < t].groupby(["agent", "arm"]).reward.mean().unstack()
        means = past.reindex(index=list("abc"), columns=range(3)).fillna(5)
        assert chosen[t - 1] == np.argmax(mix @ means)


def test_ucb_mean_greedy_learns_alone_when_a_needed_neighbour_is_muted():
    rider = fr.UCBMeanGreedy(0.1, coefficients={"ann": 1})
    muted = fr.run(pair(fr.UCB(), rider, sees=()), reps=1, trace=True)
    for epoch in range(2, 6):  # UCB starts afresh, so it tries every arm again
        assert sorted(arms_pulled(muted, "bob")[2**epoch - 1 :][:3]) == [0, 1, 2]


@pytest.mark.parametrize("bounds", [None, (0, 100)])
@pytest.mark.parametrize("x", [1.0, 1e8])
def test_lin_ucb_finds_the_better_of_two_high_means(x, bounds):
    arms = fr.Gaussian([10, 11], 1, reward_range=bounds)
    result = fr.run(alone(fr.Agent(fr.LinUCB(), context=[x, x]), arms, 1000), reps=50)
    # Auer, Cesa-Bianchi and Fischer's bound for this index: 16σ² ln T / Δ + 4.3Δ
    assert regret(result, 1000, agent="ann").max() < 16 * math.log(1000) + 4.3


@pytest.mark.parametrize("bounds", [None, (-1e9, 1e9)])
def test_ridge_greedy_takes_huge_contexts(bounds):
    arms = fr.LinearGaussian([[1, 0], [1, 1], [0, 0.5]], 0.1, reward_range=bounds)
    ann, bob = (fr.Agent(p, context=[1e8, 1e8]) for p in (fr.Uniform(), fr.RidgeGreedy()))
    assert set(arms_pulled(on_both_engines(pair(ann, bob, arms)), "bob")[50:]) == {1}


def test_without_a_range_ridge_greedy_shrinks_towards_the_fit_of_all_arms():
    pulls, x, chosen = tasters(fr.RidgeGreedy(penalty=3), None)
    for t in range(4, 61):
        past = pulls[pulls.t < t]
        prior = np.linalg.lstsq(np.array([x[name] for name in past.agent]), past.reward)[0]
        scores = []
        for _, of_arm in past.groupby("arm"):
            rows = np.array([x[name] for name in of_arm.agent])
            moment = rows.T @ of_arm.reward + 3 * prior
            scores.append(np.linalg.solve(rows.T @ rows + 3 * np.eye(2), moment) @ x["me"])
        assert chosen[t - 1] == np.argmax(scores)


def test_lin_ucb_learns_on_ads():
    def paid(policy):
        town = scenarios.ads(rivals=0, subscriber=policy)
        return regret(fr.run(town, reps=20), 365, role="rider")

    assert paid(fr.LinUCB()).max() < paid(fr.Uniform()).mean() / 2

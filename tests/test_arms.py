import math

import numpy as np
import pytest
from helpers import alone, assert_agrees, on_both_engines, refused

import freeriding as fr

X = [3.0, -4.0]
VECTORS = [[[1, 0]], [[1, 0], [0, 1]], [[2, 2]]]


class Clicks(fr.Arms):
    def means(self, context):
        return [1, 4, 30]

    def draw(self, arm, context, rng):
        return rng.poisson((1, 4, 30)[arm])


@pytest.mark.parametrize(
    ("arms", "mean", "variance"),
    [
        (fr.Bernoulli([0, 0.3, 1]), 0.3, 0.21),
        (fr.Gaussian([0, 2, 1], 3), 2, 9),
        (fr.Binomial(1000, [0, 0.3, 1]), 0.3, 0.21 / 1000),
        (fr.Binomial(250_000, [0, 2e-4, 1]), 2e-4, 2e-4 * (1 - 2e-4) / 250_000),
        (fr.Discrete([[0], [1, 1, 4], [2]]), 2, 2),
        (fr.Discrete([[0], [9, 0, 10], [2]], [[1], [0, 0.9, 0.1], [1]]), 1, 9),
        (fr.LinearGaussian([[0, 0], [2, 1], [1, 1]], 0.5), 2, 6.25),
        (fr.LinearDiscrete(VECTORS, [[1], [0.25, 0.75], [1]]), -2.25, 49 * 0.25 * 0.75),
        (Clicks(), 4, 4),
    ],
)
def test_rewards_have_their_mean_and_variance(arms, mean, variance):
    scenario = alone(fr.Agent(fr.Fixed(1), context=X), arms, 50_000)
    result = fr.run(scenario, reps=1, trace=True, engine="compiled")
    assert result.arms["mean"][1] == pytest.approx(mean)
    assert_agrees(result.pulls.reward, mean)
    assert_agrees((result.pulls.reward - mean) ** 2, variance)
    on_both_engines(scenario.replace(horizon=50), hindsight=True)


@pytest.mark.parametrize(
    ("arms", "bounds", "noise"),
    [
        (fr.Bernoulli([0.5]), (0, 1), 0.5),
        (fr.Bernoulli([0.5], reward_range=(-1, 1)), (-1, 1), 1),
        (fr.Binomial(100, [0.5]), (0, 1), 0.05),
        (fr.Gaussian([0], 3), (-math.inf, math.inf), 3),
        (fr.Gaussian([0], 3, noise=7), (-math.inf, math.inf), 7),
        (fr.Discrete([[1, 2], [5]]), (1, 5), 2),
        (fr.LinearGaussian([[1, 1]], 2), (-math.inf, math.inf), 10),
        (fr.LinearDiscrete(VECTORS), (-4, 3), 3.5),
    ],
)
def test_what_agents_know_beforehand(arms, bounds, noise):
    assert arms.known(np.array(X)) == (bounds, noise)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fr.Bernoulli([0.5, math.nan]), r"NaN at \[1\]"),
        (lambda: fr.Bernoulli([0.5, 1.2]), "arm 1 must be at most 1"),
        (lambda: fr.Bernoulli([]), "a list of numbers"),
        (lambda: fr.Gaussian([0], -1), "sd must be at least 0"),
        (lambda: fr.Discrete([[1], [math.inf]]), "arm 1 must be finite"),
        (lambda: fr.Discrete([[1, 2]], [[0.5, 0.6]]), "sum to 1.1"),
        (lambda: fr.Discrete([[1, 2]], [[1]]), "one probability"),
        (lambda: fr.LinearDiscrete([[[1, 2]], [[1]]]), "same length"),
        (lambda: fr.Bernoulli([0, 1], names=[7, "7"]), "equal as text"),
        (lambda: alone(fr.UCB(), fr.Bernoulli([0, 1], names=["a"])), "2 arms, but 1 names"),
        (lambda: alone(fr.UCB(), fr.Discrete([[5]], reward_range=(0, 1))), "pay from 5"),
        (lambda: fr.run(alone(fr.UCB(), Clicks())), "noise="),
    ],
)
def test_bad_arms_are_refused(make, cause):
    with refused(cause):
        make()

"""The generators against their distributions, and the streams against each other."""

import numpy as np
import pytest
from helpers import alone
from scipy import stats

import freeriding as fr
from freeriding.model import rng

FOUR_SIGMA = 2 * stats.norm.sf(4)
DRAWS = 20_000


def test_mix_is_splitmix64():
    # The first outputs of the reference implementation for the seed 1234567
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [rng.mix(1234567, n) % 2**64 for n in (1, 2, 3)] == expected


@pytest.mark.parametrize(
    ("method", "args", "law"),
    [
        ("random", (), stats.uniform()),
        ("normal", (3.0, 2.0), stats.norm(3, 2)),
        ("beta", (1, 1), stats.uniform()),
        ("beta", (2.5, 40), stats.beta(2.5, 40)),
        ("beta", (0.05, 3), stats.beta(0.05, 3)),
    ],
)
def test_continuous_draws_follow_their_laws(method, args, law):
    draws = getattr(fr.Rng(1), method)(*args, size=DRAWS)
    assert stats.kstest(draws, law.cdf).pvalue > FOUR_SIGMA


@pytest.mark.parametrize(
    ("method", "args", "law"),
    [
        ("integers", (7,), stats.randint(0, 7)),
        ("integers", (-3, 4), stats.randint(-3, 4)),
        ("poisson", (2.5,), stats.poisson(2.5)),
        ("poisson", (20,), stats.poisson(20)),
        ("poisson", (3000,), stats.poisson(3000)),
    ],
)
def test_discrete_draws_follow_their_laws(method, args, law):
    draws = getattr(fr.Rng(2), method)(*args, size=DRAWS // 2)
    edges = np.unique(law.ppf(np.linspace(0.05, 0.8, 16)))
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    expected = np.diff([0, *law.cdf(edges), 1]) * len(draws)
    assert stats.chisquare(seen, expected).pvalue > FOUR_SIGMA


def test_the_normal_has_its_tails():
    arms = fr.Gaussian([0, 0, 0], 1)
    z = fr.run(alone(fr.Fixed(0), arms, 2_000_000), reps=1, trace=True).pulls.reward
    edges = [-np.inf, -4, -3.65, -3, -2, -1, -0.2, 0, 0.2, 1, 2, 3, 3.65, 4, np.inf]
    expected = np.diff(stats.norm.cdf(edges)) * len(z)
    assert stats.chisquare(np.histogram(z, edges)[0], expected).pvalue > FOUR_SIGMA


def test_array_parameters_are_draws_in_order():
    one_by_one = fr.Rng(3)
    expected = [one_by_one.beta(a, 2) for a in (1, 5, 9)]
    assert fr.Rng(3).beta(np.array([1, 5, 9]), 2).tolist() == expected


def test_streams_of_neighbouring_seeds_reps_names_and_purposes_are_uncorrelated():
    keys = [rng.replication_keys(rng.agent_keys(seed, [1, 2, "a"]), 0, 2) for seed in (0, 1)]
    keys = [rng.stream(key, purpose) for key in np.ravel(keys) for purpose in range(5)]
    draws = np.array([[fr.Rng(rng.mix(key, n)).random() for n in range(1000)] for key in keys])
    lagged = np.vstack([draws[:, 1:], draws[:, :-1]])
    z = np.corrcoef(lagged)[np.triu_indices(len(lagged), 1)] * np.sqrt(999)
    assert abs(z).max() < stats.norm.isf(FOUR_SIGMA / 2 / len(z))
    assert abs(z.var() - 1) < 4 * np.sqrt(2 / len(z))


def test_a_run_neither_reads_nor_sets_the_global_generator():
    np.random.seed(1)
    first = fr.run(alone(fr.UCB()), reps=1).regret
    assert np.random.random() == np.random.RandomState(1).random()
    assert first.equals(fr.run(alone(fr.UCB()), reps=1).regret)


def test_argmax_breaks_ties_evenly_and_refuses_nan():
    picks = [fr.argmax([1, 3, 0, 3, 3], fr.Rng(rng.mix(5, n))) for n in range(3000)]
    assert set(picks) == {1, 3, 4}
    assert stats.chisquare(np.unique(picks, return_counts=True)[1]).pvalue > FOUR_SIGMA
    with pytest.raises(ValueError, match="NaN"):
        fr.argmax([1, np.nan], fr.Rng(0))

"""The generators against their distributions, and the streams against each other."""

import ast
import inspect
import itertools
from collections import Counter

import numpy as np
import pytest
from helpers import alone
from scipy import stats

import freeriding as fr
from freeriding.model import keys

FOUR_SIGMA = 2 * stats.norm.sf(4)
DRAWS = 20_000


def test_mix_is_splitmix64():
    # The first outputs of the reference implementation for the seed 1234567
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [keys.mix(1234567, n) % 2**64 for n in (1, 2, 3)] == expected


@pytest.mark.parametrize(
    ("method", "args", "law"),
    [
        ("random", (), stats.uniform()),
        ("normal", (3.0, 2.0), stats.norm(3, 2)),
        ("beta", (1, 1), stats.uniform()),
        ("beta", (2.5, 40), stats.beta(2.5, 40)),
        ("beta", (0.05, 3), stats.beta(0.05, 3)),
        ("uniform", (-2, 5), stats.uniform(-2, 7)),
        ("standard_normal", (), stats.norm()),
        ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
        ("standard_t", (3,), stats.t(3)),
        ("exponential", (4,), stats.expon(scale=4)),
        ("standard_exponential", (), stats.expon()),
        ("gamma", (3.5, 2), stats.gamma(3.5, scale=2)),
        ("gamma", (0.1, 2), stats.gamma(0.1, scale=2)),
        ("standard_gamma", (1,), stats.expon()),
        ("chisquare", (1,), stats.chi2(1)),
        ("laplace", (1, 3), stats.laplace(1, 3)),
        ("gumbel", (1, 3), stats.gumbel_r(1, 3)),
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
        ("binomial", (12, 0.3), stats.binom(12, 0.3)),
        ("binomial", (5000, 0.02), stats.binom(5000, 0.02)),
        ("geometric", (0.2,), stats.geom(0.2)),
        ("choice", (7,), stats.randint(0, 7)),
    ],
)
def test_discrete_draws_follow_their_laws(method, args, law):
    draws = getattr(fr.Rng(2), method)(*args, size=DRAWS // 2)
    edges = np.unique(law.ppf(np.linspace(0.05, 0.8, 16)))
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    expected = np.diff([0, *law.cdf(edges), 1]) * len(draws)
    assert stats.chisquare(seen, expected).pvalue > FOUR_SIGMA


def test_every_method_takes_numpys_parameters_in_numpys_order():
    names = [name for name in vars(fr.Rng) if not name.startswith("_")]
    assert len(names) == 24
    for name in names:
        ours = list(inspect.signature(getattr(fr.Rng(0), name)).parameters.values())
        # Every NumPy has the signature as the first line of the docstring, or as a real one.
        method = getattr(np.random.default_rng(0), name)
        text = method.__doc__.strip().partition(")")[0].partition("(")[2]
        theirs = [part.strip().partition("=") for part in text.split(",") if part.strip() != "*"]
        assert [p.name for p in ours] == [part[0] for part in theirs][: len(ours)], name
        for p, (_, _, default) in zip(ours, theirs, strict=False):
            if p.name not in ("dtype", "endpoint"):  # None stands for NumPy's default.
                assert p.default == (ast.literal_eval(default) if default else p.empty)


def assert_frequencies(draws, chances):
    seen = Counter(draws)
    assert seen.keys() == chances.keys()
    expected = [chance * seen.total() for chance in chances.values()]
    assert stats.chisquare([seen[key] for key in chances], expected).pvalue > FOUR_SIGMA


def test_choice_follows_its_chances_with_and_without_replacement():
    rng, p = fr.Rng(4), {"a": 0.5, "b": 0.0, "c": 0.3, "d": 0.2}
    items, weights, likely = list(p), list(p.values()), {k: v for k, v in p.items() if v}
    assert_frequencies([rng.choice(items, p=weights) for _ in range(4000)], likely)
    assert_frequencies(rng.choice(items, (50, 80), p=weights).ravel(), likely)
    pairs = {(x, y): p[x] * p[y] / (1 - p[x]) for x, y in itertools.permutations(likely, 2)}
    assert_frequencies([tuple(rng.choice(items, 2, False, weights)) for _ in range(4000)], pairs)
    even = dict.fromkeys(itertools.permutations(range(4), 2), 1 / 12)
    assert_frequencies([tuple(rng.choice(4, 2, replace=False)) for _ in range(4000)], even)


def test_every_order_is_as_likely():
    rng, even = fr.Rng(5), dict.fromkeys(itertools.permutations(range(4)), 1 / 24)
    assert_frequencies([tuple(rng.permutation(4)) for _ in range(3000)], even)

    def shuffled(items, **how):
        rng.shuffle(items, **how)
        return items

    assert_frequencies([tuple(shuffled([0, 1, 2, 3])) for _ in range(3000)], even)
    table = np.arange(8).reshape(2, 4)
    tables = [shuffled(table.copy(), axis=1) for _ in range(3000)]
    assert_frequencies([tuple(each[0]) for each in tables], even)
    assert all((each[1] == each[0] + 4).all() for each in tables)


@pytest.mark.parametrize("alpha", [[2, 0.5, 7], [0.1, 0.2, 0.1]])
def test_a_dirichlets_parts_are_betas(alpha):
    draws = fr.Rng(6).dirichlet(alpha, DRAWS // 4)
    assert np.allclose(draws.sum(axis=1), 1)
    for part, a in zip(draws.T, alpha, strict=True):
        assert stats.kstest(part, stats.beta(a, sum(alpha) - a).cdf).pvalue > FOUR_SIGMA


def test_multinomial_follows_its_law():
    p = [0.2, 0.5, 0.3]
    outcomes = [c for c in itertools.product(range(4), repeat=3) if sum(c) == 3]
    chances = {counts: stats.multinomial(3, p).pmf(counts) for counts in outcomes}
    assert_frequencies(map(tuple, fr.Rng(7).multinomial(3, p, 5000)), chances)


@pytest.mark.parametrize(
    "root", [[[1, 2, 0], [0, 1, -1], [3, 0, 1]], [[1, 1, 2], [0, 0, 1]], np.diag([1e8, 1, 1e-8])]
)
def test_every_projection_of_a_multivariate_normal_is_normal(root):
    mean, cov = np.array([1, -2, 0]), np.transpose(root) @ root
    draws = fr.Rng(8).multivariate_normal(mean, cov, DRAWS // 4)
    for way in [*np.eye(3), [1, 1, 1], [1, -2, 0.5], [0, 1, -1]]:
        law = stats.norm(mean @ way, np.sqrt(way @ cov @ way))
        assert stats.kstest(draws @ way, law.cdf).pvalue > FOUR_SIGMA


@pytest.mark.parametrize(
    ("method", "args", "cause"),
    [
        ("choice", ([],), "nothing to choose"),
        ("choice", ({1, 2},), "not a set"),
        ("choice", (3, None, True, [0.5, 0.5]), "one chance for each"),
        ("choice", (2, None, True, [0.5, 0.6]), "sum to 1"),
        ("choice", (2, None, True, [np.nan, 1]), "NaN"),
        ("choice", (2, 3, False), "fewer items"),
        ("choice", (2, 2, False, [1, 0]), "fewer chances"),
        ("uniform", (2, 1), "low <= high"),
        ("gamma", (-1,), "shape >= 0"),
        ("binomial", (3, 1.5), "p <= 1"),
        ("dirichlet", ([1, -1],), "alpha >= 0"),
        ("multinomial", (3, [0.7, 0.7, 0]), "sum to 1"),
        ("multivariate_normal", ([0, 0], [[1, 2], [2, 1]]), "semidefinite"),
        ("multivariate_normal", ([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        ("multivariate_normal", ([0, 0, 0], np.eye(2)), "square matrix"),
    ],
)
def test_a_parameter_that_has_no_law_is_refused(method, args, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(fr.Rng(0), method)(*args)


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
    agents = [keys.replication_keys(keys.agent_keys(seed, [1, 2, "a"]), 0, 2) for seed in (0, 1)]
    streams = [keys.stream(key, purpose) for key in np.ravel(agents) for purpose in range(5)]
    draws = np.array([[fr.Rng(keys.mix(key, n)).random() for n in range(1000)] for key in streams])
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
    picks = [fr.argmax([1, 3, 0, 3, 3], fr.Rng(keys.mix(5, n))) for n in range(3000)]
    assert set(picks) == {1, 3, 4}
    assert stats.chisquare(np.unique(picks, return_counts=True)[1]).pvalue > FOUR_SIGMA
    with pytest.raises(ValueError, match="NaN"):
        fr.argmax([1, np.nan], fr.Rng(0))

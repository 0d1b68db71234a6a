"""The `rng` that policies and arms are given, with the methods of a NumPy `Generator`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from freeriding.model import distributions, multivariate


class Rng(distributions.Source):
    """The random numbers of one decision or one reward, under NumPy's names."""

    def random(self, size: Any = None) -> Any:
        if size is None:
            return distributions.fraction(self)
        return each(distributions.uniform, self, 0.0, 1.0, size)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: Any = None
    ) -> Any:
        if high is None:
            return each(distributions.integer, self, 0, _past(low, endpoint), size)
        return each(distributions.integer, self, low, _past(high, endpoint), size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.uniform, self, low, high, size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.normal, self, loc, scale, size)

    def standard_normal(self, size: Any = None) -> Any:
        return each(distributions.normal, self, 0.0, 1.0, size)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.lognormal, self, mean, sigma, size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        return each(distributions.student, self, df, 0, size)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.exponential, self, scale, 0, size)

    def standard_exponential(self, size: Any = None) -> Any:
        return each(distributions.exponential, self, 1.0, 0, size)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.gamma, self, shape, scale, size)

    def standard_gamma(self, shape: Any, size: Any = None) -> Any:
        return each(distributions.gamma, self, shape, 1.0, size)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        return each(distributions.chisquare, self, df, 0, size)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return each(distributions.beta, self, a, b, size)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.laplace, self, loc, scale, size)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.gumbel, self, loc, scale, size)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return each(distributions.poisson, self, lam, 0, size)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return each(distributions.binomial, self, n, p, size)

    def geometric(self, p: Any, size: Any = None) -> Any:
        return each(distributions.geometric, self, p, 0, size)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        count = population(a, axis)
        if size is None:
            if count < 1:
                raise ValueError("rng.choice has nothing to choose from")
            if p is None:
                return taken(a, distributions.integer(self, 0, count), axis)
            return taken(a, multivariate.weighted(self, multivariate.chances(p, count)), axis)
        places = np.zeros(size, np.int64)
        if p is None:
            multivariate.fill_even(self, places.ravel(), count, replace)
        else:
            multivariate.fill_weighted(
                self, places.ravel(), multivariate.chances(p, count), replace
            )
        return taken(a, places, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        return taken(x, self._order(population(x, axis)), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        rearrange(x, self._order(population(x, axis)), axis)

    def _order(self, count: int) -> np.ndarray:
        order = np.zeros(count, np.int64)
        multivariate.fill_even(self, order, count, False)
        return order

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        shapes = _vector(alpha)
        draws = np.zeros(rows(size, len(shapes)))
        for draw in draws.reshape(-1, len(shapes)):
            multivariate.fill_dirichlet(self, draw, shapes)
        return draws

    def multinomial(self, n: int, pvals: Any, size: Any = None) -> Any:
        chances = _vector(pvals)
        draws = np.zeros(rows(size, len(chances)), np.int64)
        for draw in draws.reshape(-1, len(chances)):
            multivariate.fill_multinomial(self, draw, n, chances)
        return draws

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        method: str = "svd",
    ) -> Any:
        """All methods give one law. A `cov` that is plainly invalid is an error, not a warning."""
        centre, slack = _vector(mean), math.inf if check_valid == "ignore" else math.sqrt(tol)
        roots = multivariate.square_root(np.array(cov, np.float64, order="C"), len(centre), slack)
        draws = np.zeros(rows(size, len(centre)))
        for draw in draws.reshape(-1, len(centre)):
            multivariate.fill_normal(self, draw, centre, roots)
        return draws


def _past(high: Any, endpoint: Any) -> Any:
    if endpoint is None:
        return high
    return high + int(endpoint)


def _vector(values: Any) -> np.ndarray:
    vector = np.array(values, np.float64)
    if vector.ndim != 1:
        raise ValueError("the parameters of a draw must be a list or a vector")
    return vector


# What these do depends on their operands' types, so each has rules in jit/rules/draws.py.

Sampler = Callable[[Rng, Any, Any], Any]
_SCALARS = (float, int, np.number)


def each(sampler: Sampler, rng: Rng, a: Any, b: Any, size: Any) -> Any:
    """One draw, or an array of them where a parameter is an array or there is a size."""
    if size is None:
        if isinstance(a, _SCALARS) and isinstance(b, _SCALARS):
            return sampler(rng, a, b)
        size = np.broadcast_shapes(np.shape(a), np.shape(b))
    xs, ys = np.broadcast_to(a, size).ravel().tolist(), np.broadcast_to(b, size).ravel().tolist()
    draws = [sampler(rng, x, y) for x, y in zip(xs, ys, strict=True)]
    return np.asarray(draws).reshape(size)[()]


def population(items: Any, axis: int) -> int:
    """How many there are. An integer n stands for 0 … n − 1."""
    if isinstance(items, int | np.integer):
        return int(items)
    if isinstance(items, str | Mapping) or not hasattr(items, "__getitem__"):
        raise ValueError(f"rng needs a list, an array or a count, not a {type(items).__name__}")
    return np.shape(items)[axis] if axis else len(items)


def taken(items: Any, places: Any, axis: int) -> Any:
    return places if isinstance(items, int | np.integer) else np.take(items, places, axis)


def rearrange(items: Any, order: np.ndarray, axis: int) -> None:
    if isinstance(items, np.ndarray):
        items[...] = np.take(items, order, axis)
    else:
        for place, item in enumerate([items[i] for i in order]):
            items[place] = item


def rows(size: Any, length: int) -> tuple[int, ...]:
    """The shape of `size` draws, each of which is a vector."""
    return (length,) if size is None else (*np.atleast_1d(size).tolist(), length)

"""Draws of several numbers at once: from a population, a simplex or a covariance."""

import math
from typing import Any

import numpy as np

from freeriding.cache import cached
from freeriding.model import distributions
from freeriding.model.distributions import Source

SLACK = 2.0**-26  # how far from 1 NumPy lets chances sum


def chances(p: Any, count: int) -> np.ndarray:
    weights, total = np.array(p, np.float64), 0.0
    if weights.ndim != 1 or len(weights) != count:
        raise ValueError("p must have one chance for each item")
    for i in range(count):
        if not weights[i] >= 0:
            raise ValueError("p has a chance that is negative or NaN")
        total += weights[i]
    if abs(total - 1) > SLACK:
        raise ValueError("the chances in p do not sum to 1")
    return weights


def weighted(rng: Source, weights: np.ndarray) -> int:
    """A position, with a chance in proportion to its weight. One of weight 0 is never drawn."""
    total, last = 0.0, -1
    for i in range(len(weights)):
        total += weights[i]
    left = total * distributions.fraction(rng)
    for i in range(len(weights)):
        if weights[i] > 0:
            left, last = left - weights[i], i
            if left < 0:
                break
    if last < 0:
        raise ValueError("p has fewer chances above 0 than there are draws without replacement")
    return last


def fill_weighted(rng: Source, out: np.ndarray, weights: np.ndarray, replace: bool) -> None:
    for i in range(len(out)):
        out[i] = weighted(rng, weights)
        if not replace:
            weights[out[i]] = 0.0


def fill_even(rng: Source, out: np.ndarray, count: int, replace: bool) -> None:
    """Without replacement, these are the first steps of Fisher and Yates's shuffle."""
    if len(out) > count and not replace:
        raise ValueError("there are fewer items than draws without replacement")
    left = np.arange(0 if replace else count)
    for i in range(len(out)):
        if replace:
            out[i] = distributions.integer(rng, 0, count)
        else:
            j = distributions.integer(rng, i, count)
            out[i], left[j] = left[j], left[i]


def fill_dirichlet(rng: Source, out: np.ndarray, alpha: np.ndarray) -> None:
    top, total = -math.inf, 0.0
    for i in range(len(out)):
        if not 0 <= alpha[i] < math.inf:
            raise ValueError("rng.dirichlet needs finite alpha >= 0")
        out[i] = distributions.log_gamma(rng, alpha[i]) if alpha[i] > 0 else -math.inf
        top = max(top, out[i])
    if top == -math.inf:
        raise ValueError("rng.dirichlet needs some alpha above 0")
    for i in range(len(out)):
        out[i] = math.exp(out[i] - top)
        total += out[i]
    for i in range(len(out)):
        out[i] /= total


def fill_multinomial(rng: Source, out: np.ndarray, n: int, pvals: np.ndarray) -> None:
    """As in NumPy, the last outcome takes whatever chance the others leave."""
    left = 1.0
    for i in range(len(out)):
        if not 0 <= pvals[i] <= (left + SLACK if i < len(out) - 1 else 1.0):
            raise ValueError("rng.multinomial needs chances from 0 to 1, that sum to 1 at most")
        is_last = i == len(out) - 1 or pvals[i] >= left
        out[i] = distributions.binomial(rng, n, 1.0 if is_last else pvals[i] / left)
        n, left = n - out[i], left - pvals[i]


def fill_normal(rng: Source, out: np.ndarray, mean: np.ndarray, roots: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = mean[i]
    for j in range(len(out)):
        z = distributions.normal(rng, 0.0, 1.0)
        for i in range(len(out)):
            out[i] += z * roots[j, i]


@cached
def square_root(cov: np.ndarray, count: int, slack: float) -> np.ndarray:
    """R with R′R = cov. This is Cholesky's method with pivots, which allows a singular matrix."""
    if cov.shape != (count, count):
        raise ValueError("cov must be a square matrix with a row for each item of mean")
    roots, left = np.zeros((count, count)), cov.copy()
    for step in range(count):
        # The pivot has the largest share of its variance left, so that units do not matter.
        pivot, most = -1, count * 2.0**-50
        for i in range(count):
            if cov[i, i] > 0 and left[i, i] > most * cov[i, i]:
                pivot, most = i, left[i, i] / cov[i, i]
        if pivot < 0:
            break
        scale = 0.5 / math.sqrt(left[pivot, pivot])
        for i in range(count):
            roots[step, i] = (left[i, pivot] + left[pivot, i]) * scale
        for i in range(count):
            for j in range(count):
                left[i, j] -= roots[step, i] * roots[step, j]
    largest = 0.0
    for i in range(count):
        largest = max(largest, cov[i, i])
    for i in range(count):
        for j in range(count):
            if slack < math.inf and not abs(left[i, j]) <= slack * largest:
                raise ValueError("cov is not symmetric and positive semidefinite")
    return roots

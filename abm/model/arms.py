"""The arms: what a pull pays, and what agents know of that beforehand."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.model.rng import Rng

Range = tuple[float, float]


class Arms:
    """Subclass this and write `means` and `draw`.

    `reward_range` and `noise`, a bound on a reward's standard deviation, are what agents know
    beforehand. They are the same for every arm, so that they give no hint.
    """

    names: tuple[Hashable, ...] | None = None
    reward_range: Range | None = None
    noise: float | None = None
    features: int | None = None
    """The length of context that the arms need, if they need one."""

    def __init__(
        self,
        *,
        names: Iterable[Hashable] | None = None,
        reward_range: Range | None = None,
        noise: float | None = None,
    ) -> None:
        if names is not None:
            if isinstance(names, str) or not isinstance(names, Iterable):
                raise FreeridingError(f"names must be a list, one for each arm, not {names!r}.")
            self.names = tuple(names)
            checks.distinct("arms", self.names)
        if reward_range is not None:
            self.reward_range = _range(reward_range)
        if noise is not None:
            self.noise = checks.number("noise", noise, least=0)

    def means(self, context: Any) -> Any:
        """Each arm's mean reward to an agent with this context, which may be None."""
        raise NotImplementedError(f"{type(self).__name__} has no method means(self, context)")

    def draw(self, arm: int, context: Any, rng: Rng) -> float:
        """One reward."""
        raise NotImplementedError(
            f"{type(self).__name__} has no method draw(self, arm, context, rng)"
        )

    def support(self, context: Any) -> Range:
        """The least and the most that a pull can pay: the default `reward_range`."""
        return -math.inf, math.inf

    def spread(self, context: Any) -> float | None:
        """The default `noise`, where the arms have a better bound than half the range."""
        return None

    def known(self, context: Any) -> tuple[Range, float]:
        """The reward range and the noise that an agent with this context is told."""
        least, most = self.support(context)
        low, high = (least, most) if self.reward_range is None else _range(self.reward_range)
        slack = 1e-9 * (high - low)  # an inner product can round past its bound
        if math.isfinite(most - least) and (least < low - slack or most > high + slack):
            raise FreeridingError(
                f"reward_range is ({low:g}, {high:g}), but the arms pay from {least:g} to {most:g}."
            )
        noise = self.spread(context) if self.noise is None else self.noise
        return (low, high), (high - low) / 2 if noise is None else float(noise)


class Bernoulli(Arms):
    """Pays 1 with the arm's mean as its chance, else 0."""

    def __init__(self, means: Any, **known: Any) -> None:
        super().__init__(**known)
        self.mu = _chances(means)

    def means(self, context: Any) -> np.ndarray:
        return self.mu

    def draw(self, arm: int, context: Any, rng: Rng) -> float:
        return 1.0 if rng.random() < self.mu[arm] else 0.0

    def support(self, context: Any) -> Range:
        return 0.0, 1.0


class Gaussian(Arms):
    """Pays a normal reward with the arm's mean and the standard deviation `sd`."""

    def __init__(self, means: Any, sd: float, **known: Any) -> None:
        super().__init__(**known)
        self.mu = checks.array("The arms' means", means)
        self.sd = checks.number("sd", sd, least=0)

    def means(self, context: Any) -> np.ndarray:
        return self.mu

    def draw(self, arm: int, context: Any, rng: Rng) -> float:
        return rng.normal(self.mu[arm], self.sd)

    def spread(self, context: Any) -> float:
        return self.sd


class Discrete(Arms):
    """Pays one of the arm's outcomes. They are equally likely by default."""

    def __init__(self, outcomes: Any, probabilities: Any = None, **known: Any) -> None:
        super().__init__(**known)
        self.urns = Urns("outcomes", outcomes, probabilities, ndim=1)

    def means(self, context: Any) -> np.ndarray:
        return self.urns.expected

    def draw(self, arm: int, context: Any, rng: Rng) -> float:
        return self.urns.outcomes[self.urns.pick(arm, rng)]

    def support(self, context: Any) -> Range:
        return float(self.urns.outcomes.min()), float(self.urns.outcomes.max())


class Binomial(Discrete):
    """Pays the fraction of `trials` that succeed, each with the arm's mean as its chance."""

    def __init__(self, trials: int, means: Any, **known: Any) -> None:
        self.trials = checks.whole("trials", trials, least=1, most=10**9)
        self.mu = _chances(means)
        successes, chances = zip(*(_binomial(self.trials, p) for p in self.mu), strict=True)
        super().__init__([count / self.trials for count in successes], chances, **known)

    def means(self, context: Any) -> np.ndarray:
        return self.mu

    def support(self, context: Any) -> Range:
        return 0.0, 1.0

    def spread(self, context: Any) -> float:
        return 1 / (2 * math.sqrt(self.trials))


class LinearGaussian(Arms):
    """Draws features from N(the arm's mean vector, sd²·I); pays their product with the context."""

    def __init__(self, means: Any, sd: float, **known: Any) -> None:
        super().__init__(**known)
        self.theta = checks.array("The arms' means", means, ndim=2)
        self.sd = checks.number("sd", sd, least=0)
        self.features = self.theta.shape[1]

    def means(self, context: Any) -> np.ndarray:
        return (self.theta * context).sum(axis=1)

    def draw(self, arm: int, context: Any, rng: Rng) -> float:
        # The product is itself normal, so one draw stands for the whole vector.
        return rng.normal(dot(self.theta[arm], context), self.sd * math.sqrt(dot(context, context)))

    def spread(self, context: Any) -> float:
        return self.sd * math.hypot(*context)


class LinearDiscrete(Arms):
    """Draws one of the arm's feature vectors, and pays its product with the context."""

    def __init__(self, vectors: Any, probabilities: Any = None, **known: Any) -> None:
        super().__init__(**known)
        self.urns = Urns("vectors", vectors, probabilities, ndim=2)
        self.features = self.urns.outcomes.shape[1]

    def means(self, context: Any) -> np.ndarray:
        return (self.urns.expected * context).sum(axis=1)

    def draw(self, arm: int, context: Any, rng: Rng) -> float:
        return dot(self.urns.outcomes[self.urns.pick(arm, rng)], context)

    def support(self, context: Any) -> Range:
        rewards = (self.urns.outcomes * context).sum(axis=1)
        return float(rewards.min()), float(rewards.max())


class Urns:
    """A finite distribution for each arm, laid end to end."""

    def __init__(self, what: str, outcomes: Any, probabilities: Any, *, ndim: int) -> None:
        urns = [
            checks.array(f"The {what} of arm {arm}", urn, ndim=ndim)
            for arm, urn in enumerate(_per_arm(what, outcomes))
        ]
        if len({urn.shape[1:] for urn in urns}) > 1:
            raise FreeridingError("The arms' vectors must all have the same length.")
        if probabilities is None:
            weights = [np.ones(len(urn)) for urn in urns]
        else:
            weights = _weights(_per_arm("probabilities", probabilities), urns)
        self.outcomes = np.concatenate(urns)
        self.expected = np.array(
            [np.average(urn, axis=0, weights=w) for urn, w in zip(urns, weights, strict=True)]
        )
        self.starts = np.cumsum([0, *map(len, urns)])
        below = [total / total[-1] for total in map(np.cumsum, weights)]
        self.below = np.concatenate(below)
        # Chen and Asau's guide table (1974): where to begin the search, for each slice of [0, 1).
        self.guide = np.concatenate(
            [
                start + np.searchsorted(cdf, np.arange(len(cdf)) / len(cdf))
                for start, cdf in zip(self.starts, below, strict=False)
            ]
        )

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # It never changes, and may hold millions of reviews.

    def law(self, arm: int) -> tuple[np.ndarray, np.ndarray]:
        """An arm's outcomes and their chances."""
        urn = slice(*self.starts[arm : arm + 2])
        return self.outcomes[urn], np.diff(self.below[urn], prepend=0)

    def pick(self, arm: int, rng: Rng) -> int:
        u = rng.random()
        start = self.starts[arm]
        place = self.guide[start + int(u * (self.starts[arm + 1] - start))]
        while self.below[place] <= u:
            place += 1
        return place


def dot(a: np.ndarray, b: np.ndarray) -> float:
    """An inner product summed from left to right, which NumPy's does not promise."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def _range(bounds: Any) -> Range:
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low <= high:
        raise FreeridingError(f"reward_range must be a pair (low, high), not {bounds!r}.")
    return low, high


def _chances(means: Any) -> np.ndarray:
    chances = checks.array("The arms' means", means)
    for arm, chance in enumerate(chances):
        checks.number(f"The mean of arm {arm}", chance, least=0, most=1)
    return chances


def _per_arm(what: str, lists: Any) -> list[Any]:
    if isinstance(lists, Iterable) and not isinstance(lists, str | dict) and (found := list(lists)):
        return found
    raise FreeridingError(f"{what} must hold one list for each arm, not {lists!r}.")


def _weights(probabilities: list[Any], urns: list[np.ndarray]) -> list[np.ndarray]:
    weights = [
        checks.array(f"The probabilities of arm {arm}", p) for arm, p in enumerate(probabilities)
    ]
    if list(map(len, weights)) != list(map(len, urns)):
        raise FreeridingError("Each outcome of each arm must have one probability.")
    for arm, p in enumerate(weights):
        if p.min() < 0 or abs(p.sum() - 1) > 1e-6:
            raise FreeridingError(
                f"The probabilities of arm {arm} must be at least 0 and sum to 1, but the least "
                f"is {p.min():g} and they sum to {p.sum():g}."
            )
    return weights


def _binomial(trials: int, p: float) -> tuple[np.ndarray, np.ndarray]:
    """The counts that hold all the mass that a float can tell from 1, and their chances."""
    if p in (0, 1):
        return np.array([trials * p]), np.ones(1)
    reach = 10 * math.sqrt(trials * p * (1 - p)) + 30
    counts = np.arange(max(0, int(trials * p - reach)), min(trials, int(trials * p + reach)) + 1)
    ratios = (trials - counts[:-1]) / counts[1:] * (p / (1 - p))
    logs = np.concatenate([[0], np.cumsum(np.log(ratios))])
    chances = np.exp(logs - logs.max())
    return counts, chances / chances.sum()

"""Keyed randomness: a draw is a function of a key and a count, never of earlier draws."""

import hashlib
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from freeriding.cache import cached

# An agent has a stream for each of these purposes. Arm i's rewards come from FIRST_ARM + i.
COINS, PUBLISHING, ARRIVALS, FIRST_ARM = range(4)


@cached
def mix(key: int, count: int) -> int:
    """Output number `count` of SplitMix64 (Steele, Lea and Flood, 2014), seeded with `key`."""
    z = np.uint64(key) + np.uint64(count) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@cached
def keyed(key: int, n: int, draw: int) -> int:
    """64 random bits: this draw for pull n of a stream."""
    return mix(mix(key, n), draw)


def agent_keys(seed: int, names: Sequence[Hashable]) -> np.ndarray:
    texts = (f"{seed} {name}".encode(errors="surrogatepass") for name in names)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8").copy()


@cached(nogil=True)
def replication_keys(agents: np.ndarray, first_rep: int, reps: int) -> np.ndarray:
    """A key for each replication and agent."""
    keys = np.empty((reps, len(agents)), np.int64)
    for rep, agent in np.ndindex(keys.shape):
        keys[rep, agent] = mix(agents[agent], first_rep + rep + 1)
    return keys


@cached
def stream(key: int, purpose: int) -> int:
    """The key of one of an agent's streams in one replication."""
    return mix(key, purpose + 1)


@cached(nogil=True)
def streams(keys: np.ndarray, purpose: int) -> np.ndarray:
    return np.array([stream(key, purpose) for key in keys.ravel()]).reshape(keys.shape)


@cached
def is_published(key: int, n: int, share: float) -> bool:
    return share == 1 or (share > 0 and _keyed_unit(key, n) <= share)


@cached
def next_arrival(key: int, n: int, t: float, rate: float) -> float:
    """The time of pull n, if the one before was at t: a round later, or an exponential wait."""
    return t - math.log(_keyed_unit(key, n)) / rate if rate else t + 1


@cached
def _keyed_unit(key: int, n: int) -> float:
    """Uniform on (0, 1), with neither end."""
    return ((keyed(key, n, 1) >> 12 & 0xFFFFFFFFFFFFF) + 0.5) * 2.0**-52


class Rng:
    """The random numbers of one decision or one reward, under NumPy's names."""

    def __init__(self, key: int, n: int = 0) -> None:
        self._key, self._n = key, n  # the stream, and which of its pulls this is
        self._used = 0

    def random(self, size: Any = None) -> Any:
        if size is None:
            return _fraction(_bits(self))
        return each(_uniform, self, 0.0, 1.0, size)

    def integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        if high is None:
            return each(_integer, self, 0, low, size)
        return each(_integer, self, low, high, size)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return each(_normal, self, loc, scale, size)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        return each(_beta, self, a, b, size)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return each(_poisson, self, lam, 0, size)


Sampler = Callable[[Rng, Any, Any], Any]
_SCALARS = (float, int, np.number)


def each(sampler: Sampler, rng: Rng, a: Any, b: Any, size: Any) -> Any:
    """One draw, or an array of them where a parameter is an array or there is a size."""
    if size is None:
        if isinstance(a, _SCALARS) and isinstance(b, _SCALARS):
            return sampler(rng, a, b)
        size = np.broadcast_shapes(np.shape(a), np.shape(b))
    return many(sampler, rng, a, b, size)


def many(sampler: Sampler, rng: Rng, a: Any, b: Any, size: Any) -> np.ndarray:
    xs, ys = np.broadcast_to(a, size).ravel(), np.broadcast_to(b, size).ravel()
    draws = [sampler(rng, xs[i], ys[i]) for i in range(len(xs))]
    return np.asarray(draws).reshape(size)


def _bits(rng: Rng) -> int:
    rng._used += 1
    return keyed(rng._key, rng._n, rng._used)


def _fraction(bits: int) -> float:
    """The top 53 bits as a number in [0, 1)."""
    return ((bits >> 11) & 0x1FFFFFFFFFFFFF) * 2.0**-53


def _unit(rng: Rng) -> float:
    """Uniform on (0, 1], so that it has a logarithm."""
    return 1.0 - _fraction(_bits(rng))


def _uniform(rng: Rng, low: float, high: float) -> float:
    return low + (high - low) * _fraction(_bits(rng))


def _integer(rng: Rng, low: int, high: int) -> int:
    if high <= low:
        raise ValueError("rng.integers needs low < high")
    return low + int((high - low) * _fraction(_bits(rng)))


def _ziggurat(tail: float, layers: int) -> tuple[np.ndarray, np.ndarray]:
    """The right edges of equal-area layers under exp(-x²/2), and the curve's heights there."""
    height = math.exp(-tail * tail / 2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    edges = [area / height, tail]
    while len(edges) < layers:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    edges.append(0.0)
    return np.array(edges), np.array([math.exp(-x * x / 2) for x in edges])


_TAIL = 3.6541528853610088  # makes 256 layers end at the curve's top
_EDGES, _HEIGHTS = _ziggurat(_TAIL, 256)


def _normal(rng: Rng, loc: float, scale: float) -> float:
    """Marsaglia and Tsang's ziggurat (2000)."""
    if scale < 0:
        raise ValueError("rng.normal needs scale >= 0")
    while True:
        bits = _bits(rng)
        layer = bits & 255
        z = (2 * _fraction(bits) - 1) * _EDGES[layer]
        if abs(z) < _EDGES[layer + 1]:
            break
        if layer == 0:
            z = math.copysign(_normal_tail(rng), z)
            break
        if _uniform(rng, _HEIGHTS[layer], _HEIGHTS[layer + 1]) < math.exp(-z * z / 2):
            break
    return loc + scale * float(z)


def _normal_tail(rng: Rng) -> float:
    while True:
        excess = -math.log(_unit(rng)) / _TAIL
        if -2 * math.log(_unit(rng)) > excess * excess:
            return _TAIL + excess


def _gamma(rng: Rng, shape: float) -> float:
    """Marsaglia and Tsang's squeeze (2000), for a shape of at least 1."""
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        z = _normal(rng, 0.0, 1.0)
        v = 1 + c * z
        if v > 0:
            v, square, u = v * v * v, z * z, _unit(rng)
            if u < 1 - 0.0331 * square * square:
                return d * v
            if math.log(u) < square / 2 + d * (1 - v + math.log(v)):
                return d * v


def _beta(rng: Rng, a: float, b: float) -> float:
    if not (0 < a < math.inf and 0 < b < math.inf):
        raise ValueError("rng.beta needs finite a > 0 and b > 0")
    if a >= 1 and b >= 1:
        x = _gamma(rng, a)
        return x / (x + _gamma(rng, b))
    # Gamma(a) is Gamma(a + 1)·U^(1/a), which underflows for a small shape: stay in logarithms.
    x = math.log(_gamma(rng, a + 1)) + math.log(_unit(rng)) / a
    y = math.log(_gamma(rng, b + 1)) + math.log(_unit(rng)) / b
    odds = math.exp(-abs(x - y))
    return (1.0 if x > y else odds) / (1 + odds)


def _poisson(rng: Rng, lam: float, _: int) -> int:
    """The arrivals by time `lam` at unit rate, many at a leap (Knuth, TAOCP 3.4.1)."""
    if not 0 <= lam < 1e15:
        raise ValueError("rng.poisson needs 0 <= lam < 1e15")
    count, left = 0, float(lam)
    while left > 16:
        leap = int(left * 7 / 8)
        time = _gamma(rng, float(leap))
        if time > left:
            return count + _binomial(rng, leap - 1, left / time)
        count, left = count + leap, left - time
    floor, product = math.exp(-left), _unit(rng)
    while product > floor:
        count, product = count + 1, product * _unit(rng)
    return count


def _binomial(rng: Rng, trials: int, chance: float) -> int:
    """How many uniforms fall below `chance`, found by halving at their median."""
    count = 0
    while trials > 0:
        rank = 1 + trials // 2
        median = _beta(rng, float(rank), float(trials + 1 - rank))
        if median >= chance:
            trials, chance = rank - 1, chance / median
        else:
            count, trials, chance = count + rank, trials - rank, (chance - median) / (1 - median)
    return count

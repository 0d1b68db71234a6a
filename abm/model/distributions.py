"""One draw from each distribution, in plain Python that both engines run."""

import math

import numpy as np

from freeriding.model.keys import keyed


class Source:
    """The random bits of one decision or one reward."""

    def __init__(self, key: int, n: int = 0) -> None:
        self._key, self._n = key, n  # the stream, and which of its pulls this is
        self._used = 0


def _bits(rng: Source) -> int:
    # The mask changes nothing, but spares the compiled sum its check for overflow.
    rng._used = (rng._used & 0xFFFFFFFFFFFF) + 1
    return keyed(rng._key, rng._n, rng._used)


def _fraction(bits: int) -> float:
    """The top 53 bits as a number in [0, 1)."""
    return ((bits >> 11) & 0x1FFFFFFFFFFFFF) * 2.0**-53


def fraction(rng: Source) -> float:
    return _fraction(_bits(rng))


def _unit(rng: Source) -> float:
    """Uniform on (0, 1], so that it has a logarithm."""
    return 1.0 - fraction(rng)


def _between(rng: Source, low: float, high: float) -> float:
    return low + (high - low) * fraction(rng)


def uniform(rng: Source, low: float, high: float) -> float:
    if not 0 <= high - low < math.inf:
        raise ValueError("rng.uniform needs finite low <= high")
    return _between(rng, low, high)


def integer(rng: Source, low: int, high: int) -> int:
    if high <= low:
        raise ValueError("rng.integers needs low < high")
    return low + int((high - low) * fraction(rng))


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


def normal(rng: Source, loc: float, scale: float) -> float:
    if scale < 0:
        raise ValueError("rng.normal needs scale >= 0")
    return loc + scale * _standard_normal(rng)


def _standard_normal(rng: Source) -> float:
    """Marsaglia and Tsang's ziggurat (2000)."""
    while True:
        bits = _bits(rng)
        layer = bits & 255
        z = (2 * _fraction(bits) - 1) * _EDGES[layer]
        if abs(z) < _EDGES[layer + 1]:
            break
        if layer == 0:
            z = math.copysign(_normal_tail(rng), z)
            break
        if _between(rng, _HEIGHTS[layer], _HEIGHTS[layer + 1]) < math.exp(-z * z / 2):
            break
    return float(z)


def _normal_tail(rng: Source) -> float:
    while True:
        excess = -math.log(_unit(rng)) / _TAIL
        if -2 * math.log(_unit(rng)) > excess * excess:
            return _TAIL + excess


def _gamma(rng: Source, shape: float) -> float:
    """Marsaglia and Tsang's method (2000), for a shape of at least 1."""
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        z = _standard_normal(rng)
        x = c * z
        root = 1 + x
        if root > 0:
            v, square, u = root * root * root, z * z, fraction(rng)
            # By Taylor's theorem this implies the next test, and it nearly always spares its logs.
            if square * x * x < 12 * min(1.0, root) * u:
                return d * v
            if math.log(1 - u) < square / 2 + d * (1 - v + math.log(v)):
                return d * v


def log_gamma(rng: Source, shape: float) -> float:
    """Gamma(a) is Gamma(a + 1)·U^(1/a), which underflows for a small shape unless in logarithms."""
    return math.log(_gamma(rng, shape + 1)) + math.log(_unit(rng)) / shape


def gamma(rng: Source, shape: float, scale: float) -> float:
    if not (0 <= shape < math.inf and scale >= 0):
        raise ValueError("rng.gamma needs finite shape >= 0, and scale >= 0")
    if shape >= 1:
        return scale * _gamma(rng, shape)
    return scale * math.exp(log_gamma(rng, shape)) if shape > 0 else 0.0


def beta(rng: Source, a: float, b: float) -> float:
    if not (0 < a < math.inf and 0 < b < math.inf):
        raise ValueError("rng.beta needs finite a > 0 and b > 0")
    if a >= 1 and b >= 1:
        x = _gamma(rng, a)
        return x / (x + _gamma(rng, b))
    x, y = log_gamma(rng, a), log_gamma(rng, b)
    odds = math.exp(-abs(x - y))
    return (1.0 if x > y else odds) / (1 + odds)


def poisson(rng: Source, lam: float, _: int) -> int:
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


def _binomial(rng: Source, trials: int, chance: float) -> int:
    """How many uniforms fall below `chance`, found by halving at their median."""
    count = 0
    while trials > 0:
        rank = 1 + trials // 2
        median = beta(rng, float(rank), float(trials + 1 - rank))
        if median >= chance:
            trials, chance = rank - 1, chance / median
        else:
            count, trials, chance = count + rank, trials - rank, (chance - median) / (1 - median)
    return count


def binomial(rng: Source, n: int, p: float) -> int:
    if not (n >= 0 and n == int(n) and 0 <= p <= 1):
        raise ValueError("rng.binomial needs a whole n >= 0, and 0 <= p <= 1")
    if n > 32 and 0 < p < 1:
        return _binomial(rng, int(n), p)
    if p == 0 or p == 1:
        return int(n * p)
    count = 0
    for _ in range(int(n)):
        count += int(fraction(rng) < p)
    return count


def exponential(rng: Source, scale: float, _: int) -> float:
    if scale < 0:
        raise ValueError("rng.exponential needs scale >= 0")
    return scale * abs(math.log(_unit(rng)))


def lognormal(rng: Source, mean: float, sigma: float) -> float:
    return math.exp(normal(rng, mean, sigma))


def laplace(rng: Source, loc: float, scale: float) -> float:
    return loc + math.copysign(exponential(rng, scale, 0), fraction(rng) - 0.5)


def gumbel(rng: Source, loc: float, scale: float) -> float:
    if scale < 0:
        raise ValueError("rng.gumbel needs scale >= 0")
    return loc - scale * math.log(max(exponential(rng, 1.0, 0), 2.0**-54))


def geometric(rng: Source, p: float, _: int) -> int:
    if not 0 < p <= 1:
        raise ValueError("rng.geometric needs 0 < p <= 1")
    return 1 + int(math.log(_unit(rng)) / math.log1p(-p)) if p < 1 else 1


def chisquare(rng: Source, df: float, _: int) -> float:
    if not df > 0:
        raise ValueError("the degrees of freedom must be above 0")
    return gamma(rng, df / 2, 2.0)


def student(rng: Source, df: float, _: int) -> float:
    return normal(rng, 0.0, 1.0) / math.sqrt(chisquare(rng, df, 0) / df)

"""Confidence intervals for a mean, which hold up on skewed samples.

Regret often has a long upper tail, and Student's interval then misses low. So the end on the
side of the tail is Hall's (1992, "On the removal of skewness by transformation"), and the other
stays Student's. On a symmetric sample the two are the same.
"""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from freeriding import checks

SAMPLES_PER_SKEW = 12  # With fewer samples than this times the skewness squared, a row is marked.


def of_samples(samples: np.ndarray, level: float) -> dict[str, Any]:
    """`mean`, `low`, `high`, `se`, `skewness` and `skewed`, over the first axis."""
    mean = samples.mean(axis=0)
    squares, cubes = (((samples - mean) ** power).sum(axis=0) for power in (2, 3))
    return of_moments(len(samples), mean, squares, cubes, level)


def of_moments(count: Any, mean: Any, squares: Any, cubes: Any, level: float) -> dict[str, Any]:
    """The same, from the sums of the squares and the cubes of the deviations from the mean."""
    checks.level(level)
    count = np.asarray(count, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        sd = np.sqrt(squares / (count - 1))
        skewness = cubes / sd**3 * count / ((count - 1) * (count - 2))
    # Rounding alone can skew a sample of equal values.
    skewness = np.where((count > 2) & (sd > 1e-12 * abs(mean)), skewness, 0.0)
    se, t = sd / np.sqrt(count), stdtrit(count - 1, (1 + level) / 2)
    a = skewness / (6 * np.sqrt(count))

    def hall(quantile: Any) -> Any:
        """The inverse of Hall's cubic, written so that it holds at a = 0 too."""
        root = np.cbrt(1 + 6 * a * (quantile - a))
        return 3 * (quantile - a) / (root**2 + root + 1)

    return {
        "mean": mean,
        "low": mean - se * np.maximum(t, hall(t)),
        "high": mean + se * np.maximum(t, -hall(-t)),
        "se": se,
        "skewness": skewness,
        "skewed": count < SAMPLES_PER_SKEW * skewness**2,
    }

"""The reviews of a town's restaurants, from a user's file or made up."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import freeriding as fr

RESTAURANT = [
    f"{thing} {label}"
    for thing in ("restaurant", "place", "business", "venue", "item")
    for label in ("", "id", "name")
]
ASPECTS = [
    form.format(aspect)
    for aspect in ("food", "service", "ambience", "ambiance", "atmosphere", "decor", "value")
    for form in ("{}", "{} rating", "{} score", "{} stars", "rating {}")
]


class Reviews(NamedTuple):
    by_restaurant: dict[str, np.ndarray]  # a row for each review, a column for each aspect
    scale: tuple[float, float]
    notes: list[str]


def made_up(restaurants: int, rng: np.random.Generator) -> Reviews:
    """Forty reviews of each place's food and service, on one to five stars."""
    reviews = {
        f"restaurant{i + 1}": 1.0 + rng.binomial(4, rng.uniform(0.35, 0.85, 2), (40, 2))
        for i in range(restaurants)
    }
    return Reviews(reviews, (1, 5), ["The restaurants are synthetic. Set ratings to use a file."])


def read(
    path: Path, most: int, column: str | None, aspects: Sequence[str] | None, encoding: str | None
) -> Reviews:
    """The reviews of the `most` most-reviewed restaurants. Ties go by name."""
    known = [*RESTAURANT, *ASPECTS, *(aspects or ()), *([column] if column else ())]
    table = fr.Table(path, known, encoding=encoding)
    column = table.column("restaurant_column", RESTAURANT, column)
    rated = [table.column("aspects", (), name) for name in aspects or table.matching(ASPECTS)]
    rated.sort(key=str.casefold)  # so that a taste meets the same aspect in any order of columns
    if not rated:
        raise fr.FreeridingError(f"Set aspects to the columns of {path} that hold the ratings.")

    names, ratings = table.text(column), table.numbers(rated)
    complete = (names != "") & ratings.notna().all(axis=1)
    names, ratings = names[complete], ratings[complete]
    if ratings.empty:
        raise fr.FreeridingError(f"No row of {path} has a {column} and all of {', '.join(rated)}.")

    counts = names.value_counts()
    chosen = sorted(counts.index, key=lambda name: (-counts[name], name))[:most]
    # Sorted, so that the order of a file's rows changes no result.
    reviews = {name: ratings[names == name].sort_values(rated).to_numpy() for name in chosen}
    low, high = ratings.min().min(), ratings.max().max()
    return Reviews(
        reviews,
        (low, high),
        [
            f"Read {len(ratings):,} reviews of {len(counts):,} restaurants from {path.name} "
            f"({table.form}): {', '.join(rated)} by {column}, from {low:g} to {high:g}. Left out "
            f"{(~complete).sum():,} rows with a blank and {table.totals:,} of totals.",
            f"The file is taken as the truth: a visit to one of the {len(chosen)} most-reviewed "
            f"restaurants draws one of its {counts[chosen[-1]]:,} to {counts[chosen[0]]:,} "
            "reviews. The run does not rank restaurants.",
        ],
    )

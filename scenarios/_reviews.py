"""The reviews of a town's restaurants, from a user's file or made up."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import freeriding as fr

RESTAURANT = [
    f"{thing} {label}"
    for thing in ("restaurant", "place", "business", "venue", "item", "movie", "film", "product")
    for label in ("", "id", "name")
]
RATING = "rating", "stars", "score", "overall", "overall rating", "star rating", "review rating"
ASPECTS = [
    form.format(aspect)
    for aspect in ("food", "service", "ambience", "ambiance", "atmosphere", "decor", "value")
    for form in ("{}", "{} rating", "{} score", "{} stars", "rating {}")
]


class Reviews(NamedTuple):
    places: dict[str, np.ndarray]  # a row for each review, a column for each aspect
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
    path: Path,
    most: int,
    *,
    restaurant: str | None,
    rating: str | None,
    aspects: Sequence[str] | None,
    titles: pd.Series | None,
    encoding: str | None,
) -> Reviews:
    """The reviews of the `most` most-reviewed restaurants, among `titles` if given."""
    if rating and aspects:
        raise fr.FreeridingError("Set rating_column or aspects, not both.")
    chosen = [name for name in (restaurant, rating, *(aspects or ())) if name]
    known = [*RESTAURANT, *RATING, *ASPECTS, *chosen]
    table = fr.Table(path, known, headerless=("user", "item", "rating"), encoding=encoding)
    column = table.column("restaurant_column", RESTAURANT, restaurant)
    found = () if rating else aspects or table.matching(ASPECTS)
    if not aspects and len(found) == 1 and table.matching(RATING):  # a lone `value` may be the bill
        found = ()
    # Sorted, so that a taste meets the same aspect in any order of columns
    rated = sorted((table.column("aspects", (), name) for name in found), key=str.casefold)
    rated = rated or [table.column("rating_column", RATING, rating)]

    names, ratings = table.text(column), table.numbers(rated)
    left_out = {"are totals": table.totals}
    keep = (names != "") & ratings.notna().all(axis=1)
    left_out["have a blank"] = (~keep).sum()
    if titles is not None:
        left_out["are of other businesses"] = (keep & ~names.isin(titles.index)).sum()
        keep &= names.isin(titles.index)
    names, ratings = names[keep], ratings[keep]
    if ratings.empty:
        raise fr.FreeridingError(f"No review is left in {path}. {rows_left_out(left_out)}")

    tops = ratings.max()
    if not aspects and tops.max() > max(10, 2 * tops.min()):
        raise fr.FreeridingError(
            f"In {path}, {tops.idxmax()} reaches {tops.max():g} and {tops.idxmin()} only "
            f"{tops.min():g}. Set aspects to the columns that are ratings on one scale."
        )
    counts = names.value_counts()[lambda counts: counts > 0].to_dict()
    title = {name: name for name in counts} if titles is None else titles.to_dict()
    top = sorted(counts, key=lambda name: (-counts[name], title[name]))[:most]
    # Sorted, so that the order of a file's rows changes no result
    reviews = {title[name]: ratings[names == name].sort_values(rated).to_numpy() for name in top}
    low, high = ratings.min().min(), ratings.max().max()
    return Reviews(
        reviews,
        (low, high),
        [
            f"Read {len(ratings):,} reviews of {len(counts):,} restaurants from {path.name} "
            f"({table.form}): {', '.join(rated)} by {column}, from {low:g} to {high:g}. "
            + rows_left_out(left_out),
            f"The file is taken as the truth: a visit to one of the {len(top)} most-reviewed "
            f"restaurants draws one of its {counts[top[-1]]:,} to {counts[top[0]]:,} "
            "reviews. The run does not rank restaurants.",
        ],
    )


def rows_left_out(counts: dict[str, int]) -> str:
    reasons = [f"{count:,} that {reason}" for reason, count in counts.items() if count]
    return f"Rows left out: {'; '.join(reasons) or 'none'}."


def business_names(path: Path, city: str | None, category: str | None) -> pd.Series:
    """Names by id, from Yelp's business file. A chain's branches are told apart by their ids."""
    table = fr.Table(path, ["business_id", "name", "city", "categories"])

    def column(name: str) -> pd.Series:
        return table.text(table.column(name, (), name)).astype(str)

    ids, names = column("business_id"), column("name")
    keep = ~ids.duplicated()
    if city is not None:
        cities = column("city").str.casefold()
        keep &= cities == fr.checks.one_of("city", city.strip().casefold(), cities.unique())
    if category is not None:
        listed = column("categories").str.casefold().str.split(r"\s*,\s*")
        wanted = fr.checks.one_of("category", category.casefold(), listed.explode().unique())
        keep &= listed.map(lambda categories: wanted in categories)
    ids, names = ids[keep], names[keep]
    return names.where(~names.duplicated(keep=False), names + " (" + ids + ")").set_axis(ids)

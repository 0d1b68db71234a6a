from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Literal, Unpack

import networkx as nx
import numpy as np

import freeriding as fr
from freeriding.scenarios import _reviews, _stories

RESTAURANTS = 10
SITES = {
    "reviews": ("actions", "rewards", "context"),
    "stars": ("actions", "rewards"),
    "popularity": ("actions",),
}


def _on_one_site(
    diners: Sequence[Hashable], riders: Sequence[Hashable], reviewers: Sequence[Hashable]
) -> nx.DiGraph:
    graph = nx.DiGraph([(diner, "site") for diner in diners])
    graph.add_node("site", board=True)
    graph.add_edges_from(("site", reviewer) for reviewer in reviewers)
    return graph


PUBLIC_SITE = fr.Layout(
    lambda count: [f"diner{i + 1}" for i in range(count)], _on_one_site, riders=0.2, alike=True
)


@fr.named
def yelp(
    *,
    diners: int | None = None,
    loners: int = 0,
    newcomers: int = 0,
    restaurants: int = RESTAURANTS,
    horizon: int = 1000,
    site: Literal["reviews", "stars", "popularity"] | None = None,
    diversity: float = 1.0,
    explorer: fr.Policy = fr.GaussianThompson(),
    rider: fr.Policy | None = None,
    joins: int | None = None,
    instance: int = 0,
    ratings: Path | None = None,
    restaurant_column: str | None = None,
    rating_column: str | None = None,
    aspects: Sequence[str] | None = None,
    businesses: Path | None = None,
    city: str | None = None,
    category: str | None = None,
    **town: Unpack[fr.TownOptions],
) -> fr.Scenario:
    """A town of diners, where some explore and review, and others only read the reviews.

    A visit draws one review of the restaurant, and pays the average of its aspects (food,
    service), weighted by the diner's own taste. With one rating it pays that, to everyone alike.
    By default all read one public site, and riders publish nothing. On a graph, each reads only
    those whom it observes.

    diners: how many there are in all; by default 50. A roster, karate and files have their own.
    loners: how many explore, but neither review nor read.
    newcomers: how many join late, and only read.
    restaurants: how many of the most-reviewed to keep.
    horizon: the number of rounds.
    site: in place of sees: full reviews (the default), stars without the reviewer's taste, or
        only the popularity of each place.
    diversity: from 0, where all weigh the aspects equally, to 1, where tastes are uniform.
    explorer: the policy of explorers and loners.
    rider: the readers' policy; by default RidgeGreedy for reviews, Greedy(listen=True) for stars
        or a single rating, CountGreedy for popularity, and Greedy() for one that reads nothing.
    joins: the newcomers' first round; by default halfway.
    instance: which random tastes, synthetic restaurants, random graph and random riders.
    ratings: a table with a row for each review. Without one, the town is synthetic.
    restaurant_column, rating_column, aspects: its columns, if they have no usual names.
    businesses: the Yelp Open Dataset's business file, for the restaurants' names.
    city, category: keep only the businesses that have these in that file.
    """
    fr.checks.whole("restaurants", restaurants, least=1)
    fr.checks.number("diversity", diversity, least=0, most=1)
    called = _stories.name_sees(town, "site", site, SITES)
    of_tastes, of_places = np.random.default_rng(fr.checks.whole("instance", instance)).spawn(2)
    skip_bad_rows = bool(town.get("skip_bad_rows"))
    if businesses is None and (city or category):
        raise fr.FreeridingError("city and category need businesses, the file that holds them.")
    if ratings is not None:
        titles, note = None, None
        if businesses is not None:
            titles, note = _reviews.business_names(businesses, city, category, skip_bad_rows)
        places, scale, notes = _reviews.read(
            ratings,
            restaurants,
            restaurant=restaurant_column,
            rating=rating_column,
            aspects=aspects,
            titles=titles,
            encoding=town.get("encoding"),
            skip_bad_rows=skip_bad_rows,
        )
        notes += [note] if note else []
    elif businesses or restaurant_column or rating_column or aspects:
        raise fr.FreeridingError("Set ratings to the file that these parameters describe.")
    else:
        fr.checks.fits_in_memory("This town", 4000 * restaurants, "Use fewer restaurants.")
        places, scale, notes = _reviews.made_up(restaurants, of_places)

    features = next(iter(places.values())).shape[1]
    weights = _stories.Weights(of_tastes, features, "diner")

    def taste(name: Hashable, rng: np.random.Generator) -> np.ndarray:
        return diversity * weights(name, rng) + (1 - diversity) / features

    if features > 1:
        arms: fr.Arms = fr.LinearDiscrete(places.values(), names=places, reward_range=scale)
        notes.append("Tastes are assumed, not measured: diners weigh the aspects at random.")
    else:
        arms = fr.Discrete([r.ravel() for r in places.values()], names=places, reward_range=scale)
        notes.append("With one rating, all diners are assumed to have the same taste.")

    late = max(1, horizon // 2) if joins is None else joins
    story = fr.Story(
        arms,
        context=taste if features > 1 else None,
        explorer=fr.GaussianThompson(),
        share=0,
        size=50,
        layout=PUBLIC_SITE,
        roles=[
            fr.Role("loner", fr.checks.whole("loners", loners), linked=False),
            fr.Role("newcomer", fr.checks.whole("newcomers", newcomers), rides=True, joins=late),
        ],
        uses=_stories.options_used(
            has_file=bool(ratings), has_random_contexts=features > 1 and diversity > 0
        ),
        called=called | {"agents": "diners"},
        members="diners",
        notes=notes,
        unit="stars",
    )
    if diners is not None:
        fr.checks.whole("diners", diners, least=1)
    scenario = fr.compose(
        story,
        agents=diners,
        explorer=explorer,
        rider=rider,
        horizon=horizon,
        instance=instance,
        **town,
    )
    unused = []
    if joins is not None and not newcomers:
        unused.append("joins has no effect, since there are no newcomers.")
    if diversity != 1 and features == 1:
        unused.append("diversity has no effect, since there is only one rating.")
    if restaurants != RESTAURANTS and restaurants > len(places):
        unused.append(f"restaurants has no effect past the {len(places):,} that the file has.")
    return scenario.with_warnings(*unused)

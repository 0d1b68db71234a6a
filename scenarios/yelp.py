from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import networkx as nx
import numpy as np

import freeriding as fr
from freeriding.scenarios import _reviews

SITES = {
    "reviews": ({"actions", "rewards", "context"}, fr.RidgeGreedy()),
    "stars": ({"actions", "rewards"}, fr.Greedy(listen=True)),
    "popularity": ({"actions"}, fr.CountGreedy()),
}


@fr.named
def yelp(
    *,
    diners: int = 50,
    riders: int | None = None,
    loners: int = 0,
    newcomers: int = 0,
    restaurants: int = 10,
    horizon: int = 1000,
    site: Literal["reviews", "stars", "popularity"] = "reviews",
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
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> fr.Scenario:
    """A town of diners, where some explore and review, and others only read the reviews.

    A visit draws one review of the restaurant, and pays the average of its aspects (food,
    service), weighted by the diner's own taste. With one rating it pays that, to everyone alike.

    diners: how many there are in all. Those not listed below explore, and review on the site.
    riders: how many only read; by default a fifth.
    loners: how many explore, but neither review nor read.
    newcomers: how many join late, and only read.
    restaurants: how many of the most-reviewed to keep.
    horizon: the number of rounds.
    site: it shows full reviews, stars without the reviewer's taste, or only visits.
    diversity: from 0, where all weigh the aspects equally, to 1, where tastes are uniform.
    explorer: the policy of explorers and loners.
    rider: the readers' policy; by default RidgeGreedy for reviews, Greedy(listen=True) for stars
        or a single rating, and CountGreedy for popularity.
    joins: the newcomers' first round; by default halfway.
    instance: which random tastes, and which synthetic restaurants.
    ratings: a table with a row for each review. Without one, the town is synthetic.
    restaurant_column, rating_column, aspects: its columns, if they have no usual names.
    businesses: the Yelp Open Dataset's business file, for names and for city and category.
    encoding: the file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    skip_bad_rows: leave out rows that cannot be read, and count them.
    """
    fr.checks.whole("restaurants", restaurants, least=1)
    fr.checks.number("diversity", diversity, least=0, most=1)
    roles = _roles(diners, riders, loners, newcomers, 0 if ratings else restaurants)
    of_tastes, of_places = np.random.default_rng(fr.checks.whole("instance", instance)).spawn(2)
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
            encoding=encoding,
            skip_bad_rows=skip_bad_rows,
        )
        notes += [note] if note else []
    elif businesses or restaurant_column or rating_column or aspects:
        raise fr.FreeridingError("Set ratings to the file that these parameters describe.")
    else:
        places, scale, notes = _reviews.made_up(restaurants, of_places)

    shown, reader = SITES[site]
    features = next(iter(places.values())).shape[1]
    if features > 1:
        arms: fr.Arms = fr.LinearDiscrete(places.values(), names=places, reward_range=scale)
        weights = of_tastes.dirichlet(np.ones(features), diners)
        tastes = list(diversity * weights + (1 - diversity) / features)
        notes.append("Tastes are assumed, not measured: diners weigh the aspects at random.")
    else:
        arms = fr.Discrete([r.ravel() for r in places.values()], names=places, reward_range=scale)
        tastes, reader = [None] * diners, SITES["stars"][1] if site == "reviews" else reader
        notes.append("With one rating, all diners are assumed to have the same taste.")

    if joins is not None and not newcomers:
        notes.append("joins has no effect, since there are no newcomers.")

    agents, graph = {}, nx.DiGraph()
    graph.add_node("site", board=True)
    for i, (role, taste) in enumerate(zip(roles, tastes, strict=True), start=1):
        policy = explorer if role in ("explorer", "loner") else rider or reader
        first = 1 if role != "newcomer" else max(1, horizon // 2) if joins is None else joins
        agents[name := f"diner{i}"] = fr.Agent(policy, context=taste, role=role, joins=first)
        graph.add_node(name)
        if role == "explorer":
            graph.add_edge("site", name)
        if role != "loner":
            graph.add_edge(name, "site", sees=shown)
    return fr.Scenario(arms, agents, graph, horizon=horizon, notes=notes, alike=True)


def _roles(diners: int, riders: int | None, loners: int, newcomers: int, made_up: int) -> list[str]:
    fr.checks.whole("diners", diners, least=1)
    fr.checks.fits_in_memory("This town", 4000 * (diners + made_up), "Use fewer diners or places.")
    counts = {
        "rider": diners // 5 if riders is None else riders,
        "loner": loners,
        "newcomer": newcomers,
    }
    others = sum(fr.checks.whole(f"{role}s", count) for role, count in counts.items())
    if others > diners:
        kinds = " and ".join(f"{role}s" for role, count in counts.items() if count)
        raise fr.FreeridingError(f"There are more {kinds} ({others}) than diners ({diners}).")
    return [role for role, n in ({"explorer": diners - others} | counts).items() for _ in range(n)]

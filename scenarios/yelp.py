import itertools
from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np

import freeriding as fr
from freeriding.scenarios import _reviews

TASTES = "Tastes are assumed, not measured: each diner weighs the aspects at random, uniformly."


@fr.named
def yelp(
    *,
    diners: int = 50,
    riders: int | None = None,
    restaurants: int = 10,
    horizon: int = 1000,
    ratings: Path | None = None,
    explorer: fr.Policy = fr.GaussianThompson(),
    rider: fr.Policy = fr.RidgeGreedy(),
    instance: int = 0,
    restaurant_column: str | None = None,
    aspects: Sequence[str] | None = None,
    encoding: str | None = None,
) -> fr.Scenario:
    """A town of diners, where some explore and review, and others only read the reviews.

    A visit draws one review of the restaurant, and pays the average of its aspects (food,
    service), weighted by the diner's own taste.

    diners: how many there are in all.
    riders: how many of them ride; by default a fifth.
    restaurants: how many of the most-reviewed to keep.
    horizon: the number of rounds.
    ratings: a table with a row for each review. Without one, the town is synthetic.
    explorer: the explorers' policy.
    rider: the riders' policy. Each rider sees every explorer's visits, ratings and taste.
    instance: which random tastes, and which synthetic restaurants.
    restaurant_column: the column that names the restaurant, if it has no usual name.
    aspects: the columns of ratings, if they have no usual names.
    encoding: the file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    fr.checks.whole("diners", diners, least=1)
    fr.checks.whole("restaurants", restaurants, least=1)
    riders = diners // 5 if riders is None else fr.checks.whole("riders", riders)
    if riders > diners:
        raise fr.FreeridingError(f"There are more riders ({riders}) than diners ({diners}).")
    size = 800 * (riders * (diners - riders) + 4 * diners + (0 if ratings else restaurants))
    fr.checks.fits_in_memory("This town", size, "Use fewer diners or restaurants.")

    of_tastes, of_places = np.random.default_rng(fr.checks.whole("instance", instance)).spawn(2)
    if ratings is None:
        reviews = _reviews.made_up(restaurants, of_places)
    else:
        reviews = _reviews.read(ratings, restaurants, restaurant_column, aspects, encoding)
    places = reviews.by_restaurant
    arms = fr.LinearDiscrete(places.values(), names=places, reward_range=reviews.scale)

    names = [f"diner{i + 1}" for i in range(diners)]
    weights = of_tastes.dirichlet(np.ones(next(iter(places.values())).shape[1]), diners)
    tastes = dict(zip(names, weights, strict=True))
    writers, readers = names[: diners - riders], names[diners - riders :]
    agents = {name: fr.Agent(explorer, context=tastes[name], role="explorer") for name in writers}
    agents |= {name: fr.Agent(rider, context=tastes[name], role="rider") for name in readers}

    graph = nx.empty_graph(names, nx.DiGraph)
    graph.add_edges_from(itertools.product(readers, writers))
    return fr.Scenario(arms, agents, graph, horizon=horizon, notes=[*reviews.notes, TASTES])

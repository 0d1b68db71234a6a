from collections.abc import Sequence
from typing import Unpack

import networkx as nx

import freeriding as fr

EXPLORERS, RIDERS = ("ann", "bob"), ("cat", "dan", "eve")
WATCHING = [("cat", "ann"), ("cat", "bob"), ("dan", "bob")]


@fr.named
def lunch(
    *,
    agents: int | None = None,
    explorer: fr.Policy = fr.UCB(),
    rider: fr.Policy | None = None,
    means: Sequence[float] = (0.3, 0.45, 0.6, 0.75),
    horizon: int = 500,
    instance: int = 0,
    **town: Unpack[fr.TownOptions],
) -> fr.Scenario:
    """Colleagues choose among cafés each day, and some watch how others' lunches went.

    Explorers keep trying every café. Riders go wherever seems best so far. One that watches an
    explorer learns for nothing, and one that watches nobody often sticks with a poor café.

    agents: the size of a named shape, if you set one as the graph.
    explorer: the explorers' policy.
    rider: the riders' policy; by default each takes one that suits what it is shown.
    means: each café's chance of a good lunch.
    horizon: the number of days.
    instance: which random graph, and which random riders.
    """
    if town.get("graph") is None:
        town["graph"] = graph = nx.empty_graph([*EXPLORERS, *RIDERS], nx.DiGraph)
        graph.add_edges_from(WATCHING)
        if all(town.get(option) is None for option in ("riders", "where", "roster")):
            town["where"] = RIDERS
    cafes = [f"café {i + 1}" for i in range(len(means))]
    story = fr.Story(fr.Bernoulli(means, names=cafes), uses=(), unit="good lunches")
    return fr.compose(
        story,
        agents=agents,
        explorer=explorer,
        rider=rider,
        horizon=horizon,
        instance=instance,
        **town,
    )

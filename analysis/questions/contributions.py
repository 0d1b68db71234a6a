"""What each agent gets from watching, and what it gives by being watched."""

import functools
import itertools
import math
from collections.abc import Hashable, Sequence

import networkx as nx
import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.inequality import rankings
from freeriding.analysis.measures.intervals import bracketed, estimate, ratio
from freeriding.analysis.questions.trials import Progress, Towns, Trials, recast, warn_of

EXACT_UP_TO = 8  # watched agents
BLOCKS = 8  # independent samples of coalitions, where there are more


def contributions(
    scenario: Towns,
    reps: int = 16,
    seed: int = 0,
    *,
    alone: fr.Policy | Sequence[fr.Policy] = (),
    exact: bool | None = None,
    level: float = 0.95,
    progress: Progress = None,
) -> pd.DataFrame:
    """A row for each agent, with `received`, `given` and `net_ride`, each with its interval.

    alone: self-reliant policies. `gain` is then the regret saved against the best of them.
    exact: run every coalition; by default if at most eight agents are watched.
    """
    warn_of(originals := Trials(scenario, reps, seed).towns)
    towns = [town.unfolded() for town in originals]
    watched = {v for town in towns for _, v, edge in town.graph.edges(data=True) if fr.shows(edge)}  # type: ignore[union-attr]
    players = sorted(watched, key=str)
    exact = len(players) <= EXACT_UP_TO if exact is None else exact or len(players) < 2
    if exact and len(players) > 20:
        raise fr.FreeridingError(f"{len(players)} watched agents make too many coalitions to list.")
    trials = Trials(towns, reps, seed, blocks=None if exact else BLOCKS, progress=progress)
    rivals = [alone] if isinstance(alone, fr.Policy) else list(alone)
    for policy in rivals:
        if policy.needs:
            raise fr.FreeridingError(f"alone takes self-reliant policies, and {policy!r} is not.")

    # For each town or block: a row for each coalition, the empty one first and the whole one last
    samples = [
        _every(len(players)) if exact else _sample(len(players), np.random.default_rng([seed, u]))
        for u in range(len(trials.towns))
    ]
    trials.plan(len(samples[0]) + 2 * len(rivals))

    def variant(c: int, town: fr.Scenario, u: int) -> fr.Scenario:
        return _observing(town, set(itertools.compress(players, samples[u][c])), whole=c == 0)

    regrets = trials.regrets([functools.partial(variant, c) for c in range(len(samples[0]))])
    saved = np.nan_to_num(regrets[0] - regrets)  # those left out pay as they do alone
    received, worth = saved[-1], saved.sum(axis=2)
    given = np.zeros_like(received)
    places = [trials.names.index(name) for name in players]
    for u in range(len(given) if players else 0):
        given[u, places] = shapley(samples[u % len(samples)], worth[:, u])

    actual, net = regrets[0] - received, received - given
    columns = {"received": received, "given": given, "net_ride": net}
    if rivals:
        columns["gain"] = _best_alone(trials, rivals) - actual
    table = pd.DataFrame({"agent": pd.Index(trials.names, tupleize_cols=False)})
    table["role"] = [" or ".join(np.unique(held)) for held in trials.roles.T]
    table["regret"] = actual.mean(axis=0)
    for name, units in columns.items():
        table = table.assign(**estimate(units, level, name))
    roles = [
        {"role": role, "measure": name}
        | {k: float(v) for k, v in estimate(trials.mean_of(role, units), level).items()}
        for role in filter(trials.has, dict.fromkeys(trials.roles[0].tolist()))
        for name, units in columns.items()
    ]
    # Both need each unit's values, which the table's means have lost.
    table.attrs = {
        "agents": len(table),
        "exact": exact,
        "roles": roles,
        "unfairness": [_unfairness(received, given, regrets[0].sum(axis=1), level)],
    }
    return table


def unfairness(table: pd.DataFrame) -> pd.DataFrame:
    """From `contributions`: how one-sided the town is, and how much rides on that.

    unfairness: Σ|net_ride| / Σ(|received| + |given|). It is 0 where each gives as much as it
        gets, and 1 where those who get give nothing, however little they get.
    free_ride: the regret that agents are saved beyond what they save others, in all.
    free_ride_share: the same, as a share of the town's regret when nobody observes.
    """
    return _attached(table, "unfairness")


def by_role(table: pd.DataFrame) -> pd.DataFrame:
    """From `contributions`: each measure's mean for one agent of each role, with its interval."""
    return _attached(table, "roles")


def _attached(table: pd.DataFrame, name: str) -> pd.DataFrame:
    if getattr(table, "attrs", {}).get("agents") != len(table):
        raise fr.FreeridingError("This takes the whole table that contributions returned.")
    return pd.DataFrame(table.attrs[name])


def shapley(coalitions: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Over each size, a player's mean worth inside a coalition less the mean worth without it.

    That is exact if every coalition is listed, and unbiased for a sample that treats players alike.
    """
    players, sizes = coalitions.shape[1], coalitions.sum(axis=1)
    values = np.zeros(players)
    for size in range(players + 1):
        inside, worths = coalitions[sizes == size], worth[sizes == size]
        if size > 0:
            values += worths @ inside / inside.sum(axis=0)
        if size < players:
            values -= worths @ ~inside / (~inside).sum(axis=0)
    values /= players
    return values + (worth[-1] - worth[0] - values.sum()) / players  # a sample's zero-mean error


def _every(players: int) -> np.ndarray:
    return np.array(list(itertools.product([False, True], repeat=players)), bool)


def _sample(players: int, rng: np.random.Generator) -> np.ndarray:
    """For each size, groups cut from a random ring until all are covered, and their complements.

    So each player is once alone, where most of the worth tends to lie, at about 2n·ln n runs.
    """
    groups = []
    for size in range(1, players // 2 + 1):
        ring = rng.permutation(players)
        for start in range(math.ceil(players / size)):
            groups.append((ring - start * size) % players < size)
    return np.array(
        [np.zeros(players, bool), *groups, *np.logical_not(groups), np.ones(players, bool)]
    )


def _observing(town: fr.Scenario, members: set[Hashable], *, whole: bool) -> fr.Scenario:
    """The town with only `members` observed. Unless `whole`, it omits those that this isolates."""
    assert town.graph is not None
    graph = nx.DiGraph(
        (u, v, dict(edge)) for u, v, edge in town.graph.edges(data=True) if v in members
    )
    graph.add_nodes_from(town.agents if whole or not graph else ())
    reached = list(graph)
    for name in reached:  # a policy may name a muted neighbour, who must then be there
        for other in town.agents[name].policy.named_neighbours():
            if other not in graph:
                reached.append(other)
            if not graph.has_edge(name, other):
                graph.add_edge(name, other, sees=())
    return town.replace(agents={name: town.agents[name] for name in graph}, graph=graph)


def _best_alone(trials: Trials, policies: list[fr.Policy]) -> np.ndarray:
    """Each agent's regret under its best of these policies, picked on other seeds."""

    def variant(policy: fr.Policy, town: fr.Scenario, _: int) -> fr.Scenario:
        return recast(town, dict.fromkeys(town.agents, policy), graph=None)

    variants = [functools.partial(variant, policy) for policy in policies]
    picks = trials.regrets(variants, elsewhere=True).mean(axis=1).argmin(axis=0)
    return np.take_along_axis(trials.regrets(variants), picks[None, None], axis=0)[0]


def _unfairness(
    received: np.ndarray, given: np.ndarray, alone: np.ndarray, level: float
) -> dict[str, float]:
    """`alone` is the town's regret in each unit when nobody observes."""

    def sizes(units: np.ndarray) -> list[np.ndarray]:
        """Two estimates of Σ|mean|, for each unit: one that errs low and one that errs high.

        Taking |mean| of noisy means counts noise as size. So the first takes each agent's sign
        from the units before this one, which know nothing of its noise. The second takes the signs
        of the means themselves.
        """
        return [(np.sign(guides) * each).sum(axis=1) for guides, each in rankings(units)]

    def share(above: np.ndarray, below: np.ndarray) -> dict[str, float]:
        above, below = above[1 - len(received) :], below[1 - len(received) :]
        return ratio(above, below if below.any() else below + 1, level)

    if len(received) < 2:  # One unit cannot tell a sign from noise.
        received = given = np.full((2, 1), np.nan)
    net_under, net_over = sizes(received - given)
    gross_under, gross_over = sizes(np.hstack([received, given]))
    least, most = share(net_under, gross_over), share(net_over, gross_under)
    if estimate(gross_under, level)["low"] > 0:
        least["mean"] = share(net_under, gross_under)["mean"]
    elif gross_over.mean() > 0:
        most["high"] = 1.0  # What is exchanged could all be noise.
    # Net rides sum to zero, so the positive ones are half of the whole.
    rides = net_under / 2, net_over / 2
    return (
        bracketed(least, most, "unfairness")
        | bracketed(estimate(rides[0], level), estimate(rides[1], level), "free_ride", math.inf)
        | bracketed(share(rides[0], alone), share(rides[1], alone), "free_ride_share", math.inf)
    )

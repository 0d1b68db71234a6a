"""What each agent gets from watching, and what it gives by being watched."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.inequality import burden, gini, lorenz, rankings
from freeriding.analysis.measures.intervals import (
    bracketed,
    estimate,
    ratio,
    touched,
    widest_gap,
    with_disaster,
)
from freeriding.analysis.questions import shapley
from freeriding.analysis.questions.trials import Scenarios, Tables, Trials, own_copies
from freeriding.engines.ledger import Recording
from freeriding.model.town import Town
from freeriding.results import tables
from freeriding.running.experiment import Options
from freeriding.running.single import result_of
from freeriding.running.variant import Variant

EXACT_UP_TO = 8  # colours, which are the players of the largest game or a few more
BLOCKS = 8  # independent samples of coalitions, where there are more
SHARE_REPS = 100  # at the least, for the shares of regret, which need only the town as it is

Policies = fr.Policy | Sequence[fr.Policy]


def contributions(
    scenario: Scenarios,
    reps: int = 16,
    seed: int = 0,
    *,
    alone: Policies = (),
    exact: bool | None = None,
    level: float = 0.95,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """A row for each agent, with `received`, `given` and `net_ride`, each with its interval.

    alone: self-reliant policies. `gain` is then the regret saved against the best of them.
    exact: run every coalition; by default where that takes at most 256 runs.
    options: `jobs`, `engine`, `executor`, `progress` and `out`, as for `sweep`.
    """
    given: dict[str, Any] = {"alone": alone, "exact": exact, "level": level, **options}
    return who_pays(scenario, reps, seed, shares=False, **given).contributions


def who_pays(
    scenario: Scenarios,
    reps: int = 16,
    seed: int = 0,
    *,
    alone: Policies = (),
    exact: bool | None = None,
    shares: bool = True,
    level: float = 0.95,
    **options: Unpack[Options],
) -> fr.Answer:
    """The tables `contributions`, `roles` and `unfairness`, as `freeriding burden` finds them.

    shares: also `burden`, `lorenz` and `gini`, for the first instance as it is.
    """
    trials, rivals = Trials(scenario, reps, seed), own_copies("alone", alone)
    trials.warn()
    for policy in rivals:
        if policy.needs:
            raise fr.FreeridingError(f"alone takes self-reliant policies, and {policy!r} is not.")
    as_it_is = Variant(trials.towns[0], trials.seed, range(max(trials.reps, SHARE_REPS)))
    if shares:
        size = len(as_it_is.reps) * tables.size(as_it_is.base, Recording(checkpoints=()))
        fr.checks.fits_in_memory("This question", size, "Use fewer agents or reps.")

    def work() -> tuple[Tables, dict[str, Any]]:
        table = _flows(trials, rivals, exact, level, as_it_is.work * shares)
        found = {"contributions": table, "roles": by_role(table), "unfairness": unfairness(table)}
        return (_shares(trials, as_it_is, level) if shares else {}) | found, {}

    arguments = {"alone": rivals, "exact": exact, "shares": shares, "level": level}
    return trials.answer("burden", arguments, work, options, rivals)


def _shares(trials: Trials, as_it_is: Variant, level: float) -> Tables:
    recording = Recording(checkpoints=())
    (totals,) = trials.runner.play([as_it_is], recording)
    result = result_of(trials.scenarios[0], as_it_is, recording, totals, trials.runner.engine)
    return {measure.__name__: measure(result, level=level) for measure in (burden, lorenz, gini)}


def _flows(
    trials: Trials, rivals: list[fr.Policy], exact: bool | None, level: float, more_work: float
) -> pd.DataFrame:
    trials.towns = [town.without_boards() for town in trials.towns]
    games = {town: shapley.Games(town) for town in trials.towns}
    colours = 1 + max(int(each.colours.max()) for each in games.values())
    exact = colours <= EXACT_UP_TO if exact is None else bool(exact) or colours < 2
    if exact and colours > 20:
        raise fr.FreeridingError(f"{colours} watched agents make too many coalitions to list.")
    if not exact:
        trials.split(BLOCKS)
    count = 2**colours if exact else shapley.sample_size(colours)
    most_games = max(len(each.players) for each in games.values())
    size = count * (2 * colours + 24 * most_games * (1 if trials.pooled else trials.reps))
    fr.checks.fits_in_memory("This question", size, "Use fewer agents or reps.")
    trials.plan(count + 2 * len(rivals), more=more_work)

    @functools.lru_cache(2)
    def coalitions(u: int) -> np.ndarray:
        if exact:
            return shapley.every_coalition(colours)
        return shapley.sample_coalitions(colours, np.random.default_rng([trials.seed, u]))

    def observing(c: int, town: Town, u: int) -> dict[str, Any]:
        # The last item is for the colour −1, of those whom nobody observes.
        return {"unseen": np.append(~coalitions(u)[c], False)[games[town].colours]}

    regrets = trials.play([functools.partial(observing, c) for c in range(count)])
    units = []
    for u, town in enumerate(trials.towns):
        blind = seeing = next(regrets)
        costs = [games[town].costs(blind)]
        for seeing in itertools.islice(regrets, count - 1):
            costs.append(games[town].costs(seeing))
        values = games[town].values(coalitions(u), costs[0] - np.array(costs))
        units.append((blind, seeing, values, *map(games[town].stakes, (blind, seeing))))
    blind, actual, given, *stakes = map(np.concatenate, zip(*units, strict=True))
    next(regrets, None)  # The batch ends only when it is asked for more.

    # Each measure comes with the regrets that show how large a disaster in it could be.
    received, own = blind - actual, touched(blind, actual)
    others = [stake * given.any(axis=0) for stake in stakes]
    columns = {
        "received": (received, own),
        "given": (given, others),
        "net_ride": (received - given, own + others),
    }
    if rivals:
        alone = _best_alone(trials, rivals)
        columns["gain"] = alone - actual, touched(alone, actual)

    def of_role(role: str, name: str) -> dict[str, float]:
        units, sides = columns[name]
        disaster = widest_gap(*(trials.mean_of(role, side) for side in sides))
        found = with_disaster(trials.mean_of(role, units), disaster, level)
        return {part: float(value) for part, value in found.items()}

    table = pd.DataFrame({"agent": tables.labels(trials.names)})
    table["role"] = [" or ".join(sorted(set(held))) for held in trials.roles.T]
    table["regret"] = actual.mean(axis=0)
    for name, (values, sides) in columns.items():
        table = table.assign(**with_disaster(values, widest_gap(*sides), level, name))
    roles = [
        {"role": role, "measure": name} | of_role(role, name)
        for role in filter(trials.has, dict.fromkeys(trials.roles[0].tolist()))
        for name in columns
    ]
    # `by_role` and `unfairness` take this table, but need the units' values, which it has lost.
    table.attrs = {
        "agents": len(table),
        "exact": exact,
        "roles": roles,
        "unfairness": [_unfairness(received, given, blind.sum(axis=1), level)],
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
    if isinstance(table, fr.Answer) and name in table.tables:
        return table.tables[name]
    if not isinstance(table, pd.DataFrame) or table.attrs.get("agents") != len(table):
        raise fr.FreeridingError("This takes the whole table that contributions returned.")
    return pd.DataFrame(table.attrs[name])


def _best_alone(trials: Trials, policies: list[fr.Policy]) -> np.ndarray:
    """Each agent's regret under its best of these policies, picked on other seeds."""

    def all_playing(policy: fr.Policy, town: Town, _: int) -> dict[str, Any]:
        everyone = dict.fromkeys(range(len(town.names)), policy)
        return {"policies": everyone, "edges": town.graph.edges[:0]}

    variants = [functools.partial(all_playing, policy) for policy in policies]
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

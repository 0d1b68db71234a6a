"""What each level of information is worth, by the best policy that is open to it.

One fixed policy for each level could say, wrongly, that more data hurts. Policies are picked on
other seeds than those that value them, so that a lucky pick is not rewarded.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding.analysis.intervals import estimate
from freeriding.analysis.trials import Progress, Towns, Trials, Variant, recast

SIGHTS = {"actions", "rewards", "context"}, {"actions", "rewards"}, {"actions"}, set[str]()
READERS = (
    *(fr.GaussianThompson(), fr.Greedy(), fr.CountGreedy(), fr.ShortlistUCB()),
    *(fr.Greedy(listen=True), fr.GaussianThompson(listen=True)),
    *(fr.RidgeGreedy(), fr.RidgeGreedy(penalty=0.01), fr.LinearGreedy()),
)
REVIEWERS = fr.GaussianThompson(), fr.GaussianThompson(listen=True)


def subscription_values(
    scenario: Towns,
    *,
    policies: Iterable[fr.Policy] = (),
    reps: int = 200,
    seed: int = 0,
    level: float = 0.95,
    progress: Progress = None,
) -> pd.DataFrame:
    """For `ads`: the clicks that each tier adds, against the same advertiser without one.

    policies: more policies for the subscriber to choose from.
    """
    trials = Trials(scenario, reps, seed, progress=progress)
    thousands = getattr(trials.towns[0].arms, "thousands", None)
    if thousands is None or not trials.has("rider"):
        raise fr.FreeridingError("subscription_values takes the scenario ads.")
    choices = _choices(trials, "rider", [*READERS, *policies])
    trials.plan(len(choices) + len(SIGHTS))
    costs = _costs(trials, "rider", choices, {})
    picks = [_best(costs, sight) for sight in reversed(SIGHTS)]
    regrets = trials.regrets([_cast({"rider": pick}) for pick in picks])
    lost = thousands * trials.mean_of("rider", regrets)
    return pd.DataFrame(
        {"tier": tier, "policy": repr(pick), "clicks_lost": own.mean()}
        | estimate(lost[0] - own, level, "worth")
        for tier, pick, own in zip(
            ("none", "placements", "rates", "audiences"), picks, lost, strict=True
        )
    )


def review_costs(
    scenario: Towns,
    *,
    policies: Iterable[fr.Policy] = (),
    reps: int = 40,
    seed: int = 0,
    level: float = 0.95,
    progress: Progress = None,
) -> pd.DataFrame:
    """For `yelp`: what each way of showing reviews costs each role, against full reviews.

    Reviewers (the role explorer) take the explorer that is best for them, reading the site or
    not. Readers (the role rider) then take their best reply.

    policies: more policies for the readers to choose from.
    """
    trials = Trials(scenario, reps, seed, progress=progress)
    if not (trials.has("explorer") and trials.has("rider")):
        raise fr.FreeridingError("The town needs at least one explorer and one rider. Set riders.")
    writers = _choices(trials, "explorer", REVIEWERS)
    readers = _choices(trials, "rider", [*READERS, *policies])
    trials.plan(len(writers) * (1 + len(readers)) + len(SIGHTS), "at most ")
    of_writers, of_readers, casts = _costs(trials, "explorer", writers, {}), {}, []
    for sight in SIGHTS:
        writer = _best(of_writers, sight)
        if writer not in of_readers:
            usable = [reader for reader in readers if set(reader.needs) <= sight]
            of_readers[writer] = _costs(trials, "rider", usable, {"explorer": writer})
        casts.append({"explorer": writer, "rider": _best(of_readers[writer], sight)})

    regrets = trials.regrets([_cast(cast) for cast in casts])
    rows = []
    for role in "rider", "explorer":
        paid = trials.mean_of(role, regrets)
        for site, cast, own in zip(
            ("reviews", "stars", "popularity", "nothing"), casts, paid, strict=True
        ):
            row = {"role": role, "site": site, "policy": repr(cast[role]), "regret": own.mean()}
            rows.append(row | estimate(own - paid[0], level, "cost"))
    return pd.DataFrame(rows)


def _choices(trials: Trials, role: str, policies: Iterable[fr.Policy]) -> list[fr.Policy]:
    """These and the role's own, less those that need a context that it lacks."""
    agent = next(agent for agent in trials.towns[0].agents.values() if agent.role == role)
    distinct = {repr(policy): policy for policy in (*policies, agent.policy)}.values()
    return [p for p in distinct if agent.context is not None or "context" not in p.needs]


def _costs(
    trials: Trials, role: str, policies: list[fr.Policy], others: Mapping[str, fr.Policy]
) -> dict[fr.Policy, float]:
    regrets = trials.regrets([_cast({**others, role: p}) for p in policies], elsewhere=True)
    return dict(zip(policies, trials.mean_of(role, regrets).mean(axis=1), strict=True))


def _best(costs: dict[fr.Policy, Any], sight: set[str]) -> fr.Policy:
    return min((policy for policy in costs if set(policy.needs) <= sight), key=costs.__getitem__)


def _cast(by_role: Mapping[str, fr.Policy]) -> Variant:
    """Each recast agent's own edges show just what its new policy needs."""

    def variant(town: fr.Scenario, _: int) -> fr.Scenario:
        policies = {n: by_role[a.role] for n, a in town.agents.items() if a.role in by_role}
        graph = None if town.graph is None else town.graph.to_directed()
        for observer, _, edge in graph.edges(data=True) if graph else ():
            if observer in policies:
                edge["sees"] = policies[observer].needs
        return recast(town, policies, graph=graph)

    return variant

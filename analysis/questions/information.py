"""What each level of information is worth, by the best policy that is open to it.

One fixed policy for each level could say, wrongly, that more data hurts. Policies are picked on
other seeds than those that value them, so that a lucky pick is not rewarded.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import paired
from freeriding.analysis.questions.trials import Changes, Scenarios, Tables, Trials, own_copies
from freeriding.model import network
from freeriding.model.needs import needed_by
from freeriding.model.town import Town
from freeriding.running.experiment import Options

SIGHTS = {"actions", "rewards", "context"}, {"actions", "rewards"}, {"actions"}, set[str]()
TIERS = "none", "placements", "rates", "audiences"  # the sights in reverse
SITES = "reviews", "stars", "popularity", "nothing"
# Multiples of noise² for α, from next to greedy up to the default, and penalties for the ridge
ALPHAS = 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8
PENALTIES = 0.01, 0.1, 1.0
FINALISTS = 3  # at each level, which are run again before one is picked


def _learners(noise: float) -> Iterator[fr.Policy]:
    """Policies that can learn alone, each with and without listening."""
    for listen in False, True:
        yield fr.GaussianThompson(listen=listen)
        yield fr.Greedy(listen=listen)
        yield from (fr.UCB(alpha=_alpha(c, noise), listen=listen) for c in ALPHAS)
    yield from (fr.EpsilonGreedy(epsilon=epsilon) for epsilon in (0.01, 0.1))
    for c in ALPHAS[::2]:
        yield fr.LinUCB(alpha=_alpha(c, noise), penalty=PENALTIES[1], listen=True)


def _readers(noise: float) -> Iterator[fr.Policy]:
    yield from _learners(noise)
    yield from (fr.CountGreedy(), fr.Plurality(), fr.LinearGreedy())
    yield from (fr.ShortlistUCB(alpha=_alpha(c, noise)) for c in ALPHAS[::2])
    yield from (fr.RidgeGreedy(penalty=penalty) for penalty in PENALTIES)


def _alpha(multiple: float, noise: float) -> float:
    return float(f"{multiple * noise**2:.3g}")  # Few digits, so that its name can be typed.


def subscription_values(
    scenario: Scenarios,
    *,
    policies: Iterable[fr.Policy] = (),
    reps: int = 200,
    seed: int = 0,
    level: float = 0.95,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """For `ads`: the clicks that each tier adds, against the same advertiser without one.

    policies: more policies for the subscriber to choose from.
    options: `jobs`, `engine`, `executor`, `progress` and `out`, as for `sweep`.
    """
    return subscriptions_answer(scenario, policies, reps, seed, level, **options).value


def review_costs(
    scenario: Scenarios,
    *,
    policies: Iterable[fr.Policy] = (),
    reps: int = 40,
    seed: int = 0,
    level: float = 0.95,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """For `yelp`: what each way of showing reviews costs each role, against full reviews.

    Reviewers (the role explorer) take the explorer that is best for them, reading the site or
    not. Readers (the role rider) then take their best reply.

    policies: more policies for the readers to choose from.
    options: `jobs`, `engine`, `executor`, `progress` and `out`, as for `sweep`.
    """
    return reviews_answer(scenario, policies, reps, seed, level, **options).value


def subscriptions_answer(
    scenario: Scenarios,
    policies: Any,
    reps: int,
    seed: int,
    level: float,
    **options: Unpack[Options],
) -> fr.Answer:
    trials, more = Trials(scenario, reps, seed), own_copies("policies", policies)
    thousands = getattr(trials.towns[0].arms, "thousands", None)
    if thousands is None:
        raise fr.FreeridingError("subscription_values takes the scenario ads.")
    if not trials.has("rider"):
        raise fr.FreeridingError("The market needs a subscriber, in the role rider. Set riders.")
    _say_what_is_overruled(trials, "tier", "subscriber")

    def work() -> tuple[Tables, dict[str, Any]]:
        choices, finals = _choices(trials, "rider", _readers, more), len(SIGHTS) * FINALISTS
        trials.plan(len(choices) + len(SIGHTS) + finals, "at most ", longer=finals)
        contest = _Contest(trials, "rider", choices, {})
        picks = [contest.best(sight) for sight in reversed(SIGHTS)]
        regrets = trials.regrets([_cast({"rider": pick}, alone=picks[0]) for pick in picks])
        lost = thousands * trials.mean_of("rider", regrets)
        table = pd.DataFrame(
            {"tier": tier, "policy": repr(pick), "clicks_lost": own.mean()}
            | paired(lost[0], own, level, "worth")
            for tier, pick, own in zip(TIERS, picks, lost, strict=True)
        )
        return {"value": table}, {"notes": notes_in_clicks(trials.scenarios[0])}

    return trials.answer(
        "subscriptions", {"policies": more, "level": level}, work, options, more, _riders
    )


def notes_in_clicks(scenario: fr.Scenario) -> list[str]:
    """Without the note on the unit of regret, which would mislead beside a table in clicks."""
    return [note for note in scenario.notes if not note.startswith("Regret is in")]


def reviews_answer(
    scenario: Scenarios,
    policies: Any,
    reps: int,
    seed: int,
    level: float,
    **options: Unpack[Options],
) -> fr.Answer:
    trials, more = Trials(scenario, reps, seed), own_copies("policies", policies)
    if not (trials.has("explorer") and trials.has("rider")):
        raise fr.FreeridingError("The town needs at least one explorer and one rider. Set riders.")
    _say_what_is_overruled(trials, "site", "rider")

    def work() -> tuple[Tables, dict[str, Any]]:
        casts = _best_casts(trials, more)
        regrets = trials.regrets([_cast(cast, alone=casts[-1]["rider"]) for cast in casts])
        rows = []
        for role in "rider", "explorer":
            paid = trials.mean_of(role, regrets)
            for site, cast, own in zip(SITES, casts, paid, strict=True):
                row = {"role": role, "site": site, "policy": repr(cast[role]), "regret": own.mean()}
                rows.append(row | paired(own, paid[0], level, "cost"))
        return {"value": pd.DataFrame(rows)}, {}

    return trials.answer(
        "reviews", {"policies": more, "level": level}, work, options, more, _riders
    )


def _riders(town: Town) -> list[int]:
    return np.flatnonzero(town.roles == "rider").tolist()


def _best_casts(trials: Trials, more: list[fr.Policy]) -> list[dict[str, fr.Policy]]:
    """For each site, the reviewers' best policy and the readers' best reply to it."""
    writers = _choices(trials, "explorer", _learners, ())
    readers = _choices(trials, "rider", _readers, more)
    finals = 2 * len(SIGHTS) * FINALISTS
    trials.plan(len(writers) + len(SIGHTS) * (len(readers) + 1) + finals, "at most ", longer=finals)
    of_writers, of_readers, casts = _Contest(trials, "explorer", writers, {}), {}, []
    for sight in SIGHTS:
        writer = of_writers.best(sight)
        if writer not in of_readers:
            usable = [reader for reader in readers if needed_by(reader) <= sight]
            of_readers[writer] = _Contest(trials, "rider", usable, {"explorer": writer})
        casts.append({"explorer": writer, "rider": of_readers[writer].best(sight)})
    return casts


def _say_what_is_overruled(trials: Trials, level: str, policy: str) -> None:
    trials.warn(recasts=True)
    given = (trials.scenarios[0].origin or {}).get("parameters", {})
    texts = {
        level: f"{level} has no effect here, since every {level} is valued.",
        policy: f"{policy} is only one of the policies tried here; each {level} takes its best.",
    }
    texts["sees"] = texts[level].replace(level, "sees", 1)
    for name, text in texts.items():
        if given.get(name) is not None:
            warnings.warn(text, fr.ScenarioWarning, stacklevel=4)


def _choices(
    trials: Trials,
    role: str,
    family: Callable[[float], Iterable[fr.Policy]],
    more: Iterable[fr.Policy],
) -> list[fr.Policy]:
    """The family, these and the role's own, less those that need a context that it lacks."""
    scenario = trials.scenarios[0]
    agent = next(agent for agent in scenario.agents.values() if agent.role == role)
    _, noise = scenario.arms.known(agent.context)
    if talkers := [policy for policy in more if "messages" in needed_by(policy)]:
        raise fr.FreeridingError(f"{talkers[0]!r} needs messages, which no site or tier shows.")
    distinct = {repr(policy): policy for policy in (*family(noise), *more, agent.policy)}.values()
    return [p for p in distinct if agent.context is not None or "context" not in p.needs]


class _Contest:
    """Finds a role's best policy, on other seeds than those that will value it."""

    def __init__(
        self, trials: Trials, role: str, policies: list[fr.Policy], others: Mapping[str, fr.Policy]
    ) -> None:
        self.trials, self.role, self.others = trials, role, others
        self.heats = self._costs(policies, trials.reps)
        self.finals: dict[fr.Policy, float] = {}

    def best(self, sight: set[str]) -> fr.Policy:
        """Among many policies one is lucky, so the best few are run again, four times as long."""
        allowed = [p for p in self.heats if needed_by(p) <= sight]
        finalists = sorted(allowed, key=self.heats.__getitem__)[:FINALISTS]
        if new := [policy for policy in finalists if policy not in self.finals]:
            self.finals |= self._costs(new, 4 * self.trials.reps)
        return min(finalists, key=self.finals.__getitem__)

    def _costs(self, policies: list[fr.Policy], reps: int) -> dict[fr.Policy, float]:
        casts = [_cast({**self.others, self.role: policy}) for policy in policies]
        regrets = self.trials.regrets(casts, elsewhere=True, reps=reps)
        costs = self.trials.mean_of(self.role, regrets).mean(axis=1)
        return dict(zip(policies, costs, strict=True))


def _cast(by_role: Mapping[str, fr.Policy], alone: fr.Policy | None = None) -> Changes:
    """Each recast agent's own edges show just what its new policy needs, and boards show all.

    An edge that is muted stays so, unless all of them are, as they are with no subscription.
    Riders who can hear nobody take `alone`, or keep their own policy: a policy that copies would
    fail them, and so look worse than it is for the others.
    """

    def changes(town: Town, _: int) -> dict[str, Any]:
        edges = town.graph.edges.copy()
        is_open = (edges["sees"] != 0) | ~edges["sees"][edges["observer"] < len(town.names)].any()
        edges["sees"][is_open & (edges["observer"] >= len(town.names))] = network.bits("all")
        speakers = np.flatnonzero(town.shares > 0)
        heard = np.isin(edges["observed"], speakers) | (edges["observed"] >= len(town.names))
        riders = np.flatnonzero(town.roles == "rider")
        loners = np.setdiff1d(riders, edges["observer"][is_open & heard])
        if len(loners) == len(riders):
            loners = loners[:0]
        policies = dict.fromkeys(loners.tolist(), alone) if alone else {}
        for role, policy in by_role.items():
            agents = np.setdiff1d(np.flatnonzero(town.roles == role), loners)
            policies |= dict.fromkeys(agents.tolist(), policy)
            own = is_open & np.isin(edges["observer"], agents)
            edges["sees"][own] = network.bits(policy.needs, "needs")
        return {"policies": policies, "edges": edges}

    return changes

"""Each agent chooses to explore or to ride. Where does that end, and what does it cost?"""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import estimate, ratio
from freeriding.analysis.questions.profiles import Profile, Profiles, Strategy
from freeriding.analysis.questions.trials import Progress, Towns, Trials, warn_of

LISTED_UP_TO = 6  # players; with more, and not alike, best responses search the profiles
BLOCKS = 20  # placings of players who are alike


@dataclass(frozen=True)
class Game:
    """`profiles` has a row for each profile that was run, and the next two are rows of it."""

    profiles: pd.DataFrame
    equilibria: pd.DataFrame
    optimum: pd.DataFrame
    payoffs: pd.DataFrame
    price_of_anarchy: pd.DataFrame
    complete: bool
    """Whether every profile was run. If not, a worse equilibrium or a better optimum may exist."""
    played: tuple[Profiles, Profile, Profile] = field(repr=False)
    """The costs, the worst equilibrium and the optimum, for `remedies`."""


def game(
    scenario: Towns,
    *,
    explore: Strategy | fr.Policy | None = None,
    ride: Strategy | fr.Policy | None = None,
    players: Sequence[Hashable] | None = None,
    alike: bool | None = None,
    reps: int = 40,
    seed: int = 0,
    level: float = 0.95,
    progress: Progress = None,
) -> Game:
    """The payoffs, the pure equilibria, the social optimum and the price of anarchy.

    explore, ride: by default the policies of the scenario's first explorer and first rider. With
        a bare policy, an explorer publishes every pull and a rider none.
    players: who chooses; by default all explorers and riders, or else everyone.
    alike: count explorers in place of listing profiles; by default as the scenario declares.
    """
    town = Trials(scenario, reps, seed).towns[0]
    if any(agent.policy.needs for agent in town.agents.values()):  # Else `ride` is to listen.
        warn_of([town])
    alike = town.alike if alike is None else alike
    trials = Trials(scenario, reps, seed, blocks=BLOCKS if alike else None, progress=progress)
    if len(trials.towns) * trials.reps < 2:
        raise fr.FreeridingError("Telling a gain from luck takes at least two replications.")
    chosen = _players(town, players)
    strategies = _strategy(town, "explorer", explore, 1.0), _strategy(town, "rider", ride, 0.0)
    table, n = Profiles(trials, chosen, *strategies, alike), len(chosen)

    complete = alike or n <= LISTED_UP_TO
    if complete:
        listed = (
            map(table.first, range(n + 1)) if alike else itertools.product([False, True], repeat=n)
        )
        trials.plan(n + 1 if alike else 2**n)
        table.measure(listed)
    else:
        trials.plan(10 * n, "roughly ")
        rest = table.best_responses(tuple(town.agents[name].role != "rider" for name in chosen))
        table.descend(rest)
        table.measure(table.switches(rest))

    totals = {profile: table.total(profile) for profile in table.costs}
    verdicts = {profile: verdict(table, profile, level) for profile in totals}
    best = min(totals, key=lambda profile: totals[profile].mean())
    # Where noise leaves several undecided, those that are equilibria on the means stand for them.
    possible = [profile for profile, said in verdicts.items() if said in ("yes", "undecided")]
    likely = [
        p
        for p in possible
        if all(table.temptation(p, s).mean() <= 0 for s in table.switches(p).values())
    ]
    worst = max(likely or possible, key=lambda profile: totals[profile].mean(), default=None)

    profiles = pd.DataFrame(
        _label(table, p)
        | estimate(total, level, "total")
        | {"equilibrium": verdicts[p], "optimum": p == best}
        for p, total in totals.items()
    )
    anarchy = [
        _label(table, p)
        | {"equilibrium": verdicts[p], "total": totals[p].mean()}
        | {"optimum_total": totals[best].mean()}
        | ratio(totals[p], totals[best], level, "price_of_anarchy")
        for p in ([] if worst is None else [worst])
    ]
    return Game(
        profiles,
        profiles[profiles.equilibrium.isin(["yes", "undecided"])].reset_index(drop=True),
        profiles[profiles.optimum].reset_index(drop=True),
        _payoffs(table, level),
        pd.DataFrame(anarchy),
        complete,
        (table, best if worst is None else worst, best),
    )


def verdict(table: Profiles, profile: Profile, level: float) -> str:
    """Whether no player gains by switching: "yes", "no", "undecided", or "not checked"."""
    switches = table.switches(profile)
    gains = [
        estimate(table.temptation(profile, position), level)
        for p, position in switches.items()
        if p in table.costs
    ]
    slack = 1e-9 * abs(table.total(profile).mean())
    if any(gain["low"] > slack for gain in gains):
        return "no"
    if len(gains) < len(switches):
        return "not checked"
    return "yes" if all(gain["high"] <= slack for gain in gains) else "undecided"


def _players(town: fr.Scenario, players: Sequence[Hashable] | None) -> list[Hashable]:
    if players is None:
        players = [
            name for name, agent in town.agents.items() if agent.role in ("explorer", "rider")
        ]
    for name in players:
        if name not in town.agents:
            fr.checks.one_of("player", repr(name), map(repr, town.agents))
    return sorted(set(players) or town.agents, key=str)


def _strategy(town: fr.Scenario, role: str, given: Any, share: float) -> Strategy:
    strategy = given if isinstance(given, Strategy) else Strategy(given, share=share)
    own = (agent.policy for agent in town.agents.values() if agent.role == role)
    policy = strategy.policy or next(own, None)
    if not isinstance(policy, fr.Policy):
        option = "explore" if role == "explorer" else "ride"
        raise fr.FreeridingError(
            f"Give {option} a policy, or the scenario an agent in the role {role}."
        )
    return replace(strategy, policy=policy)


def _label(table: Profiles, profile: Profile) -> dict[str, Any]:
    who = " + ".join(map(str, itertools.compress(table.players, profile))) or "nobody"
    return {"explorers": sum(profile)} | ({} if table.alike else {"who": who})


def _payoffs(table: Profiles, level: float) -> pd.DataFrame:
    rows = []
    for profile in table.costs:
        positions = table.switches(profile).values() if table.alike else range(len(profile))
        for position in positions:
            row = _label(table, profile) | (
                {} if table.alike else {"agent": table.players[position]}
            )
            row["strategy"] = "explore" if profile[position] else "ride"
            rows.append(row | estimate(table.cost(profile, position), level, "regret"))
    return pd.DataFrame(rows)

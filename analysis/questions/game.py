"""Each agent chooses to explore or to ride. Where does that end, and what does it cost?"""

import copy
import itertools
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import estimate, ratio, touched, widest_gap
from freeriding.analysis.questions import remedies as remedying
from freeriding.analysis.questions.profiles import Profile, Profiles, Strategy
from freeriding.analysis.questions.trials import Scenarios, Tables, Trials
from freeriding.errors import some
from freeriding.running.experiment import Options

LISTED_UP_TO = 6  # players; with more, and not alike, best responses search the profiles
FACTS = "complete", "equilibrium", "optimum", "policies", "without_edges"  # that a manifest keeps
BLOCKS = 20  # random orders of players who are alike


class Game(fr.Answer):
    """Its tables are `profiles`, `payoffs`, `equilibria`, `optimum` and `price_of_anarchy`.

    `profiles` has a row for each profile that was run, the equilibria and the optimum too.
    """

    def __init__(self, answer: fr.Answer, table: Profiles, arguments: dict[str, Any]) -> None:
        super().__init__(answer.tables, answer.manifest)
        # These are for `remedies`, which must not save the user's later edits as the game's own.
        self._table, self._arguments = table, arguments
        self._as_found = copy.deepcopy(answer.tables)

    @property
    def complete(self) -> bool:
        """Whether all profiles were run. If not, there may be worse equilibria or better optima."""
        return self.manifest["complete"]


def game(
    scenario: Scenarios,
    *,
    explore: Strategy | fr.Policy | None = None,
    ride: Strategy | fr.Policy | None = None,
    players: Sequence[Hashable] | None = None,
    alike: bool | None = None,
    remedies: bool | Mapping[str, Any] = False,
    reps: int = 40,
    seed: int = 0,
    level: float = 0.95,
    **options: Unpack[Options],
) -> Game:
    """The payoffs, the pure equilibria, the social optimum and the price of anarchy.

    explore, ride: by default the policies of the scenario's first explorer, and of its first rider
        that listens. With a bare policy, an explorer publishes every pull and a rider none.
    players: who chooses; by default all explorers and riders, or else everyone.
    alike: count explorers in place of listing profiles; by default as the scenario declares.
    remedies: whether to add the table `remedies`; or its options, as {"embargo": 50}.
    options: `jobs`, `engine`, `executor`, `progress` and `out`, as for `sweep`.
    """
    trials = Trials(scenario, reps, seed)
    first = trials.scenarios[0]
    trials.warn(recasts=True)
    riding = _as_strategy(ride, share=0.0)
    if (first.origin or {}).get("parameters", {}).get("share") not in (None, riding.share):
        text = "share has no effect here, since it is part of a strategy. Use --ride-share."
        warnings.warn(text, fr.ScenarioWarning, stacklevel=2)
    alike = bool(first.alike if alike is None else alike)
    if alike:
        trials.split(BLOCKS)
    if len(trials.towns) * trials.reps < 2:
        raise fr.FreeridingError("Telling a gain from luck takes at least two replications.")
    given = {"explore": _as_strategy(explore, share=1.0), "ride": riding}
    strategies = [_with_policy(first, option, strategy) for option, strategy in given.items()]
    table = Profiles(trials, _players(first, players), strategies[0], strategies[1], alike)
    arguments: dict[str, Any] = {option: vars(strategy) for option, strategy in given.items()} | {
        "players": None if players is None else table.players,
        "alike": alike,
        "level": level,
        "remedies": remedies and _remedy_options(table, level, remedies),
    }

    def work() -> tuple[Tables, dict[str, Any]]:
        found = _solve(table, level, remedying.planned(table) if remedies else 0)
        return _with_remedies(table, *found, arguments["remedies"]) if remedies else found

    return Game(_answer(table, arguments, work, options), table, arguments)


def remedies(
    game: Game,
    *,
    embargo: float | None = None,
    group_size: int | None = None,
    focus: float | None = None,
    level: float = 0.95,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """A row for each remedy: who explores, the total regret, and the Gini coefficient of regret.

    embargo: how long riders must wait to see a pull; by default a tenth of the horizon.
    group_size, focus: the players in a focus group, and the last round in which it is kept apart;
        by default two, and the square root of the horizon.
    options: as for `game`. A folder in `out` gets the game's tables too.
    """
    if not isinstance(game, Game):
        raise fr.FreeridingError(
            "remedies takes what analysis.game returned. A folder holds no towns, so call game "
            "again with the same out=, which opens it."
        )
    table = game._table
    given = {"embargo": embargo, "group_size": group_size, "focus": focus}
    chosen = _remedy_options(table, level, given)

    def work() -> tuple[Tables, dict[str, Any]]:
        table.trials.plan(remedying.planned(table), "roughly ")
        facts = {key: game.manifest[key] for key in FACTS}
        return _with_remedies(table, game._as_found, facts, chosen)

    return _answer(table, game._arguments | {"remedies": chosen}, work, options).remedies


def _answer(table: Profiles, arguments: dict[str, Any], work: Any, options: Options) -> fr.Answer:
    policies, players = [table.explore.policy, table.ride.policy], table.placing[0].tolist()
    return table.trials.answer("game", arguments, work, options, policies, lambda town: players)


def _remedy_options(table: Profiles, level: float, given: Any) -> dict[str, Any]:
    horizon = table.trials.towns[0].horizon
    size = 2 if len(table.players) > 2 else 1  # One group would be no change.
    chosen = {"embargo": horizon / 10, "group_size": size, "focus": round(horizon**0.5)}
    chosen["level"] = level
    for name, value in (given if isinstance(given, Mapping) else {}).items():
        fr.checks.one_of("option of remedies", name, chosen)
        if value is not None:
            chosen[name] = value
    checked = {name: fr.checks.number(name, value, least=0) for name, value in chosen.items()}
    return checked | {"group_size": fr.checks.whole("group_size", chosen["group_size"], least=1)}


def _with_remedies(
    table: Profiles, tables: Tables, facts: dict[str, Any], chosen: dict[str, Any]
) -> tuple[Tables, dict[str, Any]]:
    start, best = tuple(facts["equilibrium"]), tuple(facts["optimum"])
    tried = remedying.tried(table, start, best, **chosen)
    return tables | {"remedies": tried}, facts | {"remedies_level": chosen["level"]}


def _solve(table: Profiles, level: float, more_variants: int) -> tuple[Tables, dict[str, Any]]:
    """The tables, and the facts that the manifest keeps for the remedies."""
    n, trials = len(table.players), table.trials
    complete = table.alike or n <= LISTED_UP_TO
    if complete:
        listed = list(
            map(table.first, range(n + 1))
            if table.alike
            else itertools.product([False, True], repeat=n)
        )
        trials.plan(len(listed) + more_variants, "roughly " * bool(more_variants))
        table.measure(listed)
    else:
        trials.plan(10 * n + more_variants, "roughly ")
        agents = trials.scenarios[0].agents
        rest = table.best_responses(tuple(agents[name].role != "rider" for name in table.players))
        table.descend(rest)
        table.measure(table.switches(rest))

    totals = {profile: table.total(profile) for profile in table.costs}
    verdicts = {profile: table.verdict(profile, level) for profile in totals}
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
        | _price_of_anarchy(table, p, best, level)
        for p in ([] if worst is None else [worst])
    ]
    tables = {
        "profiles": profiles,
        "payoffs": _payoffs(table, level),
        "equilibria": profiles[profiles.equilibrium.isin(["yes", "undecided"])].reset_index(
            drop=True
        ),
        "optimum": profiles[profiles.optimum].reset_index(drop=True),
        "price_of_anarchy": pd.DataFrame(anarchy),
    }
    start = best if worst is None else worst
    facts = {"complete": complete, "equilibrium": list(start), "optimum": list(best)}
    facts["policies"] = [repr(table.explore.policy), repr(table.ride.policy)]
    return tables, facts | {"without_edges": some(_without_edges(table), 5)}


def _price_of_anarchy(
    table: Profiles, worst: Profile, best: Profile, level: float
) -> dict[str, Any]:
    sides = touched(table.costs[worst], table.costs[best])
    disaster = widest_gap(*(side.sum(axis=1) for side in sides))
    return ratio(table.total(worst), table.total(best), level, "price_of_anarchy", disaster)


def _without_edges(table: Profiles) -> Iterable[Hashable]:
    """The graph stays as it is, so these players gain no edges by riding."""
    town = table.trials.towns[0]
    observers = town.graph.edges["observer"][town.graph.edges["sees"] != 0]
    return town.names[np.setdiff1d(table.placing[0], observers)]


def _players(scenario: fr.Scenario, players: Sequence[Hashable] | None) -> list[Hashable]:
    if players is None:
        players = [
            name for name, agent in scenario.agents.items() if agent.role in ("explorer", "rider")
        ]
    for name in players:
        if name not in scenario.agents:
            fr.checks.one_of("player", repr(name), map(repr, scenario.agents))
    return sorted(set(players) or scenario.agents, key=str)


def _as_strategy(given: Any, share: float) -> Strategy:
    """A manifest holds a strategy as a mapping."""
    if isinstance(given, Mapping):
        given = Strategy(**given)
    strategy = given if isinstance(given, Strategy) else Strategy(given, share=share)
    policy = strategy.policy
    return replace(
        strategy, policy=fr.independent(policy) if isinstance(policy, fr.Policy) else policy
    )


def _with_policy(scenario: fr.Scenario, option: str, strategy: Strategy) -> Strategy:
    role = "explorer" if option == "explore" else "rider"
    own = [agent.policy for agent in scenario.agents.values() if agent.role == role]
    # A rider with nobody to watch may have a policy that reads nothing, which is no ride.
    listening = (policy for policy in own if policy.needs or role == "explorer")
    policy = strategy.policy or next(listening, own[0] if own else None)
    if not isinstance(policy, fr.Policy):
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

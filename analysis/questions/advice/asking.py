"""The question as a user asks it, and the tables that answer it."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import estimate
from freeriding.analysis.presentation.advice import caveats
from freeriding.analysis.questions.advice import moves as kinds
from freeriding.analysis.questions.advice.search import Search, costs
from freeriding.analysis.questions.advice.valuing import Valuation, saving, with_interval
from freeriding.analysis.questions.trials import Tables, Trials, own_copies
from freeriding.errors import some
from freeriding.model import network
from freeriding.model.town import Town
from freeriding.results import tables
from freeriding.running.experiment import Options

GOALS = "total", "worst"
RULES = "hubs", "random"
# By default a run has as many replications as make this many pulls, within these limits.
PULLS_IN_A_RUN, FEWEST_REPS, MOST_REPS = 10**8, 40, 400
# The options that only some kinds of advice take
TAKEN_BY = {
    "policy": ["explorers"],
    "sees": ["add_edges"],
    "delay": ["add_edges"],
    "mutual": ["add_edges", "cut_edges"],
}

log = logging.getLogger("freeriding")


class Advice(fr.Answer):
    """Its tables are `advice`, `rules`, `agents` and `edges`."""

    def __init__(self, answer: fr.Answer, moves: kinds.Moves) -> None:
        super().__init__(answer.tables, answer.manifest)
        self._moves = moves

    def followed(self, steps: int | None = None) -> fr.Scenario:
        """The scenario once it has taken the advice, or its first so many steps."""
        picks = self.manifest["picks"]
        steps = len(picks) if steps is None else fr.checks.whole("steps", steps, most=len(picks))
        return self._moves.applied(picks[:steps])


def advise(scenario: fr.Scenario, **question: Any) -> pd.DataFrame:
    """A row for each change to make, in order, with the regret that is `saved` by then.

    It takes what `what_to_change` does, as in advise(town, add_edges=3, goal="worst").
    """
    answer = what_to_change(scenario, **question)
    for sentence in caveats(answer):  # A table cannot say these.
        log.warning("%s", sentence)
    return answer.advice


def what_to_change(
    scenario: fr.Scenario,
    *,
    explorers: int | None = None,
    add_edges: int | None = None,
    cut_edges: int | None = None,
    goal: str = "total",
    candidates: Iterable[Any] | None = None,
    policy: fr.Policy | None = None,
    sees: Any = None,
    delay: float | None = None,
    mutual: bool = False,
    reps: int | None = None,
    seed: int = 0,
    level: float = 0.95,
    **options: Unpack[Options],
) -> Advice:
    """The changes that lower regret most, with all the tables of `freeriding advise`.

    explorers, add_edges, cut_edges: the most changes to make. Give one of the three.
    goal: "total" for the town's regret, or "worst" for that of its worst-off agent.
    candidates: the riders who may explore; or the edges that may change, each as a pair
        (observer, observed), or as an agent's name for any edge by which it observes.
    policy: what new explorers play; by default what the scenario's do.
    sees, delay: the terms of new edges; by default those that the town's edges most often have.
    mutual: add or cut both directions between two agents, as one step.
    reps: for valuing the advice, and the most that a candidate gets; by default 400, or down to
        40 in a large town.
    options: `jobs`, `engine`, `executor`, `progress` and `out`, as for `sweep`.
    """
    trials = _trials(scenario, reps, seed)
    (scenario,), (town,) = trials.scenarios, trials.towns
    kind, allowed = _kind(explorers=explorers, add_edges=add_edges, cut_edges=cut_edges)
    mutual = fr.checks.flag("mutual", mutual)
    given = {"policy": policy, "sees": sees, "delay": delay, "mutual": mutual or None}
    for name, value in given.items():
        if value is not None and kind not in TAKEN_BY[name]:
            raise fr.FreeridingError(f"{name} is for {' and '.join(TAKEN_BY[name])}, not {kind}.")
    arguments: dict[str, Any] = {kind: allowed, "goal": fr.checks.one_of("goal", goal, GOALS)}

    among, nodes = None, [*town.names, *town.graph.boards]
    if candidates is not None:
        is_one = isinstance(candidates, str) or not isinstance(candidates, Iterable)
        among = kinds.numbered([candidates] if is_one else candidates, nodes, edges=not explorers)
        rows = ([str(nodes[i]) for i in row if i >= 0] for row in among.tolist())
        arguments["candidates"] = [tuple(row) if row[1:] else row[0] for row in rows]
    policies, facts = list(scenario.readers), {"kind": kind, "allowed": allowed, "goal": goal}
    if kind == "explorers":
        (chosen,) = own_copies("policy", [policy or _explorer(scenario)])
        moves: kinds.Moves = kinds.NewExplorers(scenario, town, among, chosen)
        arguments["policy"], policies = policy and chosen, [chosen, *policies]
    elif kind == "add_edges":
        terms = _terms(town, sees, delay)
        moves = kinds.NewEdges(scenario, town, among, mutual, terms)
        arguments |= {"sees": sorted(network.words(terms[0])), "delay": terms[1], "mutual": mutual}
        facts |= {name: arguments[name] for name in ("sees", "delay", "mutual")}
    else:
        moves = kinds.Cuts(scenario, town, among, mutual)
        arguments["mutual"] = facts["mutual"] = mutual
    if among is not None and not len(moves.pairs):
        raise fr.FreeridingError(f"Among these candidates, {moves.LACK}.")
    steps = min(allowed, len(moves.pairs))
    size = 64 * (steps + 1) * trials.reps * len(town.names)
    fr.checks.fits_in_memory("This question", size, "Use fewer agents, steps or reps.")
    trials.warn(recasts=kind != "cut_edges")

    def work() -> tuple[Tables, dict[str, Any]]:
        search = Search(trials.runner, moves, goal, trials.reps, trials.seed)
        found, more = _answer(search, steps, level)
        return found, facts | more

    answer = trials.answer("advice", arguments | {"level": level}, work, options, policies)
    return Advice(answer, moves)


def _trials(scenario: Any, reps: int | None, seed: int) -> Trials:
    """A manifest holds the scenario as a list of one."""
    trials = Trials(scenario, MOST_REPS if reps is None else reps, seed)
    if trials.pooled:
        raise fr.FreeridingError("Advice names agents of one town, so it takes one scenario.")
    if trials.reps < 2:
        raise fr.FreeridingError("Telling a gain from luck takes at least two replications.")
    if reps is None:
        fitting = 20 * round(PULLS_IN_A_RUN / costs(trials.towns[0]).sum() / 20)
        trials.reps = trials.asked["reps"] = max(FEWEST_REPS, min(fitting, MOST_REPS))
    return trials


def _kind(**counts: int | None) -> tuple[str, int]:
    given = {name: count for name, count in counts.items() if count is not None}
    if len(given) != 1:
        raise fr.FreeridingError(
            "Say how many changes to make, with just one of explorers, add_edges and cut_edges."
        )
    ((name, count),) = given.items()
    return name, fr.checks.whole(name, count, least=1)


def _explorer(scenario: fr.Scenario) -> fr.Policy:
    """The policy that most of its explorers play, or that they would if it had any."""
    own = [agent.policy for agent in scenario.agents.values() if agent.role == "explorer"]
    counts = Counter(map(repr, own))
    return max(own, key=lambda p: counts[repr(p)], default=scenario.explorer or fr.UCB())


def _terms(town: Town, sees: Any, delay: float | None) -> tuple[int, float]:
    edges = town.graph.edges
    own = edges[(edges["observer"] < len(town.names)) & (edges["sees"] != 0)]
    usual = Counter(own[["sees", "delay"]].tolist()).most_common(1)
    shown, late = usual[0][0] if usual else network.DEFAULT_TERMS[:2]
    return (
        int(shown) if sees is None else network.bits(sees),
        late if delay is None else fr.checks.number("delay", delay, least=0),
    )


def _answer(search: Search, steps: int, level: float) -> tuple[Tables, dict[str, Any]]:
    moves, town = search.moves, search.moves.town
    runs = (3 * steps + 1) * (2 if search.goal == "worst" else 1)
    search.runner.expect(steps * search.step_work + runs * search.reps * town.work, announce=True)
    picks = search.best(steps)
    if search.refusals and not search.counts[0]["tried"] and not search.by_hubs([]):
        raise fr.FreeridingError(f"No candidate can be run. {next(iter(search.refusals.values()))}")
    valued = Valuation(search, picks, steps)

    agents = pd.DataFrame({"agent": tables.labels(town.names), "role": town.roles.tolist()})
    agents["regret"], agents["regret_after"] = valued.before.mean(axis=0), valued.after.mean(axis=0)
    rules = [
        {"rule": rule, "step": step} | valued.of_rule(rule, step, level, "saved")
        for rule in RULES
        for step in valued.steps
    ]
    found = {
        "advice": _steps(search, picks, valued, level),
        "rules": pd.DataFrame(rules, columns=["rule", "step", *with_interval("saved")]),
        "agents": agents.assign(**estimate(valued.before - valued.after, level, "saved")),
        "edges": tables.edges(town),
    }
    return found, {
        "picks": picks,
        "before": float(valued.advice[0].worst.mean()),
        "worst_off": str(town.names[valued.advice[0].guide.argmax()]) * (search.goal == "worst"),
        "hubs": list(map(moves.in_words, valued.hubs)),
        "steps": list(map(moves.in_words, picks)),
        "new_readers": some(moves.nodes[sorted(moves.readers_for(moves.own_changes(picks)))], 5),
        "counts": search.counts,
        "lack": "" if len(moves.pairs) else moves.LACK,
        "refusals": [len(search.refusals), next(iter(search.refusals.values()), "")],
    }


def _steps(search: Search, picks: list[int], valued: Valuation, level: float) -> pd.DataFrame:
    moves, outcomes, rows = search.moves, valued.advice, []
    for step, pick in enumerate(picks, 1):
        row = saving(outcomes[0], outcomes[step], level, "saved")
        row |= saving(outcomes[step - 1], outcomes[step], level, "marginal")
        for rule in RULES:
            row |= valued.of_rule(rule, step, level, rule)
        row |= saving(valued.by_hubs[step], outcomes[step], level, "over_hubs")
        changed, first = search.variant(picks[:step], range(1)).town(), moves.pairs[pick, 0]
        policy = "" if moves.is_board[first] else repr(changed.start(first))
        rows.append(row | {"policy": policy} | search.counts[step - 1])
    estimates = with_interval("saved", "marginal", *RULES, "over_hubs")
    types = dict.fromkeys(estimates, float) | {"policy": str, "candidates": int, "tried": int}
    who = {
        end: tables.labels(moves.nodes[moves.pairs[picks, i]]) for i, end in enumerate(moves.ENDS)
    }
    front = pd.DataFrame({"step": np.arange(1, len(picks) + 1), **who})
    return front.join(pd.DataFrame(rows, columns=list(types)).astype(types))

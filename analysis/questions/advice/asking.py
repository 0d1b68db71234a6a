"""The question as a user asks it, and the tables that answer it."""

import logging
from collections.abc import Iterable
from typing import Any, Unpack

import pandas as pd

import freeriding as fr
from freeriding.analysis.presentation.advice import caveats, sentences
from freeriding.analysis.questions.advice.candidates import Candidates
from freeriding.analysis.questions.advice.edges import Cuts, NewEdges
from freeriding.analysis.questions.advice.explorers import NewExplorers
from freeriding.analysis.questions.advice.flow import costs
from freeriding.analysis.questions.advice.moves import Moves
from freeriding.analysis.questions.advice.search import Search
from freeriding.analysis.questions.advice.tabulating import answered
from freeriding.analysis.questions.trials import Tables, Trials
from freeriding.checks import require
from freeriding.composing.editing import explorers_policy, usual_terms
from freeriding.errors import some
from freeriding.model import network
from freeriding.model.town import Town
from freeriding.running.experiment import Options

GOALS = "total", "worst"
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

    def __init__(self, answer: fr.Answer, moves: Moves) -> None:
        super().__init__(answer.tables, answer.manifest)
        self._moves = moves

    def followed(self, steps: int | None = None) -> fr.Scenario:
        """The scenario once it has taken the advice, or its first so many steps."""
        picks = self.manifest["picks"]
        steps = len(picks) if steps is None else fr.checks.whole("steps", steps, most=len(picks))
        return self._moves.applied(picks[:steps])

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *sentences(self)])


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
        among = Candidates(candidates, nodes, edges=kind != "explorers", mutual=mutual)
        arguments["candidates"] = among.as_text()
    policies, facts = list(scenario.readers), {"kind": kind, "allowed": allowed, "goal": goal}
    if kind == "explorers":
        chosen = explorers_policy(scenario) if policy is None else policy
        require("policy", chosen, fr.Policy, "fr.UCB()")
        chosen = fr.independent(chosen)
        moves: Moves = NewExplorers(scenario, town, among, chosen)
        arguments["policy"], policies = policy and chosen, [chosen, *policies]
    elif kind == "add_edges":
        terms = _terms(town, sees, delay)
        moves = NewEdges(scenario, town, among, mutual, terms)
        arguments |= {"sees": sorted(network.words(terms[0])), "delay": terms[1], "mutual": mutual}
        facts |= {name: arguments[name] for name in ("sees", "delay", "mutual")}
    else:
        moves = Cuts(scenario, town, among, mutual)
        arguments["mutual"] = facts["mutual"] = mutual
    facts["idle"] = some(among.idle(moves.pairs), 5) if among else ""
    facts["rule"], facts["lack"] = moves.RULE, "" if len(moves.pairs) else moves.lack
    if among and not len(moves.pairs):
        raise fr.FreeridingError(f"None of these candidates could change anything. {moves.RULE}")
    steps = min(allowed, len(moves.pairs))
    size = 100 * (steps + 1) * trials.reps * len(town.names)
    fr.checks.fits_in_memory("This question", size, "Use fewer agents, steps or reps.")
    trials.warn(recasts=kind != "cut_edges")

    def work() -> tuple[Tables, dict[str, Any]]:
        search = Search(trials.runner, moves, goal, trials.reps, trials.seed)
        found, more = answered(search, steps, level)
        return found, facts | more

    answer = trials.answer("advice", arguments | {"level": level}, work, options, policies)
    return Advice(answer, moves)


def _trials(scenario: Any, reps: int | None, seed: int) -> Trials:
    """A manifest holds the scenario as a list of one."""
    scenario = scenario[0] if isinstance(scenario, list) and len(scenario) == 1 else scenario
    if not isinstance(scenario, fr.Scenario):
        raise fr.FreeridingError(f"Advice is for one Scenario, not a {type(scenario).__name__}.")
    trials = Trials(scenario, MOST_REPS if reps is None else reps, seed)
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


def _terms(town: Town, sees: Any, delay: float | None) -> tuple[int, float]:
    shown, late = usual_terms(town)
    return (
        shown if sees is None else network.bits(sees),
        late if delay is None else fr.checks.number("delay", delay, least=0),
    )

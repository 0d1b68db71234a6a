"""From a search to the tables of its answer, and the facts that its manifest keeps."""

from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.questions.advice.savings import Judge, with_interval
from freeriding.analysis.questions.advice.search import Search
from freeriding.analysis.questions.advice.valuing import Valuation
from freeriding.analysis.questions.trials import Tables
from freeriding.errors import some
from freeriding.results import tables


def answered(search: Search, steps: int, level: float) -> tuple[Tables, dict[str, Any]]:
    town = search.moves.town
    runs = (3 * steps + 1) * (2 if search.goal == "worst" else 1)
    search.runner.expect(steps * search.step_work + runs * search.reps * town.work, announce=True)
    picks = search.best(steps)
    if search.refusals and not search.steps[0].tried and not search.by_hubs([]):
        refusal = next(iter(search.refusals.values()))
        raise fr.FreeridingError(f"No candidate that was tried can be run. {refusal}")
    valued = Valuation(search, picks, steps)
    before, after = valued.advice[0].regret, valued.advice[-1].regret
    judge = Judge(
        search.goal, level, np.concatenate([before, *(s.before for s in search.steps[:1])])
    )

    agents = pd.DataFrame({"agent": tables.labels(town.names), "role": town.roles.tolist()})
    agents["regret"], agents["regret_after"] = before.mean(axis=0), after.mean(axis=0)
    rules = [
        {"rule": rule, "step": step} | judge.saving(valued.advice[0], outcome, "saved")
        for rule, outcomes in valued.rules.items()
        for step, outcome in outcomes.items()
    ]
    found = {
        "advice": _steps(search, picks, valued, judge),
        "rules": pd.DataFrame(rules, columns=["rule", "step", *with_interval("saved")]),
        "agents": agents.assign(**judge.by_agent(valued.advice[0], valued.advice[-1], "saved")),
        "edges": tables.edges(town),
    }
    return found, _facts(search, picks, valued.hubs)


def _steps(search: Search, picks: list[int], valued: Valuation, judge: Judge) -> pd.DataFrame:
    moves, outcomes, rows = search.moves, valued.advice, []
    for step, (pick, met) in enumerate(zip(picks, search.steps, strict=False), 1):
        row: dict[str, Any] = judge.saving(outcomes[0], outcomes[step], "saved")
        row |= judge.saving(outcomes[step - 1], outcomes[step], "marginal")
        for rule, by_rule in valued.rules.items():
            row |= judge.saving(outcomes[0], by_rule[step], rule)
        row |= judge.saving(valued.rules["hubs"][step], outcomes[step], "over_hubs")
        changed, first = search.variant(picks[:step], range(1)).town(), moves.pairs[pick, 0]
        row["policy"] = "" if moves.is_board[first] else repr(changed.start(first))
        rows.append(row | {"candidates": met.candidates, "tried": met.tried})
    estimates = with_interval("saved", "marginal", *valued.rules, "over_hubs")
    types = dict.fromkeys(estimates, float) | {"policy": str, "candidates": int, "tried": int}
    ends = zip(moves.ENDS, moves.pairs[picks].T, strict=False)
    who = {end: tables.labels(moves.nodes[numbers]) for end, numbers in ends}
    front = pd.DataFrame({"step": np.arange(1, len(picks) + 1), **who})
    return front.join(pd.DataFrame(rows, columns=list(types)).astype(types))


def _facts(search: Search, picks: list[int], hubs: list[int]) -> dict[str, Any]:
    moves, changes = search.moves, search.moves.own_changes(picks)
    refusals = max((step.refusals for step in search.steps), key=len, default=[])
    is_unseen_rider = moves.per_node(moves.town.roles == "rider", False) & (moves.observed_by == 0)
    sources = np.unique(changes["added"]["observed"]) if "added" in changes else np.empty(0, int)
    return {
        "picks": picks,
        "steps": list(map(moves.in_words, picks)),
        "hubs": list(map(moves.in_words, hubs)),
        "new_readers": some(moves.nodes[sorted(moves.readers_for(changes))], 5),
        "new_sources": some(moves.nodes[sources[is_unseen_rider[sources]]], 5),
        "search": [
            {"candidates": step.candidates, "tried": step.tried}
            | {"worst_off": str(moves.nodes[step.before.mean(axis=0).argmax()])}
            for step in search.steps
        ],
        "refused": len(refusals),
        "refusal": refusals[0] if refusals else "",
    }

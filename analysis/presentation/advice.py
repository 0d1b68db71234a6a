"""Advice in words."""

from collections.abc import Iterator

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import in_words

NOUNS = {"explorers": "new explorer", "add_edges": "new edge", "cut_edges": "cut"}
HUBS = {
    "explorers": "makes explorers of the riders that the most agents observe",
    "add_edges": "links those who observe the fewest to those whom the most observe",
    "cut_edges": "cuts edges to those whom the most observe",
}


def sentences(answer: fr.Answer) -> Iterator[str]:
    """What to do, what that saves, and what a rule of thumb would have."""
    facts, steps = answer.manifest, answer.advice
    yield from _doubt(answer)
    if len(steps):
        lead = "The advice" if (steps.saved_low > 0).any() else "The best that was found"
        yield f"{lead}{', both ways' * facts.get('mutual', False)}: {'; '.join(facts['steps'])}."
        yield f"That saves {_figure(answer, steps, 'saved')} of {_goal(answer)}."
        yield from _terms(answer)
        if len(steps) < facts["allowed"]:
            yield f"No further {NOUNS[facts['kind']]} was found to help."
        if (steps.saved_low > 0).any() and not steps.saved_low.iloc[-1] > 0:
            yield f"Only the first {steps.step[steps.saved_low > 0].max()} surely help."
        yield _against_hubs(answer)
    yield from _limits(answer)


def caveats(answer: fr.Answer) -> list[str]:
    """What somebody who has only the table of steps must still be told."""
    return [*_doubt(answer), *_limits(answer)]


def _goal(answer: fr.Answer) -> str:
    facts = answer.manifest
    before = f"{facts['before']:,.0f}" if facts["before"] >= 100 else f"{facts['before']:.3g}"
    if facts["goal"] == "total":
        return f"the town's total regret of {before}"
    return f"the worst-off agent's regret of {before} (that of {facts['worst_off']})"


def _figure(answer: fr.Answer, steps: pd.DataFrame, name: str) -> str:
    mean, bounds = in_words(steps, name)[-1]
    return f"{mean} ({answer.manifest['level'] * 100:g}% interval: {bounds})"


def _doubt(answer: fr.Answer) -> Iterator[str]:
    facts, noun = answer.manifest, NOUNS[answer.manifest["kind"]]
    if facts["lack"]:
        yield f"There is no {noun} to try, since {facts['lack']}."
    elif not facts["counts"][0]["tried"]:
        yield f"No change helps: no {noun} can reach {_goal(answer)}."
    elif answer.advice.empty:
        yield f"No change surely helps: no {noun} that was tried lowered {_goal(answer)}."
    elif not (answer.advice.saved_low > 0).any():
        yield "No change surely helps: on fresh seeds, what was chosen may well save nothing."


def _terms(answer: fr.Answer) -> Iterator[str]:
    facts = answer.manifest
    if facts["kind"] == "explorers":
        yield f"Each new explorer plays {answer.advice.policy[0]}, and publishes every pull."
    if facts["kind"] == "add_edges":
        late = f", {facts['delay']:g} rounds late" if facts["delay"] else ""
        way = "" if facts["mutual"] else " is one-way, and"
        yield f"Each new edge{way} shows {', '.join(facts['sees'])}{late}."
    if facts["new_readers"]:
        yield f"These riders had nothing to read, and now listen: {facts['new_readers']}."


def _against_hubs(answer: fr.Answer) -> str:
    facts, last = answer.manifest, answer.advice.iloc[-1]
    rule = f"The rule of thumb {HUBS[facts['kind']]}."
    if set(facts["steps"]) == set(facts["hubs"][: len(answer.advice)]):
        return f"{rule} Here it gives the same advice."
    margin = _figure(answer, answer.advice, "over_hubs")
    if last.over_hubs_low > 0:
        return f"{rule} The advice beats it by {margin}."
    verdict = "does worse" if last.over_hubs_high < 0 else "does not surely beat it"
    return f"{rule} The advice {verdict}: it saves {margin} more."


def _limits(answer: fr.Answer) -> Iterator[str]:
    facts = answer.manifest
    if sampled := [count for count in facts["counts"] if count["tried"] < count["candidates"]]:
        yield (
            f"The candidates were sampled: a step tried {sampled[0]['tried']:,} of "
            f"{sampled[0]['candidates']:,}, so a better one may exist. To try more, raise reps or "
            "name the candidates."
        )
    count, example = facts["refusals"]
    if count:
        yield f"Candidates that make a town which cannot run were left out ({count:,}). {example}"

"""Advice in words."""

from collections.abc import Iterator

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import figure, plain
from freeriding.errors import some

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
        sure = sure_steps(steps)
        shown = steps.head(sure or len(steps))
        lead = "The advice" if sure else "The best that was found"
        lead += ", both ways" if facts.get("mutual") else ""
        yield f"{lead}: {'; '.join(facts['steps'][: len(shown)])}."
        yield f"That {_effect(answer, shown, 'saved')}. {_as_it_is(answer)}"
        yield from _later_steps(answer)
        yield from _terms(answer)
        yield from _assumptions(answer)
        yield _against_hubs(answer, shown)
        if len(steps) < facts["allowed"]:
            yield f"No further {NOUNS[facts['kind']]} was found to help."
    else:
        yield _as_it_is(answer)
    yield from _limits(answer)


def caveats(answer: fr.Answer) -> list[str]:
    """What somebody who has only the table of steps must still be told."""
    return [*_doubt(answer), *_later_steps(answer), *_assumptions(answer), *_limits(answer)]


def sure_steps(steps: pd.DataFrame) -> int:
    """The most of the first steps that surely help together, and of which none surely harms."""
    is_sound = (steps.saved_low > 0) & ~(steps.marginal_high < 0).cummax()
    return int(max(steps.step[is_sound], default=0))


def _as_it_is(answer: fr.Answer) -> str:
    regret = answer.agents.regret
    if answer.manifest["goal"] == "total":
        return f"As it is, the town's total regret is {plain(regret.sum())}."
    name = answer.agents.agent[regret.idxmax()]
    return f"As it is, the highest mean regret is {plain(regret.max())}, which agent {name} pays."


def _figure(answer: fr.Answer, steps: pd.DataFrame, name: str) -> str:
    """The last row's estimate, without its sign, and its interval to match."""
    mean, low, high = steps[[name, f"{name}_low", f"{name}_high"]].iloc[-1]
    ends = (mean, low, high) if mean >= 0 else (-mean, -high, -low)
    row = pd.DataFrame([ends], columns=["mean", "low", "high"])
    return figure(row, "mean", answer.manifest["level"])


def _effect(answer: fr.Answer, steps: pd.DataFrame, name: str) -> str:
    return f"{'saves' if steps[name].iloc[-1] >= 0 else 'costs'} {_figure(answer, steps, name)}"


def _doubt(answer: fr.Answer) -> Iterator[str]:
    facts, noun, steps = answer.manifest, NOUNS[answer.manifest["kind"]], answer.advice
    if facts["lack"]:
        yield f"There is no {noun} to try, since {facts['lack']}."
    elif not (first := facts["search"][0])["tried"]:
        yield (
            f"No change surely helps: agent {first['worst_off']} was the worst off in the search, "
            f"and no {noun} could alter its regret."
        )
    elif steps.empty:
        goal = "total" if facts["goal"] == "total" else "highest"
        yield f"No change surely helps: no {noun} that was tried lowered the {goal} regret."
    elif not sure_steps(steps):
        verdict = "does harm" if steps.saved_high.iloc[-1] < 0 else "may well save nothing"
        yield f"No change surely helps: on fresh seeds, what was chosen {verdict}."


def _later_steps(answer: fr.Answer) -> Iterator[str]:
    steps, sure = answer.advice, sure_steps(answer.advice)
    if 0 < sure < len(steps):
        yield (
            f"Stop after step {sure}. The search went on, but on fresh seeds its next step "
            f"{_effect(answer, steps.head(sure + 1), 'marginal')}."
        )
    if unsure := [step for step in steps.step[1:sure] if not steps.marginal_low[step - 1] > 0]:
        which = f"step {unsure[0]}" if len(unsure) == 1 else f"each of steps {some(unsure)}"
        yield f"Taken by itself, {which} is not sure to add anything."


def _terms(answer: fr.Answer) -> Iterator[str]:
    facts = answer.manifest
    if facts["kind"] == "explorers":
        yield f"Each new explorer plays {answer.advice.policy[0]}, and publishes every pull."
    if facts["kind"] == "add_edges":
        late = f", with a delay of {facts['delay']:g}" if facts["delay"] else ""
        way = "" if facts["mutual"] else " is one-way, and"
        yield f"Each new edge{way} shows {', '.join(facts['sees'])}{late}."


def _assumptions(answer: fr.Answer) -> Iterator[str]:
    facts = answer.manifest
    if facts["kind"] == "add_edges" and facts["new_sources"]:
        yield f"Nobody saw these riders, who are now taken to publish: {facts['new_sources']}."
    if facts["new_readers"]:
        yield f"These riders had nothing to read, and now listen: {facts['new_readers']}."


def _against_hubs(answer: fr.Answer, steps: pd.DataFrame) -> str:
    facts, last = answer.manifest, steps.iloc[-1]
    rule = f"The rule of thumb {HUBS[facts['kind']]}."
    if set(facts["steps"][: len(steps)]) == set(facts["hubs"][: len(steps)]):
        return f"{rule} Here it makes the same choice."
    margin = _figure(answer, steps, "over_hubs")
    if last.over_hubs_low > 0:
        verdict = f"is better by {margin}"
    elif last.over_hubs_high < 0:
        verdict = f"is worse by {margin}"
    else:
        verdict = "is not surely better or worse"
    return f"{rule} That {_effect(answer, steps, 'hubs')}, and the search's choice {verdict}."


def _limits(answer: fr.Answer) -> Iterator[str]:
    facts = answer.manifest
    if sampled := [step for step in facts["search"] if step["tried"] < step["candidates"]]:
        yield (
            f"The candidates were sampled: a step tried {sampled[0]['tried']:,} of "
            f"{sampled[0]['candidates']:,}, so a better one may exist. To try others, name them."
        )
    if facts["idle"]:
        yield f"These candidates could change nothing: {facts['idle']}. {facts['rule']}"
    if facts["refused"]:
        yield (
            f"Candidates whose town cannot run were left out ({facts['refused']:,}). "
            f"{facts['refusal']}"
        )

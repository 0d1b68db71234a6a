"""Each theorem as a test that can fail, and a control on which the same test must fail."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.measures.intervals import proportion
from freeriding.analysis.paper import theory
from freeriding.analysis.paper.lab import Lab, behind, regret, with_riders

TWO_ARMS = fr.Bernoulli([0.2, 0.5])
GAP = 0.3


class Outcome(NamedTuple):
    holds: bool
    measured: str


def row(
    result: str, claim: str, outcome: Outcome, controls: Mapping[str, Outcome]
) -> dict[str, str]:
    verdict = "supported"
    if any(control.holds for control in controls.values()):
        verdict = "FAILED: a control passes"
    return {
        "result": result,
        "claim": claim,
        "measurement": outcome.measured,
        "control": "; ".join(f"{name}: {control.measured}" for name, control in controls.items()),
        "verdict": verdict if outcome.holds else "FAILED",
    }


def every(*outcomes: Outcome) -> Outcome:
    return Outcome(all(o.holds for o in outcomes), "; ".join(o.measured for o in outcomes))


def is_flat(lab: Lab, town: fr.Scenario, reps: int) -> Outcome:
    paid = regret(lab.run(town, reps), "rider")
    added = paid[town.horizon] - paid[town.horizon // 10]
    return Outcome(
        added.mean() + 2 * added.sem() < 1, f"adds {added.mean():.2f} ± {added.sem():.2f}"
    )


def is_rare(events: Any, bound: float) -> Outcome:
    hits, trials = int(events.sum()), len(events)
    _, high = proportion(hits, trials, 0.95)
    return Outcome(high < bound, f"{hits:,} of {trials:,} runs, so a chance below {high:.2g}")


def theorem3(lab: Lab) -> dict[str, str]:
    town = behind(fr.UCB(alpha=2), TWO_ARMS)
    least = theory.lai_robbins_bound(town, t=math.e) / GAP

    def test(explorer: fr.Policy) -> Outcome:
        count = regret(lab.run(behind(explorer, TWO_ARMS), 500), "explorer") / GAP
        slope = (count[10_000] - count[1000]) / math.log(10)
        return Outcome(
            slope.mean() - 2 * slope.sem() >= least, f"slope {slope.mean():.1f} ± {slope.sem():.1f}"
        )

    claim = (
        "A learner pulls a bad arm Ω(log T) times: 2-UCB's count has a slope of at least "
        f"1/KL = {least:.2f} against ln T."
    )
    return row(
        "Theorem 3", claim, test(fr.UCB(alpha=2)), {"always the best arm": test(fr.Fixed(1))}
    )


def theorem4(lab: Lab) -> dict[str, str]:
    def test(explorer: fr.Policy) -> Outcome:
        count = regret(lab.run(behind(explorer, TWO_ARMS), 1000), "explorer")[10_000] / GAP
        return is_rare(count <= 0.5 * math.log(10_000), 0.01)

    claim = "2-UCB pulls a bad arm 0.5 ln T times or fewer with a chance below 0.01."
    return row("Theorem 4", claim, test(fr.UCB(alpha=2)), {"Greedy": test(fr.Greedy())})


def theorem5(lab: Lab) -> dict[str, str]:
    def town(alpha: float) -> fr.Scenario:
        return fr.Scenario(
            fr.Discrete([[-1], [1]]), {"explorer": fr.UCB(alpha=alpha)}, horizon=10_000
        )

    t = np.arange(122, 10_001)
    bound = theory.theorem5_bound(town(100), t=t, eta=2.1)

    def test(alpha: float) -> Outcome:
        paid = regret(lab.run(town(alpha), 4, checkpoints=t - 1), "explorer")
        bad = paid[t - 1].to_numpy() / 2
        ratio = (np.minimum(bad, t - 1 - bad) / bound).min()
        return Outcome(ratio >= 1, f"at the least {ratio:.2f} times the bound")

    claim = (
        "100-UCB has pulled each arm α ln t / 2η²k² times, with η = 2.1, in every round from 122."
    )
    return row("Theorem 5", claim, test(100), {"10-UCB against the same bound": test(10)})


def theorem6(lab: Lab) -> dict[str, str]:
    def test(explorer: str) -> Outcome:
        return is_flat(lab, scenarios.sample_augmenting(explorer=explorer), 100)

    claim = "Behind 10-UCB, Algorithm 1 is flat: it adds less than 1 from round 10,000 to 100,000."
    controls = {"behind 2-UCB": test("UCB(alpha=2)"), "behind the coin flip": test("CoinFlip")}
    return row("Theorem 6", claim, test("UCB(alpha=10)"), controls)


def theorem7(lab: Lab) -> dict[str, str]:
    def test(explorer: fr.Policy, reps: int) -> Outcome:
        result = lab.run(behind(explorer, TWO_ARMS), reps, checkpoints=[10, 100, 1000, 9999])
        rider, leader = (round(regret(result, name) / GAP) for name in ("rider", "explorer"))
        breaches = int((rider > 2 * leader + 1).any(axis=1).sum())
        bounded = Outcome(breaches == 0, f"{breaches} pass 2M + 1")
        return every(is_rare(rider[10_000] > rider[9999], 0.001), bounded)

    claim = (
        "Behind 2-UCB, CountGreedy is wrong in round 10,000 with a chance below 0.001, and errs "
        "at most 2M + 1 times for the explorer's M."
    )
    return row(
        "Theorem 7", claim, test(fr.UCB(alpha=2), 6000), {"behind Greedy": test(fr.Greedy(), 500)}
    )


def corollary8(lab: Lab) -> dict[str, str]:
    arms = fr.Discrete([[0], [1, -1]], [[1], [2 / 3, 1 / 3]])

    def test(alpha: float) -> Outcome:
        return is_flat(lab, behind(fr.UCB(alpha=alpha), arms), 1000)

    claim = (
        "On rewards of ±1, CountGreedy behind 8-UCB adds less than 1 from round 1,000 to 10,000."
    )
    return row("Corollary 8", claim, test(8), {"α = 0.6, which the paper allows": test(0.6)})


def theorem9(lab: Lab) -> dict[str, str]:
    def test(alpha: float) -> Outcome:
        return is_flat(lab, scenarios.contextual_riding(explorer=fr.UCB(alpha=alpha)), 100)

    claim = "Behind two 80-UCBs, UCBMeanGreedy adds less than 1 from round 10,000 to 100,000."
    return row("Theorem 9", claim, test(80), {"behind 2-UCB": test(2)})


def keep_paying(
    lab: Lab,
    make: Callable[..., fr.Scenario],
    riders: Mapping[str, fr.Policy] | None,
    since: int,
    floor: float,
) -> Outcome:
    """Whether each rider, in one of the worlds, passes `floor` and still grows after `since`."""
    towns = [make(world=world, informed=riders is None) for world in (1, 2)]
    towns = [with_riders(town, riders) if riders else town for town in towns]
    results = [lab.run(town, 16, checkpoints=[since]) for town in towns]
    outcomes = []
    for name in riders or ["rider"]:
        paid = [regret(result, name) for result in results]
        totals = [table.iloc[:, 1] for table in paid]
        added = [table.iloc[:, 1] - table.iloc[:, 0] for table in paid]
        holds = any(
            total.mean() > floor and rise.mean() - 2 * rise.sem() > 1
            for total, rise in zip(totals, added, strict=True)
        )
        outcomes.append(
            Outcome(holds, f"{name} adds {added[0].mean():,.0f} and {added[1].mean():,.0f}")
        )
    return every(*outcomes)


def theorem10(lab: Lab) -> dict[str, str]:
    floor = (math.log(100_000 / 12) + 1) / 2
    blind = {
        "c = 1": fr.UCBMeanGreedy(50, alpha=2, coefficients={"explorer": 1}),
        "c = −1": fr.UCBMeanGreedy(50, alpha=2, coefficients={"explorer": -1}),
        "CountGreedy": fr.CountGreedy(),
        "8-UCB alone": fr.UCB(alpha=8),
    }
    claim = (
        f"Each context-blind rider tried passes (ln(T/12) + 1)/2 = {floor:.1f} in one of the two "
        "worlds, and there still grows from round 10,000 to 100,000."
    )
    outcome, control = (
        keep_paying(lab, scenarios.hidden_contexts, riders, 10_000, floor)
        for riders in (blind, None)
    )
    return row("Theorem 10", claim, outcome, {"informed": control})


def theorem11(lab: Lab) -> dict[str, str]:
    def act_alike(gamma: float) -> Outcome:
        towns = (scenarios.hidden_rewards(world=w, gamma=gamma, horizon=100_000) for w in (1, 2))
        first, second = (lab.run(town, 20).arms.query("agent != 'rider'") for town in towns)
        differ = first.rep[first.pulls != second.pulls].nunique()
        return Outcome(differ == 0, f"the neighbours' counts differ in {differ} of 20 runs")

    blind = {
        "CountGreedy": fr.CountGreedy(),
        "ShortlistUCB": fr.ShortlistUCB(),
        "8-UCB alone": fr.UCB(alpha=8),
    }
    claim = (
        "At γ = 210 the neighbours act alike in the two worlds, and each reward-blind rider tried "
        "still grows in one of them from round 200,000 to 1,000,000."
    )
    outcome, control = (
        keep_paying(lab, scenarios.hidden_rewards, riders, 200_000, 0) for riders in (blind, None)
    )
    controls = {"informed": control, "γ = 5": act_alike(5)}
    return row("Theorem 11", claim, every(act_alike(210), outcome), controls)


CLAIMS = (
    *(theorem3, theorem4, theorem5, theorem6, theorem7, corollary8),
    *(theorem9, theorem10, theorem11),
)

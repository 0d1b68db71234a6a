"""How often "95%" intervals hold the truth.

Each town is played for a large pool of replications, whose mean stands as the truth. Runs are then
drawn from the pool at random, which is far quicker than playing each. Paired differences are played
afresh for each seed, and set against one large run.
"""

import functools
import sys
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats

import freeriding as fr
from freeriding import analysis, scenarios
from freeriding.analysis.measures.inequality import gini_of
from freeriding.analysis.measures.tails import Sample
from freeriding.cli.commands import QUICK
from freeriding.engines.ledger import Recording
from freeriding.results import tables
from freeriding.running import precision

RUNS = 2000
POOL_WORK, LARGEST_POOL = 1e10, 400_000
RNG = np.random.default_rng(0)
GREEDY, UCB = fr.Greedy(listen=True), fr.UCB(listen=True)
THOMPSON = fr.GaussianThompson(listen=True)

# From `reps` and `seed`, tables of `mean`, `low` and `high`, whose index says what is estimated.
Question = Callable[..., dict[str, pd.DataFrame]]


def final_regrets(town: fr.Scenario, work: float = POOL_WORK) -> pd.DataFrame:
    reps = int(min(LARGEST_POOL, work / town.town().work, 5e6 / len(town.agents)))
    rows = fr.run(town, reps=reps, checkpoints=[]).regret
    return rows.pivot(index="rep", columns=["role", "agent"], values="regret")


def covers(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (low <= truth * (1 + 1e-9)) & (truth * (1 - 1e-9) <= high)


def of_regret(name: str) -> None:
    """The worst role's coverage: with Student's interval, with ours, and by `freeriding run`."""
    town = scenarios.NAMED[name]()
    pool = final_regrets(town).T.groupby(level="role").mean().T
    values, truth = pool.to_numpy(), pool.mean().to_numpy()
    prepared = town.town()
    size = tables.size(prepared, Recording())
    cap = precision.most_reps(prepared, size, QUICK["max_work"], live=False)
    hits, marked, lengths = [], [], []
    for _ in range(RUNS):
        drawn = values[RNG.integers(len(values), size=max(100, cap))]

        def play_to(reps: int, drawn: np.ndarray = drawn) -> pd.DataFrame:
            lengths[-1] = reps
            return pd.DataFrame(drawn[:reps])

        lengths.append(0)
        precision.play_until(QUICK["precision"], 100, play_to, lambda: cap)
        first, all_ = (fr.intervals.of_samples(drawn[:n], 0.95) for n in (100, lengths[-1]))
        reach = stats.t.ppf(0.975, 99) * first["se"]
        ends = [(first["mean"] - reach, first["mean"] + reach)]
        ends += [(found["low"], found["high"]) for found in (first, all_)]
        hits.append([covers(low, high, truth) for low, high in ends])
        marked.append(first["skewed"].any())
    student, ours, default = np.mean(hits, axis=0).min(axis=1)
    print(
        f"| `{name}` | {student:.1%} | {ours:.1%} | {np.mean(marked):.0%} | {default:.1%} | "
        f"{np.median(lengths):,.0f} |",
        flush=True,
    )


def of_gini(name: str, town: fr.Scenario) -> None:
    pool = final_regrets(town, POOL_WORK / 10).to_numpy()
    means = pool.mean(axis=0)
    truth = 0 if name == "zollman" else abs(means - means[:, None]).mean() / 2 / means.mean()
    found = pd.DataFrame(
        gini_of(pool[RNG.integers(len(pool), size=100)], np.ones(len(means)), 0.95)
        for _ in range(RUNS // 4)
    )
    print(f"Gini on {name}: {covers(found.gini_low, found.gini_high, truth).mean():.1%}")


def of_unfairness(name: str, town: fr.Scenario) -> None:
    """Played afresh for each of 200 seeds, with the default 16 replications."""
    exact = analysis.contributions(town, reps=20_000, seed=10**6)
    truth = exact.net_ride.abs().sum() / (exact.received.abs() + exact.given.abs()).sum()
    ride = exact.net_ride.abs().sum() / 2
    found = pd.concat(analysis.unfairness(analysis.contributions(town, seed=s)) for s in range(200))
    print(
        f"On {name}: unfairness ({truth:.2f}) "
        f"{covers(found.unfairness_low, found.unfairness_high, truth).mean():.1%}, free_ride "
        f"{covers(found.free_ride_low, found.free_ride_high, ride).mean():.1%}"
    )


def of_tails(name: str, town: fr.Scenario) -> None:
    """Each role's coverage, for the median, the 90% quantile, and the chances above them."""
    pool = final_regrets(town, POOL_WORK / 10)
    found = []
    for role in pool.columns.unique("role"):
        values = pool[role].to_numpy().round(9)
        truths = {q: np.quantile(values, q, method="inverted_cdf") for q in (0.5, 0.9)}
        shares = {q: (values <= truth).mean() for q, truth in truths.items()}
        units, hits = np.arange(100).repeat(values.shape[1]), []
        for _ in range(RUNS):
            sample = Sample(values[RNG.integers(len(values), size=100)].ravel(), units, 0.95)
            for q, truth in truths.items():
                count = int(np.searchsorted(sample.values, truth, "right"))
                hits.append(covers(*sample.quantile_interval(q), truth))
                hits.append(covers(*sample.share_interval(count), shares[q]))
        found += list(np.reshape(hits, (RUNS, -1)).mean(axis=0))
    print(f"Tails on {name}: {min(found):.1%} to {max(found):.1%}")


def tails() -> None:
    for name in "figure1", "yelp", "network", "ads", "zollman":
        of_tails(name, scenarios.NAMED[name](horizon=300))


def fairness() -> None:
    for name in "yelp", "network", "ads", "zollman":  # By symmetry, zollman's is 0.
        of_gini(name, scenarios.NAMED[name](horizon=300))
    towns = {
        "a line of listening explorers": fr.Scenario(
            fr.Bernoulli([0.2, 0.5, 0.8]),
            dict.fromkeys(range(4), UCB),
            nx.path_graph(4),
            horizon=200,
        ),
        "a small yelp with listening explorers": scenarios.yelp(
            diners=4, riders=1, restaurants=3, horizon=200, explorer=UCB
        ),
        "a small zollman": scenarios.zollman(agents=4, horizon=200),
    }
    for name, town in towns.items():
        of_unfairness(name, town)


def of_paired(name: str, ask: Question, reps: int, seeds: int = 200, large: int = 50_000) -> None:
    """Coverage over all rows and in the worst, the mean width, and how often 0 is ruled out.

    Rows whose truth is exactly 0 are left out, since they would flatter the coverage.
    """
    runs = [ask(reps=reps, seed=seed) for seed in range(seeds)]
    for part, exact in ask(reps=large, seed=10**6).items():
        truth = exact["mean"][exact["mean"] != 0].rename("truth")
        rows = pd.concat(run[part] for run in runs).join(truth, how="inner")
        if rows.empty:
            continue
        hits = (rows.low - 1e-9 <= rows.truth) & (rows.truth <= rows.high + 1e-9)
        is_sure = (rows.low > 0) | (rows.high < 0)
        print(
            f"| {name} | {part} | {reps} | {len(rows)} | {hits.mean():.1%} | "
            f"{hits.groupby(level=0).mean().min():.1%} | {(rows.high - rows.low).mean():.3g} | "
            f"{is_sure.mean():.0%} |",
            flush=True,
        )


def estimates(table: pd.DataFrame, name: str, *keys: str) -> pd.DataFrame:
    prefix = "" if name == "mean" else f"{name}_"
    values = table[[name, f"{prefix}low", f"{prefix}high"]].to_numpy()
    labels = [str(key) for key in table[list(keys)].to_numpy(str).tolist()]
    return pd.DataFrame(values, labels, ["mean", "low", "high"])


def ring(policy: fr.Policy, *chords: tuple[int, int]) -> fr.Scenario:
    graph = nx.DiGraph(nx.cycle_graph(5))
    graph.add_edges_from(chords)
    roles = ["near", "near", "near", "far", "far"]
    agents = {i: fr.Agent(policy, role=role) for i, role in enumerate(roles)}
    return fr.Scenario(fr.Bernoulli([0.5, 0.8]), agents, graph, horizon=200)


def chord(policy: fr.Policy, **how: int) -> dict[str, pd.DataFrame]:
    towns = ring(policy, (0, 2)), ring(policy)
    pair = [fr.run(town, checkpoints=[], jobs=1, **how) for town in towns]
    return {
        by: estimates(analysis.compare(*pair, by=by), "mean", by)
        for by in ("agent", "role", "town")
    }


def flows(policy: fr.Policy, **how: int) -> dict[str, pd.DataFrame]:
    table = analysis.contributions(ring(policy, (0, 2)), jobs=1, **how)
    found = {name: estimates(table, name, "agent") for name in ("received", "given", "net_ride")}
    return found | {"by_role": estimates(analysis.by_role(table), "mean", "role", "measure")}


def play(explore: fr.Policy, ride: analysis.Strategy, **how: int) -> dict[str, pd.DataFrame]:
    """A row counts only if it is about the same profiles as the large run's."""
    agents = dict.fromkeys(range(3), ride.policy)
    town = fr.Scenario(fr.Bernoulli([0.5, 0.8]), agents, nx.complete_graph(3), horizon=200)
    game = analysis.game(town, explore=explore, ride=ride, alike=True, remedies=True, jobs=1, **how)
    ends = {name: sum(game.manifest[name]) for name in ("equilibrium", "optimum")}
    remedies = game.remedies.assign(**ends)
    found = {
        "saved": estimates(remedies, "saved", "remedy", "explorers", *ends),
        "payment": estimates(remedies.tail(1), "payment", "optimum"),
    }
    anarchy = game.price_of_anarchy.assign(**ends)
    return found | {"price_of_anarchy": estimates(anarchy, "price_of_anarchy", *ends)}


def reviews(**how: int) -> dict[str, pd.DataFrame]:
    """A row counts only if it is about the same policies as the large run's."""
    town = scenarios.yelp(diners=4, riders=2, restaurants=3, horizon=100)
    table = analysis.review_costs(town, jobs=1, **how)
    table["baseline"] = table.groupby("role").policy.transform("first")
    return {"cost": estimates(table, "cost", "role", "site", "policy", "baseline")}


def subscriptions(**how: int) -> dict[str, pd.DataFrame]:
    """Seeds seldom agree on the policies here, so another pick counts as a miss."""
    market = scenarios.ads(rivals=3, niches=3, horizon=100, delay=7)
    table = analysis.subscription_values(market, jobs=1, **how)
    return {"worth": estimates(table, "worth", "tier")}


def one_edge(policy: fr.Policy, **how: int) -> dict[str, pd.DataFrame]:
    """With one candidate the rule of thumb takes it, even where the search would not."""
    answer = analysis.what_to_change(ring(policy), add_edges=1, candidates=[(0, 2)], jobs=1, **how)
    return {"saved": estimates(answer.rules.query("rule == 'hubs'"), "saved", "step")}


def paired(*questions: str) -> None:
    print("| Question | Part | reps | Rows | Covered | In the worst row | Width | Excludes 0 |")
    print("|---|---|---|---|---|---|---|---|")
    towns = {"Greedy": GREEDY, "UCB": UCB, "Thompson": THOMPSON}
    for name, policy in towns.items():
        if "compare" in questions:
            for reps in (100, 400) if policy is GREEDY else (100,):
                of_paired(f"compare, {name}", functools.partial(chord, policy), reps)
        if "burden" in questions:
            of_paired(f"burden, {name}", functools.partial(flows, policy), 16, 100, 5000)
        if "advice" in questions:
            for reps in (40, 400) if policy is GREEDY else (400,):
                of_paired(f"advice, {name}", functools.partial(one_edge, policy), reps, 100)
    if "game" in questions:
        for name, share in {"riders publish": 1.0, "riders keep quiet": 0.0}.items():
            ask = functools.partial(play, fr.UCB(), analysis.Strategy(GREEDY, share=share))
            of_paired(f"game, {name}", ask, 40, 60, 10_000)
    if "information" in questions:
        of_paired("reviews", reviews, 40, 60, 2000)
        of_paired("subscriptions", subscriptions, 200, 40, 10_000)


if __name__ == "__main__":
    questions = ["compare", "burden", "game", "information", "advice"]
    asked = sys.argv[1:] or [*scenarios.NAMED, "fairness", "tails", *questions]
    if named := [name for name in asked if name in scenarios.NAMED]:
        print("| Scenario | Student's | Ours | Marked `skewed` | `freeriding run` | Its reps |")
        print("|---|---|---|---|---|---|")
        for name in named:
            of_regret(name)
    for measure in fairness, tails:
        if measure.__name__ in asked:
            measure()
    if set(asked) & set(questions):
        paired(*asked)

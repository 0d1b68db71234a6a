"""What every policy must do, as checks that run on any policy."""

import functools
from collections.abc import Callable, Collection

import networkx as nx
import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.model.network import EVERYTHING

HORIZON = 150
TASTES = (1, 0), (0, 1), (0.75, 0.25)  # each sums to 1, so shifting a vector shifts its reward


class _Breach(Exception):
    pass


def check_policy(policy: fr.Policy, *, scale_free: bool = True, seed: int = 0) -> pd.DataFrame:
    """Hold a policy to the contract, on three bounded arms. A breach raises FreeridingError.

    Returns a row for each check. Pass `scale_free=False` for a policy with a parameter in the
    rewards' own units, such as UCB(alpha=2).
    """
    first = functools.cache(lambda: _pulls(_town(policy), seed))

    def same(advice: str, sees: Collection[str] = EVERYTHING, engine: str = "events") -> None:
        _require_same(first(), _pulls(_town(policy, sees), seed, engine), advice)

    checks: dict[str, Callable[[], object]] = {
        "plays arms in range, alone and in company": first,  # The engine refuses any other arm.
        "gives the same run for the same seed": lambda: same(
            "Take all randomness from rng, and keep all state on self."
        ),
        "uses only what it declares": lambda: same(
            "Add what it reads to its needs.", sees=policy.needs
        ),
        "is the same on both engines": lambda: same(
            "This is a fault in freeriding; use engine='events', and report it.", engine="compiled"
        ),
    }
    if scale_free:
        checks["pays in proportion when rewards are shifted or scaled"] = lambda: _is_scale_free(
            policy, seed
        )
    rows = []
    for name, check in checks.items():
        try:
            check()
            rows.append((name, "passed", ""))
        except fr.CannotCompile as reason:
            rows.append((name, "runs live only", str(reason)))
        except (_Breach, fr.FreeridingError) as breach:
            raise fr.FreeridingError(
                f"{policy!r} fails the check that it {name}: {breach}"
            ) from breach
    return pd.DataFrame(rows, columns=["check", "verdict", "reason"])


def _town(
    policy: fr.Policy,
    sees: Collection[str] = EVERYTHING,
    scale: float = 1,
    shift: float = 0,
    bounded: bool = True,
) -> fr.Scenario:
    """Two subjects that observe three explorers and each other, and one whose edges are muted."""
    subject = fr.Agent(policy, context=(0.5, 0.5), role="subject")
    names = list(dict.fromkeys([*subject.policy.named_neighbours(), "ann", "bob", "cat"]))
    agents = {name: fr.Agent(fr.UCB(), context=TASTES[i % 3]) for i, name in enumerate(names)}
    agents |= dict.fromkeys(["subject 1", "subject 2", "lone subject"], subject)

    graph = nx.DiGraph()
    for name in names:
        graph.add_edge("subject 1", name, sees=sees)
        graph.add_edge("subject 2", name, sees=sees, delay=3)
        graph.add_edge("lone subject", name, sees=())
    graph.add_edges_from([("subject 1", "subject 2"), ("subject 2", "subject 1")], sees=sees)

    # Many outcomes, so that few means tie; and in 1024ths, so that a shift rounds nothing.
    chances = np.array([(0.3, 0.6), (0.7, 0.1), (0.5, 0.6)])[:, None]
    vectors = np.random.default_rng(0).beta(4 * chances, 4 * (1 - chances), (3, 200, 2))
    vectors = np.round(vectors * 1024) / 1024 * scale + shift
    bounds = (shift, shift + scale) if bounded else (-np.inf, np.inf)
    arms = fr.LinearDiscrete(vectors, reward_range=bounds, noise=scale / 2)
    return fr.Scenario(arms, agents, graph, horizon=HORIZON)


def _pulls(town: fr.Scenario, seed: int, engine: str = "events") -> pd.DataFrame:
    return fr.run(town, reps=2, seed=seed, jobs=1, engine=engine, trace=True, warn=False).tables[
        "pulls"
    ]


def _require_same(a: pd.DataFrame, b: pd.DataFrame, advice: str) -> None:
    if not a.equals(b):
        raise _Breach(f"the pulls differ from round {a.t[(a != b).any(axis=1)].min()}. {advice}")


def _is_scale_free(policy: fr.Policy, seed: int) -> None:
    def paid(scale: float, shift: float, bounded: bool) -> pd.Series:
        town = _town(policy, scale=scale, shift=shift, bounded=bounded)
        run = functools.partial(fr.run, town, reps=30, seed=seed, checkpoints=[], warn=False)
        try:
            result = run(engine="compiled")
        except fr.CannotCompile:
            result = run(engine="events")
        rows = result.regret[result.regret.role == "subject"]
        return rows.groupby("rep").regret.mean() / scale

    for bounded in (True, False) if _explores_unbounded_arms(policy, seed) else (True,):
        plain = paid(1, 0, bounded)
        for scale, shift in (64, 0), (1 / 64, 0), (1, 64), (1, -64):
            moved = paid(scale, shift, bounded)
            change = moved - plain  # paired: the runs share their luck
            if abs(change.mean()) > 4 * change.sem() + 1e-9 * plain.mean():
                told, advice = "", "Use view.reward_range, view.guess and view.noise"
                if not bounded:
                    told = "told of no reward_range, "
                    advice = "Try each arm before assuming a mean for it, or refuse such arms"
                raise _Breach(
                    f"{told}on [{shift:g}, {shift + scale:g}] it pays {moved.mean():.3g} widths of "
                    f"the range, and on [0, 1] {plain.mean():.3g}. {advice}, or pass "
                    "scale_free=False."
                )


def _explores_unbounded_arms(policy: fr.Policy, seed: int) -> bool:
    """A rider may have to guess a mean, which without a range can only be 0."""
    if policy.role != "explorer":
        return False
    try:
        _pulls(_town(policy, bounded=False), seed)
    except fr.FreeridingError:
        return False
    return True

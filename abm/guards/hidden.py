"""A hidden reward reads as NaN, which `np.argmax` and `>` take without a word.

So a policy whose choices depend on a reward that it is not shown must test for NaN.
"""

import math
from typing import Any

import numpy as np

from freeriding import network
from freeriding.errors import FreeridingError
from freeriding.fingerprint import fingerprint
from freeriding.guards.reach import WATCH, Reach
from freeriding.policy import HIDDEN, SELF, Batch, Policy, Pull, Turn
from freeriding.rng import Rng
from freeriding.town import Town

MOST_ROUNDS = 2048
MOST_NEIGHBOURS = 8
MOST_POLICIES = 4  # of one class


class _Reward(float):
    """Notices `reward != reward` and its kin, which are tests for NaN too."""

    tested = False

    def __eq__(self, other: object) -> bool:
        self.tested |= other is self
        return float(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def check(town: Town) -> None:
    """Rehearse users' policies with two sets of numbers in place of their hidden rewards."""
    if not town.users:
        return
    observers, sees = town.links["observer"], town.links["sees"]
    blind = (sees & network.REWARDS == 0) & (sees & network.ACTIONS != 0)
    blind |= (town.pools & (town.needs & network.REWARDS == 0))[observers]
    subjects: dict[type, dict[int, int]] = {}
    for i in np.intersect1d(observers[blind], town.users).tolist():
        policy = town.agents[i].policy
        subjects.setdefault(type(policy), {}).setdefault(id(policy), i)
    with WATCH:
        for agents in subjects.values():
            for i in list(agents.values())[:MOST_POLICIES]:
                reach = Reach(copied=[town.agents[i].policy])
                if not any(map(_is_about_nan, reach.names)) and _goes_by_them(town, i, reach):
                    raise FreeridingError(
                        f"{town.whose(i)} goes by its neighbours' rewards, but they are hidden "
                        'from it, and read as NaN. Add "rewards" to its needs and to what its '
                        "edges show, or have it skip them, as with math.isnan(pull.reward)."
                    )


def _is_about_nan(name: str) -> bool:
    tests = "isnan", "isfinite", "isna", "notna", "isnull", "notnull", "fillna", "dropna"
    return name in (*tests, "fmax", "fmin", "masked_invalid") or (
        name.startswith("nan") and name != "nan"
    )


def _goes_by_them(town: Town, i: int, reach: Reach) -> bool:
    def rehearse(rounds: int, parity: int) -> tuple[list[int], Policy]:
        try:
            return _rehearse(town, i, rounds, parity)
        finally:
            reach.restore()

    def state(parity: int) -> str:
        return fingerprint(vars(rehearse(2, parity)[1]))

    try:
        if state(0) == state(1):  # It keeps nothing of them, as is usual.
            return False
        rounds = min(town.horizon, MOST_ROUNDS)
        # A policy that does not repeat itself has another fault, which the engine will name.
        return rehearse(rounds, 0)[0] != rehearse(rounds, 1)[0] == rehearse(rounds, 1)[0]
    except Exception:  # It tests for NaN, or it fails, which the engine will report if it is real.
        return False


def _rehearse(town: Town, i: int, rounds: int, parity: int) -> tuple[list[int], Policy]:
    """Agent i's choices, if its neighbours pull each arm in turn and every other one pays well."""
    policy, means = town.start(i), town.means[i].tolist()
    (low, high), _ = town.arms.known(town.agents[i].context)
    extremes = low if math.isfinite(low) else min(means) - 1, min(high, max(means) + 1)
    shown = town.unfolded(i)["sees"].tolist()
    sources = sorted(range(len(shown)), key=lambda p: shown[p] & network.REWARDS)[:MOST_NEIGHBOURS]
    choices = []
    for t in range(1, rounds + 1):
        for source in sources if t > 1 else ():
            arm = (t + source) % len(means)
            hidden: Any = _Reward(extremes[(arm + parity) % 2])
            if town.pools[i]:
                policy.pool(Batch(arm, 1, hidden))
            elif shown[source] & (network.ACTIONS | network.REWARDS):
                reward = means[arm] if shown[source] & network.REWARDS else hidden
                seen = arm if shown[source] & network.ACTIONS else HIDDEN
                policy.observe(Pull(source, seen, reward, t - 1))
            if hidden.tested:
                raise LookupError("the policy tests for NaN")
        choices.append(arm := policy.choose(Turn(t, t), Rng(0, t)))
        policy.observe(Pull(SELF, arm, means[arm], t))
    return choices, policy

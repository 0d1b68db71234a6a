"""The compiled engine's inner loops.

Replications run side by side, as disjoint copies of the town: with n agents, agent i of
replication r is row r·n + i of each array.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, njit, types
from numba.extending import intrinsic

from freeriding.errors import CannotCompile
from freeriding.jit.pointers import call_at, new_object, object_at
from freeriding.jit.rules import kind
from freeriding.ledger import PULL
from freeriding.network import ACTIONS, REWARDS
from freeriding.policy import HIDDEN, SELF, Pull, Turn
from freeriding.rng import COINS, mix
from freeriding.rng import REWARDS as FIRST_ARM

# `policy`, `arms` and `draw` are addresses. Its links are links[first:last].
AGENT = np.dtype([(name, "i8") for name in ("policy", "draw", "context", "first", "last")])
# A pull made in round s by the agent `offset` rows on is delivered in round s + lag.
LINK = np.dtype([(name, "i8") for name in ("offset", "source", "sees", "lag")])
# The agents order[first:last] share the kernel at `address`.
GROUP = np.dtype([("address", "i8"), ("first", "i8"), ("last", "i8")])


class World(NamedTuple):
    agents: np.ndarray
    links: np.ndarray
    order: np.ndarray
    log: np.ndarray  # each agent's latest pulls, in a ring whose length is a power of two
    keys: np.ndarray
    counts: np.ndarray
    earned: np.ndarray
    luck: np.ndarray
    trace: np.ndarray
    place: np.ndarray  # the row at work and the arm that it chose, for the report of a failure
    arms: int


class BadArm(Exception):
    pass


_AGENTS, _LINKS, _GROUPS, _PULLS = map(from_dtype, (AGENT, LINK, GROUP, PULL))
_INT, _FLOAT = types.int64, types.float64
WORLD = types.NamedTuple(
    [
        *(_AGENTS[::1], _LINKS[::1], _INT[::1], _PULLS[:, ::1], _INT[:, ::1], _INT[:, ::1]),
        *(_FLOAT[::1], _FLOAT[:, ::1], _PULLS[:, ::1], _INT[::1], _INT),
    ],
    World,
)
ADVANCE = types.FunctionType(_INT(WORLD, _INT, _INT, _INT, _INT))
DRAW = types.FunctionType(_FLOAT(_INT, _INT, _INT, _INT))

# `advance` and `draw` are templates. A copy of each is compiled with these set to a layout.
SUBJECT: Any = None
HOLDER: Any = None
RNG: Any = None


def advance(world: World, first: int, last: int, start: int, end: int) -> int:
    """Play the rounds from `start` to `end` for each agent of a group, one after another."""
    ring = world.log.shape[1] - 1
    for i in world.order[first:last]:
        world.place[0] = i
        agent = world.agents[i]
        policy = object_at(SUBJECT, agent.policy)
        for t in range(start, end + 1):
            for e in range(agent.first, agent.last):
                link = world.links[e]
                made = t - link.lag
                if made >= 1:
                    pull = world.log[i + link.offset, made & ring]
                    arm = pull.arm if link.sees & ACTIONS else HIDDEN
                    reward = pull.reward if link.sees & REWARDS else math.nan
                    policy.observe(Pull(link.source, arm, reward, made))

            coins = new_object(RNG, (mix(world.keys[i, COINS], t), 0))
            arm = _integer(policy.choose(Turn(t, t), coins))
            if not 0 <= arm < world.counts.shape[1]:
                world.place[1] = arm
                raise BadArm
            reward = _reward(world, i, arm, world.counts[i, arm] + 1)
            policy.observe(Pull(SELF, arm, reward, t))

            world.counts[i, arm] += 1
            world.earned[i] += reward
            entry = world.log[i, t & ring]
            entry.arm, entry.reward = arm, reward
            if world.trace.shape[1]:
                world.trace[i, t - 1] = entry
            for other in range(world.luck.shape[1]):
                world.luck[i, other] += _reward(world, i, other, t)
    return 0


def draw(arms: int, arm: int, holder: int, key: int) -> float:
    context = object_at(HOLDER, holder).context
    reward = 1.0 * object_at(SUBJECT, arms).draw(arm, context, new_object(RNG, (key, 0)))
    if not math.isfinite(reward):
        raise ValueError("a reward is not finite")
    return reward


@intrinsic
def _integer(_: Any, arm: Any) -> Any:
    """What `choose` returned, refused unless it is an integer: numba would convert a float."""
    if kind(arm) != "int":
        raise CannotCompile(f"choose returns a {kind(arm)}, not an integer")
    return _INT(_INT), lambda context, builder, signature, args: args[0]


@njit(inline="always")
def _reward(world: World, i: int, arm: int, count: int) -> float:
    agent, key = world.agents[i], mix(world.keys[i, FIRST_ARM + arm], count)
    return call_at(agent.draw, DRAW, (world.arms, arm, agent.context, key))


@njit(cache=True, nogil=True, _nrt=False)
def play(world: World, groups: np.ndarray, upstream: int, start: int, end: int, span: int) -> None:
    """Play the rounds from `start` to `end`, `span` at a time.

    Each of the first `upstream` groups observes only earlier ones, so it can run ahead alone.
    The rest may observe each other, and keep in step.
    """
    for first in range(start, end + 1, span):
        last = min(first + span - 1, end)
        for group in groups[:upstream]:
            call_at(group.address, ADVANCE, (world, group.first, group.last, first, last))
        if upstream < len(groups):
            for t in range(first, last + 1):
                for group in groups[upstream:]:
                    call_at(group.address, ADVANCE, (world, group.first, group.last, t, t))

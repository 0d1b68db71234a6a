"""The only code that is compiled anew for each class of policy or of arms.

A kernel does one small thing for each agent of a block. The agents do not depend on each other
within a round, so the processor overlaps their work, which it cannot do for one agent's rounds.
"""

import math
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic

from freeriding.errors import CannotCompile
from freeriding.jit.pointers import new_object, object_at
from freeriding.jit.rules import kind
from freeriding.model.policy import SELF, Batch, Pull, Turn

SLOTS = 32  # The most agents in a block, few enough that their state stays in the nearest caches.
INBOX = 256  # The deliveries that can wait. A full inbox is handed over at once.
DELIVER, CHOOSE, LEARN = range(3)

# An agent of one replication. `policy` and `context` are addresses. All its random streams come
# from `key`, and `coins` is the stream for its decisions.
AGENT = np.dtype(
    [(name, "i8") for name in ("policy", "context", "key", "coins")]
    + [("row", "u8"), ("share", "f8")]
)
# A pull that is being made. It is the agent's pull number `count` of this arm, and its reward is
# drawn from the stream `key`.
MOVE = np.dtype([(name, "i8") for name in ("arm", "key", "count")] + [("reward", "f8")])
# A Pull for the agent in a slot; or a Batch, with its count in `source` and its total in `reward`
DELIVERY = np.dtype(
    [("slot", "u4"), ("arm", "u4"), ("source", "i8"), ("reward", "f8"), ("t", "f8")]
)
# What the clock and the kernels pass to each other, for the block that is being played
WORKSPACE = np.dtype(
    [
        ("n", "i8"),
        ("t", "f8"),
        ("moves", MOVE, SLOTS),
        ("inbox", DELIVERY, INBOX),
        ("waiting", "u8"),  # how many deliveries the inbox holds
        ("rounding", "i8"),  # whether a sum of the rewards so far might round
        ("row", "u8"),  # whose code is running, for the report of a failure
        ("refused", "i8"),  # …and the arm, if it was out of range
    ]
)

INT = types.int64
KERNEL = types.FunctionType(INT(INT, from_dtype(WORKSPACE), from_dtype(AGENT)[::1]))

# The kernels are templates, and the linker sets these in each copy that it compiles: the layouts
# of the policy or arms, of a context and of an Rng; the type of time; and whether the policy pools.
SUBJECT: Any = None
HOLDER: Any = None
RNG: Any = None
TIME: Any = None
POOLS = False


def call_policy(stage: int, workspace: Any, agents: np.ndarray) -> int:
    """Hand the policies their deliveries, ask for their arms, or tell them their rewards."""
    n, t = workspace.n, TIME(workspace.t)
    if stage == DELIVER:
        for i in range(workspace.waiting):
            delivery = workspace.inbox[i]
            agent = agents[delivery.slot]
            workspace.row, policy = agent.row, object_at(SUBJECT, agent.policy)
            arm: Any = np.int64(delivery.arm)
            if POOLS:  # a constant, so numba types only the branch that is taken
                policy.pool(Batch(arm, delivery.source, delivery.reward))
            else:
                # The mask changes nothing, but tells the compiler that no index is negative.
                source = delivery.source & SELF
                policy.observe(Pull(source, arm, delivery.reward, TIME(delivery.t)))
    elif stage == CHOOSE:
        for slot in range(len(agents)):
            agent = agents[slot]
            workspace.row, policy = agent.row, object_at(SUBJECT, agent.policy)
            rng = new_object(RNG, (agent.coins, n, 0))
            workspace.moves[slot].arm = _integer(policy.choose(Turn(n, t), rng))
    else:
        for slot in range(len(agents)):
            agent, move = agents[slot], workspace.moves[slot]
            workspace.row, policy = agent.row, object_at(SUBJECT, agent.policy)
            policy.observe(Pull(SELF, move.arm, move.reward, t))
    return 0


def draw(arms: int, workspace: Any, agents: np.ndarray) -> int:
    """Give each move its reward."""
    for slot in range(len(agents)):
        agent, move = agents[slot], workspace.moves[slot]
        workspace.row, context = agent.row, object_at(HOLDER, agent.context).context
        rng = new_object(RNG, (move.key, move.count, 0))
        move.reward = 1.0 * object_at(SUBJECT, arms).draw(move.arm, context, rng)
        if not math.isfinite(move.reward):
            raise ValueError("a reward is not finite")
    return 0


@intrinsic
def _integer(_: Any, arm: Any) -> Any:
    """What `choose` returned, refused unless it is an integer: numba would convert a float."""
    if kind(arm) != "int":
        raise CannotCompile(f"choose returns a {kind(arm)}, not an integer")
    return INT(INT), lambda context, builder, signature, args: args[0]

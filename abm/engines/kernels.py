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
from freeriding.policy import SELF, Batch, Pull, Turn

SLOTS = 32  # agents in a block at the most, so that their state stays in the nearest caches
INBOX = 256  # letters; a full inbox is handed over at once
HEAR, CHOOSE, LEARN = range(3)

# An agent of one replication. `policy` and `context` are addresses, `key` gives its streams,
# and `coins` is the one for its decisions.
SEAT = np.dtype(
    [(name, "i8") for name in ("policy", "context", "key", "coins")]
    + [("row", "u8"), ("share", "f8")]
)
# A pull in the making: number `count` of its arm, whose rewards are the stream `key`
MOVE = np.dtype([(name, "i8") for name in ("arm", "key", "count")] + [("reward", "f8")])
# A Pull for the agent in a slot; or a Batch, with its count in `source` and its total in `reward`
LETTER = np.dtype([("slot", "u4"), ("arm", "i4"), ("source", "i8"), ("reward", "f8"), ("t", "f8")])
# What the block at work has before it
DESK = np.dtype(
    [
        ("n", "i8"),
        ("t", "f8"),
        ("moves", MOVE, SLOTS),
        ("inbox", LETTER, INBOX),
        ("letters", "u8"),  # how many the inbox holds
        ("rounding", "i8"),  # whether a sum of the rewards so far might round
        ("row", "u8"),  # whose code is running, for the report of a failure
        ("refused", "i8"),  # …and the arm, if it was out of range
    ]
)

INT = types.int64
KERNEL = types.FunctionType(INT(INT, from_dtype(DESK), from_dtype(SEAT)[::1]))

# The kernels are templates: each copy has these set, the first three to layouts.
SUBJECT: Any = None
HOLDER: Any = None
RNG: Any = None
TIME: Any = None
POOLS = False


def serve(stage: int, desk: Any, seats: np.ndarray) -> int:
    """Hand the policies their letters, ask for their arms, or tell them their rewards."""
    n, t = desk.n, TIME(desk.t)
    if stage == HEAR:
        for i in range(desk.letters):
            letter = desk.inbox[i]
            seat = seats[letter.slot]
            desk.row, policy = seat.row, object_at(SUBJECT, seat.policy)
            arm: Any = np.int64(letter.arm)
            if POOLS:  # a constant, so numba types only the branch that is taken
                policy.pool(Batch(arm, letter.source, letter.reward))
            else:
                policy.observe(Pull(letter.source, arm, letter.reward, TIME(letter.t)))
    elif stage == CHOOSE:
        for slot in range(len(seats)):
            seat = seats[slot]
            desk.row, policy = seat.row, object_at(SUBJECT, seat.policy)
            rng = new_object(RNG, (seat.coins, n, 0))
            desk.moves[slot].arm = _integer(policy.choose(Turn(n, t), rng))
    else:
        for slot in range(len(seats)):
            seat, move = seats[slot], desk.moves[slot]
            desk.row, policy = seat.row, object_at(SUBJECT, seat.policy)
            policy.observe(Pull(SELF, move.arm, move.reward, t))
    return 0


def draw(arms: int, desk: Any, seats: np.ndarray) -> int:
    """Give each move its reward."""
    for slot in range(len(seats)):
        seat, move = seats[slot], desk.moves[slot]
        desk.row, context = seat.row, object_at(HOLDER, seat.context).context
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

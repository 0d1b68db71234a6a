"""The only code that is compiled anew for each class of policy or of arms.

A kernel does one small thing for each agent of a block. Their pulls do not depend on each other,
so the processor overlaps their work, which it cannot do for one agent's rounds.
"""

import functools
import math
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic

from freeriding.engines.compiled import speech
from freeriding.jit.flattening import flatten, present
from freeriding.jit.fragments import fragment
from freeriding.jit.kinds import kind
from freeriding.jit.pointers import new_object, object_at, pointer_to
from freeriding.jit.refusals import refusal
from freeriding.model.keys import REPORTING, SENDING, stream
from freeriding.model.network import ACTIONS, REWARDS
from freeriding.model.policy import HIDDEN, SELF, Batch, Pull, Turn

SLOTS = 32  # The most agents in a block, few enough that their state stays in the nearest caches.
INBOX = 256  # The deliveries that can wait. A full inbox is handed over at once.
DELIVER, CHOOSE, LEARN, PUBLISH, SEND, RECEIVE = range(6)
UNPUBLISHED = -1  # in place of an arm

# An agent of one replication. `policy` and `context` are addresses. All its random streams come
# from `key`, and `coins` is the stream for its decisions.
AGENT = np.dtype(
    [(name, "i8") for name in ("policy", "context", "key", "coins")]
    + [("row", "u8"), ("share", "f8")]
)
# A pull that is being made. It is the agent's pull number `count` of this arm, and its reward is
# drawn from the stream `key`.
MOVE = np.dtype([(name, "i8") for name in ("arm", "key", "count")] + [("reward", "f8")])
TURN = np.dtype([("n", "i8"), ("t", "f8")])  # of an agent that arrives at a time of its own
# A Pull for the agent in a slot; or a Batch, with its count in `source` and its total in `reward`
DELIVERY = np.dtype(
    [("slot", "u4"), ("arm", "u4"), ("source", "i8"), ("reward", "f8"), ("t", "f8")]
)
# The agent in `slot` reads the one at the position `origin`, which is its neighbour number
# `source`. Or it reads the channel `origin`, and `source` says whether its own pulls are there too.
LINK = np.dtype([(name, "u4") for name in ("slot", "origin", "source")])
# Some links whose pulls of the round `made` are due. `links` and the round's logs are addresses.
DUE = np.dtype([(name, "i8") for name in ("links", "count", "arms", "rewards", "sees", "made")])
# What the clock and the kernels pass to each other, for the block that is being played
WORKSPACE = np.dtype(
    [
        ("n", "i8"),
        ("t", "f8"),
        ("staggered", "i8"),  # whether each slot has an n and a t of its own, in `turns`
        ("turns", TURN, SLOTS),
        ("moves", MOVE, SLOTS),
        ("inbox", DELIVERY, INBOX),
        ("waiting", "u8"),  # how many deliveries the inbox holds
        ("due", DUE),
        ("rounding", "i8"),  # whether a sum of the rewards so far might round
        ("row", "u8"),  # whose code is running, for the report of a failure
        ("drawing", "i8"),  # …whether that code is the arms'
        ("refused", "i8"),  # …the arm, if it was out of range, or the length of a message
        ("told", "f8"),  # …and the latest report
        ("phase", "i8"),
        ("reports", "f8", SLOTS),  # NaN for a pull that is withheld
        ("outboxes", speech.OUTBOX, SLOTS),
        # `waiting` counts these too, once the pulls have gone.
        ("messages", speech.INCOMING, INBOX),
    ]
)

inline = functools.partial(fragment, forceinline=True, _nrt=False)

INT = types.int64
KERNEL = types.FunctionType(INT(INT, from_dtype(WORKSPACE), from_dtype(AGENT)[::1]))

# The kernels are templates, and the linker sets these in each copy that it compiles: the layouts
# of the policy or arms, of a context and of an Rng; the type of time; and whether the policy pools.
SUBJECT: Any = None
HOLDER: Any = None
RNG: Any = None
TIME: Any = None
POOLS = False
# As a constant, this lets the compiler take a policy's ln n out of the loop over a round. Testing
# the type of time would do that too, but `isinstance` makes numba type a function twice.
STAGGERED = False
# The type of the logged arms, if the policy reads its pulls from the log and not from the inbox
LOGGED: Any = None
READS_LOG = False
# Whether some policy of the class edits its reports, sends, receives, and could keep a message
PUBLISHES = SENDS = RECEIVES = MAY_KEEP = False


@inline
def shown(sees: int, arm: int, reward: float) -> tuple[int, float]:
    """A logged pull's arm and reward, as far as an edge shows them."""
    return arm if sees & ACTIONS else HIDDEN, reward if sees & REWARDS else math.nan


@inline
def attend_to(workspace: Any, agents: np.ndarray, slot: int, staggered: bool) -> None:
    """Make the workspace's row, n and t those of the agent in a slot."""
    workspace.row = agents[slot].row
    if staggered:
        workspace.n, workspace.t = workspace.turns[slot].n, workspace.turns[slot].t


def call_policy(stage: int, workspace: Any, agents: np.ndarray) -> int:
    """Call one method of the policies, which the stage names."""
    n, t = workspace.n, TIME(workspace.t)
    if READS_LOG and stage == DELIVER:  # A constant, so numba types only the branch that is taken.
        due = workspace.due
        arms, rewards = pointer_to(LOGGED, due.arms), pointer_to(np.float64, due.rewards)
        links, sees, made = pointer_to(np.uint32, due.links), due.sees, due.made
        for e in range(0, 3 * due.count, 3):
            slot, origin, source = links[e], links[e + 1], links[e + 2]  # the fields of a LINK
            if arms[origin] != UNPUBLISHED:
                agent = agents[slot]
                workspace.row, policy = agent.row, object_at(SUBJECT, agent.policy)
                seen, reward = shown(sees, arms[origin], rewards[origin])
                neighbour: Any = np.int64(source)
                # The mask changes nothing, but tells the compiler that the arm is not negative.
                policy.observe(Pull(neighbour, seen & SELF, reward, TIME(made)))
    elif not READS_LOG and stage == DELIVER:
        for i in range(workspace.waiting):
            delivery = workspace.inbox[i]
            policy = object_at(SUBJECT, agents[delivery.slot].policy)
            attend_to(workspace, agents, delivery.slot, STAGGERED)
            arm: Any = np.int64(delivery.arm)
            if POOLS:
                policy.pool(Batch(arm, delivery.source, delivery.reward))
            else:
                policy.observe(Pull(delivery.source, arm, delivery.reward, TIME(delivery.t)))
    elif stage == CHOOSE:
        for slot in range(len(agents)):
            agent, policy = agents[slot], object_at(SUBJECT, agents[slot].policy)
            attend_to(workspace, agents, slot, STAGGERED)
            if STAGGERED:
                n, t = workspace.n, TIME(workspace.t)
            rng = new_object(RNG, (agent.coins, n, 0))
            workspace.moves[slot].arm = _integer(policy.choose(Turn(n, t), rng))
    elif PUBLISHES and stage == PUBLISH:
        for slot in range(len(agents)):
            move, policy = workspace.moves[slot], object_at(SUBJECT, agents[slot].policy)
            attend_to(workspace, agents, slot, STAGGERED)
            pull = Pull(SELF, move.arm, move.reward, TIME(workspace.t))
            rng = new_object(RNG, (stream(agents[slot].key, REPORTING), workspace.n, 0))
            workspace.reports[slot] = speech.report(workspace, policy, pull, rng)
    elif SENDS and stage == SEND:
        for slot in range(len(agents)):
            outbox, policy = workspace.outboxes[slot], object_at(SUBJECT, agents[slot].policy)
            attend_to(workspace, agents, slot, STAGGERED)
            rng = new_object(RNG, (stream(agents[slot].key, SENDING), workspace.n, 0))
            speech.send(workspace, policy, Turn(workspace.n, TIME(workspace.t)), rng, outbox)
    elif RECEIVES and stage == RECEIVE:
        for i in range(workspace.waiting):
            incoming = workspace.messages[i]
            attend_to(workspace, agents, incoming.slot, STAGGERED)
            policy = object_at(SUBJECT, agents[incoming.slot].policy)
            speech.receive(policy, incoming, TIME(incoming.t), MAY_KEEP)
    else:
        for slot in range(len(agents)):
            move, policy = workspace.moves[slot], object_at(SUBJECT, agents[slot].policy)
            attend_to(workspace, agents, slot, STAGGERED)
            policy.observe(Pull(SELF, move.arm, move.reward, TIME(workspace.t)))
    return 0


def draw(arms: int, workspace: Any, agents: np.ndarray) -> int:
    """Give each move its reward."""
    staggered, workspace.drawing = workspace.staggered, True
    for slot in range(len(agents)):
        move, context = workspace.moves[slot], object_at(HOLDER, agents[slot].context).context
        attend_to(workspace, agents, slot, staggered)
        rng = new_object(RNG, (move.key, move.count, 0))
        move.reward = 1.0 * object_at(SUBJECT, arms).draw(move.arm, context, rng)
        if not math.isfinite(move.reward):
            raise ValueError("a reward is not finite")
    workspace.drawing = False
    return 0


def read(addresses: np.ndarray, reading: np.ndarray) -> None:
    """Fill a reading with one attribute, which the linker has named `_recorded`."""
    for i in range(len(addresses)):
        value = object_at(SUBJECT, addresses[i])._recorded
        if value is not None:
            reading[i, 0] = flatten(present(value), reading[i], 1) - 1


@intrinsic
def _integer(_: Any, arm: Any) -> Any:
    """What `choose` returned, refused unless it is an integer: numba would convert a float."""
    if kind(arm) != "int":
        raise refusal(f"choose returns a {kind(arm)}, not an integer", "return int(…)")
    return INT(INT), lambda context, builder, signature, args: args[0]

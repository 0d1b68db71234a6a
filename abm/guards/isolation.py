"""An agent's choices must follow from what it is told, and a reward from its own `rng`.

Users' code may write outside its own object, as a log or a cache does. So such a write is not
refused, but put to a test: the work is done again with each agent alone and the state put back.
"""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core.errors import TypingError

from freeriding.engines.ledger import Ledger, Tick
from freeriding.errors import CannotCompile, FreeridingError, some
from freeriding.guards import randomness
from freeriding.guards.watched import Play, Watched
from freeriding.introspection.copying import independent
from freeriding.introspection.reach import WATCH, Reach, undone
from freeriding.jit.layout import Layout
from freeriding.model.arms import Arms
from freeriding.model.phases import Phases
from freeriding.model.policy import METHODS, SELF, Policy, Pull, Turn, is_stock, parts_of
from freeriding.model.rng import Rng
from freeriding.model.town import Town


def watch(town: Town, *shared: Any) -> Reach:
    """What the town's own policies and arms can reach."""
    policies = {id(town.policies[i]): town.policies[i] for i in town.users}
    return Reach([thing for thing in shared if not is_stock(thing)], policies.values())


def check_first_starts(town: Town) -> None:
    """Trace one start of each class, whatever its code names, since a library may draw for it."""
    for i in {type(town.policies[i]): i for i in town.users}.values():
        with undone([town.policies[i]]) as reach:
            randomness.check_start(functools.partial(town.start, i), reach, town.whose(i))


@contextlib.contextmanager
def starting(town: Town) -> Iterator[Town]:
    """For the compiled engine, which starts a policy once for all replications.

    Compiled code can write only to its own object, so `start` is all that needs watching.
    """
    if not town.users:
        yield town
        return
    with WATCH:
        before = watch(town)
        generators = randomness.around(before)
        try:
            yield Watched(town, before)
        except CannotCompile:
            _check_starts(town, before, generators)
            before.restore()
            raise
        _check_starts(town, before, generators)


def _check_starts(town: Town, before: Reach, generators: randomness.Generators) -> None:
    changed = before.changed()
    if not (changed or generators.used() or randomness.may_make_generators(before)):
        return
    after = watch(town)
    with _restoring(before, after):
        watched = Watched(town, before)
        policies, places = randomness.traced(
            lambda: watched.start_few(town.users), before, _users_code(town)
        )
        if changed:
            together = list(map(_as_compiled, policies))
            for place, i in dict(zip(places, town.users, strict=True)).items():
                before.restore()
                if _as_compiled(town.start(i)) != together[place]:
                    raise _shares(town.whose(i), changed)


def _as_compiled(policy: Policy) -> Any:
    """The code of a started policy, and every value that it reads."""
    try:
        layout = Layout([policy], [*METHODS, "message_size"])
    except TypingError:
        return None
    return layout.type, layout.objects[0].words.tobytes()


def playing(town: Town, play: Play, reps: range, tick: Tick, audit: Play) -> list[Ledger]:
    """For code that runs live: play some replications, and check them by `audit` if in doubt."""
    if not town.users and is_stock(town.arms):
        return [play(town, rep, tick) for rep in reps]
    town = copy.copy(town)
    town.arms = independent(town.arms)
    with WATCH:
        before = watch(town, town.arms)
        if before.has_cache:  # Fill it, so that what it hands out is in the snapshot.
            town.start_few(town.users)
            before.restore()
            before = watch(town, town.arms)
        generators, watched = randomness.around(before), Watched(town, before)
        ledgers = [watched.played(play, rep, tick) for rep in reps]

        changed, drew = before.changed(), generators.used()
        suspect = randomness.may_make_generators(before) and reps.start == 0
        if changed or drew or suspect:
            after = watch(town, town.arms)
            with _restoring(before, after):
                for rep, ledger in zip(
                    reps if changed or drew else reps[:1], ledgers, strict=False
                ):
                    _audit(town, audit, rep, ledger, before, changed)
                if changed:  # The next run will begin with what this one has left.
                    after.restore()
                    if not _same(audit(town, reps[0], _silent), ledgers[0]):
                        raise _shares(_users_code(town), changed)
    return ledgers


def _audit(
    town: Town, play: Play, rep: int, ledger: Ledger, before: Reach, changed: list[str]
) -> None:
    """Play a replication again from the snapshot, and then each agent and each draw apart."""
    before.restore()
    watched = Watched(town, before, record=bool(changed))
    again = randomness.traced(lambda: watched.played(play, rep, _silent), before, _users_code(town))
    for i, recorded in watched.recordings.items():
        before.restore()
        if not recorded.repeats(town.start(i)):
            raise _shares(town.whose(i), changed)
    for recorded in watched.recorded_arms:
        before.restore()
        if not recorded.repeats(recorded.subject, shuffled=True):
            raise changing_arms(recorded.subject, changed)
    if not _same(again, ledger):
        if changed:
            raise _shares(_users_code(town), changed)
        raise randomness.refusal(_users_code(town), "a source that does not repeat")
    if randomness.may_make_generators(before):
        for i in town.users:
            before.restore()
            _check_first_choice(town, i)


def _check_first_choice(town: Town, i: int) -> None:
    """A generator that is made at the first pull must take its seed from `rng`."""
    made = []
    for key in 0, 1:
        policy = town.start(i)
        earlier = Reach([policy]).generators.values()
        turn = Turn(1, int(town.joins[i]))
        arm = policy.choose(turn, Rng(key, 1))
        with contextlib.suppress(Exception):  # The run itself has shown that these work.
            policy.observe(pull := Pull(SELF, arm, town.means[i, 0, arm], turn.t))
            policy.publish(pull, Rng(key, 1))
            policy.send(turn, Rng(key, 1))
        new = {k: v for k, v in Reach([policy]).generators.items() if v not in earlier}
        made.append(randomness.Generators(new).states)
    for name, state in made[0].items():
        if made[1].get(name) == state:
            raise randomness.refusal(town.whose(i), f"{name}, whose seed is always the same")


@contextlib.contextmanager
def _restoring(before: Reach, after: Reach) -> Iterator[None]:
    """The checks leave no trace in a user's log, and a refused run leaves none at all."""
    try:
        yield
    except BaseException:
        before.restore()
        raise
    after.restore()


def _same(one: Ledger, other: Ledger) -> bool:
    ours, theirs = one.history | one.readings, other.history | other.readings
    pairs = (pair for name in ours for pair in zip(ours[name], theirs[name], strict=True))
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


def _silent(done: float) -> None:
    pass


def users_parts(town: Town) -> list[Any]:
    """The user's own policies and arms."""
    wholes = {id(whole): whole for whole in (*town.policies[town.is_users], town.arms)}.values()
    parts = (part for whole in wholes for part in parts_of(whole))
    return [part for part in parts if not is_stock(part) and not isinstance(part, Phases)]


def _users_code(town: Town) -> str:
    return " or ".join(dict.fromkeys(type(part).__name__ for part in users_parts(town)))


def _shares(whose: str, changed: list[str]) -> FreeridingError:
    return FreeridingError(
        f"{whose} depends on state that is shared between agents or replications: the run changes "
        f"{some(changed, 5)}. Keep all state on self, and make it afresh in start, as in "
        "self.counts = np.zeros(view.arms)."
    )


def changing_arms(arms: Arms, changed: list[str]) -> FreeridingError:
    return FreeridingError(
        f"The arms {type(arms).__name__} keep state that changes what they pay: drawing "
        f"changes {some(changed, 5)}. Regret is computed from fixed means, so a reward must depend "
        "only on the arm, the context and rng. For arms that change over time, use fr.Phases."
    )

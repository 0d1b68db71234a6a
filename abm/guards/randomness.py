"""Random numbers that do not come from `rng`: they do not repeat, or are the same every time."""

import contextlib
import dis
import os
import pickle
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from freeriding.errors import FreeridingError
from freeriding.introspection.bytecode import calls_with_a_constant, reads_variable
from freeriding.introspection.fingerprint import fingerprint
from freeriding.introspection.reach import Reach

T = TypeVar("T")

MOST_STARTS = 1000
_steady: set[str] = set()  # The started policies that have passed, so that variants skip the test

_MAKERS = {
    *("default_rng", "Generator", "RandomState", "SeedSequence", "Random", "SystemRandom"),
    *("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64", "urandom", "secrets", "seed"),
}
_SEEDED = frozenset({"default_rng", "RandomState", "Random"})
_OF_PYTHON = random.random.__self__  # type: ignore[attr-defined]
_NUMPYS, _PYTHONS = "NumPy's global generator", "Python's global generator"


def refusal(whose: str, source: str) -> FreeridingError:
    return FreeridingError(
        f"{whose} draws from {source}, so its replications would not be both repeatable and "
        "independent. Take all randomness from rng. In a policy, draw a random prior in choose "
        "when turn.n == 1; for a full NumPy generator, make np.random.default_rng("
        "rng.integers(2**53)) there."
    )


def may_make_generators(reach: Reach) -> bool:
    return bool(reach.generators or reach.names & _MAKERS)


class Generators:
    """Some generators, by name, with their states at one moment."""

    def __init__(self, generators: Mapping[str, Any]) -> None:
        self.generators = generators
        self.states = {name: _state(generator) for name, generator in generators.items()}

    def used(self) -> list[str]:
        return [name for name, one in self.generators.items() if _state(one) != self.states[name]]


def around(reach: Reach) -> Generators:
    """The generators that outlive an agent. SciPy and pandas draw from NumPy's global one."""
    numpys = np.random.get_bit_generator()  # type: ignore[attr-defined]
    own = {
        name: generator
        for name, generator in reach.generators.items()
        if generator is not _OF_PYTHON and getattr(generator, "_bit_generator", None) is not numpys
    }
    return Generators({_NUMPYS: numpys, _PYTHONS: _OF_PYTHON} | own)


def _state(generator: Any) -> bytes:
    if isinstance(generator, random.SystemRandom):
        return b""
    if isinstance(generator, random.Random):
        return pickle.dumps(generator.getstate())
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(getattr(generator, "bit_generator", generator).state)


def check_seeds(reach: Reach, whose: str) -> None:
    """A generator that is made at a pull must take its seed from `rng`."""
    for code in reach.codes:
        is_pull = (code.co_name, code.co_argcount) in (("choose", 3), ("draw", 4))
        if is_pull and not _SEEDED.isdisjoint(code.co_names):
            rng = code.co_varnames[code.co_argcount - 1]
            if calls_with_a_constant(code, _SEEDED) or not reads_variable(code, rng):
                source = f"a generator that {code.co_name} makes without a seed from rng"
                raise refusal(whose, source)


def check_start(start: Callable[[], Any], reach: Reach, whose: str) -> None:
    """A library may take entropy and not use it, so that is refused only if the starts differ."""
    check_seeds(reach, whose)

    def state() -> str:
        policy = start()
        read = {name: value for name, value in vars(policy).items() if name in reach.names}
        return fingerprint([type(policy), read])

    doubts: list[bool] = []
    traced(start, reach, whose, doubts)
    if doubts and (first := state()) not in _steady:
        deadline = time.monotonic() + 2
        for _ in range(MOST_STARTS):
            reach.restore()
            if state() != first:
                raise refusal(whose, "a library's generator without a seed")
            if time.monotonic() > deadline:
                break
        _steady.add(first)


def traced(work: Callable[[], T], reach: Reach, whose: str, doubts: list[bool] | None = None) -> T:
    """Do some work, and refuse it if it draws from anything in reach or from the system.

    Python's global generator is watched call by call, since other threads, Dask's among them,
    draw from it too. Entropy that may go unused is only noted, in `doubts`.
    """
    if sys.getprofile():  # A thread has one profiler, and the user's must stay.
        with ThreadPoolExecutor(1) as apart:
            return apart.submit(lambda: traced(work, reach, whose, doubts)).result()
    found = []

    def watch(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            owner = getattr(called, "__self__", None)
            seeds = isinstance(owner, random.Random) and called.__name__ == "seed"
            if owner is _OF_PYTHON:
                found.append(_PYTHONS)
            elif called is os.urandom or (seeds and frame.f_locals.get("a", 0) is None):
                caller = _wants_entropy(frame)
                if caller and caller.f_code in reach.codes and not _may_be_seeded(caller):
                    found.append("a generator without a seed")
                elif caller and doubts is not None:
                    doubts.append(True)
            if found:
                sys.setprofile(None)

    with _stirred(reach):
        generators = around(reach)
        sys.setprofile(watch)
        try:
            result = work()
        finally:
            sys.setprofile(None)
        used = [name for name in generators.used() if name != _PYTHONS]
    found += [name for name in used if name != _NUMPYS or not _others_draw(reach)]
    if found:
        raise refusal(whose, found[0])
    return result


@contextlib.contextmanager
def _stirred(reach: Reach) -> Iterator[None]:
    """Code that calls `np.random.seed` could leave the state as it last left it, and go unseen."""
    if "seed" not in reach.names:
        yield
        return
    saved = np.random.get_state()
    np.random.random()
    try:
        yield
    finally:
        np.random.set_state(saved)


def _others_draw(reach: Reach) -> bool:
    """Whether NumPy's global generator moves while this thread does nothing."""
    generators = around(reach)
    time.sleep(0.2 if threading.active_count() > 1 else 0)
    return _NUMPYS in generators.used()


def _wants_entropy(frame: Any) -> FrameType | None:
    """The frame that asks for it, unless that is only copying a generator."""
    while frame.f_globals.get("__name__") in ("random", "secrets"):
        frame = frame.f_back
    return None if frame.f_globals.get("__name__") in ("numpy.random._pickle", "copy") else frame


def _may_be_seeded(frame: FrameType) -> bool:
    """`RandomState` takes entropy even if it is given a seed."""
    *_, call = (s for s in dis.get_instructions(frame.f_code) if s.offset <= frame.f_lasti)
    return "RandomState" in frame.f_code.co_names and call.arg != 0

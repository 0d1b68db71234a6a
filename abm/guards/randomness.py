"""Random numbers that do not come from `rng`: they do not repeat, or are the same every time."""

import dis
import os
import pickle
import random
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from freeriding.errors import FreeridingError
from freeriding.guards.reach import Reach

T = TypeVar("T")

_MAKERS = {
    *("default_rng", "Generator", "RandomState", "SeedSequence", "Random", "SystemRandom"),
    *("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64", "urandom", "secrets"),
}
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


def traced(work: Callable[[], T], reach: Reach, whose: str) -> T:
    """Do some work, and refuse it if it draws from anything in reach or from the system.

    Python's global generator is watched call by call, since other threads, Dask's among them,
    draw from it too.
    """
    if sys.getprofile():  # A thread has one profiler, and the user's must stay.
        with ThreadPoolExecutor(1) as apart:
            return apart.submit(lambda: traced(work, reach, whose)).result()
    generators, found = around(reach), []

    def watch(frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            owner = getattr(called, "__self__", None)
            seeds = isinstance(owner, random.Random) and called.__name__ == "seed"
            entropy = called is os.urandom or (seeds and frame.f_locals.get("a", 0) is None)
            if owner is _OF_PYTHON:
                found.append(refusal(whose, _PYTHONS))
            elif entropy and _asks_for_entropy(frame, reach):
                found.append(refusal(whose, "a generator without a seed"))
            if found:
                sys.setprofile(None)

    sys.setprofile(watch)
    try:
        result = work()
    finally:
        sys.setprofile(None)
    found += [refusal(whose, name) for name in generators.used() if name != _PYTHONS]
    if found:
        raise found[0]
    return result


def _asks_for_entropy(frame: Any, reach: Reach) -> bool:
    """Whether users' code wants it. Copying a generator, or naming a file, takes some too."""
    while frame.f_globals.get("__name__") in ("random", "secrets"):
        frame = frame.f_back
    if frame.f_code not in reach.codes:
        return False
    if "RandomState" in frame.f_code.co_names:  # It takes entropy even if it is given a seed.
        *_, call = (s for s in dis.get_instructions(frame.f_code) if s.offset <= frame.f_lasti)
        return call.arg == 0
    return True

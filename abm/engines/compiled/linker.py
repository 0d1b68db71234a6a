"""Joins a class of policy, or of arms, to its kernel, compiling only what no cache holds."""

import functools
import logging
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

import freeriding
from freeriding.cache import cached
from freeriding.engines.compiled import kernels
from freeriding.errors import CannotCompile
from freeriding.jit.fragments import NO_WRAPPERS
from freeriding.jit.layout import Layout
from freeriding.jit.passes import NeedsFloat
from freeriding.jit.pointers import address_of
from freeriding.jit.translation import digest, renamed
from freeriding.model.rng import Rng

log = logging.getLogger("freeriding")
_PREAMBLES = "Failed in nopython", "Resolution failure"


class Linked(NamedTuple):
    """A kernel's address, and its objects: object i is `words[starts[i]:starts[i + 1]]`."""

    address: int
    words: np.ndarray
    starts: np.ndarray


class Holder(NamedTuple):
    """A context as an object, so that it is laid out as any attribute is."""

    context: np.ndarray | None


def link_policies(
    policies: Sequence[Any], sizes: Collection[int], logged: type | None, pools: bool
) -> Linked:
    """Started policies of one class, where `logged` is the type of arms in the log of rounds.

    It is None for Poisson arrivals, which have times that are floats, and no such log.
    """
    methods = ["choose", "observe", *["pool"] * pools]
    layout = functools.partial(Layout, policies, methods, sizes=sizes)
    constants: dict[str, Any] = {"POOLS": pools, "TIME": np.int64 if logged else np.float64}
    if logged and not pools:
        constants |= {"LOGGED": logged, "READS_LOG": True}
    return _link(type(policies[0]).__name__, kernels.call_policy, layout, **constants)


def link_arms(
    arms: Sequence[Any], contexts: Sequence[Any], sizes: Collection[int]
) -> tuple[Linked, Linked]:
    """Arms of one class, and the contexts for which they draw: all of them arrays, or all None."""
    held = Layout(list(map(Holder, contexts)), ["context"], sizes=sizes, frozen=True)
    layout = functools.partial(Layout, arms, ["draw"], sizes=sizes, frozen=True)
    linked = _link(type(arms[0]).__name__, kernels.draw, layout, HOLDER=held.type)
    return linked, Linked(linked.address, held.words, held.starts)


def _link(name: str, template: Any, lay_out: Callable[..., Layout], **others: Any) -> Linked:
    floats: set[str] = set()
    while True:
        try:
            layout = lay_out(floats=floats)
            with global_compiler_lock, event.install_listener("numba:compile", _Announcer(name)):
                kernel = _kernel(template, SUBJECT=layout.type, RNG=_rng(), **others)
                return Linked(address_of(kernel), layout.words, layout.starts)
        except NeedsFloat as needed:
            floats.add(needed.attribute)
        except CannotCompile as reason:
            raise CannotCompile(f"{name} cannot be compiled: {reason}.") from None
        except Exception as error:  # numba has many ways to give up, not all of them its own errors
            raise CannotCompile(f"{name} cannot be compiled: {_gist(error)}.") from error


def _kernel(template: Any, **constants: Any) -> Any:
    if isinstance(kernel := _kernel_or_failure(template, **constants), Exception):
        raise kernel.with_traceback(None)
    return kernel


@functools.cache
def _kernel_or_failure(template: Any, **constants: Any) -> Any:
    """A failure is remembered too, since a sweep would otherwise wait for it in every cell."""
    key = digest(_machinery(), template.__module__, constants)
    function = renamed(template, key, {**template.__globals__, **constants})
    kernel = cached(function, _nrt=False, **NO_WRAPPERS)
    try:
        kernel.compile(kernels.KERNEL.signature)
    except Exception as error:
        return error
    return kernel


@functools.cache
def link_clock(play: Any) -> Any:
    """A clock's loop, which lets other threads run meanwhile."""
    function = renamed(play, digest(_machinery(), play.__module__), play.__globals__)
    return cached(function, nogil=True, _nrt=False)


@functools.cache
def _rng() -> Any:
    return Layout([Rng(0)], [name for name in vars(Rng) if not name.startswith("_")]).type


@functools.cache
def _machinery() -> str:
    """All else that a kernel depends on. numba's own cache adds its version and the processor."""
    files = sorted(Path(freeriding.__file__).parent.rglob("*.py"))
    return digest(np.__version__, [file.read_bytes() for file in files])


class _Announcer(event.Listener):
    """Says once that a class is being compiled, which numba does only if its cache missed."""

    def __init__(self, name: str) -> None:
        self.name = name

    def on_start(self, _: Any) -> None:
        if self.name:
            log.info("Compiling %s; later runs reuse it.", self.name)
            self.name = ""

    def on_end(self, _: Any) -> None:
        pass


def _gist(error: Exception) -> str:
    """The line of a long numba error that says what is wrong."""
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    lines = [line.strip(" -") for line in text.splitlines() if line.strip(" -")]
    lines = [line for line in lines if not line.startswith(_PREAMBLES)] or [type(error).__name__]
    call = next((line[4:] for line in lines if line.startswith(">>> ")), None)
    if call and call.startswith("setitem(readonly"):
        return (
            "it writes to an array that is read-only, that has another name too, or that is "
            "shared between agents, as one on the class is"
        )
    place = re.search(r'File ".*?([^/\\]+)", (line \d+)', text)
    gist = f"numba has no {call}" if call else lines[0].rstrip(".:")
    return f"{gist} ({place[1]}, {place[2]})" if place else gist

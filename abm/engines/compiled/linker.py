"""Joins a class of policy, or of arms, to its kernel, compiling only what no cache holds."""

import functools
import itertools
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import typeof, types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError

import freeriding
from freeriding import cache
from freeriding.engines.compiled import kernels
from freeriding.engines.compiled.callbacks import StandIn
from freeriding.engines.compiled.pruning import pruned
from freeriding.errors import CannotCompile
from freeriding.jit import numpy_loops, references, refusals
from freeriding.jit.blocks import Words
from freeriding.jit.fragments import NO_WRAPPERS, digest
from freeriding.jit.kinds import NeedsType
from freeriding.jit.layout import Layout
from freeriding.jit.objects import Field, Method, Object
from freeriding.jit.pointers import address_of
from freeriding.jit.translation import renamed
from freeriding.model.policy import METHODS, Turn, View
from freeriding.model.rng import Rng

log = logging.getLogger("freeriding")


class Linked(NamedTuple):
    """A kernel's address, and its objects."""

    address: int
    objects: list[Words]
    readers: dict[str, Any] = {}  # for the recorded attributes that the objects have


class Uses(NamedTuple):
    """Which of their optional methods some policies have called."""

    pools: bool
    publishes: bool
    sends: bool
    receives: bool


class Holder(NamedTuple):
    """A context as an object, so that it is laid out as any attribute is."""

    context: Any


def link_policies(
    policies: Sequence[Any],
    sizes: Collection[int],
    logged: type | None,
    uses: Uses,
    paths: Mapping[str, list[str]],
) -> Linked:
    """Started policies of one class, where `logged` is the type of arms in the log of rounds.

    It is None for Poisson arrivals, which have times that are floats, and no such log.
    `paths` lead to the attributes that are recorded.
    """
    names = itertools.chain(itertools.compress(METHODS, (True, True, *uses)), *paths.values())
    layout = functools.partial(Layout, policies, list(names), sizes=sizes)
    constants: dict[str, Any] = {name.upper(): flag for name, flag in uses._asdict().items()}
    constants |= {"TIME": np.int64 if logged else np.float64, "STAGGERED": not logged}
    if logged and not uses.pools:
        constants |= {"LOGGED": logged, "READS_LOG": True}
    return _link(type(policies[0]), kernels.call_policy, layout, paths, **constants)


def link_arms(
    arms: Sequence[Any], contexts: Sequence[Any], sizes: Collection[int]
) -> tuple[Linked, Linked]:
    """Arms of one class, and the contexts for which they draw: all of them arrays, or all None."""
    held = Layout(list(map(Holder, contexts)), ["context"], sizes=sizes, frozen=True)
    layout = functools.partial(Layout, arms, ["draw"], sizes=sizes, frozen=True)
    linked = _link(type(arms[0]), kernels.draw, layout, {}, HOLDER=held.type)
    return linked, Linked(linked.address, held.objects)


def _link(
    kind: type,
    template: Any,
    lay_out: Callable[..., Layout],
    paths: Mapping[str, list[str]],
    **others: Any,
) -> Linked:
    """Typing shows what some attributes must hold, a failure at a time. That is cached too."""
    name, layout = kind.__name__, None
    announcer = _Announcer("" if kind is StandIn else name)
    try:
        layout = lay_out()
        key = digest(_machinery(), layout.type, others)
        known = _learned(key)
        learned = dict(known)
        while True:
            layout = lay_out(learned=learned) if learned else layout
            try:
                with (
                    global_compiler_lock,
                    event.install_listener("numba:compile", announcer),
                ):
                    own = {"SUBJECT": layout.type, "MAY_KEEP": bool(layout.objects[0].references)}
                    kernel = _kernel(template, RNG=_rng(), **own, **others)
                    readers = {name: _reader(layout.type, path) for name, path in paths.items()}
                break
            except NeedsType as needed:
                if _rng().name in str(needed.held):  # Compiled, it is gone when `choose` returns.
                    hint = "draw the numbers in choose, and keep those"
                    raise refusals.refusal(f"{needed.label} keeps rng", hint) from None
                needed.add_to(learned)
        if learned != known:
            known.update(learned)
            cache.remember(key, learned)
        return Linked(address_of(kernel), layout.objects, {n: r for n, r in readers.items() if r})
    except Exception as error:  # numba has many ways to give up, not all of them its own errors
        cause = refusals.reason(
            (layout and _failure_to_choose(layout, others.get("TIME"))) or error
        )
        raise CannotCompile(f"{name} cannot be compiled: {cause}.").blaming(kind) from error


@functools.cache
def _learned(key: str) -> dict[str, Any]:
    return cache.recall(key) or {}


def _failure_to_choose(layout: Layout, time: Any) -> Exception | None:
    """This comes first, since `observe` may only be missing what `choose` would have set."""
    if time and isinstance(method := layout.type.members.get("choose"), Method):
        try:
            method.function.compile((layout.type, typeof(Turn(0, time(0))), _rng()))
        except Exception as error:
            return None if isinstance(error, NeedsType) else error
    elif time:
        return TypingError(str(method))
    return None


def _reader(owner: Object, path: list[str]) -> Any:
    """`read(addresses, reading)` for the attribute at the end of a path, if there is one."""
    offset, member = 0, owner.members.get(path[0])
    for step in path[1:]:
        if member is None or getattr(member, "type", None) == types.none:
            return None
        if (
            not isinstance(member, Field)
            or not isinstance(member.type, Object)
            or member.is_reference
        ):
            raise refusals.refusal(
                f"{'.'.join(path)} cannot be recorded", "record a plain attribute"
            )
        owner, offset = member.type, offset + member.offset
        member = owner.members.get(step)
    if member is None:
        return None
    if owner.owner == View.__name__:  # Agents that never read their names may share one.
        raise refusals.refusal("a part of the view is recorded", "keep it on self in start")
    if isinstance(member, Field):  # While it is unset, it then reads as None.
        member = member._replace(type=member.stored, may_be_unset=False)
    members = {**owner.members, "_recorded": member}
    read = _read(Object(owner.owner, digest(owner.digest, path[-1]), members, owner.is_shared))
    return lambda addresses, reading: read(addresses + 8 * offset, reading)


@functools.cache
def _read(subject: Object) -> Any:
    scope = {**kernels.read.__globals__, "SUBJECT": subject}
    read = cache.cached(renamed(kernels.read, digest(_machinery(), subject), scope), nogil=True)
    read.compile((types.int64[::1], types.float64[:, ::1]))
    return read


@functools.cache
def link_opener(kind: Any) -> Any:
    """`open_or_close(addresses, opens)`, for references of one type."""
    template = references.open_or_close
    key = digest(_machinery(), kind)
    return cache.cached(renamed(template, key, {**template.__globals__, "KIND": kind}), nogil=True)


def _kernel(template: Any, **constants: Any) -> Any:
    if isinstance(kernel := _kernel_or_failure(template, **constants), Exception):
        raise kernel.with_traceback(None)
    return kernel


@functools.cache
def _kernel_or_failure(template: Any, **constants: Any) -> Any:
    """A failure is remembered too, since a sweep would otherwise wait for it in every cell."""
    key = digest(_machinery(), template.__module__, constants)
    scope = {**template.__globals__, **constants}
    flags = {name: value for name, value in scope.items() if isinstance(value, bool)}
    function = renamed(pruned(template, **flags), key, scope)
    kernel = cache.cached(function, _nrt=False, **NO_WRAPPERS)
    try:
        kernel.compile(kernels.KERNEL.signature)
    except Exception as error:
        return error
    return kernel


@functools.cache
def link_clock(play: Any) -> Any:
    """A clock's loop, which lets other threads run meanwhile."""
    function = renamed(play, digest(_machinery(), play.__module__), play.__globals__)
    return cache.cached(function, nogil=True, _nrt=False)


@functools.cache
def _rng() -> Any:
    return Layout([Rng(0)], [name for name in vars(Rng) if not name.startswith("_")]).type


@functools.cache
def _machinery() -> str:
    """All else that a kernel depends on. numba's own cache adds its version and the processor."""
    files = sorted(Path(freeriding.__file__).parent.rglob("*.py"))
    return digest(
        np.__version__, sorted(numpy_loops.untrusted), [file.read_bytes() for file in files]
    )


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

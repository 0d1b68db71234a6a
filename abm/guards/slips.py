"""A misspelt part of a policy is never looked at, so its default would stand in silence."""

import difflib
import inspect
from collections.abc import Iterable
from typing import Any

from freeriding import network
from freeriding.errors import FreeridingError
from freeriding.guards.reach import Reach
from freeriding.policy import Policy, is_builtin

# Each method's parameters, and what other libraries call it
_METHODS = {
    "start": (("view",), ("reset", "setup", "init", "initialize", "startGame")),
    "observe": (("pull",), ("update", "learn", "getReward")),
    "pool": (("batch",), ()),
    "choose": (("turn", "rng"), ()),
}


def check(policies: Iterable[Policy]) -> None:
    for policy in {(type(p), *vars(p)): p for p in policies if not is_builtin(type(p))}.values():
        kind, read = type(policy), Reach(copied=[policy]).names
        # The instance comes first, and then each class, as Python looks a name up.
        scopes = [vars(policy), *(vars(c) for c in kind.__mro__[:-1] if not is_builtin(c))]
        inherited = {name for c in kind.__mro__ if is_builtin(c) for name in vars(c)}
        for depth, scope in enumerate(scopes):
            for name in sorted(scope.keys() - read - inherited):
                meant = _meant(kind, name, scope[name])
                if meant and not any(meant in nearer for nearer in scopes[: max(depth, 1) + 1]):
                    raise FreeridingError(
                        f"{kind.__name__} has {name}, which nothing uses. Did you mean {meant}? "
                        "Rename it, or remove it."
                    )
        deaf = kind.observe is Policy.observe and kind.pool is not Policy.pool
        if deaf and policy.needs and not policy.pools:
            raise FreeridingError(
                f"{kind.__name__} has a method pool, which is never called. Set pools = True."
            )


def _meant(kind: type, name: str, value: Any) -> str | None:
    """The part of a policy that an unused attribute looks like."""
    if name.startswith("__"):
        return None
    if inspect.isfunction(value):
        given = tuple(inspect.signature(value).parameters)[1:]
        for method, (parameters, synonyms) in _METHODS.items():
            unwritten = getattr(kind, method) is getattr(Policy, method)
            if len(given) == len(parameters) and _is_near(name, method):
                return method
            if unwritten and given and (given == parameters or name in synonyms):
                return method
        return None
    if _is_near(name, "needs") and isinstance(value, property):
        return "needs"
    if isinstance(value, str | set | frozenset | list | tuple) and value and not kind.needs:  # type: ignore[attr-defined]
        words = [value] if isinstance(value, str) else list(value)
        if all(isinstance(w, str) and set(w.split("+")) <= network.EVERYTHING for w in words):
            return "needs"
    if isinstance(value, str | set | frozenset | list | tuple) and _is_near(name, "needs", 0.85):
        return "needs"
    return "pools" if value is True and name.lower().startswith("pool") else None


def _is_near(name: str, word: str, likeness: float = 0.8) -> bool:
    return bool(difflib.get_close_matches(name.lower(), [word], cutoff=likeness))

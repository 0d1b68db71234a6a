"""A named scenario is one function. Its signature checks its input, and its results record it."""

import copy
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from freeriding import parameters, policies
from freeriding.errors import FreeridingError, unknown
from freeriding.policy import Policy
from freeriding.scenario import Scenario


def named(function: Callable[..., Scenario]) -> Callable[..., Scenario]:
    """Check a scenario function's arguments by their annotations, and note them in the manifest.

    A parameter of any type may also be given as the text that the command line takes.
    """
    if hasattr(function, "parameters"):
        return function
    signature, kinds = inspect.signature(function), parameters.annotations(function)

    @functools.wraps(function)
    def make(*args: Any, **keywords: Any) -> Scenario:
        for word in keywords:
            if word not in kinds:
                raise unknown(f"parameter of {function.__name__}", word, kinds)
        try:
            call = signature.bind(*args, **keywords)
        except TypeError as error:
            raise FreeridingError(f"Cannot call {function.__name__}: {error}.") from None
        known = vars(policies) | function.__globals__
        for name, value in call.arguments.items():
            call.arguments[name] = parameters.convert(name, value, kinds[name], known)
        call.apply_defaults()

        scenario = function(*call.args, **call.kwargs)
        if not isinstance(scenario, Scenario):
            raise FreeridingError(f"{function.__name__} must return a Scenario, not {scenario!r}.")
        scenario = copy.copy(scenario)
        object.__setattr__(scenario, "origin", _origin(function, call.arguments))
        return scenario

    shown = {name: parameters.describe(kind) for name, kind in kinds.items()}
    make.parameters = shown  # type: ignore[attr-defined]
    return make


def parse_policy(text: str) -> Policy:
    """A built-in policy from text such as `UCB(alpha=2)`."""
    return parameters.convert("This", text, Policy, vars(policies))


def _origin(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    files = {name: value for name, value in arguments.items() if isinstance(value, Path)}
    if not function.__module__.startswith(f"{__package__}."):
        files["(source)"] = Path(function.__code__.co_filename)
    return {
        "function": f"{function.__module__}:{function.__qualname__}",
        "parameters": {name: parameters.recorded(value) for name, value in arguments.items()},
        "files": {
            name: {"path": str(file.resolve()), "sha256": sha256(file)}
            for name, file in files.items()
            if file.is_file()
        },
    }


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()

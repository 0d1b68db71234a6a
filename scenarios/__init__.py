"""The named scenarios. Each is one function that returns a `Scenario`."""

import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import freeriding as fr
from freeriding.scenarios.figure1 import figure1
from freeriding.scenarios.figure2 import figure2
from freeriding.scenarios.yelp import yelp

__all__ = ["NAMED", "figure1", "figure2", "find", "yelp"]

NAMED = {function.__name__.replace("_", "-"): function for function in (figure1, figure2, yelp)}


def find(name: str | os.PathLike[str]) -> Callable[..., fr.Scenario]:
    """A built-in scenario by its name, or the function `scenario` of a user's Python file."""
    file = Path(name)
    if file.suffix != ".py":
        return NAMED[fr.checks.one_of("scenario", str(name).replace("_", "-"), NAMED)]
    if not file.is_file():
        raise fr.FreeridingError(f"There is no file {file}.")
    if (folder := str(file.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)  # as for a script, so that it can import its neighbours
    function = runpy.run_path(str(file)).get("scenario")
    if not callable(function):
        raise fr.FreeridingError(f"{file} has no function scenario(…).")
    return fr.named(function)

"""The named scenarios. Each is one function that returns a `Scenario`."""

import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import freeriding as fr
from freeriding.scenarios.ads import ads
from freeriding.scenarios.contextual_riding import contextual_riding
from freeriding.scenarios.cooperation import cooperation
from freeriding.scenarios.decline import decline
from freeriding.scenarios.fake_reviews import fake_reviews
from freeriding.scenarios.figure1 import figure1
from freeriding.scenarios.figure2 import figure2
from freeriding.scenarios.give_up import give_up
from freeriding.scenarios.hidden_contexts import hidden_contexts
from freeriding.scenarios.hidden_rewards import hidden_rewards
from freeriding.scenarios.lunch import lunch
from freeriding.scenarios.network import network
from freeriding.scenarios.sample_augmenting import sample_augmenting
from freeriding.scenarios.unknown_neighbours import unknown_neighbours
from freeriding.scenarios.yelp import yelp
from freeriding.scenarios.zollman import zollman

NAMED = {
    "lunch": lunch,
    "figure1": figure1,
    "figure2": figure2,
    "yelp": yelp,
    "ads": ads,
    "network": network,
    "sample-augmenting": sample_augmenting,
    "give-up": give_up,
    "contextual-riding": contextual_riding,
    "hidden-contexts": hidden_contexts,
    "hidden-rewards": hidden_rewards,
    "unknown-neighbours": unknown_neighbours,
    "zollman": zollman,
    "cooperation": cooperation,
    "fake-reviews": fake_reviews,
    "decline": decline,
}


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

"""What the package raises and warns of."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Self


class FreeridingError(Exception):
    """The base of every refusal. Its message names the cause and, where it can, the fix."""


class CannotCompile(FreeridingError):
    """The compiled engine cannot promise the answer that the events engine gives."""

    culprit: str | None = None  # the class of policy or arms that must run live, if one is enough
    rep: int | None = None  # the replication that failed, if the code did compile

    def blaming(self, culprit: type | None, rep: int | None = None) -> Self:
        self.culprit, self.rep = culprit.__qualname__ if culprit else None, rep
        return self


class FallbackWarning(UserWarning):
    """A run takes a slower route to the same tables."""


class ScenarioWarning(UserWarning):
    """The numbers are right for the scenario, but the scenario may not be what was meant."""


def unknown(what: str, word: object, known: Iterable[object]) -> FreeridingError:
    """The refusal of a mistyped name, with the nearest real one."""
    names = [str(name) for name in known]
    if near := difflib.get_close_matches(str(word), names, n=1):
        hint = f"Did you mean {near[0]!r}?"
    else:
        hint = f"Choose from: {some(names)}." if names else "There are none."
    return FreeridingError(f"Unknown {what} {word!r}. {hint}")


def some(items: Iterable[object], most: int = 15) -> str:
    """A list that stays short enough for a message."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def explain(error: BaseException) -> str:
    """An error from a user's code on one line, with the last place in that code that it passed."""
    if isinstance(error, FreeridingError):
        return str(error)
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, AttributeError) and type(error.obj).__module__.startswith("freeriding"):
        text += f"; it has {some(name for name in dir(error.obj) if not name.startswith('_'))}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = Path(frame.f_code.co_filename)
        ours = str(frame.f_globals.get("__name__")).startswith("freeriding")
        if not ours and "site-packages" not in file.parts and "<frozen" not in file.name:
            return f"{text} ({file.name}, line {line})"
    return text

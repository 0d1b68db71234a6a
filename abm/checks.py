"""Checks on users' values. Each returns the value in its plain type, or refuses it by name."""

import math
import numbers
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from freeriding import memory
from freeriding.errors import FreeridingError, some, unknown

__all__ = ["array", "distinct", "fits_in_memory", "flag", "number", "one_of", "whole"]

MAX_HORIZON = 10**15  # the clock stays exact as a float


def number(
    name: str, value: Any, *, least: float = -math.inf, most: float = math.inf, above: bool = False
) -> float:
    """A finite number from `least` to `most`; with `above`, `least` itself is refused."""
    if not _is_real(value) or not abs(value) < 1e308:
        raise FreeridingError(f"{name} must be a finite number, not {reprlib.repr(value)}.")
    plain = float(value)
    if plain < least or (above and plain == least):
        bound = "above" if above else "at least"
        raise FreeridingError(f"{name} must be {bound} {least:,}, not {value}.")
    if plain > most:
        raise FreeridingError(f"{name} must be at most {most:,}, not {value}.")
    return plain


def whole(name: str, value: Any, *, least: float = 0, most: float = math.inf) -> int:
    """A whole number, which may be written as 1e5."""
    if not _is_real(value) or value % 1 != 0:
        raise FreeridingError(f"{name} must be a whole number, not {reprlib.repr(value)}.")
    number(name, value, least=least, most=most)
    return int(value)


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def level(value: Any) -> float:
    """That of an interval, such as 0.95."""
    return number("level", value, least=0, most=0.999999, above=True)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise FreeridingError(f"{name} must be True or False, not {reprlib.repr(value)}.")
    return bool(value)


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    known = list(choices)
    if not isinstance(value, str) or value not in known:
        raise unknown(name, value, known)
    return value


def in_any_case(name: str, value: Any, choices: Iterable[str]) -> str:
    """As `one_of`, but a word may be in another letter case, if that leaves no doubt."""
    known = list(dict.fromkeys(choices))
    alike = [each for each in known if str(each).casefold() == str(value).casefold()]
    return alike[0] if len(alike) == 1 else one_of(name, value, known)


def array(name: str, values: Any, *, ndim: int = 1) -> np.ndarray:
    """A read-only copy of finite numbers, not empty."""
    try:
        copy = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        copy = np.empty(0)
    if copy.ndim != ndim or not copy.size:
        shape = "a list of numbers" if ndim == 1 else "a list of equally long lists of numbers"
        raise FreeridingError(f"{name} must be {shape}, not {reprlib.repr(values)}.")
    if not np.isfinite(copy).all():
        place = np.argwhere(~np.isfinite(copy))[0]
        value = "NaN" if np.isnan(copy[tuple(place)]) else "an infinity"
        raise FreeridingError(f"{name} must be finite, but there is {value} at {place.tolist()}.")
    copy.flags.writeable = False
    return copy


def distinct(what: str, names: Iterable[Any]) -> None:
    """Refuse names that a table could not tell apart."""
    seen: dict[str, Any] = {}
    for name in names:
        if str(name) in seen:
            pair = some([repr(seen[str(name)]), repr(name)])
            raise FreeridingError(f"Two {what} have names that are equal as text: {pair}.")
        seen[str(name)] = name


def fits_in_memory(what: str, size: float, advice: str) -> None:
    """Refuse work of `size` bytes before any of it is allocated."""
    # Asking the system takes longer than a small allocation does.
    if size > 2**19 and size > (free := memory.free()):
        raise FreeridingError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {advice}"
        )


def require(what: str, value: Any, kind: type, example: str) -> None:
    if isinstance(value, type) and issubclass(value, kind):
        raise FreeridingError(f"{what} must be an instance: call it, as in {value.__name__}(…).")
    if not isinstance(value, kind):
        raise FreeridingError(f"{what} must be an fr.{kind.__name__}, as {example}, not {value!r}.")

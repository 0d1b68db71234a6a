"""Why some code does not compile: what, on which line, and a way to write it that does.

A refusal is a TypingError, since numba goes on typing after one, and a later line may show what an
attribute must hold. numba keeps only its text, so the reason travels within that.
"""

import linecache
import os
import re
from pathlib import Path
from typing import Any

from numba.core.errors import TypingError

import freeriding

_OURS = str(Path(freeriding.__file__).parent) + os.sep
_REASON = re.compile(r"⟦(.*?)¦(.*?)¦(.*?)⟧", re.DOTALL)
_PREAMBLES = "Failed in nopython", "Resolution failure"
USUAL = "write it with what docs/compiling.md lists"

# By the name of a function, a method or a kind of value
HINTS = {
    name: hint
    for names, hint in {
        "print logging warn": "take it out once the policy works",
        "set frozenset build_set": "use a list, or an array of bools",
        "einsum tensordot": "use @, or a product and .sum(axis=…)",
        "pinv lstsq": "add a small ridge, and use np.linalg.solve",
        "argpartition nlargest nsmallest": "use np.argsort(values)[:k]",
        "get items keys values": 'read a dict whose keys are text as entries["name"]',
        "Enum": "use plain numbers or text",
        "reversed": "use items[::-1]",
        "slogdet": "use np.log(np.linalg.det(a))",
        "itertools functools operator heapq": "use a loop or a list comprehension",
        "type": "make objects in start, and set their attributes back in place of new ones",
        "isinstance callable": "decide it in start, and keep a bool",
        "hasattr getattr": "set the attribute to None in start, and test for None",
        "str format join": "keep text constant",
        "default_rng Generator RandomState": "draw from rng, which has a Generator's methods",
        "dict list": "read it in start, and keep a copy on self",
        "function method": "call a method, or a function of the module",
        "deepcopy": "use the .copy() of an array or a list",
        "scipy statistics": "use NumPy, math or rng, or fill a table in start",
        "add sub mul truediv pow": "wrap a bool in int(), and a list in np.array()",
        "bool not_": "test an array with .any(), .all() or len()",
    }.items()
    for name in names.split()
}


def hint_for(*names: str) -> str:
    return next((HINTS[name] for name in names if name in HINTS), USUAL)


def refusal(what: str, hint: str = USUAL, place: Any = None) -> TypingError:
    return TypingError(f"⟦{what}¦{_line(place)}¦{hint}⟧", highlighting=False)


def placed(error: Exception, place: Any) -> TypingError:
    """The error as a refusal that names the innermost line of the user's own code."""
    what, line, hint = _parts(error)
    return TypingError(f"⟦{what}¦{line or _line(place)}¦{hint}⟧", highlighting=False)


def reason(error: Exception) -> str:
    what, line, hint = _parts(error)
    return f"{what}{line}. To compile it, {hint}"


def is_ours(file: str) -> bool:
    return file.startswith(_OURS)


def _line(place: Any) -> str:
    if not getattr(place, "line", 0) or is_ours(place.filename):
        return ""
    linecache.checkcache(place.filename)  # The file may have been edited and loaded again.
    text = linecache.getline(place.filename, place.line).strip()
    return f" ({Path(place.filename).name}, line {place.line}{f': {text}' if text else ''})"


def _parts(error: Exception) -> tuple[str, ...]:
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    if found := _REASON.search(text):
        return found.groups()
    if found := re.search(r"Cannot unify .* for '([A-Za-z]\w*?)(__\d+)?[.']", text):
        return f"{found[1]} holds values of two types", "", "give each type a name of its own"
    if re.search("unsupported opcode|Undecided type|Cannot bind|format spec", text):
        return "this form of Python does not compile", "", USUAL
    if "compiler re-entrant" in text:
        return "a method calls itself", "", "use a loop"
    if "Type of variable '$" in text:
        return "numba loses the value of an := here", "", "assign it in a statement of its own"
    if found := re.search(r"Can't unify return type|Cannot infer the type of variable", text):
        what = "values of two types are returned" if "unify" in found[0] else "a list stays empty"
        return what, "", "give every path a value of one type"
    lines = [line.strip(" -") for line in text.splitlines() if line.strip(" -")]
    lines = [line for line in lines if not line.startswith(_PREAMBLES)] or [type(error).__name__]
    call = next((line[4:] for line in lines if line.startswith(">>> ")), None)
    return f"numba has no {call}" if call else lines[0].rstrip(".:"), "", USUAL

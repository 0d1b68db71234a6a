"""`super().name`, which numba cannot read, as an attribute of `self` with a name of its own."""

import dis
from collections.abc import Sequence
from types import CodeType, FunctionType

from freeriding.jit.unfolding import Inherited

_LAST = "LOAD_SUPER_ATTR", "LOAD_METHOD", "LOAD_ATTR"


def _prefix(owner: type) -> str:
    """A class in a notebook may have its parent's name, but not its number of ancestors too."""
    return f"{owner.__name__}{len(owner.__mro__)}^"


def inherited(owner: type, name: str) -> tuple[Sequence[type], str]:
    """The classes in which to look for an attribute, and its plain name."""
    if "^" in name:
        for i, each in enumerate(owner.__mro__):
            if name.startswith(_prefix(each)):
                return owner.__mro__[i + 1 :], name.removeprefix(_prefix(each))
    return owner.__mro__, name


def as_globals(function: FunctionType) -> tuple[CodeType, dict[str, Inherited]]:
    """The function's code, in which each `super().name` loads a global; and those globals."""
    code, found = function.__code__, {}
    if "super" not in code.co_names or "__class__" not in code.co_freevars:
        return code, {}
    assert function.__closure__
    own = function.__closure__[code.co_freevars.index("__class__")].cell_contents
    body, names, steps = bytearray(code.co_code), [*code.co_names], [*dis.get_instructions(code)]
    for i, step in enumerate(steps):
        if (step.opname, step.argval) != ("LOAD_GLOBAL", "super") or len(names) >= 128:
            continue
        last = next((j for j in range(i, len(steps)) if steps[j].opname in _LAST), i)
        between = {s.argval for s in steps[i + 1 : last] if "LOAD" in s.opname}
        if last == i or between - {"__class__", own.__name__, code.co_varnames[0]}:
            continue
        how, name = steps[last], _prefix(own) + steps[last].argval
        is_called = how.opname == "LOAD_METHOD" or (how.opname == _LAST[0] and (how.arg or 0) % 2)
        found[name] = Inherited(name)
        body[step.offset + 1] = 2 * len(names) + is_called  # The low bit readies it for a call.
        names.append(name)
        start, end = steps[i + 1].offset, steps[last + 1].offset
        body[start:end] = bytes([dis.opmap["NOP"], 0]) * ((end - start) // 2)
    return code.replace(co_code=bytes(body), co_names=tuple(names)), found

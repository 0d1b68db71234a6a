"""Room on Python's stack for deep calls, such as numba's compiler makes."""

from collections.abc import Callable
from typing import Any

WORDS = 2**15  # enough for about a thousand frames


def roomy(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, called from a frame that leaves room for all those that follow it.

    CPython keeps frames in chunks of 16 kB. It maps a chunk whenever a call crosses the end of
    the last, and unmaps it on the return, which took a tenth of the time of compiling. A frame
    of a power of two words gets a chunk of twice that, whose other half serves the later calls.
    """

    def call(*args: Any, **keywords: Any) -> Any:
        return function(*args, **keywords)

    call.__code__ = call.__code__.replace(co_stacksize=WORDS)
    return call

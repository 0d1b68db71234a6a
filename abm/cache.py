"""numba's cache of machine code, made unable to stop a run."""

import contextlib
import functools
import gc
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

from freeriding.stack import roomy


class _Cache(FunctionCache):
    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # A file that was cut short can fail to unpickle in any way.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk costs only the next run's time.
            super().save_overload(*entry)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that searching them for cycles takes a tenth of its time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def cached(function: Any = None, **options: Any) -> Any:
    """As `njit(cache=True)`, but it rewrites damaged files, and works with nowhere to write."""
    if function is None:
        return functools.partial(cached, **options)
    # Only a function that is passed as a value needs the wrapper for C, and none of these is.
    compiled = njit(function, **{"no_cfunc_wrapper": True, **options})
    compiled.compile = roomy(_collector_paused()(compiled.compile))
    with contextlib.suppress(RuntimeError):  # numba found no folder that it may write to.
        compiled._cache = _Cache(function)
    return compiled


@functools.cache
def _folder() -> Path:
    return Path(FunctionCache(cached).cache_path)


def recall(key: str) -> Any:
    """What `remember` kept beside the machine code, or None."""
    with contextlib.suppress(Exception):  # There may be no such file, or only a part of it.
        return pickle.loads((_folder() / f"{key}.pickle").read_bytes())


def remember(key: str, value: Any) -> None:
    with contextlib.suppress(Exception):  # It costs only the next run's time.
        (_folder() / f"{key}.pickle").write_bytes(pickle.dumps(value))

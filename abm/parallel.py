"""Replications on every core: threads for compiled code, and processes for live Python."""

import pickle
import sys
import sysconfig
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import cloudpickle
import loky

from freeriding.errors import FallbackWarning, explain
from freeriding.ledger import Tick

T = TypeVar("T")
Work = Callable[[range, Tick], T]


def cores() -> int:
    return loky.cpu_count()


def in_threads(work: Work[T], batches: Sequence[range], jobs: int, tick: Tick) -> list[T]:
    if jobs == 1:
        return [work(batch, tick) for batch in batches]
    stopped, lock = threading.Event(), threading.Lock()

    def report(done: float) -> None:
        if stopped.is_set():
            raise CancelledError
        with lock:
            tick(done)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(work, batches, [report] * len(batches)))
        finally:
            stopped.set()


def in_processes(work: Work[T], batches: Sequence[range], jobs: int, tick: Tick) -> list[T]:
    if jobs > 1:
        try:
            parcel = by_value(work)
        except Exception as error:
            message = f"Running on one core: the scenario cannot be pickled. {explain(error)}"
            warnings.warn(message, FallbackWarning, stacklevel=4)
        else:
            # loky's workers do not import the main script, so it needs no `__main__` guard.
            pool = loky.get_reusable_executor(jobs, timeout=60)
            try:
                results = []
                for batch, future in [(b, pool.submit(_unpack, parcel, b)) for b in batches]:
                    results.append(future.result())
                    tick(len(batch))
                return results
            except BaseException:
                pool.shutdown(wait=False, kill_workers=True)
                raise
    return in_threads(work, batches, 1, tick)


def _unpack(parcel: bytes, batch: range) -> Any:
    return pickle.loads(parcel)(batch, lambda done: None)


def by_value(thing: Any) -> bytes:
    """Pickle the user's own modules whole: a worker's import could be of an older or newer edit."""
    already = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in already and is_users(name, module)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(thing)
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def is_users(name: str, module: Any) -> bool:
    """Whether a module is the user's own, and not an installed one."""
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    file = vars(module).get("__file__") or ""
    if name.partition(".")[0] == __package__ or not file.endswith(".py"):
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not file.startswith(sysconfig.get_path("stdlib"))

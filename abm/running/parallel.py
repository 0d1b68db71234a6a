"""Replications on every core: threads for compiled code, and processes for live Python."""

import pickle
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import loky

from freeriding.engines.ledger import Tick
from freeriding.errors import FallbackWarning, explain
from freeriding.introspection.ownership import by_value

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

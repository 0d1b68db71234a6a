"""Where replications are played: here, in threads, in other processes, or on a user's executor."""

import logging
import os
import pickle
import signal
import sys
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Any

import loky

from freeriding.engines.ledger import Tick, Totals
from freeriding.errors import FreeridingError, explain
from freeriding.introspection.ownership import by_value
from freeriding.version import __version__

Play = Callable[[range, Tick], Totals]
PATIENCE_SECONDS = 30  # for a Dask cluster that has no workers
LOST = "The connection to the Dask scheduler was lost."

log = logging.getLogger("freeriding")
# The batches that were stopped. An executor's threads see this too, and so give up their pieces.
_stopped: set[str] = set()


def cores() -> int:
    return loky.cpu_count()


class Workers:
    """The pools of one batch. Each method starts some replications, and returns their future."""

    def __init__(self, jobs: int, executor: Any) -> None:
        self.jobs, self.token = jobs, uuid.uuid4().hex
        is_client = hasattr(executor, "get_executor")
        self.executor: Executor = executor.get_executor(pure=False) if is_client else executor
        self.dask = executor if is_client else _dask_client(executor)
        self.threads: Any = None
        self.processes: Any = None
        self.checked = self.staffed = time.monotonic()
        self.has_warned = False

    def here(self, play: Play, reps: range, tick: Tick) -> Future[Totals]:
        future: Future[Totals] = Future()
        try:
            future.set_result(play(reps, tick))
        except FreeridingError as error:
            future.set_exception(error)
        return future

    def in_thread(self, play: Play, reps: range, tick: Tick) -> Future[Totals]:
        self.threads = self.threads or ThreadPoolExecutor(self.jobs)
        return self.threads.submit(play, reps, _until_stopped(self.token, tick))

    def in_process(self, pickled: bytes, reps: range) -> Future[Totals]:
        # loky's workers do not import the main script, so it needs no `__main__` guard.
        # It keeps them for later runs, unless these arguments have changed.
        surroundings = os.getcwd(), dict(os.environ)
        self.processes = self.processes or loky.get_reusable_executor(
            self.jobs, timeout=60, initializer=_prepare_process, initargs=surroundings
        )
        return self.processes.submit(_play_pickled, __version__, self.token, pickled, reps)

    def on_executor(self, pickled: bytes, reps: range) -> Future[Totals]:
        try:
            return self.executor.submit(_play_pickled, __version__, self.token, pickled, reps)
        except Exception as error:
            raise self.failure(error, "The executor takes no work") from error

    def failure(self, error: BaseException, what: str = "A worker failed") -> FreeridingError:
        """The refusal for a fault of the pool, and not of the town."""
        if self.dask is not None and self.dask.status != "running":
            return FreeridingError(LOST)
        return FreeridingError(f"{what}: {explain(error)}")

    def check(self) -> None:
        """Dask would wait for ever, in silence, for a worker or a scheduler that is not there."""
        if self.dask is None or time.monotonic() - self.checked < 1:
            return
        self.checked = time.monotonic()
        try:
            has_workers = self.dask.status == "running" and self.dask.nthreads()
        except (OSError, CancelledError) as error:
            raise FreeridingError(LOST) from error
        if self.dask.status != "running":
            raise FreeridingError(LOST)
        if has_workers:
            self.staffed, self.has_warned = self.checked, False
        elif self.checked - self.staffed > PATIENCE_SECONDS:
            raise FreeridingError(
                f"The Dask cluster has had no workers for {PATIENCE_SECONDS} seconds. Start some, "
                "as with `dask worker ADDRESS`."
            )
        elif not self.has_warned:
            log.warning("The Dask cluster has no workers. Waiting %s seconds.", PATIENCE_SECONDS)
            self.has_warned = True

    def close(self, unfinished: list[Future[Totals]]) -> None:
        """It returns at once. A thread that is at work stops at its next report of progress."""
        if unfinished:
            _stopped.add(self.token)
        if self.processes and unfinished:
            self.processes.shutdown(kill_workers=True)
        else:
            for future in unfinished:
                future.cancel()
        if self.threads:
            self.threads.shutdown(wait=False, cancel_futures=True)


def pickled(play: Play, imported: list[str]) -> bytes:
    """With the user's modules that its code imports, which a worker may lack or have edits of."""
    return by_value((os.getpid(), play, {name: sys.modules[name] for name in imported}))


def _prepare_process(folder: str, environment: dict[str, str]) -> None:
    os.chdir(folder)  # A policy's relative paths must mean what they mean to the user.
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process answers Ctrl-C for all.


def _play_pickled(version: str, token: str, pickled: bytes, reps: range) -> Totals:
    if version != __version__:
        raise FreeridingError(f"A worker has freeriding {__version__}, and this is {version}.")
    sender, play, modules = pickle.loads(pickled)
    if sender != os.getpid():
        sys.modules.update(modules)
    return play(reps, _until_stopped(token, lambda step: None))


def _until_stopped(token: str, tick: Tick) -> Tick:
    def checked(step: float) -> None:
        if token in _stopped:
            raise CancelledError
        tick(step)

    return checked


def _dask_client(executor: Any) -> Any:
    is_dasks = type(executor).__module__.startswith("distributed")
    return getattr(executor, "_client", None) if is_dasks else None

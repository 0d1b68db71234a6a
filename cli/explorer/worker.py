"""One thread for long work, in which a new job cancels the one before."""

import contextlib
import queue
import threading
from collections.abc import Callable

from freeriding.running.progress import Progress

Job = Callable[[Progress], None]


class _Cancelled(BaseException):
    """Like Ctrl-C, it passes every handler of a policy's errors."""


class Worker:
    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def start(self, job: Job) -> None:
        """The job gets a function to call now and then, which raises once another job waits."""
        self.jobs.put(job)

    def _check(self, done: float) -> None:
        if not self.jobs.empty():
            raise _Cancelled

    def _work(self) -> None:
        while True:
            job = self.jobs.get()
            with contextlib.suppress(_Cancelled):
                self._check(0)
                job(self._check)

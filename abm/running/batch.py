"""One batch under way: each group's engine, and the pieces into which its replications are cut."""

import contextlib
import functools
import math
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from freeriding import checks
from freeriding.engines import ledger
from freeriding.engines.ledger import Totals
from freeriding.errors import CannotCompile, FallbackWarning, FreeridingError, explain
from freeriding.guards import hidden, isolation
from freeriding.guards.draws import Draws
from freeriding.introspection.fingerprint import Fingerprinter
from freeriding.model.town import Town
from freeriding.results import tables
from freeriding.running import playing, workers
from freeriding.running.group import Group
from freeriding.running.tasks import Piece, Settings, Task, VariantFailed

# Work is counted in pulls and deliveries. Below these, the live engine is done first.
WORTH_COMPILING = 20_000
WORTH_PROCESSES = 300_000
# The seconds of a pull and of a delivery on one core, very roughly
SECONDS = {"compiled": (6e-8, 8e-9), "events": (8e-6, 1.5e-6)}
MIXED = "compiled+events"  # Some classes are called back from the compiled engine.
STRAYS = 0.05  # Up to this share of replications may fail compiled, and each be played again live.
PIECE_SECONDS = 1.0  # for a piece that is played live or afar, and so is slow to set up
SPLIT_SECONDS = 0.02  # A group that takes less is not shared out, if other groups will follow.
# An executor does not say how many workers it has, so a run is cut for this many.
EXECUTOR_PIECES, EXECUTOR_QUEUE = 16, 256


class Batch:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.meter, self.store = settings, settings.meter, settings.store
        self.jobs = settings.jobs or workers.cores()
        self.workers = workers.Workers(self.jobs, settings.executor)
        self.tasks: deque[Task] = deque()
        self.running: dict[Future[Totals], Piece] = {}
        self.count = 0

    def play(self, groups: Iterator[Group]) -> Iterator[tuple[Group, Totals]]:
        """The next groups are merged and linked here while the workers play the earlier ones."""
        room = EXECUTOR_QUEUE if self.settings.executor else 2 * self.jobs - 1
        try:
            while True:
                while self.tasks and self.tasks[0].is_finished:
                    yield self._result(self.tasks.popleft())
                is_busy = len(self.running) >= room
                if not is_busy and (task := next((t for t in self.tasks if t.todo), None)):
                    self._submit(task)
                elif not is_busy and (group := next(groups, None)):
                    with self.meter.paused():  # Compiling says nothing of the pace.
                        self._begin(group, len(self.tasks))
                elif self.running:
                    wait(self.running, 0.1, FIRST_COMPLETED)
                    self.workers.check()
                else:
                    return
                for future in [future for future in self.running if future.done()]:
                    self._collect(future)
                self._report()
        finally:
            self.workers.close(list(self.running))

    def _begin(self, group: Group, place: int) -> None:
        self.count += 1
        saved = self.store.pieces(group.digest, self.settings.engines_used) if self.store else {}
        task = Task(group, saved, deque(_gaps(group.reps, saved)))
        self.tasks.insert(place, task)
        resumed = task.work(sum(map(len, saved)))
        self.meter.done += resumed
        self.meter.resumed += resumed

        town, settings = group.job.town, self.settings
        is_worth_it = settings.work >= WORTH_COMPILING
        compiles = settings.engine == "compiled" or (settings.engine == "auto" and is_worth_it)
        task.engine = "compiled" if compiles else "events"
        with self._blaming(task, group.reps[:1]):
            task.draws = Draws(town)
            if task.todo:
                isolation.check_first_starts(town)
                hidden.check(town, (member.rows for member in group.members))
                self._plan_or_fall_back(task)

    def _plan_or_fall_back(self, task: Task) -> None:
        try:
            self._plan(task)
        except CannotCompile as reason:
            self._fall_back(task, reason)

    def _plan(self, task: Task) -> None:
        """Decide where the task's pieces are played, and how large they are."""
        job, settings, pools = task.group.job, self.settings, self.workers
        reps, seconds = len(task.group.reps), _seconds(job.town, task)
        most, cores = max(1, int(PIECE_SECONDS / seconds)), self.jobs
        is_alone = self.count == 1 and task.group.is_last
        if is_alone:
            cores = min(cores, reps)
        live_work = settings.work * _live_share(job.town, task)
        if task.engine != "compiled" and not settings.jobs and live_work < WORTH_PROCESSES:
            cores = 1
        if self.meter.expected is None:
            left = seconds * (self.meter.total - self.meter.done) / task.work(1)
            self.meter.expect(left / cores, at_least=settings.quiet_seconds)
        play: Any = functools.partial(playing.live, job)
        if task.engine == MIXED:
            play = functools.partial(playing.mixed, job, frozenset(task.live))
        strays = math.ceil(STRAYS * (reps - 1)) if settings.engine == "auto" else 0

        if settings.executor:
            if task.engine == "compiled":
                play = functools.partial(playing.compiled_afar, job, settings.jobs or 1, strays)
            try:
                pickled = _pickled(play, job.town)
            except Exception as error:
                cause = f"The scenario cannot be sent to an executor: {explain(error)}"
                raise FreeridingError(cause) from error
            task.submit = lambda piece: pools.on_executor(pickled, piece.reps)
            cores = EXECUTOR_PIECES if is_alone else 1
        elif task.engine == "compiled":
            play = playing.Compiled(job, strays)
            most, task.submit = play.copies, self._in_this_process(play, cores)
        else:
            if task.engine == MIXED:  # It is compiled here, once, and workers then find it cached.
                playing.linked(job, task.live)
            else:
                job.town.check_room_to_unfold(400 * cores)
            task.submit = self._in_this_process(play, 1)
            try:
                if cores > 1:
                    pickled = _pickled(play, job.town)
                    task.submit = lambda piece: pools.in_process(pickled, piece.reps)
            except Exception as error:
                text = f"Running on one core: the scenario cannot be pickled. {explain(error)}"
                self._warn("pickling", text)
                cores = 1

        ways = cores if task.group.is_last or reps * seconds > SPLIT_SECONDS else 1
        task.size = math.ceil(reps / (math.ceil(reps / most / ways) * ways))

    def _in_this_process(self, play: workers.Play, cores: int) -> Any:
        def here(piece: Piece) -> Future[Totals]:
            def tick(step: float) -> None:
                piece.tick(step)
                self._report(piece)

            return self.workers.here(play, piece.reps, tick)

        return here if cores == 1 else lambda p: self.workers.in_thread(play, p.reps, p.tick)

    def _fall_back(self, task: Task, reason: CannotCompile) -> None:
        if task.engine == "events" or reason.culprit in task.live:
            return  # Another of its pieces has already failed.
        # Variants may compile apart and not together, as when a parameter is None in only one.
        if len(task.group.members) > 1 and any(map(_links, self.settings.merger.apart(task.group))):
            self.meter.done -= task.work(sum(map(len, task.finished)))
            place = self.tasks.index(task)
            self.tasks.remove(task)
            for offset, group in enumerate(self.settings.merger.apart(task.group)):
                self._begin(group, place + offset)
            return
        if self.settings.engine == "compiled":
            raise reason
        town = task.group.job.town
        task.live |= {reason.culprit} if reason.culprit else set()
        is_mixed = reason.culprit and not playing.is_all_live(town, task.live)
        task.engine, self.settings.fell_back = MIXED if is_mixed else "events", True
        then = "It runs live, and the rest compiled." if is_mixed else "Using the events engine."
        if self._warn(reason.culprit, f"{reason} {then}"):
            self.meter.expected = None  # The estimate was for the fast engine.
        self._plan_or_fall_back(task)

    def _warn(self, subject: Any, text: str) -> bool:
        """Only once for each subject. Says whether it did."""
        if subject in self.settings.warned:
            return False
        self.settings.warned.add(subject)
        warnings.warn(text, FallbackWarning, stacklevel=2)
        return True

    def _submit(self, task: Task) -> None:
        reps = task.todo.popleft()
        if rest := reps[task.size :]:
            task.todo.appendleft(rest)
        piece = Piece(task, reps[: task.size], task.engine)
        self.running[task.submit(piece)] = piece

    def _collect(self, future: Future[Totals]) -> None:
        piece = self.running.pop(future)
        task = piece.task
        if task not in self.tasks:  # Its group was taken apart.
            return
        try:
            error = future.exception()
        except Exception as cancelled:
            error = cancelled
        if error is None:
            if not task.finished:  # Only now is it known how large recorded attributes grow.
                size = (
                    tables.size_of_state(future.result()) * len(task.group.reps) / len(piece.reps)
                )
                checks.fits_in_memory("The recorded state", size, "Use fewer reps or checkpoints.")
            task.finished[piece.reps] = future.result()
            self.settings.engines_used.add(piece.engine)
            self.meter.done += task.work(len(piece.reps))
            if self.store:
                self.store.keep(task.group.digest, piece.reps, piece.engine, future.result())
        elif isinstance(error, FreeridingError):
            with self._blaming(task, piece.reps):
                if not isinstance(error, CannotCompile):
                    raise error
                task.todo.appendleft(piece.reps)
                self._fall_back(task, error)
        elif isinstance(error, MemoryError | KeyboardInterrupt):
            raise error
        else:
            raise self.workers.failure(error) from error

    def _result(self, task: Task) -> tuple[Group, Totals]:
        in_order = sorted(task.finished, key=lambda reps: reps.start)
        totals = ledger.joined([task.finished.pop(reps) for reps in in_order])
        with self._blaming(task, task.group.reps):
            assert task.draws
            task.draws.check_run(totals)
        return task.group, totals

    def _report(self, *here: Piece) -> None:
        pieces = *self.running.values(), *here
        self.meter.report(sum(piece.task.work(piece.done) for piece in pieces))

    @contextlib.contextmanager
    def _blaming(self, task: Task, reps: range) -> Iterator[None]:
        try:
            yield
        except FreeridingError as error:
            raise VariantFailed(error, task.group, reps, task.engine) from error


def _links(group: Group) -> bool:
    try:
        playing.Compiled(group.job)
    except CannotCompile:
        return False
    return True


def _gaps(reps: range, saved: dict[range, Totals]) -> Iterator[range]:
    start = reps.start
    for part in [*sorted(saved, key=lambda part: part.start), range(reps.stop, reps.stop)]:
        if start < part.start:
            yield range(start, part.start)
        start = part.stop


def _live_share(town: Town, task: Task) -> float:
    if task.engine != MIXED:
        return float(task.engine == "events")
    of_arms = any(type(arms).__qualname__ in task.live for arms in town.arms_of(0)) / 2
    return max(of_arms, float(playing.is_live(town, task.live).mean()))


def _seconds(town: Town, task: Task) -> float:
    """Of one replication."""
    share = _live_share(town, task)
    pull, delivery = (
        fast + share * (slow - fast)
        for fast, slow in zip(SECONDS["compiled"], SECONDS["events"], strict=True)
    )
    return town.expected_pulls.mean() * (pull * len(town.names) + delivery * town.delivers().sum())


def _pickled(play: workers.Play, town: Town) -> bytes:
    reader = Fingerprinter()
    reader.of(list(set(map(type, isolation.users_parts(town)))))
    return workers.pickled(play, reader.imported)

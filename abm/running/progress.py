"""How far some work has come, and how long the rest will take."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from freeriding.errors import FreeridingError

Progress = Callable[[float], None]
QUIET_SECONDS = 1.0  # before a bar appears, and between its updates
TRIAL_SECONDS = 20  # after which the pace so far says more than an estimate does

log = logging.getLogger("freeriding")


class Meter:
    """Counts work, in any one unit, and reports it as a fraction that never falls."""

    def __init__(self, progress: Progress | None) -> None:
        if progress is not None and not callable(progress):
            raise FreeridingError(f"progress must be a function, such as print, not {progress!r}.")
        self.progress = progress or _default()
        self.total = self.done = self.shown = 0.0
        self.resumed = 0.0  # the part of `done` that was saved earlier
        self.began = time.monotonic()
        self.expected: float | None = None

    def report(self, under_way: float = 0.0) -> None:
        done = self.done + under_way
        self.shown = max(self.shown, min(0.999, done / max(self.total, 1)))
        self.progress(self.shown)
        taken = time.monotonic() - self.began
        if self.expected and taken > TRIAL_SECONDS and done > self.resumed:
            left = taken * (self.total - done) / (done - self.resumed)
            if left > 3 * self.expected:
                _say("At this pace the rest will take about %s.", left)
                self.expected = left

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.began += time.monotonic() - start

    def expect(self, seconds: float, *, at_least: float = 0) -> None:
        """Say how long the rest should take, unless that is less than `at_least`."""
        self.expected = max(seconds, at_least, 1)
        if seconds >= at_least:
            _say("This will take roughly %s.", seconds)


def _say(text: str, seconds: float) -> None:
    # Python prints a warning even where no logging is set up.
    log.log(logging.WARNING if seconds > 600 else logging.INFO, text, duration(seconds))


def duration(seconds: float) -> str:
    """In the largest unit of which there are at least two, to two digits."""
    units = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60}
    unit = next((name for name, size in units.items() if seconds >= 2 * size), "seconds")
    return f"{float(f'{max(2, seconds / units.get(unit, 1)):.2g}'):,.0f} {unit}"


class Pace:
    """The time left, by the pace since the work first moved.

    What comes before that, such as compiling or loading saved work, says nothing of the rest.
    """

    def __init__(self) -> None:
        self.marks: list[tuple[float, float]] = []  # the first two fractions, with their times

    def left(self, done: float) -> str | None:
        if len(self.marks) < 2 and (not self.marks or done > self.marks[0][0]):
            self.marks.append((done, time.monotonic()))
        first, began = self.marks[-1]
        if done <= first:
            return None
        return duration((time.monotonic() - began) * (1 - done) / (done - first))


def _default() -> Progress:
    """A bar in a notebook, a line in a terminal, and nothing where the output goes to a file."""
    if "ipykernel" in sys.modules:
        return _NotebookBar()
    return _TerminalLine() if sys.stderr and sys.stderr.isatty() else lambda done: None


class _Display:
    """It appears only for long work, and goes when that ends."""

    def __init__(self) -> None:
        self.pace, self.drawn, self.is_shown = Pace(), time.monotonic(), False

    def __call__(self, done: float) -> None:
        left = self.pace.left(done)
        if done >= 1 and self.is_shown:
            self.draw(done, "")
        elif done < 1 and time.monotonic() - self.drawn >= QUIET_SECONDS:
            self.draw(done, f"{done:.0%}, about {left} left" if left else f"{done:.0%}")
            self.drawn, self.is_shown = time.monotonic(), True

    def draw(self, done: float, text: str) -> None:
        raise NotImplementedError


class _TerminalLine(_Display):
    def draw(self, done: float, text: str) -> None:
        print(f"{text:<40}", end="\r", file=sys.stderr, flush=True)


class _NotebookBar(_Display):
    """Plain HTML, which needs no widgets."""

    handle: Any = None

    def draw(self, done: float, text: str) -> None:
        from IPython import display

        bar = display.HTML(text and f'<progress value="{done:.3f}"></progress> {text}')
        if self.handle:
            self.handle.update(bar)
        else:
            self.handle = display.display(bar, display_id=True)

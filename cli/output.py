"""What the command line prints. Results go to standard output, and all else to standard error."""

import contextlib
import logging
import textwrap
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from freeriding.running.progress import Pace

if TYPE_CHECKING:
    from pandas import DataFrame


# Without markup, a user's name such as [red] stays text.
out = Console(markup=False, highlight=False, emoji=False)
if not out.is_terminal:
    out.width = 100
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

QUIET_SECONDS = 5  # between lines of progress, where there is no terminal for a bar


def say(text: str = "") -> None:
    out.print(text, soft_wrap=True)


def paragraph(label: str, text: str) -> None:
    first = f"  {label:<13}"
    say(textwrap.fill(text, max(out.width, 60), initial_indent=first, subsequent_indent=" " * 15))


def fail(text: str) -> None:
    err.print(f"Error: {text}", style="red", soft_wrap=True)


def note(text: str) -> None:
    err.print(text, soft_wrap=True)


def warn(text: object) -> None:
    err.print(f"Warning: {text}", style="yellow", soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], right: Sequence[str] = ()) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        grid.add_column(name, justify="right" if name in right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(str, row))
    out.print(grid)


def show(parts: Iterable[Any]) -> None:
    """Lines of text and titled tables, with a blank line around each table."""
    after_table = True
    for part in parts:
        if isinstance(part, str):
            say("\n" * after_table + part)
        else:
            say(f"\n{part.title}\n")
            numbers = part.header[-2:] if part.header[-1] else part.header[-3:]
            table(part.header, part.rows, right=["agents", "explorers", *numbers])
        after_table = not isinstance(part, str)


def estimates(title: str, frame: "DataFrame", labels: Sequence[str]) -> None:
    """A summary, with a star on each row that is too skewed to trust."""
    from freeriding.analysis.presentation import answers

    grid = answers.estimates(title, frame, labels)
    if not frame.skewed.any():
        show([grid])
        return
    rows = [(*row, "*" * mark) for row, mark in zip(grid.rows, frame.skewed, strict=True)]
    show([grid._replace(header=[*grid.header, ""], rows=rows)])
    say("* Too skewed to trust: a few replications weigh heavily, so the interval may miss.")


@contextlib.contextmanager
def progress(what: str, may_stop_early: bool = False) -> Iterator[Callable[[float], None]]:
    if err.is_terminal:
        with Progress(console=err, transient=True) as bar:
            task = bar.add_task(what, total=1)
            yield lambda done: bar.update(task, completed=done)
        return
    pace, last = Pace(), time.monotonic()

    def report(done: float) -> None:
        nonlocal last
        left = pace.left(done)
        if left and done < 1 and time.monotonic() - last > QUIET_SECONDS:
            last = time.monotonic()
            note(f"{what}: {done:.0%}, {'at most' if may_stop_early else 'about'} {left} left")

    yield report


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextlib.contextmanager
def notices() -> Iterator[None]:
    """Show the package's log and warnings as plain lines."""
    log, handler = logging.getLogger("freeriding"), _Notices()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            yield
    finally:
        log.removeHandler(handler)

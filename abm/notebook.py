"""How scenarios, results and progress look in a notebook."""

import html
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from freeriding.errors import FreeridingError

MOST_ROWS = 30
QUIET_SECONDS = 1.0


def card(
    title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], notes: Sequence[str]
) -> str:
    def tag(name: str, text: Any) -> str:
        return f"<{name}>{html.escape(str(text))}</{name}>"

    lines = ["".join(tag("th", name) for name in header)]
    lines += ["".join(tag("td", cell) for cell in row) for row in rows[:MOST_ROWS]]
    more = [f"… and {len(rows) - MOST_ROWS:,} more rows"] if len(rows) > MOST_ROWS else []
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'  # so that a name with a $ stays text
        + tag("b", title.strip("<>"))
        + f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
        + "".join(tag("p", note) for note in [*more, *notes])
        + "</div>"
    )


def duration(seconds: float) -> str:
    """In the largest unit of which there are at least two, to two digits."""
    units = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60}
    unit = next((name for name, size in units.items() if seconds >= 2 * size), "seconds")
    return f"{float(f'{max(2, seconds / units.get(unit, 1)):.2g}'):,.0f} {unit}"


def shown(progress: Callable[[float], None] | None) -> Callable[[float], None]:
    """`progress` itself if it is given. Otherwise a bar in a notebook, and nothing elsewhere."""
    if progress is None:
        return _Bar() if "ipykernel" in sys.modules else lambda done: None
    if not callable(progress):
        raise FreeridingError(f"progress must be a function, such as print, not {progress!r}.")
    return progress


class _Bar:
    """Plain HTML, with no widgets. It appears only for long work, and goes when that ends."""

    def __init__(self) -> None:
        self.drawn = time.monotonic()
        self.handle: Any = None

    def __call__(self, done: float) -> None:
        from IPython import display

        if done >= 1 and self.handle:
            self.handle.update(display.HTML(""))
        elif done < 1 and time.monotonic() - self.drawn >= QUIET_SECONDS:
            self.drawn = time.monotonic()
            bar = display.HTML(f'<progress value="{done:.3f}"></progress> {done:.0%}')
            if self.handle:
                self.handle.update(bar)
            else:
                self.handle = display.display(bar, display_id=True)

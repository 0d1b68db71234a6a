"""How scenarios and results look in a notebook."""

import html
from collections.abc import Sequence
from typing import Any

MOST_ROWS = 30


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

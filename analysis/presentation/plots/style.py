"""How data looks. Colour is never the only cue, and a user's name is never mathematics."""

from collections.abc import Iterable, Mapping
from typing import Any

import freeriding as fr
from freeriding.analysis.presentation.plots import fonts
from freeriding.results.result import LABEL

Axes = Any  # matplotlib's, which takes half a second to import
Look = dict[str, Any]  # options of matplotlib's `plot`

# Okabe and Ito's palette, which colour-blind readers can tell apart
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
DASHES = "-", "--", "-.", ":"
MARKERS = "osD^v"
GREY = "#666666"
USUAL_ROLES = "explorer", "rider"


def role_styles(roles: Iterable[str]) -> dict[str, int]:
    """Each role's index into COLOURS, DASHES and MARKERS, to be taken modulo their lengths.

    An explorer is always 0 and a rider 1, and the other roles follow in alphabetical order. They
    take those two looks only in a town that has neither, where nobody can be mistaken for one.
    """
    present = set(roles)
    usual = USUAL_ROLES if present.intersection(USUAL_ROLES) else ()
    ordered = [*usual, *sorted(present.difference(usual), key=str)]
    return {role: i for i, role in enumerate(ordered) if role in present}


def line(i: int) -> Look:
    return {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i % len(DASHES)]}


def marker(i: int) -> str:
    return MARKERS[i % len(MARKERS)]


def other_line(i: int) -> Look:
    """For what is not a role. The colours of explorers and riders are the last to be used."""
    return line(i) | {"color": line(i + len(USUAL_ROLES))["color"]}


def band(ax: Axes, x: Any, low: Any, high: Any, look: Look) -> None:
    ax.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)


def ink_on(shade: float) -> str:
    """The colour of text that can be read on this shade of cividis, from 0 to 1."""
    return "white" if shade < 0.5 else "black"


def spelt(value: Any) -> str:
    """As `str`, but 7.0 is 7."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def text(name: Any, most: int = 40) -> str:
    """A user's words, safe to draw. Long ones lose their middle, as paths differ at the end."""
    words, head = fonts.legible(spelt(name)), most // 3
    if len(words) > most:
        words = words[:head] + "…" + words[head + 1 - most :]
    return words.replace("$", r"\$")


def with_role(name: Any, role: str, most: int) -> str:
    """Such as "ann (rider)". An agent that is named after its role is not named twice."""
    return text(name, most) + f" ({text(role, most)})" * (str(name) != role)


def column_name(column: str) -> str:
    return text(column.removeprefix(LABEL))


def described(values: Mapping[str, Any]) -> str:
    """Such as "rider, delay=7". A role or a name speaks for itself, and other values do not."""
    return ", ".join(
        ("" if column in ("role", "agent", "town") else f"{column_name(column)}=") + text(value, 28)
        for column, value in values.items()
    )


def with_unit(what: str, unit: str | None, is_log: bool = False) -> str:
    """Such as "mean regret (stars, log scale)". Long brackets get a line of their own."""
    if not (brackets := ", ".join(filter(None, [text(unit or ""), "log scale" * is_log]))):
        return what
    return what + (" " if len(what + brackets) <= 32 else "\n") + f"({brackets})"


def require_one_town(result: fr.Result) -> None:
    if isinstance(result, fr.Sweep):
        raise fr.FreeridingError("This draws one town. Pick one with analysis.cell(result, …).")

"""The part of a result that a plot is asked to show."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import freeriding as fr
from freeriding.analysis.measures.cells import label_of, varied
from freeriding.analysis.measures.groups import By, checked
from freeriding.analysis.presentation.plots import style
from freeriding.errors import unknown
from freeriding.results.result import LABEL

Only = Mapping[str, Any] | None


def column_of(result: fr.Result, name: str) -> str:
    """The column of `agents` that a name stands for. A varied parameter needs no prefix."""
    if f"{LABEL}{name}" in varied(result):
        return LABEL + name
    columns = result.agents.columns.difference(result.town_columns, sort=False)
    return fr.checks.in_any_case("column", name, [*columns, *result.varied, *varied(result)])


def with_facet(result: fr.Result, by: By, facet: str | None) -> tuple[list[str], str | None]:
    """The columns to group agents by, which must include the facet's, and the facet's column."""
    cells, groups = varied(result), checked(by, result.agents)
    column = column_of(result, facet) if facet else None
    return [*groups, column] if column and column not in [*groups, *cells] else groups, column


def selected(result: fr.Result, only: Only) -> fr.Result:
    """The result with only those agents and cells that have one of the values under each name."""
    if only is None:
        return result
    if not isinstance(only, Mapping):
        raise fr.FreeridingError(f'only takes a dict, such as {{"role": "rider"}}, not {only!r}.')
    agents = result.agents
    for name, given in only.items():
        column = column_of(result, name)
        # A tuple is one value, since it may be an agent's name.
        is_many = isinstance(given, Iterable) and not isinstance(given, str | tuple)
        wanted = list(given) if is_many else [given]
        if column in result.cell_columns and isinstance(result, fr.Sweep):
            wanted = [label_of(result, column.removeprefix(LABEL), value) for value in wanted]
        known = dict.fromkeys(map(style.spelt, result.agents[column]))
        for value in wanted:
            if style.spelt(value) not in known:
                raise unknown(str(name), style.spelt(value), known)
        agents = agents[agents[column].map(style.spelt).isin(list(map(style.spelt, wanted)))]
    if agents.empty:
        raise fr.FreeridingError(f"No agent is left to draw by only={dict(only)}.")
    regret = result.regret.merge(agents[[*result.town_columns, "agent"]])
    return dataclasses.replace(result, agents=agents, regret=regret)


def told(only: Only, shown: list[str]) -> str:
    """A footnote on the part of a selection that the legend, with its columns, does not show."""
    hidden = [
        style.text(f"{name}={value}")
        for name, value in (only or {}).items()
        if name not in shown and LABEL + name not in shown
    ]
    return f"Only agents with {' and '.join(hidden)}." if hidden else ""

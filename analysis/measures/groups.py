"""Agents in groups: by role, one by one, by any other column of `agents`, or as a whole town."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding import checks
from freeriding.analysis.measures.cells import varied
from freeriding.results import carried
from freeriding.results.tables import VALUES

By = str | Sequence[str]
BLANK = "(blank)"  # the group of those who have no value, whom pandas would leave out
_PLACE = "town"  # a name for a passing column, which no group beside it can have


def checked(by: By, columns: Iterable[str]) -> list[str]:
    """The columns that `by` names, which must be among these or be "town"."""
    columns = list(columns)
    names = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    groups = [checks.in_any_case("grouping", name, [*columns, "town"]) for name in names]
    if not groups or ("town" in groups and len(groups) > 1):
        raise fr.FreeridingError('by takes one or more columns of agents, or "town" by itself.')
    if taken := carried.TAKEN.difference(carried.OWN).intersection(groups, columns):
        raise fr.FreeridingError(f"A summary has its own {min(taken)}, so rename that column.")
    return list(dict.fromkeys(groups))


def grouped(
    result: fr.Result, by: By, *, final: bool, totals: bool = True
) -> tuple[fr.Result, list[str]]:
    """The result with the groups' columns in its table of regret, and those columns.

    final: whether only the horizon is wanted, which spares work.
    totals: whether a whole town stands as one agent, whose values are the totals.
    """
    varied(result)
    towns = result.town_columns
    groups = checked(by, result.agents.columns.difference(towns, sort=False))
    if groups == ["agent"]:
        groups.append("role")
    if set(groups) <= {"agent", "role"}:
        return result, groups
    rows = result.regret[result.is_final] if final else result.regret
    if groups == ["town"]:
        if totals:
            values = [value for value in VALUES if value in rows]
            rows = rows.groupby([*towns, "rep", "t"], sort=False)[values].sum().reset_index()
        return dataclasses.replace(result, regret=rows.assign(town="total")), groups
    agents = result.agents.sort_values(groups, key=_sortable)
    agents = agents[list(dict.fromkeys([*towns, "agent", *groups]))].copy()
    for column in set(groups) - {"agent"}:
        agents[column] = _with_blanks(agents[column])
    agents[_PLACE] = range(len(agents))
    rows = rows.drop(columns="role") if "role" in groups else rows
    rows = rows.merge(agents, "left", on=[*towns, "agent"])
    # Towns keep their order, and within each the groups are put in theirs.
    town = rows.groupby(towns, sort=False).ngroup() if towns else np.zeros(len(rows))
    order = np.lexsort((rows.pop(_PLACE), town))
    return dataclasses.replace(result, regret=rows.iloc[order].dropna(subset=groups)), groups


def _sortable(column: pd.Series) -> pd.Series:
    return column.map(str, na_action="ignore") if column.dtype == object else column


def _with_blanks(column: pd.Series) -> pd.Series:
    if not column.hasnans:
        return column.astype(object) if column.dtype == "category" else column
    return column.astype(object).where(column.notna(), BLANK)


def counted(table: pd.DataFrame, result: fr.Result) -> pd.DataFrame:
    """`reps` has counted the units. Where those are instances, say so, and give each one's reps."""
    if result.instances:
        table.insert(table.columns.get_loc("reps"), "instances", table.reps)
        table["reps"] = result.manifest["reps"]
    return table

"""A sweep's paired differences, for the command line and the report alike."""

from typing import NamedTuple

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.groups import By, checked
from freeriding.analysis.measures.summary import compare


class Comparison(NamedTuple):
    """`labels` are the columns that name a row. Without a `table`, the title says why."""

    title: str
    table: pd.DataFrame | None
    labels: list[str]


def along_last(result: fr.Result, by: By = "role") -> Comparison | None:
    """Along the last parameter that is varied, if that has several values."""
    if not result.varied or result.agents[result.cell_columns[-1]].nunique() < 2:
        return None
    name, labels = result.varied[-1], [*result.cell_columns, *checked(by, result.agents)]
    try:
        table = compare(result, name, by=by)
    except fr.FreeridingError as error:
        return Comparison(f"There are no paired differences along {name}. {error}", None, [])
    if "agents" in table:
        table["agents"] = table.agents.map("{:g}".format)
        labels.append("agents")
    title = f"Paired differences at the horizon from {name}={table.baseline[0]}"
    return Comparison(title, table, labels)

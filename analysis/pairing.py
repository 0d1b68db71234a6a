"""Which agents to set against each other, when a role has other members in two towns."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

import freeriding as fr


def like_with_like(
    rows: pd.DataFrame, base: pd.DataFrame, results: Sequence[fr.Result]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two tables of regret, cut down to the agents that have the same role in both.

    Otherwise a change in who has a role would pass for a change in what the role pays. A role
    stays whole if it has moved to other agents who face the same arms, as from hubs to leaves.
    """
    keys = ["role", "agent", *rows.columns.intersection(["param_instance"])]
    members = [pd.MultiIndex.from_frame(table[keys].astype(str)) for table in (rows, base)]
    keep = [np.ones(len(table), bool) for table in (rows, base)]
    shared = members[0].isin(members[1]), members[1].isin(members[0])
    for role in sorted(set(rows.role) & set(base.role)):
        in_role = [(table.role == role).to_numpy() for table in (rows, base)]
        stays = [both[mine] for both, mine in zip(shared, in_role, strict=True)]
        only_resized = stays[0].all() or stays[1].all()
        if not only_resized and all(map(_has_one_taste, results)):
            continue
        if stays[0].any():
            for side in 0, 1:
                keep[side] &= shared[side] | ~in_role[side]
        else:
            warnings.warn(
                f"No agent has the role {role} on both sides, and tastes differ, so its difference "
                "is partly one between agents. Compare by='agent', or over instances.",
                fr.ScenarioWarning,
                stacklevel=2,
            )
    return rows[keep[0]], base[keep[1]]


def _has_one_taste(result: fr.Result) -> bool:
    arms = result.arms[result.arms.rep == result.arms.rep.min()]
    towns = [column for column in arms if column.startswith("param_")]
    return bool((arms.groupby([*towns, "arm"], sort=False)["mean"].nunique() == 1).all())

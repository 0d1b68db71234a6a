"""Which agents to set against each other, when a role has other members in two towns."""

import functools
import warnings

import numpy as np
import pandas as pd

import freeriding as fr


class Pairing:
    """Cuts two tables of regret down to the agents that have the same role in both.

    Otherwise a change in who has a role would pass for a change in what the role pays. A role
    stays whole if it has moved to other agents who face the same arms, as from hubs to leaves.
    """

    def __init__(self, *results: fr.Result) -> None:
        self.results = results

    @functools.cached_property
    def has_one_taste(self) -> bool:
        def is_one(result: fr.Result) -> bool:
            arms = result.arms[result.arms.rep == result.arms.rep.min()]
            means = arms.groupby([*result.town_columns, "arm"], sort=False)["mean"]
            return (means.nunique() == 1).all()

        return all(map(is_one, self.results))

    def like_with_like(
        self, rows: pd.DataFrame, base: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, float]]:
        """The two tables, and how many agents of a town each role keeps in the first."""
        (codes, members), (base_codes, base_members) = _members(rows), _members(base)
        kept, base_kept = _by_role(members), _by_role(base_members)
        for role in sorted(kept.keys() & base_kept.keys()):
            both = kept[role] & base_kept[role]
            only_resized = both in (kept[role], base_kept[role])
            if not only_resized and self.has_one_taste:
                continue
            if both:
                kept[role] = base_kept[role] = both
            else:
                warnings.warn(
                    f"No agent has the role {role} on both sides, and tastes differ, so its "
                    "difference is partly one between agents. Compare by='agent', or over "
                    "instances.",
                    fr.ScenarioWarning,
                    stacklevel=2,
                )
        towns = len({member[2:] for member in members})
        return (
            rows[np.array([member in kept[member[0]] for member in members])[codes]],
            base[np.array([member in base_kept[member[0]] for member in base_members])[base_codes]],
            {role: len(agents) / towns for role, agents in kept.items()},
        )


def _members(rows: pd.DataFrame) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Each row's place among the distinct roles, agents and instances, and those as text."""
    keys = ["role", "agent", *rows.columns.intersection(["param_instance"])]
    grouped = rows.groupby(keys, sort=False)
    return grouped.ngroup().to_numpy(), [tuple(map(str, key)) for key in grouped.size().index]


def _by_role(members: list[tuple[str, ...]]) -> dict[str, set[tuple[str, ...]]]:
    found: dict[str, set[tuple[str, ...]]] = {}
    for member in members:
        found.setdefault(member[0], set()).add(member)
    return found

"""What a sweep must say of its cells, for its numbers to be read rightly."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import freeriding as fr
from freeriding.analysis.experiments.grid import Cell


def changes_of_policy(cells: list[Cell], varied: list[str]) -> Iterator[str]:
    """A note for each parameter that also picks a role's kind of policy, as `tier` does."""
    casts = []
    for cell in cells:
        cast: dict[str, dict[Any, fr.Policy]] = defaultdict(dict)
        for agent in {id(agent): agent for agent in cell.scenario.agents.values()}.values():
            cast[agent.role][type(agent.policy), frozenset(agent.policy.needs)] = agent.policy
        casts.append(cast)
    for name in varied:
        # For each role, the cells that differ in this parameter alone
        lines: dict[Any, dict[Any, Any]] = defaultdict(dict)
        for cell, cast in zip(cells, casts, strict=True):
            others = tuple(label for other, label in cell.labels.items() if other != name)
            for role, policies in cast.items():
                lines[role, others][cell.labels[name]] = policies
        said = set()
        for (role, _), line in lines.items():
            shown = {label: " and ".join(map(repr, p.values())) for label, p in line.items()}
            named = all(text.startswith(str(label).split("(")[0]) for label, text in shown.items())
            if len(set(map(frozenset, line.values()))) > 1 and not named and role not in said:
                said.add(role)
                listed = "; ".join(f"{text} for {label}" for label, text in shown.items())
                yield (
                    f"The {role}'s policy changes with {name}, so a difference is that of both: "
                    f"{listed}."
                )


def warnings_of(cells: list[Cell]) -> list[str]:
    """That of the first cell to have one, and a count of the others."""
    doubtful = [cell for cell in cells if cell.scenario.warnings]
    if not doubtful:
        return []
    more = f" (and {len(doubtful) - 1:,} more with a warning)" if len(doubtful) > 1 else ""
    return [f"In {doubtful[0].name}{more}: {text}" for text in doubtful[0].scenario.warnings]

"""What a sweep must say of its cells, for its numbers to be read rightly."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import freeriding as fr
from freeriding.analysis.experiments.grid import Cell
from freeriding.errors import some
from freeriding.model.needs import needed_by

MOST_WARNINGS = 8


def changes_of_policy(cells: list[Cell], varied: list[str]) -> Iterator[str]:
    """A note for each parameter that also picks a role's kind of policy, as `tier` does."""
    casts = []
    for cell in cells:
        cast: dict[str, dict[Any, fr.Policy]] = defaultdict(dict)
        for agent in {id(agent): agent for agent in cell.scenario.agents.values()}.values():
            cast[agent.role][type(agent.policy), needed_by(agent.policy)] = agent.policy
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
                listed = "; ".join(
                    f"{text} for {some((k for k in shown if shown[k] == text), 5)}"
                    for text in dict.fromkeys(shown.values())
                )
                yield (
                    f"The {role}'s policy changes with {name}, so a difference is that of both: "
                    f"{listed}."
                )


def notes_of(cells: list[Cell], varied: list[str]) -> Iterator[str]:
    """The notes of each cell's first instance. One that not all cells have says where it holds."""
    firsts: dict[tuple[Any, ...], Cell] = {}
    for cell in cells:
        firsts.setdefault(tuple(cell.labels[name] for name in varied), cell)
    holders: dict[str, list[Cell]] = defaultdict(list)
    for cell in firsts.values():
        for note in dict.fromkeys(cell.scenario.notes):
            holders[note].append(cell)
    for note, (cell, *others) in holders.items():
        is_everywhere = all(note in each.scenario.notes for each in cells)
        yield note if is_everywhere else _in(cell, len(others), note)


def _in(cell: Cell, others: int, text: str) -> str:
    return f"In {cell.name}{f' (and {others:,} more)' if others else ''}: {text}"


def warnings_of(cells: list[Cell]) -> list[str]:
    """Each kind of warning once: that of the first cell to have it, and a count of the others."""
    kinds: dict[str, list[tuple[Cell, str]]] = defaultdict(list)
    for cell in cells:
        for text in cell.scenario.warnings:
            # Without its numbers and its list of names, a warning is the same in every cell.
            kinds[re.sub(r"[\d,]+", "", text.partition(":")[0])].append((cell, text))
    listed = itertools.islice(kinds.values(), MOST_WARNINGS)
    return [_in(cell, len(others), text) for (cell, text), *others in listed]


def values_that_agree(cells: list[Cell], varied: list[str], digests: list[str]) -> Iterator[str]:
    """Values of a parameter that gave the same numbers as each other, whatever the others were."""
    for name in varied:
        outcomes: dict[Any, list[str]] = defaultdict(list)
        for cell, digest in zip(cells, digests, strict=True):
            outcomes[cell.labels[name]].append(digest)
        alike: dict[tuple[str, ...], list[Any]] = defaultdict(list)
        for label, found in outcomes.items():
            alike[tuple(found)].append(label)
        if same := next((labels for labels in alike.values() if len(labels) > 1), None):
            yield (
                f"{name} had no effect between the values {some(same, 5)}: every agent's regret "
                "and reward are the same, to the last digit."
            )

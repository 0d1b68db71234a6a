"""A sweep's grid, made into towns."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import freeriding as fr
from freeriding.analysis.measures.cells import as_label, instance_seed
from freeriding.engines.ledger import Recording
from freeriding.introspection.fingerprint import fingerprint
from freeriding.introspection.reach import Reach
from freeriding.model.policy import is_stock
from freeriding.model.town import Town
from freeriding.provenance.parameters import recorded
from freeriding.results import tables
from freeriding.running.variant import naming

MOST_SNAPSHOTS = 8  # A function that defines its own classes makes new ones for every town.
MOST_CELLS = 100_000
AGENT_BYTES = 1000  # at the least, for an agent in a scenario


class Cell(NamedTuple):
    labels: dict[str, Any]
    given: dict[str, Any]  # the values as the grid had them, before they were parsed
    scenario: fr.Scenario
    town: Town
    seed: int

    @property
    def name(self) -> str:
        return name_of(self.labels)


def name_of(labels: Mapping[str, Any]) -> str:
    """What an error calls a cell. A plain run has no labels, and needs no name."""
    listed = ", ".join(f"{name}={label}" for name, label in labels.items())
    return listed and f"the cell {listed}"


def instances_of(make: Callable[..., fr.Scenario], taken: Iterable[str], count: Any) -> range:
    """The values of `instance`, which must not be among the parameters that are `taken`."""
    if "instance" not in make.parameters or "instance" in taken:  # type: ignore[attr-defined]
        raise fr.FreeridingError("instances needs a parameter `instance` that is left to it.")
    return range(fr.checks.whole("instances", count, least=1, most=MOST_CELLS))


class SharedState:
    """Refuses a scenario function that passes a parameter on through a global or a class.

    All the towns are made before any is played, so each would get the last one's value.
    """

    def __init__(self, count: int) -> None:
        self.count, self.made = count, 0
        self.snapshots: dict[frozenset[type], Reach] = {}

    def check(self, scenario: fr.Scenario) -> None:
        """Call it after each town is made. Looking is slow, so it looks ever more seldom."""
        self.made += 1
        is_due = self.made == self.count or self.made.bit_count() == 1
        for snapshot in self.snapshots.values() if is_due else ():
            if changed := snapshot.overwritten(fingerprint):
                raise fr.FreeridingError(
                    f"Making a town changes {changed[0]}, which the other towns read too, so all "
                    "would be played with the last value. Pass it to the policy or the arms as a "
                    "parameter."
                )
        parts = {id(agent.policy): agent.policy for agent in scenario.agents.values()}
        own = [part for part in (scenario.arms, *parts.values()) if not is_stock(part)]
        classes = frozenset(map(type, own))
        if own and classes not in self.snapshots and len(self.snapshots) < MOST_SNAPSHOTS:
            self.snapshots[classes] = Reach(copied=own)


def cells_of(
    make: Callable[..., fr.Scenario],
    grid: Any,
    fixed: dict[str, Any],
    instances: Any,
    seed: int,
    reps: int,
    recording: Recording,
) -> list[Cell]:
    """Every scenario is made first, so that a mistake in the last stops the sweep at once."""
    if not isinstance(grid, Mapping) or not (grid or instances):
        raise fr.FreeridingError("A sweep needs a parameter to vary, as {'delay': [0, 10]}.")
    axes = {name: _axis(name, values) for name, values in grid.items()}
    if instances is not None:
        axes["instance"] = _axis("instance", instances_of(make, [*axes, *fixed], instances))
    if (count := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise fr.FreeridingError(
            f"A sweep may have at most {MOST_CELLS:,} cells, counting instances."
        )
    if both := axes.keys() & fixed.keys():
        raise fr.FreeridingError(f"{min(both)} is both varied and fixed.")

    cells: list[Cell] = []
    sizes: list[int] = []
    shared = SharedState(count)
    for points in itertools.product(*axes.values()):
        point = dict(zip(axes, points, strict=True))
        given = {name: value.given for name, value in point.items()}
        with naming(name_of(given)):
            scenario = make(**fixed, **{name: value.value for name, value in point.items()})
            town = scenario.town()
            sizes.append(AGENT_BYTES * len(town.names) + reps * tables.size(town, recording))
        shared.check(scenario)
        if len(sizes) in (1, count):  # The first town stands for all until they are made.
            size = count * sum(sizes) / len(sizes)
            fr.checks.fits_in_memory("This sweep", size, "Use fewer cells, reps or checkpoints.")
        assert scenario.origin
        parsed = scenario.origin["parameters"]
        labels = {n: as_label(parsed[n] if v.label is None else v.label) for n, v in point.items()}
        own_seed = instance_seed(seed, labels["instance"]) if instances else seed
        cells.append(Cell(labels, given, scenario, town, own_seed))
    for name, axis in axes.items():
        if len({cell.labels[name] for cell in cells}) < len(axis):
            raise fr.FreeridingError(f"Two values of {name} read the same. Give each once.")
    return cells


class _Value(NamedTuple):
    label: Any  # None unless the grid has a mapping
    value: Any
    given: Any


def _axis(name: str, values: Any) -> list[_Value]:
    pairs: Iterable[tuple[Any, Any]] = ()
    if isinstance(values, Mapping):
        pairs = values.items()
    elif isinstance(values, Iterable) and not isinstance(values, str):
        pairs = ((None, value) for value in itertools.islice(values, MOST_CELLS + 1))
    if axis := [_Value(label, value, as_label(recorded(value))) for label, value in pairs]:
        return axis
    raise fr.FreeridingError(f"The values of {name} must be a list, not {values!r}.")

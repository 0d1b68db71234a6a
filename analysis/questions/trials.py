"""Many variants of a town, played on the same luck, and the answer that is made of them."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.cells import instance_seed
from freeriding.analysis.presentation.answers import write_files
from freeriding.checks import require
from freeriding.engines.ledger import Recording
from freeriding.model import network, typos
from freeriding.model.policy import is_stock
from freeriding.model.town import Town
from freeriding.provenance import literals
from freeriding.provenance.identity import identify
from freeriding.results.result import stamped
from freeriding.running.experiment import Options, experiment
from freeriding.running.runner import Runner
from freeriding.running.variant import Variant

Scenarios = fr.Scenario | Sequence[fr.Scenario]
Changes = Callable[[Town, int], dict[str, Any]]
"""For a town and its number among the units' towns: the keywords of a `Variant` of it."""
Tables = dict[str, pd.DataFrame]

ELSEWHERE = 2**31  # added to a seed, for choices that must not see the luck that judges them
FINAL_REGRET = Recording(checkpoints=(), regret_only=True)


class Trials:
    """Independent units to take intervals over.

    A unit is a replication of one town, or the mean of `reps` replications of each of several.
    """

    runner: Runner

    def __init__(self, scenarios: Scenarios, reps: int, seed: int) -> None:
        self.scenarios: list[Any] = (
            list(scenarios) if isinstance(scenarios, Iterable) else [scenarios]
        )
        if not self.scenarios or not all(isinstance(s, fr.Scenario) for s in self.scenarios):
            raise fr.FreeridingError("This takes a Scenario, or a list of instances of one.")
        self.names = sorted(self.scenarios[0].agents, key=str)
        if any(scenario.agents.keys() != set(self.names) for scenario in self.scenarios):
            raise fr.FreeridingError("The instances must all have the same agents.")
        self.reps, self.seed = fr.checks.whole("reps", reps, least=1), fr.checks.whole("seed", seed)
        self.asked = {"reps": self.reps, "seed": self.seed}
        self.originals = self.towns = [scenario.town() for scenario in self.scenarios]
        self.pooled = len(self.towns) > 1
        self.warnings: list[str] = []

    def split(self, blocks: int) -> None:
        """Make one town's replications into this many units, each with a variant of its own."""
        if not self.pooled:
            self.towns = self.towns * min(blocks, self.reps)
            self.reps, self.pooled = math.ceil(self.reps / len(self.towns)), True

    def warn(self, *, recasts: bool = False) -> None:
        """Issue the given town's warnings. Its variants cut edges on purpose, so theirs are not.

        recasts: whether the question makes agents listen or explore. If none does so yet, what has
            no effect in the town as it is may well have one then.
        """
        is_deaf = not self.originals[0].needs.any()
        idle = "no effect" if is_deaf else "no effect, since nobody explores"
        given = self.scenarios[0].warnings
        self.warnings = [text for text in given if not (recasts and idle in text)]
        for text in self.warnings:
            warnings.warn(text, fr.ScenarioWarning, stacklevel=4)

    def answer(
        self,
        question: str,
        arguments: Mapping[str, Any],
        work: Callable[[], tuple[Tables, dict[str, Any]]],
        options: Options,
        policies: Sequence[fr.Policy] = (),
        takers: Callable[[Town], Any] = lambda town: range(len(town.names)),
    ) -> fr.Answer:
        """Do the work, which gives tables and more keys for their manifest, or find it in `out`.

        policies: those that the work will try, beside the scenario's own.
        takers: the numbers of the agents that may be given them.
        """
        level = fr.checks.level(arguments["level"])
        arguments = {**self.asked, **arguments, "level": level}
        typos.check(policies)
        manifest = {
            "question": question,
            "arguments": {name: _text(value) for name, value in arguments.items()},
            "scenarios": [scenario.origin for scenario in self.scenarios],
            "notes": list(self.scenarios[0].notes),
            "warnings": self.warnings,
            "unit": self.scenarios[0].unit,
            "horizon": self.scenarios[0].horizon,
            "level": level,
            **self.asked,
        }

        def answered(runner: Runner) -> fr.Answer:
            self.runner = runner
            try:
                tables, more = work()
            finally:
                del self.runner  # A game outlives the call, and must not hold on to a cluster.
            return fr.Answer(tables, stamped(manifest | more))

        def tried() -> Iterator[Town]:
            """Each town with each of the user's policies, and with edges that show everything."""
            for town, policy in itertools.product(self.originals, policies):
                if not is_stock(policy):
                    edges = town.graph.edges.copy()
                    edges["sees"] = network.bits("all")
                    yield town.recast(dict.fromkeys(takers(town), policy), {}, edges)

        settings = {"the question": question, **arguments, "the policies to try": list(policies)}
        return experiment(
            answered,
            lambda: identify(settings, self.scenarios, self.originals, tried()),
            options,
            write_files,
        )

    def plan(self, variants: int, about: str = "", *, longer: int = 0, more: float = 0) -> None:
        """Say how many variants of each town will be run.

        longer: how many of them have four times the replications. more: other work to come.
        """
        work = sum(town.work for town in self.towns) * self.reps * (variants + 3 * longer)
        self.runner.expect(work + more, variants * len(self.towns), about)

    def play(
        self, variants: Sequence[Changes], *, elsewhere: bool = False, reps: int | None = None
    ) -> Iterator[np.ndarray]:
        """For each town and then each variant, the final regret by unit and agent."""
        seed = self.seed + ELSEWHERE * elsewhere
        batch = (
            Variant(
                town,
                instance_seed(seed, u) if self.pooled else seed,
                range(reps or self.reps),
                **changes(town, u),
            )
            for u, town in enumerate(self.towns)
            for changes in variants
        )
        for regret in final_regrets(self.runner, batch):
            yield regret.mean(axis=0, keepdims=True) if self.pooled else regret

    def regrets(self, variants: Sequence[Changes], **how: Any) -> np.ndarray:
        """Final regret by variant, unit and agent in name order."""
        units = len(self.towns) if self.pooled else how.get("reps") or self.reps
        size = 24 * len(variants) * units * len(self.names)
        fr.checks.fits_in_memory("This question", size, "Use fewer agents, reps or instances.")
        found = list(self.play(variants, **how))
        return np.array([np.concatenate(found[v :: len(variants)]) for v in range(len(variants))])

    @property
    def roles(self) -> np.ndarray:
        """By town and agent, since instances may give the roles to other agents."""
        return np.array([town.roles for town in self.towns])

    def has(self, role: str) -> bool:
        return bool((self.roles == role).any(axis=1).all())

    def mean_of(self, role: str, values: np.ndarray) -> np.ndarray:
        """Over the last axis, the agents that have the role in that unit's own town."""
        return values.mean(axis=-1, where=self.roles == role)


def final_regrets(runner: Runner, variants: Iterable[Variant]) -> Iterator[np.ndarray]:
    """Each variant's, by replication and agent."""
    for totals in runner.play(variants, FINAL_REGRET):
        # The last bit of a mean depends on the order of the items in memory.
        yield np.ascontiguousarray(totals["regret"][:, :, -1])


def own_copies(name: str, policies: Any) -> list[fr.Policy]:
    """One policy or several, as a list of copies that later changes to them do not reach."""
    listed = list(policies) if isinstance(policies, Iterable) else [policies]
    for policy in listed:
        require(f"A policy in {name}", policy, fr.Policy, "fr.UCB()")
    return list(map(fr.independent, listed))


def _text(value: Any) -> str | None:
    try:
        return literals.write(value)
    except ValueError:
        return None

"""What `run` and `sweep` print of a result."""

import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import freeriding as fr
from freeriding.cli import output

MOST_PHASES = 10  # that get a table


class Asked(NamedTuple):
    """The options that choose what to print. Of them, only `checkpoints` changes what is saved."""

    by: list[str]
    checkpoints: list[int] | None
    quantiles: list[float]
    above: list[float]

    @classmethod
    def read(cls, *given: list[str] | None) -> "Asked":
        """Each option may be repeated, and may list several values with commas."""
        from freeriding.provenance.parameters import convert

        by, checkpoints, quantiles, above = (",".join(texts or ()) for texts in given)
        chances = convert("--quantiles", quantiles, list[float], {})
        return cls(
            [name.strip() for name in (by or "role").split(",")],
            convert("--checkpoints", checkpoints, list[int], {}) or None,
            [fr.checks.number("--quantiles", each, least=0, most=1) for each in chances],
            convert("--above", above, list[float], {}),
        )

    def suited_to(self, scenario: "fr.Scenario") -> "Asked":
        """With the checkpoint that its headline needs. A mistyped column is refused now."""
        from freeriding.analysis.measures import groups
        from freeriding.analysis.presentation.brief import usual_end
        from freeriding.results import carried

        if self.by != ["role"]:
            groups.checked(self.by, [*carried.OWN, *carried.columns([scenario.town()])])
        if self.checkpoints and scenario.headline == "consensus":
            return self._replace(checkpoints=self.checkpoints + usual_end(scenario.horizon))
        return self


def show(result: "fr.Result", asked: Asked, when: str) -> None:
    """Mean regret, and any other measure that was asked for. `when` ends the title."""
    from freeriding.analysis.measures import phases
    from freeriding.analysis.measures.groups import grouped
    from freeriding.analysis.presentation import answers, brief

    regrouped, groups = grouped(result, asked.by, final=True)
    output.say("\n".join(["", *brief.headline(result), brief.meaning(result.manifest)]))
    how: dict[str, Any] = {"by": asked.by, "t": "all" if asked.checkpoints else None}
    table, counts = fr.analysis.summary(result, **how), []
    if not isinstance(result, fr.Sweep) and not {"agent", "town"} & set(groups):
        sizes = regrouped.regret.query("rep == 0").groupby(groups, sort=False).agent.nunique()
        table = table.merge(sizes.rename("agents").reset_index(), "left", on=groups)
        counts = ["agents"]
    labels = [*result.cell_columns, *groups, *(["t"] if asked.checkpoints else [])]
    whose, one = (
        ("of the whole town", "the town") if "town" in groups else ("per agent", "an agent")
    )
    output.estimates(f"Regret {whose} {when}", table, labels + counts)
    if 0 < len(phases.changes(result.arms)) < MOST_PHASES and phases.has_common_phases(result):
        title = f"Regret {whose} within each phase, by its first round"
        found = fr.analysis.by_phase(result, by=asked.by)
        output.estimates(title, found, [*result.cell_columns, *groups, "phase"])
    if asked.quantiles:
        found = fr.analysis.quantiles(result, asked.quantiles, **how)
        title = f"The regret that {one} stays below, with the chance q"
        output.show([answers.estimates(title, found, [*labels, "q"], "quantile")])
        if (found.high == math.inf).any():
            output.say("An end of inf takes more replications to place. Give a higher --reps.")
    if asked.above:
        found = fr.analysis.chance_above(result, asked.above, **how)
        title = f"The chance that {one}'s regret is above a bound"
        output.show([answers.estimates(title, found, [*labels, "bound"], "chance")])


def show_differences(result: "fr.Result", asked: Asked) -> None:
    from freeriding.analysis.presentation import comparison

    if found := comparison.along_last(result, asked.by):
        if found.table is None:
            output.say(f"\n{found.title}")
        else:
            output.estimates(found.title, found.table, found.labels)


def conclude(name: str, settings: Sequence[str], result: "fr.Result", folder: Path) -> None:
    """Who paid, and commands for the same town that can be pasted."""
    from freeriding.analysis.presentation import brief
    from freeriding.cli.explorer.draft import MOST_AGENTS
    from freeriding.results.result import LABEL

    town = [name, *(word for setting in settings for word in ("--set", setting))]
    steps = {"this result as a page": ["report", str(folder)]}
    if not isinstance(result, fr.Sweep) and result.agents.observes.any():
        steps["what each agent gives and receives"] = ["burden", *town]
    if not isinstance(result, fr.Sweep) and len(result.agents) <= MOST_AGENTS:
        steps["a page on which to change the town"] = ["explore", *town]
    steps["what else there is to set or vary"] = ["describe", name]
    output.say("\n" + "\n".join(brief.who_paid(result)))
    parameters = result.manifest["scenario"]["parameters"]
    if "instance" in parameters and f"{LABEL}instance" not in result.agents:
        output.say(
            "The intervals hold for the one town that was drawn. Where tastes, graph or riders are "
            "random, towns differ far more: average over them with sweep --instances 20."
        )
    output.say("\nTry next:")
    for purpose, words in steps.items():
        output.say(f"  for {purpose}: freeriding {shlex.join(words)}")
    pictures = ", ".join(sorted(file.name for file in folder.glob("*.png")))
    output.say(f"\nSaved the tables and plots ({pictures}) in {folder}")

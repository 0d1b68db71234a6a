"""An answer in words, small tables and plots, for the command line and the report alike."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.intervals import figure, in_words, plain
from freeriding.analysis.presentation import advice, brief, plots
from freeriding.analysis.presentation.export import write_csv
from freeriding.analysis.presentation.plots.style import Axes
from freeriding.results.result import LABEL


class Grid(NamedTuple):
    """A table whose cells are ready to be shown."""

    title: str
    header: list[str]
    rows: list[tuple[object, ...]]


Parts = Iterator[Grid | str]

# The tables' codes for whether a profile is an equilibrium, as an answer to SWITCH
SWITCH = "would anyone switch?"
VERDICTS = {
    "yes": "nobody would",
    "no": "somebody would",
    "undecided": "too close to call",
    "not checked": "not every switch was tried",
    "imposed": "a rule forbids it",
    "just": "explorers break even",
}


def spelt_out(table: pd.DataFrame) -> pd.DataFrame:
    """A game's table, with its verdicts in words under the heading SWITCH."""
    return table.assign(**{SWITCH: table.equilibrium.map(VERDICTS)})


def estimates(
    title: str, table: pd.DataFrame, labels: Sequence[str], name: str = "mean", level: float = 0.95
) -> Grid:
    """A table's means and intervals, after the columns that label them."""
    names = table[list(labels)].astype(object).to_numpy()
    rows = [(*label, *words) for label, words in zip(names, in_words(table, name), strict=True)]
    header = [*(label.removeprefix(LABEL) for label in labels), name, f"{level * 100:g}% interval"]
    return Grid(title, header, rows)


def parts(answer: fr.Answer) -> list[Grid | str]:
    """What there is to say, in order."""
    return list(_SAYINGS[fr.checks.one_of("question", answer.question, _SAYINGS)](answer))


def pictures(answer: fr.Answer) -> Iterator[tuple[str, str, Axes]]:
    """Each plot's file name, caption and axes."""
    if "advice" in answer.tables:
        caption = "The town, with the advice marked." if len(answer.advice) else "The town."
        yield "advice", caption, plots.plot_advice(answer)
    if "lorenz" in answer.tables:
        yield "lorenz", "The lower the curve sags, the more a few pay.", plots.plot_lorenz(answer)
    if "contributions" in answer.tables:
        ax = plots.plot_contributions(answer)
        yield "contributions", "What watching saves each agent, and saves its watchers.", ax
    if "payoffs" in answer.tables:
        yield "game", "What each choice costs, as more agents explore.", plots.plot_game(answer)


def write_files(answer: fr.Answer, folder: Path) -> None:
    """What an answer's folder holds beside its Parquet files: CSV files and plots."""
    write_csv(answer.tables, folder)
    for name, _, ax in pictures(answer):
        plots.save_plot(ax, folder / f"{name}.png")


def _estimates(answer: fr.Answer, title: str, table: pd.DataFrame, *columns: str) -> Grid:
    """The last column is the estimate, and those before it that the table has are its labels."""
    labels = [column for column in columns[:-1] if column in table]
    return estimates(title, table, labels, columns[-1], answer.manifest["level"])


def _figure(answer: fr.Answer, what: str, table: pd.DataFrame, name: str) -> str:
    return f"{what}: {figure(table, name, answer.manifest['level'])}"


def _burden(answer: fr.Answer) -> Parts:
    if "burden" in answer.tables:
        columns = ["pull_share", "regret_share", "exploration_share"]
        shares = answer.burden.groupby("role")[columns].sum()
        which = " (the first instance)" * (len(answer.manifest["scenarios"]) > 1)
        yield Grid(
            f"Shares of the whole town's{which}",
            ["role", "pulls", "regret", "exploratory pulls"],
            [(role, *(f"{share:.1%}" for share in row)) for role, *row in shares.itertuples()],
        )
    if len(answer.roles):
        yield _estimates(answer, "Regret saved, per agent", answer.roles, "role", "measure", "mean")
        yield (
            "received is what watching saves an agent, given is what being watched saves the "
            "others, and net_ride is the first less the second."
        )
        if "gain" in set(answer.roles.measure):
            yield "gain is what an agent saves against the best of the policies that learn alone."
    if "gini" in answer.tables:
        yield _figure(
            answer, f"Gini coefficient of regret, {brief.GINI_SCALE}", answer.gini, "gini"
        )
    for name, what in (
        ("unfairness", "Unfairness, from 0 (all give as they get) to 1"),
        ("free_ride", "The free ride, in regret over the whole town"),
        ("free_ride_share", "As a share of the regret if nobody observed"),
    ):
        yield _figure(answer, what, answer.unfairness, name)


def _game(answer: fr.Answer) -> Parts:
    if policies := answer.manifest.get("policies"):
        yield f"Each player that explores plays {policies[0]}, and each that rides {policies[1]}."
    columns = "explorers", "who", SWITCH, "total"
    title = "Total regret in equilibrium, where each has chosen for itself"
    yield _estimates(answer, title, spelt_out(answer.equilibria), *columns)
    title = "Total regret at the social optimum, which is best for the town"
    yield _estimates(answer, title, spelt_out(answer.optimum), *columns)
    if answer.price_of_anarchy.empty:
        yield "No profile that was run is a pure equilibrium."
    else:
        yield _figure(answer, "Price of anarchy", answer.price_of_anarchy, "price_of_anarchy")
        used = answer.price_of_anarchy.iloc[0]
        count = f"{used.explorers} explorer{'s' * int(used.explorers != 1)}"
        which = f"{count} ({used.who})" if "who" in used and used.explorers else count
        yield (
            f"That is {plain(used.total)} over the optimum's {plain(used.optimum_total)}, for "
            f"the equilibrium with {which}."
        )
        if (answer.equilibria.total > used.total).any():
            yield "The costlier ones are left out, since on the means a player would switch."
    if blind := answer.manifest.get("without_edges"):
        yield (
            f"These players observe nobody, so for them riding is going alone: {blind}. To let "
            "every player watch the rest, use the complete graph."
        )
    if not answer.manifest["complete"]:
        yield "Profiles were searched, so a worse equilibrium or a better optimum may exist."
    if (table := answer.tables.get("remedies")) is not None:
        gini = [f"{r.gini:.2f} ({r.gini_low:.2f} to {r.gini_high:.2f})" for r in table.itertuples()]
        columns = "remedy", "explorers", SWITCH, "Gini"
        title = "Total regret under each remedy"
        level = answer.manifest.get("remedies_level", answer.manifest["level"])
        answer = fr.Answer(answer.tables, answer.manifest | {"level": level})
        yield _estimates(answer, title, spelt_out(table).assign(Gini=gini), *columns, "total")
        yield _figure(answer, "The payment to each explorer", table.tail(1), "payment")


def _advice(answer: fr.Answer) -> Parts:
    yield from advice.sentences(answer)
    steps = answer.advice.assign(change=answer.manifest["steps"])
    if len(steps):
        yield _estimates(
            answer, "Regret saved so far, on fresh seeds", steps, "step", "change", "saved"
        )
    if len(rules := answer.rules):
        rules = rules[rules.step.isin([len(steps), rules.step.max()])].assign(steps=rules.step)
        yield _estimates(answer, "Regret saved by rules of thumb", rules, "steps", "rule", "saved")


def _subscriptions(answer: fr.Answer) -> Parts:
    title = f"Clicks gained over {answer.manifest['horizon']:,} rounds, against no subscription"
    yield _estimates(answer, title, answer.value, "tier", "policy", "worth")
    yield f"With none, it loses {plain(answer.value.clicks_lost[0])} clicks."
    yield "Every tier is valued by its best policy, whatever tier and subscriber are set to."
    yield from _roster_overruled(answer)


def _reviews(answer: fr.Answer) -> Parts:
    title = "Stars lost per diner, against full reviews"
    yield _estimates(answer, title, answer.value, "role", "site", "policy", "cost")
    yield "Every site is valued by its best policy, whatever site and rider are set to."
    yield from _roster_overruled(answer)


def _roster_overruled(answer: fr.Answer) -> Parts:
    if any(note.startswith("The roster") and "policy" in note for note in answer.notes):
        yield "That policy also takes the place of those that the roster or the nodes give."


def _paper(answer: fr.Answer) -> Parts:
    references = answer.references
    yield (
        f"{references.agrees.sum()} of {len(references)} reference values are met within four "
        "combined standard errors."
    )
    for row in references[~references.agrees].itertuples():
        yield (
            f"FAILED: {row.setting}, T = {row.t:,}: {row.measured:.5g} ± {row.se:.2g}, "
            f"against {row.reference:g} ± {row.reference_se:g}"
        )
    yield "A simulation supports a theorem on the instances tried; it does not prove it."


_SAYINGS: dict[str, Callable[[fr.Answer], Parts]] = {
    "burden": _burden,
    "game": _game,
    "advice": _advice,
    "subscriptions": _subscriptions,
    "reviews": _reviews,
    "paper": _paper,
}

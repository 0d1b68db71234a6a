"""Impressions and clicks by niche and segment, from an ad platform's export."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import freeriding as fr

CAMPAIGN = "campaign", "campaign name", "campaigns"
AD_GROUP = "ad group", "ad group name", "ad set", "ad set name"
# In each of these lists, the first group of names that a report has is the one that is used.
NICHES = [
    ("niche", "interest", "placement", "keyword", "search keyword", "topic", "site"),
    AD_GROUP,
    CAMPAIGN,
    ("keyword text", "targeting"),
    ("ad name", "ad", "ad title", "advertised asin"),
    ("search term", "customer search term", "search query"),
]
IMPRESSIONS = [("impressions", "impr")]
CLICKS = [("clicks",), ("link clicks", "inline link clicks"), ("clicks (all)",), ("interactions",)]

SEGMENT = "segment", "audience", "audience segment"
DEMOGRAPHICS = "age", "age range", "age group", "gender"
# A pivoted report writes All under one of these, in a row that sums the rows below it.
BREAKDOWNS = "day", "date", "week", "month", "platform", "device", "country", "region"
LABELS = [*itertools.chain(*NICHES), *SEGMENT, *DEMOGRAPHICS, *BREAKDOWNS]
BLANKS = "", "-", "--"


def read(
    path: Path,
    *,
    niche: Sequence[str] | None,
    segment: Sequence[str] | None,
    impressions: str | None,
    clicks: str | None,
    encoding: str | None,
    skip_bad_rows: bool,
) -> tuple[pd.DataFrame, str]:
    """The rows that count, as niche, segment, shown and clicked; and a note on the reading."""
    chosen = [name for name in (impressions, clicks, *(niche or ()), *(segment or ())) if name]
    known = [*LABELS, *itertools.chain(*IMPRESSIONS, *CLICKS), *chosen]
    table = fr.Table(path, known, encoding=encoding, skip_bad_rows=skip_bad_rows)
    of_niche, of_segment = _label_columns(table, niche, segment)
    shown = table.column("impressions_column", _first(table, IMPRESSIONS), impressions)
    clicked = table.column("clicks_column", _first(table, CLICKS), clicks)

    counts = table.numbers([shown, clicked], whole=True).set_axis(["shown", "clicked"], axis=1)
    # Some platforms leave a zero blank. One that writes its zeros means something else by a blank.
    zeros = table.text(clicked).isin(BLANKS) & (counts.shown > 0) & (counts.clicked != 0).all()
    counts.loc[zeros, "clicked"] = 0
    used = [*of_niche, *of_segment]
    labels = pd.DataFrame({name: table.text(name) for name in (*used, *table.matching(LABELS))})
    for name in of_segment:
        folded = labels[name].str.casefold()
        labels[name] = folded if folded.nunique() < labels[name].nunique() else labels[name]

    keep = ~_totals(path, labels, used, counts)
    table.omitted.add("are totals", (~keep).sum())
    for reason, rows in {
        "have a blank": labels[used].isin(BLANKS).any(axis=1) | counts.isna().any(axis=1),
        "have no impressions": (counts == 0).all(axis=1),
    }.items():
        table.omitted.add(reason, (keep & rows).sum())
        keep &= ~rows
    counts = counts.assign(
        niche=_joined(labels[of_niche]),
        segment=_joined(labels[of_segment]) if of_segment else "all",
    )
    counts = _possible(counts[keep], table)
    if not counts.clicked.sum():
        raise fr.FreeridingError(f"No clicks are left in {path}. {table.omitted}")
    return counts, (
        f"Read {counts.shown.sum():,.0f} impressions ({shown}) and {counts.clicked.sum():,.0f} "
        f"clicks ({clicked}) from {path.name} ({table.form}), in {counts.niche.nunique():,} niches "
        f"({' + '.join(of_niche)}) and {counts.segment.nunique():,} segments "
        f"({' + '.join(of_segment) or 'no column'}). "
        + table.account([*used, shown, clicked], counts.niche.unique())
        + (f" Took {zeros.sum():,} blank counts of clicks as 0." if zeros.any() else "")
    )


def _first(table: fr.Table, groups: Sequence[Sequence[str]]) -> Sequence[str]:
    return next(filter(table.matching, groups), ())


def _label_columns(
    table: fr.Table, niche: Sequence[str] | None, segment: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    if niche:
        of_niche = [table.column("niche", (), name) for name in niche]
    else:
        usual = _first(table, NICHES)
        of_niche = [table.column("niche", usual)]
        if usual is AD_GROUP:  # each campaign may have its own "Ad group 1"
            of_niche = table.matching(CAMPAIGN)[:1] + of_niche
    if segment is None:
        named = table.matching(SEGMENT)
        segment = [table.column("segment", SEGMENT)] if named else table.matching(DEMOGRAPHICS)
    of_segment = sorted((table.column("segment", (), name) for name in segment), key=str.casefold)
    if both := set(of_niche) & set(of_segment):
        raise fr.FreeridingError(f"{min(both)} cannot be both the niche and the segment.")
    return of_niche, of_segment


def _joined(columns: pd.DataFrame) -> pd.Series:
    return columns.iloc[:, 0].str.cat(columns.iloc[:, 1:], sep=" / ")


def _totals(path: Path, labels: pd.DataFrame, used: list[str], counts: pd.DataFrame) -> pd.Series:
    """Rows that say that they are totals, or that hint at it and add up."""

    def rows_with(pattern: str, columns: Sequence[str]) -> pd.Series:
        texts = pd.Series(pd.unique(labels[columns].to_numpy().ravel()), dtype=object)
        return labels[columns].isin(set(texts[texts.str.contains(pattern)])).any(axis=1)

    total = rows_with(r"(?i)^(?:grand |sub)?totals?(?::.*)?$", used)
    hinted = rows_with(r"(?i)\b(?:totals?|all|sum)\b", used)
    hinted |= rows_with(r"(?i)^(?:all|total)$", list(labels))
    detail, claims = labels[~hinted], counts[hinted & ~total]
    total[claims.index] = (claims == counts[~hinted].sum()).all(axis=1) & (len(detail) > 0)
    # "Shoes Total" sums the rows of Shoes, and "All" those that match it in the other columns.
    stems = labels.loc[claims.index].replace(r"(?i) total$", "", regex=True)
    shared = stems.isin({name: detail[name].unique() for name in labels})
    for _, alike in shared[shared.any(axis=1)].groupby(list(labels)):
        columns = list(labels.columns[alike.iloc[0]])
        sums = counts[~hinted].groupby([detail[name] for name in columns]).sum()
        found = stems.loc[alike.index, columns].join(sums.set_axis([0, 1], axis=1), on=columns)
        total[alike.index] |= (found[[0, 1]].to_numpy() == claims.loc[alike.index]).all(axis=1)

    rest = counts[~total & ~labels[used].isin(BLANKS).any(axis=1)]
    sums_the_rest = (2 * rest == rest.sum()).all(axis=1) & (rest.shown > 0)
    if len(rest) > 3 and sums_the_rest.any():
        raise fr.FreeridingError(
            f"{path}, line {sums_the_rest.idxmax()}: it sums all other rows. If it is a total, "
            "remove it."
        )
    return total


def _possible(counts: pd.DataFrame, table: fr.Table) -> pd.DataFrame:
    """One row may have more clicks than impressions, since a click can come on a later day."""
    negative = (counts[["shown", "clicked"]] < 0).any(axis=1)
    if negative.any():
        table.omitted.bad(negative.idxmax(), "a count cannot be negative.", negative.sum())
        counts = counts[~negative]
    for label in "niche", "segment":
        sums = counts.groupby(label)[["shown", "clicked"]].transform("sum")
        bad = sums.clicked > sums.shown if label == "niche" else sums.shown == 0
        if bad.any():
            line = bad.idxmax()
            problem = (
                f"in all, the {label} {counts.at[line, label]!r} has {sums.clicked[line]:,.0f} "
                f"clicks on {sums.shown[line]:,.0f} impressions."
            )
            table.omitted.bad(line, problem, bad.sum())
            counts = counts[~bad]
    return counts

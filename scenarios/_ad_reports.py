"""Impressions and clicks by niche and segment, from an ad platform's export."""

import itertools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

import freeriding as fr
from freeriding.scenarios._remembered import remembered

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
BREAKDOWNS = [
    *("day", "date", "week", "month", "country", "region", "network", "platform"),
    *("device", "impression device", "device platform"),
]
LABELS = [*itertools.chain(*NICHES), *SEGMENT, *DEMOGRAPHICS, *BREAKDOWNS]
BLANKS = "", "-", "--"
_EVERYTHING = r"(?i)^(?:all(?: campaigns| ad groups| ad sets| keywords)?|total|--)$"
_LIKE_A_TOTAL = r"(?i)\b(?:totals?|average)\b"


@remembered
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
    shown = table.column("impressions_column", table.first(IMPRESSIONS), impressions)
    clicked = table.column("clicks_column", table.first(CLICKS), clicks)

    used = [*of_niche, *of_segment]
    table.check_names(used)
    counts = table.numbers([shown, clicked], whole=True).set_axis(["shown", "clicked"], axis=1)
    # Some platforms leave a zero blank. One that writes its zeros means something else by a blank.
    zeros = table.text(clicked).isin(BLANKS) & (counts.shown > 0) & (counts.clicked != 0).all()
    counts.loc[zeros, "clicked"] = 0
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
    odd = [name for name in counts.niche.unique() if re.search(_LIKE_A_TOTAL, name)]
    return counts, (
        f"Read {counts.shown.sum():,.0f} impressions ({shown}) and {counts.clicked.sum():,.0f} "
        f"clicks ({clicked}) from {path.name} ({table.form}), in {counts.niche.nunique():,} niches "
        f"({' + '.join(of_niche)}) and {counts.segment.nunique():,} segments "
        f"({' + '.join(of_segment) or 'no column'}). "
        + table.account([*used, shown, clicked], counts.niche.unique())
        + (f" Took these as niches, not totals: {', '.join(odd[:5])}." if odd else "")
        + (f" Took {zeros.sum():,} blank counts of clicks as 0." if zeros.any() else "")
    )


def _label_columns(
    table: "fr.Table", niche: Sequence[str] | None, segment: Sequence[str] | None
) -> tuple[list[str], list[str]]:
    if niche:
        of_niche = [table.column("niche", (), name) for name in niche]
    else:
        usual = table.first(NICHES)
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
    worded = rows_with(_LIKE_A_TOTAL, used)
    loose = worded | rows_with(r"(?i:\b(?:all|sum)\b)|^NA$", used)
    # A column that says All in every row marks none of them as a sum.
    varied = [name for name in labels if name in used or labels[name].nunique() > 1]
    partial = rows_with(_EVERYTHING, varied) | rows_with(r"(?i) total$", used)
    hinted = loose | partial
    labelled = ~labels[used].isin(BLANKS).any(axis=1)
    detail = labelled & ~hinted
    if detail.sum() > 1:
        grand = hinted & (counts == counts[detail].sum()).all(axis=1)
        # What the grand total does not include is no niche.
        total |= grand | (worded & grand.any())
    # A niche that has only rows of All sums no other niche, even one with the same counts.
    has_detail = _known(labels[used], labels.loc[~partial, used]).all(axis=1)
    total |= _subtotals(labels[varied], counts, partial & (loose | has_detail), ~partial & ~total)
    if len(used) > 1:  # Beside another label, even "All audiences" can be checked by its sum.
        total |= _subtotals(labels[used], counts, loose, ~loose & ~total)

    rest = counts[labelled & ~total]
    equals = (2 * rest == rest.sum()).all(axis=1) & (rest.shown > 0)
    exceeds = (2 * rest >= rest.sum()).all(axis=1) & worded[rest.index]
    if len(rest) > 3 and (equals | exceeds).any():
        raise fr.FreeridingError(
            f"{path}, line {(equals | exceeds).idxmax()}: it sums all other rows, or more. If it "
            "is a total, remove it; if not, rename it or split it in two."
        )
    return total


def _subtotals(
    labels: pd.DataFrame, counts: pd.DataFrame, claimed: pd.Series, detail: pd.Series
) -> pd.Series:
    """Which claimed rows are the sum of the detailed rows that have the same labels.

    "Shoes Total" sums the rows of Shoes. A label that no detailed row has, as All, matches any.
    """
    claims = labels[claimed].replace(r"(?i) total$", "", regex=True)
    is_known = _known(claims, labels[detail])
    is_sum = pd.Series(False, labels.index)
    for _, rows in is_known.groupby(list(labels)):
        keys = list(labels.columns[rows.iloc[0]])
        if keys:
            sums = counts[detail].groupby([labels.loc[detail, key] for key in keys]).sum()
            expected = sums.reindex(claims.loc[rows.index].set_index(keys).index).to_numpy()
        else:
            expected = counts[detail].sum().to_numpy()
        is_sum[rows.index] = (counts.loc[rows.index] == expected).all(axis=1)
    return is_sum


def _known(labels: pd.DataFrame, among: pd.DataFrame) -> pd.DataFrame:
    """Which labels occur in the same column of the other table."""
    return labels.isin({name: among[name].unique() for name in labels})


def _possible(counts: pd.DataFrame, table: fr.Table) -> pd.DataFrame:
    """One row may have more clicks than impressions, since a click can come on a later day."""
    negative = (counts[["shown", "clicked"]] < 0).any(axis=1)
    if negative.any():
        table.omitted.bad(negative.idxmax(), "a count cannot be negative.", negative.sum())
        counts = counts[~negative]
    counts = _without(counts, table, "niche", lambda sums: sums.clicked > sums.shown)
    return _without(counts, table, "segment", lambda sums: sums.shown == 0)


def _without(
    counts: pd.DataFrame, table: fr.Table, label: str, is_bad: Callable[[pd.DataFrame], pd.Series]
) -> pd.DataFrame:
    """The rows of a niche or a segment are bad together, if their sums are."""
    sums = counts.groupby(label)[["shown", "clicked"]].transform("sum")
    if (bad := is_bad(sums)).any():
        line = bad.idxmax()
        problem = (
            f"in all, the {label} {counts.at[line, label]!r} has {sums.clicked[line]:,.0f} clicks "
            f"on {sums.shown[line]:,.0f} impressions."
        )
        table.omitted.bad(line, problem, bad.sum())
    return counts[~bad]

"""Click rates by niche and audience segment, fitted to a platform's export or made up."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.scenarios._reviews import rows_left_out

# The finest of these that a report has is its niche.
NICHES = (
    ("niche", "interest", "placement", "keyword", "search keyword", "topic", "site"),
    ("ad group", "ad group name", "ad set", "ad set name"),
    ("campaign", "campaign name"),
)
SEGMENT, DEMOGRAPHICS = ("segment", "audience", "audience segment"), ("age", "age range", "gender")
IMPRESSIONS, CLICKS = ("impressions", "impr"), ("clicks", "link clicks", "clicks (all)")


class Market(NamedTuple):
    rates: pd.DataFrame  # a row for each niche, a column for each segment
    notes: list[str]


def made_up(niches: int, rng: np.random.Generator) -> Market:
    """Rates near 2 in 10,000, where each of four segments has favourites of its own."""
    effects = rng.normal(0, 0.1, (niches, 1)) + rng.normal(0, 0.3, (niches, 4))
    rates = pd.DataFrame(2e-4 * np.exp(effects), [f"niche{i + 1}" for i in range(niches)])
    return Market(rates, ["The market is synthetic. Set report to use a file."])


def read(
    path: Path,
    most: int,
    *,
    niche: Sequence[str] | None,
    segment: Sequence[str] | None,
    impressions: str | None,
    clicks: str | None,
    encoding: str | None,
) -> Market:
    """The `most` niches with the most impressions. Ties go by name."""
    chosen = [name for name in (impressions, clicks, *(niche or ()), *(segment or ())) if name]
    usual = [
        name for names in (*NICHES, SEGMENT, DEMOGRAPHICS, IMPRESSIONS, CLICKS) for name in names
    ]
    table = fr.Table(path, [*usual, *chosen], encoding=encoding)
    if niche:
        ends = [table.column("niche", (), name) for name in niche]
    else:
        finest = next(filter(table.matching, NICHES), ())
        ends = [table.column("niche", finest)]
        if finest is NICHES[1]:  # each campaign may have its own "Ad group 1"
            ends = table.matching(NICHES[2])[:1] + ends
    if segment is None:
        named = table.matching(SEGMENT)
        segment = [table.column("segment", SEGMENT)] if named else table.matching(DEMOGRAPHICS)
    parts = sorted((table.column("segment", (), name) for name in segment), key=str.casefold)
    for name in set(ends) & set(parts):
        raise fr.FreeridingError(f"{name} cannot be both the niche and the segment.")
    shown = table.column("impressions_column", IMPRESSIONS, impressions)
    clicked = table.column("clicks_column", CLICKS, clicks)

    counts = table.numbers([shown, clicked], whole=True).set_axis(["shown", "clicked"], axis=1)
    for line in counts.index[(counts < 0).any(axis=1) | (counts.clicked > counts.shown)][:1]:
        raise fr.FreeridingError(
            f"{path}, line {line}, column {clicked}: there cannot be {counts.clicked[line]:,.0f} "
            f"clicks on {counts.shown[line]:,.0f} impressions."
        )
    # Some platforms leave a zero blank. One that writes its zeros means something else by a blank.
    zeros = table.text(clicked).isin(["", "-", "--"]) & (counts.shown > 0)
    zeros &= not (counts.clicked == 0).any()
    counts.loc[zeros, "clicked"] = 0
    labels = pd.DataFrame({name: table.text(name).astype(str) for name in (*ends, *parts)})
    total = _totals(path, labels, counts)
    blank = ~total & (labels.isin(["", "--"]).any(axis=1) | counts.isna().any(axis=1))
    unseen = ~total & ~blank & (counts.shown == 0)
    left_out = {"are totals": table.totals + total.sum(), "have a blank": blank.sum()}
    left_out["have no impressions"] = unseen.sum()
    counts = counts.assign(
        niche=_joined(labels[ends]), segment=_joined(labels[parts]) if parts else "all"
    )
    counts = counts[~(total | blank | unseen)]
    if not counts.clicked.sum():
        raise fr.FreeridingError(f"No clicks are left in {path}. {rows_left_out(left_out)}")

    cells = counts.groupby(["niche", "segment"]).sum().unstack(fill_value=0)
    rates = fit(cells["shown"], cells["clicked"])
    top = cells["shown"].sum(axis=1).sort_values(ascending=False, kind="stable").index[:most]
    return Market(
        rates.loc[top],
        [
            f"Read {counts.shown.sum():,.0f} impressions ({shown}) and {counts.clicked.sum():,.0f} "
            f"clicks ({clicked}) from {path.name} ({table.form}), in {len(rates):,} niches "
            f"({' + '.join(ends)}) and {rates.shape[1]:,} segments "
            f"({' + '.join(parts) or 'no column'}). "
            + rows_left_out(left_out)
            + (f" Took {zeros.sum():,} blank counts of clicks as 0." if zeros.any() else ""),
            "Click rates are estimated as a segment's factor × a niche's factor, by Poisson "
            f"maximum likelihood, and taken as the truth for the {len(top)} largest niches. So one "
            "niche is best for every audience.",
        ],
    )


def _joined(columns: pd.DataFrame) -> pd.Series:
    return columns.iloc[:, 0].str.cat(columns.iloc[:, 1:], sep=" / ")


def _totals(path: Path, labels: pd.DataFrame, counts: pd.DataFrame) -> pd.Series:
    """Rows that say that they are totals, or that hint at it and add up."""
    plain = labels.apply(lambda column: column.str.fullmatch(r"(?i)(grand |sub)?totals?(:.*)?"))
    hints = labels.apply(lambda column: column.str.contains(r"(?i)\b(?:totals?|all|sum)\b"))
    total, detail = plain.any(axis=1), counts[~hints.any(axis=1)]
    for line in labels.index[hints.any(axis=1) & ~total]:
        # "Shoes Total" sums the rows of Shoes, and "All" those that match it in the other columns.
        stems = labels.loc[line].str.replace(r"(?i) total$", "", regex=True)
        same = (labels.loc[detail.index] == stems).loc[:, lambda equal: equal.any()]
        total[line] = any(
            len(rows) > 0 and rows.sum().equals(counts.loc[line])
            for rows in (detail[same.all(axis=1)], detail)
        )
    rest = counts[~total & (labels != "").all(axis=1)]
    for line in rest.index[(2 * rest == rest.sum()).all(axis=1) & (len(rest) > 3)]:
        raise fr.FreeridingError(
            f"{path}, line {line}: it sums all other rows. If it is a total, remove it."
        )
    return total


def fit(shown: pd.DataFrame, clicked: pd.DataFrame) -> pd.DataFrame:
    """Rates that are a product of factors, and give each row and column its own total of clicks.

    A raw cell is mostly noise: one click can make it the best. This is iterative proportional
    fitting (Deming and Stephan, 1940).
    """
    exposure = shown.to_numpy()
    overlap = nx.Graph((i, -1 - j) for i, j in np.argwhere(exposure).tolist())
    if not nx.is_connected(overlap):
        raise fr.FreeridingError(
            "Some niches share no segment with the others, so a niche's effect cannot be told from "
            "its audience's. Set segment to other columns, or to nothing."
        )
    by_niche, by_segment = clicked.sum(axis=1).to_numpy(), clicked.sum().to_numpy()
    of_segments = np.ones(len(by_segment))
    for _ in range(100_000):
        of_niches = by_niche / (exposure @ of_segments).clip(1e-300)
        if np.allclose(of_niches @ exposure * of_segments, by_segment, rtol=1e-10, atol=0):
            return pd.DataFrame(np.outer(of_niches, of_segments), shown.index, shown.columns)
        of_segments = by_segment / (of_niches @ exposure).clip(1e-300)
    raise fr.FreeridingError("The report has too few clicks to fit. Use fewer segments.")

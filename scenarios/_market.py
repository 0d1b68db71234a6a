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
    niche: str | None,
    segment: Sequence[str] | None,
    impressions: str | None,
    clicks: str | None,
    encoding: str | None,
) -> Market:
    """The `most` niches with the most impressions. Ties go by name."""
    chosen = [name for name in (niche, impressions, clicks, *(segment or ())) if name]
    usual = [
        name for names in (*NICHES, SEGMENT, DEMOGRAPHICS, IMPRESSIONS, CLICKS) for name in names
    ]
    table = fr.Table(path, [*usual, *chosen], encoding=encoding)
    niche = table.column("niche", next(filter(table.matching, NICHES), ()), niche)
    if segment is None:
        named = table.matching(SEGMENT)
        segment = [table.column("segment", SEGMENT)] if named else table.matching(DEMOGRAPHICS)
    parts = sorted((table.column("segment", (), name) for name in segment), key=str.casefold)
    if niche in parts:
        raise fr.FreeridingError(f"{niche} cannot be both the niche and the segment.")
    shown = table.column("impressions_column", IMPRESSIONS, impressions)
    clicked = table.column("clicks_column", CLICKS, clicks)

    counts = table.numbers([shown, clicked], whole=True).set_axis(["shown", "clicked"], axis=1)
    for line in counts.index[(counts < 0).any(axis=1) | (counts.clicked > counts.shown)][:1]:
        raise fr.FreeridingError(
            f"{path}, line {line}, column {clicked}: there cannot be {counts.clicked[line]:,.0f} "
            f"clicks on {counts.shown[line]:,.0f} impressions."
        )
    labels = pd.DataFrame({name: table.text(name).astype(str) for name in (niche, *parts)})
    total = labels.apply(lambda column: column.str.fullmatch(r"(?i)(grand |sub)?total")).any(axis=1)
    blank = ~total & (labels.isin(["", "--"]).any(axis=1) | counts.isna().any(axis=1))
    unseen = ~total & ~blank & (counts.shown == 0)
    left_out = {"are totals": table.totals + total.sum(), "have a blank": blank.sum()}
    left_out["have no impressions"] = unseen.sum()
    counts = counts.assign(niche=labels[niche], segment="everyone")
    if parts:
        counts["segment"] = labels[parts[0]].str.cat(labels[parts[1:]], sep=" ")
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
            f"({niche}) and {rates.shape[1]:,} segments ({' + '.join(parts) or 'no column'}). "
            + rows_left_out(left_out),
            "Click rates are estimated as a segment's factor × a niche's factor, by Poisson "
            f"maximum likelihood, and taken as the truth for the {len(top)} largest niches. So one "
            "niche is best for every audience.",
        ],
    )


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

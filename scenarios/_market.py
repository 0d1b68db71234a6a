"""Click rates by niche and audience segment, fitted to a platform's export or made up."""

from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

import freeriding as fr


class Market(NamedTuple):
    rates: pd.DataFrame  # a row for each niche, a column for each segment
    notes: list[str]


def made_up(niches: int, rng: np.random.Generator) -> Market:
    """Rates near 2 in 10,000, where each of four segments has favourites of its own."""
    effects = rng.normal(0, 0.1, (niches, 1)) + rng.normal(0, 0.3, (niches, 4))
    rates = pd.DataFrame(2e-4 * np.exp(effects), [f"niche{i + 1}" for i in range(niches)])
    return Market(rates, ["The market is synthetic. Set report to use a file."])


def fitted(counts: pd.DataFrame, most: int, note: str) -> Market:
    """The `most` niches with the most impressions. Ties go by name."""
    cells = counts.groupby(["niche", "segment"]).sum().unstack(fill_value=0)
    rates = fit(cells["shown"], cells["clicked"])
    top = cells["shown"].sum(axis=1).sort_values(ascending=False, kind="stable").index[:most]
    method = (
        "Click rates are estimated as a segment's factor × a niche's factor, by Poisson maximum "
        f"likelihood, and taken as the truth for the {len(top)} largest niches. So one niche is "
        "best for every audience."
    )
    return Market(rates.loc[top], [note, method])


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

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import networkx as nx
import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.scenarios import _ad_reports, _market

TIERS = {
    "none": (set(), fr.GaussianThompson()),
    "placements": ({"actions"}, fr.CountGreedy()),
    "rates": ({"actions", "rewards"}, fr.Greedy(listen=True)),
    "audiences": ({"actions", "rewards", "context"}, fr.RidgeGreedy(penalty=0.01)),
}


class Niches(fr.Arms):
    """A pull buys a block of impressions for the context's mix of segments. Clicks are Poisson."""

    def __init__(self, rates: pd.DataFrame, impressions: int) -> None:
        self.per_thousand = 1000 * np.ascontiguousarray(rates)
        self.thousands = impressions / 1000
        self.features = rates.shape[1]
        # A Poisson count's own spread. With half the range, nobody would learn anything.
        noise = math.sqrt(self.per_thousand.max() / self.thousands)
        super().__init__(names=rates.index, reward_range=(0, math.inf), noise=noise)

    def means(self, context: Any) -> np.ndarray:
        return self.per_thousand @ context

    def draw(self, arm: int, context: Any, rng: fr.Rng) -> float:
        mean = 0.0
        for segment in range(len(context)):
            mean += self.per_thousand[arm, segment] * context[segment]
        return rng.poisson(mean * self.thousands) / self.thousands


@fr.named
def ads(
    *,
    report: Path | None = None,
    niche: Sequence[str] | None = None,
    segment: Sequence[str] | None = None,
    tier: Literal["none", "placements", "rates", "audiences"] = "rates",
    delay: float = 0,
    rivals: int = 20,
    niches: int = 10,
    impressions: int = 250_000,
    horizon: int = 365,
    rival: fr.Policy = fr.GaussianThompson(),
    subscriber: fr.Policy | None = None,
    instance: int = 0,
    impressions_column: str | None = None,
    clicks_column: str | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> fr.Scenario:
    """Advertisers look for the best niche, and one subscribes to a service that watches the rest.

    Each has its own mix of audience segments. A pull buys a block of impressions in one niche,
    and pays the clicks per thousand.

    report: a platform's export. Without one, the market is synthetic.
    niche: the columns that name the niche, if it has no usual name.
    segment: the columns that make a segment, as age+gender.
    tier: the subscriber sees nothing, rivals' placements, their click rates too, or their
        audiences too.
    delay: the service's reporting delay, in rounds.
    rivals: how many other advertisers there are.
    niches: how many of the largest to keep.
    impressions: how many one pull buys.
    horizon: the number of rounds.
    rival: the rivals' policy.
    subscriber: its policy; by default one that uses all that the tier shows.
    instance: which random audiences, and which synthetic market.
    impressions_column, clicks_column: those columns, if they have no usual names.
    encoding: the file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    skip_bad_rows: leave out rows that cannot be read, and count them.
    """
    fr.checks.whole("rivals", rivals, most=10**6)
    fr.checks.whole("niches", niches, least=1, most=10**6)
    fr.checks.whole("impressions", impressions, least=1, most=10**12)
    of_mixes, of_rates = np.random.default_rng(fr.checks.whole("instance", instance)).spawn(2)
    if report is not None:
        counts, note = _ad_reports.read(
            report,
            niche=niche,
            segment=segment,
            impressions=impressions_column,
            clicks=clicks_column,
            encoding=encoding,
            skip_bad_rows=skip_bad_rows,
        )
        rates, notes = _market.fitted(counts, niches, note)
    elif niche or segment or impressions_column or clicks_column:
        raise fr.FreeridingError("Set report to the file that these parameters describe.")
    else:
        rates, notes = _market.made_up(niches, of_rates)
    notes.append("Audiences are assumed: each advertiser has a random mix of segments.")
    notes.append(
        f"Regret is in clicks per thousand, so multiply it by {impressions / 1000:g} for clicks."
    )

    shown, suited = TIERS[tier]
    own, *mixes = of_mixes.dirichlet(np.ones(rates.shape[1]), 1 + rivals)
    agents = {
        f"rival{i}": fr.Agent(rival, context=x, role="explorer") for i, x in enumerate(mixes, 1)
    }
    graph = nx.empty_graph(["subscriber"], nx.DiGraph)
    graph.add_edges_from((("subscriber", name) for name in agents), sees=shown, delay=delay)
    agents["subscriber"] = fr.Agent(subscriber or suited, context=own, role="rider")
    return fr.Scenario(Niches(rates, impressions), agents, graph, horizon=horizon, notes=notes)

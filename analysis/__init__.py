"""From a result to an answer."""

from freeriding.analysis.contract import check_policy
from freeriding.analysis.growth import growth
from freeriding.analysis.paper import check_paper
from freeriding.analysis.plots import plot_regret, save_plot
from freeriding.analysis.summary import consensus, summary
from freeriding.analysis.theory import (
    lai_robbins_bound,
    theorem5_bound,
    theorem6_gamma,
    theorem9_gamma,
)

__all__ = [
    "check_paper",
    "check_policy",
    "consensus",
    "growth",
    "lai_robbins_bound",
    "plot_regret",
    "save_plot",
    "summary",
    "theorem5_bound",
    "theorem6_gamma",
    "theorem9_gamma",
]

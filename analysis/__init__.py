"""From a result to an answer."""

from freeriding.analysis.centrality import with_centrality
from freeriding.analysis.contract import check_policy
from freeriding.analysis.growth import growth
from freeriding.analysis.paper import check_paper
from freeriding.analysis.plots import new_axes, plot_regret, save_plot
from freeriding.analysis.rerun import rerun
from freeriding.analysis.summary import compare, consensus, summary
from freeriding.analysis.sweep import sweep
from freeriding.analysis.theory import (
    lai_robbins_bound,
    theorem5_bound,
    theorem6_gamma,
    theorem9_gamma,
)

__all__ = [
    "check_paper",
    "check_policy",
    "compare",
    "consensus",
    "growth",
    "lai_robbins_bound",
    "new_axes",
    "plot_regret",
    "rerun",
    "save_plot",
    "summary",
    "sweep",
    "theorem5_bound",
    "theorem6_gamma",
    "theorem9_gamma",
    "with_centrality",
]

"""From a result to an answer."""

from freeriding.analysis.burden import burden, gini, lorenz
from freeriding.analysis.centrality import with_centrality
from freeriding.analysis.contract import check_policy
from freeriding.analysis.contributions import by_role, contributions, unfairness
from freeriding.analysis.export import export, write_csv
from freeriding.analysis.game import Game, game
from freeriding.analysis.growth import growth
from freeriding.analysis.information import review_costs, subscription_values
from freeriding.analysis.intervals import in_words
from freeriding.analysis.paper import check_paper
from freeriding.analysis.plots import (
    new_axes,
    plot_contributions,
    plot_game,
    plot_graph,
    plot_lorenz,
    plot_pulls,
    plot_regret,
    plot_sweep,
    save_plot,
)
from freeriding.analysis.profiles import Strategy
from freeriding.analysis.remedies import remedies
from freeriding.analysis.report import report
from freeriding.analysis.rerun import rerun
from freeriding.analysis.summary import compare, consensus, summary
from freeriding.analysis.sweep import sweep
from freeriding.analysis.sweep_cells import cell
from freeriding.analysis.theory import (
    lai_robbins_bound,
    theorem5_bound,
    theorem6_gamma,
    theorem9_gamma,
)

__all__ = [
    "Game",
    "Strategy",
    "burden",
    "by_role",
    "cell",
    "check_paper",
    "check_policy",
    "compare",
    "consensus",
    "contributions",
    "export",
    "game",
    "gini",
    "growth",
    "in_words",
    "lai_robbins_bound",
    "lorenz",
    "new_axes",
    "plot_contributions",
    "plot_game",
    "plot_graph",
    "plot_lorenz",
    "plot_pulls",
    "plot_regret",
    "plot_sweep",
    "remedies",
    "report",
    "rerun",
    "review_costs",
    "save_plot",
    "subscription_values",
    "summary",
    "sweep",
    "theorem5_bound",
    "theorem6_gamma",
    "theorem9_gamma",
    "unfairness",
    "with_centrality",
    "write_csv",
]

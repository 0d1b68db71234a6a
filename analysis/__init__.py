"""From a result to an answer."""

from freeriding.analysis.experiments.contract import check_policy
from freeriding.analysis.experiments.rerun import rerun
from freeriding.analysis.experiments.sweep import sweep
from freeriding.analysis.measures.cells import cell
from freeriding.analysis.measures.centrality import with_centrality
from freeriding.analysis.measures.growth import growth
from freeriding.analysis.measures.inequality import burden, gini, lorenz
from freeriding.analysis.measures.phases import by_phase
from freeriding.analysis.measures.summary import compare, consensus, summary
from freeriding.analysis.measures.tails import chance_above, quantiles
from freeriding.analysis.paper import check_paper
from freeriding.analysis.paper.theory import (
    lai_robbins_bound,
    theorem5_bound,
    theorem6_gamma,
    theorem9_gamma,
)
from freeriding.analysis.presentation.brief import in_brief
from freeriding.analysis.presentation.export import export
from freeriding.analysis.presentation.plots import (
    new_axes,
    plot_advice,
    plot_contributions,
    plot_game,
    plot_graph,
    plot_lorenz,
    plot_pulls,
    plot_regret,
    plot_state,
    plot_sweep,
    save_plot,
)
from freeriding.analysis.presentation.report import report
from freeriding.analysis.questions.advice.asking import Advice, advise, what_to_change
from freeriding.analysis.questions.contributions import by_role, contributions, unfairness, who_pays
from freeriding.analysis.questions.game import Game, game, remedies
from freeriding.analysis.questions.information import review_costs, subscription_values
from freeriding.analysis.questions.profiles import Strategy

__all__ = [
    "Advice",
    "Game",
    "Strategy",
    "advise",
    "burden",
    "by_phase",
    "by_role",
    "cell",
    "chance_above",
    "check_paper",
    "check_policy",
    "compare",
    "consensus",
    "contributions",
    "export",
    "game",
    "gini",
    "growth",
    "in_brief",
    "lai_robbins_bound",
    "lorenz",
    "new_axes",
    "plot_advice",
    "plot_contributions",
    "plot_game",
    "plot_graph",
    "plot_lorenz",
    "plot_pulls",
    "plot_regret",
    "plot_state",
    "plot_sweep",
    "quantiles",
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
    "what_to_change",
    "who_pays",
    "with_centrality",
]

"""Plots that take a result and return matplotlib axes."""

from freeriding.analysis.presentation.plots.advice import plot_advice
from freeriding.analysis.presentation.plots.beliefs import plot_state
from freeriding.analysis.presentation.plots.fairness import (
    plot_contributions,
    plot_game,
    plot_lorenz,
)
from freeriding.analysis.presentation.plots.frame import new_axes, save_plot
from freeriding.analysis.presentation.plots.graph import plot_graph
from freeriding.analysis.presentation.plots.pulls import plot_pulls
from freeriding.analysis.presentation.plots.regret import plot_regret
from freeriding.analysis.presentation.plots.sweep import plot_sweep

"""Plots that take a result and return matplotlib axes."""

from freeriding.analysis.presentation.plots.advice import plot_advice
from freeriding.analysis.presentation.plots.beliefs import plot_state
from freeriding.analysis.presentation.plots.curves import plot_pulls, plot_regret, plot_sweep
from freeriding.analysis.presentation.plots.fairness import (
    plot_contributions,
    plot_game,
    plot_lorenz,
)
from freeriding.analysis.presentation.plots.graph import plot_graph
from freeriding.analysis.presentation.plots.style import new_axes, save_plot

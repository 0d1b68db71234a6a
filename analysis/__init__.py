"""From a result to an answer: summaries and plots."""

from freeriding.analysis.plots import plot_regret
from freeriding.analysis.summary import summary

__all__ = ["plot_regret", "summary"]

"""Plots, the report and CSV files."""

"""Sweeps, reruns, and the checks of a policy."""

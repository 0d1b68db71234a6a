"""The record of what made a result: scenario functions and their parameters."""

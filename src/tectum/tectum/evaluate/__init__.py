"""Scores of a run against a recording's true values."""

"""Whole jobs on files: running, teaching and training."""

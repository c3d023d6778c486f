"""Plumbing that knows nothing of perception."""

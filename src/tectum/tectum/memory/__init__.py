"""All that is learnt, in one SQLite file."""

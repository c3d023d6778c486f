"""The programs beside the perception node, and the entry points of all."""

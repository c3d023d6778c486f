"""A node's actions and services."""

"""Running the stages: their settings, their order and their background jobs."""

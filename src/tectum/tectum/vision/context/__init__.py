"""What place, size and the last frames say about where objects are."""

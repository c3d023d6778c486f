"""Tectum's nodes. They convert, call the library and publish."""

"""How long work tells of its progress."""

from collections.abc import Callable, Iterable
from typing import Any

Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]
"""Wraps items, given their count and a title."""


def quietly(items: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    return items

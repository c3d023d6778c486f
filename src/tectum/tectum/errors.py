"""The one error that users see."""

import difflib
from collections.abc import Iterable


class TectumError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a misspelt name: the closest choice, or else all of them."""
    options = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), options, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from {', '.join(options)}"

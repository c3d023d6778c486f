"""The one error that users see."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class TectumError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a misspelt name: the closest choice, or else all of them."""
    options = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), options, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from {', '.join(options)}"


@contextmanager
def naming(origin: object) -> Iterator[None]:
    """An error in the block says which file it is about."""
    try:
        yield
    except TectumError as error:
        raise (error if str(origin) in str(error) else TectumError(f"{origin}: {error}")) from None


def raise_first(faults: Sequence[TectumError]) -> None:
    """For work that went on after some of its inputs had failed."""
    if faults:
        raise TectumError(f"{faults[0]}" + f" (and {len(faults) - 1} more)" * (len(faults) > 1))

"""Inner loops, compiled by Numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    *signatures: str, fastmath: bool = False, checked: bool = False
) -> Callable[[Function], Function]:
    """Compile on import and cache on disk, so that no live frame ever waits for the compiler.

    `checked` tests every index, for arrays that may come from someone else's memory.
    """
    return numba.njit(
        list(signatures),
        cache=True,
        nogil=True,
        error_model="numpy",
        fastmath=fastmath,
        boundscheck=checked,
    )

"""Faults in the input that last, and that work goes on around."""

import logging

log = logging.getLogger(__name__)


class Problems:
    """Each subject is logged once, and listed for as long as it lasts."""

    def __init__(self) -> None:
        self._current: dict[str, str] = {}
        self._logged: set[str] = set()

    @property
    def current(self) -> list[str]:
        return list(self._current.values())

    def report(self, subject: str, problem: str | None) -> None:
        """None says that it is over."""
        if problem is None:
            self._current.pop(subject, None)
            return
        self._current[subject] = problem
        if subject not in self._logged:
            self._logged.add(subject)
            log.warning("%s", problem)

"""All that is learnt: taught views and signs, detectors, and the stages' states."""

import logging
import os
import unicodedata
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError, suggest
from tectum.learn.association import without_class
from tectum.memory.database import Change, Database, pack
from tectum.records import UNKNOWN, Array, View

MAX_LABEL = 200
OF_OBJECTS, OF_HANDS = ("views", "detectors"), ("signs",)
"""The tables in which a label may stand."""
ADD_VIEWS = "INSERT OR IGNORE INTO views VALUES (?, ?, ?)"
ADD_SIGNS = "INSERT OR IGNORE INTO signs VALUES (?, ?, ?)"
ADD_DETECTORS = "INSERT INTO detectors (label, arrays) VALUES (?, ?)"
log = logging.getLogger(__name__)


class NameTakenError(TectumError):
    """Two things would have become one."""


def default_folder() -> Path:
    return Path(os.environ.get("ROS_HOME") or Path.home() / ".ros") / "tectum" / "default"


def check_label(label: str) -> str:
    """The label as it is stored."""
    label = _normal(label)
    if {"Cc", "Cs"} & set(map(unicodedata.category, label)):
        raise TectumError("a label cannot hold control characters or bytes that are no text")
    if not label or label.lower() == UNKNOWN or len(label) > MAX_LABEL:
        raise TectumError(f"a label needs 1 to {MAX_LABEL} characters, and '{UNKNOWN}' is reserved")
    return label


class Memory:
    """A memory folder. Nothing is created until something is saved.

    Taught views are shared by all who use the folder. What a stage learns online is filed under a
    namespace, and has one writer at a time.
    """

    def __init__(self, folder: str | Path | None = None, namespace: str = "/") -> None:
        self.folder = Path(folder).expanduser() if folder else default_folder()
        self.namespace = namespace
        self._database = Database(self.folder)

    @classmethod
    def of(cls, given: "Memory | str | Path | None") -> "Memory":
        return given if isinstance(given, Memory) else cls(given)

    def recall(self, stage: str, key: str) -> Mapping[str, Array] | None:
        query = "SELECT arrays FROM states WHERE namespace = ? AND stage = ? AND key = ?"
        rows = self._database.query(query, self.namespace, stage, key)
        return self._database.unpack(rows[0][0]) if rows else None

    def check_writable(self) -> None:
        """Fail now, and not after the work that was to be saved."""
        self._database.check_writable()

    def claim(self, stage: str, namespace: str | None = None) -> None:
        """Become the one writer of a stage's state, until this memory is closed."""
        if not self._database.claim(f"{namespace or self.namespace} {stage}"):
            raise TectumError(
                f"another process is saving what '{stage}' learns in {self.folder}; "
                "stop it, or use another memory or namespace"
            )

    def save(self, states: Mapping[str, Mapping[str, Mapping[str, Array]]]) -> None:
        """Save the states of each stage by key: all of them, or none."""
        rows = []
        for stage, keyed in states.items():
            for key, arrays in keyed.items():
                self.claim(stage)
                rows.append((self.namespace, stage, key, pack(arrays)))
        self._database.write(("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)", rows))

    def learnt(self) -> list[tuple[str, str]]:
        """Each namespace and stage that has saved what it learnt."""
        return self._database.query("SELECT DISTINCT namespace, stage FROM states ORDER BY 1, 2")

    def reset(self, stage: str, namespace: str | None = None) -> None:
        """Clear what a stage has learnt by itself, in one namespace or in all."""
        rows = [x for x in self.learnt() if x[1] == stage and namespace in (None, x[0])]
        for owner, _ in rows:
            self.claim(stage, owner)  # a running node would save it again
        self._database.write(("DELETE FROM states WHERE namespace = ? AND stage = ?", rows))

    def teach(self, views: Iterable[View]) -> None:
        """Save views of objects: all of them, or none."""
        self._database.write((ADD_VIEWS, [_row(uuid.uuid4().hex, x) for x in views]))

    def forget(self, label: str, among: Sequence[str] = OF_OBJECTS + OF_HANDS) -> int:
        """Erase all that has this label from the disk, its learnt distance too, and count its
        examples."""
        unlearnt = self._without_distance(label, among)
        rows = [(_normal(label) if unlearnt[1] else self._known(label, among),)]
        return self._change("DELETE FROM {table} WHERE label = ?", rows, among, unlearnt)

    def rename(
        self,
        label: str,
        new_label: str,
        among: Sequence[str] = OF_OBJECTS + OF_HANDS,
        *,
        join: bool = False,
    ) -> int:
        """A name that is taken needs `join`, which says that the two are one thing."""
        label, new_label = self._known(label, among), check_label(new_label)
        if label == new_label:
            raise TectumError(f"'{label}' has that name already; give another")
        both = {label, new_label}
        if "detectors" in among and both <= self.detectors().keys():
            raise TectumError(f"both '{label}' and '{new_label}' have a detector; forget one first")
        kinds = (kind for kind in (OF_OBJECTS, OF_HANDS) if {*kind} <= {*among})
        if not join and any(both <= self._labels(kind) for kind in kinds):
            raise NameTakenError(
                f"'{new_label}' is taken; choose another name or, if they are one thing, join them "
                "(--join)"
            )
        statement, unlearnt = (
            "UPDATE {table} SET label = ? WHERE label = ?",
            self._without_distance(label, among),
        )
        return self._change(statement, [(new_label, label)], among, unlearnt)

    def merge(self, other: "Memory", *, join: bool = False) -> int:
        """Take what another memory was taught and this one lacks, and count the examples.

        A name that each was taught by itself needs `join`, which says that it means one thing.
        """
        if not other._database.file.exists():
            raise TectumError(f"{other.folder} holds no memory; check the path")
        clashes = _clashes(self.taught(), other.taught()) | _clashes(self.signs(), other.signs())
        if clashes and not join:
            raise NameTakenError(
                f"both memories were taught {', '.join(map(repr, sorted(clashes)))}; rename it in "
                "one or, if it is one thing, join them (--join)"
            )
        for label in sorted(self.detectors().keys() & other.detectors().keys()):
            log.warning("both memories have a detector of '%s'; this one's stays in use", label)
        views = {key: other.view(key) for key in other.taught().keys() - self.taught().keys()}
        detectors = [
            (check_label(label), pack(arrays))
            for label, version in other.detectors().items()
            if label not in self.detectors() and (arrays := other.detector(version))
        ]
        *examples, _ = self._database.write(
            (ADD_VIEWS, [_row(key, view) for key, view in sorted(views.items()) if view]),
            (ADD_SIGNS, other._database.query("SELECT * FROM signs ORDER BY rowid")),
            (ADD_DETECTORS, detectors),
        )
        return sum(examples)

    def taught(self) -> Mapping[str, str]:
        """The label of every taught view, by id: the same object for as long as none changes."""
        return self._database.watch("SELECT id, label FROM views ORDER BY rowid")

    def view(self, view_id: str) -> View | None:
        for label, packed in self._database.query(
            "SELECT label, arrays FROM views WHERE id = ?", view_id
        ):
            return _checked_view(label, self._database.unpack(packed), self.folder)
        return None

    def teach_signs(self, label: str, signs: Iterable[Mapping[str, Array]]) -> None:
        """Save examples of a hand's posture or gesture: all of them, or none."""
        rows = [(uuid.uuid4().hex, check_label(label), pack(sign)) for sign in signs]
        self._database.write((ADD_SIGNS, rows))

    def signs(self) -> Mapping[str, str]:
        """As `taught`, of the examples of hand signs."""
        return self._database.watch("SELECT id, label FROM signs ORDER BY rowid")

    def sign(self, sign_id: str) -> Mapping[str, Array] | None:
        rows = self._database.query("SELECT arrays FROM signs WHERE id = ?", sign_id)
        return self._database.unpack(rows[0][0]) if rows else None

    def keep_detector(self, label: str, arrays: Mapping[str, Array]) -> None:
        """Put a detector into use. The first and the latest few stay, to be restored."""
        self._database.write((ADD_DETECTORS, [(check_label(label), pack(arrays))]))

    def restore(self, label: str) -> None:
        """Drop a label's latest detector, so that the one before it is in use again."""
        label = self._known(label, ("detectors",))
        versions = self._database.query(
            "SELECT version FROM detectors WHERE label = ? ORDER BY 1", label
        )
        if len(versions) < 2:
            raise TectumError(f"'{label}' has no earlier detector; to be rid of it, forget it")
        self._database.write(("DELETE FROM detectors WHERE version = ?", versions[-1:]))

    def detectors(self) -> Mapping[str, int]:
        """The version in use of each trained detector, by label."""
        return self._database.watch("SELECT label, max(version) FROM detectors GROUP BY label")

    def detector(self, version: int) -> Mapping[str, Array] | None:
        rows = self._database.query("SELECT arrays FROM detectors WHERE version = ?", version)
        return self._database.unpack(rows[0][0]) if rows else None

    def close(self) -> None:
        self._database.close()

    def _change(
        self, statement: str, rows: list[tuple[Any, ...]], tables: Sequence[str], also: Change
    ) -> int:
        """In each of the tables. Counts the examples changed."""
        *counts, _ = self._database.write(
            *((statement.format(table=x), rows) for x in tables), also
        )
        return sum(n for n, table in zip(counts, tables, strict=True) if table != "detectors")

    def _without_distance(self, label: str, among: Sequence[str]) -> Change:
        """What takes an object's label out of every saved association."""
        query = "SELECT rowid, arrays FROM states"
        states = self._database.query(query) if "views" in among else []
        rest = ((without_class(self._database.unpack(x), _normal(label)), n) for n, x in states)
        rows = [(pack(state), number) for state, number in rest if state]
        return "UPDATE states SET arrays = ? WHERE rowid = ?", rows

    def _labels(self, tables: Sequence[str]) -> set[str]:
        return {
            x for table in tables for (x,) in self._database.query(f"SELECT label FROM {table}")
        }

    def _known(self, label: str, among: Sequence[str]) -> str:
        label, labels = _normal(label), self._labels(among)
        if label not in labels:
            remedy = suggest(label, labels) if labels else "nothing is taught"
            raise TectumError(f"there is no '{label}' in {self.folder}; {remedy}")
        return label


def _normal(label: str) -> str:
    """An accent is the same however a keyboard composes it."""
    return unicodedata.normalize("NFC", label.strip())


def _clashes(ours: Mapping[str, str], theirs: Mapping[str, str]) -> set[str]:
    """The labels that new examples would join, though no shared example says that they may."""
    shared = {label for key, label in theirs.items() if ours.get(key) == label}
    new = {label for key, label in theirs.items() if key not in ours}
    return (new & {*ours.values()}) - shared


def _row(key: str, view: View) -> tuple[str, str, bytes]:
    arrays = {"picture": view.picture, "mask": view.mask}
    arrays |= {} if view.points is None else {"points": view.points}
    _checked_view(view.label, arrays, "what was to be taught")
    return key, check_label(view.label), pack(arrays)


def _checked_view(label: str, arrays: Mapping[str, Array], origin: object) -> View:
    blank = np.empty(0)
    picture = arrays.get("picture", blank)
    mask = arrays.get("mask", blank)
    points = arrays.get("points")
    sound = (
        picture.dtype == mask.dtype == np.uint8
        and picture.shape == (*mask.shape, 3)
        and mask.ndim == 2
    )
    if not (
        sound
        and mask.size
        and (points is None or (points.shape[1:] == (3,) and np.isfinite(points).all()))
    ):
        raise TectumError(
            f"a view of '{label}' in {origin} is malformed; forget and teach it again"
        )
    return View(label, picture, mask, points)

"""All that is learnt: taught views and signs, detectors, and the stages' states."""

import os
import unicodedata
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tectum.database import Database, pack
from tectum.errors import TectumError, suggest
from tectum.records import UNKNOWN, Array, View

MAX_LABEL = 200
OF_OBJECTS, OF_HANDS = ("views", "detectors"), ("signs",)
"""The tables in which a label may stand."""
ADD_VIEWS = "INSERT OR IGNORE INTO views VALUES (?, ?, ?)"
ADD_SIGNS = "INSERT OR IGNORE INTO signs VALUES (?, ?, ?)"
ADD_DETECTORS = "INSERT INTO detectors (label, arrays) VALUES (?, ?)"


def default_folder() -> Path:
    return Path(os.environ.get("ROS_HOME") or Path.home() / ".ros") / "tectum" / "default"


def check_label(label: str) -> str:
    """The label as it is stored: an accent is the same however a keyboard composes it."""
    label = unicodedata.normalize("NFC", label.strip())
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

    def claim(self, stage: str) -> None:
        """Become the one writer of a stage's state, until this memory is closed."""
        if not self._database.claim(f"{self.namespace} {stage}"):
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

    def teach(self, views: Iterable[View]) -> None:
        """Save views of objects: all of them, or none."""
        self._database.write((ADD_VIEWS, [_row(uuid.uuid4().hex, x) for x in views]))

    def forget(self, label: str, among: Sequence[str] = OF_OBJECTS + OF_HANDS) -> int:
        """Erase all that has this label from the disk, and count its examples."""
        rows = [(self._known(label, among),)]
        return self._change("DELETE FROM {table} WHERE label = ?", rows, among)

    def rename(
        self, label: str, new_label: str, among: Sequence[str] = OF_OBJECTS + OF_HANDS
    ) -> int:
        rows = [(check_label(new_label), self._known(label, among))]
        if "detectors" in among and {*rows[0]} <= self.detectors().keys():
            raise TectumError(f"both '{label}' and '{new_label}' have a detector; forget one first")
        return self._change("UPDATE {table} SET label = ? WHERE label = ?", rows, among)

    def merge(self, other: "Memory") -> int:
        """Take what another memory was taught and this one lacks, and count the examples."""
        if not other._database.file.exists():
            raise TectumError(f"{other.folder} holds no memory; check the path")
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

    def _change(self, statement: str, rows: list[tuple[Any, ...]], tables: Sequence[str]) -> int:
        """In each of the tables. Counts the examples changed."""
        counts = self._database.write(*((statement.format(table=x), rows) for x in tables))
        return sum(n for n, table in zip(counts, tables, strict=True) if table != "detectors")

    def _known(self, label: str, among: Sequence[str]) -> str:
        labels = {
            x for table in among for (x,) in self._database.query(f"SELECT label FROM {table}")
        }
        label = unicodedata.normalize("NFC", label.strip())
        if label not in labels:
            remedy = suggest(label, labels) if labels else "nothing is taught"
            raise TectumError(f"there is no '{label}' in {self.folder}; {remedy}")
        return label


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

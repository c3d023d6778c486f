"""All that is learnt: taught views and signs, detectors, and the stages' states."""

import logging
import os
import sqlite3
import time
import unicodedata
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tectum._util.wording import counted
from tectum.errors import TectumError, suggest
from tectum.learn.association import without_class
from tectum.memory import history
from tectum.memory.database import Database, pack
from tectum.memory.view_arrays import checked_snapshot, checked_view, snapshot_arrays, view_arrays
from tectum.records import UNKNOWN, Array, View

MAX_LABEL = 200
SHORT_ID = 8
"""The characters of an id that are shown."""
OF_OBJECTS, OF_HANDS = ("views", "detectors"), ("signs",)
"""The tables in which a label may stand."""
EVERYTHING = OF_OBJECTS + OF_HANDS
OF_EXAMPLES = ("views", "signs")
ADD_ORIGINS = "INSERT OR IGNORE INTO origins VALUES (?, ?, ?, ?)"
log = logging.getLogger(__name__)


class NameTakenError(TectumError):
    """Two things would have become one."""


@dataclass(frozen=True)
class Example:
    """A taught view of an object, or one example of a hand sign."""

    id: str
    label: str
    hand: bool
    teaching: str
    """Shared by those that were taken together, of one track or one hand."""
    taught_at: float | None
    """Seconds since 1970. Format 1 did not keep it."""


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
        self._database.write("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)", rows)

    def learnt(self) -> list[tuple[str, str]]:
        """Each namespace and stage that has saved what it learnt."""
        return self._database.query("SELECT DISTINCT namespace, stage FROM states ORDER BY 1, 2")

    def reset(self, stage: str, namespace: str | None = None) -> None:
        """Clear what a stage has learnt by itself, in one namespace or in all."""
        rows = [x for x in self.learnt() if x[1] == stage and namespace in (None, x[0])]
        for owner, _ in rows:
            self.claim(stage, owner)  # a running node would save it again
        self._database.write("DELETE FROM states WHERE namespace = ? AND stage = ?", rows)

    def teach(self, views: Iterable[View], moves: Mapping[str, str] | None = None) -> None:
        """Save views of objects, and give earlier ones, by id, a new label: all of it, or none."""
        moves = {key: check_label(label) for key, label in (moves or {}).items()}
        rows, origins = [], []
        for view in views:
            key = uuid.uuid4().hex
            rows.append((key, check_label(view.label), pack(view_arrays(view))))
            snapshot = pack(snapshot_arrays(view.snapshot)) if view.snapshot else None
            origins.append((key, view.teaching or key, time.time(), snapshot))
        if not rows:
            return
        description = f"teaching {_listed(x[1] for x in rows)} from {counted(len(rows), 'view')}"
        if sources := [label for key, label in self.taught().items() if key in moves]:
            description += f", which took {counted(len(sources), 'view')} from {_listed(sources)}"
        with self._editing(description, origins) as edit:
            for key, label in moves.items():
                edit.move("views", [key], label)
            for row in rows:
                edit.add("views", *row)

    def examples(
        self, label: str | None = None, among: Sequence[str] = EVERYTHING
    ) -> list[Example]:
        """The views and hand signs with a label, or all, in the order in which they came."""
        label = None if label is None else self._known(label, among)
        query = "SELECT id, teaching, taught_at FROM origins"
        origins = {key: rest for key, *rest in self._since_format_2(query)}
        return [
            Example(key, name, table == "signs", *origins.get(key, (key, None)))
            for table, labels in (("views", self.taught()), ("signs", self.signs()))
            for key, name in labels.items()
            if table in among and label in (None, name)
        ]

    def delete(self, *ids: str, among: Sequence[str] = EVERYTHING) -> list[Example]:
        """Take examples out of use, by their ids or the first characters. They stay on the disk
        for as long as this can be undone."""
        chosen = self._chosen(ids, among)
        with self._editing(f"deleting {_summary(chosen)}") as edit:
            for table in OF_EXAMPLES:
                edit.delete(table, [x.id for x in chosen])
        return chosen

    def move(self, *ids: str, to: str, among: Sequence[str] = EVERYTHING) -> list[Example]:
        """Give examples another label, new or known. Gives them as they were."""
        to = check_label(to)
        if not (chosen := [x for x in self._chosen(ids, among) if x.label != to]):
            raise TectumError(f"that is called '{to}' already; give another name")
        with self._editing(f"moving {_summary(chosen)} to '{to}'") as edit:
            for table in OF_EXAMPLES:
                edit.move(table, [x.id for x in chosen], to)
        return chosen

    def undo(self, among: Sequence[str] = EVERYTHING) -> str:
        """Reverse the latest teaching, move, deletion, renaming or merge, and say which it was."""
        if not self._since_format_2("SELECT 1 FROM history"):
            raise TectumError(history.NOTHING_TO_UNDO)
        with self._relabelling() as connection:
            return history.undo(connection, among)

    def forget(self, label: str, among: Sequence[str] = EVERYTHING) -> int:
        """Erase all that has this label from the disk, its learnt distance too, and count its
        examples. It empties the history, and cannot be undone."""
        label = _normal(label)
        query = "SELECT place FROM old_rows WHERE label = ? AND arrays IS NOT NULL"
        deleted = self._since_format_2(query, label)
        has_distance = "views" in among and self._without_distance({label})
        if not (has_distance or any(table in among for (table,) in deleted)):
            self._known(label, among)
        with self._database.transaction() as connection:
            counts = {
                table: connection.execute(f"DELETE FROM {table} WHERE label = ?", (label,)).rowcount
                for table in among
            }
            self._drop_distances(connection, {label} if "views" in among else set())
            history.erase(connection)
        return sum(counts.get(table, 0) for table in OF_EXAMPLES)

    def rename(
        self,
        label: str,
        new_label: str,
        among: Sequence[str] = EVERYTHING,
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
        counts = {}
        with self._editing(f"renaming '{label}' to '{new_label}'") as edit:
            for table in among:
                query = f"SELECT {history.KEYS[table]} FROM {table} WHERE label = ?"
                keys = [key for (key,) in self._database.query(query, label)]
                counts[table] = edit.move(table, keys, new_label)
        return sum(counts.get(table, 0) for table in OF_EXAMPLES)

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
        rows: list[tuple[str, str | None, str, bytes]] = [
            ("views", key, check_label(view.label), pack(view_arrays(view)))
            for key in other.taught()
            if key not in self.taught() and (view := other.full_view(key))
        ]
        rows += [
            ("signs", key, check_label(label), pack(sign))
            for key, label in other.signs().items()
            if key not in self.signs() and (sign := other.sign(key))
        ]
        query = "SELECT * FROM origins WHERE id = ?"
        origins = [x for _, key, *_ in rows for x in other._since_format_2(query, str(key))]
        examples = len(rows)
        rows += [
            ("detectors", None, check_label(label), pack(arrays))
            for label, version in other.detectors().items()
            if label not in self.detectors() and (arrays := other.detector(version))
        ]
        if rows:
            with self._editing(f"merging {_listed(x[2] for x in rows)}", origins) as edit:
                for row in rows:
                    edit.add(*row)
        return examples

    def taught(self) -> Mapping[str, str]:
        """The label of every taught view, by id: the same object for as long as none changes."""
        return self._database.watch("SELECT id, label FROM views ORDER BY rowid")

    def view(self, view_id: str) -> View | None:
        """What recognition needs of a view."""
        for label, packed in self._database.query(
            "SELECT label, arrays FROM views WHERE id = ?", view_id
        ):
            return checked_view(label, self._database.unpack(packed), self.folder)
        return None

    def full_view(self, view_id: str) -> View | None:
        """A view with its teaching and, unless it is from format 1, its snapshot."""
        if (view := self.view(view_id)) is None:
            return None
        query = "SELECT teaching, snapshot FROM origins WHERE id = ?"
        ((teaching, packed),) = self._since_format_2(query, view_id) or [(view_id, None)]
        snapshot = checked_snapshot(self._database.unpack(packed), self.folder) if packed else None
        return replace(view, teaching=teaching, snapshot=snapshot)

    def teach_signs(self, label: str, signs: Iterable[Mapping[str, Array]]) -> None:
        """Save examples of a hand's posture or gesture: all of them, or none."""
        label, teaching = check_label(label), uuid.uuid4().hex
        if not (rows := {uuid.uuid4().hex: pack(sign) for sign in signs}):
            return
        description = f"teaching the hand sign '{label}' from {counted(len(rows), 'example')}"
        with self._editing(description, [(x, teaching, time.time(), None) for x in rows]) as edit:
            for key, packed in rows.items():
                edit.add("signs", key, label, packed)

    def signs(self) -> Mapping[str, str]:
        """As `taught`, of the examples of hand signs."""
        return self._database.watch("SELECT id, label FROM signs ORDER BY rowid")

    def sign(self, sign_id: str) -> Mapping[str, Array] | None:
        rows = self._database.query("SELECT arrays FROM signs WHERE id = ?", sign_id)
        return self._database.unpack(rows[0][0]) if rows else None

    def keep_detector(self, label: str, arrays: Mapping[str, Array]) -> None:
        """Put a detector into use. The first and the latest few stay, to be restored."""
        row = (check_label(label), pack(arrays))
        self._database.write("INSERT INTO detectors (label, arrays) VALUES (?, ?)", [row])

    def restore(self, label: str) -> None:
        """Drop a label's latest detector, so that the one before it is in use again."""
        label = self._known(label, ("detectors",))
        versions = self._database.query(
            "SELECT version FROM detectors WHERE label = ? ORDER BY 1", label
        )
        if len(versions) < 2:
            raise TectumError(f"'{label}' has no earlier detector; to be rid of it, forget it")
        self._database.write("DELETE FROM detectors WHERE version = ?", versions[-1:])

    def detectors(self) -> Mapping[str, int]:
        """The version in use of each trained detector, by label."""
        return self._database.watch("SELECT label, max(version) FROM detectors GROUP BY label")

    def detector(self, version: int) -> Mapping[str, Array] | None:
        rows = self._database.query("SELECT arrays FROM detectors WHERE version = ?", version)
        return self._database.unpack(rows[0][0]) if rows else None

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _editing(
        self, description: str, origins: Sequence[tuple[str, str, float, bytes | None]] = ()
    ) -> Iterator[history.Edit]:
        """A change that can be undone. `origins` are those of the examples that it adds."""
        with self._relabelling() as connection:
            connection.executemany(ADD_ORIGINS, origins)
            yield (edit := history.Edit(connection))
            edit.record(description)

    @contextmanager
    def _relabelling(self) -> Iterator[sqlite3.Connection]:
        """A transaction, after which a label that names nothing has no learnt distance either."""
        with self._database.transaction() as connection:
            before = self._labels(OF_OBJECTS)
            yield connection
            self._drop_distances(connection, before - self._labels(OF_OBJECTS))

    def _drop_distances(self, connection: sqlite3.Connection, labels: Collection[str]) -> None:
        statement = "UPDATE states SET arrays = ? WHERE rowid = ?"
        connection.executemany(statement, self._without_distance(labels))

    def _without_distance(self, labels: Collection[str]) -> list[tuple[bytes, int]]:
        """Each saved association that has one of the labels, without them, and its row."""
        rows = []
        states = self._database.query("SELECT rowid, arrays FROM states") if labels else []
        for number, packed in states:
            state = whole = self._database.unpack(packed)
            for label in labels:
                state = without_class(state, label) or state
            if state is not whole:
                rows.append((pack(state), number))
        return rows

    def _since_format_2(self, query: str, *values: str) -> list[Any]:
        """Of the tables that a memory of format 1 lacks until its first write."""
        return self._database.query(query, *values) if self._database.version >= 2 else []

    def _chosen(self, ids: Sequence[str], among: Sequence[str]) -> list[Example]:
        examples, chosen = self.examples(among=among), []
        for given in ids or [""]:
            found = [x for x in examples if given and x.id.startswith(given)]
            if len(found) != 1:
                fault = f"{len(found)} views have" if found else "no view has"
                raise TectumError(f"{fault} the id '{given}'; 'tectum memory views' lists them")
            chosen += found
        return list(dict.fromkeys(chosen))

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


def _listed(labels: Iterable[str]) -> str:
    return ", ".join(f"'{label}'" for label in sorted(set(labels)))


def _summary(examples: Sequence[Example]) -> str:
    return f"{counted(len(examples), 'view')} of {_listed(x.label for x in examples)}"

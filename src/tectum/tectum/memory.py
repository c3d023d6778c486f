"""All that is learnt, in one SQLite database of plain arrays."""

import fcntl
import hashlib
import io
import os
import sqlite3
import threading
import unicodedata
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from tectum.errors import TectumError, suggest
from tectum.records import UNKNOWN, Array, View

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"TECT", "big")
MAX_LABEL = 200
KEPT_VERSIONS = 4
MAX_BYTES = 900_000_000
"""Of one entry, unpacked."""
UNREADABLE = (
    sqlite3.Error,
    OSError,
    ValueError,
    TypeError,
    EOFError,
    MemoryError,
    zipfile.BadZipFile,
    zlib.error,
)
OF_OBJECTS, OF_HANDS = ("views", "detectors"), ("signs",)
"""The tables in which a label may stand."""
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS states (
    namespace TEXT, stage TEXT, key TEXT, arrays BLOB NOT NULL, PRIMARY KEY (namespace, stage, key)
);
CREATE TABLE IF NOT EXISTS views (id TEXT PRIMARY KEY, label TEXT NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS signs (id TEXT PRIMARY KEY, label TEXT NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS detectors (
    version INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL, arrays BLOB NOT NULL
);
CREATE TRIGGER IF NOT EXISTS few_versions AFTER INSERT ON detectors BEGIN
    DELETE FROM detectors WHERE version IN (
        SELECT version FROM detectors WHERE label = NEW.label
        ORDER BY version DESC LIMIT -1 OFFSET {KEPT_VERSIONS}
    ) AND version > (SELECT min(version) FROM detectors WHERE label = NEW.label);
END;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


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
        self._file = self.folder / "memory.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()
        self._claims: dict[str, IO[bytes]] = {}
        self._labels: dict[str, tuple[object, Mapping[str, str]]] = {}
        if self.folder.exists() and not self.folder.is_dir():
            raise TectumError(f"the memory {self.folder} is a file; give a folder")
        self._query("SELECT 1")  # refuse a damaged or newer memory at once

    def recall(self, stage: str, key: str) -> Mapping[str, Array] | None:
        query = "SELECT arrays FROM states WHERE namespace = ? AND stage = ? AND key = ?"
        rows = self._query(query, self.namespace, stage, key)
        return self._unpack(rows[0][0]) if rows else None

    def claim(self, stage: str) -> None:
        """Become the one writer of a stage's state, until this memory is closed."""
        if stage in self._claims:
            return
        digest = hashlib.sha256(f"{self.namespace} {stage}".encode()).hexdigest()[:16]
        with self._reporting():
            self._own(self.folder / "locks").mkdir(parents=True, exist_ok=True)
            lock = self._own(self.folder / "locks" / digest).open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise TectumError(
                f"another process is saving what '{stage}' learns in {self.folder}; "
                "stop it, or use another memory or namespace"
            ) from None
        self._claims[stage] = lock

    def save(self, states: Mapping[str, Mapping[str, Mapping[str, Array]]]) -> None:
        """Save the states of each stage by key: all of them, or none."""
        rows = []
        for stage, keyed in states.items():
            for key, arrays in keyed.items():
                self.claim(stage)
                rows.append((self.namespace, stage, key, _pack(arrays)))
        self._write("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)", rows)

    def teach(self, views: Iterable[View]) -> None:
        """Save views of objects: all of them, or none."""
        self._write(
            "INSERT INTO views VALUES (?, ?, ?)", [_row(uuid.uuid4().hex, x) for x in views]
        )

    def forget(self, label: str, among: Sequence[str] = OF_OBJECTS + OF_HANDS) -> int:
        """Erase all that has this label from the disk, and count its examples."""
        rows = [(self._known(label, among),)]
        return self._write("DELETE FROM {table} WHERE label = ?", rows, among)

    def rename(
        self, label: str, new_label: str, among: Sequence[str] = OF_OBJECTS + OF_HANDS
    ) -> int:
        rows = [(check_label(new_label), self._known(label, among))]
        if "detectors" in among and {*rows[0]} <= self.detectors().keys():
            raise TectumError(f"both '{label}' and '{new_label}' have a detector; forget one first")
        return self._write("UPDATE {table} SET label = ? WHERE label = ?", rows, among)

    def merge(self, other: "Memory") -> int:
        """Take what another memory was taught and this one lacks, and count the examples."""
        if not other._file.exists():
            raise TectumError(f"{other.folder} holds no memory; check the path")
        views = {key: other.view(key) for key in other.taught().keys() - self.taught().keys()}
        rows = [_row(key, view) for key, view in sorted(views.items()) if view]
        signs = other._query("SELECT * FROM signs ORDER BY rowid")
        taken = self._write("INSERT OR IGNORE INTO signs VALUES (?, ?, ?)", signs)
        for label, version in other.detectors().items():
            if label not in self.detectors() and (arrays := other.detector(version)):
                self.keep_detector(label, arrays)
        return taken + self._write("INSERT OR IGNORE INTO views VALUES (?, ?, ?)", rows)

    def taught(self) -> Mapping[str, str]:
        """The label of every taught view, by id: the same object for as long as none changes."""
        return self._labels_in("views")

    def view(self, view_id: str) -> View | None:
        for label, packed in self._query("SELECT label, arrays FROM views WHERE id = ?", view_id):
            return _checked_view(label, self._unpack(packed), self.folder)
        return None

    def teach_signs(self, label: str, signs: Iterable[Mapping[str, Array]]) -> None:
        """Save examples of a hand's posture or gesture: all of them, or none."""
        rows = [(uuid.uuid4().hex, check_label(label), _pack(sign)) for sign in signs]
        self._write("INSERT INTO signs VALUES (?, ?, ?)", rows)

    def signs(self) -> Mapping[str, str]:
        """As `taught`, of the examples of hand signs."""
        return self._labels_in("signs")

    def sign(self, sign_id: str) -> Mapping[str, Array] | None:
        rows = self._query("SELECT arrays FROM signs WHERE id = ?", sign_id)
        return self._unpack(rows[0][0]) if rows else None

    def keep_detector(self, label: str, arrays: Mapping[str, Array]) -> None:
        """Put a detector into use. The first and the latest few stay, to be restored."""
        rows = [(check_label(label), _pack(arrays))]
        self._write("INSERT INTO detectors (label, arrays) VALUES (?, ?)", rows)

    def restore(self, label: str) -> None:
        """Drop a label's latest detector, so that the one before it is in use again."""
        label = self._known(label, ("detectors",))
        versions = self._query("SELECT version FROM detectors WHERE label = ? ORDER BY 1", label)
        if len(versions) < 2:
            raise TectumError(f"'{label}' has no earlier detector; to be rid of it, forget it")
        self._write("DELETE FROM detectors WHERE version = ?", versions[-1:])

    def detectors(self) -> Mapping[str, int]:
        """The version in use of each trained detector, by label."""
        return dict(self._query("SELECT label, max(version) FROM detectors GROUP BY label"))

    def detector(self, version: int) -> Mapping[str, Array] | None:
        rows = self._query("SELECT arrays FROM detectors WHERE version = ?", version)
        return self._unpack(rows[0][0]) if rows else None

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
            for lock in self._claims.values():
                lock.close()
            self._connection, self._claims, self._labels = None, {}, {}

    def _labels_in(self, table: str) -> Mapping[str, str]:
        with self._turn:
            revision = self._query("SELECT *, total_changes() FROM pragma_data_version")
            seen, labels = self._labels.get(table, (None, {}))
            if revision != seen:
                now = dict(self._query(f"SELECT id, label FROM {table} ORDER BY rowid"))
                self._labels[table] = revision, labels if now == labels else now
            return self._labels[table][1]

    def _known(self, label: str, among: Sequence[str]) -> str:
        labels = {x for table in among for (x,) in self._query(f"SELECT label FROM {table}")}
        label = unicodedata.normalize("NFC", label.strip())
        if label not in labels:
            remedy = suggest(label, labels) if labels else "nothing is taught"
            raise TectumError(f"there is no '{label}' in {self.folder}; {remedy}")
        return label

    def _query(self, query: str, *values: str | int) -> list[Any]:
        with self._turn, self._reporting():
            connection = self._connect(create=False)
            return connection.execute(query, values).fetchall() if connection else []

    def _write(
        self, statement: str, rows: Sequence[tuple[Any, ...]], tables: Sequence[str] = ("",)
    ) -> int:
        """In one transaction, for each of the `tables`. Counts the examples changed."""
        with self._turn, self._reporting():
            if rows and (connection := self._connect(create=True)):
                with connection:
                    statements = [statement.format(table=table) for table in tables]
                    counts = [connection.executemany(x, rows).rowcount for x in statements]
                return sum(
                    n for n, table in zip(counts, tables, strict=True) if table != "detectors"
                )
            return 0

    def _connect(self, *, create: bool) -> sqlite3.Connection | None:
        if self._connection is not None or not (create or self._file.exists()):
            return self._connection
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as on_failure:
            connection = sqlite3.connect(self._own(self._file), timeout=30, check_same_thread=False)
            on_failure.callback(connection.close)
            owner, version, pages = connection.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count"
            ).fetchone()
            if pages and owner != APPLICATION_ID:
                raise TectumError(f"{self._file} is no Tectum memory; choose another folder")
            if version > FORMAT_VERSION:
                raise TectumError(f"{self._file} is of the newer format {version}; upgrade Tectum")
            if not pages and not create:
                return None
            if not pages:
                connection.executescript(SCHEMA)
            _check_whole(connection, self._file)
            connection.execute("PRAGMA secure_delete = ON")
            on_failure.pop_all()
        self._connection = connection
        return connection

    def _unpack(self, packed: bytes) -> dict[str, Array]:
        with self._reporting():
            entries = zipfile.ZipFile(io.BytesIO(packed)).infolist()
            if sum(entry.file_size for entry in entries) > MAX_BYTES:
                raise ValueError(f"an entry is over {MAX_BYTES // 10**6} MB")
            return dict(np.load(io.BytesIO(packed), allow_pickle=False))

    def _own(self, path: Path) -> Path:
        """A memory from elsewhere may hold links, through which other files would be written."""
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise TectumError(f"{path} is a link out of the memory; remove it, or link the folder")
        return path

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except TectumError:
            raise
        except UNREADABLE as error:
            raise TectumError(
                f"cannot use the memory {self.folder}: {error}; "
                "check the disk and permissions, or restore a copy"
            ) from None


def _check_whole(connection: sqlite3.Connection, file: Path) -> None:
    """Its tables are Tectum's and no others, so that no foreign trigger or view ever runs."""
    listing = "SELECT sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(SCHEMA)
        ours = connection.execute(listing).fetchall() == model.execute(listing).fetchall()
    if not ours or connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise TectumError(f"{file} is damaged; restore a copy, or choose another folder")


def _row(key: str, view: View) -> tuple[str, str, bytes]:
    arrays = {"picture": view.picture, "mask": view.mask}
    arrays |= {} if view.points is None else {"points": view.points}
    _checked_view(view.label, arrays, "what was to be taught")
    return key, check_label(view.label), _pack(arrays)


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


def _pack(arrays: Mapping[str, Array]) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)  # type: ignore[arg-type]
    return packed.getvalue()

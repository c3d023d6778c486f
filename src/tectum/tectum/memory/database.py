"""The SQLite file of a memory: its transactions, and distrust of what it holds."""

import fcntl
import hashlib
import io
import sqlite3
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from tectum.errors import TectumError
from tectum.memory.migrations import APPLICATION_ID, FORMAT_VERSION, format_of, migrate
from tectum.records import Array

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


class Database:
    """Any thread may use it. Nothing is created or migrated until something is written."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / "memory.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()
        self._writing = False
        self._claims: dict[str, IO[bytes]] = {}
        self._watched: dict[str, tuple[object, Mapping[Any, Any]]] = {}
        if folder.exists() and not folder.is_dir():
            raise TectumError(f"the memory {folder} is a file; give a folder")
        self.query("SELECT 1")  # refuse a damaged or newer memory at once

    def query(self, query: str, *values: str | int) -> list[Any]:
        with self._turn, self._reporting():
            connection = self._connect(create=False)
            return connection.execute(query, values).fetchall() if connection else []

    @property
    def version(self) -> int:
        """The file's format, which another process may raise at any time; 0 without a file."""
        rows = self.query("PRAGMA user_version")
        return rows[0][0] if rows else 0

    def watch(self, query: str) -> Mapping[Any, Any]:
        """Two columns as a mapping: the same object for as long as no writer changes them.

        Stages ask on every frame, so this does not wait for another thread's write.
        """
        while not self._turn.acquire(timeout=0.001):
            if self._writing and (watched := self._watched.get(query)):
                return watched[1]
        try:
            revision = self.query("SELECT *, total_changes() FROM pragma_data_version")
            seen, known = self._watched.get(query, (None, {}))
            if revision != seen:
                now = dict(self.query(query))
                self._watched[query] = revision, known if now == known else now
            return self._watched[query][1]
        finally:
            self._turn.release()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All that the block writes, or nothing, in today's format. Do not `watch` within it."""
        with self._turn, self._reporting():
            self._writing = True
            try:
                connection = self._connect(create=True)
                assert connection is not None
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    self._check_format(format_of(connection))
                    migrate(connection)
                    yield connection
                for query in list(self._watched):  # what is given during the next write
                    self.watch(query)
            finally:
                self._writing = False

    def write(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Run a statement with all of the rows, or none."""
        if rows:
            with self.transaction() as connection:
                connection.executemany(statement, rows)

    def check_writable(self) -> None:
        """Without creating or changing anything."""
        with self._turn, self._reporting():
            nearest = next(x for x in (self.folder, *self.folder.absolute().parents) if x.exists())
            tempfile.TemporaryFile(dir=nearest).close()
            if connection := self._connect(create=False):
                try:
                    connection.execute("INSERT INTO states VALUES (NULL, NULL, NULL, '')")
                finally:
                    connection.rollback()

    def claim(self, name: str) -> bool:
        """Hold a lock until `close`. False if another process has it."""
        if name not in self._claims:
            digest = hashlib.sha256(name.encode()).hexdigest()[:16]
            with self._reporting():
                self._own(self.folder / "locks").mkdir(parents=True, exist_ok=True)
                lock = self._own(self.folder / "locks" / digest).open("ab")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.close()
                return False
            self._claims[name] = lock
        return True

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
            for lock in self._claims.values():
                lock.close()
            self._connection, self._claims, self._watched = None, {}, {}

    def _connect(self, *, create: bool) -> sqlite3.Connection | None:
        if self._connection is not None or not (create or self.file.exists()):
            return self._connection
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as on_failure:
            connection = sqlite3.connect(self._own(self.file), timeout=30, check_same_thread=False)
            on_failure.callback(connection.close)
            if not connection.execute("PRAGMA page_count").fetchone()[0]:
                if not create:
                    return None
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    migrate(connection)
            with connection:
                connection.execute("BEGIN")  # no other process migrates between these checks
                if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                    raise TectumError(f"{self.file} is no Tectum memory; choose another folder")
                self._check_format(format_of(connection))
                _check_whole(connection, self.file)
            connection.execute("PRAGMA secure_delete = ON")
            on_failure.pop_all()
        self._connection = connection
        return connection

    def _check_format(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise TectumError(f"{self.file} is of the newer format {version}; upgrade Tectum")

    def unpack(self, packed: bytes) -> dict[str, Array]:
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
    # ANALYZE adds tables of statistics, under names that nothing else may have.
    listing = "SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_stat?' ORDER BY name"
    with closing(sqlite3.connect(":memory:")) as model:
        migrate(model, format_of(connection))
        ours = connection.execute(listing).fetchall() == model.execute(listing).fetchall()
    if not ours or connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise TectumError(f"{file} is damaged; restore a copy, or choose another folder")


def pack(arrays: Mapping[str, Array]) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)  # type: ignore[arg-type]
    return packed.getvalue()

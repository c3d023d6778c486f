"""Changes to what was taught, each recorded with the rows as they were, so that it can be undone.

`history` has a row for each change. `old_rows` has one for each row that it touched: without a
label if the row was added, with its old label if it was moved, and with its arrays too if it was
deleted. A change without old rows cannot be undone.
"""

import sqlite3
from collections.abc import Collection, Iterable

from tectum.errors import TectumError

KEPT_STEPS = 20
NOTHING_TO_UNDO = (
    f"there is nothing to undo, as only the latest {KEPT_STEPS} changes are kept; "
    "'tectum memory move' and 'delete' change any view"
)
KEYS = {"views": "id", "signs": "id", "detectors": "version"}
"""The tables that hold labels, and the key of each."""


class Edit:
    """One change, within the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._run = connection, connection.execute
        (self._step,) = self._run("SELECT coalesce(max(step), 0) + 1 FROM history").fetchone()
        self._touched = False

    def add(self, table: str, key: str | None, label: str, arrays: bytes) -> int:
        """Counts the rows added: none if the key is there. A detector's key is given by SQLite."""
        added = self._run(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)", (key, label, arrays))
        if added.rowcount:
            old_row = (self._step, table, added.lastrowid if key is None else key)
            self._run("INSERT INTO old_rows VALUES (?, ?, ?, NULL, NULL)", old_row)
            self._touched = True
        return added.rowcount

    def move(self, table: str, keys: Iterable[str | int], label: str) -> int:
        """Give rows another label, and count them."""
        moved = 0
        for key in keys:
            moved += self._remember(table, key, "NULL")
            self._run(f"UPDATE {table} SET label = ? WHERE {KEYS[table]} = ?", (label, key))
        return moved

    def delete(self, table: str, keys: Iterable[str]) -> None:
        for key in keys:
            self._remember(table, key, "arrays")
            self._run(f"DELETE FROM {table} WHERE {KEYS[table]} = ?", (key,))

    def record(self, description: str) -> None:
        """End the change. The description completes 'Undid ...'."""
        if self._touched:
            self._run("INSERT INTO history VALUES (?, ?)", (self._step, description))
            _drop_steps(self._connection, 0, self._step - KEPT_STEPS)

    def _remember(self, table: str, key: str | int, arrays: str) -> int:
        column = KEYS[table]
        found = self._run(
            f"INSERT INTO old_rows SELECT ?, ?, {column}, label, {arrays} FROM {table} "
            f"WHERE {column} = ?",
            (self._step, table, key),
        ).rowcount
        self._touched |= bool(found)
        return found


def undo(connection: sqlite3.Connection, among: Collection[str]) -> str:
    """Reverse the latest change, which must have touched one of these tables, and describe it."""
    run = connection.execute
    if not (latest := run("SELECT * FROM history ORDER BY step DESC").fetchone()):
        raise TectumError(NOTHING_TO_UNDO)
    step, description = latest
    query = "SELECT place, key, label, arrays FROM old_rows WHERE step = ? ORDER BY rowid DESC"
    if not (rows := run(query, (step,)).fetchall()):
        raise TectumError(
            f"{description} erases from the disk, so it cannot be undone; teach again"
        )
    if not (tables := {row[0] for row in rows}) <= KEYS.keys():
        raise ValueError("its history is malformed")
    if tables.isdisjoint(among):
        kind = "hands" if "signs" in tables else "objects"
        raise TectumError(f"the latest change was {description}; undo it with {kind}/undo")
    for table, key, label, arrays in rows:
        if label is None:
            run(f"DELETE FROM {table} WHERE {KEYS[table]} = ?", (key,))
        elif arrays is None:
            run(f"UPDATE {table} SET label = ? WHERE {KEYS[table]} = ?", (label, key))
        else:
            run(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)", (key, label, arrays))
    _drop_steps(connection, step, step)
    return description


def erase(connection: sqlite3.Connection) -> None:
    """Leave only the note that this cannot be undone. All of the history goes: a deleted view of
    the thing may lie in it under any earlier name."""
    (latest,) = connection.execute("SELECT coalesce(max(step), 0) FROM history").fetchone()
    _drop_steps(connection, 0, latest)
    connection.execute("INSERT INTO history VALUES (1, 'forgetting')")


def _drop_steps(connection: sqlite3.Connection, first: int, last: int) -> None:
    """And the origins of the examples that can now never come back."""
    for table in ("history", "old_rows"):
        connection.execute(f"DELETE FROM {table} WHERE step BETWEEN ? AND ?", (first, last))
    connection.execute(
        "DELETE FROM origins WHERE id IN (SELECT id FROM origins EXCEPT SELECT id FROM views "
        "EXCEPT SELECT id FROM signs EXCEPT SELECT key FROM old_rows)"
    )

"""The steps from each format of a memory to the next. A new file is made by running them all.

A released step never changes, not even in its spaces: a file is checked against this text.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"TECT", "big")

TO_FORMAT_1 = (
    """CREATE TABLE states (
    namespace TEXT, stage TEXT, key TEXT, arrays BLOB NOT NULL, PRIMARY KEY (namespace, stage, key)
)""",
    "CREATE TABLE views (id TEXT PRIMARY KEY, label TEXT NOT NULL, arrays BLOB NOT NULL)",
    "CREATE TABLE signs (id TEXT PRIMARY KEY, label TEXT NOT NULL, arrays BLOB NOT NULL)",
    """CREATE TABLE detectors (
    version INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL, arrays BLOB NOT NULL
)""",
    """CREATE TRIGGER few_versions AFTER INSERT ON detectors BEGIN
    DELETE FROM detectors WHERE version IN (
        SELECT version FROM detectors WHERE label = NEW.label
        ORDER BY version DESC LIMIT -1 OFFSET 4
    ) AND version > (SELECT min(version) FROM detectors WHERE label = NEW.label);
END""",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
TO_FORMAT_2 = (
    # The snapshot is last, so that a listing does not read through it.
    """CREATE TABLE origins (
    id TEXT PRIMARY KEY, teaching TEXT NOT NULL, taught_at REAL NOT NULL, snapshot BLOB
)""",
    "CREATE TABLE history (step INTEGER PRIMARY KEY, description TEXT NOT NULL)",
    """CREATE TABLE old_rows (
    step INTEGER NOT NULL, place TEXT NOT NULL, key NOT NULL, label TEXT, arrays BLOB
)""",
)
STEPS = (TO_FORMAT_1, TO_FORMAT_2)
FORMAT_VERSION = len(STEPS)


def format_of(connection: sqlite3.Connection) -> int:
    """0 for an empty file."""
    return connection.execute("PRAGMA user_version").fetchone()[0]


def migrate(connection: sqlite3.Connection, target: int = FORMAT_VERSION) -> None:
    """Within the caller's transaction, so that it happens with its write or not at all."""
    for version in range(format_of(connection), target):
        for statement in STEPS[version]:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {version + 1}")

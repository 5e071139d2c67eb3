"""The archive's file: its tables, its version, and how a message is stored."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from course_lib.memory.storage import StorageError
from course_lib.messages.types import Message
from course_lib.messages.validation import MessageError

APPLICATION_ID = int.from_bytes(b"CtxA")
VERSION = 1
_SCHEMA = (
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        session TEXT NOT NULL,
        position INTEGER NOT NULL,
        kind TEXT NOT NULL,
        active INTEGER NOT NULL,
        replaced_by INTEGER REFERENCES messages (id),
        stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
        body NOT NULL
    )""",
    "CREATE INDEX by_session ON messages (session, position)",
    "CREATE VIRTUAL TABLE search USING fts5 (text, tokenize = 'trigram case_sensitive 1')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


def create_or_check(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size:
        # Even to read, SQLite may replay a journal. Look first in a way that cannot write.
        uri = f"{path.as_uri()}?mode=ro&immutable=1"
        with _explained(path), closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # Reads a half-written file's header.
            _check_version(database, path)
    with _explained(path), closing(_connect(path, "rwc")) as database:
        if database.execute("PRAGMA page_count").fetchone() == (0,):
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():  # Still empty.
                for statement in _SCHEMA:
                    database.execute(statement)
            database.execute("COMMIT")
        _check_version(database, path)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """All of the block happens, or none of it: a connection that ends early is rolled back."""
    with _explained(path), closing(_connect(path, "rw")) as database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_version(database, path)
        yield database
        database.execute("COMMIT")


def encode(message: Message, index: int) -> str | bytes:
    """JSON, as bytes if it holds a lone surrogate, which SQLite's text cannot."""
    try:
        text = json.dumps(message, ensure_ascii=False, allow_nan=False)
        if json.loads(text) != message:
            raise ValueError("it holds a tuple, or a key that is not a string")
    except (TypeError, ValueError) as error:
        raise MessageError(f"messages[{index}] cannot be stored as JSON: {error}") from error
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")
    return text


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)


def _check_version(database: sqlite3.Connection, path: Path) -> None:
    [(application,)] = database.execute("PRAGMA application_id")
    [(version,)] = database.execute("PRAGMA user_version")
    if application != APPLICATION_ID or version < 1:
        raise StorageError(f"{path} is not an archive. Choose another path.")
    if version > VERSION:
        raise StorageError(
            f"{path} has archive format {version}, and this release reads up to {VERSION}. "
            "Upgrade the course to open it."
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise StorageError(f"{path} is not an archive. Choose another path.") from error
        raise StorageError(f"the archive {path} cannot be used: {error}") from error

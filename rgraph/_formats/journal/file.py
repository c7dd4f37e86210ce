"""The SQLite file, which keeps numbered commits and knows nothing of what they say.

It uses SQLite's rollback journal and not its write-ahead log. That takes more syncs, but a commit
that has returned is in the one file, so a copy has it, and a truncation can't pass for a crash.
"""

from __future__ import annotations

import errno
import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from rgraph._base.files import replace_file
from rgraph._base.quoting import printable, quote
from rgraph._documents.inputs import recorded_inputs
from rgraph._errors import ConflictError, FormatError
from rgraph._formats.journal.detection import WRITERS

VERSION = 1
APPLICATION_ID = int.from_bytes(b"rgrf")
PATIENCE = 60
"""Seconds that a reader waits for a commit, or a commit for a reader."""

_TABLE = "CREATE TABLE commits (number INTEGER PRIMARY KEY, checksum INTEGER, data BLOB)"
_INSERT = "INSERT INTO commits VALUES (?, ?, ?)"
_APPEND = "INSERT INTO commits SELECT ?, ?, ? WHERE (SELECT max(number) FROM commits) = ?"
_ERRNOS = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_BUSY: errno.EBUSY,
    sqlite3.SQLITE_READONLY: errno.EACCES,
    sqlite3.SQLITE_TOOBIG: errno.EFBIG,
}


class Stamp(NamedTuple):
    """Names a commit. The checksum covers those before it too, back to the whole one."""

    number: int = 0
    checksum: int = 0

    def after(self, data: bytes, is_whole: bool) -> Stamp:
        return Stamp(self.number + 1, crc32(data, 0 if is_whole else self.checksum))


def read_commits(path: str) -> tuple[list[bytes], Stamp]:
    """What each commit says, and the stamp of the last. Faults don't name the file."""
    recorded_inputs().add(path)
    try:
        os.stat(path)
        with closing(_connect(path)) as database:
            database.execute("BEGIN")
            _check_file(database, path)
            rows = database.execute("SELECT * FROM commits ORDER BY number").fetchall()
    except OSError as error:
        raise FormatError(f"can't be read: {error.strerror}") from None
    except (sqlite3.Error, UnicodeError) as error:
        raise FormatError(_damage(error) or f"can't be read: {error}") from None
    if not rows:
        raise FormatError("the journal is damaged: it has no commits")
    checksum = 0
    for expected, (number, stated, data) in enumerate(rows, rows[0][0]):
        is_next = number == expected and type(data) is bytes
        if not is_next or (checksum := crc32(data, checksum)) != stated:
            raise FormatError(f"the journal is damaged at commit {expected}")
    return [row[2] for row in rows], Stamp(*rows[-1][:2])


class Writer:
    """The one writer of a journal, which need not exist yet."""

    def __init__(self, path: str) -> None:
        self._name, self._path = path, os.path.realpath(path)
        self._database: sqlite3.Connection | None = None
        with ExitStack() as self._resources:
            self._lock()
            if os.path.exists(self._path) and os.path.getsize(self._path):
                self._open()
            self._resources = self._resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def last(self) -> Stamp | None:
        """The file's last commit, or None if there is no file yet."""
        if self._database is None:
            return None
        with self._wording():
            newest = "SELECT number, checksum FROM commits ORDER BY number DESC LIMIT 1"
            return Stamp(*self._database.execute(newest).fetchone() or ())

    def append(self, stamp: Stamp, data: bytes) -> None:
        assert self._database is not None
        with self._wording():
            if not self._database.execute(_APPEND, (*stamp, data, stamp.number - 1)).rowcount:
                raise self._overtaken()

    def replace(self, known: Collection[Stamp], stamp: Stamp, data: bytes) -> None:
        """Put a whole commit in the place of all others, the last of which must be `known`."""
        if self._database is None:
            return self._create(stamp, data)
        database = self._database
        with self._wording():
            try:
                database.execute("BEGIN IMMEDIATE")
                if self.last() not in known:
                    raise self._overtaken()
                database.execute("DELETE FROM commits")
                database.execute(_INSERT, (*stamp, data))
                database.commit()
            finally:
                database.rollback()  # of nothing, if that went well

    def _lock(self) -> None:
        """Hold a transaction open on an empty file beside the journal, until the process ends."""
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            raise FormatError(f"{quote(self._name)} is not a regular file, so can't be a journal")
        os.stat(os.path.dirname(self._path))
        with self._wording():
            lock = sqlite3.connect(f"{self._path}-lock", timeout=0, check_same_thread=False)
            self._resources.callback(lock.close)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
                raise ConflictError(f"{printable(self._name)}: it has another writer") from None

    def _open(self) -> None:
        status = os.stat(self._path)
        if status.st_nlink > 1:  # the lock, and SQLite's record of half a commit, go by the name
            raise ConflictError(
                f"{printable(self._name)}: the file has {status.st_nlink} hard links, so it could "
                "have a writer by each: remove the others, or make them copies"
            )
        WRITERS[status.st_dev, status.st_ino] = self
        self._resources.callback(WRITERS.pop, (status.st_dev, status.st_ino), None)
        with self._wording():
            self._database = self._resources.enter_context(closing(_connect(self._path)))
            self._database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            try:
                _check_file(self._database, self._path)
            except FormatError as error:
                raise FormatError(f"{printable(self._name)}: {error}") from None

    def _create(self, stamp: Stamp, data: bytes) -> None:
        """The file appears with its first commit in it, so a crash leaves a journal or none."""
        with self._wording(), closing(sqlite3.connect(":memory:", isolation_level=None)) as draft:
            draft.executescript(
                f"PRAGMA auto_vacuum = FULL; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {VERSION}; {_TABLE}"
            )
            draft.execute(_INSERT, (*stamp, data))
            content = draft.serialize()
        with suppress(FileNotFoundError):  # SQLite would apply a deleted file's to the new one
            os.unlink(f"{self._path}-journal")
        replace_file(self._path, content)
        self._open()

    def _overtaken(self) -> ConflictError:
        return ConflictError(f"{printable(self._name)}: something else has changed its commits")

    @contextmanager
    def _wording(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeError) as error:
            if damage := _damage(error):
                raise FormatError(f"{printable(self._name)}: {damage}") from None
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_DBMOVED:
                raise OSError(errno.ESTALE, "it has been moved or replaced", self._name) from None
            raise OSError(_ERRNOS.get(_code(error), errno.EIO), str(error), self._name) from None


def _connect(path: str) -> sqlite3.Connection:
    """Even a reader asks to write, if it may, so as to undo a commit that a crash cut short."""
    address = f"{Path(path).absolute().as_uri()}?mode=rw"
    return sqlite3.connect(
        address, uri=True, timeout=PATIENCE, isolation_level=None, check_same_thread=False
    )


def _check_file(database: sqlite3.Connection, path: str) -> None:
    def setting(name: str) -> int:
        return int(database.execute(f"PRAGMA {name}").fetchone()[0])

    if setting("application_id") != APPLICATION_ID:
        raise FormatError("it is not a journal of rgraph's")
    if (version := setting("user_version")) > VERSION:
        raise FormatError(
            f"it is a journal of version {version}, from a newer rgraph; "
            f"this one reads up to version {VERSION}"
        )
    if os.path.getsize(path) < setting("page_count") * setting("page_size"):
        raise FormatError("the journal is damaged: it ends early")
    if version < 1 or database.execute("SELECT sql FROM sqlite_master").fetchall() != [(_TABLE,)]:
        raise FormatError("the journal is damaged: its tables or its version have been changed")
    if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise FormatError(f"the journal is damaged: {verdict.splitlines()[-1]}")


def _code(error: Exception) -> int:
    """SQLite's primary result code. It is 0 for Python's own complaints."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _damage(error: Exception) -> str | None:
    if _code(error) == sqlite3.SQLITE_NOTADB:
        return "it is not a journal, or its start is damaged"
    if _code(error) in (0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT):
        return f"the journal is damaged or cut short: {error}"
    return None

"""Open and query the one SQLite database. Only the store's own modules do so. On the start-up path."""

from __future__ import annotations

import os

from safeexec.errors import StateError
from safeexec.startup import load_sqlite
from safeexec.system import paths
from safeexec.system.locks import Lock
from safeexec.wording import quote

sqlite = load_sqlite()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from safeexec.records import Record

    Row = dict[str, Any]
    AnyRecord = TypeVar("AnyRecord", bound=Record)

FORMAT = 2
_open: dict[str, Database] = {}
# The fields of each kind of record that are true or false, which SQLite stores as numbers.
_flags: dict[type, list[str]] = {}


def connect() -> Database:
    """Return this process's connection, with the schema brought up to date."""
    path = paths.database()
    if path not in _open:
        paths.make_folder(paths.state_home())
        _open[path] = Database(path)
    return _open[path]


def read_from(copy: Database) -> None:
    """Make `connect` return another database for the rest of this process."""
    _open[paths.database()] = copy


def transaction() -> Database:
    """Return a context manager that makes the store calls within it one transaction. It does not nest."""
    return connect()


class Database:
    """A connection that commits each statement, except within `with`, which is one transaction.

    Every failure is a StateError. Text that is not valid UTF-8, as a file name may be, is stored as a blob and read
    back as the same str.
    """

    # How far the clock by which it keeps times is ahead of this machine's.
    clock_offset = 0.0

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._connection = sqlite.connect(path, timeout=15, isolation_level=None)
        except sqlite.Error as error:
            raise StateError(f"cannot open {path}: {error}") from error
        if self._version() != FORMAT:
            # Two processes that switch a new file to WAL at once can both fail.
            with Lock("migrate"):
                self._migrate()
        # A commit survives a killed process without an fsync. Lines leave the WAL in place, so keep it short.
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA wal_autocheckpoint = 100")

    def _version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self) -> None:
        from safeexec.store.migrations import statements

        version = self._version()
        if version > FORMAT:
            raise StateError(
                f"{self.path} has format {version}, from a newer safeexec; this one reads up to "
                f"{FORMAT}. Upgrade safeexec. The file was left as it is"
            )
        if version == 0:
            self.run("PRAGMA auto_vacuum = INCREMENTAL")
            self.rows("PRAGMA journal_mode = WAL")
        with self:
            for next_format in range(version + 1, FORMAT + 1):
                for statement in statements(next_format):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {FORMAT}")

    def _execute(self, sql: str, values: tuple[object, ...]) -> tuple[Any, list[Any]]:
        try:
            cursor = self._connection.execute(sql, [_storable(value) for value in values])
            return cursor, cursor.fetchall()
        except sqlite.Error as error:
            raise StateError(self._describe(error)) from error

    def _describe(self, error: Exception) -> str:
        if not getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return f"cannot use {self.path}: {error}"
        aside = quote(f"{paths.state_home()}/damaged-{os.path.getmtime(self.path):.0f}")
        # With no rows to name them, the next prune would take the snapshots.
        store = f"{quote(paths.store())} " if os.path.isdir(paths.store()) else ""
        return (
            f"{self.path} is damaged ({error}), and was left as it is. A person can keep it, and start a new one: "
            f"mkdir {aside} && mv {quote(self.path)}* {store}{aside}"
        )

    def run(self, sql: str, *values: object) -> int:
        """Run a statement, and return how many rows it changed."""
        return int(self._execute(sql, values)[0].rowcount)

    def insert(self, table: str, **values: object) -> int:
        """Add a row, and return its number."""
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return int(self._execute(sql, tuple(values.values()))[0].lastrowid)

    def rows(self, sql: str, *values: object) -> list[Row]:
        cursor, rows = self._execute(sql, values)
        names = [column[0] for column in cursor.description or ()]
        return [
            {name: os.fsdecode(v) if isinstance(v, bytes) else v for name, v in zip(names, row, strict=True)}
            for row in rows
        ]

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def records(self, kind: type[AnyRecord], sql: str, *values: object) -> list[AnyRecord]:
        """Return the rows as records. The query's columns must be the record's fields."""
        if kind not in _flags:
            declared = [pair for base in kind.__mro__[:-1] for pair in base.__annotations__.items()]
            _flags[kind] = [name for name, annotation in declared if annotation in (bool, "bool")]
        return [kind(**row | {name: bool(row[name]) for name in _flags[kind]}) for row in self.rows(sql, *values)]

    def record(self, kind: type[AnyRecord], sql: str, *values: object) -> AnyRecord | None:
        return next(iter(self.records(kind, sql, *values)), None)

    def column(self, sql: str, *values: object) -> list[Any]:
        """Return the first column of each row."""
        return [next(iter(row.values())) for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        """Return the first column of the first row, or None."""
        row = self.row(sql, *values)
        return next(iter(row.values())) if row else None

    def __enter__(self) -> Database:
        self.run("BEGIN IMMEDIATE")
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.run("COMMIT")
        finally:
            self.roll_back()

    def roll_back(self) -> None:
        """End any open transaction. One can outlive its `with` if a signal's handler raises as it begins or ends."""
        if self._connection.in_transaction:
            self.run("ROLLBACK")


def _storable(value: object) -> object:
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return os.fsencode(value)
    return value

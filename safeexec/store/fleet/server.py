"""Connect to the fleet's PostgreSQL server, keep its schema up to date, and take its advisory locks."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from safeexec.errors import FleetError
from safeexec.store.database import Database
from safeexec.store.secret_hints import MARK
from safeexec.system import paths

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as missing:
    _WHY_NO_DRIVER = str(missing).partition("\n")[0]
else:
    _WHY_NO_DRIVER = ""

FLEET_FORMAT = 1
# The URL's own parameters override these.
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 15, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
# With these keepalives, the server frees the locks of a machine that has vanished within about 30 seconds.
_SETTINGS = """SET search_path = safeexec; SET statement_timeout = 0; SET lock_timeout = '30s';
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""
_servers: dict[str, "FleetDatabase"] = {}


def connect_to_fleet() -> "FleetDatabase":
    """Return this process's connection. One that has broken is replaced, unless a lock was lost with it."""
    url = paths.fleet_url()
    if url not in _servers or _servers[url].can_be_replaced:
        _servers[url] = FleetDatabase()
    return _servers[url]


def server_name() -> str:
    """Return the server's address without its password, for people to read."""
    given = _parameters()
    user, port = f"{given['user']}@" if "user" in given else "", f":{given['port']}" if "port" in given else ""
    return f"postgresql://{user}{given.get('host', '')}{port}/{given.get('dbname', '')}"


def _parameters() -> dict[str, Any]:
    if not paths.fleet_url():
        raise FleetError(f"there is no fleet, because {paths.FLEET_VARIABLE} is not set")
    if _WHY_NO_DRIVER:
        raise FleetError(
            f"{paths.FLEET_VARIABLE} is set, but psycopg cannot be loaded ({_WHY_NO_DRIVER}). "
            "Install safeexec with its extra: safeexec[postgres]"
        )
    # libpq quotes what it cannot parse, and takes the rest of a password with a bare @ or / for a host or database.
    with suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(paths.fleet_url())
        ports = str(given.get("port", "")).replace(",", "")
        if "@" not in f"{given.get('host')}{given.get('dbname')}" and (not ports or ports.isdigit()):
            return given
    raise FleetError(
        f"{paths.FLEET_VARIABLE} is not a valid PostgreSQL URL. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "and percent-encode any @, /, % or space in the password"
    )


class FleetDatabase(Database):
    """A connection to the server, which takes the local database's `?` placeholders and commits each statement.

    Every failure is a FleetError. `clock_offset` is how far the server's clock is ahead of this machine's.
    """

    def __init__(self) -> None:
        given = _parameters()
        self.path, self._password, self._locks_held = server_name(), str(given.get("password", "")), 0
        options: dict[str, Any] = _DEFAULTS | {"application_name": "safeexec"} | given | {"client_encoding": "utf8"}
        with self._reporting("reach"):
            self._connection = psycopg.connect(autocommit=True, **options)
        self.run(_SETTINGS)
        if self._version() != FLEET_FORMAT:
            self._migrate()
        before = time.time()
        server_time = float(self.value("SELECT extract(epoch FROM clock_timestamp())"))
        self.clock_offset = server_time - (before + time.time()) / 2

    @property
    def can_be_replaced(self) -> bool:
        return bool(self._connection.closed) and not self._locks_held

    @contextmanager
    def lock(self, name: str, timeout: float) -> Iterator[None]:
        """Hold an advisory lock, or raise TimeoutError. The server frees it when the connection ends."""
        with self._reporting("use"), self._connection.transaction():
            self.run("SELECT set_config('lock_timeout', ?, true)", str(int(min(max(timeout * 1000, 1), 2e9))))
            self.run("SELECT pg_advisory_lock(hashtextextended(?, 0))", f"safeexec {name}")
        # If we are killed, a program that is still sending keeps the connection open, and so keeps the lock.
        os.set_inheritable(self._connection.fileno(), True)
        self._locks_held += 1
        try:
            yield
        finally:
            self._locks_held -= 1
            with suppress(FleetError):
                self.run("SELECT pg_advisory_unlock(hashtextextended(?, 0))", f"safeexec {name}")
                os.set_inheritable(self._connection.fileno(), False)

    def _version(self) -> int:
        is_made = self.value("SELECT 1 FROM pg_tables WHERE schemaname = 'safeexec' AND tablename = 'format'")
        return int(self.value("SELECT version FROM format")) if is_made else 0

    def _migrate(self) -> None:
        # The lock comes before the transaction, so that the transaction sees what the last holder made.
        with self.lock("migrate", 60), self._reporting("set up"), self._connection.transaction():
            version = self._version()
            if version > FLEET_FORMAT:
                raise FleetError(
                    f"{self.path} has format {version}, from a newer safeexec; this one reads up to {FLEET_FORMAT}. "
                    "Upgrade safeexec. The database was left as it is"
                )
            # CREATE SCHEMA IF NOT EXISTS would need a right that a role with a ready-made schema may lack.
            if not self.value("SELECT 1 FROM pg_namespace WHERE nspname = 'safeexec'"):
                self.run("CREATE SCHEMA safeexec")
            if not version:
                self.run("CREATE TABLE format AS SELECT 0 AS version")
            for next_format in range(version + 1, FLEET_FORMAT + 1):
                with open(paths.package_file(f"store/schema/fleet/{next_format}.sql"), encoding="utf-8") as file:
                    self.run(file.read())
            self.run("UPDATE format SET version = ?", FLEET_FORMAT)

    def _execute(self, sql: str, values: tuple[object, ...]) -> tuple[Any, list[Any]]:
        with self._reporting("use"):
            try:
                cursor = self._connection.execute(sql.replace("?", "%s"), [*map(_sendable, values)] or None)
            except psycopg.errors.LockNotAvailable:
                if "pg_advisory_lock" in sql:
                    raise TimeoutError("the lock is held") from None
                raise
            return cursor, cursor.fetchall() if cursor.description else []

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        """Turn the driver's errors into a FleetError that holds no password, and no traceback that might."""
        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            cause = str(error).replace(self._password, MARK) if self._password else str(error)
            cause = " ".join(cause.partition("\n")[0].split())
            raise FleetError(f"cannot {action} the fleet's database, {self.path}: {cause}") from None


def _sendable(value: object) -> object:
    """Escape what PostgreSQL's text cannot hold: NUL, and the bytes of a name that is not UTF-8."""
    if isinstance(value, list):
        return [*map(_sendable, value)]
    return value.encode(errors="backslashreplace").decode().replace("\0", "\\0") if isinstance(value, str) else value

"""The verb that ships the log to the fleet's server, sync, and what `--fleet` does for the verbs that read it."""

import json
from collections.abc import Callable
from typing import Annotated

import typer

from safeexec.cli.options import Json
from safeexec.errors import FleetError, UsageError
from safeexec.review.times import parse_moment
from safeexec.system import paths
from safeexec.wording import count, printable, say

Fleet = Annotated[bool, typer.Option("--fleet", help="From every machine that shares SAFEEXEC_DATABASE_URL.")]


def sync_command(as_json: Json = False) -> None:
    """Ship the log's waiting rows to the fleet's database, as at the end of a job.

    Exits 75 if the server cannot be reached. The rows then go on waiting.
    """
    shipped = 0
    if paths.fleet_url():
        from safeexec.store.fleet.server import server_name
        from safeexec.store.fleet.shipping import lines_waiting, ship

        try:
            shipped = ship()
        except FleetError as error:
            raise FleetError(f"{error}. Waiting to be shipped: {count(lines_waiting(), 'line')}") from None
        if not as_json:
            print(printable(f"Shipped {count(shipped, 'line')} to {server_name()}."))
    else:
        say(f"Nothing was shipped, because {paths.FLEET_VARIABLE} is not set.")
    if as_json:
        print(json.dumps({"shipped": shipped}))


def ship_own_rows() -> None:
    """Bring the server up to date with this machine, before it is read."""
    if not paths.fleet_url():
        raise UsageError(f"--fleet needs {paths.FLEET_VARIABLE}, the URL of the fleet's PostgreSQL database")
    from safeexec.store.fleet.shipping import ship

    ship()


def read_fleet(
    session: str | None = None,
    since: str | None = None,
    until: str | None = None,
    latest: int | None = None,
    is_enough: Callable[[], bool] = lambda: True,
    whole_sessions: bool = False,
) -> None:
    """Make the rest of this verb read the fleet's log. The arguments are `copy_fleet_log`'s, with times as typed."""
    start, end = (None if moment is None else parse_moment(moment) for moment in (since, until))
    from safeexec.store.fleet.log_copy import copy_fleet_log

    # A session is copied whole, so that one with no line in the span of time is still known.
    span = (start, end) if session is None else (None, None)
    copy_fleet_log(session, *span, latest if session is None else None, is_enough, whole_sessions)


def ledger_in_force() -> str:
    """Name the authority for remote writes, without connecting to it."""
    if not paths.fleet_url():
        return paths.database()
    from safeexec.store.fleet.server import server_name

    try:
        return server_name()
    except FleetError as error:
        return f"PostgreSQL, which cannot be used: {error}"

"""What the verbs that read the log share: options, their completion, and JSON."""

import json
from collections.abc import Iterable
from typing import Annotated

import typer

from safeexec.errors import SafeexecError
from safeexec.policy.verdicts import VERDICTS
from safeexec.review.log import list_sessions, read_log
from safeexec.review.selection import REFUSED, Selection
from safeexec.wording import quote

MOST = 10**12
_OFFERED = 200


def session_ids(incomplete: str) -> list[str]:
    """The shell pastes these as they are, so one that would need quoting is left out."""
    try:
        found = [one.id for one in reversed(list_sessions(Selection(), _OFFERED))]
    except SafeexecError:
        return []
    return [one for one in found if one.startswith(incomplete) and quote(one) == one]


def line_ids(incomplete: str) -> list[str]:
    try:
        return [line.id for line in read_log(Selection(), _OFFERED) if line.id.startswith(incomplete)][::-1]
    except SafeexecError:
        return []


def verdict_names(incomplete: str) -> list[str]:
    return [one for one in (*VERDICTS, REFUSED) if one.startswith(incomplete)]


def print_json(records: Iterable[object]) -> int:
    """One object a line. Returns how many."""
    number = 0
    for record in records:
        print(json.dumps(record, default=vars))
        number += 1
    return number


Repository = Annotated[
    str | None, typer.Option("--repo", "--repository", metavar="FOLDER", help="Only in the repository at this folder.")
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="From this time on: 2h, 3d, yesterday, 2026-03-01.")]
Everything = Annotated[bool, typer.Option("--all", "-a", help="No limit.")]

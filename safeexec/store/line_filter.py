"""Say which lines of the log a query is about.

Callers pass a `LineFilter`. Only the store's own modules turn it into SQL, with `condition_for`.
"""

from __future__ import annotations

from safeexec.policy.verdicts import ALLOW
from safeexec.records import Record
from safeexec.startup import quote_json

# Matches a session and its subagents in `sessions`, with the values from `family_bounds`.
IN_FAMILY = "(id = ? OR (id > ? AND id < ?))"
_NEAR_PATH = """instr(CAST(lines.command AS TEXT), CAST(? AS TEXT))
    OR instr(CAST(lines.cwd AS TEXT), CAST(? AS TEXT)) = 1
    OR (lines.verdict != 'allow' AND EXISTS (SELECT 1 FROM steps WHERE line = lines.id AND instr(at_risk, ?)))
    OR +lines.id IN (SELECT line FROM losses WHERE instr(worktree || '/' || name, CAST(? AS TEXT)) = 1)
    OR +lines.id IN (SELECT value FROM json_each(?))"""


class PathHint(Record, frozen=True):
    """Narrows a search to the lines that may have touched a file or folder, which a caller must then check.

    A line passes if it holds the path's last name, ran within the path, risked or lost it, or is in `changed_by`.
    """

    path: str
    changed_by: frozenset[str]


class LineFilter(Record, frozen=True):
    """The lines that match every field that is set. With none set, it is the whole log."""

    session: str | None = None  # with its subagents
    repository: str | None = None  # git's common directory
    verdicts: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    text: str | None = None  # in the line's command or a judged step's, in any case
    id: str | None = None
    parent: str | None = None
    kinds: tuple[str, ...] = ()
    excluded_kinds: tuple[str, ...] = ()
    snapshot_in: str | None = None  # a worktree of which the line still has a snapshot
    near: PathHint | None = None
    remote: bool = False  # it wrote to a remote, or was kept from doing so twice


class Condition(Record, frozen=True):
    """An SQL condition on the table `lines`, and the values for its placeholders."""

    sql: str = "1"
    values: tuple[object, ...] = ()

    def also(self, sql: str, *values: object) -> Condition:
        return Condition(f"{self.sql} AND ({sql})", (*self.values, *values))

    def among(self, column: str, values: tuple[str, ...]) -> Condition:
        return self.also(f"{column} IN ({', '.join('?' * len(values))})", *values)


def condition_for(lines: LineFilter) -> Condition:
    """Translate a filter into SQL. SQLite has no statistics here, so a `+` keeps it off the less selective index."""
    found = Condition()
    rare_verdicts = bool(lines.verdicts) and ALLOW not in lines.verdicts
    if lines.id is not None:
        found = found.also("lines.id = ?", lines.id)
    if lines.session is not None:
        family = f"SELECT id FROM sessions WHERE {IN_FAMILY}"
        found = found.also(f"lines.session IN ({family})", *family_bounds(lines.session))
    if lines.repository:
        found = found.also(f"{'+' * bool(lines.session or rare_verdicts)}lines.repository = ?", lines.repository)
    if rare_verdicts and not lines.session:
        found = found.also("lines.verdict != 'allow'")  # SQLite uses the partial index only when it sees this term.
    if lines.verdicts:
        found = found.among("lines.verdict", lines.verdicts)
    if lines.since is not None:
        found = found.also("lines.started >= ?", lines.since)
    if lines.until is not None:
        found = found.also("lines.started < ?", lines.until)
    if lines.parent is not None:
        found = found.also("lines.parent = ?", lines.parent)
    if lines.kinds:
        found = found.among("lines.kind", lines.kinds)
    if lines.excluded_kinds:
        found = found.among("lines.kind NOT", lines.excluded_kinds)
    if lines.snapshot_in is not None:
        found = found.also("lines.id IN (SELECT line FROM snapshots WHERE worktree = ?)", lines.snapshot_in)
    if lines.remote:
        found = found.also("lines.id IN (SELECT line FROM intent_events WHERE event NOT IN ('found', 'forgotten'))")
    if lines.text:
        in_a_step = "SELECT 1 FROM steps WHERE line = lines.id AND CAST(steps.command AS TEXT) GLOB CAST(? AS TEXT)"
        sql = f"CAST(lines.command AS TEXT) GLOB CAST(? AS TEXT) OR (lines.verdict != 'allow' AND EXISTS ({in_a_step}))"
        found = found.also(sql, *[_glob_for(lines.text)] * 2)
    if lines.near:
        path, ids = lines.near.path, f"[{', '.join(map(quote_json, lines.near.changed_by))}]"
        found = found.also(_NEAR_PATH, path.rpartition("/")[2], path, quote_json(path).strip('"'), path, ids)
    return found


def family_bounds(session: str) -> tuple[str, str, str]:
    """Return the values for `IN_FAMILY`. A subagent is named `PARENT/AGENT`, and `0` sorts just after `/`."""
    return session, f"{session}/", f"{session}0"


def _glob_for(text: str) -> str:
    """Return a pattern that finds the text in any case. LIKE would ignore case only in ASCII."""

    def either_case(char: str) -> str:
        cases = {one for one in (char, char.lower(), char.upper()) if len(one) == 1}
        return f"[{''.join(cases)}]" if len(cases) > 1 or char in "*?[" else char

    return f"*{''.join(map(either_case, text))}*"

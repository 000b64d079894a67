"""Read which session `diff` and `rewind` are about, and from which point in it."""

from safeexec import wording
from safeexec.errors import UsageError
from safeexec.proxy.consent import calling_agent
from safeexec.review.selection import select
from safeexec.review.summary import with_default
from safeexec.review.times import parse_moment
from safeexec.snapshots.git_history import family_of
from safeexec.store.line_filter import LineFilter
from safeexec.store.log import TURN, LineRecord, find_line
from safeexec.store.log_reader import open_log_reader

_LONGEST_NUMBER = 4


def session_and_start(session_word: str | None, point: str | None, cwd: str) -> tuple[str, float | None]:
    """Return a session, and the moment for a line's id, a turn's id or number, or a time.

    With no session named, it is the calling agent's, or else that of the line or turn, or else the latest at `cwd`.
    """
    line = find_line(point.strip().lower()) if point else None
    if session_word is not None:
        session = select(session_word).session
    else:
        session = calling_agent() or (family_of(line.session) if line else with_default(select(), cwd).session)
    if session is None:
        raise UsageError("no session has run a line here. See: safeexec sessions")
    if line and family_of(line.session) != family_of(session):
        raise UsageError(f"{line.id} belongs to {wording.quote(line.session)}, and not to {wording.quote(session)}")
    if point is None or line:
        return session, line.started if line else None
    if point.isdecimal() and len(point) <= _LONGEST_NUMBER:
        return session, _numbered_turn(session, int(point)).started
    try:
        return session, parse_moment(point)
    except UsageError as error:
        raise UsageError(f"there is no such line or turn, and {error}") from None


def _numbered_turn(session: str, number: int) -> LineRecord:
    turns = list(open_log_reader().entries(LineFilter(session=family_of(session), kinds=(TURN,))))
    if not 0 < number <= len(turns):
        raise UsageError(f"there is no turn {number}: {wording.quote(session)} has {wording.count(len(turns), 'turn')}")
    return turns[number - 1]

"""What the caller of a create reads on stderr."""

import time

from safeexec.audit.redact import redact
from safeexec.remote.ledger import Intent, State
from safeexec.remote.sending import Reply
from safeexec.wording import ago, printable, say, shorten

_AGAIN = "Run the same command again: it checks first, and makes no second one."


def recovered(intent: Intent, failure: Reply | None) -> None:
    story = f"the command failed ({_cause(failure)}), but it" if failure else "an earlier attempt"
    _remark(f"{story} made {_named(intent)}. Nothing was sent again.")
    duplicates(intent)


def resent(intent: Intent, failure: Reply | None) -> None:
    story = f"an attempt failed ({_cause(failure)}) and" if failure else "an earlier attempt"
    _remark(f"{story} made nothing, so it was sent again and made {_named(intent)}.")


def not_resent(intent: Intent) -> None:
    _remark(f"{intent.summary} made nothing. Its input was a stream, which cannot be read twice: run it again.")


def repeated(intent: Intent) -> None:
    when = ago(time.time() - (intent.resolved or 0))
    _remark(
        f"{_named(intent)} was already made {when}, so nothing was sent. "
        f"To make another on purpose, first run: safeexec remote forget {intent.id}"
    )
    duplicates(intent)


def incomplete(intent: Intent, missing: list[str], failure: Reply | None) -> None:
    if missing:
        cause = f" ({_cause(failure)})" if failure else ""
        _remark(f"made {_named(intent)}, but it lacks {', '.join(missing)}{cause}. {_AGAIN}")
    else:
        _remark(f"made {_named(intent)}; only printing it failed. {_AGAIN}")
    duplicates(intent)


def unknown(intent: Intent, why: str) -> None:
    if intent.state not in (State.FOUND, State.MADE):
        _remark(f"cannot tell whether {intent.summary} was made: {why}. {_AGAIN}")
    else:
        _remark(f"{_named(intent)} was made, but cannot be checked now: {why}. {_AGAIN}")
    say(f"To check without sending:        safeexec remote check {intent.id}")
    say(f"To send again without checking:  safeexec remote forget {intent.id}")


def interrupted(intent: Intent) -> None:
    _remark(f"interrupted, and {intent.summary} may have been made. {_AGAIN}")


def busy(summary: str) -> None:
    _remark(f"another call is still sending {summary}, so nothing was sent. {_AGAIN}")


def duplicates(intent: Intent) -> None:
    if intent.duplicates:
        urls = " and ".join([intent.url, *intent.duplicates])
        _remark(f"a late write made a duplicate of {intent.summary}: {urls}. Keep the first; nothing was deleted.")


def may_have_happened() -> None:
    _remark("this write may have happened despite the error. It was not sent again; check before you repeat it.")


def _named(intent: Intent) -> str:
    return f"{intent.summary} ({intent.url})" if intent.url else intent.summary


def _cause(failure: Reply) -> str:
    return shorten(redact(failure.complaint), 120)


def _remark(text: str) -> None:
    say(f"safeexec: {printable(text)}")

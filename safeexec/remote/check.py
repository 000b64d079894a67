"""Check or forget an intent outside any create. Neither writes to the remote."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from safeexec.errors import SafeexecError
from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Deadline, Finder, Inquiry
from safeexec.remote.github.kinds import finder_for
from safeexec.remote.once import note_duplicates, settles_at
from safeexec.store.ledger import Intent, IntentEvent, IntentState, Ledger, Safeguard


def worth_checking(ledger: Ledger, policy: Policy) -> list[Intent]:
    """Return the intents that are unresolved, and those that a late write could still duplicate."""
    resent = ledger.resent(time.time() - policy.remote["repeat_seconds"])
    return sorted([*ledger.unresolved(), *resent], key=lambda intent: intent.started)


def check_intent(intent: Intent, ledger: Ledger, policy: Policy) -> Intent:
    """Bring an intent up to date with the remote, and return it. Raises CannotTell."""
    deadline = Deadline(policy.remote["deadline_seconds"])
    with _held(intent, ledger, deadline) as intent:
        is_settled = intent.safeguard != Safeguard.CHECKED and intent.state != IntentState.UNRESOLVED
        if is_settled or intent.state == IntentState.FORGOTTEN:
            return intent
        settled = settles_at(intent, policy)
        ledger.record(intent)
        began = time.time()
        found = _finder(intent).find(intent, Inquiry(ledger, deadline))
        if found and intent.state in (IntentState.UNRESOLVED, IntentState.ABSENT, IntentState.FAILED):
            intent.resolve(IntentState.FOUND, found[0].url)
            ledger.record(intent, IntentEvent.FOUND)
        elif found and not intent.url:
            intent.url = found[0].url
            ledger.record(intent)
        elif not found and intent.state == IntentState.UNRESOLVED:
            if began < settled:
                raise CannotTell("it has not appeared, but a late write still could")
            intent.resolve(IntentState.ABSENT)
            ledger.record(intent, IntentEvent.FAILED, "a check found nothing")
        note_duplicates(intent, found, ledger)
        return intent


def forget_intent(intent: Intent, ledger: Ledger, policy: Policy) -> Intent:
    """Let the same create be sent afresh. The row stays, so that its object is never taken for a later one's."""
    try:
        with _held(intent, ledger, Deadline(policy.remote["deadline_seconds"])) as intent:
            intent.state = IntentState.FORGOTTEN
            ledger.record(intent, IntentEvent.FORGOTTEN)
            return intent
    except CannotTell as why:
        raise SafeexecError(f"did not forget {intent.id}: {why}") from None


def _finder(intent: Intent) -> Finder:
    if finder := finder_for(intent):
        return finder
    if intent.safeguard != Safeguard.CHECKED:
        raise CannotTell(f"look at {intent.place} yourself, and then run: safeexec remote forget {intent.id}")
    raise CannotTell(f"only running the command again can check a create of kind {intent.kind}")


@contextmanager
def _held(intent: Intent, ledger: Ledger, deadline: Deadline) -> Iterator[Intent]:
    """Lock an intent's key, and yield the intent as it then is."""
    with ExitStack() as held:
        try:
            held.enter_context(ledger.hold(intent.key, deadline.left))
        except TimeoutError:
            raise CannotTell("another call is still sending it") from None
        yield next(each for each in ledger.with_key(intent.key) if each.id == intent.id)

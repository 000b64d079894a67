"""Make an object once: record the intent, send, and after any failure look before sending again."""

import time
from contextlib import ExitStack, suppress
from dataclasses import replace

from safeexec.errors import UNKNOWN, StateError
from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Create, Deadline, Found, Inquiry, find_once_settled, paced
from safeexec.remote.sending import Reply, SendProcess, write_all
from safeexec.store.ledger import Intent, IntentEvent, IntentState, Ledger, open_ledger
from safeexec.store.redaction import redact
from safeexec.wording import ago, printable, say, shorten

# A send that nobody saw end is taken to have lasted no longer than this.
_LONGEST_SEND = 120
# The share of the deadline that is enough for one send, or for one check.
_RESERVE = 0.2
# After this long, the same key is no longer taken for a retry.
LONGEST_OPEN = 7 * 86400
# The same, once a check has answered. A short repeat window must not cut retries short.
_LONGEST_UNDELIVERED = 86400
# How long, and among how many of the latest intents, an object is named to a create that has its title.
_NAMESAKE_SECONDS, _NAMESAKE_INTENTS = 900, 200
_OPEN = (IntentState.UNRESOLVED, IntentState.ABSENT)


def run_create(create: Create, policy: Policy, line: str, session: str) -> int:
    """Make the object once on behalf of a line, and return the exit status."""
    try:
        return create_once(create, open_ledger(line, session), policy)
    except StateError as error:
        raise type(error)(
            f"did not send {create.wanted.summary}, as it could not be recorded first: {error}"
        ) from error


def create_once(create: Create, ledger: Ledger, policy: Policy) -> int:
    """Make the object once, print what the caller should see, and return the exit status.

    It raises only if nothing was sent.
    """
    call = _CreateRun(create, ledger, policy)
    with ExitStack() as held:
        try:
            held.enter_context(ledger.hold(create.wanted.key, call.deadline.left))
        except TimeoutError:
            _say_busy(create.wanted.summary)
            return UNKNOWN
        return call.run()


def settles_at(intent: Intent, policy: Policy) -> float:
    """Return the time from which an absent object counts as never made. Call it with the intent's key held."""
    if intent.ended is None:
        intent.ended = min(time.time(), intent.sent + _LONGEST_SEND)
    return min(intent.ended, time.time()) + float(policy.remote["settle_seconds"])


def note_duplicates(intent: Intent, found: list[Found], ledger: Ledger) -> None:
    for url in (each.url for each in found if each.url not in (intent.url, *intent.duplicates)):
        intent.duplicates.append(url)
        ledger.record(intent, IntentEvent.DUPLICATE, url)


class _CreateRun:
    """One run of one command, which may take up an earlier run's intent."""

    def __init__(self, create: Create, ledger: Ledger, policy: Policy) -> None:
        self.create, self.wanted, self.ledger, self.policy = create, create.wanted, ledger, policy
        self.deadline = Deadline(policy.remote["deadline_seconds"])
        self.reserve = self.deadline.seconds * _RESERVE
        self.inquiry = Inquiry(ledger, self.deadline)
        self.glance = replace(self.inquiry, patient=False)
        self.began = time.time()
        self.intent = self._new_intent()
        self.failure: Reply | None = None
        self.has_sent = False

    def _new_intent(self) -> Intent:
        wanted, now = self.wanted, time.time()
        return Intent(wanted.key, wanted.kind, wanted.place, wanted.summary, started=now, sent=now)

    def run(self) -> int:
        try:
            status = self._take_up_earlier()
            return self._send_until_known() if status is None else status
        except CannotTell as why:
            return self._give_up(str(why))
        except Exception as error:
            if not self.has_sent:
                raise
            from safeexec.store.fault_log import describe_fault

            return self._give_up(str(error) if isinstance(error, StateError) else describe_fault(error))

    def _take_up_earlier(self) -> int | None:
        """Answer a retry or a repeat without sending, if we can. Leaves in `intent` the one to send under."""
        intents = self.ledger.with_key(self.wanted.key)
        for earlier in (each for each in intents if self._could_answer(each, is_latest=each is intents[0])):
            self.intent = earlier
            if not self.create.is_about(earlier, self.inquiry):
                continue
            if earlier.state in _OPEN:
                found = self._look_until_settled()
                return self._deliver(found) if found else None
            if earlier.state in (IntentState.FOUND, IntentState.FAILED):
                if found := self._lasting(self.create.finder.find(earlier, self.inquiry)):
                    return self._deliver(found)
            elif first := self._recall():
                return self._repeat(first)
            break
        self.intent = self._new_intent()
        return None

    def _could_answer(self, earlier: Intent, is_latest: bool) -> bool:
        age = time.time() - (earlier.resolved or 0)
        if earlier.state == IntentState.MADE:
            return self.wanted.content in earlier.contents and age <= self.wanted.repeat_seconds
        is_doubted = earlier.state == IntentState.FAILED and is_latest and self.create.doubts_rejections
        if earlier.state == IntentState.FOUND or is_doubted:
            return age <= _LONGEST_UNDELIVERED
        return earlier.state in _OPEN and time.time() - earlier.sent <= LONGEST_OPEN

    def _recall(self) -> Found | None:
        intent = self.intent
        if intent.url and (intent.resolved or 0) >= self.began and not self.create.prints_object:
            return Found(intent.url)  # made while we waited for the key
        first = self.create.finder.recall(intent, self.inquiry)
        if first and intent.attempts > 1:
            intent.url = first.url
            with suppress(CannotTell):
                note_duplicates(intent, self.create.finder.find(intent, self.glance), self.ledger)
        return first

    def _repeat(self, first: Found) -> int:
        output = self.create.output(first, self.inquiry)
        self.intent.url = first.url
        self.ledger.record(self.intent, IntentEvent.REPEATED)
        output.show()
        _say_repeated(self.intent)
        return output.status

    def _send_until_known(self) -> int:
        for _ in paced(self.deadline):
            if self.failure and not self.create.can_resend:
                status = self._fail(self.failure)
                _say_not_resent(self.intent)
                return status
            if self.has_sent and self.deadline.left < self.reserve / 2:
                break
            if (outcome := self._send_and_check()) is not None:
                return outcome
        raise CannotTell("it has not appeared, and no time is left to send it again")

    def _send_and_check(self) -> int | None:
        """Send once, and return the exit status, or None if the send failed and has had time to show no object."""
        outcome = self._send()
        if not isinstance(outcome, Reply):
            return self._deliver(outcome)
        if self.create.succeeded(outcome):
            return self._succeed(outcome)
        self.failure = outcome
        self.ledger.record(self.intent)
        if outcome.status < 0:
            outcome.show()
            self._record(IntentEvent.UNKNOWN, f"ended by signal {-outcome.status}")
            _say_interrupted(self.intent)
            return outcome.status
        if self.create.is_unclear(outcome):
            found = self._look_until_settled()
            return self._deliver(found) if found else None
        found = self._look_after(outcome)
        return self._deliver(found) if found else self._fail(outcome)

    def _send(self) -> Reply | list[Found]:
        """Send, and return the program's reply or, if it hangs after making the object, the object."""
        intent = self.intent
        intent.contents.append(self.wanted.content)
        intent.facts.append(self.wanted.facts)
        intent.state, intent.sent, intent.ended = IntentState.UNRESOLVED, time.time(), None
        self.ledger.record(intent, IntentEvent.SENT)
        is_resend, self.has_sent = self.has_sent, True
        running = self.create.start()
        try:
            if is_resend and not self.create.open_ended:
                return running.finish(self.deadline.left)
            outcome = running.finish() if self.create.open_ended else self._watch(running)
            self.deadline.leave_at_least(self.reserve)
            return outcome
        finally:
            running.stop()
            intent.ended = time.time()

    def _watch(self, running: SendProcess) -> Reply | list[Found]:
        """Wait for a first send, and give up on it only once its object is there.

        It may only be slow, and bash would wait.
        """
        while not (reply := running.wait(max(self.deadline.left - 2 * self.reserve, self.reserve))):
            self.deadline.leave_at_least(self.reserve)
            with suppress(CannotTell):
                if found := self.create.finder.find(self.intent, self.glance):
                    return running.wait(0.1) or found
        return reply

    def _look_until_settled(self) -> list[Found]:
        settled = settles_at(self.intent, self.policy)
        self.ledger.record(self.intent)
        return self._lasting(find_once_settled(self.create.finder, self.intent, self.inquiry, settled))

    def _lasting(self, found: list[Found]) -> list[Found]:
        """Return the objects that are still there once a delete has had time to land, as any write may do late."""
        unsettled = settles_at(self.intent, self.policy) - time.time()
        if not found or unsettled <= 0 or not self.create.may_be_withdrawn(self.failure):
            return found
        if unsettled >= self.deadline.left:
            raise CannotTell("it is there, but the failed command may have asked for it to be deleted")
        time.sleep(unsettled)
        return self.create.finder.find(self.intent, self.inquiry)

    def _look_after(self, rejection: Reply) -> list[Found]:
        """Look for the object after a rejection, which may be of a later write than the one that made it."""
        is_only_send = self.intent.attempts == 1
        if is_only_send and self.create.was_preempted(rejection):
            return []
        conclusive = is_only_send and self.create.one_write
        try:
            return self.create.finder.find(self.intent, self.glance if conclusive else self.inquiry)
        except CannotTell as why:
            if conclusive or self.create.agrees(rejection, why):
                return []
            raise

    def _succeed(self, reply: Reply) -> int:
        # Output first: if we are killed in between, the next attempt is still a retry.
        reply.show()
        self.intent.resolve(IntentState.MADE, self.create.url_in(reply))
        self._record(IntentEvent.MADE)
        if self.intent.attempts > 1:
            _say_resent(self.intent, self.failure)
        self._mention_namesake()
        return 0

    def _mention_namesake(self) -> None:
        """Name the first object that was made with this one's title in the last few minutes, if there is one."""
        wanted, title = self.wanted, self.wanted.facts.get("title")
        with suppress(StateError):
            for earlier in reversed(self.ledger.latest(_NAMESAKE_INTENTS) if title else []):
                is_alike = (earlier.kind, earlier.place, earlier.state) == (wanted.kind, wanted.place, IntentState.MADE)
                is_recent = time.time() - (earlier.resolved or 0) <= _NAMESAKE_SECONDS
                is_ours = earlier.key == wanted.key and wanted.content in earlier.contents
                if is_alike and is_recent and not is_ours and earlier.facts[-1].get("title") == title:
                    with suppress(CannotTell):
                        earlier.url = earlier.url or next(
                            (f.url for f in self.create.finder.find(earlier, self.glance)), ""
                        )
                    _say_namesake(earlier)
                    return

    def _fail(self, reply: Reply) -> int:
        self.intent.resolve(IntentState.FAILED)
        self._record(IntentEvent.FAILED, reply.complaint)
        reply.show()
        return reply.status

    def _deliver(self, found: list[Found]) -> int:
        intent = self.intent
        intent.resolve(IntentState.FOUND, found[0].url)
        self.ledger.record(intent)
        note_duplicates(intent, found, self.ledger)
        whole, missing = self.create.finish(found[0], self.failure, self.inquiry)
        intent.url = whole.url
        output = self.create.output(whole, self.inquiry)
        output.show()
        if missing or output.status:
            self._record(IntentEvent.INCOMPLETE, ", ".join(missing) or output.complaint)
            _say_incomplete(intent, missing, self.failure)
            return 1
        intent.resolve(IntentState.MADE)
        if self.wanted.content not in intent.contents:
            intent.contents.append(self.wanted.content)
        self._record(IntentEvent.RECOVERED, self.failure.complaint if self.failure else "")
        _say_recovered(intent, self.failure)
        self._mention_namesake()
        return 0

    def _give_up(self, why: str) -> int:
        if self.failure:
            write_all(2, self.failure.err)
        self._record(IntentEvent.UNKNOWN, why)
        _say_unknown(self.intent, why)
        return UNKNOWN

    def _record(self, event: IntentEvent, detail: str = "") -> None:
        """Record an event if that is possible.

        If not, the outcome stands and the ledger keeps a more cautious state.
        """
        with suppress(StateError):
            self.ledger.record(self.intent, event, detail)


_AGAIN = "Run the same command again: it checks first, and makes no second one."


def _say_recovered(intent: Intent, failure: Reply | None) -> None:
    story = f"the command failed ({_cause(failure)}), but it" if failure else "an earlier attempt"
    _remark(f"{story} made {_named(intent)}. Nothing was sent again.")
    report_duplicates(intent)


def _say_resent(intent: Intent, failure: Reply | None) -> None:
    story = f"an attempt failed ({_cause(failure)}) and" if failure else "an earlier attempt"
    _remark(f"{story} made nothing, so it was sent again and made {_named(intent)}.")


def _say_not_resent(intent: Intent) -> None:
    _remark(f"{intent.summary} made nothing. Its input was a stream, which cannot be read twice: run it again.")


def _say_repeated(intent: Intent) -> None:
    when = ago(time.time() - (intent.resolved or 0))
    _remark(
        f"{_named(intent)} was already made {when}, so nothing was sent. "
        f"To make another on purpose, first run: safeexec remote forget {intent.id}"
    )
    report_duplicates(intent)


def _say_namesake(earlier: Intent) -> None:
    when = ago(time.time() - (earlier.resolved or 0))
    _remark(
        f"this was sent, but {_named(earlier)} was made {when} with the same title. Close one if they are the same."
    )


def _say_incomplete(intent: Intent, missing: list[str], failure: Reply | None) -> None:
    if missing:
        cause = f" ({_cause(failure)})" if failure else ""
        _remark(f"made {_named(intent)}, but it lacks {', '.join(missing)}{cause}. {_AGAIN}")
    else:
        _remark(f"made {_named(intent)}; only printing it failed. {_AGAIN}")
    report_duplicates(intent)


def _say_unknown(intent: Intent, why: str) -> None:
    if intent.state not in (IntentState.FOUND, IntentState.MADE):
        _remark(f"cannot tell whether {intent.summary} was made: {why}. {_AGAIN}")
    else:
        _remark(f"{_named(intent)} was made, but cannot be checked now: {why}. {_AGAIN}")
    say(f"To check without sending:        safeexec remote check {intent.id}")
    say(f"To send again without checking:  safeexec remote forget {intent.id}")


def _say_interrupted(intent: Intent) -> None:
    _remark(f"interrupted, and {intent.summary} may have been made. {_AGAIN}")


def _say_busy(summary: str) -> None:
    _remark(f"another call is still sending {summary}, so nothing was sent. {_AGAIN}")


def report_duplicates(intent: Intent) -> None:
    if intent.duplicates:
        urls = " and ".join([intent.url, *intent.duplicates])
        _remark(f"a late write made a duplicate of {intent.summary}: {urls}. Keep the first; nothing was deleted.")


def _named(intent: Intent) -> str:
    return f"{intent.summary} ({intent.url})" if intent.url else intent.summary


def _cause(failure: Reply) -> str:
    return shorten(redact(failure.complaint), 120)


def _remark(text: str) -> None:
    say(f"safeexec: {printable(text)}")

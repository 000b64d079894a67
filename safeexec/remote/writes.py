"""Record a write that nothing can check, and hold back its retry while its outcome is unknown.

`begin_write` and `settle_write` share nothing but the ledger, so two processes can call one each. `send_write` does
both around a program that this process runs.
"""

import ipaddress
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from safeexec.errors import UNKNOWN, StateError
from safeexec.policy.compiled import Policy
from safeexec.remote.once import LONGEST_OPEN
from safeexec.store.ledger import Intent, IntentEvent, IntentState, Ledger, Safeguard, SendFacts, open_ledger
from safeexec.store.redaction import redact
from safeexec.wording import ago, printable, say, shorten

_EVENTS = {
    IntentState.MADE: IntentEvent.MADE,
    IntentState.FAILED: IntentEvent.FAILED,
    IntentState.UNRESOLVED: IntentEvent.UNKNOWN,
}


@dataclass(frozen=True)
class Write:
    """One write to a remote. Identical writes have the same `key`, which is a digest.

    `place`, `summary` and `facts` are stored, so they hold no body and no credential. `host` is matched against the
    exemptions from holding. `how_to_look` is a command, or a few words, by which a caller can learn the outcome.
    """

    kind: str
    place: str
    summary: str
    key: str
    safeguard: Safeguard
    host: str = ""
    how_to_look: str = ""
    facts: SendFacts = field(default_factory=dict)


@dataclass(frozen=True)
class WriteResult:
    """What came of a send: `MADE`, `FAILED` or `UNRESOLVED`. `status` is the program's, or minus a signal."""

    state: IntentState
    status: int = 0
    detail: str = ""
    url: str = ""


class WriteHeld(Exception):
    """Raised when a write must not be sent. The message is for the caller, and gives the ways out."""

    def __init__(self, write: Write, earlier: Intent) -> None:
        self.earlier = earlier
        rows = [
            f"safeexec: not sent. The same write ({write.summary}) was sent {ago(time.time() - earlier.sent)}, "
            "and nobody knows whether it took effect. Sending it again could do it twice.",
            *_ways_out(write, earlier),
        ]
        super().__init__("\n".join(map(printable, rows)))


def begin_write(write: Write, ledger: Ledger, policy: Policy) -> Intent:
    """Record that a write is about to be sent, and return its intent, which is unresolved until `settle_write`.

    Raises WriteHeld if an identical write is unresolved. Where callers may race, call it with the write's key held.
    """
    safeguard, now = _safeguard(write, policy), time.time()
    if safeguard == Safeguard.HELD:
        for earlier in _unresolved(ledger.with_key(write.key)):
            ledger.record(earlier, IntentEvent.HELD)
            raise WriteHeld(write, earlier)
    intent = Intent(write.key, write.kind, redact(write.place), write.summary, now, now, safeguard=safeguard)
    intent.contents, intent.facts = [write.key], [write.facts]
    ledger.record(intent, IntentEvent.SENT)
    return intent


def settle_write(intent: Intent, result: WriteResult, ledger: Ledger) -> None:
    """Record what came of a write. The success of an idempotent one also settles its earlier attempts."""
    intent.ended = time.time()
    if result.state != IntentState.UNRESOLVED:
        intent.resolve(result.state, redact(result.url))
    ledger.record(intent, _EVENTS[result.state], shorten(result.detail, 200))
    if result.state == IntentState.MADE and intent.safeguard == Safeguard.IDEMPOTENT:
        for earlier in _unresolved(ledger.attempts_like(intent)):
            earlier.resolve(IntentState.MADE)
            ledger.record(earlier)


def send_write(write: Write, send: Callable[[], WriteResult], policy: Policy, line: str, session: str) -> int:
    """Record a write, send it unless it is held, and return the exit status.

    A write that could be held waits for an identical one that is still being sent. Any other is sent even if the
    ledger cannot be written.
    """
    can_be_held = _safeguard(write, policy) == Safeguard.HELD
    with ExitStack() as stack:
        try:
            ledger = open_ledger(line, session)
            if can_be_held:
                stack.enter_context(ledger.hold(write.key, policy.remote["deadline_seconds"]))
            intent = begin_write(write, ledger, policy)
        except TimeoutError:
            say(printable(f"safeexec: not sent. Another call is still sending {write.summary}. Wait for it to end."))
            return UNKNOWN
        except WriteHeld as held:
            say(str(held))
            return UNKNOWN
        except StateError as error:
            if can_be_held:
                raise type(error)(
                    f"did not send {write.summary}, as it could not be recorded first: {error}"
                ) from error
            return send().status
        result = send()
        with suppress(StateError):  # The write has been sent, and its intent stays unresolved.
            settle_write(intent, result, ledger)
    return result.status


def _safeguard(write: Write, policy: Policy) -> Safeguard:
    """Return the write's safeguard, after the exemptions from holding."""
    host = write.host.lower()
    names = (host, _without_port(host))
    patterns = [pattern.lower() for pattern in policy.remote["hold_exempt_hosts"]]
    is_exempt = _is_loopback(names[1]) or any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
    if write.safeguard == Safeguard.HELD and (is_exempt or not policy.remote["hold"]):
        return Safeguard.NONE
    return write.safeguard


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _is_loopback(name: str) -> bool:
    """Say whether a host is this machine. A name under `.localhost` is not, since a proxy may take it anywhere."""
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name.rstrip(".") == "localhost"
    return address.is_loopback or address.is_unspecified


def _unresolved(intents: list[Intent]) -> list[Intent]:
    since = time.time() - LONGEST_OPEN
    return [each for each in intents if each.state == IntentState.UNRESOLVED and each.sent >= since]


def _ways_out(write: Write, intent: Intent) -> list[str]:
    return [
        f"First look whether it did:  {write.how_to_look or f'read {write.place}'}",
        f"If it did not, run this, and then send it again:  safeexec remote forget {intent.id}",
    ]

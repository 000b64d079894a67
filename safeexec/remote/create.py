"""Define what a kind of create must supply to be made once: a `Create` and a `Finder`. `once.py` does the rest."""

import hashlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from safeexec.remote.sending import Reply, SendProcess
from safeexec.store.ledger import Intent, Ledger, SendFacts


class CannotTell(Exception):
    """Raised when a check has no answer. The message says why, as a clause."""


class Deadline:
    """A time limit that starts now, and can be extended."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._at = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._at - time.monotonic(), 0)

    def leave_at_least(self, seconds: float) -> None:
        self._at = max(self._at, time.monotonic() + seconds)


def paced(deadline: Deadline, wake_at: float = 0) -> Iterator[None]:
    """Yield at once, and then with back-off until the deadline.

    The time that a turn takes counts towards its pause, and no pause lasts past the moment `wake_at`.
    """
    began = time.monotonic()
    yield  # before the import, which a create that succeeds never pays for
    from tenacity import RetryCallState, Retrying, retry_always, wait_exponential

    back_off = wait_exponential(multiplier=0.5, max=4)

    def pause(state: RetryCallState) -> float:
        seconds = back_off(state) - (time.monotonic() - began)
        return max(min(seconds, wake_at - time.time()) if wake_at else seconds, 0)

    def out_of_time(state: RetryCallState) -> bool:
        return state.upcoming_sleep >= deadline.left

    for attempt in Retrying(retry=retry_always, wait=pause, stop=out_of_time, retry_error_callback=lambda _: None):
        if attempt.retry_state.attempt_number > 1:
            began = time.monotonic()
            yield
        attempt.retry_state.set_result(None)


@dataclass(frozen=True)
class Inquiry:
    """What a check may use, and for how long. An impatient one does not try a failed read again."""

    ledger: Ledger
    deadline: Deadline
    patient: bool = True


@dataclass(frozen=True)
class Found:
    """A remote object. `url` is how people and the ledger know it, and `data` is whatever its finder read."""

    url: str
    data: dict[str, Any] = field(default_factory=dict)


class Finder(ABC):
    """Reads the remote. It works from the ledger's facts alone, and raises CannotTell rather than guess."""

    @abstractmethod
    def find(self, intent: Intent, inquiry: Inquiry) -> list[Found]:
        """Return the objects that this intent's sends made, oldest first."""

    def recall(self, intent: Intent, inquiry: Inquiry) -> Found | None:
        """Return the object of an intent that succeeded, if it should still answer a repeat."""
        return next(iter(self.find(intent, inquiry)), None)


def find_once_settled(finder: Finder, intent: Intent, inquiry: Inquiry, settled: float) -> list[Found]:
    """Look until the object appears. Return none only if a look that began after `settled` saw nothing."""
    for _ in paced(inquiry.deadline, wake_at=settled):
        began = time.time()
        found = finder.find(intent, inquiry)
        if found or began >= settled:
            return found
    raise CannotTell("it has not appeared, but a late write still could")


@dataclass(frozen=True)
class Wanted:
    """The object that one call asks for.

    Calls with the same `key` are retries of each other, and those with the same `content` too are repeats; both are
    digests. `facts` is what the finder needs. It is stored as it is, so it holds digests of the caller's text, never
    the text. A `title` among them lets a later create with that title be told of this one.
    """

    kind: str
    place: str
    summary: str
    key: str
    content: str
    facts: SendFacts
    repeat_seconds: float


class Create(ABC):
    """One call that makes a remote object: how to send it, how to read its failures, and how to finish it."""

    wanted: Wanted
    finder: Finder
    #: The send is a single write, so a clear rejection proves that nothing was made.
    one_write = False
    #: The send may rightly take any time, as an upload does, and is never stopped.
    open_ended = True
    #: `output` needs more of the object than its URL.
    prints_object = False
    #: A second send would get the same input as the first.
    can_resend = True
    #: `is_unclear` is only a guess, so a retry looks first even after a rejection.
    doubts_rejections = False

    @abstractmethod
    def start(self) -> SendProcess:
        """Start a send. It may be called again, and must then send the same."""

    def succeeded(self, reply: Reply) -> bool:
        """Say whether a send made the object. A program may exit 0 although the server refused."""
        return reply.status == 0

    @abstractmethod
    def is_unclear(self, failure: Reply) -> bool:
        """Say whether the object may still appear after this failure."""

    def may_be_withdrawn(self, failure: Reply | None) -> bool:
        """Say whether the send may have asked to delete its own object. None is for a send that we did not see."""
        return False

    def was_preempted(self, rejection: Reply) -> bool:
        """Say whether the send was turned away before it wrote, as when such an object was there already."""
        return False

    def agrees(self, rejection: Reply, why: CannotTell) -> bool:
        """Say whether a check failed for the very reason that the send was rejected, such as a bad token."""
        return False

    def url_in(self, success: Reply) -> str:
        """Return the object's URL, if the output shows it."""
        return ""

    def is_about(self, intent: Intent, inquiry: Inquiry) -> bool:
        """Say whether an intent with our key is for our object, where the key alone cannot settle that."""
        return True

    def finish(self, found: Found, failure: Reply | None, inquiry: Inquiry) -> tuple[Found, list[str]]:
        """Do what an interrupted send left undone. Returns the object, and what it still lacks."""
        return found, []

    def output(self, found: Found, inquiry: Inquiry) -> Reply:
        """Return what a clean send would have printed."""
        return Reply(0, found.url.encode() + b"\n" if found.url else b"")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

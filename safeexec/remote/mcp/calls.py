"""Record an MCP tool's write before it is sent, deny it if that could do it twice, and record what came of it.

The client sends the call between two hooks, which share nothing but the ledger. A call whose second hook never
comes stays unresolved.
"""

import time
from dataclasses import replace

from safeexec.errors import FleetError
from safeexec.policy.compiled import Policy
from safeexec.remote.create import CannotTell, Deadline, Inquiry, digest
from safeexec.remote.github.base import GhCreate
from safeexec.remote.mcp import github
from safeexec.remote.mcp.tools import McpCall
from safeexec.remote.writes import Write, WriteHeld, WriteResult, begin_write, settle_write
from safeexec.store.ledger import Intent, IntentEvent, IntentState, Ledger, Safeguard
from safeexec.wording import ago, printable

# A client gives up on its hook after a minute, and then sends the call.
_LONGEST_CHECK = 35
# A hook that is in both the user's settings and the project's is told of one call twice, within this time.
_SECOND_HOOK_SECONDS = 10
_RECENT_INTENTS = 200


def call_name(call: McpCall, session: str) -> str:
    """Return a digest that is the same in the hooks before and after a call."""
    return digest(session, call.server, call.tool, call.id or call.arguments)


def begin_call(call: McpCall, line: str, session: str, ledger: Ledger, policy: Policy) -> str:
    """Record that a call is about to be sent, and return "", or else return why it must not be."""
    name, create = call_name(call, session), github.plan_github_create(call, policy)
    write = Write(
        kind="mcp",
        place=call.server,
        summary=call.summary + (f" in {create.repository}" if create else ""),
        key=create.wanted.key if create else _key(call),
        safeguard=Safeguard.IDEMPOTENT if call.has_idempotency_key else Safeguard.HELD,
        how_to_look=f"use a tool of {call.server} that lists or searches",
        facts={"call": name, "arguments": _key(call), "line": line, "removes": call.removes},
    )
    inquiry = Inquiry(ledger, Deadline(min(policy.remote["deadline_seconds"], _LONGEST_CHECK)))
    try:
        with ledger.hold(write.key, inquiry.deadline.left):
            if call.id and any(_was_just_begun(one, name) for one in ledger.with_key(write.key)):
                return ""
            return _begin_checked(write, create, inquiry) if create else _begin_held(write, call, ledger, policy)
    except WriteHeld as held:
        return str(held)
    except FleetError as error:
        if write.safeguard == Safeguard.IDEMPOTENT:
            begin_write(write, ledger, policy)
            return ""
        return printable(f"safeexec: did not send {write.summary}, as it could not be recorded first: {error}")
    except TimeoutError:
        return printable(f"safeexec: not sent. Another call is still sending {write.summary}. Wait for it to end.")


def open_intent(call: McpCall, session: str, ledger: Ledger) -> Intent | None:
    """Return the intent that `begin_call` recorded for a call that has now ended.

    Its arguments only break a tie between calls with one id, because another hook may have rewritten them.
    """
    name, key = call_name(call, session), _key(call)
    named = [one for one in ledger.unresolved() if one.facts and one.facts[-1].get("call") == name]
    return min(named, key=lambda one: one.facts[-1]["arguments"] != key, default=None)


def settle_call(intent: Intent, result: WriteResult, ledger: Ledger) -> str:
    """Record what came of a call, and return a warning for the caller if nobody knows."""
    if intent.safeguard == Safeguard.CHECKED and not github.is_object_url(result.url):
        result = replace(result, url="")
    elif result.url and "://" not in result.url:
        intent.facts[-1]["id"], result = result.url, replace(result, url="")
    settle_write(intent, result, ledger)
    if result.state != IntentState.UNRESOLVED or intent.safeguard == Safeguard.IDEMPOTENT:
        return ""
    is_checked = intent.safeguard == Safeguard.CHECKED
    advice = "Make the same call again: it is checked first" if is_checked else "Look before you send it again"
    return printable(f"safeexec: nobody knows whether {intent.summary} took effect. {advice}.")


def _key(call: McpCall) -> str:
    return digest("mcp", call.server, call.tool, call.arguments)


def _was_just_begun(intent: Intent, name: str) -> bool:
    is_open = intent.state == IntentState.UNRESOLVED and intent.ended is None
    return is_open and intent.facts[-1].get("call") == name and time.time() - intent.sent < _SECOND_HOOK_SECONDS


def _begin_held(write: Write, call: McpCall, ledger: Ledger, policy: Policy) -> str:
    if call.creates and not call.has_idempotency_key and (first := _just_made(write, ledger, policy)):
        return _deny_repeat(first, ledger)
    begin_write(write, ledger, policy)
    return ""


def _just_made(write: Write, ledger: Ledger, policy: Policy) -> Intent | None:
    """Return an identical create that has just succeeded, unless its server has since been asked to remove anything."""
    since = time.time() - min(policy.remote["repeat_seconds"], policy.remote["comment_repeat_seconds"])
    first = next(iter(ledger.with_key(write.key)), None)
    if not first or first.state != IntentState.MADE or (first.resolved or 0) <= since:
        return None
    later = (one for one in ledger.latest(_RECENT_INTENTS) if one.place == first.place and one.sent > first.sent)
    return None if any(one.facts[-1].get("removes") and one.state != IntentState.FAILED for one in later) else first


def _begin_checked(write: Write, create: GhCreate, inquiry: Inquiry) -> str:
    """Look on GitHub for what an earlier attempt made. If that cannot be done, treat the call as any other tool's."""
    wanted, ledger, now = create.wanted, inquiry.ledger, time.time()
    intent, earlier = Intent(wanted.key, wanted.kind, wanted.place, write.summary, now, now), None
    try:
        earlier = github.earlier_attempt(create, inquiry)
        if earlier and earlier.state == IntentState.MADE:
            if github.still_stands(create, earlier, replace(inquiry, patient=False)):
                return _deny_repeat(earlier, ledger)
        elif earlier:
            if github.recover(create, earlier, inquiry):
                return printable(f"safeexec: not sent, because an earlier attempt succeeded. It made {earlier.url}")
            intent = earlier
    except CannotTell as why:
        earlier = earlier or next(iter(ledger.with_key(wanted.key)))
        if earlier.state in (IntentState.MADE, IntentState.FOUND):
            return _deny_repeat(earlier, ledger)
        if create.policy.remote["hold"]:
            ledger.record(earlier, IntentEvent.HELD, str(why))
            return f"{WriteHeld(write, earlier)}\n" + printable(f"GitHub could not be checked: {why}.")
    intent.contents.append(wanted.content)
    intent.facts.append(wanted.facts | write.facts)
    intent.state, intent.sent, intent.ended = IntentState.UNRESOLVED, time.time(), None
    ledger.record(intent, IntentEvent.SENT)
    return ""


def _deny_repeat(first: Intent, ledger: Ledger) -> str:
    ledger.record(first, IntentEvent.REPEATED)
    address = first.url or first.facts[-1].get("id")
    rows = [
        f"safeexec: not sent. The same call ({first.summary}) succeeded {ago(time.time() - (first.resolved or 0))}"
        + (f", and made {address}" if address else "."),
        f"To make another on purpose, first run:  safeexec remote forget {first.id}",
    ]
    return "\n".join(map(printable, rows))

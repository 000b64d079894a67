"""What happens when a session starts, goes idle or ends."""

import os
import time

from safeexec import events, wording
from safeexec.events import lifeline
from safeexec.harnesses.payloads import Payload, text_in
from safeexec.proxy import calls
from safeexec.proxy.line import abandon, policy_in
from safeexec.proxy.shims import shim_folder
from safeexec.store.database import connect
from safeexec.store.events import undelivered_events
from safeexec.store.log import end_session, parent_of
from safeexec.system import processes, wakeups
from safeexec.system.locks import Lock, lock_name
from safeexec.worktree.repository import find_repository

_OTHER_HOOK_SECONDS = 2


def shims_for(payload: Payload) -> str:
    return shim_folder(policy_in(find_repository(payload.cwd)))


def going_idle(payload: Payload) -> list[str]:
    """Why the session should stay awake, if it should."""
    for call in calls.unfinished(payload.session, with_subagents=False):
        abandon(call)
    calls.forget_old()
    return events.remarks_before_idle(payload.session)


def wait_while_idle(payload: Payload) -> str:
    """Wait for a running job of the session's to need a reply. Returns what to wake the session with, or "".

    It takes no event, since the harness may be gone by then: the session's next line is told of them.
    """
    # Claude Code starts its hooks through sh.
    named = os.environ.get("CLAUDE_PID", "") if payload.harness == "claude" else ""
    client = int(named) if named.isdecimal() else os.getppid()
    if not undelivered_events(payload.session) or (payload.harness == "claude" and _claude_would_wait(client)):
        return ""
    try:
        with Lock(lock_name("idle", payload.session), timeout=_OTHER_HOOK_SECONDS):
            return _wait(payload.session, client, policy_in(find_repository(payload.cwd)).wake["live"])
    except TimeoutError:
        return ""  # One from an earlier turn is still waiting.


def _claude_would_wait(pid: int) -> bool:
    """Given one prompt with -p, Claude Code runs even a background hook to its end before it exits."""
    if not (argv := processes.argv_of(pid)):
        return True
    words = f"{' '.join(argv).replace('=', ' ')} "
    headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli" or " -p " in words or " --print " in words
    return headless and " --input-format stream-json " not in words


def _wait(session: str, client: int, live: bool) -> str:
    # What is due already is for the ordinary Stop hook, which runs alongside, unless it came just too late for that.
    awaited: set[int] = set()
    patience = time.monotonic() + _OTHER_HOOK_SECONDS
    with wakeups.Listener(events.idle_topic(session), None, live) as listener:
        while processes.exists(client):
            happened, expected = events.pending(session)
            due = [event for event in happened if event.needs_reply]
            if due and (time.monotonic() > patience or any(event.n in awaited for event in due)):
                first = wording.printable(due[0].text.partition("\n")[0])
                return f"safeexec: {first}\nFor all that is waiting, run: safeexec inbox"
            running = [event.n for event in expected]
            if not running and not due:
                break
            awaited.update(running)
            listener.sleep(list(map(lifeline, running)))
    return ""


def subagent_ended(payload: Payload) -> None:
    session_ended(payload.session)
    kind = text_in(payload.fields, "agent_type")
    # Claude Code also reports the end of agents of its own, such as the one that suggests prompts, which have no type.
    if kind == "" and not connect().value("SELECT 1 FROM sessions WHERE id = ?", payload.session):
        return
    name = payload.session.rpartition("/")[2]
    # A subagent can be resumed, and end again.
    key = f"{name} {connect().value('SELECT lines FROM sessions WHERE id = ?', payload.session) or 0}"
    text = f"subagent {name}{f' ({kind})' if kind else ''} has ended"
    events.post(parent_of(payload.session) or "", "subagent.ended", key, text, needs_reply=True)


def session_ended(session: str) -> None:
    for call in calls.unfinished(session, with_subagents=True):
        abandon(call)
    end_session(session)

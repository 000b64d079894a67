"""Check the creates of GitHub's own MCP server, with the finders and the login that gh's creates use."""

import re
import time
from contextlib import suppress

from safeexec.policy.compiled import Policy
from safeexec.remote.create import Found, Inquiry, find_once_settled
from safeexec.remote.github import config
from safeexec.remote.github.base import GhCreate
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate
from safeexec.remote.github.kinds import create_for_post
from safeexec.remote.github.repository import repository_named
from safeexec.remote.mcp.tools import McpCall
from safeexec.remote.once import LONGEST_OPEN, note_duplicates, settles_at
from safeexec.remote.sending import SendProcess
from safeexec.store.ledger import Intent, IntentEvent, IntentState
from safeexec.system.run import find_programs

# The REST endpoint behind each tool, below its repository. N is the number of the issue or pull request.
_ENDPOINTS = {
    "create_issue": "issues",
    "issue_write": "issues",
    "create_pull_request": "pulls",
    "add_issue_comment": "issues/N/comments",
    "pull_request_review_write": "pulls/N/reviews",
    "create_pull_request_review": "pulls/N/reviews",
    "add_reply_to_pull_request_comment": "pulls/N/comments/C/replies",
}
_NUMBERS = {"N": ("issue_number", "pullNumber", "pull_number"), "C": ("commentId",)}
_NOT_SENT = ("method", "owner", "repo", *_NUMBERS["N"], *_NUMBERS["C"])
_OBJECT_URL = re.compile(r"https?://[^/]+/[^/]+/[^/]+/(issues|pull)/\d+(#[a-z_-]+\d+)?")
_TOKEN_SECONDS = 10


def plan_github_create(call: McpCall, policy: Policy) -> GhCreate | None:
    """Return the same create as `gh api` would send it, or None if it is not GitHub's or gh is not logged in."""
    given = call.arguments
    if "github" not in call.server.lower() or call.tool not in _ENDPOINTS or given.get("method", "create") != "create":
        return None
    with suppress(NotACreate, ValueError, StopIteration):
        program, host = next(iter(find_programs("gh"))), config.default_host()
        repository = repository_named(host, str(given.get("owner") or ""), str(given.get("repo") or ""))
        path = [_number(call, part) if part in _NUMBERS else part for part in _ENDPOINTS[call.tool].split("/")]
        payload = {name: value for name, value in given.items() if name not in _NOT_SENT}
        if repository and not SendProcess([program, "auth", "token", "--hostname", host]).finish(_TOKEN_SECONDS).status:
            return create_for_post(Call(program, "api", ["api"]), repository, path, payload, policy)
    return None


def _number(call: McpCall, part: str) -> str:
    text = next(str(call.arguments[name]) for name in _NUMBERS[part] if name in call.arguments)
    return str(int(text.removesuffix(".0")))


def is_object_url(url: str) -> bool:
    """Say whether a finder could read an object again from this address."""
    return bool(_OBJECT_URL.fullmatch(url))


def earlier_attempt(create: GhCreate, inquiry: Inquiry) -> Intent | None:
    """Return the intent that this create retries or repeats, whether gh or a tool sent it."""
    wanted, now = create.wanted, time.time()
    for earlier in inquiry.ledger.with_key(wanted.key):
        if earlier.state == IntentState.MADE:
            answers = wanted.content in earlier.contents and now - (earlier.resolved or 0) < wanted.repeat_seconds
        else:
            is_over = earlier.state in (IntentState.FAILED, IntentState.FORGOTTEN)
            answers = not is_over and now - earlier.sent <= LONGEST_OPEN
        if answers and create.is_about(earlier, inquiry):
            return earlier
    return None


def recover(create: GhCreate, intent: Intent, inquiry: Inquiry) -> bool:
    """Say whether an attempt of unknown outcome made its object, and record that if so. Raises CannotTell."""
    settled = settles_at(intent, create.policy)
    inquiry.ledger.record(intent)
    found = find_once_settled(create.finder, intent, inquiry, settled) or _by_anyone(create, intent, inquiry)
    if found:
        intent.resolve(IntentState.MADE, found[0].url)
        intent.contents.append(create.wanted.content)
        inquiry.ledger.record(intent, IntentEvent.RECOVERED)
        note_duplicates(intent, found, inquiry.ledger)
    return bool(found)


def still_stands(create: GhCreate, intent: Intent, inquiry: Inquiry) -> bool:
    """Say whether the object of a success should answer a repeat. Raises CannotTell."""
    _accept_any_author(create, inquiry)
    return create.finder.recall(intent, inquiry) is not None


def _by_anyone(create: GhCreate, intent: Intent, inquiry: Inquiry) -> list[Found]:
    _accept_any_author(create, inquiry)
    return create.finder.find(intent, inquiry)


def _accept_any_author(create: GhCreate, inquiry: Inquiry) -> None:
    """Have the finder go by an object's text and time alone, since the server may use another account than gh."""
    with create.finder.reading(inquiry) as hub:
        hub.login = ""

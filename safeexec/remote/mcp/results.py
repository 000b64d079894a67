"""Read what an MCP tool's result or error says of a write. Both may echo the request, so neither is ever stored."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from safeexec.remote.github.failures import sounds_unclear
from safeexec.remote.mcp.tools import McpCall
from safeexec.remote.writes import WriteResult
from safeexec.store.ledger import IntentState

_STATUS = r"(\bHTTP\S*|\bstatus([ _]?code)?|\bcode|\berror|\breturned|\banswered|://\S+:|^)\W{0,3}"
_REJECTED = re.compile(
    rf"-3260[0-2]\b|validation (error|failed)|ECONNREFUSED|connection refused|ENOTFOUND|not connected"
    rf"|{_STATUS}4(?!08|99)\d\d\b",
    re.IGNORECASE,
)
_UNCLEAR = re.compile(
    rf"""
    -3200[01]\b | -32603\b | {_STATUS}(5\d\d|408|499)\b
    | timed?[ -]?out | deadline | interrupted | abort | cancell?ed | terminated | no\ response
    | internal\ (server\ )?error | server\ error | bad\ gateway | service\ unavailable
    | (connection|transport|socket|stream|channel)\b.{{0,30}}(closed|reset|lost|dropped|error|ended|hang\ up)
    | disconnected | ECONNRESET | EPIPE | \bEOF\b | fetch\ failed | network\ error | error\ sending\ request
    """,
    re.IGNORECASE | re.VERBOSE,
)
_URL = re.compile(r"""https?://[^\s"'<>\\)\]]+""")
_URL_FIELDS = ("html_url", "web_url", "weburl", "permalink", "message_link", "url", "link", "self")
_ID_FIELDS = ("identifier", "key", "number", "id", "ts")
_MOST_TEXT, _MOST_VALUES, _SHORTEST_ECHO = 200_000, 10_000, 4


def read_result(call: McpCall, response: object, error: str | None) -> WriteResult:
    """Return what came of a call. `error` is None unless the client says that the call failed."""
    if error is None and isinstance(response, dict) and (response.get("isError") or response.get("is_error")):
        content = response.get("content")
        blocks = content if isinstance(content, list) else [content or ""]
        error = "\n".join(str(block.get("text", "") if isinstance(block, dict) else block) for block in blocks)
    if error is None:
        return WriteResult(IntentState.MADE, url=_address(call, response))
    error = error[:_MOST_TEXT]
    for echo in sorted((text for text in _texts(call.arguments) if len(text) >= _SHORTEST_ECHO), key=len, reverse=True):
        error = error.replace(json.dumps(echo, ensure_ascii=False), '""').replace(f"'{echo}'", "''")
    if not error.strip() or (not _REJECTED.search(error) and (_UNCLEAR.search(error) or sounds_unclear(error))):
        return WriteResult(IntentState.UNRESOLVED, 1, "the call ended with no clear answer")
    return WriteResult(IntentState.FAILED, 1, "the call was rejected")


def _address(call: McpCall, response: object) -> str:
    """Return the URL of what was made, or else its id, or "". A link that the request held is not the object's."""
    sent = "\n".join(_texts(call.arguments))
    values = list(_values(response))
    objects = [{name.lower(): value for name, value in one.items()} for one in values if isinstance(one, dict)]
    named = [one.get(name) for one in objects for name in _URL_FIELDS]
    for text in (text for text in (*named, *values) if isinstance(text, str)):
        for url in (found.rstrip(".,;:") for found in _URL.findall(text[:_MOST_TEXT])):
            with suppress(ValueError):
                if url not in sent:
                    return _without_secrets(url)
    ids = (str(one[name]) for one in objects for name in _ID_FIELDS if isinstance(one.get(name), str | int))
    return next((one for one in ids if re.fullmatch(r"[\w.-]{1,40}", one) and one not in sent.split()), "")


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    fragment = "" if "=" in parts.fragment else parts.fragment
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment=fragment).geturl()


def _texts(value: object) -> list[str]:
    return [one for one in _values(value) if isinstance(one, str)]


def _values(whole: object) -> Iterator[object]:
    """Yield everything within a value, outermost first. Text that is JSON is opened too, as servers answer so."""
    waiting = [whole]
    for value in waiting:
        yield value
        if len(waiting) > _MOST_VALUES:
            continue
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and (start := value.find("{", 0, 100)) >= 0:
            with suppress(ValueError, RecursionError):
                waiting.append(json.JSONDecoder().raw_decode(value, start)[0])

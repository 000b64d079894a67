"""Say what an HTTP request and its status mean for a write, whichever program sends it."""

import json
import re

from safeexec.store.ledger import IntentState, Safeguard

_IDEMPOTENT_METHODS = ("PUT", "PATCH", "DELETE")
_KEY_HEADERS = ("idempotency-key", "x-idempotency-key")
_STRING_OR_COMMENT = re.compile(r'""".*?"""|"(?:\\.|[^"\\])*"|#[^\n]*', re.DOTALL)
_MUTATION = re.compile(r"(?:^|\})[\s,]*mutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(\w*)")
_OPERATION = re.compile(r"\s*(?:\{|(?:query|mutation|subscription|fragment)\b[^{]*\{)")


def safeguard_for(method: str, headers: dict[str, str]) -> Safeguard:
    """Return what keeps a request from taking effect twice. The headers' names are in lower case."""
    is_idempotent = method in _IDEMPOTENT_METHODS or any(headers.get(name) for name in _KEY_HEADERS)
    return Safeguard.IDEMPOTENT if is_idempotent else Safeguard.HELD


def state_after(http_status: int) -> IntentState:
    """Return what a reply's status says of a write. After a server's error or a time-out, nobody knows."""
    if http_status >= 500 or http_status in (408, 499):
        return IntentState.UNRESOLVED
    return IntentState.FAILED if http_status >= 400 else IntentState.MADE


def mutation_in(document: str) -> str | None:
    """Return the first field of a GraphQL document's mutation, or None if the document only reads."""
    match = _MUTATION.search(_STRING_OR_COMMENT.sub("", document))
    return match[1] if match else None


def graphql_in(body: bytes) -> str | None:
    """Return the GraphQL document in a JSON body, or None if it has none."""
    try:
        payload = json.loads(body)
    except (ValueError, RecursionError):
        return None
    queries = [one.get("query") for one in (payload if isinstance(payload, list) else [payload]) if type(one) is dict]
    texts = [_STRING_OR_COMMENT.sub("", query) for query in queries if isinstance(query, str)]
    return "\n".join(texts) if texts and all(map(_OPERATION.match, texts)) else None

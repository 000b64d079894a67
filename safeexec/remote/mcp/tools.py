"""Tell from an MCP tool's name whether it writes, and whether it creates. A hook is told nothing else about a tool."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from safeexec.policy.compiled import Policy

_CREATING = ("create", "add", "append", "insert", "send", "post", "comment", "reply", "submit", "invite")
_REMOVING = ("delete", "remove", "cancel", "close", "archive")
_CHANGING = ("write", "save", "upsert", "update", "edit", "set", "put", "patch", "move", "rename", "transition")
_ACTING = ("assign", "approve", "merge", "push", "fork", "publish", "upload", "deploy", "trigger", "dispatch", "rerun")
_WRITING = (*_CREATING, *_REMOVING, *_CHANGING, *_ACTING)
_READING = (
    *("get", "list", "read", "search", "find", "fetch", "view", "show", "describe", "check", "download"),
    *("query", "lookup", "count", "preview", "validate", "retrieve", "history", "logs", "info", "details", "diff"),
)
# In `merge_request_list`, `merge` is no verb.
_ALSO_NOUNS = ("post", "comment", "reply", "invite", "merge", "patch", "fork", "deploy", "upload", "trigger", "archive")
# Well-known servers, and words in tools' names, whose writes stay on this machine.
_LOCAL = {"filesystem", "memory", "serena", "git", "ide", "browser", "playwright", "puppeteer", "devtools", "chrome"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class McpCall:
    """One call of a tool. `id` is the client's own for the call, or "" if it gives none."""

    server: str
    tool: str
    arguments: dict[str, Any]
    id: str = ""

    @property
    def summary(self) -> str:
        return f"MCP tool {self.tool} of {self.server}"

    def is_write(self, policy: Policy) -> bool:
        """Say whether the call is to be recorded. A policy's exemptions come first, then its additions."""
        if self._matches(policy.remote["mcp_exempt_tools"]):
            return False
        is_local = not _LOCAL.isdisjoint([*_words(self.server), *_words(self.tool)[:1]])
        return self._matches(policy.remote["mcp_tools"]) or (bool(self._verb) and not is_local)

    @property
    def creates(self) -> bool:
        """Say whether a second call would make a second object. `save_issue` does unless it is given an id."""
        return self._verb in _CREATING or (self._verb == "save" and not self.arguments.get("id"))

    @property
    def removes(self) -> bool:
        return self._verb in _REMOVING

    @property
    def has_idempotency_key(self) -> bool:
        return any(value and _words(name) == ["idempotency", "key"] for name, value in self.arguments.items())

    @property
    def _verb(self) -> str:
        """Return the verb by which the tool writes, or "". A tool such as `issue_write` takes it as an argument."""
        verb = _writing_verb(self.tool)
        return (_writing_verb(str(self.arguments.get("method"))) or verb) if verb == "write" else verb

    def _matches(self, patterns: list[str]) -> bool:
        names = (self.tool, f"{self.server}__{self.tool}", f"mcp__{self.server}__{self.tool}")
        # Some clients turn each hyphen in a name into an underscore.
        return any(fnmatchcase(name.replace("-", "_"), one.replace("-", "_")) for name in names for one in patterns)


def hook_matcher(prefix: str, policy: Policy) -> str:
    """Return a regular expression for the tools that may write, among those whose names start with `prefix`.

    It may match too many, since the hook decides. It keeps to the syntax that JavaScript, Rust and Python share.
    """
    lower = "|".join(_WRITING)
    choices = [f"([^a-z]({lower})|{lower.title()}|{lower.upper()})([^a-z].*)?"]
    for pattern in policy.remote["mcp_tools"]:
        loose = re.sub(r"\[.+?\]|[^A-Za-z0-9*]", "_", pattern.removeprefix("mcp__"))
        choices.append(re.sub(r"[_*]+", ".*", loose))
    return f"^{prefix}.*({'|'.join(choices)})$"


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _writing_verb(name: str) -> str:
    words = _words(name)
    verbs = [word for word in words if word in _WRITING or word in _READING]
    if "create" in words and "or" in words:
        return "upsert"
    if verbs and verbs[0] in _ALSO_NOUNS:
        verbs = [word for word in verbs if word not in _ALSO_NOUNS] or verbs
    return verbs[0] if verbs and verbs[0] in _WRITING else ""

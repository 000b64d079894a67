"""Read what a harness sends to a hook, and word the reply. On the start-up path, so `json` is not imported."""

from __future__ import annotations

import os

from safeexec.errors import SafeexecError
from safeexec.proxy.calls import fingerprint
from safeexec.startup import parse_json, quote_json
from safeexec.system import caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HARNESSES = ("claude", "codex", "opencode", "pi", "omp", "gemini")
BEFORE, AFTER, IDLE, SUBAGENT_END, SESSION_END = "before", "after", "idle", "subagent end", "session end"
LOAD = "load"  # of what puts the shims on PATH in oh-my-pi and Gemini CLI
MOST_BYTES = 64_000_000

_MOMENTS = {
    **dict.fromkeys(("PreToolUse", "BeforeTool"), BEFORE),
    **dict.fromkeys(("PostToolUse", "PostToolUseFailure", "AfterTool"), AFTER),
    **dict.fromkeys(("Stop", "AfterAgent"), IDLE),
    "Load": LOAD,
    "SubagentStop": SUBAGENT_END,
    "SessionEnd": SESSION_END,
}
FILE_FIELDS = ("file_path", "filePath", "path", "notebook_path")
_SHELL_TOOLS = ("Bash", "bash", "run_shell_command")
_EDIT_TOOLS = (
    "write",
    "edit",
    "multiedit",
    "notebookedit",
    "write_file",
    "replace",
    "apply_patch",
    "patch",
    "ast_edit",
    "save",
    "append",
)
# Fields that Cursor, Copilot and oh-my-openagent send when they run Claude Code's hooks.
_OTHER_CLIENTS = ("cursor_version", "conversation_id", "toolName", "sessionId", "hook_source")


def parse(data: bytes) -> dict[str, Any]:
    if len(data) > MOST_BYTES:
        raise SafeexecError(f"the hook's input is over {MOST_BYTES // 1_000_000} MB")
    text = os.fsdecode(data).removeprefix("\ufeff").strip()
    try:
        fields = parse_json(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise SafeexecError("the hook's input is not a JSON object. A harness sends one on stdin")
    return fields


def is_from_another_client(harness: str, fields: dict[str, Any]) -> bool:
    looks_like_copilot = "timestamp" in fields and "tool_use_id" not in fields and "permission_mode" not in fields
    return harness == "claude" and (looks_like_copilot or any(name in fields for name in _OTHER_CLIENTS))


def text_in(fields: object, *names: str) -> str | None:
    """The first of these fields that is a string."""
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if isinstance(value, str)), None)


class Payload:
    """`command` is a shell tool's line, and None for any other tool. `key` is the same before and after a call."""

    def __init__(self, harness: str, fields: dict[str, Any]) -> None:
        self.harness, self.fields = harness, fields
        self.event = text_in(fields, "hook_event_name") or ""
        self.moment = _MOMENTS.get(self.event)
        self.tool = text_in(fields, "tool_name") or ""
        self.input: dict[str, Any] = fields["tool_input"] if isinstance(fields.get("tool_input"), dict) else {}
        self.agent = text_in(fields, "agent_id") or ""
        self.session = caller.session_named(text_in(fields, "session_id") or caller.session(), self.agent)
        # A harness that was started by a guarded line works in that line's session.
        outer = caller.current_line()
        self.within_a_line = bool(outer and outer.pid)
        self.session = outer.session if outer and outer.pid else self.session
        self.command = text_in(self.input, "command") if self.tool in _SHELL_TOOLS else None
        if self.tool == "interactive_bash":
            self.command = f"tmux {text_in(self.input, 'tmux_command') or ''}"
        self.edits = self.tool.lower() in _EDIT_TOOLS
        subject = fingerprint(f"{self.tool} {self.command or text_in(self.input, *FILE_FIELDS) or ''}")
        call_id = text_in(fields, "tool_use_id") or ""
        self.key = call_id if call_id and not self.edits else call_id + subject
        folders = [text_in(fields, "cwd") or caller.working_folder(), text_in(self.input, "dir_path", "cwd") or ""]
        self.cwd = os.path.realpath(os.path.join(*folders).replace("\0", ""))

    def check(self) -> None:
        """A client that has changed its payloads must not turn the guard off in silence."""
        if not self.event:
            raise SafeexecError("its input has no hook_event_name")
        if self.moment == BEFORE and self.tool in _SHELL_TOOLS and self.command is None:
            raise SafeexecError("its input has no text in tool_input.command")

    @property
    def status(self) -> int | None:
        """Of a call that has ended. None where the harness does not say."""
        response = self.fields.get("tool_response")
        if isinstance(code := self.fields.get("exit_code"), int):
            return code
        if self.event == "PostToolUseFailure":
            return _number_after("Exit code ", (text_in(self.fields, "error") or "").partition("\n")[0]) or 1
        if self.harness == "codex":
            return _number_after("Exit code: ", str(response).partition("\n")[0]) if self.edits else None
        if self.harness == "gemini" and isinstance(response, dict):
            said = text_in(response, "llmContent") if self.command else None
            return _number_after("\nExit Code: ", said or "") or int(bool(response.get("error")))
        return 0


def _number_after(label: str, text: str) -> int | None:
    _, found, rest = text.rpartition(label)
    word = rest.partition("\n")[0]
    return int(word) if found and word.isdecimal() and len(word) < 4 else None


def refusal(payload: Payload, reason: str) -> str:
    """A hook only ever denies: to allow would skip the user's own approval."""
    if payload.harness == "gemini":
        return _object(decision="deny", reason=reason)
    said = _object(hookEventName=payload.event, permissionDecision="deny", permissionDecisionReason=reason)
    return f'{{"hookSpecificOutput": {said}}}'


def context(payload: Payload, remarks: list[str]) -> str:
    said = _object(hookEventName=payload.event, additionalContext="\n".join(remarks))
    return f'{{"hookSpecificOutput": {said}}}' if remarks else "{}"


def stay_awake(payload: Payload, remarks: list[str]) -> str:
    decision = "deny" if payload.harness == "gemini" else "block"
    return _object(decision=decision, reason="\n".join(remarks)) if remarks else "{}"


def shims(folder: str) -> str:
    return _object(shims=folder)


def warning(text: str) -> str:
    return _object(systemMessage=text)


def _object(**members: str) -> str:
    # Codex rejects the lone surrogates that stand for bytes of a file name.
    texts = {name: text.encode("utf-8", "replace").decode() for name, text in members.items()}
    return "{" + ", ".join(f'"{name}": {quote_json(text)}' for name, text in texts.items()) + "}"

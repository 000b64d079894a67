"""Cursor: hooks open and close its lines. This follows its documented hooks, and has not been run with Cursor."""

from __future__ import annotations

from safeexec.harnesses.base import BEFORE, IDLE, Harness, HookEvent, McpEvent, json_in, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.client_setup import ClientSetup

_TOOLS = "^(Shell|Write|Delete)$"
_TOOL_EVENTS = {"preToolUse": "PreToolUse", "postToolUse": "PostToolUse", "postToolUseFailure": "PostToolUseFailure"}
_OTHER_EVENTS = {"stop": "Stop", "sessionEnd": "SessionEnd"}
# Setup does not use these, since they have no call id and cannot carry a remark. They work if a user names them.
_SHELL_EVENTS = {"beforeShellExecution": "PreToolUse", "afterShellExecution": "PostToolUse"}


class Cursor(Harness):
    title = "Cursor"
    hooked_line_variable = "CURSOR_AGENT"
    before_event, prompt_event = "preToolUse", "beforeSubmitPrompt"
    shell_tools = ("Shell",)
    settings_files = (".cursor/hooks.json",)

    def parse(self, fields: Fields) -> HookEvent | None:
        """Put the input into Claude Code's words, and read that. A user's hooks do not run in the workspace."""
        name, roots = text_in(fields, "hook_event_name") or "", fields.get("workspace_roots")
        if name in _SHELL_EVENTS:
            fields = fields | {"tool_name": "Shell", "tool_input": {"command": fields.get("command")}}
        translated = {
            "hook_event_name": (_TOOL_EVENTS | _OTHER_EVENTS | _SHELL_EVENTS).get(name, name),
            "session_id": text_in(fields, "conversation_id", "session_id"),
            "cwd": fields.get("cwd") or (roots[0] if isinstance(roots, list) and roots else None),
            "tool_input": json_in(fields.get("tool_input")),
            "tool_response": json_in(fields.get("tool_output")),
            "error": fields.get("error_message"),
        }
        return super().parse(fields | translated)

    def mcp_event(self, fields: Fields) -> McpEvent | None:
        """Read a hook on `MCP:TOOL`, which does not say whose tool it is."""
        name = text_in(fields, "tool_name") or ""
        if not name.startswith("MCP:"):
            return None
        return McpEvent("an unnamed server", name.removeprefix("MCP:"), fields["tool_response"], fields["error"])

    def status_in(self, response: object, event: HookEvent) -> int | None:
        if event.command is None:
            return 0
        code = response.get("exitCode") if isinstance(response, dict) else None
        return code if isinstance(code, int) else None

    def render(self, event: HookEvent, message: str) -> Fields:
        if event.moment == BEFORE:
            return {"permission": "deny", "user_message": message, "agent_message": message}
        return {"followup_message" if event.moment == IDLE else "additional_context": message}

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("", ".cursor")
        file = (setup.project / ".cursor" if setup.for_project else setup.folder) / "hooks.json"
        hook = {"command": setup.hook_command, "timeout": 60}
        setup.set(file, ("version",), 1)
        for event in _TOOL_EVENTS:
            setup.append(file, ("hooks", event), hook | {"matcher": _TOOLS})
            setup.append(file, ("hooks", event), hook | {"matcher": setup.mcp_tools("MCP")})
        for event in (self.prompt_event, *_OTHER_EVENTS):
            setup.append(file, ("hooks", event), hook)
        setup.notes.append(
            "This setup is untested: it follows Cursor's documented hooks, and has never been run with Cursor. "
            "Have Cursor run a command, and `safeexec doctor` will say when it last came through."
        )


HARNESS = Cursor("cursor")

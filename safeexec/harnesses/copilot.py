"""GitHub Copilot CLI: hooks guard its lines. Started with our BASH_ENV, its bash also hands each line to our shell."""

from __future__ import annotations

import os

from safeexec.harnesses.base import BEFORE, IDLE, Harness, HookEvent, McpEvent, json_in, status_after, text_in
from safeexec.system import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.client_setup import ClientSetup
    from safeexec.harnesses.doctor.diagnosis import Diagnosis, Finding

_TOOLS = "bash|create|edit|apply_patch"
_HOOKS_FILE = "hooks/safeexec.json"
# A payload does not name its event. The first of these fields that it has tells which it is.
_EVENT_SIGNS = {
    "toolResult": "PostToolUse",
    "error": "PostToolUseFailure",
    "toolName": "PreToolUse",
    "prompt": "userPromptSubmitted",
    "stopReason": "Stop",
    "reason": "SessionEnd",
}
_FIELD_NAMES = {"sessionId": "session_id", "toolName": "tool_name", "toolResult": "tool_response"}
_ARGUMENT_NAMES = {"file_text": "content", "old_str": "old_string", "new_str": "new_string"}


class CopilotCli(Harness):
    title = "Copilot CLI"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    announces_lines = True
    needs_bash_env = True
    before_event, prompt_event = "preToolUse", "userPromptSubmitted"
    shell_tools = ("bash", "Bash")
    settings_files = (".copilot/settings.json", ".copilot/hooks/*.json", ".github/hooks/*.json")
    folder_variable = ("COPILOT_HOME", ".copilot/")
    oldest_version, upgrade_command = "1.0.102", "npm install -g @github/copilot@latest"

    def parse(self, fields: Fields) -> HookEvent | None:
        """Put the input into Claude Code's words, and read that."""
        if _repeats_users_hook():
            return None
        name = next((name for sign, name in _EVENT_SIGNS.items() if sign in fields), None)
        given = json_in(fields.get("toolArgs", fields.get("tool_input")))
        arguments = _renamed(given, _ARGUMENT_NAMES) if isinstance(given, dict) else {"patch": given}
        return super().parse({"hook_event_name": name, **_renamed(fields, _FIELD_NAMES), "tool_input": arguments})

    def mcp_event(self, fields: Fields) -> McpEvent | None:
        """Read a hook on `SERVER-TOOL`. Either name may hold hyphens, but a tool's seldom has underscores too."""
        name = text_in(fields, "tool_name") or ""
        server, _, tool = name.rpartition("-") if "_" in name.rpartition("-")[2] else name.partition("-")
        if not server or not tool:
            return None
        response = text_in(fields.get("tool_response"), "textResultForLlm")
        return McpEvent(server, tool, response, text_in(fields, "error"))

    def status_in(self, response: object, event: HookEvent) -> int | None:
        if event.command is None:
            return 0
        said = text_in(response, "textResultForLlm") or ""
        return status_after(" with exit code ", said.rstrip().removesuffix(">"))

    def render(self, event: HookEvent, message: str) -> Fields:
        if event.moment == BEFORE:
            return {"permissionDecision": "deny", "permissionDecisionReason": message}
        return super().render(event, message) if event.moment == IDLE else {"additionalContext": message}

    def example_call(self, command: str, cwd: str) -> Fields:
        return {"sessionId": "doctor", "cwd": cwd, "toolName": "bash", "toolArgs": {"command": command}}

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("COPILOT_HOME", ".copilot")
        setup.layers = [setup.folder / "settings.json"]
        setup.hooks_switch = (("disableAllHooks",), True)
        file = (setup.project / ".github" if setup.for_project else setup.folder) / _HOOKS_FILE
        hook = {"type": "command", "bash": setup.hook_command, "timeoutSec": 60}
        setup.set(file, ("version",), 1)
        # Nothing marks an MCP tool's name, and `apply_patch` would match by its verb. A call must come only once.
        tools = f"{_TOOLS}|{setup.mcp_tools('[^-]+')}"
        for event in ("preToolUse", "postToolUse", "postToolUseFailure"):
            setup.append(file, ("hooks", event), hook | {"matcher": tools})
        for event in ("userPromptSubmitted", "agentStop", "sessionEnd"):
            setup.append(file, ("hooks", event), hook)
        if setup.for_project:
            setup.notes.append("Copilot CLI runs a project's hooks only once you have trusted the folder.")
            setup.notes.append(f"Do not commit {file}: where its hook is missing, Copilot denies every command.")
        else:
            setup.set(setup.layers[0], ("bashEnv",), True)
        setup.offer_bash_env("hand_over.sh", self.session_variable, options=" --bash-env on" * setup.for_project)

    def diagnose(self, diagnosis: Diagnosis) -> Iterator[Finding]:
        yield diagnosis.try_bash(BASH_ENV=diagnosis.setup.bash_env, COPILOT_AGENT_SESSION_ID="doctor")


HARNESS = CopilotCli("copilot")


def _renamed(fields: Fields, names: dict[str, str]) -> Fields:
    return {names.get(name, name): value for name, value in fields.items()}


def _repeats_users_hook() -> bool:
    """Return whether this is a project's hook, and the user has ours too. Calls have no id to tell a repeat by."""
    folder = os.environ.get("COPILOT_HOME") or f"{paths.user_home()}/.copilot"
    is_projects = os.environ.get("COPILOT_HOOK_DIR", "").endswith("/.github/hooks")
    return is_projects and os.path.exists(f"{folder}/{_HOOKS_FILE}")

"""Gemini CLI: hooks open and close its lines. With our BASH_ENV, the lines also find the shims."""

from __future__ import annotations

from safeexec.harnesses.base import AFTER, IDLE, Harness, HookEvent, McpEvent, status_after, text_in
from safeexec.shell.lexer import literal_word
from safeexec.system.caller import WrappedLine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.client_setup import ClientSetup

_TOOLS = "run_shell_command|write_file|replace"
_HOOK_MILLISECONDS = 60_000
_MOMENTS = {"AfterTool": AFTER, "AfterAgent": IDLE}

_WRAPPER_START = "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file="
_WRAPPER_TRAP = "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n"
_WRAPPER_END = "\n)\n__code=$?\nexit $__code"


class GeminiCli(Harness):
    title = "Gemini CLI"
    hooked_line_variable = "GEMINI_CLI_IN_SHELL"
    before_event, prompt_event = "BeforeTool", "BeforeAgent"
    shell_tools = ("run_shell_command", *Harness.shell_tools)
    settings_files = (".gemini/settings.json",)
    folder_variable = ("GEMINI_CLI_HOME", "")
    oldest_version, upgrade_command = "0.72.0", "npm install -g @google/gemini-cli@latest"
    broken_version = "0.56"
    defect = "it does not set GEMINI_CLI_IN_SHELL, so its lines never reach the shims"

    def unwrap(self, text: str) -> WrappedLine | None:
        if not text.startswith(_WRAPPER_START) or not text.endswith(_WRAPPER_END):
            return None
        file, trap, typed = text.removeprefix(_WRAPPER_START).removesuffix(_WRAPPER_END).partition(_WRAPPER_TRAP)
        return WrappedLine(typed, typed) if trap and (literal_word(file) or "").endswith("/bgpids.tmp") else None

    def mcp_event(self, fields: Fields) -> McpEvent | None:
        """Read a hook on `mcp_SERVER_TOOL`. Only its context tells where a server's name ends."""
        name, context = text_in(fields, "tool_name") or "", fields.get("mcp_context")
        server, _, tool = name.removeprefix("mcp_").partition("_")
        if not context and not (name.startswith("mcp_") and server and tool):
            return super().mcp_event(fields)
        response = fields.get("tool_response")
        failure = response.get("error") if isinstance(response, dict) else None
        error = (text_in(failure, "message") or str(failure)) if failure else None
        return McpEvent(
            text_in(context, "server_name") or server, text_in(context, "tool_name") or tool, response, error
        )

    def moment_of(self, event_name: str) -> str | None:
        return _MOMENTS.get(event_name) or super().moment_of(event_name)

    def status_in(self, response: object, event: HookEvent) -> int | None:
        if not isinstance(response, dict):
            return 0
        said = text_in(response, "llmContent") if event.command else None
        return status_after("\nExit Code: ", said or "") or int(bool(response.get("error")))

    def render(self, event: HookEvent, message: str) -> Fields:
        return super().render(event, message) if event.moment == AFTER else {"decision": "deny", "reason": message}

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("GEMINI_CLI_HOME", "") / ".gemini"
        setup.layers = [setup.folder / "settings.json", setup.project / ".gemini/settings.json"]
        setup.hooks_switch = (("hooksConfig", "enabled"), False)
        file = setup.layers[-1 if setup.for_project else 0]
        for event, tools in (("BeforeTool", _TOOLS), ("AfterTool", _TOOLS), ("AfterAgent", ""), ("SessionEnd", "")):
            setup.add_hook(file, event, tools, timeout=_HOOK_MILLISECONDS)
        setup.add_hook(file, self.prompt_event, timeout=_HOOK_MILLISECONDS)
        for event in ("BeforeTool", "AfterTool"):
            setup.add_hook(file, event, setup.mcp_tools("mcp_"), timeout=_HOOK_MILLISECONDS)
        if setup.for_project:
            setup.notes.append("Gemini CLI runs a project's hooks only once you have trusted the folder.")
        setup.offer_bash_env("gemini.sh")


HARNESS = GeminiCli("gemini")

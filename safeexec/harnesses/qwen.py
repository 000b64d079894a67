"""Qwen Code: it has Claude Code's hooks. Started with our BASH_ENV, its bash also hands each line to our shell."""

from __future__ import annotations

from safeexec.harnesses.base import Harness, HookEvent, status_after, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.client_setup import ClientSetup
    from safeexec.harnesses.doctor.diagnosis import Diagnosis, Finding

_TOOLS = "^(run_shell_command|write_file|edit|notebook_edit)$"


class QwenCode(Harness):
    title = "Qwen Code"
    session_variable = "QWEN_CODE_SESSION_ID"
    announces_lines = True
    needs_bash_env = True
    shell_tools = ("run_shell_command",)
    settings_files = (".qwen/settings.json",)
    folder_variable = ("QWEN_HOME", ".qwen/")
    oldest_version, upgrade_command = "0.24.4", "npm install -g @qwen-code/qwen-code@latest"

    def parse(self, fields: Fields) -> HookEvent | None:
        # It also calls the prompt hook whenever it sends the model a tool's result.
        if fields.get("hook_event_name") == self.prompt_event and not text_in(fields, "prompt"):
            return None
        if not (event := super().parse(fields)) or event.command is None:
            return event
        status = status_after("\nExit Code: ", text_in(fields, "error") or "")
        if status is not None:
            event.status, event.never_ran = status, False
        event.in_background = bool(event.input.get("is_background"))
        return event

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("QWEN_HOME", ".qwen")
        setup.layers = [setup.folder / "settings.json", setup.project / ".qwen/settings.json"]
        setup.hooks_switch = (("disableAllHooks",), True)
        file = setup.layers[-1 if setup.for_project else 0]
        for event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
            setup.add_hook(file, event, _TOOLS)
            setup.add_hook(file, event, setup.mcp_tools())
        for event in ("UserPromptSubmit", "Stop", "SessionEnd"):
            setup.add_hook(file, event)
        # Qwen Code ignores a BASH_ENV in its own settings.
        setup.offer_bash_env("hand_over.sh", sign="QWEN_CODE")

    def diagnose(self, diagnosis: Diagnosis) -> Iterator[Finding]:
        yield diagnosis.try_bash(BASH_ENV=diagnosis.setup.bash_env, QWEN_CODE="1")


HARNESS = QwenCode("qwen")

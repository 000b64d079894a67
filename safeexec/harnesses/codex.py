"""Codex: it has no setting for its shell, so BASH_ENV makes its bash hand each line to ours. Hooks do the rest."""

from __future__ import annotations

import os

from safeexec.harnesses.base import Harness, HookEvent, status_after

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from safeexec.harnesses.client_setup import ClientSetup
    from safeexec.harnesses.doctor.diagnosis import Diagnosis, Finding

_TOOLS = "Bash|apply_patch"
_VARIABLES = ("shell_environment_policy", "set")


class Codex(Harness):
    """Its model can choose another shell for any line, so the hook checkpoints even where ours is expected."""

    title = "Codex"
    announces_lines = True
    call_id_variable = "CODEX_TOOL_CALL_ID"
    hook_guards_sandbox = True
    settings_files = (".codex/config.toml", ".codex/hooks.json")
    folder_variable = ("CODEX_HOME", ".codex/")
    oldest_version, upgrade_command = "0.177.3", "npm install -g @openai/codex@latest"
    broken_version = "0.153.3"
    defect = "it does not tell a hook which folder a command runs in, so work in another worktree can be lost"

    def session(self) -> tuple[str, str]:
        """Return the root session, and the thread if that is a subagent's."""
        thread = os.environ.get("CODEX_THREAD_ID", "")
        root = os.environ.get("CODEX_SESSION_ID") or thread
        return root, thread if thread != root else ""

    def status_in(self, response: object, event: HookEvent) -> int | None:
        """Return the status of a patch. Codex does not tell a hook that of a line."""
        return status_after("Exit code: ", str(response).partition("\n")[0]) if event.edits else None

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("CODEX_HOME", ".codex")
        setup.layers = [setup.folder / "config.toml", setup.project / ".codex/config.toml"]
        setup.has_sandbox = setup.in_force("sandbox_mode")[0] != "danger-full-access"
        setup.hooks_switch = (("features", "hooks"), False)
        folder = setup.project / ".codex" if setup.for_project else setup.folder
        hooks, config = folder / "hooks.json", folder / "config.toml"
        setup.add_hook(hooks, "PreToolUse", _TOOLS)
        setup.add_hook(hooks, "PostToolUse", _TOOLS)
        setup.add_hook(hooks, self.prompt_event)
        # These are groups of their own, so that Codex still trusts the two above when the list of tools changes.
        setup.add_hook(hooks, "PreToolUse", setup.mcp_tools())
        setup.add_hook(hooks, "PostToolUse", setup.mcp_tools())
        setup.add_hook(hooks, "SubagentStop")
        setup.add_hook(hooks, "Stop")
        setup.add_hook(hooks, "SessionEnd", timeout=3)
        setup.set(config, (*_VARIABLES, "BASH_ENV"), setup.add_bash_env("codex.sh"))
        # In the sandbox, a first-level bash takes itself for a remote shell, and reads ~/.bashrc instead of BASH_ENV.
        setup.set(config, (*_VARIABLES, "SHLVL"), "1")
        setup.open_sandbox(config, ("sandbox_workspace_write", "writable_roots"))

        setup.notes.append("Codex skips a hook that you have not trusted, and says nothing. Start it, and run /hooks.")
        if setup.for_project:
            setup.notes.append("It reads a project's settings only once you have trusted the project.")
        # Codex takes its shell from the account, and not from $SHELL.
        if (shell := setup.account_shell) != "bash":
            setup.notes.append(f"Codex runs lines in your account's shell, {shell}, so only the hook will judge them.")

    def diagnose(self, diagnosis: Diagnosis) -> Iterator[Finding]:
        setup = diagnosis.setup
        trust = setup.read(setup.layers[0], "projects", str(setup.project), "trust_level")
        if diagnosis.only_in_project and trust != "trusted":
            yield diagnosis.untrusted_project()
        has_shell = setup.account_shell == "bash"
        if has_shell:
            bash_env = str(setup.in_force(*_VARIABLES, "BASH_ENV")[0] or "")
            yield diagnosis.try_bash(BASH_ENV=bash_env, CODEX_TOOL_CALL_ID="doctor")
        trusted = _trust_of_hooks(setup, next(path for path in setup.edits if path.suffix == ".json"))
        if not any(trusted):
            text = "Codex has no record that you trusted the hook, and skips it until you do"
            report = diagnosis.note if has_shell else diagnosis.failure
            yield report(text, "Start Codex, and run /hooks.")
        elif not all(trusted):
            yield diagnosis.note("Codex skips one of the hooks until you trust it", "Start Codex, and run /hooks.")


HARNESS = Codex("codex")


def _trust_of_hooks(setup: ClientSetup, file: Path) -> list[bool]:
    """Say of each of our hooks whether Codex keeps a trusted hash under its file, event and position."""
    paths = (file, file.resolve())
    return [
        any(setup.in_force("hooks", "state", f"{path}:pre_tool_use:{at}:0", "trusted_hash")[0] for path in paths)
        for at in setup.installed_hooks(file, "PreToolUse")
    ]

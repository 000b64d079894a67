"""OpenCode: its lines come through our shell, and a plugin reports its edits and sessions to the hook."""

from __future__ import annotations

from safeexec.harnesses.base import Harness, HookEvent, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.client_setup import ClientSetup


class OpenCode(Harness):
    title = "OpenCode"
    settings_files = (
        *("opencode.json", "opencode.jsonc", ".opencode/plugin*/*"),
        *(".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".config/opencode/plugin*/*"),
    )
    folder_variable = ("XDG_CONFIG_HOME", ".config/")
    oldest_version, upgrade_command = "1.19.5", "opencode upgrade"

    def parse(self, fields: Fields) -> HookEvent | None:
        """Read a hook's input. oh-my-openagent adds a tool that runs tmux, and a call of it counts as a line."""
        event = super().parse(fields)
        if event and event.tool == "interactive_bash":
            event.command = f"tmux {text_in(event.input, 'tmux_command') or ''}"
        return event

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("XDG_CONFIG_HOME", ".config") / "opencode"
        setup.layers = [top / f"opencode.{kind}" for top in (setup.folder, setup.project) for kind in ("json", "jsonc")]
        plain, commented = setup.layers[2:] if setup.for_project else setup.layers[:2]
        setup.set_shell(commented if commented.exists() else plain, ("shell",))
        folder = setup.project / ".opencode" if setup.for_project else setup.folder
        setup.add_plugin(folder / "plugins/safeexec.js", "opencode.js")


HARNESS = OpenCode("opencode")

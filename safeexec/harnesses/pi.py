"""pi: its lines come through our shell, and an extension reports its edits and sessions to the hook."""

from __future__ import annotations

from safeexec.harnesses.base import FILE_FIELDS, Harness, HookEvent, text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from safeexec.harnesses.base import Fields
    from safeexec.harnesses.client_setup import ClientSetup
    from safeexec.harnesses.doctor.diagnosis import Diagnosis, Finding


class Pi(Harness):
    title = "pi"
    session_variable = "PI_SESSION_ID"
    settings_files = (".pi/settings.json", ".pi/extensions/*", ".pi/agent/settings.json", ".pi/agent/extensions/*")
    folder_variable = ("PI_CODING_AGENT_DIR", ".pi/agent/")
    oldest_version, upgrade_command = "1.10.0", "npm install -g @earendil-works/pi-coding-agent@latest"

    def parse(self, fields: Fields) -> HookEvent | None:
        """Read a hook's input. pi's edit tools ignore an @ before a file's name."""
        if event := super().parse(fields):
            for field in FILE_FIELDS:
                if name := text_in(event.input, field):
                    event.input[field] = name.removeprefix("@")
        return event

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("PI_CODING_AGENT_DIR", ".pi/agent")
        setup.layers = [setup.folder / "settings.json", setup.project / ".pi/settings.json"]
        folder = setup.project / ".pi" if setup.for_project else setup.folder
        setup.set_shell(folder / "settings.json", ("shellPath",))
        setup.add_plugin(folder / "extensions/safeexec.ts", "pi.js")
        if setup.for_project:
            setup.notes.append("pi reads a project's settings only once you have trusted the project.")

    def diagnose(self, diagnosis: Diagnosis) -> Iterator[Finding]:
        if diagnosis.only_in_project and not _trusts_project(diagnosis.setup):
            yield diagnosis.untrusted_project()


HARNESS = Pi("pi")


def _trusts_project(setup: ClientSetup) -> bool:
    """Return the decision that pi has saved for the project or the nearest folder above it, or else its default."""
    saved = setup.read(setup.folder / "trust.json")
    decisions = (saved[str(folder)] for folder in (setup.project, *setup.project.parents) if str(folder) in saved)
    return next(decisions, setup.read(setup.layers[0], "defaultProjectTrust") == "always") is True

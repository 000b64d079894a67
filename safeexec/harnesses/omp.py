"""oh-my-pi: its shell cannot be replaced, so an extension reports each call to the hook, and adds the shims."""

from __future__ import annotations

import os

from safeexec.harnesses.base import Harness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from safeexec.harnesses.client_setup import ClientSetup


class OhMyPi(Harness):
    title = "oh-my-pi"
    hooked_line_variable = "OMPCODE"
    settings_files = (".omp/extensions/*", ".omp/agent/config.yml", ".omp/agent/extensions/*")
    oldest_version, upgrade_command = "18.2.3", "npm install -g @oh-my-pi/pi-coding-agent@latest"

    def settings(self, setup: ClientSetup) -> None:
        setup.folder = setup.home_folder("PI_CODING_AGENT_DIR", f"{os.environ.get('PI_CONFIG_DIR') or '.omp'}/agent")
        folder = setup.project / ".omp" if setup.for_project else setup.folder
        setup.add_plugin(folder / "extensions/safeexec-omp.ts", "pi.js")


HARNESS = OhMyPi("omp")

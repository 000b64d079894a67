"""A throwaway repository, with a state home and settings of its own, in which lines can run for real."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safeexec.proxy.shims import without_shims
from safeexec.system import paths
from safeexec.system.git import Git

_SECONDS = 120
_NOT_INHERITED = ("GIT_", "GH_", "GITHUB_", "SSL_", "SAFEEXEC_", "BASH_ENV")


def launcher() -> str:
    return f"{paths.launcher_folder()}/safeexec"


class Scratch:
    """Runs programs in a new repository under `top`.

    They keep the user's PATH and HOME, which version managers need. They get none of the user's policy, which may
    allow a line or notify someone of it, and none of the user's tokens, proxies, or settings for git and gh. Nor do
    they get variables that start with `client_prefixes`, by which they would pass for the caller's coding client.
    """

    def __init__(self, top: Path, client_prefixes: tuple[str, ...] = ()) -> None:
        self.top, self.repository = top, top / "repository"
        self.env = {
            name: value
            for name, value in without_shims(dict(os.environ)).items()
            if not name.startswith(_NOT_INHERITED + client_prefixes) and not name.lower().endswith("_proxy")
        }
        self.env |= {f"XDG_{kind}_HOME": f"{top}/{kind.lower()}" for kind in ("CONFIG", "STATE", "CACHE")}
        self.env |= {"SAFEEXEC_HOME": f"{top}/state/safeexec", "TMPDIR": str(top)}
        self.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.env |= {"GH_TELEMETRY": "false", "GH_NO_UPDATE_NOTIFIER": "1", "GH_NO_EXTENSION_UPDATE_NOTIFIER": "1"}
        self.repository.mkdir()
        self._git = Git(["-C", str(self.repository)], self.env)
        self._git.run("init", "-q", "--template=", "-b", "main")
        self._git.run("config", "user.name", "safeexec")
        self._git.run("config", "user.email", "safeexec@example.invalid")

    def commit(self, name: str, text: str) -> Path:
        """Write a file and commit it, and return its path."""
        path = self.repository / name
        path.write_text(text)
        self._git.run("add", name)
        self._git.run("commit", "-qm", f"Add {name}")
        return path

    def run(
        self, argv: list[str], variables: Mapping[str, str] | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Run a program. One that cannot start, or does not end, fails with the cause as its stderr."""
        try:
            return subprocess.run(
                argv,
                cwd=self.repository,
                env={**self.env, **(variables or {})},
                input=stdin,
                capture_output=True,
                text=True,
                errors="surrogateescape",
                timeout=_SECONDS,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(argv, 126, "", f"{error}\n")

    def take_fault(self) -> str:
        """Return the exception behind the latest internal error here, or "", and clear the log of them."""
        log = Path(self.env["SAFEEXEC_HOME"], os.path.basename(paths.fault_log()))
        if not log.exists():
            return ""
        rows = log.read_text(errors="replace").strip().splitlines()
        log.unlink()
        return rows[-1] if rows else ""


@contextmanager
def temporary_scratch(client_prefixes: tuple[str, ...]) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="safeexec-selftest-") as top:
        yield Scratch(Path(top).resolve(), client_prefixes)

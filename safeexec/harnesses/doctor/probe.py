"""Send a line that must be refused along a route, in a throwaway repository with a state home of its own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safeexec import wording
from safeexec.git import Git
from safeexec.proxy.shims import without_shims

LINE = "git checkout -- ."
_WORK = "uncommitted work\n"
_SECONDS = 120
_NOT_INHERITED = ("GIT_", "SAFEEXEC_", "CLAUDE_", "CODEX_", "GEMINI_", "OMPCODE", "BASH_ENV")
# Each harness's event and shell tool, where they are not Claude Code's.
_DIALECTS = {"gemini": ("BeforeTool", "run_shell_command")}


class Probe:
    """Each method returns what went wrong, or ""."""

    def __init__(self, top: Path) -> None:
        self._repository = top / "repository"
        env = {
            name: text for name, text in without_shims(dict(os.environ)).items() if not name.startswith(_NOT_INHERITED)
        }
        # The user's policy may allow the line, or notify someone of its refusal.
        self._env = env | {"SAFEEXEC_HOME": f"{top}/state", "XDG_CONFIG_HOME": f"{top}/config", "TMPDIR": str(top)}
        self._env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self._repository.mkdir()
        (self._repository / "file").write_text("committed\n")
        git = Git(
            ["-C", str(self._repository), "-c", "user.name=doctor", "-c", "user.email=doctor@localhost"], self._env
        )
        for args in (["init", "-q", "--template="], ["add", "file"], ["commit", "-qm", "one"]):
            git.run(*args)

    def shell(self, program: str, **variables: str) -> str:
        said = self._run([program, "-c", LINE], "", variables)
        return self._fault(said, survived=(self._repository / "file").read_text() == _WORK)

    def hook(self, harness: str, command: str) -> str:
        event, tool = _DIALECTS.get(harness, ("PreToolUse", "Bash"))
        payload = {"hook_event_name": event, "tool_name": tool, "tool_input": {"command": LINE}}
        payload |= {"session_id": "doctor", "cwd": str(self._repository)}
        said = self._run(["/bin/sh", "-c", command], json.dumps(payload), {})
        return self._fault(said, survived='"deny"' in said)

    def _run(self, argv: list[str], stdin: str, variables: dict[str, str]) -> str:
        (self._repository / "file").write_text(_WORK)
        try:
            done = subprocess.run(
                argv,
                cwd=self._repository,
                env=self._env | variables,
                input=stdin.encode(),
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            return str(error)
        return os.fsdecode(done.stderr + done.stdout).strip()

    @staticmethod
    def _fault(said: str, survived: bool) -> str:
        if survived and f"refused `{LINE}` (revert)" in said:
            return ""
        first = wording.shorten(said.removesuffix("{}").partition("\n")[0], 300)
        return f"did not refuse `{LINE}` on a dirty tree" + (f": {first}" if first else "")


@contextmanager
def probing() -> Iterator[Probe]:
    with tempfile.TemporaryDirectory(prefix="safeexec-doctor-") as top:
        yield Probe(Path(top).resolve())

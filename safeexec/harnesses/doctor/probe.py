"""Send real lines through the guard in a throwaway repository, and say what went wrong with them."""

import json
from subprocess import CompletedProcess

from safeexec import wording
from safeexec.errors import REFUSED
from safeexec.harnesses.setup.wishes import value_at
from safeexec.selftest.github_server import REPOSITORY, serving_github
from safeexec.selftest.scratch import Scratch, launcher

STEP = "git checkout -- ."
# A line that is only a revert is refused before bash starts. In the middle of a line, the step has to reach a shim.
_LINE = f"echo > ../before; {STEP}; echo > ../after"
_REFUSAL = f"refused `{STEP}` (revert)"
_CREATE = f"gh issue create -R {REPOSITORY} -t Title -b Body"
_WORK = "uncommitted work\n"
# Each harness's event and shell tool, where they are not Claude Code's.
_DIALECTS = {"gemini": ("BeforeTool", "run_shell_command")}


class Probe:
    """Each method tries one thing, and returns what went wrong, or ""."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._file = scratch.commit("file", "committed\n")

    def shell(self, program: str, **variables: str) -> str:
        """Try that a shell refuses a step in mid-line, says so, and ends the line there."""
        before, after = self._scratch.top / "before", self._scratch.top / "after"
        before.unlink(missing_ok=True)
        after.unlink(missing_ok=True)
        self._file.write_text(_WORK)
        done = self._scratch.run([program, "-c", _LINE], variables)
        if self._file.read_text() != _WORK:
            return self._explain(f"did not refuse `{STEP}` on a dirty tree", done)
        if not before.exists():
            return self._explain("did not run a line's harmless first step", done)
        if after.exists():
            return self._explain(f"stopped `{STEP}`, but ran the rest of the line", done)
        if done.returncode != REFUSED:
            return self._explain(f"stopped `{STEP}`, but with status {done.returncode} and not {REFUSED}", done)
        if _REFUSAL not in done.stderr:
            return self._explain(f"stopped `{STEP}`, but did not say what it would lose", done)
        return ""

    def hook(self, harness: str, command: str) -> str:
        """Try that a hook answers with a denial that its client can read."""
        event, tool = _DIALECTS.get(harness, ("PreToolUse", "Bash"))
        payload = {"hook_event_name": event, "tool_name": tool, "tool_input": {"command": STEP}}
        payload |= {"session_id": "doctor", "cwd": str(self._scratch.repository)}
        self._file.write_text(_WORK)
        done = self._scratch.run(["/bin/sh", "-c", command], stdin=json.dumps(payload))
        if done.returncode == 0 and _REFUSAL in _denial(harness, done.stdout):
            return ""
        return self._explain(f"did not refuse `{STEP}` on a dirty tree", done)

    def create(self) -> str:
        """Try that an issue is made once, and reported as made, when gh is answered with 502."""
        with serving_github() as github:
            done = self._scratch.run([launcher(), "-c", _CREATE], github.log_gh_in(self._scratch.top / "gh"))
        if len(github.issues) != 1:
            return self._explain(f"made {wording.count(len(github.issues), 'issue')} instead of one", done)
        if done.returncode or github.issues[0]["html_url"] not in done.stdout:
            return self._explain(f"was not recovered after a 502, and ended with status {done.returncode}", done)
        return ""

    def _explain(self, problem: str, done: CompletedProcess[str]) -> str:
        """Add the cause: an internal error, whose log is about to be deleted, or else what the program said."""
        rows = (done.stderr or done.stdout.strip().removesuffix("{}")).strip().splitlines()
        ours = [row for row in rows if row.startswith("safeexec:")]
        cause = self._scratch.take_fault() or next(iter(ours or rows[-1:]), "")
        return f"{problem}: {wording.shorten(cause, 300)}" if cause else problem


def _denial(harness: str, reply: str) -> str:
    """Return the reason in a hook's reply, or "" if the reply denies nothing."""
    try:
        fields = json.loads(reply)
    except ValueError:
        return ""
    decision, reason = "decision", "reason"
    if harness != "gemini":
        fields = value_at(fields, ("hookSpecificOutput",))
        decision, reason = "permissionDecision", "permissionDecisionReason"
    return str(value_at(fields, (reason,))) if value_at(fields, (decision,)) == "deny" else ""

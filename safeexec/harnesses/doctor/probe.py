"""Send real lines through the guard in a throwaway repository, and say what went wrong with them."""

import json
from subprocess import CompletedProcess

from safeexec import wording
from safeexec.errors import REFUSED
from safeexec.harnesses.base import Harness
from safeexec.harnesses.doctor.diagnosis import STEP
from safeexec.harnesses.settings_files import texts_in
from safeexec.selftest.github_server import REPOSITORY, serving_github
from safeexec.selftest.scratch import Scratch, launcher

# The step is in mid-line, to show that what comes before it runs and what comes after it does not.
_LINE = f"echo > ../before; {STEP}; echo > ../after"
_REFUSAL = f"refused `{STEP}` (revert)"
_CREATE = f"gh issue create -R {REPOSITORY} -t Title -b Body"
_WORK = "uncommitted work\n"


class Probe:
    """Each method tries one thing, and returns what went wrong, or ""."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._file = scratch.commit("file", "committed\n")

    def shell(self, program: str, **variables: str) -> str:
        """Check that a shell refuses a step in mid-line, says so, and ends the line there."""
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

    def hook(self, harness: Harness, command: str) -> str:
        """Check that a hook's command answers with a denial in the form that its client reads."""
        call = harness.example_call(STEP, str(self._scratch.repository))
        self._file.write_text(_WORK)
        done = self._scratch.run(["/bin/sh", "-c", command], stdin=json.dumps(call))
        if done.returncode == 0 and _is_denial(harness, call, done.stdout):
            return ""
        return self._explain(f"did not refuse `{STEP}` on a dirty tree", done)

    def create(self) -> str:
        """Check that an issue is made once, and reported as made, when gh is answered with 502."""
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


def _is_denial(harness: Harness, call: dict[str, object], answer: str) -> bool:
    """Return whether the answer is the client's form of a denial, with our refusal as its reason."""
    try:
        fields, event = json.loads(answer), harness.parse(call)
    except ValueError:
        return False
    reasons = [text for text in texts_in(fields) if _REFUSAL in text]
    return bool(event and reasons and fields == harness.render(event, reasons[0]))

"""What a check reports, and what a client's own checks work with. This imports no library, as report.py needs it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from safeexec.harnesses.client_setup import ClientSetup

OK, NOTE, FAIL = "ok", "note", "fail"
# The step that the guard is tried on.
STEP = "git checkout -- ."


@dataclass(frozen=True)
class Finding:
    subject: str
    outcome: str
    text: str
    remedy: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    """Words the findings about one client. Unless another is given, the remedy is to run setup again.

    `only_in_project` says that the client is set up for this project, and not for the user. `probe_bash` runs a line
    in the real bash with some variables set, and returns what went wrong.
    """

    setup: ClientSetup
    only_in_project: bool
    probe_bash: Callable[..., str]

    def ok(self, text: str) -> Finding:
        return Finding(self.setup.name, OK, text)

    def note(self, text: str, remedy: str = "") -> Finding:
        return Finding(self.setup.name, NOTE, text, remedy or self.setup.setup_command)

    def failure(self, text: str, remedy: str = "") -> Finding:
        return Finding(self.setup.name, FAIL, text, remedy or self.setup.setup_command)

    def tried(self, what: str, problem: str) -> Finding:
        """Report how a shell or a hook dealt with the step."""
        return self.failure(f"{what} {problem}") if problem else self.ok(f"{what} refused `{STEP}` on a dirty tree")

    def try_bash(self, **variables: str) -> Finding:
        """Check that the real bash, given these variables, hands a line to safeexec."""
        return self.tried("its bash", self.probe_bash(**variables))

    def untrusted_project(self) -> Finding:
        """Report that the client skips this project's settings, which it does without a word."""
        name, title = self.setup.name, self.setup.title
        return self.note(
            f"{title} has no record that you trusted this project, and runs unguarded here until you do",
            f"Start {title} here and trust it, or run: safeexec setup {name}",
        )

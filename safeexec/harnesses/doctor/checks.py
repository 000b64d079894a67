"""All the checks, in the order in which they are shown."""

from collections.abc import Iterator

from safeexec.errors import GitError
from safeexec.harnesses.doctor import basics
from safeexec.harnesses.doctor.findings import FAIL, NOTE, Finding
from safeexec.harnesses.doctor.harnesses import check_harness
from safeexec.harnesses.doctor.probe import probing
from safeexec.harnesses.payloads import HARNESSES
from safeexec.state import caller
from safeexec.worktree.repository import find_repository


def examine() -> Iterator[Finding]:
    repository = find_repository(caller.working_folder())
    yield basics.check_program("git", (2, 39), needed=True)
    yield basics.check_program("gh", (2, 23), needed=False)
    yield from basics.check_policy(repository)
    yield basics.check_state_home()
    if repository:
        yield from basics.check_other_homes(repository)
    try:
        with probing() as probe:
            found = [finding for name in HARNESSES for finding in check_harness(name, probe)]
    except (GitError, OSError) as error:
        found = [
            Finding("harnesses", FAIL, f"cannot be tried: {error}", "See that git works, and TMPDIR can be written.")
        ]
    yield from found or [Finding("harnesses", NOTE, "none is set up, so no agent is guarded", "safeexec setup")]

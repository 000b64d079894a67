"""All the checks, in the order in which they are shown."""

from collections.abc import Iterator

from safeexec import wording
from safeexec.errors import GitError
from safeexec.harnesses.doctor import basics, versions
from safeexec.harnesses.doctor.findings import FAIL, NOTE, OK, Finding
from safeexec.harnesses.doctor.github import check_create, check_gh_settings
from safeexec.harnesses.doctor.harnesses import check_harness
from safeexec.harnesses.doctor.installation import reinstall_remedy
from safeexec.harnesses.doctor.probe import STEP, Probe
from safeexec.harnesses.payloads import HARNESSES
from safeexec.selftest.scratch import launcher, temporary_scratch
from safeexec.system import caller
from safeexec.system.run import find_programs
from safeexec.worktree.repository import find_repository


def examine() -> Iterator[Finding]:
    repository = find_repository(caller.working_folder())
    yield versions.check_git()
    yield versions.check_bash()
    yield basics.check_processes()
    yield from basics.check_policy(repository)
    yield basics.check_state_home()
    if repository:
        yield from basics.check_other_homes(repository)
    try:
        with temporary_scratch() as scratch:
            probe = Probe(scratch)
            yield from _check_guard(probe)
            yield versions.check_gh(scratch.env)
            if find_programs("gh"):
                yield from check_gh_settings()
                yield check_create(probe)
            found = [finding for name in HARNESSES for finding in check_harness(name, probe)]
    except (GitError, OSError) as error:
        found = [Finding("guard", FAIL, f"cannot be tried: {error}", "See that git works, and TMPDIR can be written.")]
    yield from found or [Finding("harnesses", NOTE, "none is set up, so no agent is guarded", "safeexec setup")]


def _check_guard(probe: Probe) -> Iterator[Finding]:
    """Try safeexec's own shell and hook, which every client's route leads to."""
    if problem := probe.shell(launcher()):
        yield Finding("guard", FAIL, f"a line {problem}", reinstall_remedy())
    else:
        yield Finding("guard", OK, f"a shim refused `{STEP}` in mid-line, and the line ended there with 77")
    if problem := probe.hook("claude", wording.command([launcher(), "hook", "claude"])):
        yield Finding("guard", FAIL, f"a hook {problem}", reinstall_remedy())
    else:
        yield Finding("guard", OK, f"a hook denied `{STEP}`")

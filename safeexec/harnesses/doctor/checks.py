"""Check the machine: processes, the policy, the state home, the guard itself and gh. Nothing reaches GitHub."""

import os
import time
from collections.abc import Iterator

import httpx2

from safeexec import wording
from safeexec.errors import GitError, SafeexecError
from safeexec.harnesses.doctor import versions
from safeexec.harnesses.doctor.clients import check_client
from safeexec.harnesses.doctor.diagnosis import FAIL, NOTE, OK, STEP, Finding
from safeexec.harnesses.doctor.installation import reinstall_remedy
from safeexec.harnesses.doctor.probe import Probe
from safeexec.harnesses.registry import HARNESSES, load_harness, variable_prefixes
from safeexec.proxy.consent import paused_until
from safeexec.remote.create import CannotTell
from safeexec.remote.github import config
from safeexec.remote.github.transport import RoutingTransport
from safeexec.selftest.scratch import launcher, temporary_scratch
from safeexec.store import health
from safeexec.system import caller, paths, processes
from safeexec.system.paths import possible_homes
from safeexec.system.run import find_programs
from safeexec.worktree.repository import Repository, find_repository, policy_for

_IN_USE_DAYS = 7


def run_checks() -> Iterator[Finding]:
    """Run all the checks, those of the clients too, in the order in which they are shown."""
    repository = find_repository(caller.working_folder())
    yield versions.check_git()
    yield versions.check_bash()
    yield check_processes()
    yield from check_policy(repository)
    yield check_state_home()
    yield check_ledger()
    if repository:
        yield from check_other_homes(repository)
    try:
        with temporary_scratch(variable_prefixes()) as scratch:
            probe = Probe(scratch)
            yield from _check_guard(probe)
            yield versions.check_gh(scratch.env)
            if find_programs("gh"):
                yield from check_gh_settings()
                yield check_create(probe)
            found = [finding for name in HARNESSES for finding in check_client(load_harness(name), probe)]
    except (GitError, OSError) as error:
        found = [Finding("guard", FAIL, f"cannot be tried: {error}", "See that git works, and TMPDIR can be written.")]
    yield from found or [Finding("harnesses", NOTE, "none is set up, so no agent is guarded", "safeexec setup")]


def _check_guard(probe: Probe) -> Iterator[Finding]:
    """Try safeexec's own shell and hook, which every client's settings lead to."""
    if problem := probe.shell(launcher()):
        yield Finding("guard", FAIL, f"a line {problem}", reinstall_remedy())
    else:
        yield Finding("guard", OK, f"a shim refused `{STEP}` in mid-line, and the line ended there with 77")
    if problem := probe.hook(load_harness(HARNESSES[0]), wording.command([launcher(), "hook", HARNESSES[0]])):
        yield Finding("guard", FAIL, f"a hook {problem}", reinstall_remedy())
    else:
        yield Finding("guard", OK, f"a hook denied `{STEP}`")


def check_processes() -> Finding:
    """Look for this very process. A refused line ends even without a list of processes, so the probe cannot tell."""
    source = "/proc" if processes.HAS_PROC else "/bin/ps"
    if any((one.pid, one.parent) == (os.getpid(), os.getppid()) for one in processes.every_process()):
        return Finding("processes", OK, f"can be read through {source}")
    text = f"cannot be read through {source}, so parts of a refused line may run on, and ended agents may go unnoticed"
    return Finding("processes", FAIL, text, f"Run doctor outside any sandbox. If it still fails, repair {source}.")


def check_policy(repository: Repository | None) -> Iterator[Finding]:
    policy = policy_for(repository)
    for error in policy.errors:
        yield Finding("policy", FAIL, error, "Mend that file. `safeexec policy check` tries it.")
    if not policy.errors:
        yield Finding("policy", OK, "is valid")
    if policy.waiting:
        yield Finding("policy", NOTE, "what .safeexec.toml loosens is not in force", "safeexec policy trust")
    if ends := paused_until():
        until = time.strftime("%H:%M", time.localtime(ends))
        yield Finding("policy", NOTE, f"refusals are paused until {until}", "safeexec pause off")


def check_state_home() -> Finding:
    home = paths.state_home()
    remedy = "Make it a folder that you can write to, with room on its disk, or point SAFEEXEC_HOME at another."
    try:
        damage = health.find_damage()
    except SafeexecError as error:
        damaged = "malformed" in str(error) or "not a database" in str(error)
        damage = str(error)
        if not damaged:
            return Finding("state home", FAIL, damage, remedy)
    if damage:
        aside = wording.command(["mv", paths.database(), f"{paths.database()}.damaged"])
        return Finding("state home", FAIL, f"the database is damaged: {damage}", f"Start a new log: {aside}")
    if not os.access(home, os.W_OK):
        return Finding("state home", FAIL, f"{home} cannot be written", remedy)
    if os.stat(home).st_mode & 0o077:
        return Finding("state home", NOTE, f"others can read {home}", wording.command(["chmod", "700", home]))
    return Finding("state home", OK, home)


def check_ledger() -> Finding:
    """Say which database is the authority for remote writes, and try the fleet's if there is one."""
    if not paths.fleet_url():
        return Finding("ledger", OK, f"is local to this machine, because {paths.FLEET_VARIABLE} is not set")
    from safeexec.store.fleet.server import connect_to_fleet
    from safeexec.store.fleet.shipping import lines_waiting

    try:
        server, waiting = connect_to_fleet(), wording.count(lines_waiting(), "line")
    except SafeexecError as error:
        text = f"is in PostgreSQL, and no create can be sent: {error}"
        return Finding("ledger", FAIL, text, f"Start the server, or correct {paths.FLEET_VARIABLE}.")
    return Finding("ledger", OK, f"is in PostgreSQL, at {server.path}. Waiting to be shipped: {waiting}")


def check_other_homes(repository: Repository) -> Iterator[Finding]:
    for home in sorted(possible_homes(repository.common_dir) - {os.path.realpath(paths.state_home())}):
        if (age := time.time() - health.latest_line_in(home, repository.common_dir)) < _IN_USE_DAYS * 86400:
            yield Finding(
                "state home",
                FAIL,
                f"two state homes are in use for this repository: {paths.state_home()}, and {home} "
                f"({wording.ago(age)}). Neither sees the other's log, snapshots, claims or leases",
                "Give SAFEEXEC_HOME and XDG_STATE_HOME the same values for every agent and terminal. "
                f"This is reported until the other home is moved away, or unused for {_IN_USE_DAYS} days.",
            )


def check_gh_settings() -> Iterator[Finding]:
    try:
        config.check_settings()
    except config.UnreadableSettings as error:
        yield Finding("gh", FAIL, str(error), "Mend that file, or move it away and run: gh auth login")
        return
    yield Finding("gh", OK, "its settings can be read")
    socket_path = config.unix_socket()
    if socket_path and not os.path.exists(socket_path):
        remedy = "Start the program that serves it, or run: gh config set http_unix_socket ''"
        yield Finding("gh", FAIL, f"its http_unix_socket, {socket_path}, does not exist", remedy)
    for host in sorted(config.usable_hosts()):
        yield _check_route(host, socket_path)


def _check_route(host: str, socket_path: str) -> Finding:
    """Prepare the connection that would check a create on `host`, without opening it."""
    try:
        RoutingTransport(host, config.api_root(host, config.api_host(host)), "", socket_path).check()
    except httpx2.InvalidURL:
        remedy = "Correct GH_HOST, or that host in gh's hosts.yml."
        return Finding("gh", FAIL, f"{host}, or its api_host, is not a host name", remedy)
    except CannotTell as error:
        remedy = "Correct HTTPS_PROXY, SSL_CERT_FILE and SSL_CERT_DIR. A SOCKS proxy needs the socksio library."
        return Finding("gh", FAIL, f"no create on {host} can be checked, because {error}", remedy)
    return Finding("gh", OK, f"the proxy and certificate settings for {host} can be used")


def check_create(probe: Probe) -> Finding:
    if problem := probe.create():
        return Finding("gh", FAIL, f"a create on loopback {problem}", reinstall_remedy())
    return Finding("gh", OK, "a create that failed with 502 on loopback was recovered, and made once")

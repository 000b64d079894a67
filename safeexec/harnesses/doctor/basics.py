"""Check that processes can be seen, and check the policy and the state home."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from safeexec import wording
from safeexec.errors import SafeexecError
from safeexec.harnesses.doctor.findings import FAIL, NOTE, OK, Finding
from safeexec.proxy.consent import paused_until
from safeexec.store.database import connect
from safeexec.system import paths, processes
from safeexec.system.paths import possible_homes
from safeexec.worktree.repository import Repository, policy_for

_IN_USE_DAYS = 7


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
        with connect() as database:
            damage = database.value("PRAGMA quick_check(1)")
    except SafeexecError as error:
        damaged = "malformed" in str(error) or "not a database" in str(error)
        damage = str(error)
        if not damaged:
            return Finding("state home", FAIL, damage, remedy)
    if damage != "ok":
        aside = wording.command(["mv", paths.database(), f"{paths.database()}.damaged"])
        return Finding("state home", FAIL, f"the database is damaged: {damage}", f"Start a new log: {aside}")
    if not os.access(home, os.W_OK):
        return Finding("state home", FAIL, f"{home} cannot be written", remedy)
    if os.stat(home).st_mode & 0o077:
        return Finding("state home", NOTE, f"others can read {home}", wording.command(["chmod", "700", home]))
    return Finding("state home", OK, home)


def check_other_homes(repository: Repository) -> Iterator[Finding]:
    for home in sorted(possible_homes(repository.common_dir) - {os.path.realpath(paths.state_home())}):
        if (age := time.time() - _last_line(home, repository)) < _IN_USE_DAYS * 86400:
            yield Finding(
                "state home",
                FAIL,
                f"two state homes are in use for this repository: {paths.state_home()}, and {home} "
                f"({wording.ago(age)}). Neither sees the other's log, snapshots, claims or leases",
                "Give SAFEEXEC_HOME and XDG_STATE_HOME the same values for every agent and terminal. "
                f"This is reported until the other home is moved away, or unused for {_IN_USE_DAYS} days.",
            )


def _last_line(home: str, repository: Repository) -> float:
    address = Path(home, os.path.basename(paths.database())).as_uri()
    try:
        with closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as other:
            sql = "SELECT started FROM lines WHERE repository = ? ORDER BY n DESC LIMIT 1"
            return float(next(other.execute(sql, [repository.common_dir]), [0])[0])
    except (sqlite3.Error, UnicodeError):
        return 0

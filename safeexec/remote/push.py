"""Run `git push`. If its connection drops, ask the remote what arrived."""

from safeexec.remote.sending import run_watched
from safeexec.system.git import Git

# git's words for a connection that ended after it was made. One that was never made has other words.
_DROPPED = (
    "hung up unexpectedly",
    "unexpected disconnect",
    "RPC failed",
    "remote failed to report status",
    "early EOF",
    "read error: Connection",
    "write error: Broken pipe",
    "write error: Connection",
    "unexpected flush packet",
    "bytes of body are still expected",
)
_BROKEN_PIPE = (-13, 141)


def run_push(program: str, args: list[str], git: Git, push_args: list[str]) -> int:
    """Run the push, and return its status, or minus a signal.

    `args` is all of git's arguments, and `push_args` those after `push`.
    """
    status, errors = run_watched(program, ["git", *args])
    own_errors = "\n".join(line for line in errors.splitlines() if not line.startswith("remote:"))
    if status in _BROKEN_PIPE or (status > 0 and any(words in own_errors for words in _DROPPED)):
        from safeexec.remote.dropped_push import check_dropped_push
        from safeexec.store.fault_log import report_fault

        try:
            return check_dropped_push(git, push_args, status)
        except Exception as error:  # git has run, so this must not be reported as a refusal
            report_fault(error, "the connection dropped, and the push may have happened")
    return status

"""Run `git push`, and record it. If its connection drops, ask the remote what arrived."""

from contextlib import nullcontext, suppress

from safeexec.errors import UNKNOWN, StateError
from safeexec.remote.commands import ClientRun
from safeexec.remote.dropped_push import check_dropped_push, remote_of, sends_nothing
from safeexec.remote.pushed_refs import PushRecord
from safeexec.remote.sending import run_watched
from safeexec.store.ledger import IntentState, open_ledger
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
# Over HTTP, git silently resends a push whose connection dropped. If the first arrived, the second gets these words.
_ALREADY_MOVED = ("cannot lock ref", "reference already exists", "incorrect old value provided")
_BROKEN_PIPE = (-13, 141)


def run_push(run: ClientRun, git: Git, push_args: list[str], is_scratch: bool) -> int | None:
    """Run the push, and return its status, or minus a signal. Return None for a dry run.

    `push_args` are the arguments after `push`. A scratch repository's push to a folder, as in a test, is not recorded.
    """
    if sends_nothing(push_args):
        return None
    remote, record = remote_of(git, push_args), None
    if not is_scratch or ":" in (git.value("remote", "get-url", "--push", "--", remote) or remote):
        with suppress(StateError):  # A push is safe to repeat, so it runs even if it cannot be recorded.
            record = PushRecord(git, remote, push_args, open_ledger(run.line, run.session), run.policy)
    with record.tracing() if record else nullcontext():
        status, errors = run_watched(run.executable, run.argv)
    state = IntentState.UNRESOLVED if status < 0 else IntentState.FAILED if status else IntentState.MADE
    arrived: set[str] = set()
    own_errors = "\n".join(line for line in errors.splitlines() if not line.startswith("remote:"))
    try:
        has_dropped = status in _BROKEN_PIPE or (status > 0 and any(words in own_errors for words in _DROPPED))
        if has_dropped or (status > 0 and any(words in errors for words in _ALREADY_MOVED)):
            status, arrived = check_dropped_push(git, push_args, status, only_suspected=not has_dropped)
            state = {0: IntentState.MADE, UNKNOWN: IntentState.UNRESOLVED}.get(status, IntentState.FAILED)
        if record:
            record.settle(state, arrived)
    except Exception as error:  # git has run, so this must not be reported as a refusal
        from safeexec.store.fault_log import report_fault

        report_fault(error, "the push may have happened")
    return status

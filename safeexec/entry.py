"""Start every safeexec process: as a shell, a shim's judge, a hook or a verb. On the start-up path."""

import os
import sys

from safeexec.errors import SafeexecError
from safeexec.system import caller
from safeexec.system.run import exit_as
from safeexec.wording import say

_OWN_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")


def main(argv: list[str]) -> None:
    """Run one process to its exit.

    `argv` is the launcher's name (and " for HARNESS"), the variables that Python may change, and the arguments.
    """
    if len(argv) < 2:
        sys.exit("safeexec-python is internal. Run safeexec or safeexec-bash.")
    role, kept, *args = argv
    role, _, harness = role.partition(" for ")
    identify_client(harness)
    _restore_environment(kept)
    _fill_closed_streams()
    try:
        status = _dispatch(role, args)
    except SafeexecError as error:
        say(f"safeexec: {error}")
        status = error.status
    except KeyboardInterrupt:
        status = -2
    except BrokenPipeError:
        status = -13
    except Exception as error:
        from safeexec.store.fault_log import report_fault

        status = report_fault(error)
    try:
        if sys.stdout and not sys.stdout.closed:  # mcp 1.28 closes it when its server ends.
            sys.stdout.flush()
    except OSError:
        status = status or -13
    exit_as(status)


def identify_client(name: str = "") -> None:
    """Tell the layers below how to find the coding client that started this process. `name` is given where known."""

    def find() -> caller.Client:
        from safeexec.harnesses.registry import find_client

        return find_client(name)

    caller.identify_client_with(find)


def _restore_environment(kept: str) -> None:
    os.environ.pop("LC_CTYPE", None)
    os.environ.update(pair.partition("=")[::2] for pair in kept.split("\n") if "=" in pair)


def _fill_closed_streams() -> None:
    """Keep our own files off descriptors 0 to 2. These fillers close on exec, so a child finds them closed."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(fd)


def _dispatch(role: str, args: list[str]) -> int:
    if role == "step":
        from safeexec.proxy.step import run_step

        return run_step(args)
    if role == "close":
        from safeexec.proxy.upgrades import run_close

        return run_close(args)
    if role != "safeexec" or _is_for_bash(args):
        from safeexec.harnesses.registry import unwrap_line
        from safeexec.proxy.shell import run_shell

        return run_shell(args, unwrap_line)
    if args[:1] == ["hook"] and len(args) > 1 and args[2:] in ([], ["--wait"]) and not args[1].startswith("-"):
        from safeexec.harnesses.hooks import run_hook

        return run_hook(args[1], wait=bool(args[2:]))
    if args in (["doctor"], ["doctor", "--json"]):  # without typer, which may be the library that is broken
        from safeexec.harnesses.doctor.report import run_doctor

        return run_doctor(as_json=bool(args[1:]))
    if args == ["snapshots", "pack"]:  # without typer, since this may follow every line
        from safeexec.snapshots.repack import run_repack

        return run_repack()
    if args == ["sync", "--background"]:
        from safeexec.store.fleet.background import run_shipper

        return run_shipper()
    from safeexec.cli.app import run_verb

    return run_verb(args)


def _is_for_bash(args: list[str]) -> bool:
    if not args:
        return not os.isatty(0) and "_SAFEEXEC_COMPLETE" not in os.environ
    if args[0].startswith(("-", "+")):
        return args[0] not in _OWN_OPTIONS
    from safeexec.cli import VERBS

    return args[0] not in VERBS and ("/" in args[0] or os.path.isfile(args[0]))

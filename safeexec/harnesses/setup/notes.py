"""What a user should know about a harness that has just been set up."""

import os
import pwd

from safeexec.harnesses.setup.routes import Route, settings_in
from safeexec.harnesses.setup.wishes import is_granted
from safeexec.proxy.shell import real_bash
from safeexec.system.run import Captured, find_programs


def sandbox_is_closed(route: Route) -> bool:
    """Whether the harness runs lines in a sandbox that cannot write to the state home."""
    wanted = [wish for wishes in route.settings.values() for wish in wishes if wish.opens_sandbox]
    is_open = any(is_granted(settings_in(path), wish) for path in route.layers for wish in wanted)
    return route.has_sandbox and not is_open


def account_shell() -> str:
    """Codex takes its shell from here, and not from $SHELL."""
    try:
        return os.path.basename(pwd.getpwuid(os.getuid()).pw_shell)
    except KeyError:
        return ""


def notes(route: Route) -> list[str]:
    found = [route.reminder] if route.reminder else []
    shell = os.path.basename(os.environ.get("SHELL") or account_shell())
    if route.shell and shell not in ("bash", "sh", "safeexec-bash", ""):
        bash = real_bash()
        version = Captured([bash, "-c", 'echo "${BASH_VERSION%%(*}"'], {}).finish(10).text
        found.append(
            f"Your shell is {shell}, but the agent's lines will run in bash {version} ({bash}), "
            f"without the aliases and functions of {shell}."
        )
    if route.name == "codex" and account_shell() != "bash":
        found.append(f"Codex runs lines in your account's shell, {account_shell()}, so only the hook will judge them.")
    if not route.shell and not find_programs("safeexec"):
        found.append(
            "Put `safeexec` on the PATH that the agent gets: refusals tell it to run `safeexec undo` and the like."
        )
    return [*found, f"Restart {route.title}, and then check with `safeexec doctor`."]

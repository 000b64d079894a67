"""Check each harness: its settings, a real line along each of its routes, and when it last came through."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from safeexec import wording
from safeexec.errors import SafeexecError, StateError
from safeexec.harnesses.doctor.findings import FAIL, NOTE, OK, Finding
from safeexec.harnesses.doctor.probe import STEP, Probe
from safeexec.harnesses.doctor.versions import check_client
from safeexec.harnesses.setup import stubs
from safeexec.harnesses.setup.notes import account_shell, sandbox_is_closed
from safeexec.harnesses.setup.plan import has_receipt, plan_setup, routes_in_use
from safeexec.harnesses.setup.routes import Route, route_of, settings_in
from safeexec.harnesses.setup.wishes import is_ours, value_at
from safeexec.proxy.shell import real_bash
from safeexec.store.database import connect

_SHELL_SETTINGS = {"claude": ("env", "CLAUDE_CODE_SHELL"), "opencode": ("shell",), "pi": ("shellPath",)}
# A setting, and the value of it that turns hooks off.
_HOOKS_OFF = {
    "claude": (("disableAllHooks",), True),
    "codex": (("features", "hooks"), False),
    "gemini": (("hooksConfig", "enabled"), False),
}


def check_harness(name: str, probe: Probe) -> Iterator[Finding]:
    route = route_of(name)
    routes = routes_in_use(name)
    if not routes:
        yield from _not_set_up(route, probe)
        return
    yield from check_client(name)
    for one in routes:
        yield from _check_files(one)
    route = routes[-1]
    if routes[0].for_project and not _trusts_project(route):
        text = f"{route.title} has no record that you trusted this project, and runs unguarded here until you do"
        yield Finding(name, NOTE, text, f"Start {route.title} here and trust it, or run: safeexec setup {name}")
    if name in _SHELL_SETTINGS:
        yield _check_shell(route, probe)
    if name == "codex":
        yield from _check_codex(route, probe)
    yield _check_hook(route, probe)
    if sandbox_is_closed(route):
        outcome = NOTE if name == "codex" else FAIL
        yield Finding(name, outcome, "its sandbox cannot write to the state home", _again(route))
    yield _last_seen(route)


def _again(route: Route) -> str:
    return f"safeexec setup {route.name}" + " --project" * route.for_project


def _not_set_up(route: Route, probe: Probe) -> Iterator[Finding]:
    if route.name in _SHELL_SETTINGS and "safeexec" in str(route.in_force(*_SHELL_SETTINGS[route.name])[0]):
        yield from check_client(route.name)
        yield _check_shell(route, probe)
        yield Finding(route.name, NOTE, "was set up by hand, so its edit tools may not be logged", _again(route))
        yield _last_seen(route)
    elif any(has_receipt(route.name, path) for path in (*route.settings, *route.plugins)):
        yield Finding(route.name, FAIL, "was set up, but its settings no longer name safeexec", _again(route))
    elif route.is_found:
        yield Finding(route.name, NOTE, "is not set up", _again(route))


def _check_files(route: Route) -> Iterator[Finding]:
    try:
        plan = plan_setup(route, open_sandbox=False)
    except SafeexecError as error:
        yield Finding(route.name, FAIL, str(error).replace("was left alone, because it ", ""), "Mend that file.")
        return
    for change in plan.changes:
        state = "is missing" if change.before is None else "does not have all that setup writes"
        yield Finding(route.name, FAIL, f"{change.path} {state}", _again(route))
    if plan.stubs and all(stub.before for stub in plan.stubs):
        text = "was set up by another installation of safeexec, or with another state home"
        yield Finding(route.name, NOTE, text, _again(route))


def _trusts_project(route: Route) -> bool:
    """Codex and pi skip the settings of a project that is not trusted, and say nothing."""
    if route.name not in ("codex", "pi"):
        return True
    users, project = settings_in(route.layers[0]), route.layers[-1].parents[1]
    if route.name == "codex":
        return bool(value_at(users, ("projects", str(project), "trust_level")) == "trusted")
    saved = settings_in(route.folder / "trust.json")
    nearest = (saved[str(folder)] for folder in (project, *project.parents) if str(folder) in saved)
    return next(nearest, users.get("defaultProjectTrust") == "always") is True


def _outcome(route: Route, what: str, fault: str) -> Finding:
    if fault:
        return Finding(route.name, FAIL, f"{what} {fault}", _again(route))
    return Finding(route.name, OK, f"{what} refused `{STEP}` on a dirty tree")


def _check_shell(route: Route, probe: Probe) -> Finding:
    key = ".".join(_SHELL_SETTINGS[route.name])
    shell, file = route.in_force(*_SHELL_SETTINGS[route.name])
    if not isinstance(shell, str):
        return Finding(route.name, FAIL, f"{key} is not set", _again(route))
    if route.name == "claude" and "bash" not in shell:
        fault = f"is ignored, since {shell} has no `bash` in it"
    else:
        fault = probe.shell(os.path.expanduser(shell))
    if fault and file not in route.settings:
        return Finding(route.name, FAIL, f"{key} in {file} {fault}", f"Take {key} out of that file.")
    return _outcome(route, "its shell", fault)


def _check_hook(route: Route, probe: Probe) -> Finding:
    if route.name in _HOOKS_OFF:
        place, off = _HOOKS_OFF[route.name]
        value, file = route.in_force(*place)
        if value is off:
            return Finding(
                route.name, FAIL, f"its hooks are off in {file}", f"Take {'.'.join(place)} out of that file."
            )
    command = stubs.hook_command(route.name) if route.plugins else next(_hook_commands(route), None)
    return _outcome(route, "its hook", probe.hook(route.name, command) if command else "is not in its settings")


def _hook_commands(route: Route) -> Iterator[str]:
    for path in route.settings:
        groups = value_at(settings_in(path), ("hooks", "BeforeTool" if route.name == "gemini" else "PreToolUse"))
        for group in groups if isinstance(groups, list) else ():
            handlers = value_at(group, ("hooks",))
            commands = [value_at(one, ("command",)) for one in handlers] if isinstance(handlers, list) else []
            yield from map(str, filter(is_ours, commands))


def _check_codex(route: Route, probe: Probe) -> Iterator[Finding]:
    has_shell = account_shell() == "bash"
    if has_shell:
        start = str(route.in_force("shell_environment_policy", "set", "BASH_ENV")[0] or "")
        yield _outcome(route, "its bash", probe.shell(real_bash(), BASH_ENV=start, CODEX_TOOL_CALL_ID="doctor"))
    hooks_file = next(path for path in route.settings if path.suffix == ".json")
    if not _is_trusted(route, hooks_file):
        text = "Codex has no record that you trusted the hook, and skips it until you do"
        yield Finding("codex", NOTE if has_shell else FAIL, text, "Start Codex, and run /hooks.")


def _is_trusted(route: Route, hooks_file: Path) -> bool:
    """Codex keeps a hash for each hook, under its file, event and position."""
    groups = value_at(settings_in(hooks_file), ("hooks", "PreToolUse"))
    ours = [at for at, group in enumerate(groups) if is_ours(group)] if isinstance(groups, list) else []
    keys = [f"{path}:pre_tool_use:{at}:0" for path in (hooks_file, hooks_file.resolve()) for at in ours]
    return any(route.in_force("hooks", "state", key, "trusted_hash")[0] for key in keys)


def _last_seen(route: Route) -> Finding:
    try:
        seen = connect().value("SELECT max(seen) FROM sessions WHERE harness = ?", route.name)
        call = connect().row(
            "SELECT by_shell FROM calls WHERE harness = ? AND command IS NOT NULL AND ended ORDER BY n DESC LIMIT 1",
            route.name,
        )
    except StateError:
        seen = call = None
    if not seen:
        return Finding(route.name, NOTE, "has never come through", f"Restart {route.title}, and have it run a command.")
    text = f"last came through {wording.ago(time.time() - seen)}"
    if route.name == "claude" and call and not call["by_shell"]:
        return Finding(route.name, NOTE, f"{text}, by its hook alone", f"Restart {route.title}.")
    return Finding(route.name, OK, text)

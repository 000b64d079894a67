# mypy: disable-error-code="import-not-found"
"""A gptme plugin, found through its entry point: the shell tool's commands run in a `safeexec.Shell`.

gptme has no setting for its shell, and a hook that rewrote commands would hide them from its own deny list. So this
replaces the functions that run a command, and wraps those that edit a file, once gptme's checks have passed the call.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from gptme.hooks import HookType, register_hook
from gptme.logmanager import LogManager
from gptme.message import Message
from gptme.plugins.plugin import GptmePlugin
from gptme.sandbox import SandboxConfig
from gptme.tools import patch, save
from gptme.tools import shell as tool

from safeexec import wording
from safeexec.api import SafeexecError, Shell, arguments
from safeexec.harnesses.registry import HARNESS_VARIABLE

# What gptme gives its own shell.
_UNATTENDED = {"PAGER": "", "GH_PAGER": "", "GIT_PAGER": "cat", "PYTHONUNBUFFERED": "1"}
_UNATTENDED |= dict.fromkeys(("EDITOR", "GIT_EDITOR", "VISUAL"), "true")
_SANDBOXED = "safeexec: this did not run, since it would have left gptme's sandbox. The two cannot be used together."
_WAITED = "safeexec: nobody can type here, so the line was stopped. Give the program its input by a pipe or an option."
_shells: dict[str, Shell] = {}
_originals: dict[str, Any] = {}


def _session() -> str:
    log = LogManager.get_current_log()
    return os.environ.get("SAFEEXEC_SESSION") or f"gptme-{log.logdir.name if log else os.getpid()}"


def _shell() -> Shell:
    if (session := _session()) not in _shells:
        env = os.environ | _UNATTENDED | {HARNESS_VARIABLE: "gptme"}
        _shells[session] = Shell(cwd=tool.get_shell().get_cwd(), env=env, session=session)
    return _shells[session]


def _execute(command: str, logdir: Path | None, timeout: float | None = None) -> Iterator[Any]:
    if SandboxConfig.from_env().enabled:
        yield Message("system", _SANDBOXED)
        return
    try:
        shell = _shell()
        result = shell.run(command, timeout=timeout or None)
        stdout, stderr = result.stdout, result.stderr
        if result.waiting:
            shell.interrupt()
            result = shell.send("")
            stdout, stderr = stdout + result.stdout, f"{stderr.rpartition('safeexec: ')[0]}{result.stderr}{_WAITED}"
    except (SafeexecError, OSError, ValueError) as error:
        _shells.pop(_session(), None)
        yield Message("system", f"safeexec: {error}")
        return
    if shell.cwd.is_dir():
        tool.get_shell()._set_cwd(str(shell.cwd))  # gptme's other tools follow the shell's directory
    details = {"timed_out": result.timed_out, "timeout_value": timeout, "logdir": logdir}
    yield Message("system", tool._format_shell_output(command, stdout, stderr, result.status, False, False, **details))


def _start_guarded_job(command: str, **options: Any) -> Any:
    guarded = ["env", f"SAFEEXEC_SESSION={_session()}", f"{HARNESS_VARIABLE}=gptme", arguments.launcher()]
    return _originals["start_background_job"](wording.command([*guarded, "-c", command]), **options)


def _edit(name: str, content: str, path: Path | None) -> Iterator[Any]:
    """Run one of gptme's edit tools between two calls of our hook."""
    given = {"file_path": str(path)} | ({"content": content.removesuffix("\n") + "\n"} if name == "save" else {})
    if refusal := _ask_hook("PreToolUse", name, given).get("permissionDecisionReason"):
        yield Message("system", refusal)
        return
    try:
        said = list(_originals[f"execute_{name}_impl"](content, path))
    except BaseException:
        _ask_hook("PostToolUseFailure", name, given)
        raise
    # The last message is the tool's result.
    if remarks := _ask_hook("PostToolUse", name, given).get("additionalContext"):
        said[-1:] = [Message("system", "\n".join([*(last.content for last in said[-1:]), remarks]))]
    yield from said


def _ask_hook(event: str, name: str, given: dict[str, str]) -> dict[str, str]:
    payload = json.dumps({"hook_event_name": event, "tool_name": name, "tool_input": given}).encode()
    try:
        argv, env = [arguments.launcher(), "hook", "gptme"], arguments.environment(None, _session())
        reply = json.loads(subprocess.run(argv, input=payload, env=env, stdout=subprocess.PIPE).stdout)
    except (SafeexecError, OSError, ValueError) as error:
        return {"additionalContext": f"safeexec: the guard is off: {error}"}
    return dict(reply.get("hookSpecificOutput", {}))


def _end_session(manager: Any, **_: Any) -> Iterator[Any]:
    if shell := _shells.pop(f"gptme-{manager.logdir.name}", None):
        shell.close()
    yield from ()


def _register() -> None:
    register_hook("safeexec.end", HookType.SESSION_END, _end_session)


def _take_over(_config: object) -> None:
    _replace(tool, "execute_shell_impl", _execute)
    _replace(tool, "start_background_job", _start_guarded_job)
    for module, name in ((save, "save"), (save, "append"), (patch, "patch")):
        _replace(module, f"execute_{name}_impl", partial(_edit, name))


def _replace(module: object, name: str, ours: object) -> None:
    """Replace one of gptme's functions. The first original is kept, as gptme may start a plugin more than once."""
    if not hasattr(module, name):
        raise SafeexecError(f"safeexec: the guard is off, because this gptme has no {name}")
    _originals.setdefault(name, getattr(module, name))
    setattr(module, name, ours)


plugin = GptmePlugin(name="safeexec", init=_take_over, register_hooks=_register)

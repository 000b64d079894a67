"""For each harness: where its settings are, and what must be in them."""

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from safeexec.harnesses.setup import stubs
from safeexec.harnesses.setup.wishes import Wish, parse, value_at
from safeexec.system import caller, paths
from safeexec.system.run import find_programs
from safeexec.worktree.repository import find_repository

_HOOK_SECONDS = 60
_WEEK = 7 * 86400


@dataclass
class Route:
    """`folder` is the harness's own, in the user's home. `shell` is the stub that runs its lines, if one can.

    `layers` are all the settings files that apply here, weakest first. `reminder` is a step left to the user.
    """

    name: str
    title: str
    folder: Path
    shell: str = ""
    settings: dict[Path, list[Wish]] = field(default_factory=dict)
    plugins: dict[Path, str] = field(default_factory=dict)
    layers: list[Path] = field(default_factory=list)
    for_project: bool = False
    has_sandbox: bool = False
    reminder: str = ""

    @property
    def is_found(self) -> bool:
        return self.folder.is_dir() or bool(find_programs(self.name))

    def in_force(self, *place: str) -> tuple[Any, Path | None]:
        """A setting, and the file that decides it."""
        found = [(value_at(settings_in(path), place), path) for path in reversed(self.layers)]
        return next(((value, path) for value, path in found if value is not None), (None, None))


def settings_in(path: Path) -> Any:
    try:
        return parse(str(path), path.read_text("utf-8")).data
    except (OSError, ValueError):
        return {}


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or f"{paths.user_home()}/{default}").expanduser().absolute()


def _hook(name: str, event: str, matcher: str = "", **options: Any) -> Wish:
    handler = {"type": "command", "command": stubs.hook_command(name), "timeout": _HOOK_SECONDS} | options
    return Wish(("hooks", event), ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}, listed=True)


def _claude(here: Path, project: bool) -> Route:
    route = Route("claude", "Claude Code", _folder("CLAUDE_CONFIG_DIR", ".claude"), stubs.shell("claude"))
    # The paths are this machine's, so a project gets them in the file that is not shared.
    route.layers = [
        route.folder / "settings.json",
        here / ".claude/settings.json",
        here / ".claude/settings.local.json",
    ]
    route.has_sandbox = route.in_force("sandbox", "enabled")[0] is True
    tools = "Bash|Write|Edit|MultiEdit|NotebookEdit"
    stop = _hook("claude", "Stop")
    waiting = {"command": f"{stubs.hook_command('claude')} --wait", "asyncRewake": True, "timeout": _WEEK}
    stop.value["hooks"].append({"type": "command"} | waiting)
    route.settings[route.layers[-1 if project else 0]] = [
        Wish(("env", "CLAUDE_CODE_SHELL"), route.shell),
        _hook("claude", "PreToolUse", tools),
        _hook("claude", "PostToolUse", f"{tools}|Agent|Task"),
        _hook("claude", "PostToolUseFailure", tools),
        _hook("claude", "SubagentStop"),
        stop,
        _hook("claude", "SessionEnd"),
        Wish(("sandbox", "filesystem", "allowWrite"), paths.state_home(), listed=True, opens_sandbox=True),
    ]
    return route


def _codex(here: Path, project: bool) -> Route:
    route = Route("codex", "Codex", _folder("CODEX_HOME", ".codex"))
    route.layers = [route.folder / "config.toml", here / ".codex/config.toml"]
    route.has_sandbox = route.in_force("sandbox_mode")[0] != "danger-full-access"
    route.reminder = "Codex skips a hook that you have not trusted, and says nothing. Start it, and run /hooks."
    route.reminder += "\nIt reads a project's settings only once you have trusted the project." * project
    folder = here / ".codex" if project else route.folder
    route.settings[folder / "hooks.json"] = [
        _hook("codex", "PreToolUse", "Bash|apply_patch"),
        _hook("codex", "PostToolUse", "Bash|apply_patch"),
        _hook("codex", "SubagentStop"),
        _hook("codex", "Stop"),
        _hook("codex", "SessionEnd", timeout=3),
    ]
    route.settings[folder / "config.toml"] = [
        Wish(("shell_environment_policy", "set", "BASH_ENV"), stubs.bash_env("codex")),
        # In the sandbox, a first-level bash takes itself for a remote shell, and reads ~/.bashrc instead of BASH_ENV.
        Wish(("shell_environment_policy", "set", "SHLVL"), "1"),
        Wish(("sandbox_workspace_write", "writable_roots"), paths.state_home(), listed=True, opens_sandbox=True),
    ]
    return route


def _opencode(here: Path, project: bool) -> Route:
    route = Route("opencode", "OpenCode", _folder("XDG_CONFIG_HOME", ".config") / "opencode", stubs.shell("opencode"))
    route.layers = [folder / f"opencode.{kind}" for folder in (route.folder, here) for kind in ("json", "jsonc")]
    plain, commented = route.layers[2:] if project else route.layers[:2]
    route.settings[commented if commented.exists() else plain] = [Wish(("shell",), route.shell)]
    folder = here / ".opencode" if project else route.folder
    route.plugins[folder / "plugins/safeexec.js"] = stubs.plugin("opencode", "opencode.js")
    return route


def _pi(here: Path, project: bool) -> Route:
    route = Route("pi", "pi", _folder("PI_CODING_AGENT_DIR", ".pi/agent"), stubs.shell("pi"))
    route.layers = [route.folder / "settings.json", here / ".pi/settings.json"]
    folder = here / ".pi" if project else route.folder
    route.settings[folder / "settings.json"] = [Wish(("shellPath",), route.shell)]
    route.plugins[folder / "extensions/safeexec.ts"] = stubs.plugin("pi", "pi.js")
    route.reminder = "pi reads a project's settings only once you have trusted the project." * project
    return route


def _omp(here: Path, project: bool) -> Route:
    default = f"{os.environ.get('PI_CONFIG_DIR') or '.omp'}/agent"
    route = Route("omp", "oh-my-pi", _folder("PI_CODING_AGENT_DIR", default))
    folder = here / ".omp" if project else route.folder
    route.plugins[folder / "extensions/safeexec-omp.ts"] = stubs.plugin("omp", "pi.js")
    return route


def _gemini(here: Path, project: bool) -> Route:
    route = Route("gemini", "Gemini CLI", _folder("GEMINI_CLI_HOME", "") / ".gemini")
    route.layers = [route.folder / "settings.json", here / ".gemini/settings.json"]
    tools, milliseconds = "run_shell_command|write_file|replace", 1000 * _HOOK_SECONDS
    route.settings[route.layers[project]] = [
        _hook("gemini", "BeforeTool", tools, timeout=milliseconds),
        _hook("gemini", "AfterTool", tools, timeout=milliseconds),
        _hook("gemini", "AfterAgent", timeout=milliseconds),
        _hook("gemini", "SessionEnd", timeout=milliseconds),
    ]
    route.reminder = "Gemini CLI runs a project's hooks only once you have trusted the folder.\n" * project + (
        "A hook sees only the text of a line. To have steps judged as they run, and creates made once, start it as:\n"
        f"  BASH_ENV={shlex.quote(stubs.bash_env('gemini'))} gemini"
    )
    return route


_MAKERS = {"claude": _claude, "codex": _codex, "opencode": _opencode, "pi": _pi, "omp": _omp, "gemini": _gemini}


def route_of(name: str, project: bool = False) -> Route:
    """The user's, or that of the project here: the repository, or else the working folder."""
    cwd = caller.working_folder() or "/"
    repository = find_repository(cwd)
    return replace(
        _MAKERS[name](Path(repository.top if repository and repository.top else cwd), project), for_project=project
    )

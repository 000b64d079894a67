"""Run a glab command that writes to GitLab."""

import os
import re
from dataclasses import replace

from safeexec.remote.commands import ClientRun, api_write, command_write, public_address
from safeexec.remote.github.failures import sounds_unclear
from safeexec.shell.argv import GH, Options, parse
from safeexec.system.git import Git, inherited_env

_SPEC = "R|repo= hostname= h|help"
_API_SPEC = f"{_SPEC} F|field= f|raw-field= form= H|header= input= X|method= output="
_LOCAL_GROUPS = ("alias", "auth", "completion", "config", "duo", "help", "mcp", "stack")
_READERS = ("list", "ls", "view", "show", "get", "search")
_SERVER_ERROR = re.compile(r"(?:: |HTTP |status:? )(?:5\d\d|408)\b|giving up after")
_RESENDS = (
    "this write may have happened despite the error, and more than once, since glab resends by itself after a "
    "server's error. Check before you repeat it."
)


def run_glab(run: ClientRun, adding: tuple[str, ...], setting: tuple[str, ...]) -> int | None:
    """Run a write, and return its status or minus a signal. Return None for a read.

    `adding` and `setting` are the last words of the commands that write.
    """
    options = parse(_API_SPEC if run.argv[1:2] == ["api"] else _SPEC, run.argv[1:], syntax=GH)
    words = options.operands
    if len(words) < 2 or words[0] in _LOCAL_GROUPS or options.invalid or options.on("help", "dry-run"):
        return None
    if words[0] == "api":
        implied = "POST" if options.has("field", "raw-field", "form", "input") else "GET"
        if (method := options.text("method").upper() or implied) in ("GET", "HEAD", "OPTIONS"):
            return None
        write = api_write(run, options, method, words[1], *_host_and_project(options))
        return run.send(write, _sounds_unclear) if write else None
    length = next((at for at in (2, 3) if "".join(words[at - 1 : at]) in adding + setting), 0)
    if not length or words[1] in _READERS or (words[1] == "note" and "".join(words[2:3]) in _READERS):
        return None
    adds, (host, place) = words[length - 1] in adding, _host_and_project(options)
    write = command_write(run, " ".join(words[:length]), host, place, adds, run.identity() if adds else run.argv)
    look = "view --comments" if words[1] in ("note", "comment") else "list"
    write = replace(write, how_to_look=f"glab {words[0]} {look}")
    return run.send(write, _sounds_unclear, _RESENDS) if adds else run.send(write, _sounds_unclear)


def _sounds_unclear(errors: str) -> bool:
    """Say whether the write may have arrived. glab wraps its errors, and is built on Go's HTTP client as gh is."""
    text = " ".join(errors.split())
    return bool(_SERVER_ERROR.search(text)) or sounds_unclear(text)


def _host_and_project(options: Options) -> tuple[str, str]:
    """Return the host, and the host with the project's path."""
    project = options.text("repo") or Git([], inherited_env(dict(os.environ))).value("remote", "get-url", "origin")
    named = (os.environ.get(name, "") for name in ("GITLAB_HOST", "GITLAB_URI", "GL_HOST"))
    host = public_address(options.text("hostname") or next(filter(None, named), "")).rpartition("://")[2].strip("/")
    project = public_address(project).removesuffix(".git")
    if match := re.fullmatch(r"\w+://([^/]+)/(.*)|[^@/]+@([^:/]+):(.*)", project):
        host, project = options.text("hostname") or match[1] or match[3], match[2] or match[4] or ""
    host = host or "gitlab.com"
    return host, f"{host}/{project}".rstrip("/")

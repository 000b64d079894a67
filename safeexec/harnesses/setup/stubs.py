"""The files that a harness's settings point to. Their paths never change, and they work when safeexec is gone."""

import json
import re
import shlex
from pathlib import Path

from safeexec.system import paths
from safeexec.system.paths import launcher_folder


def shell(name: str) -> str:
    """Claude Code ignores a shell without `bash` in its path."""
    return f"{paths.harness_folder(name)}/safeexec-bash"


def hook(name: str) -> str:
    return f"{paths.harness_folder(name)}/safeexec"


def hook_command(name: str) -> str:
    return shlex.join([hook(name), "hook", name])


def bash_env(name: str) -> str:
    """bash expands the value of BASH_ENV."""
    return re.sub(r"[\\$`]", r"\\\g<0>", f"{paths.harness_folder(name)}/bash-env")


def plugin(name: str, template: str) -> str:
    return _fill(_template("ask.js") + "\n" + _template(template), HOOK=json.dumps(hook(name)), NAME=json.dumps(name))


def files(name: str, users_bash_env: str = "") -> dict[Path, str]:
    chosen_home = paths.state_home() if paths.state_home() != paths.default_state_home() else ""
    words = {"NAME": name, "LAUNCHERS": launcher_folder(), "STATE": chosen_home, "SHELL": shell(name)}
    values = {key: shlex.quote(word) for key, word in (words | {"HOOK": hook(name), "USERS": users_bash_env}).items()}
    texts = {
        hook(name): _template("start.sh") + _template("hook.sh"),
        shell(name): _template("start.sh") + _template("shell.sh"),
    }
    if name in ("codex", "gemini"):
        texts[f"{paths.harness_folder(name)}/bash-env"] = _template(f"{name}.sh")
    return {Path(path): _fill(text, **values) for path, text in texts.items()}


def _template(name: str) -> str:
    return Path(paths.package_file(f"harnesses/templates/{name}")).read_text("utf-8")


def _fill(text: str, **values: str) -> str:
    return re.sub(r"@([A-Z]+)@", lambda found: values[found[1]], text)

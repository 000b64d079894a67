"""gh's own configuration: its aliases, and the hosts that it knows."""

import os
import re
import shlex
from typing import Any

GITHUB = "github.com"
_PLAINLY_QUOTED = re.compile(r"""'[^']*'|"[^"\\]*["]""")


def expand_alias(args: list[str]) -> list[str] | None:
    """None if `args` starts with no alias, or with a shell alias, whose own gh calls come back through the shim."""
    aliases = _read("config.yml").get("aliases")
    if not isinstance(aliases, dict):
        return None
    for name, expansion in aliases.items():
        words = str(name).split()
        if words and args[: len(words)] == words and isinstance(expansion, str) and not expansion.startswith("!"):
            return _substitute(expansion, args[len(words) :])
    return None


def _substitute(expansion: str, args: list[str]) -> list[str] | None:
    """gh puts arguments into the text first, and splits it afterwards."""
    extra = []
    for number, arg in enumerate(args, 1):
        if "$" in expansion:
            expansion = expansion.replace(f"${number}", arg)
        else:
            extra.append(arg)
    # Where gh's splitting and shlex could differ, leave the alias to gh rather than send other words.
    if re.search(r"\$\d", expansion) or re.search(r"\\|(^|\s)#", _PLAINLY_QUOTED.sub("q", expansion)):
        return None
    try:
        return [*shlex.split(expansion), *extra]
    except ValueError:
        return None


def prefers_editor() -> bool:
    return _read("config.yml").get("prefer_editor_prompt") == "enabled"


def default_host() -> str:
    hosts = list(_read("hosts.yml"))
    return normal_host(os.environ.get("GH_HOST") or (str(hosts[0]) if len(hosts) == 1 else GITHUB))


def usable_hosts() -> set[str]:
    """The hosts whose remotes gh considers."""
    if os.environ.get("GH_HOST"):
        return {default_host()}
    return {GITHUB, *(normal_host(str(host)) for host in _read("hosts.yml"))}


def normal_host(host: str) -> str:
    host = host.lower()
    return next((name for name in (GITHUB, "github.localhost") if host.endswith(f".{name}")), host)


def api_root(host: str) -> str:
    if host == "github.localhost":
        return f"http://api.{host}"
    return f"https://api.{host}" if host == GITHUB or host.endswith(".ghe.com") else f"https://{host}/api/v3"


def graphql_url(host: str) -> str:
    return api_root(host).removesuffix("/v3") + "/graphql"


def _read(name: str) -> dict[Any, Any]:
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    try:
        with open(os.path.join(os.environ.get("GH_CONFIG_DIR") or f"{base}/gh", name), "rb") as file:
            text = file.read()
    except OSError:
        return {}

    import yaml

    try:
        # BaseLoader keeps every scalar a string, as gh does: an alias may be called `no`.
        data = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return {}  # gh will say so itself
    return data if isinstance(data, dict) else {}

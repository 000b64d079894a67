"""Read gh's own settings: its aliases, the hosts that it knows, and how it reaches them."""

import os
import re
from typing import Any

from safeexec.errors import SafeexecError
from safeexec.shell.lexer import split_words

GITHUB = "github.com"
_PLAINLY_QUOTED = re.compile(r"""'[^']*'|"[^"\\]*["]""")


class UnreadableSettings(SafeexecError):
    """One of gh's settings files cannot be opened or parsed. gh does not start with such a file."""


def check_settings() -> None:
    """Raise UnreadableSettings unless both of gh's files can be read. A missing file is an empty one."""
    _read("config.yml")
    _read("hosts.yml")


def expand_alias(args: list[str]) -> list[str] | None:
    """Expand the alias that `args` starts with.

    Return None if there is none, or if it is a shell alias, whose own gh calls come back through the shim.
    """
    try:
        aliases = _read("config.yml").get("aliases")
    except UnreadableSettings:
        return None  # gh will say so itself
    if not isinstance(aliases, dict):
        return None
    for name, expansion in aliases.items():
        words = str(name).split()
        if words and args[: len(words)] == words and isinstance(expansion, str) and not expansion.startswith("!"):
            return _substitute(expansion, args[len(words) :])
    return None


def _substitute(expansion: str, args: list[str]) -> list[str] | None:
    """Put the arguments into an alias's text and then split it, in the order that gh does."""
    extra = []
    for number, arg in enumerate(args, 1):
        if "$" in expansion:
            expansion = expansion.replace(f"${number}", arg)
        else:
            extra.append(arg)
    # Where gh's splitting and ours could differ, leave the alias to gh rather than send other words.
    if re.search(r"\$\d", expansion) or re.search(r"\\|(^|\s)#", _PLAINLY_QUOTED.sub("q", expansion)):
        return None
    try:
        return [*split_words(expansion), *extra]
    except ValueError:
        return None


def prefers_editor() -> bool:
    return _read("config.yml").get("prefer_editor_prompt") == "enabled"


def unix_socket() -> str:
    """Return the socket through which gh sends every request, or "". gh ignores one that is set for a single host."""
    return _text(_read("config.yml"), "http_unix_socket")


def api_host(host: str) -> str:
    """Return the host that is set to serve `host`'s API in its place, or ""."""
    return _text(_hosts().get(host), "api_host")


def _text(settings: object, key: str) -> str:
    value = settings.get(key) if isinstance(settings, dict) else None
    return value if isinstance(value, str) else ""


def _hosts() -> dict[str, Any]:
    """Return each host's settings. The earliest versions of gh kept them in config.yml, where gh still looks first."""
    hosts = _read("config.yml").get("hosts")
    return hosts if isinstance(hosts, dict) else _read("hosts.yml")


def default_host() -> str:
    hosts = list(_hosts())
    return normal_host(os.environ.get("GH_HOST") or (hosts[0] if len(hosts) == 1 else GITHUB))


def usable_hosts() -> set[str]:
    """Return the hosts whose remotes gh considers."""
    if os.environ.get("GH_HOST"):
        return {default_host()}
    return {GITHUB, *map(normal_host, _hosts())}


def normal_host(host: str) -> str:
    host = host.lower()
    return next((name for name in (GITHUB, "github.localhost") if host.endswith(f".{name}")), host)


def api_root(host: str, served_by: str = "") -> str:
    """Return the base URL of a host's REST API. `served_by` is an `api_host`, which changes only the host's name."""
    if host == "github.localhost":
        return f"http://{served_by or f'api.{host}'}"
    if host == GITHUB or host.endswith(".ghe.com"):
        return f"https://{served_by or f'api.{host}'}"
    return f"https://{served_by or host}/api/v3"


def graphql_url(host: str, served_by: str = "") -> str:
    return api_root(host, served_by).removesuffix("/v3") + "/graphql"


def _read(name: str) -> dict[str, Any]:
    """Return the settings in one of gh's files, or raise UnreadableSettings."""
    base = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    path = os.path.join(os.environ.get("GH_CONFIG_DIR") or f"{base}/gh", name)
    problem = f"cannot read gh's settings in {path}"
    try:
        with open(path, "rb") as file:
            text = file.read()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise UnreadableSettings(f"{problem}: {error.strerror}") from None

    import yaml

    try:
        # gh's parser is a port of libyaml, and accepts tabs where PyYAML's own does not.
        document = next(yaml.compose_all(text, yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader), None)
        settings = _plain(document) if document else ""
    except (yaml.YAMLError, RecursionError) as error:
        # The parser's own message can quote a line that holds a token.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise UnreadableSettings(f"{problem}: it is not valid YAML{where}") from None
    if settings and not isinstance(settings, dict):
        raise UnreadableSettings(f"{problem}: it does not hold `name: value` pairs")
    return settings or {}


def _plain(node: Any) -> Any:
    """Convert a YAML node as gh does. Every scalar is a string, even `no`, and the first of two equal keys wins."""
    if node.id != "mapping":
        return node.value
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        if key.id == "scalar":
            mapping.setdefault(key.value, _plain(value))
    return mapping

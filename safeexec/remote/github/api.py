"""Work out the request that a call of `gh api` would make."""

import json
import os
import re
from urllib.parse import urlsplit

from safeexec.remote.github import config
from safeexec.remote.github.call import Call
from safeexec.remote.github.inputs import NotACreate, read_input
from safeexec.remote.github.objects import Json
from safeexec.remote.github.repository import GitHubRepository, repository_named
from safeexec.remote.sending import SendProcess
from safeexec.shell.argv import Option

_CREATES = r"issues|pulls|releases|issues/N/comments|pulls/N/(?:reviews|comments|comments/N/replies)"
_ENDPOINT = re.compile(rf"repos/([^/]+)/([^/]+)/({_CREATES})/?".replace("N", r"\d{1,18}"), re.ASCII)
_PLACEHOLDER = re.compile(r":(owner|repo|branch)\b|\{(owner|repo|branch)\}")
_LITERALS = {"true": True, "false": False, "null": None}


def read_endpoint(call: Call) -> tuple[GitHubRepository, list[str]]:
    """Return the repository that a POST goes to, and the parts of the path below it, or else `["graphql"]`."""
    host = config.normal_host(call.options.text("hostname") or config.default_host())
    path = call.operands[0].partition("?")[0]
    if "://" in path:
        host = config.normal_host(urlsplit(path).netloc).removeprefix("api.")
        path = "graphql" if path == config.graphql_url(host) else path.removeprefix(config.api_root(host))
    # With a token of its own, the object would not look like ours.
    has_token = any(header.text.lower().startswith("authorization") for header in call.options.all("header"))
    if call.method != "POST" or has_token:
        raise NotACreate
    if path.removeprefix("/") == "graphql":
        return GitHubRepository(host), ["graphql"]
    if match := _ENDPOINT.fullmatch(path.removeprefix("/")):
        owner, _, name = _filled(call, f"{match[1]}/{match[2]}").partition("/")
        if repository := repository_named(host, owner, name):
            return repository, match[3].split("/")
    raise NotACreate


def graphql_request(call: Call, payload: Json) -> Json:
    """Return the body of a GraphQL request. gh takes each field but the query for a variable, or a part of one."""
    if call.options.text("input"):
        return payload
    variables: Json = {}
    for key, value in payload.items():
        if match := re.fullmatch(r"(\w+)\[(\w+)\]", key):
            whole = variables.get(match[1])
            variables[match[1]] = (whole if isinstance(whole, dict) else {}) | {match[2]: value[-1]}
        else:
            variables[key] = value
    return {"query": payload.get("query"), "variables": variables}


def read_payload(call: Call) -> Json:
    """Return the request's body, from `--input` or from the fields."""
    if call.options.text("input"):
        try:
            payload = json.loads(read_input(call, call.options.all("input")[-1]))
        except (ValueError, RecursionError):
            raise NotACreate from None
        if not isinstance(payload, dict):
            raise NotACreate
        return payload
    fields: Json = {}
    for value in [*call.options.all("raw-field"), *call.options.all("field")]:
        key, _, text = value.text.partition("=")
        given = _typed(call, value, text) if value.name == "field" else text
        if "[" in key:  # an array, or a part of a nested value
            fields[key.removesuffix("[]")] = [*as_list(fields.get(key.removesuffix("[]"))), given]
        else:
            fields[key] = given
    return fields


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _typed(call: Call, value: Option, text: str) -> object:
    if text.startswith("@"):
        return read_input(call, value, skip=len(value.text) - len(text) + 1)
    if re.fullmatch(r"[+-]?\d{1,18}", text, re.ASCII):
        return int(text)
    return _LITERALS[text] if text in _LITERALS else _filled(call, text)


def _filled(call: Call, text: str) -> str:
    """Fill in `{owner}`, `{repo}` and `{branch}` by asking gh, since its versions use different remotes.

    It names the filled URL when it rejects a scheme that it does not know, which it does before any connection.
    """
    if not _PLACEHOLDER.search(text):
        return text
    names = sorted({old or new for old, new in _PLACEHOLDER.findall(text)})
    asked = "none://none?" + ":::".join(f"{{{name}}}" for name in names)
    errors = SendProcess([call.program, "api", asked]).finish(10).err
    answer = re.search(r'"none://none\?(\S+)": unsupported protocol', os.fsdecode(errors))
    if not answer:
        raise NotACreate
    values = dict(zip(names, answer[1].split(":::"), strict=True))
    return _PLACEHOLDER.sub(lambda match: values[match[1] or match[2]], text)

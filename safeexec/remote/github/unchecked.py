"""Describe a write of gh's that nothing can check, for the ledger."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from safeexec.remote.commands import ClientRun, api_write, command_write, public_address
from safeexec.remote.github import config
from safeexec.remote.github.call import Call
from safeexec.remote.github.repository import choose_repository, parse_repository
from safeexec.remote.github.verbs import ADDING_COMMANDS, NESTED_COMMANDS, SETTING_COMMANDS
from safeexec.remote.writes import Write

# These belong to an account, and not to a repository.
_OF_AN_ACCOUNT = ("gist", "project", "ssh-key", "gpg-key")
_CAN_ADD_A_COMMENT = ("issue close", "issue reopen", "pr close", "pr reopen")
_LOOK_WITH = {
    "workflow": "gh run list",
    "run": "gh run list",
    "pr": "gh pr list --state all",
    "issue": "gh issue list --state all",
}


def describe_write(call: Call, run: ClientRun) -> Write | None:
    """Return the write that a call makes, or None if it turns out only to read."""
    if call.verb == "api":
        host = api_host(call)
        endpoint = call.operands[0]
        repository = choose_repository(call) if "{" in endpoint or "/:" in endpoint else None
        return api_write(run, call.options, call.method, endpoint, host, repository.place if repository else host)
    group, verb = call.verb.split()[0], call.verb
    if verb in NESTED_COMMANDS:
        verb += f" {call.operands[0]}"
    if group == "repo" and call.operands and verb in ("repo create", "repo delete", "repo sync", "repo fork"):
        repository = parse_repository(public_address(call.operands[0]))
    else:
        repository = None if group in _OF_AN_ACCOUNT else choose_repository(call)
    host = repository.host if repository else config.default_host()
    adds = verb in ADDING_COMMANDS or verb.endswith((" add", " create", " new"))
    adds = adds or (call.is_checkable and verb not in SETTING_COMMANDS)
    adds = adds or (verb in _CAN_ADD_A_COMMENT and call.options.has("c", "comment"))
    reads_stdin = (verb == "workflow run" and call.options.on("json")) or (
        verb == "gist create" and not _has_file(call)
    )
    identity = run.identity(reads_stdin) if adds else sorted(run.argv)
    write = command_write(run, verb, host, repository.place if repository else host, adds, identity)
    where = f" -R {repository.place}" if repository and group != "repo" else ""
    if " ".join(verb.split()[1:]) in ("comment", "review", "close", "reopen") and call.operands:
        return replace(write, how_to_look=f"gh {group} view {public_address(call.operands[0])} --comments{where}")
    return replace(write, how_to_look=_LOOK_WITH.get(group, f"gh {verb.rpartition(' ')[0]} list") + where)


def api_host(call: Call) -> str:
    """Return the host that a call of `gh api` goes to."""
    with suppress(ValueError):
        if "://" in call.operands[0]:
            return config.normal_host(urlsplit(public_address(call.operands[0])).netloc)
    return config.normal_host(call.options.text("hostname") or config.default_host())


def _has_file(call: Call) -> bool:
    return any(word != "-" for word in call.operands)

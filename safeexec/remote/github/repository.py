"""Choose the repository and branch as gh does, without a request."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from safeexec.remote.github import config
from safeexec.remote.github.call import Call
from safeexec.system.git import Git, inherited_env
from safeexec.system.run import Captured, find_programs

_PREFERRED_REMOTES = ("upstream", "github", "origin")
_NAME = re.compile(r"[\w.-]+", re.ASCII)


@dataclass(frozen=True)
class GitHubRepository:
    """A repository's host, owner and name, in lower case, since GitHub ignores case in all three.

    With a host alone, it stands for a repository that a GraphQL request does not name.
    """

    host: str
    owner: str = ""
    name: str = ""

    @property
    def place(self) -> str:
        return f"{self.host}/{self}" if self.name else self.host

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}" if self.name else self.host


def repository_named(host: str, owner: str, name: str) -> GitHubRepository | None:
    if not (host and _NAME.fullmatch(owner) and _NAME.fullmatch(name)) or "@" in host:
        return None
    return GitHubRepository(config.normal_host(host), owner.lower(), name.lower())


def parse_repository(text: str, default_host: str = "") -> GitHubRepository | None:
    """Parse `[HOST/]OWNER/REPO` or a git URL."""
    if "://" in text or text.startswith("git@"):
        return _from_url(text)
    match text.split("/"):
        case [owner, name]:
            return repository_named(default_host or config.default_host(), owner, name)
        case [host, owner, name]:
            return repository_named(host, owner, name)
    return None


def choose_repository(call: Call) -> GitHubRepository | None:
    """Return the repository that gh would use, or None where it would fail or ask."""
    if chosen := call.options.text("repo") or os.environ.get("GH_REPO"):
        return parse_repository(chosen)
    candidates = remotes()
    for remote, repository in candidates.items():
        if resolved := _git().value("config", f"remote.{remote}.gh-resolved"):
            return repository if resolved == "base" else parse_repository(resolved, repository.host)
    if call.at_terminal and len(set(candidates.values())) > 1:
        return None
    return next(iter(candidates.values()), None)


def remotes() -> dict[str, GitHubRepository]:
    """Return the remotes that gh considers, the one that it prefers first."""
    hosts, found = config.usable_hosts(), dict[str, GitHubRepository]()
    for row in _git().value("remote", "-v").splitlines():
        remote, url, *_ = row.split()
        if remote not in found and (repository := _from_url(url)) and repository.host in hosts:
            found[remote] = repository
    order = [*(name for name in _PREFERRED_REMOTES if name in found), *found]
    return {name: found[name] for name in order}


def _from_url(url: str) -> GitHubRepository | None:
    try:
        parts = urlsplit(url if "://" in url else "ssh://" + url.replace(":", "/", 1))
    except ValueError:
        return None
    host = parts.hostname or ""
    if "ssh" in parts.scheme and host and config.normal_host(host) not in config.usable_hosts():
        host = _ssh_host(host)
    match parts.path.strip("/").split("/"):
        case [owner, name]:
            return repository_named(host, owner, name.removesuffix(".git"))
    return None


def _ssh_host(alias: str) -> str:
    """Resolve an ssh alias to a host name. `ssh -G` only reads ssh's configuration."""
    for ssh in find_programs("ssh")[:1]:
        settings = Captured([ssh, "-G", "--", alias], dict(os.environ)).finish(timeout=5).text
        if match := re.search(r"^hostname (\S+)", settings, re.MULTILINE):
            return match[1]
    return alias


@dataclass(frozen=True)
class CurrentBranch:
    """The current branch, and where it goes. `merge` is the ref that it tracks on `remote`."""

    name: str
    remote: str
    push_remote: str
    merge: str
    merge_base: str

    @property
    def tracked_name(self) -> str:
        return self.merge.removeprefix("refs/heads/") if self.merge.startswith("refs/heads/") else ""


def current_branch() -> CurrentBranch | None:
    git = _git()
    name = git.value("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")
    if not name:
        return None
    rows = git.value("config", "-z", "--get-regexp", r"^(branch\.|remote\.pushdefault)").split("\0")
    settings = {key: value for key, _, value in (row.partition("\n") for row in rows)}
    remote, push_remote, merge, merge_base = (
        settings.get(f"branch.{name}.{key}", "") for key in ("remote", "pushremote", "merge", "gh-merge-base")
    )
    return CurrentBranch(name, remote, push_remote or settings.get("remote.pushdefault", ""), merge, merge_base)


def pushed_names(branch: CurrentBranch) -> list[str]:
    """Return the names under which a remote is known to have the current commit as this branch."""
    refs = _git().value("for-each-ref", "--points-at=HEAD", "--format=%(refname:lstrip=3)", "refs/remotes").split()
    return [name for name in dict.fromkeys([branch.name, branch.tracked_name]) if name in refs]


def owner_of(remote: str) -> str:
    """Return the owner of a branch's remote, which may be a name or a URL."""
    repository = _from_url(remote) if ":" in remote else remotes().get(remote)
    return repository.owner if repository else ""


def _git() -> Git:
    return Git([], inherited_env(dict(os.environ)))

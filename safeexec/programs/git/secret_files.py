"""Find the files, secret by their names, that `git add` or `git commit` would put into history for the first time."""

from safeexec import wording
from safeexec.programs.affected_changes import STAGE, AffectedChanges, not_named
from safeexec.programs.base import COMMIT_SECRET, Risk
from safeexec.programs.git import index
from safeexec.programs.git.argv import GitCall
from safeexec.worktree.files import read_content
from safeexec.worktree.gitignore import glob_matches

_KEY_FILES = ("*.pem", "*.key")
SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".netrc", ".pgpass", ".pypirc", ".git-credentials", "credentials.json"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_*_sk", "*.p12", "*.pfx", "*.ppk", *_KEY_FILES),
)
_EXAMPLE_WORDS = frozenset(("example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"))
_MOST_KEY_BYTES, _MOST_SHOWN = 1_000_000, 10


def has_secret_name(name: str) -> bool:
    """Say whether a path's last part is that of a file for secrets, and not of an example of one."""
    base = name.rpartition("/")[2].lower()
    words = base.replace("-", ".").replace("_", ".").split(".")
    return any(glob_matches(glob, base) for glob in SECRET_NAMES) and _EXAMPLE_WORDS.isdisjoint(words)


def _is_public_key(path: str) -> bool:
    """Say whether a file holds only certificates or public keys, which share their suffixes with private ones."""
    data = (read_content(path, _MOST_KEY_BYTES) or b"") if path.endswith((".pem", ".key")) else b""
    return b"PRIVATE KEY" not in data and (b"BEGIN CERTIFICATE" in data or b"PUBLIC KEY" in data)


def add(call: GitCall) -> list[Risk]:
    return _risks(call, index.add(call))


def commit(call: GitCall) -> list[Risk]:
    # A merge commits what another branch has committed already.
    return [] if call.worktree.has("MERGE_HEAD", "CHERRY_PICK_HEAD", "SQUASH_MSG") else _risks(call, index.commit(call))


def _risks(call: GitCall, takings: list[AffectedChanges]) -> list[Risk]:
    repository, risks = call.worktree, []
    for taking in takings:
        names = [part.name for part in taking.parts if has_secret_name(part.name)]
        names = [name for name in not_named(call.step, taking, names) if _is_new_secret(call, name)]
        if not names:
            continue
        rows = [f"  {wording.printable(name)}" for name in names[:_MOST_SHOWN]]
        opening = f"It would {taking.act} {wording.count(len(names), 'new file')} that may hold secrets:"
        exclude = [f":(top,exclude,literal){name}" for name in names]
        paths = [repository.path(name) for name in names]
        if taking.act == STAGE:
            leave_out = ("To stage the rest", [*call.step.argv, *exclude])
        else:
            leave_out = ("To unstage them, after which this runs", ["git", "rm", "-q", "--cached", "--", *paths])
        advice = [leave_out, ("Only if the person asked you to commit them", ["git", "add", "--", *paths])]
        risks.append(Risk(COMMIT_SECRET, repository, listed=names, reason="\n".join([opening, *rows]), advice=advice))
    return risks


def _is_new_secret(call: GitCall, name: str) -> bool:
    anywhere = ("rev-list", "-1", "--branches", "--remotes", "--", f":(top,literal){name}")
    committed = call.git.resolve(f"HEAD:{name}") or call.git.value(*anywhere)
    return not committed and not _is_public_key(call.worktree.path(name))

"""Say where each piece of state lives. Nothing else builds such a path. On the start-up path."""

import os
import sys

from safeexec.errors import StateError
from safeexec.startup import short_digest

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
FLEET_VARIABLE = "SAFEEXEC_DATABASE_URL"
_pinned: dict[str, str] = {}


def pin(state: str, config: str) -> None:
    """Fix both homes at absolute paths. A shim does this, so that a variable set within the line cannot move them."""
    _pinned.update(state=state, config=config)


def user_home() -> str:
    return os.path.expanduser("~")


def _xdg(variable: str, default: str) -> str:
    return _under(os.environ.get(variable, ""), user_home(), default)


def _under(chosen: str, home: str, default: str) -> str:
    return os.path.join(chosen if os.path.isabs(chosen) else os.path.join(home, default), "safeexec")


def homes_in(env: dict[str, str]) -> tuple[str, str]:
    """Return the state home and the config home of a process with that environment."""
    home = env.get("HOME") or user_home()
    state = env.get("SAFEEXEC_HOME") or _under(env.get("XDG_STATE_HOME", ""), home, ".local/state")
    return state, _under(env.get("XDG_CONFIG_HOME", ""), home, ".config")


def state_home() -> str:
    if pinned := _pinned.get("state"):
        return pinned
    chosen = os.environ.get("SAFEEXEC_HOME") or _xdg("XDG_STATE_HOME", ".local/state")
    return os.path.abspath(os.path.expanduser(chosen))


def config_home() -> str:
    return _pinned.get("config") or _xdg("XDG_CONFIG_HOME", ".config")


def database() -> str:
    return f"{state_home()}/safeexec.db"


def fleet_url() -> str:
    """Return the URL of the PostgreSQL database that this machine shares with others, or "". It may hold a password."""
    return os.environ.get(FLEET_VARIABLE, "").strip()


def store() -> str:
    return f"{state_home()}/snapshots"


def held_files() -> str:
    """Return the folder of links to files that are too large to copy, with a folder for each line."""
    return f"{state_home()}/held"


def handoffs() -> str:
    """Return the folder that holds the contents of the files in hand-offs."""
    return f"{state_home()}/handoffs"


def locks() -> str:
    return f"{state_home()}/locks"


def hook_files() -> str:
    return f"{state_home()}/hooks"


def step_mailboxes() -> str:
    return f"{state_home()}/steps"


def concurrency_marker() -> str:
    """Return the path of a file that exists while lines run side by side. Running lines of older releases read it."""
    return f"{locks()}/crowd"


def shared_marker(place: str) -> str:
    """Return the file that exists while several sessions may be live in a worktree or repository. Shims read it."""
    return f"{state_home()}/shared/{_name_for(place)}"


def job_outputs() -> str:
    return f"{state_home()}/jobs"


def job_output(job_id: str) -> str:
    return f"{job_outputs()}/{job_id}.log"


def cache() -> str:
    """Return the folder for what can be made again: compiled policy, private copies of indexes, scratch files."""
    return f"{state_home()}/cache"


def empty_repository() -> str:
    return f"{cache()}/empty.git"


def shims() -> str:
    return f"{state_home()}/shims"


def spare_shims() -> list[str]:
    """Return the folders where shims may go when the state home cannot be written."""
    folders = (os.environ.get("TMPDIR") or "/tmp", "/tmp", "/dev/shm")
    return [f"{folder}/safeexec-{os.getuid()}" for folder in folders]


def default_state_home() -> str:
    return f"{user_home()}/.local/state/safeexec"


def harness_folder(name: str) -> str:
    """Return the folder of what `safeexec setup` leaves for a harness to call. It outlives the state and package."""
    return f"{config_home()}/harnesses/{name}"


def state_home_links() -> str:
    """Return the folder of links by which `doctor` finds a repository's other state homes.

    It is not in TMPDIR, which differs from harness to harness.
    """
    return f"/tmp/safeexec-homes-{os.getuid()}"


def state_home_link(repository: str, home: str) -> str:
    """Return the link for a repository and a state home. With a `home` of "", return the prefix of all its links."""
    return f"{state_home_links()}/{_name_for(repository)}-{home and _name_for(home)}"


def fault_log() -> str:
    return f"{state_home()}/faults.log"


def package_file(name: str) -> str:
    return f"{_PACKAGE}/{name}"


def launcher_folder() -> str:
    """Return the folder where the installer put `safeexec` and `safeexec-python`."""
    if os.path.basename(sys.argv[0]) == "safeexec-python":
        return os.path.dirname(sys.argv[0])
    import sysconfig

    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", f"{os.name}_user")]
    return next((folder for folder in folders if os.path.exists(f"{folder}/safeexec-python")), folders[0])


def shipped_policies() -> str:
    """Return the folder of shipped policies: inside the package in a wheel, and beside it in a checkout."""
    inside = package_file("policies")
    return inside if os.path.isdir(inside) else f"{os.path.dirname(_PACKAGE)}/policies"


def user_policy() -> str:
    return f"{config_home()}/policy.toml"


def repository_policy(worktree: str) -> str:
    return f"{worktree}/.safeexec.toml"


def trusted_policies() -> str:
    return f"{config_home()}/trusted"


def trusted_policy(repository: str) -> str:
    return f"{trusted_policies()}/{_name_for(os.path.realpath(repository))}.toml"


def last_good_policy(path: str) -> str:
    return f"{state_home()}/last-good-policies/{_name_for(path)}.toml"


def compiled_policy(files: str) -> str:
    """Return the cache file of a policy. `files` names those that it is made from, besides the shipped ones."""
    return f"{cache()}/policy-{_name_for(files)}" if files else f"{cache()}/policy"


def installed_programs(search: str) -> str:
    """Return the cache file of a search for programs. `search` says which were looked for, and where."""
    return f"{cache()}/programs-{_name_for(search)}"


def _name_for(text: str) -> str:
    return short_digest(os.fsencode(text))


def make_folder(path: str) -> str:
    """Create a private folder and its parents."""
    if not os.path.isdir(path):
        try:
            if f"{path}/".startswith(state_home() + "/") and not os.path.isdir(state_home()):
                os.makedirs(state_home(), 0o700, exist_ok=True)
                # Within a worktree, `git add -A` would commit the snapshots and `git clean -d` remove them.
                write_atomically(f"{state_home()}/.gitignore", b"*\n")
            os.makedirs(path, 0o700, exist_ok=True)
        except OSError as error:
            raise StateError(f"cannot create {path}: {error.strerror}") from error
    return path


def is_private(folder: str) -> bool:
    """Say whether only this user can write to a folder. In a place such as /tmp, another may have made it first."""
    try:
        info = os.lstat(folder)
    except OSError:
        return False
    return info.st_uid == os.geteuid() and not info.st_mode & 0o022


def write_atomically(path: str, data: bytes, mode: int = 0o600) -> None:
    """Write a file so that readers see the old one or the whole new one, even if this process is killed."""
    aside = f"{os.path.dirname(path)}/.safeexec-tmp-{os.urandom(6).hex()}"
    try:
        with open(aside, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            os.fchmod(file.fileno(), mode)
        os.replace(aside, path)
    except BaseException:
        if os.path.lexists(aside):
            os.unlink(aside)
        raise


def names_in(folder: str) -> list[str]:
    """Return the names in a folder. One that cannot be read has none."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def remove_file(path: str) -> None:
    """Remove a file that may be gone already, and that does no harm if it stays."""
    try:
        os.unlink(path)
    except OSError:
        pass


def note_home(repository: str) -> None:
    """Leave a link from a repository to this state home, unless it is the default one, which anyone can find."""
    if not repository or state_home() == default_state_home():
        return
    link = state_home_link(repository, state_home())
    try:
        if not os.path.islink(link):
            make_folder(state_home_links())
            if is_private(state_home_links()):
                os.symlink(state_home(), link)
            for stale in (other for other in _links() if not os.path.exists(other)):
                os.unlink(stale)
    except (OSError, StateError):
        pass  # Only `doctor` needs the link.


def possible_homes(repository: str) -> set[str]:
    """Return the state homes that a repository's lines may have used."""
    start = state_home_link(repository, "")
    return set(map(os.path.realpath, [default_state_home(), *(one for one in _links() if one.startswith(start))]))


def _links() -> list[str]:
    folder = state_home_links()
    return [f"{folder}/{name}" for name in os.listdir(folder)] if is_private(folder) else []

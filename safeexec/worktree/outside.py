"""Tell the places outside repositories apart, and list the files there that are worth saving."""

import os

from safeexec.system.paths import state_home
from safeexec.worktree.disposable import Disposable, is_cache_folder
from safeexec.worktree.files import is_within, parents, real_path
from safeexec.worktree.repository import is_git_dir

_SYSTEM_FOLDERS = """
/bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /opt /proc /root /run /sbin /srv /sys /tmp /usr /var
/usr/bin /usr/include /usr/lib /usr/lib64 /usr/libexec /usr/local /usr/sbin /usr/share /var/lib /var/log /var/tmp
/Applications /Library /System /Users /Volumes /private /private/etc /private/tmp /private/var /opt/homebrew
""".split()  # noqa: SIM905
# Nobody's work is in these: the kernel, a package manager or a service writes them.
_INSTALLED = """
/bin /boot /dev /lib /lib32 /lib64 /proc /run /sbin /sys /nix /snap /usr/bin /usr/include /usr/lib /usr/lib64
/usr/libexec /usr/sbin /usr/share /usr/local/bin /usr/local/include /usr/local/lib /usr/local/share /usr/local/Cellar
/var/log /Applications /Library /System /opt/homebrew
""".split()  # noqa: SIM905
_CACHES_IN_HOME = """
.cache .npm .pnpm-store .yarn/berry/cache .bun/install/cache .cargo/registry .cargo/git .m2/repository .gradle/caches
.ivy2/cache .nuget/packages go/pkg/mod .local/share/pnpm/store Library/Caches Library/Developer/Xcode/DerivedData
""".split()  # noqa: SIM905
_SYSTEM_CACHES = ("/var/cache", "/var/lib/apt/lists", "/dev/shm")
_CREDENTIALS_IN_HOME = """
.ssh .gnupg .aws .azure .kube .docker/config.json .netrc .git-credentials .npmrc .pypirc .pgpass .my.cnf .vault-token
.password-store .config/gh .config/gcloud .config/glab-cli .config/op .config/sops .cargo/credentials.toml
.gem/credentials .terraform.d .local/share/keyrings Library/Keychains
""".split()  # noqa: SIM905
_MOST_FOLDERS = 20
_CREDENTIAL_ENDINGS = (".pem", ".key", ".p12", ".pfx", "credentials.json", "/auth.json", "/id_rsa", "/id_ed25519")


class Outside:
    """The kinds of place on a machine whose user has this real `home`, and these variables."""

    def __init__(self, home: str, env: "os._Environ[str] | dict[str, str]") -> None:
        self.home, self.state = home, real_path(state_home())
        self._system = {"/", *_SYSTEM_FOLDERS, *map(os.path.realpath, _SYSTEM_FOLDERS)}
        caches = [*_SYSTEM_CACHES, *(f"{home}/{name}" for name in _CACHES_IN_HOME)]
        # Only a folder that is plainly a cache: a variable must not be a way round the guard.
        if "cache" in os.path.basename(chosen := env.get("XDG_CACHE_HOME", "").rstrip("/")).lower():
            caches.append(chosen)
        self._caches = {os.path.realpath(cache) for cache in caches if os.path.exists(cache)}
        self._credentials = {f"{home}/{name}" for name in _CREDENTIALS_IN_HOME}
        self._generated: dict[str, bool] = {}

    def is_vast(self, path: str) -> bool:
        """Say whether a path is the root, a system folder, the home or a folder above it."""
        return path in self._system or is_within(self.home, path)

    def is_cache(self, path: str) -> bool:
        above = [folder for folder in parents(path) if not is_within(self.home, folder)]
        return not self._caches.isdisjoint([path, *parents(path)]) or any(map(self._is_generated, above))

    def _is_generated(self, folder: str) -> bool:
        if folder not in self._generated:
            self._generated[folder] = is_cache_folder(folder)
        return self._generated[folder]

    def is_credential(self, path: str) -> bool:
        return path.endswith(_CREDENTIAL_ENDINGS) or not self._credentials.isdisjoint([path, *parents(path)])

    def may_hold_work(self, path: str) -> bool:
        """Say whether a path is in no cache, no installed software, no git directory and not in safeexec's state."""
        is_installed = not is_within(path, self.home) and any(is_within(path, folder) for folder in _INSTALLED)
        return not (is_installed or is_within(path, self.state) or "/.git/" in f"{path}/" or self.is_cache(path))


class OutsideWalk:
    """Lists the `files` under folders, shallowest first, until it has looked at `most` entries in all.

    It leaves out what is disposable, and notes the `repositories` that it meets and the folders that it `cut` short.
    """

    def __init__(self, outside: Outside, disposable: list[str], most: float) -> None:
        self._outside, self._left = outside, int(most)
        self.disposable = Disposable("/", disposable)
        self.files: dict[str, None] = {}
        self.repositories: list[str] = []
        self.cut: dict[str, None] = {}
        self._seen: set[str] = set()

    def add(self, folders: list[str], with_credentials: bool = False) -> None:
        queue = [(folder, folder) for folder in folders]
        for done, (folder, start) in enumerate(queue):
            if folder in self._seen or self._is_left_out(folder, True, with_credentials):
                continue
            self._seen.add(folder)
            if folder != self._outside.home and (os.path.lexists(f"{folder}/.git") or is_git_dir(folder)):
                self.repositories.append(folder)
                continue
            # One huge folder must not use up what the others need.
            share = self._left if done == len(queue) - 1 else (self._left + 1) // 2
            try:
                with os.scandir(folder) as listing:
                    entries = [entry for _, entry in zip(range(share + 1), listing, strict=False)]
            except OSError:
                continue
            if len(entries) > share:
                self.cut[start] = None
            self._left -= len(entries[:share])
            for entry in entries[:share]:
                if entry.is_dir(follow_symlinks=False):
                    queue.append((entry.path, start))
                elif not self._is_left_out(entry.path, False, with_credentials):
                    self.files[entry.path] = None

    def _is_left_out(self, path: str, is_folder: bool, with_credentials: bool) -> bool:
        if is_folder and not self._outside.may_hold_work(path):
            return True
        is_secret = not with_credentials and self._outside.is_credential(path)
        return is_secret or self.disposable.if_outside(path[1:], is_folder)


def files_near(paths: list[str], most: float) -> list[str]:
    """Return the files among some paths, and the shallowest under each of the others, about `most` for each."""
    found = [path for path in paths if not os.path.isdir(path)]
    for folder in [path for path in dict.fromkeys(paths) if os.path.isdir(path)][:_MOST_FOLDERS]:
        queue, left = [folder], int(most)
        for place in queue:
            try:
                with os.scandir(place) as listing:
                    entries = [entry for _, entry in zip(range(left), listing, strict=False)]
            except OSError:
                continue
            left -= len(entries)
            found += [entry.path for entry in entries if not entry.is_dir(follow_symlinks=False)]
            inner = [entry for entry in entries if entry.name != ".git" and entry.is_dir(follow_symlinks=False)]
            queue += [entry.path for entry in inner if not is_cache_folder(entry.path)]
            if not left:
                break
    return list(dict.fromkeys(found))

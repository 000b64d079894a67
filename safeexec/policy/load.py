"""The layers together: the shipped default, the user's policy, the trusted copy, and what the repository tightens."""

import os
from dataclasses import dataclass, field

from safeexec.errors import PolicyError, StateError
from safeexec.policy.layers import Layers, differences, lay, tighten
from safeexec.policy.reading import read_policy
from safeexec.policy.schema import PolicyFile
from safeexec.policy.shipped import shipped
from safeexec.policy.sources import Source, read_source
from safeexec.system import paths
from safeexec.wording import printable

DEFAULT, USER, TRUSTED, REPOSITORY = "default", "user", "trusted", "repository"


@dataclass(frozen=True)
class Reading:
    """One file. If it has an `error`, then `file` is its last good version, or None where there has been none."""

    path: str
    file: PolicyFile | None = None
    error: str = ""


@dataclass(frozen=True)
class Assembly:
    readings: dict[str, Reading] = field(repr=False)
    users: Layers  # without either of the repository's files
    in_force: Layers
    as_trusted: Layers  # without the repository's file as it is now
    if_trusted: Layers  # with all of that file, in place of the trusted copy

    @property
    def waiting(self) -> list[str]:
        """What `safeexec policy trust` would loosen."""
        return [change.text for change in differences(self.in_force, self.if_trusted) if change.loosens]

    @property
    def errors(self) -> list[str]:
        return [reading.error for reading in self.readings.values() if reading.error]

    @property
    def usable(self) -> bool:
        """The trusted copy is a good version of the repository's file, too."""
        lacking = {layer for layer, reading in self.readings.items() if reading.error and not reading.file}
        return not lacking or (lacking == {REPOSITORY} and self.readings[TRUSTED].file is not None)


def assemble(sources: tuple[Source, Source, Source]) -> Assembly:
    base = lay(Layers(), shipped("default"), DEFAULT)
    user = _read(sources[0], is_users=True)
    if user.file:
        base = lay(base, user.file, USER)
    trusted = _read(sources[1])
    current = _read(sources[2])
    as_trusted = lay(base, trusted.file, TRUSTED) if trusted.file else base
    if current.file:
        in_force, if_trusted = tighten(as_trusted, current.file, REPOSITORY), lay(base, current.file, REPOSITORY)
    else:
        in_force, if_trusted = as_trusted, as_trusted if current.error else base
    return Assembly({USER: user, TRUSTED: trusted, REPOSITORY: current}, base, in_force, as_trusted, if_trusted)


def validate_file(path: str) -> None:
    """Raises PolicyError. A file is held to a repository's limits if it has that name."""
    _read_strictly(read_source(path), is_users=not f"/{path}".endswith(paths.repository_policy("")))


def _read_strictly(source: Source, is_users: bool) -> PolicyFile:
    path, content = source
    if not isinstance(content, bytes):
        raise PolicyError(printable(f"{path}: {content or 'there is no such file'}."))
    return read_policy(content, path, is_users=is_users)


def _read(source: Source, is_users: bool = False) -> Reading:
    path, content = source
    if content is None:
        return Reading(path)
    try:
        file = _read_strictly(source, is_users)
    except PolicyError as error:
        return Reading(path, _last_good(path, is_users), str(error))
    assert isinstance(content, bytes)
    _keep_as_last_good(path, content)
    return Reading(path, file)


def _last_good(path: str, is_users: bool) -> PolicyFile | None:
    try:
        return _read_strictly(read_source(paths.last_good_policy(path)), is_users)
    except PolicyError:
        return None


def _keep_as_last_good(path: str, content: bytes) -> None:
    copy = paths.last_good_policy(path)
    if read_source(copy)[1] == content:
        return
    try:
        paths.make_folder(os.path.dirname(copy))
        paths.write_atomically(copy, content)
    except (OSError, StateError):
        pass  # The line says that the state home cannot be written.

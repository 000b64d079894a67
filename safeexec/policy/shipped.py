"""The policy files that ship with safeexec: the default, the profiles and the packs."""

import tomllib
from functools import cache
from pathlib import Path

from safeexec.policy.schema import PolicyFile
from safeexec.state import paths

PROFILES = ("relaxed", "strict")


@cache
def pack_names() -> list[str]:
    names = (path.stem for path in Path(paths.shipped_policies()).glob("*.toml"))
    return sorted(name for name in names if name not in ("default", *PROFILES))


def _text(name: str) -> str:
    return Path(paths.shipped_policies(), f"{name}.toml").read_text(encoding="utf-8")


@cache
def shipped(name: str) -> PolicyFile:
    """Their examples are checked by the tests, which spares each new state home the parser."""
    return PolicyFile.model_validate(tomllib.loads(_text(name)))


def summary(name: str) -> str:
    """The comment on a file's first line."""
    return _text(name).partition("\n")[0].removeprefix("# ")

"""What a policy file may hold."""

import tomllib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from safeexec.errors import PolicyError

Verdict = Literal["allow", "snapshot", "block", "forbid"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Effects(Table):
    revert: Verdict
    revert_file: Verdict = Field(alias="revert-file")
    clean: Verdict
    delete_repo: Verdict = Field(alias="delete-repo")
    delete_outside: Verdict = Field(alias="delete-outside")
    delete: Verdict
    abort: Verdict
    drop_history: Verdict = Field(alias="drop-history")
    rewrite_remote: Verdict = Field(alias="rewrite-remote")
    overwrite_remote: Verdict = Field(alias="overwrite-remote")


class Files(Table):
    disposable: list[str]


class Limits(Table):
    file_mb: PositiveFloat
    ignored_file_mb: PositiveFloat
    ignored_files: PositiveInt
    snapshot_mb: PositiveFloat
    snapshot_files: PositiveInt
    store_mb: PositiveFloat
    store_days: PositiveFloat


class Remote(Table):
    settle_seconds: PositiveFloat
    deadline_seconds: PositiveFloat
    repeat_seconds: PositiveFloat
    comment_repeat_seconds: PositiveFloat


class PolicyFile(Table):
    effects: Effects
    files: Files
    limits: Limits
    remote: Remote


def validate(source: bytes) -> dict[str, Any]:
    try:
        return PolicyFile.model_validate(tomllib.loads(source.decode())).model_dump(by_alias=True)
    except (ValidationError, ValueError) as error:
        raise PolicyError(f"the shipped policy is not valid: {error}") from error

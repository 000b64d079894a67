"""List the policy in force, with the origin of each value, as `safeexec policy show --json` prints it."""

from typing import Any

from pydantic import BaseModel

from safeexec.policy.layers import TIGHTENED_BY
from safeexec.policy.load import LoadedPolicy
from safeexec.policy.schema import Selector


class ListedFile(BaseModel):
    layer: str
    path: str
    error: str | None


class ListedValue(BaseModel):
    """One setting and its origin. A list has one of these for each entry."""

    key: str
    value: str | int | float | bool
    origin: str


class Listing(BaseModel):
    files: list[ListedFile]
    usable: bool
    values: list[ListedValue]
    rules: list[dict[str, Any]]
    exceptions: list[dict[str, Any]]
    creates: list[dict[str, Any]]
    leases: list[dict[str, Any]]
    waiting: list[str]


def list_policy(loaded: LoadedPolicy) -> Listing:
    layers = loaded.in_force
    settings = {key: {setting.value: setting.origin} for key, setting in layers.values.items()} | layers.lists
    return Listing(
        files=[
            ListedFile(layer=layer, path=one.path, error=one.error or None)
            for layer, one in loaded.files.items()
            if one.file or one.error
        ],
        usable=loaded.usable,
        values=[
            ListedValue(key=key, value=value, origin=origin)
            for key in TIGHTENED_BY
            for value, origin in settings.get(key, {}).items()
        ],
        rules=[_entry(placed.rule, placed.origin) for placed in layers.rules],
        exceptions=[placed.exception.model_dump() | {"origin": placed.origin} for placed in layers.exceptions],
        creates=[_entry(placed.create, placed.origin) for placed in layers.creates],
        leases=[placed.lease.model_dump() | {"origin": placed.origin} for placed in layers.leases.values()],
        waiting=loaded.waiting,
    )


def _entry(selector: Selector, origin: str) -> dict[str, Any]:
    return selector.model_dump(by_alias=True, exclude={"match", "no_match"}) | {"origin": origin}

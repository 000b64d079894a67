"""Describe what a person would agree to by trusting a policy file, and store the copy that they trusted."""

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from safeexec.errors import SafeexecError, StateError
from safeexec.policy.layers import Layers, entry_tightens, match_key, value_tightens
from safeexec.policy.schema import DeclaredCreate, DeclaredLease, Selector, StandingException
from safeexec.policy.verdicts import ALLOW, is_stricter
from safeexec.system import paths


class PolicyChange(NamedTuple):
    text: str
    loosens: bool


def policy_changes(old: Layers, new: Layers) -> list[PolicyChange]:
    """Describe each difference between two policies, and say whether it loosens."""
    kinds = (_values, _lists, _rules, _exceptions, _creates, _leases)
    return [change for compare in kinds for change in compare(old, new)]


def as_toml(value: Any) -> str:
    """Format a value as it is written in a policy file."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)


def describe_selector(selector: Selector) -> str:
    """Describe a rule or a create by every key that decides which steps it matches."""
    narrowing = selector.model_dump(by_alias=True, include={"with_any", "unless", "paths", "statement"})
    details = "".join(f", {key} {as_toml(value)}" for key, value in narrowing.items() if value)
    return " or ".join(f"`{command}`" for command in selector.command) + details


def _values(old: Layers, new: Layers) -> Iterator[PolicyChange]:
    for key in (key for key in new.values if key in old.values):
        before, after = old.values[key].value, new.values[key].value
        if before != after:
            yield PolicyChange(f"{key}: {as_toml(before)} -> {as_toml(after)}", not value_tightens(key, before, after))


def _lists(old: Layers, new: Layers) -> Iterator[PolicyChange]:
    for key, after in new.lists.items():
        before = old.lists[key]
        for entry in before | after:
            if entry not in before:
                yield PolicyChange(f"{key}: add {as_toml(entry)}", not entry_tightens(key, entry))
            elif entry not in after:
                yield PolicyChange(f"{key}: remove {as_toml(entry)}", entry_tightens(key, entry))
            elif not entry_tightens(key, entry) and _moves_past_exception(key, entry, list(before), list(after)):
                yield PolicyChange(f"{key}: {as_toml(entry)} now overrules an earlier pattern", True)


def _moves_past_exception(key: str, entry: str, before: list[str], after: list[str]) -> bool:
    followers = before[before.index(entry) + 1 :]
    return any(entry_tightens(key, other) and other in followers for other in after[: after.index(entry)])


def _rules(old: Layers, new: Layers) -> Iterator[PolicyChange]:
    before, after = ({match_key(placed.rule): placed for placed in layers.rules} for layers in (old, new))
    for key, placed in (before | after).items():
        was, now = (side[key].rule.verdict if key in side else ALLOW for side in (before, after))
        if was != now:
            about = "" if placed.pack else f" ({describe_selector(placed.rule)})"
            yield PolicyChange(f"rule {placed.rule.id}{about}: {as_toml(was)} -> {as_toml(now)}", is_stricter(was, now))


def _exceptions(old: Layers, new: Layers) -> Iterator[PolicyChange]:
    before, after = ([describe_exception(placed.exception) for placed in layers.exceptions] for layers in (old, new))
    yield from (PolicyChange(f"remove {text}", False) for text in before if text not in after)
    yield from (PolicyChange(f"add {text}", True) for text in after if text not in before)


def describe_exception(exception: StandingException) -> str:
    keys = exception.model_dump(exclude_defaults=True)
    return f"exception ({', '.join(f'{key} {as_toml(value)}' for key, value in keys.items())})"


def _creates(old: Layers, new: Layers) -> Iterator[PolicyChange]:
    before, after = ([_create(placed.create) for placed in layers.creates] for layers in (old, new))
    yield from (PolicyChange(f"remove {text}", True) for text in before if text not in after)
    yield from (PolicyChange(f"add {text}", True) for text in after if text not in before)


def _leases(old: Layers, new: Layers) -> Iterator[PolicyChange]:
    before, after = ([describe_lease(placed.lease) for placed in layers.leases.values()] for layers in (old, new))
    yield from (PolicyChange(f"remove lease {text}", True) for text in before if text not in after)
    yield from (PolicyChange(f"add lease {text}", False) for text in after if text not in before)


def describe_lease(lease: DeclaredLease) -> str:
    commands = " or ".join(f"`{command}`" for command in lease.commands)
    return f"{lease.name} ({commands}, wait_seconds {as_toml(lease.wait_seconds)})"


def _create(create: DeclaredCreate) -> str:
    key = f", key {as_toml(create.key)}" if create.key else ""
    return f"create {create.id} ({describe_selector(create)}{key}), which runs: {create.check}"


def store_trusted(repository: str, content: bytes | None) -> None:
    """Store a repository's trusted policy, or forget it if `content` is None.

    `content` must be what the person was shown, and not what the file holds by now.
    """
    copy = paths.trusted_policy(repository)
    try:
        if content is None:
            os.unlink(copy)
        else:
            paths.make_folder(paths.trusted_policies())
            paths.write_atomically(copy, content)
    except (OSError, StateError) as error:
        raise SafeexecError(f"cannot write {copy}: {getattr(error, 'strerror', error)}") from error

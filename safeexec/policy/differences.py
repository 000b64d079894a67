"""How two policies differ, as a person is shown it before trusting one."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from safeexec.policy.layers import Layers, entry_tightens, reach, value_tightens
from safeexec.policy.schema import Create, Lease, Selector
from safeexec.policy.verdicts import ALLOW, is_stricter


class Difference(NamedTuple):
    text: str
    loosens: bool


def differences(old: Layers, new: Layers) -> list[Difference]:
    return [*_values(old, new), *_lists(old, new), *_rules(old, new), *_creates(old, new), *_leases(old, new)]


def shown(value: Any) -> str:
    """A value as it is written in a policy file."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)


def described(selector: Selector) -> str:
    """Every key that decides which steps it matches."""
    narrowing = selector.model_dump(by_alias=True, include={"with_any", "unless", "paths", "statement"})
    details = "".join(f", {key} {shown(value)}" for key, value in narrowing.items() if value)
    return " or ".join(f"`{command}`" for command in selector.command) + details


def _values(old: Layers, new: Layers) -> Iterator[Difference]:
    for key in (key for key in new.values if key in old.values):
        before, after = old.values[key].value, new.values[key].value
        if before != after:
            yield Difference(f"{key}: {shown(before)} -> {shown(after)}", not value_tightens(key, before, after))


def _lists(old: Layers, new: Layers) -> Iterator[Difference]:
    for key, after in new.lists.items():
        before = old.lists[key]
        for entry in before | after:
            if entry not in before:
                yield Difference(f"{key}: add {shown(entry)}", not entry_tightens(key, entry))
            elif entry not in after:
                yield Difference(f"{key}: remove {shown(entry)}", entry_tightens(key, entry))
            elif not entry_tightens(key, entry) and _moves_past_exception(key, entry, list(before), list(after)):
                yield Difference(f"{key}: {shown(entry)} now overrules an earlier pattern", True)


def _moves_past_exception(key: str, entry: str, before: list[str], after: list[str]) -> bool:
    followers = before[before.index(entry) + 1 :]
    return any(entry_tightens(key, other) and other in followers for other in after[: after.index(entry)])


def _rules(old: Layers, new: Layers) -> Iterator[Difference]:
    before, after = ({reach(placed.rule): placed for placed in layers.rules} for layers in (old, new))
    for key, placed in (before | after).items():
        was, now = (side[key].rule.verdict if key in side else ALLOW for side in (before, after))
        if was != now:
            about = "" if placed.pack else f" ({described(placed.rule)})"
            yield Difference(f"rule {placed.rule.id}{about}: {shown(was)} -> {shown(now)}", is_stricter(was, now))


def _creates(old: Layers, new: Layers) -> Iterator[Difference]:
    before, after = ([_create(placed.create) for placed in layers.creates] for layers in (old, new))
    yield from (Difference(f"remove {text}", True) for text in before if text not in after)
    yield from (Difference(f"add {text}", True) for text in after if text not in before)


def _leases(old: Layers, new: Layers) -> Iterator[Difference]:
    before, after = ([described_lease(placed.lease) for placed in layers.leases.values()] for layers in (old, new))
    yield from (Difference(f"remove lease {text}", True) for text in before if text not in after)
    yield from (Difference(f"add lease {text}", False) for text in after if text not in before)


def described_lease(lease: Lease) -> str:
    commands = " or ".join(f"`{command}`" for command in lease.commands)
    return f"{lease.name} ({commands}, wait_seconds {shown(lease.wait_seconds)})"


def _create(create: Create) -> str:
    key = f", key {shown(create.key)}" if create.key else ""
    return f"create {create.id} ({described(create)}{key}), which runs: {create.check}"

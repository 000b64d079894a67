"""Lays policy files over each other, and tells what tightens from what loosens. Pure functions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from safeexec.policy.schema import Create, Lease, PolicyFile, Rule, Selector, Stricter, Table
from safeexec.policy.shipped import pack_names, shipped
from safeexec.policy.verdicts import ALLOW, is_stricter


class Setting(NamedTuple):
    value: Any
    origin: str


class PlacedRule(NamedTuple):
    rule: Rule
    origin: str
    pack: str = ""


class PlacedCreate(NamedTuple):
    create: Create
    origin: str


class PlacedLease(NamedTuple):
    lease: Lease
    origin: str


@dataclass(frozen=True)
class Layers:
    """What some files add up to. Keys are dotted, as in `effects.delete`. A list maps each entry to its origin."""

    values: dict[str, Setting] = field(default_factory=dict)
    lists: dict[str, dict[str, str]] = field(default_factory=dict)
    rules: list[PlacedRule] = field(default_factory=list)
    creates: list[PlacedCreate] = field(default_factory=list)
    leases: dict[str, PlacedLease] = field(default_factory=dict)


def _settings(file: PolicyFile) -> Iterator[tuple[str, Any, Stricter | None]]:
    for table_name, table in file:
        if isinstance(table, Table):
            for name, about in type(table).model_fields.items():
                way = next((mark for mark in about.metadata if isinstance(mark, Stricter)), None)
                yield f"{table_name}.{about.alias or name}", getattr(table, name), way
    yield "notify", file.notify, None


WAYS = {key: way for key, _, way in _settings(PolicyFile())}


def lay(under: Layers, file: PolicyFile, origin: str) -> Layers:
    """All of a file takes effect, whether it tightens or loosens."""
    if file.profile:
        under = lay(under, shipped(file.profile), f"profile {file.profile}, from {origin}")
    values, lists = dict(under.values), dict(under.lists)
    for key, value, _ in _settings(file):
        if isinstance(value, list):
            # A pattern that is given again moves to the end, where it overrules a negation.
            kept = {entry: source for entry, source in lists.get(key, {}).items() if entry not in value}
            lists[key] = kept | dict.fromkeys(value, origin)
        elif value is not None:
            values[key] = Setting(value, origin)
    creates = {placed.create.id: placed for placed in under.creates}
    creates |= {create.id: PlacedCreate(create, origin) for create in file.creates}
    leases = under.leases | {lease.name: PlacedLease(lease, origin) for lease in file.leases}
    return Layers(values, lists, _lay_rules(under.rules, file, origin), list(creates.values()), leases)


def _lay_rules(under: list[PlacedRule], file: PolicyFile, origin: str) -> list[PlacedRule]:
    rules = {placed.rule.id: placed for placed in under}
    for pack in pack_names() if file.overrides else sorted(file.packs):
        for rule in shipped(pack).rules:
            earlier = rules[rule.id].rule.verdict if rule.id in rules else ALLOW
            verdict = file.overrides.get(rule.id) or file.overrides.get(pack)
            if verdict or (pack in file.packs and is_stricter(rule.verdict, earlier)):
                chosen = rule.model_copy(update={"verdict": verdict or rule.verdict})
                rules[rule.id] = PlacedRule(chosen, f"pack {pack}, from {origin}", pack)
    rules |= {rule.id: PlacedRule(rule, origin) for rule in file.rules}
    return list(rules.values())


def tighten(under: Layers, file: PolicyFile, origin: str) -> Layers:
    """Only what tightens takes effect."""
    wanted = lay(under, file, origin)
    values = under.values | {
        key: setting
        for key, setting in wanted.values.items()
        if key in under.values and value_tightens(key, under.values[key].value, setting.value)
    }
    lists = {
        key: entries | {new: origin for new in wanted.lists[key] if new not in entries and entry_tightens(key, new)}
        for key, entries in under.lists.items()
    }
    rules = _strictest_rules([*under.rules, *wanted.rules])
    return replace(under, values=values, lists=lists, rules=rules, leases=wanted.leases | under.leases)


def _strictest_rules(rules: list[PlacedRule]) -> list[PlacedRule]:
    """Two versions of a rule that match different steps both stay."""
    kept: dict[str, PlacedRule] = {}
    for placed in rules:
        key = reach(placed.rule)
        if key not in kept or is_stricter(placed.rule.verdict, kept[key].rule.verdict):
            kept[key] = placed
    return list(kept.values())


def reach(rule: Rule) -> str:
    """Equal for two versions of a rule that match the same steps."""
    return repr((rule.id, rule.command, rule.with_any, rule.unless, rule.paths, rule.statement))


def value_tightens(key: str, old: Any, new: Any) -> bool:
    match WAYS[key]:
        case Stricter.VERDICT:
            return is_stricter(new, old)
        case Stricter.HIGHER:
            return bool(new > old)
        case Stricter.LOWER:
            return bool(new < old)
    return False


def entry_tightens(key: str, entry: str) -> bool:
    """Whether adding an entry to a list tightens. If so, removing it loosens."""
    return WAYS[key] in (Stricter.ADDED, Stricter.NEGATED if entry.startswith("!") else Stricter.UNNEGATED)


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

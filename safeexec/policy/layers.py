"""Combine policy files in order, and tell which settings tighten the policy and which loosen it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from safeexec.policy.schema import DeclaredCreate, DeclaredLease, PolicyFile, Rule, StandingException, Stricter, Table
from safeexec.policy.shipped import pack_names, shipped
from safeexec.policy.verdicts import ALLOW, is_stricter, strictest

REVERT_OWN_KEY = "effects.revert-own"


class Setting(NamedTuple):
    """A value, and the file that gave it. An `implied` one was not written there, but follows from what was."""

    value: Any
    origin: str
    implied: bool = False


class PlacedRule(NamedTuple):
    rule: Rule
    origin: str
    pack: str = ""


class PlacedCreate(NamedTuple):
    create: DeclaredCreate
    origin: str


class PlacedLease(NamedTuple):
    lease: DeclaredLease
    origin: str


class PlacedException(NamedTuple):
    exception: StandingException
    origin: str


@dataclass(frozen=True)
class Layers:
    """The combined settings of some files.

    Keys are dotted, as in `effects.delete`. A list maps each entry to its origin.
    """

    values: dict[str, Setting] = field(default_factory=dict)
    lists: dict[str, dict[str, str]] = field(default_factory=dict)
    rules: list[PlacedRule] = field(default_factory=list)
    creates: list[PlacedCreate] = field(default_factory=list)
    leases: dict[str, PlacedLease] = field(default_factory=dict)
    exceptions: list[PlacedException] = field(default_factory=list)


def _settings(file: PolicyFile) -> Iterator[tuple[str, Any, Stricter | None]]:
    for table_name, table in file:
        if isinstance(table, Table):
            for name, about in type(table).model_fields.items():
                way = next((mark for mark in about.metadata if isinstance(mark, Stricter)), None)
                yield f"{table_name}.{about.alias or name}", getattr(table, name), way
    yield "notify", file.notify, None


TIGHTENED_BY = {key: way for key, _, way in _settings(PolicyFile())}


def apply_file(under: Layers, file: PolicyFile, origin: str) -> Layers:
    """Apply all of a file on top of earlier layers, whether it tightens or loosens them."""
    if file.profile:
        under = apply_file(under, shipped(file.profile), f"profile {file.profile}, from {origin}")
    values, lists = dict(under.values), dict(under.lists)
    for key, value, _ in _settings(file):
        if isinstance(value, list):
            # A pattern that is given again moves to the end, where it overrules a negation.
            kept = {entry: source for entry, source in lists.get(key, {}).items() if entry not in value}
            lists[key] = kept | dict.fromkeys(value, origin)
        elif value is not None:
            values[key] = Setting(value, origin)
    if (file.effects.revert_file or file.effects.clean) and not file.effects.revert_own:
        # A file that has its own verdict on reverts means it for everybody's work.
        verdict = strictest([values[key].value for key in ("effects.revert-file", "effects.clean")])
        values[REVERT_OWN_KEY] = Setting(verdict, origin, implied=True)
    creates = {placed.create.id: placed for placed in under.creates}
    creates |= {create.id: PlacedCreate(create, origin) for create in file.creates}
    leases = under.leases | {lease.name: PlacedLease(lease, origin) for lease in file.leases}
    exceptions = [*under.exceptions, *(PlacedException(one, origin) for one in file.exceptions)]
    return Layers(values, lists, _apply_rules(under.rules, file, origin), list(creates.values()), leases, exceptions)


def _apply_rules(under: list[PlacedRule], file: PolicyFile, origin: str) -> list[PlacedRule]:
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


def apply_tightenings(under: Layers, file: PolicyFile, origin: str) -> Layers:
    """Apply only the parts of a file that tighten the earlier layers."""
    wanted = apply_file(under, file, origin)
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
    """Keep the strictest version of each rule. Two versions that match different steps both stay."""
    kept: dict[str, PlacedRule] = {}
    for placed in rules:
        key = match_key(placed.rule)
        if key not in kept or is_stricter(placed.rule.verdict, kept[key].rule.verdict):
            kept[key] = placed
    return list(kept.values())


def match_key(rule: Rule) -> str:
    """Return a key that is equal for two versions of a rule that match the same steps."""
    return repr((rule.id, rule.command, rule.with_any, rule.unless, rule.paths, rule.statement))


def value_tightens(key: str, old: Any, new: Any) -> bool:
    """Tell whether changing a setting from `old` to `new` tightens the policy."""
    match TIGHTENED_BY[key]:
        case Stricter.VERDICT:
            return is_stricter(new, old)
        case Stricter.HIGHER | Stricter.ON:
            return bool(new > old)
        case Stricter.LOWER | Stricter.OFF:
            return bool(new < old)
    return False


def entry_tightens(key: str, entry: str) -> bool:
    """Tell whether adding an entry to a list tightens the policy. If so, removing it loosens the policy."""
    return TIGHTENED_BY[key] in (Stricter.ADDED, Stricter.NEGATED if entry.startswith("!") else Stricter.UNNEGATED)

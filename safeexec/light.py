"""Stand-ins for standard conveniences that cost a judged step more to import than its work takes.

mypy checks callers against the real ones. Only what is written here works: a dataclass has no `==` and no `repr`.
"""

from __future__ import annotations

from safeexec.startup import Callable, Iterator, quote_json, signal

__all__ = ["Callable", "Iterator", "cached_property", "dataclass", "field", "signal", "to_json"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import dataclass, field
    from functools import cached_property
else:

    class field:
        def __init__(self, *, default_factory):
            self.make = default_factory

    def dataclass(cls):
        names = list(cls.__annotations__)

        def initialise(self, *args, **named):
            given = dict(zip(names[: len(args)], args, strict=True), **named)
            for name in names:
                value = given.pop(name) if name in given else getattr(cls, name)
                setattr(self, name, value.make() if isinstance(value, field) else value)
            if given:
                raise TypeError(f"{cls.__name__} has no field {next(iter(given))}")

        cls.__init__ = initialise
        return cls

    class cached_property:
        def __init__(self, compute):
            self.compute = compute

        def __get__(self, instance, _owner):
            return vars(instance).setdefault(self.compute.__name__, self.compute(instance))


def to_json(rows: list[dict[str, str]]) -> str:
    members = [", ".join(f"{quote_json(key)}: {quote_json(value)}" for key, value in row.items()) for row in rows]
    return "[" + ", ".join(f"{{{one}}}" for one in members) + "]"

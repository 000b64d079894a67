"""Declare classes by their fields, as `dataclasses` does, without its import time.

`dataclasses` and `functools` cost more to import than a judged step takes, so modules on the start-up path and the
store's records use these instead. Other modules use the standard ones.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self, TypeVar, dataclass_transform
    from typing import NamedTuple as NamedTuple

    Value = TypeVar("Value")
else:

    def dataclass_transform(**_):
        """The decorator only informs type checkers, so `typing` need not be imported for it."""
        return lambda cls: cls

    class NamedTuple(tuple):
        """A base class that names a tuple's items after a subclass's annotations, as `typing.NamedTuple` does."""

        def __init_subclass__(cls):
            cls._fields = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in cls._fields if name in vars(cls)}
            for at, name in enumerate(cls._fields):
                setattr(cls, name, property(lambda self, at=at: self[at]))

        def __new__(cls, *values, **named):
            if named or len(values) != len(cls._fields):
                rest, given = cls._fields[len(values) :], cls._field_defaults | named
                if len(values) > len(cls._fields) or not named.keys() <= set(rest) <= given.keys():
                    raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
                values += tuple(given[name] for name in rest)
            return tuple.__new__(cls, values)

        def _replace(self, **changes):
            return type(self)(**dict(zip(self._fields, self, strict=True)) | changes)


class _Factory:
    def __init__(self, make: Callable[[], object]) -> None:
        self.make = make


def field(*, default_factory: Callable[[], Value]) -> Value:
    """Declare a field whose default is made anew for each record."""
    return _Factory(default_factory)  # type: ignore[return-value]


@dataclass_transform(field_specifiers=(field,))
class Record:
    """A base class that makes `__init__`, `==` and `repr` from a subclass's annotations.

    `class Point(Record, frozen=True)` cannot be changed once made, and can be hashed if its fields can.
    """

    def __init_subclass__(cls, frozen: bool = False) -> None:
        cls._fields = (*getattr(cls, "_fields", ()), *cls.__annotations__)  # type: ignore[attr-defined]
        if frozen:
            cls.__setattr__ = _refuse_change  # type: ignore[assignment, method-assign]
            cls.__hash__ = _hash_fields  # type: ignore[assignment, method-assign]

    def __init__(self, *values: object, **named: object) -> None:
        cls, names, stored = type(self), self.field_names(), vars(self)
        stored.update(zip(names[: len(values)], values, strict=True))
        for name in names[len(values) :]:
            if name in named:
                stored[name] = named.pop(name)
            elif hasattr(cls, name):
                default = getattr(cls, name)
                stored[name] = default.make() if isinstance(default, _Factory) else default
            else:
                raise TypeError(f"{cls.__name__} needs a value for {name}")
        if named:
            raise TypeError(f"{cls.__name__} got an unexpected value for {next(iter(named))}")

    @classmethod
    def field_names(cls) -> tuple[str, ...]:
        names: tuple[str, ...] = cls._fields  # type: ignore[attr-defined]
        return names

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.field_names()}

    def replace(self, **changes: object) -> Self:
        """Return a copy with some fields changed."""
        return type(self)(**self.as_dict() | changes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and type(other) is type(self) and other.as_dict() == self.as_dict()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"


def _refuse_change(record: Record, name: str, _value: object) -> None:
    raise AttributeError(f"cannot set {name}: {type(record).__name__} is frozen")


def _hash_fields(record: Record) -> int:
    return hash(tuple(record.as_dict().values()))


class _CachedProperty:
    def __init__(self, compute: Callable[[Any], object]) -> None:
        self.compute = compute

    def __get__(self, instance: object, _owner: type) -> object:
        return self if instance is None else vars(instance).setdefault(self.compute.__name__, self.compute(instance))


def cached_property(compute: Callable[[Any], Value]) -> Value:
    """Turn a method into an attribute that is computed on first use."""
    return _CachedProperty(compute)  # type: ignore[return-value]

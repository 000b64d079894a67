import typing

import pytest

from safeexec import records
from safeexec.records import Record, cached_property, field


class Point(Record, frozen=True):
    x: int
    y: int = 0


class Bag(Record):
    name: str
    items: list[str] = field(default_factory=list)

    @cached_property
    def size(self):
        return len(self.items)


def test_records_compare_and_print_by_their_fields():
    assert Point(1) == Point(x=1, y=0) != Point(1, 2)
    assert repr(Point(1)) == "Point(x=1, y=0)"
    assert Point(1).replace(y=5) == Point(1, 5)


def test_a_frozen_record_cannot_change_and_can_be_hashed():
    with pytest.raises(AttributeError, match="frozen"):
        Point(1).x = 2
    assert len({Point(1), Point(1), Point(2)}) == 2


def test_each_record_gets_its_own_default():
    first, second = Bag("a"), Bag("b")
    first.items.append("x")
    assert second.items == []


def test_a_cached_property_is_computed_once():
    bag = Bag("a", ["x"])
    assert bag.size == 1
    bag.items.append("y")
    assert bag.size == 1


@pytest.mark.parametrize(("values", "named"), [((), {}), ((1,), {"z": 1}), ((1,), {"x": 1}), ((1, 2, 3), {})])
def test_wrong_arguments_are_refused(values, named):
    with pytest.raises((TypeError, ValueError)):
        Point(*values, **named)


def test_a_named_tuple_behaves_as_the_standard_one():
    def uses(base):
        class Pair(base):
            kind: str
            at: float = 0.0

        for wrong in (lambda: Pair(), lambda: Pair("a", 1, 2), lambda: Pair("a", kind="b"), lambda: Pair("a", to=1)):
            with pytest.raises(TypeError):
                wrong()
        return Pair("a"), Pair(at=2, kind="b").at, Pair("a", 1)._replace(at=3), Pair("a", 1)[:1], Pair("a") < Pair("b")

    assert uses(records.NamedTuple) == uses(typing.NamedTuple)

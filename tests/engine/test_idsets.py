import copy
import operator
import pickle

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError, IdSet

LARGEST = 2**63 - 2
ids = st.integers(0, 24) | st.integers(LARGEST - 4, LARGEST)
sets = st.frozensets(ids, max_size=20)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("", ""),
        ("[]", ""),
        ("1,2,3,5,6,42", "1-3,5-6,42"),
        ("[1-3,5-6,42]", "1-3,5-6,42"),
        (" [ 0-3 , 7 ]\n", "0-3,7"),
        ("9,2-5,0-3,4,4-4", "0-5,9"),
        (0, "0"),
        (LARGEST, str(LARGEST)),
        ([3, 1, 2, 1], "1-3"),
        (range(4), "0-3"),
        (range(6, -1, -3), "0,3,6"),
        (range(5, 6, 10**30), "5"),
        (range(-3, -3), ""),
        (IdSet("1,5"), "1,5"),
        (numpy.arange(3), "0-2"),
        (numpy.uint32(7), "7"),
        (numpy.str_("1-2"), "1-2"),
    ],
)
def test_sources(source, text):
    assert str(IdSet(source)) == text
    assert repr(IdSet(source)) == f"IdSet('{text}')"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("0,01", "'01' has a leading zero"),
        ("1-03", "'1-03' has a leading zero"),
        ("0,5-3", "'5-3' runs backwards"),
        ("-1", "'-1' is not an id"),
        ("+1", "'+1' is not an id"),
        ("1-", "'1-' is not an id"),
        ("1-2-3", "'1-2-3' is not an id"),
        ("1,,2", "'' is not an id"),
        ("1,", "'' is not an id"),
        ("1 2", "'1 2' is not an id"),
        ("1_0", "'1_0' is not an id"),
        ("[1-2", "'[1-2' is not an id"),
        ("[1],[2]", "'1]' is not an id"),
        ("\N{ARABIC-INDIC DIGIT THREE}", "is not an id"),
        (str(LARGEST + 1), "is not an id"),
        pytest.param("9" * 10_000, "is not an id", id="long text"),
        pytest.param(10**10_000, "is not an integer", id="long number"),
        (-1, "-1 is not an integer"),
        (LARGEST + 1, "is not an integer"),
        (True, "True is not an integer"),
        (None, "None is not an integer"),
        (1.0, "1.0 is not an integer"),
        (b"1", "b'1' is not an integer"),
        ([0, "1"], "'1' is not an integer"),
        ([False], "False is not an integer"),
        (numpy.array([True]), "is not an integer"),
        (range(-1, 3), "-1 is not an integer"),
        (range(2**64), "is not an integer"),
        (range(0, 10**12, 2), "separate ids"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(FormatError) as caught:
        IdSet(source)
    assert message in str(caught.value)
    assert len(str(caught.value)) < 200


def test_huge_sets_are_not_expanded():
    everything = IdSet(range(LARGEST + 1))
    some = IdSet("0-4000000000")
    assert len(everything) == LARGEST + 1
    assert str(everything - some) == f"4000000001-{LARGEST}"
    assert some < everything
    assert next(reversed(some)) == 4_000_000_000


def test_other_types_are_neither_members_nor_equal():
    assert not any(value in IdSet("0-3") for value in (None, "1", -1, 2**70, 1.5))
    assert IdSet("1") != {1}
    with pytest.raises(TypeError):
        IdSet("1") | {1}
    with pytest.raises(TypeError):
        {1} - IdSet("1")


def test_it_cannot_be_changed():
    held = alias = IdSet("1")
    alias |= IdSet("2")
    held.__init__("5")
    assert held == IdSet(1)
    assert not IdSet()


@given(st.lists(ids), ids)
def test_it_behaves_as_a_sorted_set(members, probe):
    made, model = IdSet(members), sorted(set(members))
    assert list(made) == model
    assert list(reversed(made)) == model[::-1]
    assert (len(made), bool(made), probe in made) == (len(model), bool(model), probe in model)


@given(sets, sets)
def test_algebra_agrees_with_frozenset(a, b):
    for combine in (operator.or_, operator.and_, operator.sub, operator.xor):
        assert combine(IdSet(a), IdSet(b)) == IdSet(combine(a, b))
    for other in (a, b, a | b, a & b):
        assert IdSet(a).isdisjoint(IdSet(other)) == a.isdisjoint(other)
        for name in ("eq", "ne", "lt", "le", "gt", "ge"):
            compare = getattr(operator, name)
            assert compare(IdSet(a), IdSet(other)) is compare(a, other)


@given(sets)
def test_round_trips(members):
    made = IdSet(members)
    for again in (IdSet(str(made)), pickle.loads(pickle.dumps(made)), copy.deepcopy(made)):
        assert again == made
        assert hash(again) == hash(made)

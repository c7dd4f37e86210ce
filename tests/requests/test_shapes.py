import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError, IdSet, Request
from rgraph._requests.shapes import parse_shape
from rgraph._terms import MAX_COUNT, Count, Term

ONE = Count(1, 1)


def test_a_shape_expands_to_a_resources_list():
    shape = ' node = 2 {-x} / slot=[3-9:3]{"a b",x}/[ core{} ; "a.com/mem"=4-4{unit:GB} ]'
    members = [{"type": "core", "count": 1}, {"type": "a.com/mem", "count": 4, "unit": "GB"}]
    slot = {"type": "slot", "count": "[3-9:3]", "label": "a b", "exclusive": True, "with": members}
    assert parse_shape(shape) == [{"type": "node", "count": 2, "exclusive": False, "with": [slot]}]


def test_a_slot_gets_a_label():
    assert parse_shape("slot/node")[0]["label"] == "default"


@pytest.mark.parametrize(
    ("option", "exclusive"),
    [
        *((option, True) for option in ("x", "+x", "exclusive", "x:true", '+"exclusive"')),
        *((option, False) for option in ("-x", "-exclusive", '"exclusive":false')),
    ],
)
def test_ways_to_write_exclusive(option, exclusive):
    assert parse_shape(f"node{{{option}}}")[0]["exclusive"] is exclusive


@pytest.mark.parametrize(
    ("text", "count", "written"),
    [
        ("4", Count(4, 4), "4"),
        ("[2-8]", Count(2, 8), "2-8"),
        ("2-9:3:+", Count(2, 8, 3), "2-8:3"),
        ("2-3:5", Count(2, 2), "2"),
        ("2+", Count(2, MAX_COUNT), "2+"),
        ("1+:2", Count(1, MAX_COUNT - 1, 2), "1+:2"),
        (f"1-{2**64}", Count(1, MAX_COUNT), "1+"),
        ("1-20:2:*", Count(1, 16, only=IdSet("1,2,4,8,16")), "1-16:2:*"),
        ("1+:2:*", Count(1, MAX_COUNT, only=IdSet(2**n for n in range(63))), "1+:2:*"),
        ("2-300:2:^", Count(2, 256, only=IdSet("2,4,16,256")), "2,4,16,256"),
        (f"2+:{10**18}:^", Count(2, 2), "2"),
        ("4,9,16", Count(4, 16, only=IdSet("4,9,16")), "4,9,16"),
        ("[1,2-4]", Count(1, 4), "1-4"),
        ("1,3-4000000000", Count(1, 4 * 10**9, only=IdSet("1,3-4000000000")), "1,3-4000000000"),
    ],
)
def test_counts(text, count, written):
    request = Request(f"slot={text}/core")
    assert request._variants[0][0].amount == count
    assert str(request) == f"slot={written}/core"


@pytest.mark.parametrize(
    ("shape", "terms"),
    [
        ("slot/core", [Term("slot", ONE, None, (Term("core", ONE),))]),
        (
            "[core;gpu]",
            [Term("slot", ONE, None, (Term("core", ONE, True), Term("gpu", ONE, True)), True)],
        ),
        (
            "node/[core;gpu{-x}]",
            [Term("node", ONE, None, (Term("core", ONE, True), Term("gpu", ONE, False)))],
        ),
        ("[ssd;slot/node]", [Term("ssd", ONE), Term("slot", ONE, None, (Term("node", ONE),))]),
    ],
)
def test_only_a_shape_with_no_slot_holds_its_leaves(shape, terms):
    assert Request(shape)._variants[0] == tuple(terms)
    assert str(Request(shape)) == shape


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("", "column 1: expected a type, not the end"),
        ("node/", "column 6: expected a type, not the end"),
        ("[]", "column 2: expected a type, not ']'"),
        ("'node'", "column 1: expected a type"),
        ('""', "column 1: type: expected a name"),
        ('"node', "column 1: expected a JSON string"),
        ("core;gpu", "column 5: expected the end (siblings go in brackets"),
        ("node 2", "column 6: expected the end"),
        ("[core,gpu]", "column 6: expected ';' or ']', not ','"),
        ("[core", "column 6: expected ';' or ']', not the end"),
        ("node/core=0", "column 6: count: expected a count such as"),
        ("core=", "expected a count"),
        ("core=02", "not '02'"),
        ("core=1.5", "not '1.5'"),
        ("core=4:2", "not '4:2'"),
        ("core=[4", "not '[4'"),
        ("core=0,2", "expected counts from 1"),
        ("core=1,x", "'x' is not an id"),
        ("core=8-2", "the maximum, 2, is below the minimum, 8"),
        ("core=1-8:1:*", "needs an operand of at least 2"),
        ("core=1-8:2:^", "needs a minimum of at least 2"),
        (f"core={MAX_COUNT + 1}", "expected at most"),
        ("node{big}", "column 6: unknown key 'big'"),
        ("node{count:2}", "unknown key 'count'"),
        ("node{x,-x}", "column 8: repeated key 'exclusive'"),
        ("node{x:yes}", "exclusive: expected true or false, not 'yes'"),
        ("node{x", "expected ',' or '}'"),
        ("node{unit}", "unit: expected text"),
        ("node{id:3}", "id: not supported"),
        ("slot=2", "a slot needs resources under it"),
        ("slot{-x}/core", "expected the slot's label first"),
        ("slot{unit:GB}/core", "expected the slot's label first"),
        ("slot{", "expected the slot's label"),
        ('slot{"\\ud800"}/core', "label: expected text"),
        ("xor_slot", "a slot needs resources"),
        pytest.param("a/" * 100_000 + "a", "nested over 64 deep", id="deep"),
        pytest.param("a=" + "9" * 10_000, "expected a count", id="long count"),
        pytest.param("a" + "=[" * 100_000, "expected a count", id="open counts"),
        pytest.param('"\\' * 100_000, "expected a JSON string", id="open strings"),
    ],
)
def test_bad_shapes(shape, message):
    for read in (Request, parse_shape):
        with pytest.raises(FormatError) as caught:
            read(shape)
        assert message in str(caught.value)
        assert len(str(caught.value)) < 250


types = st.sampled_from(["rack", "core", "x", "-a", '"a/b"', '"a\\n\\"b"', "é"])
counts = st.sampled_from(["", "=3", "=2+", "=2-9:3", "=3+:3:*", "=2+:2:^", "=[1,5-7]", "=1,2,4,8"])
options = st.sampled_from(["", "{x}", "{-x}", "{fraction:.5}", "{requires:a>1 or b,label:c}"])
leaves = st.builds("{}{}{}".format, types, counts, options)
slots = st.builds("slot{}{}".format, counts, st.sampled_from(["", "{a}", "{a,x}", "{a,-x}"]))


def levels(vertices):
    return st.lists(vertices, min_size=1, max_size=3).map(lambda some: f"[{';'.join(some)}]")


shapes = levels(
    st.recursive(
        leaves, lambda inner: st.builds("{}/{}".format, leaves | slots, levels(inner)), max_leaves=6
    )
)


@given(shapes)
def test_a_request_prints_as_a_shape_that_means_the_same(shape):
    request = Request(shape)
    assert eval(repr(request)) == request
    assert str(Request(str(request))) == str(request)
    if "{a" not in shape and "label:" not in shape:
        assert Request(str(request)) == request


@pytest.mark.parametrize(
    ("shape", "text"),
    [
        ("slot{task}/core{label:main}", "slot/core"),
        ("[slot{a}/core;slot{a,x}/gpu]", "[slot/core;slot{default,x}/gpu]"),
        ("[slot{a}/core{label:main};slot/gpu]", "[slot{a}/core;slot/gpu]"),
        ('slot{"-a",x}/slot{""}/core', 'slot{"-a",x}/slot{""}/core'),
        ("[xor_slot{big}/gpu;xor_slot{small}/core]", "[xor_slot{big}/gpu;xor_slot{small}/core]"),
    ],
)
def test_str_has_labels_only_to_tell_slots_apart_and_repr_has_them_all(shape, text):
    assert str(Request(shape)) == text
    assert repr(Request(shape)) == f"Request({shape!r})"


def test_a_slot_s_label_is_part_of_the_request():
    assert Request("slot{default}/core") == Request("slot/core") != Request("slot{a}/core")


def test_alternatives_keep_their_labels():
    either = Request("[xor_slot{big}/gpu;xor_slot{small}/core]")
    assert [slot.label for (slot,) in either._variants] == ["big", "small"]
    (mixed,), *alone = Request("[slot{big}/gpu;slot{small}/core]", flexible=True)._variants
    assert [form.label for form in mixed.children] == ["big", "small"]
    assert [slot.label for (slot,) in alone] == ["big", "small"]


@given(shapes)
def test_a_shape_with_a_slot_means_what_its_jobspec_does(shape):
    shape = f"slot/{shape}"
    jobspec = {"version": 1, "resources": parse_shape(shape), "tasks": [], "attributes": {}}
    assert Request(jobspec) == Request(shape)


@given(
    shapes, st.integers(0, 40), st.integers(0, 3), st.text('[]{};/=,:"\\+-*^x01. \n', max_size=3)
)
def test_a_damaged_shape_is_read_or_refused_in_one_line(shape, at, lost, gained):
    try:
        outcome = repr(Request(shape[:at] + gained + shape[at + lost :]))
    except FormatError as error:
        outcome = str(error)
    assert outcome.isprintable()

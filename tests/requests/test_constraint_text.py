"""Constraints in the syntax of RFC 35, with comparisons."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError, Request
from rgraph._requests.constraint_text import constraint_text
from rgraph._requests.constraints import constraint_data, constraint_from_data


def on(constraints):
    return Request("node", constraints=constraints)


def has(*names):
    return {"properties": list(names)}


@pytest.mark.parametrize(
    ("text", "mapping"),
    [
        *((text, has("a", "b")) for text in ("a b", "a&b", "a && b", "a and b", "a,b", "(a)(b)")),
        *((text, {"or": [has("a"), has("b")]}) for text in ("a|b", "a || b", " a\tor\nb ")),
        *((text, has("^a")) for text in ("not a", "-a", "- a", "^a", "not(a)", "not'a'", "'^a'")),
        *((text, {"or": [has("a"), has("b", "c")]}) for text in ("a|b&c", "a or b c")),
        ("(a|-b)&c", {"and": [{"or": [has("a"), has("^b")]}, has("c")]}),
        ("not a b", has("^a", "b")),
        ("not a -b", has("^a", "^b")),
        ("-a,b", {"not": [has("a", "b")]}),
        ("properties:a,^b", has("a", "^b")),
        *((f"{name}:n[1,3],m", {"hostlist": ["n[1,3],m"]}) for name in ("host", "hosts")),
        *((text, {"hostlist": ["n1"]}) for text in ("hostlist:'n1'", "host: n1", '"host:n1"')),
        *((f"{name}:0-3,7", {"ranks": ["0-3,7"]}) for name in ("rank", "ranks")),
        ("not-ready android or.b", has("not-ready", "android", "or.b")),
        ("'and' \"OR\" '-a' 'a b' 'a,b' 'a<1'", has("and", "OR", "-a", "a b", "a,b", "a<1")),
        ("nvidia.com/gpu.product=A100-SXM4-80GB", has("nvidia.com/gpu.product=A100-SXM4-80GB")),
        *((text, has("a=b")) for text in ("a=b", "a = b", "a==b", "'a=b'", "'a'=\"b\"")),
        ("a!=b", has("^a=b")),
        ("a=1.0 b=='1.0' c==inf d==1e999", has("a=1.0", "b=1.0", "c=inf", "d=1e999")),
        ("a='(x) | \"y\"' b='' c=0:1=2", has('a=(x) | "y"', "b=", "c=0:1=2")),
        ("'partition:gpu' properties:host:a,b:c", has("partition:gpu", "host:a", "b:c")),
        ("is:true", {}),
        ("is:false", {"not": []}),
    ],
)
def test_text_means_what_a_mapping_does(text, mapping):
    assert on(text) == on(mapping) == on({"and": [text]})


@pytest.mark.parametrize("operator", ["<", "<=", "==", ">=", ">"])
@pytest.mark.parametrize("number", ["40", "-1.5", "+.5", "4e+20", "007"])
@pytest.mark.parametrize("space", ["", " "])
def test_comparisons(operator, number, space):
    request = on(space.join(["a.com/vram", operator, number]))
    assert request._constraint == ("compare", ("a.com/vram", operator, float(number)))
    assert eval(repr(request)) == pickle.loads(pickle.dumps(request)) == request


def test_negated_comparisons():
    assert on("a!=1") == on("a != 1.0") == on("not a==1") == on("^a==1") != on("not a=1")


def test_a_mapping_s_properties_are_never_comparisons():
    assert on(has("vram>=40"))._constraint == ("property", "vram>=40")


def test_a_jobspec_s_constraints_may_be_text():
    def jobspec(**system):
        resources = [{"type": "node", "count": 1}]
        return {"version": 1, "resources": resources, "tasks": [], "attributes": {"system": system}}

    assert Request(jobspec(constraints="a -b")) == Request(jobspec(), constraints=has("a", "^b"))
    with pytest.raises(FormatError, match=r"attributes\.system\.constraints: 'a -', column 4"):
        Request(jobspec(constraints="a -"))


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("", 1, "expected a term"),
        ("  ", 3, "expected a term"),
        ("a and", 6, "not the end"),
        ("a or or b", 6, "not 'or b'"),
        ("a &&& b", 5, "expected a term"),
        ("()", 2, "expected a term"),
        ("a (b (c)", 3, "this '(' is never closed"),
        ("a) b", 2, "this ')' has no '('"),
        ("a='b", 3, "this quote is never closed"),
        ("-(a|b)", 2, "write 'not (...)'"),
        ("a OR b", 3, "write 'or'"),
        ("a !b", 3, "a name can't contain '!'"),
        ("''", 1, "can't be empty"),
        ("a, b", 3, "expected a property's name"),
        ("a=", 3, "expected a value"),
        ("a= or b", 4, "expected a value"),
        ("a=>1", 3, "the comparisons are"),
        ("a<>1", 3, "the comparisons are"),
        ("vram >= 40GB", 9, "'>=' needs a number with no unit, not '40GB'"),
        *((f"a<{bad}", 3, "needs a number") for bad in ("nan", "inf", "1e999", "1_0", "b", "1<2")),
        ("a hots:n1", 3, "unknown operator 'hots'; did you mean 'host'?"),
        ("partition:gpu", 1, "write 'properties:partition:gpu'"),
        ("a,host:n1", 3, "write a space before 'host:n1'"),
        ("host:", 6, "expected something after 'host:'"),
        ("host: and a", 7, "expected something after 'host:'"),
        ("-host:n*", 7, "can't have a glob"),
        ("host:n[1", 6, "host list 'n[1'"),
        ("a rank:3-1", 8, "idset '3-1'"),
        ("a And b", 3, "write 'and'"),
        ("not vram\u226540", 9, "U+2265 is typeset text: write >= in its place"),
        ("model=\u201cA100 80GB\u201d", 7, 'write " in its place'),
        ("a \u2013host:n1", 3, "write - in its place"),
        ("\ufeffssd", 1, "U+FEFF is typeset text: delete it"),
        ("is:up", 4, "expected true or false"),
        pytest.param("(" * 100_000, 65, "nested over 64 deep", id="parentheses"),
        pytest.param("not " * 100_000, 261, "nested over 64 deep", id="nots"),
        pytest.param("a " * 200_000, 200_001, "over 100000 items", id="terms"),
        pytest.param("a<" + "1" * 10**6 + "x", 3, "needs a number", id="digits"),
        pytest.param("a" + " " * 10**6 + ")", 10**6 + 2, "has no '('", id="spaces"),
    ],
)
def test_bad_text(text, column, message):
    with pytest.raises(FormatError) as caught:
        on(text)
    assert str(caught.value).startswith("constraints: ")
    assert f", column {column}: " in str(caught.value)
    assert message in str(caught.value)
    assert len(str(caught.value)) < 250


def test_text_counts_the_mappings_around_it():
    deepest = "not (" * 64 + "a" + ")" * 64
    assert on(deepest) == on("not " * 64 + "a")
    with pytest.raises(FormatError, match=r"constraints\.and\[0\]: .* nested over 64 deep"):
        on({"and": [deepest]})


def test_the_deepest_text_can_be_saved():
    text = "a or b and (" * 64 + "a or b and -c,^d!=1" + ")" * 64
    constraint = Request(on(text), constraints="e")._constraint
    assert constraint_from_data(constraint_data(constraint), "saved") == constraint


awkward = st.sampled_from(["a", "or", "Not", "host:", "is:true", "1", *"é≥-,:<>= \n\\"])
names = st.lists(awkward.filter("=".__ne__), min_size=1, max_size=3).map("".join)
values = st.lists(awkward | st.sampled_from("!&'\"^|()"), max_size=4).map("".join)
properties = st.builds("{}{}".format, st.sampled_from(["", "^"]), names)
terms = st.one_of(
    st.lists(properties | st.builds("{}={}".format, properties, values), max_size=2).map(
        lambda some: has(*some)
    ),
    st.builds(
        "properties:'{}'{}{!r}".format,
        names,
        st.sampled_from(["<", "<=", "==", "!=", ">=", ">"]),
        st.floats(allow_nan=False, allow_infinity=False),
    ),
    st.fixed_dictionaries({"hostlist": st.lists(st.sampled_from(["", "or", "n[1,3],m"]))}),
    st.fixed_dictionaries({"ranks": st.lists(st.sampled_from(["", "0", "1-3,7"]))}),
)
constraints = st.recursive(
    terms,
    lambda inner: st.dictionaries(st.sampled_from(["and", "or", "not"]), st.lists(inner)),
    max_leaves=6,
)


@given(constraints)
def test_any_constraint_can_be_written_as_text_and_as_data(written):
    request = on(written)
    compiled = request._fields.constraint
    assert on(constraint_text(compiled)) == request
    assert on(json.loads(json.dumps(constraint_data(compiled)))) == request


@given(st.lists(awkward | st.sampled_from(["and", "not", "rank:", *"!&'\"^|()"])).map("".join))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        outcome = str(Request(f"gpu{{requires:{json.dumps(text)}}}"))
    except FormatError as error:
        outcome = str(error)
    assert outcome.isprintable()

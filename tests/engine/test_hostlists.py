import pickle
import re

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError, Hostlist, Request

# Few letters and many digits, so that names often differ only in where their number starts.
affixes = st.sampled_from(["", "n", "n0", "n1", "0", "1", "-e"])
names = st.builds(
    lambda prefix, number, pad: f"{prefix}{number:0{pad}}",
    affixes,
    st.integers(0, 12) | st.integers(98, 101),
    st.integers(1, 3),
) | st.text("n019-é", min_size=1, max_size=24)


@st.composite
def expressions(draw):
    """An expression with brackets, and its names."""
    prefix, suffix, pad = draw(affixes), draw(affixes), draw(st.integers(1, 3))
    first = draw(st.sampled_from([0, 1, 8, 9, 10, 98, 100]))
    last = first + draw(st.integers(0, 12))
    expanded = [f"{prefix}{number:0{pad}}{suffix}" for number in range(first, last + 1)]
    return f"{prefix}[{first:0{pad}}-{last}]{suffix}", expanded


@st.composite
def lists(draw):
    parts = draw(st.lists(expressions() | names.map(lambda name: (name, [name])), max_size=4))
    return Hostlist(",".join(text for text, _ in parts)), [n for _, some in parts for n in some]


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("", ""),
        ("foox,fooy,fooz", "foox fooy fooz"),
        ("[1-3,5-6]", "1 2 3 5 6"),
        ("foo[0-2]-eth2", "foo0-eth2 foo1-eth2 foo2-eth2"),
        ("foo1,foo1,foo1", "foo1 foo1 foo1"),
        ("[00-02]", "00 01 02"),
        ("[00-2]", "00 01 02"),
        ("foo[1,1,2,1]", "foo1 foo1 foo2 foo1"),
        ("[005,4,11-13]", "005 4 11 12 13"),
        ("gpu[001-002,07-08]", "gpu001 gpu002 gpu07 gpu08"),
        ("n[1-03]", "n1 n2 n3"),
        ("a b[1-2]\tc\nd", "a b1 b2 c d"),
        ("row[0-1]_blade[1-2]", "row0_blade1 row0_blade2 row1_blade1 row1_blade2"),
        (
            "x[09-10,3]c[0]s[7,5]-ib",
            "x09c0s7-ib x09c0s5-ib x10c0s7-ib x10c0s5-ib x3c0s7-ib x3c0s5-ib",
        ),
        ("[1-2][0-1]", "10 11 20 21"),
        ("n[10,09,8]", "n10 n09 n8"),
        ("n[98-100]", "n98 n99 n100"),
        (" a, b[1, 3],,c\n", "a b1 b3 c"),
    ],
)
def test_reading(text, expanded):
    assert list(Hostlist(text)) == expanded.split()


@pytest.mark.parametrize(
    ("expanded", "text"),
    [
        ("", ""),
        ("node4", "node4"),
        ("node4 node5", "node[4-5]"),
        ("hetchy1018 hetchy202", "hetchy[1018,202]"),
        ("vm vm", "vm,vm"),
        ("a3 a0 a1 a2 b a1 a1", "a[3,0-2],b,a[1,1]"),
        ("n098 n099 n100 n007 n1000", "n[098-100,007,1000]"),
        ("yew8 yew008", "yew8,yew008"),
        (
            f"yew008 yew009 yew010 yew8 r2-n09 r2-n10 gateway n{'1' * 25}",
            f"yew[008-010],yew8,r2-n[09-10],gateway,n{'1' * 25}",
        ),
    ],
)
def test_writing(expanded, text):
    assert str(Hostlist(expanded.split())) == text
    assert repr(Hostlist(expanded.split())) == f"Hostlist('{text}')"
    assert list(Hostlist(text)) == expanded.split()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a,n[1-3", "'n[1-3' is not a name"),
        ("n1-3]", "'n1-3]' is not a name"),
        ("r[1-2]n[1-2", "is not a name"),
        ("r[1-2]n[2-1]", "'2-1' runs backwards"),
        ("r[0-999]c[0-999]n[0-1]", "over 1048576 characters"),
        ("r[0-999]n[0-1]," * 100, "over 1048576 characters"),
        ("a\x1bb", r"'a\x1bb' is not a name"),
        ("n[]", "'' is not a number"),
        ("n[1,x]", "'x' is not a number"),
        ("n[[1]]", "is not a name"),
        ("n[-1]", "'-1' is not a number"),
        (f"n[0-{'9' * 19}]", "up to 18 digits"),
        ("n[3-1]", "'3-1' runs backwards"),
        (",".join([f"n[0-{'9' * 18}]"] * 10), "there are over"),
        (None, "None is not text or names"),
        (b"n", "is not a name"),
        (["a", ""], "'' is not a name"),
        (["a", 1], "1 is not a name"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(FormatError) as caught:
        Hostlist(source)
    assert message in str(caught.value)


@pytest.mark.parametrize("name", ["a,b", "n[0-3]", "my node1", "a\n", "\ud800"])
def test_a_name_with_no_text_form_is_kept_but_never_written(name):
    hosts = Hostlist(["n0", name])
    assert list(hosts) == ["n0", name]
    assert name in hosts
    assert repr(hosts) == f"Hostlist({['n0', name]!r})"
    assert pickle.loads(pickle.dumps(hosts)) == hosts
    with pytest.raises(FormatError, match="can't be written in a host list"):
        str(hosts)


def test_what_is_written_stays_within_what_fluxs_library_reads():
    assert str(Hostlist("n[0-1048577]")) == "n[0-1048575,1048576-1048577]"
    scattered = Hostlist(f"n{2 * i}" for i in range(10242))
    assert str(scattered).endswith(",20478],n[20480,20482]")


def by_rfc_29(text):
    """The names in a list, with every number padded like the first between its brackets."""
    for prefix, numbers, suffix in re.findall(r"([^][,]*)(?:\[(.*?)\])?([^][,]*)", text):
        ranges = [item.split("-") for item in numbers.split(",")] if numbers else []
        width = len(ranges[0][0]) if numbers.startswith("0") else 0
        for ends in ranges:
            for number in range(int(ends[0]), int(ends[-1]) + 1):
                yield f"{prefix}{number:0{width}}{suffix}"
        if prefix and not ranges:
            yield prefix


@given(lists())
def test_what_is_written_means_the_same_by_rfc_29(pair):
    hosts, model = pair
    assert list(by_rfc_29(str(hosts))) == list(by_rfc_29(str(Hostlist(model)))) == model


def test_huge_lists_are_not_expanded():
    hosts = Hostlist("n[1000000000-1999999999]-ib")
    assert len(hosts) == 10**9
    assert hosts[-1] == "n1999999999-ib"
    assert "n1500000000-ib" in hosts
    assert "n01500000000-ib" not in hosts
    assert str(hosts[1:]) == "n[1000000001-1999999999]-ib"
    assert {hosts} == {Hostlist("n1[000000000-999999999]-ib")}


@pytest.mark.parametrize(("a", "b"), [("n[18-20]", "n1[8-10]"), ("n[1-2]1", "n1[1-2]")])
def test_lists_that_only_start_alike_differ(a, b):
    assert Hostlist(a) != Hostlist(b)


def test_other_types():
    hosts = Hostlist(numpy.array(["n0", "n1"]))
    assert hosts[numpy.int64(1)] == "n1"
    assert 0 not in hosts
    assert hosts != ["n0", "n1"]
    with pytest.raises(IndexError):
        hosts[2]
    with pytest.raises(TypeError):
        hosts["n0"]


@given(lists(), st.lists(names), st.slices(30))
def test_it_behaves_as_a_list(pair, probes, part):
    hosts, model = pair
    assert list(hosts) == [hosts[i] for i in range(-len(hosts), 0)] == model
    assert list(reversed(hosts)) == model[::-1]
    assert list(hosts[part]) == list(Hostlist(str(hosts[part]))) == model[part]
    for name in model + probes:
        assert (name in hosts) == (name in model)


@given(lists(), lists())
def test_equality_goes_by_the_names(a, b):
    assert (a[0] == b[0]) == (a[1] == b[1])


@given(lists())
def test_round_trips(pair):
    hosts, model = pair
    for text in (str(hosts), str(Hostlist(model))):
        assert list(Hostlist(text)) == model
    for again in (Hostlist(model), Hostlist(hosts), pickle.loads(pickle.dumps(hosts))):
        assert again == hosts
        assert hash(again) == hash(hosts)


def test_anything_with_an_index_is_an_index():
    class Second:
        def __index__(self):
            return 1

    assert Hostlist("a[1-3]")[Second()] == "a2"


def test_names_with_several_ranges_count_towards_the_size_of_a_constraint():
    assert Request("node", constraints={"hostlist": ["r[0-999]n[0-9]"] * 100})
    with pytest.raises(FormatError, match="over 100000 items"):
        Request("node", constraints={"hostlist": ["r[0-999]n[0-9]"] * 101})

"""How a shape or a jobspec asks for part of a device, or for vertices that meet a constraint."""

import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy
import pytest

from rgraph import FormatError, Request, generate
from rgraph._requests.constraint_text import constraint_text
from rgraph._requests.constraints import constraint_data
from rgraph._requests.jobspecs import compile_resources
from rgraph._terms import Count, Term


def jobspec(*members):
    slot = {"type": "slot", "count": 1, "label": "default", "with": list(members)}
    return {"version": 1, "resources": [slot], "tasks": [], "attributes": {}}


def gpu(**keys):
    return {"type": "gpu", "count": 1, **keys}


def refusal(make, *arguments):
    with pytest.raises(FormatError) as caught:
        make(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("shape", "written"),
    [
        *((f"gpu={text}", "gpu=0.25") for text in ("0.25", ".25", " 0.250", "2.5e-01", "25E-2")),
        ("gpu{fraction:0.25}", "gpu=0.25"),
        ("gpu=0.25{-x}", "gpu=0.25"),
        ("gpu=0." + "9" * 40, "gpu=0.9999"),
        ("gpu=1e-04", "gpu=0.0001"),
        ("gpu=2.0{fraction:.5}", "gpu=2{fraction:0.5}"),
        ('gpu=1-4{fraction:"0.5"}', "gpu=1-4{fraction:0.5}"),
        ("gpu=1.0", "gpu"),
        ("node=2.", "node=2"),
        ("memory=1e+16{unit:B}", f"memory={10**16}{{unit:B}}"),
        ("gpu=2{x,fraction:1.0}", "gpu=2"),
        ("node/[core=2;gpu=.5]", "node/[core=2;gpu=0.5]"),
        ("gpu=.5/vram=10", "gpu=0.5/vram=10"),
        ("rack{requires:cooled}/node", "rack{requires:cooled}/node"),
        ("gpu{requires:true}", 'gpu{requires:"true"}'),
        ("gpu=.5{requires:model=h100}", 'gpu=0.5{requires:"model=h100"}'),
        ("gpu{ requires : vram >= 80 , -x }", 'gpu{-x,requires:"vram>=80"}'),
        ("gpu{requires:host:n[1,3] a.com/b}", 'gpu{requires:"host:n[1,3] and a.com/b"}'),
        ('gpu{requires:model="a,}"}', "gpu{requires:\"model='a,}'\"}"),
        ('gpu{requires: "a,b|c"}', 'gpu{requires:"a and b or c"}'),
        ("requires{requires:requires}", "requires{requires:requires}"),
        ("gpu{requires:is:true}", "gpu"),
    ],
)
def test_a_shape_is_written_in_one_way(shape, written):
    request = Request(shape)
    assert str(request) == written
    assert request == Request(written) == pickle.loads(pickle.dumps(request))


def test_a_fraction_is_neither_exclusive_nor_shared():
    one = Count(1, 1)
    (node,) = Request("node/[core;gpu=0.29]")._variants[0]
    assert node.children == (Term("core", one, True), Term("gpu", one, None, fraction=2900))


def test_a_float_of_four_decimal_places_loses_nothing():
    for parts in range(1, 10_000):
        (slot,) = Request(jobspec(gpu(fraction=parts / 10_000)))._variants[0]
        assert slot.children[0].fraction == parts


@pytest.mark.parametrize(
    ("fraction", "count"),
    [
        (1 / 3, "0.3333"),
        (Fraction(2, 3), "0.6666"),
        (Decimal("0.29"), "0.29"),
        (numpy.float32(0.29), "0.29"),
        (numpy.float64(0.57), "0.57"),
        ("0.5", "0.5"),
        (1, "1"),
        (numpy.int8(1), "1"),
    ],
)
def test_a_jobspec_s_fraction_is_any_kind_of_number(fraction, count):
    assert Request(jobspec(gpu(fraction=fraction))) == Request(f"slot/gpu={count}")


@pytest.mark.parametrize("requires", ["a -b", {"properties": ["a", "^b"]}, {"and": ["a", "not b"]}])
def test_a_jobspec_s_requirement_is_text_or_a_mapping(requires):
    assert Request(jobspec(gpu(requires=requires))) == Request('slot/gpu{requires:"a and not b"}')


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("node/gpu=1.5", "column 6: count: above 1 it must be whole, not '1.5'; for part of each"),
        ("node=0.5", "column 1: fraction: a node can't be split"),
        ("storage_node{fraction:0.5}", "a storage_node can't be split"),
        ("slot=0.5/gpu", "a slot can't be split"),
        ("xor_slot{a,fraction:0.5}/gpu", "a xor_slot can't be split"),
        ("gpu=0.00009", "'0.00009' rounds to nothing; the least is 0.0001"),
        ("gpu=5e-324", "rounds to nothing"),
        ("gpu=0.0", "or a fraction such as 0.25, not '0.0'"),
        ("gpu=-0.5", "or a fraction such as 0.25, not '-0.5'"),
        ("gpu=nan", "count: expected a count"),
        ("gpu=0.5-1", "count: expected a count"),
        ("gpu=1e999", "count: expected at most"),
        ("gpu=1e-999999999", "count: expected a count"),
        ("gpu{fraction}", "fraction: expected a number above 0 and at most 1"),
        ("gpu{fractoin:0.5}", "did you mean 'fraction'?"),
        ("gpu=0.5{fraction:0.5}", "count: it must be whole if there is a `fraction`"),
        ("memory=1.5{unit:GB}", "use a smaller unit"),
        ("memory{unit:GB,fraction:0.5}", "use a smaller unit"),
        ("gpu=0.5{x}", "part of a device can't be exclusive"),
        ("node/gpu{requires:vram>=40GB}", "column 6: requires: 'vram>=40GB', column 7: '>=' needs"),
        ('gpu{requires:"a or"}', "requires: 'a or', column 5: expected a term"),
        ("gpu{requires:}", "requires: '', column 1: expected a term"),
        ("gpu{requires}", "requires: expected a mapping or text"),
        ("gpu{requires:a,b}", "unknown key 'b'; a `requires` that has a comma goes in double"),
        ("gpu{requires:a,requires:b}", "repeated key 'requires'"),
        ("gpu{requires:a", "expected ',' or '}'"),
        ("requires:a", "expected a type"),
        ("slot{requires:a}/gpu", "requires: a slot has no properties"),
        ('slot{requires:"a"}/gpu', "expected the slot's label first"),
        ('slot{t,requires:"a"}/gpu', "requires: a slot has no properties"),
        pytest.param("a{requires:" + "['" * 100_000, "expected ',' or '}'", id="open brackets"),
    ],
)
def test_a_shape_that_can_t_be_meant_is_refused(shape, message):
    assert message in refusal(Request, shape)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        *(
            ({"fraction": bad}, "fraction: expected a number above 0 and at most 1")
            for bad in (0, -0.5, 1.5, math.nan, math.inf, True, None, "half", "50%", [], 1j, 9**999)
        ),
        ({"fraction": 1e-5}, "fraction: 1e-05 rounds to nothing"),
        ({"fraction": 0.5, "exclusive": True}, "fraction: part of a device can't be exclusive"),
        ({"fraction": 2, "count": 0}, "fraction: expected a number"),
        ({"count": 0.5}, "count: expected a positive integer, not 0.5; for part of a device"),
        ({"count": "0.5"}, "count: expected a positive integer, not '0.5'; for part of a device"),
        ({"count": 0.5, "unit": "GB"}, "count: expected a positive integer, not 0.5; use a small"),
        ({"requires": "a (b"}, "requires: 'a (b', column 3: this '(' is never closed"),
        ({"requires": {"or": ["a", "<"]}}, "requires.or[1]: '<', column 1: expected a property"),
        ({"requires": {"model": "h100"}}, "requires: unknown key 'model'"),
        ({"requires": {"hostlist": ["n*"]}}, "requires: the hostlist 'n*' can't have a glob"),
        ({"requires": None}, "requires: expected a mapping or text, not None"),
    ],
)
def test_a_jobspec_that_can_t_be_meant_is_refused(keys, message):
    assert f"jobspec: resources[0].with[0].{message}" in refusal(Request, jobspec(gpu(**keys)))


def test_all_the_requirements_of_a_request_share_one_limit():
    demanding = gpu(requires={"properties": ["a"] * 40_000})
    message = refusal(Request, jobspec(*[demanding] * 1000))
    assert message == "jobspec: resources[0].with[2].requires: over 100000 items"


@pytest.mark.parametrize("write", [constraint_data, constraint_text])
def test_the_deepest_requirement_can_be_saved(write):
    text = "a or b and (" * 64 + "a or b and -c,^d!=1" + ")" * 64
    (slot,) = Request(jobspec(gpu(requires=text)))._variants[0]
    saved = [gpu(requires=write(slot.children[0].requires))]
    assert compile_resources(saved, "saved") == slot.children


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("node/gpu=0.5", "'gpu' has a fraction, which only a request can have"),
        ("node/gpu=2{fraction:0.5}", "'gpu' has a fraction, which only a request can have"),
        ("node{requires:ssd}/gpu", "'node' has 'requires', which only a request can have"),
    ],
)
def test_hardware_has_no_fractions_or_requirements(shape, message):
    graph = generate("rack/node/core")
    assert message in refusal(generate, shape)
    assert message in refusal(graph.add, "/cluster0/rack0", shape)
    assert graph.count("node") == 1

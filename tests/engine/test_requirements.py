"""`requires`, constraints as text, and the labels of the slots that were chosen."""

import pickle

import pytest
from support.checked import generate

from rgraph import FormatError, Gang, IdSet, Request

MODELS = [("t4", "16"), ("a100", "40"), ("a100", "80.0"), ("h100", "80")]
EITHER = "[xor_slot{fast}/gpu=2{requires:model=h100};xor_slot{slow}/gpu=2{requires:model=a100}]"


@pytest.fixture
def graph():
    graph = generate("rack=2/node=2/[core=4;gpu=2]")
    for rank, (model, vram) in enumerate(MODELS):
        graph.set_property(graph.find(rank, type="gpu"), "model", model)
        graph.set_property(graph.find(rank, type="gpu"), "vram", vram)
    return graph


@pytest.mark.parametrize(
    ("requirement", "ranks"),
    [
        ("model=a100", "1-2"),
        ("vram>=80", "2-3"),
        ("vram==80", "2-3"),
        ("vram=80", "3"),
        ("model=t4 or vram>40", "0,2-3"),
        ("vram>16 and not host:node2", "1,3"),
        ("rank:1", "1"),
    ],
)
def test_a_term_takes_only_vertices_that_meet_it(graph, requirement, ranks):
    assert graph.match(f'node=1+/gpu{{requires:"{requirement}"}}').ranks == IdSet(ranks)


@pytest.mark.parametrize("value", ["", "large", "80GB", "nan", "inf"])
def test_a_comparison_is_false_of_what_is_no_finite_number(value):
    graph = generate("node/gpu=2")
    graph.set_property("/cluster0/node0/gpu0", "vram", value)
    assert graph.match("gpu{requires:vram>0 or vram<=0}") is None


def test_properties_are_not_inherited_and_each_level_has_its_own(graph):
    graph.set_property("/cluster0/rack1", "cooled")
    assert graph.match("node{requires:cooled}") is None
    assert graph.match("rack{requires:cooled}/node/gpu{requires:model=a100}").ranks == IdSet(2)


def test_a_vertex_that_is_held_whole_brings_what_does_not_meet_it(graph):
    graph.set_property("/cluster0/rack0/node1/gpu1", "nvlink")
    assert graph.match("node/gpu{requires:nvlink}").ids("gpu") == {1: IdSet("1")}
    assert graph.match("node{x}/gpu{requires:nvlink}").ids("gpu") == {1: IdSet("0-1")}


def test_a_requirement_decides_which_vertices_host_a_slot():
    graph = generate("node/socket=2/gpu=2")
    fast = graph.find(type="gpu")[1:3]
    graph.set_property(fast, "fast")
    assert graph.match(Request("slot/gpu=2{requires:fast}", spill=False)).vertices("gpu") == fast


def test_a_request_follows_properties_as_they_change_and_are_rolled_back(graph):
    request = Request("gpu=0.5{requires:model=b200}")
    assert graph.match(request) is None
    with graph.transaction() as step:
        graph.set_property("/cluster0/rack1/node2/gpu1", "model", "b200")
        assert graph.match(request).ids("gpu") == {2: IdSet("1")}
        step.rollback()
    assert not graph.satisfiable(request)


def test_constraints_as_text_test_the_nodes(graph):
    graph.set_property([1, 2], "age", "7")
    assert graph.match(Request("node=1+", constraints="age>5 -host:node1")).ranks == IdSet(2)
    gang = Gang("gpu{requires:vram>=80}", "1+", constraints="not age>5")
    assert graph.match(gang).ids("gpu") == {3: IdSet("0-1")}


def test_reserve_victims_and_repair_keep_to_a_requirement(graph):
    large = "gpu=2{requires:vram>=80}"
    graph.allocate(Gang(large, 1, duration=50), job="gang")
    graph.allocate(Request(large, duration=20), job="short")
    graph.allocate("gpu", job="cheap")
    assert graph.match(large, reserve=True).start == 20
    assert graph.victims(large, {"cheap": 0, "short": 5}) == ["short"]
    graph.mark_down(2)
    assert graph.repair("gang") is None
    graph.release("short")
    assert graph.repair("gang").ranks == IdSet(3)


def test_the_first_alternative_that_fits_anywhere_is_used_and_named(graph):
    placed = [graph.allocate(EITHER) for _ in range(3)]
    assert [(held.slots, str(held.hosts)) for held in placed] == [
        ({"fast": 1}, "node3"),
        ({"slow": 1}, "node1"),
        ({"slow": 1}, "node2"),
    ]
    for same in graph, graph.copy(), pickle.loads(pickle.dumps(graph)):
        assert [held.slots for held in same.jobs.values()] == [held.slots for held in placed]
    assert pickle.loads(pickle.dumps(placed[0])).slots == {"fast": 1}
    assert "; no other alternative fits either" in str(graph.explain(EITHER))


def test_a_reservation_takes_the_alternative_that_starts_soonest(graph):
    for rank, duration in {1: 30, 2: 10, 3: 20}.items():
        graph.allocate(Request("node", duration=duration), under=rank)
    held = graph.reserve(EITHER)
    assert (held.start, held.slots) == (10, {"slow": 1})


@pytest.mark.parametrize(
    ("asked", "slots"),
    [
        ("[core;gpu]", {}),
        ("slot=3/core", {"default": 3}),
        ("slot=2{outer}/slot=2{inner}/core", {"outer": 2, "inner": 4}),
        (Request("[slot=3{a}/gpu;slot=3{b}/core=2]", flexible=True), {"a": 2, "b": 1}),
        (Gang("slot{rank}/gpu", 3), {"rank": 3}),
    ],
)
def test_slots_counts_each_slot_that_was_written(graph, asked, slots):
    assert graph.match(asked).slots == slots


def test_r_has_no_labels(graph):
    r = graph.match("slot=3{task}/core").to_r()
    assert graph.claim(r, job=1).slots == {"default": 3}


def test_a_request_has_at_most_1024_labels():
    graph = generate("node/memory=2000{unit:GB}")
    slots = [f"slot{{s{number}}}/memory" for number in range(1025)]
    assert len(graph.match(f"[{';'.join(slots[1:])}]").slots) == 1024
    with pytest.raises(FormatError, match="over 1024 different labels"):
        graph.match(f"[{';'.join(slots)}]")


def test_an_explanation_counts_only_what_meets_a_requirement(graph):
    why = graph.explain("node=3/gpu{requires:vram>=80}")
    assert (why.type, why.needed, why.available) == ("node", 3, 2)
    assert str(why) == (
        "impossible: needs 3 nodes with 1 gpu (vram>=80) and 2 have them; "
        "4 of 8 gpus meet 'vram>=80'"
    )


def test_an_explanation_blames_only_what_meets_a_requirement(graph):
    graph.allocate("node", job="small", under=0)
    graph.allocate("node", job="large", under=3)
    assert graph.explain("gpu{requires:model=h100}").jobs == ["large"]
    graph.mark_down([0, 3])
    assert graph.explain("gpu{requires:model=h100}").down == ["/cluster0/rack1/node3"]


@pytest.mark.parametrize(
    ("asked", "ending"),
    [
        ("gpu{requires:model=b200}", "none of 8 gpus meets 'model=b200'"),
        ("gpu{requires:modle=h100}", "meets 'modle=h100' (did you mean 'model=h100'?)"),
        ("gpu{requires:speed>3}", "meets 'speed>3', and there is no gpu with the property 'speed'"),
        ("node{requires:model=h100}/gpu", "'model=h100' (a gpu has it: put `requires` on the gpu)"),
        (Request("gpu", constraints="vram>40"), "'vram' (a gpu has it: put `requires` on the gpu)"),
    ],
)
def test_an_explanation_helps_with_a_property_that_nothing_has(graph, asked, ending):
    why = graph.explain(asked)
    assert why.verdict == "impossible"
    assert str(why).endswith(ending)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("node/gpu{requires:vram>=80GB}", "column 6: requires: .* a number with no unit"),
        ("slot{a,requires:fast}/gpu", "column 1: requires: a slot has no properties"),
    ],
)
def test_a_malformed_requirement_is_refused(graph, shape, message):
    with pytest.raises(FormatError, match=message):
        graph.allocate(shape)

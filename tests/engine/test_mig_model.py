"""The guide's model of MIG allows just the layouts that NVIDIA's placement tables do."""

import contextlib
import io
import re
from pathlib import Path

import pytest
from support.checked import generate

import rgraph

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "guides" / "gpus.md"

# An 80 GB A100 or H100: each profile's slices of memory, their possible starts, and the most of it.
TABLE = {
    "1g.10gb": (1, {0, 1, 2, 3, 4, 5, 6}, 7),
    "1g.10gb+me": (1, {0, 1, 2, 3, 4, 5, 6}, 1),
    "1g.20gb": (2, {0, 2, 4, 6}, 4),
    "2g.20gb": (2, {0, 2, 4}, 3),
    "3g.40gb": (4, {0, 4}, 2),
    "4g.40gb": (4, {0}, 1),
    "7g.80gb": (8, {0}, 1),
}


@pytest.fixture(scope="module")
def guide():
    section = GUIDE.read_text(encoding="utf-8").partition("## Model MIG")[2]
    names = {"rgraph": rgraph}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(re.search(r"```python\n(.*?)```", section, re.S)[1], names)
    return names


@pytest.fixture
def instance(guide):
    return guide["instance"]


@pytest.fixture
def cluster(guide):
    def make(shape="node/gpu"):
        graph = generate(shape)
        for gpu in graph.find(type="gpu"):
            guide["enable_mig"](graph, gpu)
        return graph

    return make


def positions(held):
    return [int(vertex.properties["at"]) for vertex in held.vertices("slice")]


@pytest.mark.parametrize("profile", TABLE)
def test_a_profile_starts_only_where_it_may(cluster, instance, profile):
    graph, (size, starts, _) = cluster(), TABLE[profile]
    media, slices = graph.find(type="media"), graph.find(type="slice")
    for at in range(8):
        held = graph.match(instance(profile), under=media + slices[at : at + size])
        expected = (list(range(at, at + size)), {f"at{at}": 1}) if at in starts else None
        assert (held and (positions(held), held.slots)) == expected


@pytest.mark.parametrize("profile", TABLE)
def test_a_gpu_has_room_for_just_so_many_of_a_profile(cluster, instance, profile):
    graph = cluster()
    assert sum(graph.allocate(instance(profile)) is not None for _ in range(9)) == TABLE[profile][2]


@pytest.mark.parametrize(
    ("without", "layouts"), [({"1g.10gb+me"}, 78), ({"1g.10gb+me", "1g.20gb"}, 19)]
)
def test_the_number_of_layouts_to_which_nothing_can_be_added(cluster, instance, without, layouts):
    graph = cluster()
    slices = graph.find(type="slice")
    requests = {name: instance(name) for name in TABLE if name not in without}

    def completions(at):
        if at == 8:
            return all(graph.match(request) is None for request in requests.values())
        total = completions(at + 1)
        for name, request in requests.items():
            end = at + TABLE[name][0]
            if held := graph.allocate(request, under=slices[at:end]):
                total += completions(end)
                graph.release(held.job)
        return total

    assert completions(0) == layouts


def test_a_3g_leaves_room_for_the_only_4g(cluster, instance):
    graph = cluster()
    assert positions(graph.allocate(instance("3g.40gb"))) == [4, 5, 6, 7]
    assert positions(graph.allocate(instance("4g.40gb"))) == [0, 1, 2, 3]
    assert graph.explain(instance("1g.10gb")).verdict == "busy"


def test_an_instance_never_spans_two_gpus(cluster, instance):
    graph = cluster("node/gpu=2")
    slices = graph.find(type="slice")
    assert graph.match(instance("4g.40gb"), under=slices[:2] + slices[10:12]) is None


def test_a_whole_gpu_and_an_instance_exclude_each_other(cluster, instance):
    graph = cluster()
    graph.allocate(instance("1g.10gb"), job="small")
    assert (graph.match("gpu"), graph.count("gpu", "free")) == (None, 0)
    assert graph.victims("gpu", {"small": 1}) == ["small"]
    graph.release("small")
    graph.allocate("gpu")
    assert [graph.match(instance(profile)) for profile in TABLE] == [None] * len(TABLE)


@pytest.mark.parametrize("fraction", ["gpu=0.0001", "gpu=0.5"])
@pytest.mark.parametrize("profile", TABLE)
def test_a_fraction_and_an_instance_exclude_each_other(cluster, instance, fraction, profile):
    requests = [rgraph.Request(each, duration=10) for each in (fraction, instance(profile))]
    for first, second in requests, requests[::-1]:
        graph = cluster()
        assert graph.allocate(first)
        assert graph.allocate(second) is None
        assert graph.reserve(second).start == 10


def test_each_start_is_tried_on_every_gpu_before_the_next(cluster, instance):
    graph = cluster("node/gpu=2")
    placed = [graph.allocate(instance("3g.40gb")) for _ in range(4)]
    found = [(held.vertices("gpu")[0].id, positions(held)[0]) for held in placed]
    assert found == [(0, 4), (1, 4), (0, 0), (1, 0)]


def test_a_requirement_keeps_fractions_off_a_gpu_with_mig(guide):
    graph = generate("node/gpu=2")
    guide["enable_mig"](graph, "/cluster0/node0/gpu0")
    assert graph.match("gpu=0.5").ids("gpu") == {0: rgraph.IdSet(0)}
    assert graph.match("gpu=0.5{requires:-mig}").ids("gpu") == {0: rgraph.IdSet(1)}

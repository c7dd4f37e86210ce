"""What the strategies draw with `devices=True` and `gangs=True`."""

import json
import pickle

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import rgraph
from rgraph import FormatError, Gang, Group, Request
from rgraph.testing import events, graphs, requests

SEARCH = settings(max_examples=2000, phases=[Phase.generate])


@pytest.mark.parametrize(
    "text",
    [r"gpu=0.", "requires", "/vram", "vram>", "Gang(", "'1-3'", "max_per", "slices", "Group("],
)
def test_each_kind_of_request_is_drawn_and_can_fit(text):
    graph = rgraph.generate("rack=2/node=2/[core=4;gpu=2/vram=80{unit:GB}]")
    graph.set_property(graph.find(type="gpu")[:4], "vram", "80")
    drawn = requests(graph, devices=True, gangs=True)
    assert find(drawn, lambda each: text in repr(each) and graph.match(each), settings=SEARCH)


def test_devices_have_pools_and_differ_within_a_node():
    def is_mixed(graph):
        gpus = graph.find(next(iter(graph.ranks)), type="gpu")
        return len({gpu.properties.get("model") for gpu in gpus if gpu.children}) > 1

    assert find(graphs(devices=True), is_mixed, settings=SEARCH).count("vram")


@given(requests())
def test_by_default_requests_are_plain(drawn):
    assert type(drawn) is Request
    assert not any(word in repr(drawn) for word in ("=0.", "fraction", "requires"))


@settings(deadline=None)
@given(graphs(devices=True), st.data())
def test_whatever_is_drawn_can_be_placed_saved_claimed_and_shown(graph, data):
    rebuilt = graph.copy()
    for event in data.draw(events(graph, devices=True, gangs=True)):
        if event[0] == "submit" and (held := graph.allocate(event[2], job=event[1])):
            r = json.loads(json.dumps(held.to_r()))
            assert rebuilt.claim(r, job=held.job).amount("gpu") == held.amount("gpu")
            if isinstance(event[2], Gang | Group):
                assert pickle.loads(pickle.dumps(graph)).jobs[held.job]._gang()[0] == event[2]
    graph.check()
    assert rgraph.diff(graph, pickle.loads(pickle.dumps(graph))) == []
    assert rgraph.show(graph)
    assert rgraph.show(graph, html=True)


def test_the_options_are_flags():
    for draw in lambda: graphs(devices=1), lambda: requests(gangs="yes"):
        with pytest.raises(FormatError, match="true or false"):
            draw()

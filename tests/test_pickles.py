"""What an earlier release pickled still loads, and means what it meant.

A folder of data/pickles/ is never rewritten. To add a release's, run this file with that release
installed: `python tests/test_pickles.py FOLDER`.
"""

import pickle
import sys
from pathlib import Path

import pytest
from support import ROOT

import rgraph
from rgraph import Gang, Request

RELEASES = sorted((ROOT / "tests/data/pickles").iterdir())


def a_request():
    on = {
        "and": [{"hostlist": ["elm[0-6]"]}, {"ranks": ["1-7"]}, {"not": [{"properties": ["old"]}]}]
    }
    return Request("node=1,2,4/slot=2/[core=2-3;memory=8]", duration=600, constraints=on)


def a_gang():
    return Gang("[core;gpu]", 4, within="rack", slices={"node": 2}, leader="core", duration=900)


def a_graph():
    shape = "rack=2/node=4/[core=8;gpu=2;memory=64{unit:GB}]"
    graph = rgraph.generate(shape, hosts="elm[0-7]", policy="hinode")
    graph.now = 100
    graph.set_property("elm1", "old")
    graph.mark_down("elm2", source="health", reason="fan")
    graph.allocate(a_gang(), job="gang")
    graph.allocate(Request("slot/core=2", duration=50))
    graph.reserve(Request("node=2", duration=60), job="later", not_before=2000)
    graph.downtime("/cluster0/rack0", 5000, 6000)
    return graph


MAKERS = {"graph": a_graph, "request": a_request, "gang": a_gang}


def loaded(release, name):
    return pickle.loads((release / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_graph(release):
    old, new = loaded(release, "graph"), a_graph()
    assert type(old) is rgraph.Graph
    old.check()
    assert set(old.jobs) == {"gang", "later", 1}
    assert not rgraph.diff(old, new)
    assert old.allocate("slot/core").to_r() == new.allocate("slot/core").to_r()


@pytest.mark.parametrize("name", ["request", "gang"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_request(release, name):
    old, new = loaded(release, name), MAKERS[name]()
    assert (old, hash(old), repr(old)) == (new, hash(new), repr(new))
    assert a_graph().allocate(old).to_r() == a_graph().allocate(new).to_r()


if __name__ == "__main__":
    for name, make in MAKERS.items():
        Path(sys.argv[1], f"{name}.pickle").write_bytes(pickle.dumps(make()))

"""Operations on all of a 16,384-node graph."""

import json
import random

import pytest
from clusters import flat_r, racked, with_mixed_jobs

import rgraph

SIZE = 16384


@pytest.fixture(scope="module")
def busy():
    return with_mixed_jobs(SIZE, 10_000)


def test_load_r(measure, tmp_path):
    path = tmp_path / "R.json"
    path.write_text(json.dumps(flat_r(SIZE)))
    assert measure(lambda: rgraph.load(path)).count("core") == SIZE * 96


def test_allocate_every_node_and_write_r(measure):
    text = measure(
        lambda graph: json.dumps(graph.allocate(f"node={SIZE}").to_r()), fresh=lambda: racked(SIZE)
    )
    assert len(text) < 1000


def test_copy_with_10000_jobs(measure, busy):
    assert len(measure(busy.copy).jobs) == 10_000


def test_save_and_load_with_10000_jobs(measure, busy, tmp_path):
    def run():
        busy.save(tmp_path / "snapshot.json")
        return rgraph.load(tmp_path / "snapshot.json")

    assert measure(run).count("core", "allocated") == busy.count("core", "allocated")


def test_add_5000_nodes_with_an_allocation_after_each(measure, busy):
    rng, request = random.Random(1), rgraph.Request("[core=8;gpu]")

    def run(graph):
        for _ in range(5000):
            graph.add(f"/cluster0/rack{rng.randrange(SIZE // 32)}", "node/[core=96;gpu=4]")
            graph.allocate(request)
        return graph

    assert len(measure(run, fresh=busy.copy, rounds=3).jobs) == 15_000


def test_reserve_half_the_nodes_behind_10000_jobs(measure, busy):
    request = rgraph.Request(f"node={SIZE // 2}", duration=3600)
    assert measure(lambda: busy.match(request, reserve=True)).reserved


def test_explain_behind_10000_jobs(measure, busy):
    assert measure(lambda: busy.explain(f"node={SIZE // 2}")).verdict == "busy"

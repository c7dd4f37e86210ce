"""An operator's marks, and how they find their vertices in a later inventory."""

import json

import pytest
from support.documents import r_document

import rgraph
from rgraph import FormatError, IdSet, RGraphError
from rgraph._flux.marks import Marks

# As release d290644 stored it, after `rgraph flux down` on a rack, a node and a GPU.
RELEASED = (
    '{"version": 1, "marks": [["/cluster0/rack0", null, "power work"], '
    '["/cluster0/rack1/fir2", 2, ""], ["/cluster0/rack1/fir3/gpu0", 3, "bad memory"]]}'
)


def tree(*paths, ranks=None):
    """A graph with these leaves. A name that starts with `fir` or `vm` is a node's."""
    vertices, edges, next_rank = {}, [], iter(IdSet(ranks or "0-99"))
    for path in paths:
        names, rank = path.split("/")[1:], -1
        for depth, name in enumerate(names, 1):
            here = "/" + "/".join(names[:depth])
            if here not in vertices:
                base = name.rstrip("0123456789")
                type = "node" if base in ("fir", "vm") else "cluster" if depth == 1 else base
                about = {"type": type, "name": name, "id": int(name[len(base) :] or -1)}
                about |= {"rank": next(next_rank) if type == "node" else rank}
                vertices[here] = about | {"paths": {"containment": here}}
                if depth > 1:
                    edges.append({"source": here.rpartition("/")[0], "target": here})
            rank = vertices[here]["rank"]
    nodes = [{"id": path, "metadata": about} for path, about in vertices.items()]
    return rgraph.load({"graph": {"nodes": nodes, "edges": edges}})


def stored(graph, *wheres):
    marks = Marks(graph)
    for where in wheres:
        marks.down(where, "fault")
    return json.loads(json.dumps(marks.record))


def down(graph, record):
    Marks(graph, record)
    return sorted(path for path, _, _ in graph.outages)


def brokers(ranks, hosts):
    return rgraph.generate(f"node={len(hosts)}/gpu=2", ranks=ranks, hosts=hosts)


MOVES = {
    "a new rack": (
        ["/c0/fir1/gpu0", "/c0/fir2/gpu0"],
        "/c0/fir2/gpu0",
        ["/c0/rack0/fir1/gpu0", "/c0/rack1/fir2/gpu0"],
        "/c0/rack1/fir2/gpu0",
    ),
    "a node to another rack and rank": (
        ["/c0/rack0/fir1/gpu0", "/c0/rack0/fir2/gpu0"],
        "fir2",
        ["/c0/rack0/fir0/gpu0", "/c0/rack0/fir1/gpu0", "/c0/rack1/fir2/gpu0"],
        "/c0/rack1/fir2",
    ),
    "new sockets": (
        ["/c0/fir1/gpu0", "/c0/fir1/gpu1"],
        "/c0/fir1/gpu1",
        ["/c0/fir1/socket0/gpu0", "/c0/fir1/socket1/gpu1"],
        "/c0/fir1/socket1/gpu1",
    ),
    "another socket": (
        ["/c0/fir1/socket0/core0", "/c0/fir1/socket1/core1"],
        "/c0/fir1/socket1/core1",
        ["/c0/fir1/socket0/core1", "/c0/fir1/socket1/core0"],
        "/c0/fir1/socket0/core1",
    ),
    "no topology any more": (
        ["/elm0/rack0/fir1/socket0/gpu0"],
        "/elm0/rack0/fir1/socket0/gpu0",
        ["/c0/fir1/gpu0"],
        "/c0/fir1/gpu0",
    ),
    "a rack into a row": (
        ["/c0/rack0/fir1", "/c0/rack1/fir2"],
        "/c0/rack1",
        ["/c0/row0/rack0/fir1", "/c0/row1/rack1/fir2"],
        "/c0/row1/rack1",
    ),
    "one of two namesakes": (
        ["/c0/fir1/socket0/memory0", "/c0/fir1/socket1/memory0"],
        "/c0/fir1/socket1/memory0",
        [f"/c0/fir0/socket{i}/memory0" for i in (0, 1)]
        + [f"/c0/fir1/socket{i}/numa0/memory0" for i in (0, 1)],
        "/c0/fir1/socket1/numa0/memory0",
    ),
    "a new name for the cluster": (["/c0/fir1"], "/c0", ["/elm0/rack0/fir1"], "/elm0"),
}


@pytest.mark.parametrize("as_released", [False, True])
@pytest.mark.parametrize(("before", "where", "after", "path"), MOVES.values(), ids=MOVES)
def test_a_mark_follows_its_vertex_and_is_lifted_there(before, where, after, path, as_released):
    record = stored(tree(*before), where)
    if as_released:
        del record["identities"], record["extents"]
    graph = tree(*after)
    marks = Marks(graph, record)
    assert graph.outages == [(path, "admin", "fault")]
    assert down(tree(*before), marks.record) == down(tree(*before), record)
    assert marks.up(path) == (1, [])
    assert marks.record["marks"] == []


def test_a_mark_stays_on_a_pool_of_a_new_size():
    def graph(size):
        return rgraph.generate(f"node/[core;memory={size}]")

    [pool] = graph(64).find(type="memory")[:1]
    assert down(graph(128), stored(graph(64), pool.path)) == [pool.path]


def test_a_vertex_that_is_split_is_down_in_every_part():
    parts = ["/c0/fir1/socket0/memory0", "/c0/fir1/socket1/memory0"]
    assert down(tree(*parts), stored(tree("/c0/fir1/memory0"), "/c0/fir1/memory0")) == parts


@pytest.mark.parametrize(
    ("there", "gone"),
    [
        ("/c0/fir1/gpu0", "/c0/fir2/gpu0"),
        ("/c0/fir1/socket0/memory0", "/c0/fir1/socket1/memory0"),
        ("/c0/row0/rack0/chassis0", "/c0/row0/rack1/chassis0"),
    ],
)
def test_a_mark_waits_for_its_vertex_and_passes_to_no_other(there, gone, caplog):
    record = stored(tree(gone, there), gone)
    graph = tree(there)
    assert (Marks(graph, record).record, graph.outages) == (record, [])
    assert gone in caplog.text
    assert down(tree(there, gone), record) == [gone]


def test_a_namesake_higher_up_does_not_share_its_mark():
    paths = ["/c0/fir1/memory0", "/c0/fir1/socket0/memory0"]
    for path in paths:
        assert down(tree(*paths), stored(tree(*paths), path)) == [path]


@pytest.mark.parametrize("as_released", [False, True])
def test_a_host_that_is_named_as_a_gpu_is_not_taken_for_one(as_released):
    record = stored(brokers("0-1", ["gpu0", "gpu1"]), "/cluster0/gpu1/gpu0")
    if as_released:
        del record["identities"], record["extents"]
    assert down(brokers("0", ["gpu0"]), record) == []
    assert down(brokers("0-1", ["gpu1", "gpu0"]), record) == ["/cluster0/gpu1/gpu0"]


def test_marks_tell_the_brokers_of_one_host_apart():
    marks = Marks(brokers("0-2", ["vm"] * 3))
    assert marks.down("1", "fan") == 1
    assert marks.down("/cluster0/vm/gpu1", "") == 3
    record = json.loads(json.dumps(marks.record))

    alone = brokers("0", ["vm"])
    assert (Marks(alone, record).record, alone.down) == (record, IdSet())

    shifted = brokers("0-3", ["fir0", "vm", "vm", "vm"])
    marks = Marks(shifted, record)
    assert (shifted.down, shifted.count("gpu", "up")) == (IdSet("2"), 4)
    assert marks.up("2") == (1, ["/cluster0/vm/gpu1 is still down: admin"])


@pytest.mark.parametrize(("ranks", "hosts"), [("0-3", "fir[0-3]"), ("4-7", "fir[1,0,3,2]")])
def test_the_released_form_of_marks_is_read(ranks, hosts):
    graph = rgraph.generate("rack=2/node=2/gpu=2", ranks=ranks, hosts=hosts)
    marks = Marks(graph, json.loads(RELEASED))
    assert {path: reason for path, _, reason in graph.outages} == {
        "/cluster0/rack0": "power work",
        "/cluster0/rack1/fir2": "",
        "/cluster0/rack1/fir3/gpu0": "bad memory",
    }
    assert marks.record["version"] == 1
    assert None not in marks.record["identities"]


def test_the_stored_form_of_identities_is_read():
    record = json.loads(
        '{"version": 1, "marks": [["/c0/rack0", null, ""], ["/c0/rack1/fir2", 7, ""], '
        '["/c0/rack1/fir3/socket1/memory0", 8, ""]], '
        '"identities": [[null, "", []], ["fir2", "7", null], ["fir3", "8", ["socket1"]]]}'
    )
    graph = tree("/c0/rack0", "/c0/fir2", "/c0/fir3/socket0/memory0", "/c0/fir3/socket1/memory0")
    assert down(graph, record) == ["/c0/fir2", "/c0/fir3/socket1/memory0", "/c0/rack0"]


@pytest.mark.parametrize("where", ["oak1", "", "/nowhere/*", None, 3])
def test_a_bad_mark_changes_nothing(where):
    graph = rgraph.generate("node=4/core")
    marks = Marks(graph)
    with pytest.raises(RGraphError):
        marks.down(where, "")
    assert (graph.outages, marks.record["marks"]) == ([], [])


@pytest.mark.parametrize(
    ("reason", "identities", "error"),
    [
        ("\ud800", None, r"marks\[1\]: expected text"),
        ("", [None], "identities: 1 for 2 marks"),
        ("", [None, ["node1", "1"]], r"identities\[1\]: expected a host"),
        ("", [None, ["node1", "x", None]], r"identities\[1\]"),
        ("", [None, ["node1", "1", [[]]]], r"identities\[1\]: expected text"),
    ],
)
def test_a_bad_record_marks_nothing(reason, identities, error):
    graph = rgraph.generate("node=2")
    marks = [["/cluster0/node0", 0, "hot"], ["/cluster0/node1", 1, reason]]
    with pytest.raises(FormatError, match=error):
        Marks(graph, {"version": 1, "marks": marks, "identities": identities})
    assert not graph.outages


def tree_pool(topo):
    document = r_document("0", "fir0", {"core": "0-3"})
    return rgraph.load(document | {"scheduling": {"children": [{"ranks": "0", "topo": topo}]}})


ONE = {"cores": "0-3", "memory": 64}
TWO = {"socket": [{"cores": "0-1", "memory": 32}, {"cores": "2-3", "memory": 32}]}


def numa(*sizes):
    domains = [{"cores": str(i), "memory": size} for i, size in enumerate(sizes)]
    return {"socket": [{"numa": domains[:2]}, {"numa": domains[2:]}]}


@pytest.mark.parametrize("as_released", [False, True])
@pytest.mark.parametrize(
    ("before", "where", "after", "names"),
    [
        (ONE, "memory0", TWO, "memory0 memory1"),
        (TWO, "socket1/memory1", ONE, "memory0"),
        (TWO, "socket1/memory1", numa(16, 16, 16, 16), "memory2 memory3"),
        (TWO, "socket0/memory0", numa(15, 16, 16, 16), "memory0 memory1"),
        (numa(16, 16, 16, 16), "socket0/numa1/memory1", TWO, "memory0"),
    ],
)
def test_a_mark_covers_the_same_memory_in_other_pools(before, where, after, names, as_released):
    record = stored(tree_pool(before), f"/*/fir0/{where}")
    if as_released:
        del record["identities"], record["extents"]
    assert [path.split("/")[-1] for path in down(tree_pool(after), record)] == names.split()


def test_a_mark_on_a_pool_that_is_missing_waits():
    record = stored(tree_pool(TWO), "/*/fir0/socket1/memory1")
    graph = tree_pool({"socket": TWO["socket"][:1]})
    assert (Marks(graph, record).record, graph.outages) == (record, [])


@pytest.mark.parametrize(
    ("after", "names"),
    [
        ({"cores": "0-3"}, "core2 core3"),
        (ONE, "core2 core3 memory0"),
        ({"socket": [{"cores": "2-3"}, {"cores": "0-1"}]}, "core2 core3"),
        (numa(16, 16, 16, 16), "socket1"),
    ],
)
def test_a_mark_on_a_socket_stays_with_what_was_in_it(after, names):
    record = stored(tree_pool(TWO), "/*/fir0/socket1")
    assert [path.split("/")[-1] for path in down(tree_pool(after), record)] == names.split()


def test_the_nodes_of_a_rack_that_has_gone_keep_its_mark_even_while_away():
    record = stored(tree("/c0/rack0/fir0", "/c0/rack1/fir1", "/c0/rack1/fir2"), "/c0/rack1")
    graph = tree("/c0/fir0", "/c0/fir1")
    record = json.loads(json.dumps(Marks(graph, record).record))
    assert [path for path, _, _ in graph.outages] == ["/c0/fir1"]
    assert down(tree("/c0/fir0", "/c0/fir1", "/c0/fir2"), record) == ["/c0/fir1", "/c0/fir2"]


def test_a_mark_on_a_racks_pool_covers_its_parts():
    before = rgraph.generate("rack=2/[storage=1000{unit:GB};node]")
    after = rgraph.generate("rack=2/[shelf=2/storage=500{unit:GB};node]")
    record = stored(before, "/*/rack1/storage*")
    assert down(after, record) == [v.path for v in after.find("/*/rack1", type="storage")]


@pytest.mark.parametrize("extents", [[None, None], [3], [[["/c0"]]], [{"type": "memory"}]])
def test_a_bad_extent_is_refused(extents):
    record = {"version": 1, "marks": [["/cluster0", None, ""]], "extents": extents}
    with pytest.raises(FormatError, match="extents"):
        Marks(rgraph.generate("node"), record)

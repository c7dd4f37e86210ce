import json
import re
import runpy
from html.parser import HTMLParser

import pytest
from support import ROOT
from support.querying import query

import rgraph
from rgraph._cli import main

HOSTILE = "</script><!-- <img src=x onerror=alert(1)> \"q\" 'q' & $data \\ \x1b[2J\n\u202e"


@pytest.fixture
def graph():
    return rgraph.generate("rack=2/node=16/[core=64;gpu=8]")


def tree(graph):
    return rgraph.show(graph).split("\n\n")[2].splitlines()


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_the_summary_counts_each_type_in_each_state(graph):
    graph.mark_down("node[0-3]")
    graph.allocate("node=2")
    graph.allocate(rgraph.Request("gpu=3", duration=10))
    graph.reserve("node=26")
    headline, table, _ = rgraph.show(graph).split("\n\n")
    assert headline == "32 nodes: 25 idle, 3 in use, 4 down. 2 jobs running, 1 reserved."
    assert [line.split() for line in table.splitlines()] == [
        ["type", "total", "free", "allocated", "down"],
        ["rack", "2", "2", "0", "0"],
        ["node", "32", "26", "2", "4"],
        ["core", "2,048", "1,664", "128", "256"],
        ["gpu", "256", "205", "19", "32"],
    ]


def test_what_is_down_gets_a_row_and_the_rest_stay_folded(graph):
    graph.mark_down("node[0-3]", source="health", reason="fan")
    graph.mark_down("/cluster0/rack1/node2[01]/gpu3", source="dcgm", reason="ECC")
    assert tree(graph) == [
        "cluster0",
        "└─ rack[0-1]  x2",
        "   ├─ node[0-3]  x4  down: fan (health)",
        "   └─ node[4-31]  x28",
        "      ├─ core[0-63] gpu[0-7]",
        "      └─ gpu3 of node[20-21]  down: ECC (dcgm)",
    ]


def test_every_source_that_holds_a_vertex_down_is_named(graph):
    graph.mark_down("/cluster0/rack0", reason="power work")
    graph.mark_down("/cluster0/rack0", source="pdu")
    assert tree(graph)[1:3] == [
        "├─ rack0  down: power work (admin)  down (pdu)",
        "│  └─ node[0-15]  x16  down",
    ]


def test_nodes_that_differ_are_not_folded():
    graph = rgraph.generate("node=4/[core=4;memory=64{unit:GB}]")
    graph.set_property("node1", "arch", "arm")
    graph.remove("/cluster0/node2/core1")
    graph.resize("node3", "memory", 32)
    assert tree(graph)[1:] == [
        "├─ node0",
        "│  └─ core[0-3] memory0 (64 GB)",
        "├─ node1  {arch=arm}",
        "│  └─ core[0-3] memory0 (64 GB)",
        "├─ node2",
        "│  └─ core[0,2-3] memory0 (64 GB)",
        "└─ node3",
        "   └─ core[0-3] memory0 (32 GB)",
    ]


def test_a_large_cluster_with_many_reasons_stays_short_unless_all_is_asked(tmp_path, capsys):
    graph = rgraph.generate("rack=64/node=64/[core=64;gpu=8]")
    for rank in range(0, 4096, 16):
        graph.mark_down(rank, reason=f"ticket {rank}")
    lines = tree(graph)
    assert len(lines) < 20
    assert max(map(len, lines)) < 100
    assert lines[-1] == "   └─ … and 245 more  245 down"
    assert len(rgraph.show(graph, html=True)) < 200_000

    graph.save(tmp_path / "graph")
    assert main(["show", str(tmp_path / "graph"), "--all"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("down: ticket") == 256
    assert "…" not in printed


@pytest.mark.parametrize("shape", ["node", "core=4", "node=3/core", "pool=9{unit:GB}"])
def test_graphs_without_racks_or_nodes(shape):
    graph = rgraph.generate(shape)
    graph.allocate(shape.partition("{")[0])
    assert "job 1" in rgraph.show(graph)
    groups = data_of(rgraph.show(graph, html=True))["groups"]
    assert sum(len(nodes) for *_, nodes in groups) == graph.count("node")


@pytest.fixture
def hostile():
    graph = rgraph.Graph()
    name = HOSTILE.replace("/", "")
    [node] = graph.add("/cluster0", "node/gpu", name=name, properties={"note": HOSTILE})
    graph.allocate("gpu", job=HOSTILE)
    graph.mark_down(node, source=HOSTILE, reason=HOSTILE)
    graph.mark_down(node.children, reason=HOSTILE)
    return graph


def test_control_characters_never_reach_the_terminal(hostile):
    text = rgraph.show(hostile)
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b[2J\n" in text


def test_users_text_is_only_data_in_the_page(hostile, graph):
    class Markup(HTMLParser):
        def __init__(self, page):
            super().__init__()
            self.tags = []
            self.feed(page)

        def handle_starttag(self, tag, attributes):
            self.tags.append((tag, attributes))

    page = rgraph.show(hostile, html=True)
    assert Markup(page).tags == Markup(rgraph.show(graph, html=True)).tags
    assert data_of(page)["outages"][0][:2] == [HOSTILE, HOSTILE]
    assert not re.search(r"https?:|url\(|innerHTML", page)


@pytest.mark.parametrize(
    "arguments", [{"graph": None}, {"graph": rgraph.Graph(), "html": "a.html"}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(rgraph.FormatError):
        rgraph.show(**arguments)


def test_the_command_shows_a_shape_without_colour_when_piped(graph, capfd):
    assert main(["show", "rack=2/node=16/[core=64;gpu=8]"]) == 0
    assert capfd.readouterr().out == rgraph.show(graph) + "\n"


def test_the_command_follows_an_acquire_stream(capsys):
    assert main(["show", "--acquire", str(ROOT / "tests/data/acquire/configured.jsonl")]) == 0
    assert "elm3  down: not reported up (acquire)" in capsys.readouterr().out


def test_the_command_maps_the_example_with_its_jobs(tmp_path):
    graph = runpy.run_path(str(ROOT / "examples/cluster.py"))["busy_cluster"](3)
    graph.save(tmp_path / "graph")
    assert main(["show", str(tmp_path / "graph"), "--html", str(tmp_path / "map.html")]) == 0
    page = (tmp_path / "map.html").read_text("utf-8")
    assert page == rgraph.show(graph, html=True)
    assert [job[0] for job in data_of(page)["jobs"]] == list(graph.jobs)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "name a GRAPH"),
        (["missing.json"], "missing.json: can't be read"),
        (["node=x"], "not 'x'"),
    ],
)
def test_the_command_says_what_is_wrong(arguments, complaint, capsys):
    assert main(["show", *arguments]) == 1
    assert complaint in capsys.readouterr().err


def with_windows():
    graph = rgraph.generate("rack=2/node=2/gpu=2")
    graph.allocate("node", job="train")
    graph.downtime("node1", 0, 5, job="done")
    graph.downtime("/cluster0/rack0/node1/gpu1", 20, 30, job="swap")
    graph.downtime("/cluster0/rack1", 5, None, job="power")
    graph.downtime("node0", 10, 15, job="fan")
    graph.now, graph.expiration = 10, 60
    return graph


def test_maintenance_windows_and_the_expiration():
    graph = with_windows()
    lines = rgraph.show(graph).splitlines()
    assert lines[0] == (
        "4 nodes: 1 idle, 1 in use, 2 in maintenance, 0 down. 1 job running, 0 reserved. "
        "The graph expires at 60."
    )
    assert "   └─ node[0-3]  x4  1 in use  3 in maintenance" in lines
    assert lines[-5:] == [
        "maintenance windows  the time is 10",
        "├─ power  /cluster0/rack1  now: from 5 with no end",
        "├─ fan  node0  now: from 10 until 15",
        "├─ swap  node1/gpu1  ahead: from 20 until 30",
        "└─ done  node1  over: from 0 until 5",
    ]
    graph.now = 60
    assert "The graph expired at 60." in rgraph.show(graph)


@pytest.mark.parametrize(
    ("command", "ids"),
    [("tree node3", ["power"]), ("ls node1", ["swap", "done"]), ("tree node1/gpu0", ["done"])],
)
def test_a_view_lists_the_windows_on_above_and_below_it(tmp_path, command, ids):
    with_windows().save(tmp_path / "graph")
    _, lines, _ = query(command, "-L", tmp_path / "graph")
    listed = lines[lines.index("maintenance windows  the time is 10") + 1 :]
    assert [line.split()[1] for line in listed] == ids


def sharing(name="head"):
    graph = rgraph.generate("node=2/[core=4;gpu=2/vram=80{unit:GB}]")
    graph.allocate("gpu=0.25", job="a")
    graph.allocate("gpu/vram=40", job="b")
    graph.allocate(rgraph.Group({name: "core=4", "workers": rgraph.Gang("core", "1-3")}), job="g")
    return graph


def test_shared_devices_and_groups_are_listed():
    lines = rgraph.show(sharing()).splitlines()
    assert ["gpu", "4", "3.25", "0.75", "0"] in [line.split() for line in lines]
    assert lines[lines.index("shared devices") :] == [
        "shared devices",
        "└─ node0/gpu0  0.75 in use  jobs a (0.25), b (0.5)",
        "",
        "groups",
        "└─ job g",
        "   ├─ head  node0",
        "   └─ workers  3 members  node1",
    ]
    assert "\x1b" not in rgraph.show(sharing("\x1b[2J"))


def test_the_tree_of_a_node_says_who_shares_a_device(tmp_path):
    sharing().save(tmp_path / "graph")
    _, lines, _ = query("tree node0", "-L", tmp_path / "graph")
    assert "├─ gpu0  jobs a (0.25), b (0.5)  0.25 free" in lines

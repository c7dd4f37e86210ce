"""Ten times the input should cost ten times as much, in each way that an input can grow.

A case makes an input of a given size, and returns the call that reads it.
"""

import io
import json
import os
import subprocess
import sys
import timeit
from contextlib import redirect_stdout
from functools import partial
from tempfile import NamedTemporaryFile
from time import process_time

import pytest

import rgraph
from rgraph import Hostlist, IdSet, Request
from rgraph._cli import main

CASES = {}
TASKS = [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}]


def case(size):
    return lambda function: CASES.setdefault(function.__name__, (function, size))


def joined(pattern, numbers, separator=","):
    return separator.join(map(pattern.format, numbers))


def evens(n):
    return joined("{}", range(0, 2 * n, 2))


def loading(document):
    data = document if isinstance(document, str) else json.dumps(document)
    return lambda: rgraph.load(io.StringIO(data))


def saved(graph, format):
    with NamedTemporaryFile() as file:
        graph.save(file.name, format=format)
        with open(file.name) as written:
            return written.read()


def nodes(n):
    return rgraph.generate(f"node={n}/core=4")


def r(ranks, hosts, **more):
    entries = [{"rank": each, "children": {"core": "0-3"}} for each in ranks]
    return {"version": 1, "execution": {"R_lite": entries, "nodelist": hosts, **more}}


def jobspec(resources=({"type": "core", "count": 1},), **attributes):
    return {"version": 1, "resources": resources, "tasks": TASKS, "attributes": attributes}


def with_properties(n):
    graph = rgraph.Graph()
    graph.add("/cluster0", "node", properties={f"p{i}": "x" for i in range(n)})
    return graph


@case(100_000)
def idset_pieces(n):
    return partial(IdSet, evens(n))


@case(20_000)
def hostlist_stems(n):
    return partial(Hostlist, joined("r{}n[1-4]", range(n)))


@case(5000)
def where_ranks(n):
    return partial(nodes(2 * n).count, "core", under=evens(n))


@case(5000)
def where_hosts(n):
    return partial(nodes(2 * n).count, "core", under=f"node[{evens(n)}]")


@case(1000)
def where_paths(n):
    return partial(nodes(n).count, "core", under=[f"/cluster0/node{i}" for i in range(n)])


@case(2000)
def shape_terms(n):
    return partial(Request, f"[{joined('t{}=2', range(n), ';')}]")


@case(2000)
def shape_racks(n):
    return partial(rgraph.generate, f"rack={n}/node=2/core=4")


@case(2000)
def shape_host_stems(n):
    return partial(rgraph.generate, f"node={n}/core=4", hosts=f"n[1-{n}]-ib")


@case(2000)
def jobspec_resources(n):
    data = json.dumps(jobspec([{"type": f"t{i}", "count": 1} for i in range(n)]))
    return lambda: Request.load(io.StringIO(data))


@case(2000)
def yaml_keys(n):
    data = joined("    key{0}: [&a{0} 1, *a{0}]", range(n), "\n")
    data = (
        "version: 1\nresources: [{type: core, count: 1}]\ntasks: []\nattributes:\n  user:\n" + data
    )
    return lambda: Request.load(io.StringIO(data))


@case(1_000_000)
def yaml_line(n):
    data = "# YAML\n" + json.dumps(jobspec(user={"note": "x" * n}))
    return lambda: Request.load(io.StringIO(data))


@case(2000)
def constraint_clauses(n):
    either = {"or": [{"hostlist": [f"node{i}"]} for i in range(n)]}
    return lambda: nodes(4).match(Request("node", constraints=either))


@case(2000)
def constraint_hosts(n):
    graph, hosts = nodes(2 * n), {"hostlist": [f"node[{evens(n)}]"]}
    return lambda: graph.copy().match(Request("node", constraints=hosts))


@case(500)
def criteria_terms(n):
    return partial(nodes(4).find, matching=joined("names=node{}", range(n), " or "))


@case(1000)
def criteria_hosts(n):
    return partial(nodes(2 * n).find, matching=f"names=node[{evens(n)}]")


@case(10_000)
def r_nodes(n):
    return loading(r([f"1-{n}"], [f"n[1-{n}]"]))


@case(10_000)
def r_rank_pieces(n):
    return loading(r([evens(n)], [f"n[{evens(n)}]"]))


@case(1000)
def r_entries(n):
    return loading(r(evens(n).split(","), [f"n{i}" for i in range(n)]))


@case(2000)
def r_properties_of_one_node(n):
    return loading(r(["0"], ["n0"], properties={f"p{i}": "0" for i in range(n)}))


@case(1000)
def r_property_for_each_node(n):
    properties = {f"p{i}": str(2 * i) for i in range(n)}
    return loading(r([evens(n)], [f"n[1-{n}]"], properties=properties))


@case(200)
def r_with_topology(n):
    entries = r(evens(n).split(","), [f"node[{evens(n)}]"])
    return loading(entries | {"scheduling": nodes(n).to_jgf()})


@case(500)
def jgf_nodes(n):
    return loading(nodes(n).to_jgf())


@case(5000)
def jgf_properties(n):
    return loading(with_properties(n).to_jgf())


@case(1000)
def jgf_roots_with_links(n):
    vertices = [{"id": i, "metadata": {"type": "pdu"}} for i in range(2 * n + 1)]
    edges = [{"source": 0, "target": i} for i in range(1, n + 1)]
    edges += ({"source": n + i, "target": i} for i in range(1, n + 1))
    return loading({"graph": {"nodes": vertices, "edges": edges}})


@case(500)
def jgf_links_to_one_vertex(n):
    vertices = [{"id": i, "metadata": {"type": "pdu"}} for i in range(n + 1)]
    edges = [
        {"source": i, "target": 0, "metadata": {"subsystem": "power"}} for i in range(1, n + 1)
    ]
    return loading({"graph": {"nodes": vertices, "edges": edges}})


@case(200)
def graphml_nodes(n):
    return loading(saved(nodes(n), "graphml"))


@case(200)
def networkx_nodes(n):
    return partial(rgraph.from_networkx, nodes(n).to_networkx())


@case(300)
def grug_edges(n):
    keys = joined('<key id="{}"/>', ("root", "type", "gen_method"), "")
    items = '<node id="{0}"><data key="type">x</data></node><edge source="top" target="{0}"/>'
    items += '<node id="to{0}"><data key="type">y</data></node><edge source="{0}" target="to{0}">'
    items += '<data key="gen_method">ASSOCIATE_IN</data></edge>'
    top = '<node id="top"><data key="root">1</data><data key="type">top</data></node>'
    return loading(f"<graphml>{keys}<graph>{top}{joined(items, range(n), '')}</graph></graphml>")


@case(500)
def hwloc_cores(n):
    cores = '<object type="Core"><object type="PU"/></object>' * n
    return loading(f'<topology><object type="Machine">{cores}</object></topology>')


@case(2000)
def snapshot_outages(n):
    graph = nodes(2 * n)
    graph.mark_down(evens(n))
    return loading(saved(graph, "snapshot"))


@case(2000)
def snapshot_jobs(n):
    graph = nodes(n)
    for _ in range(n):
        graph.allocate("core=3")
    return loading(saved(graph, "snapshot"))


@case(1000)
def snapshot_reservations_of_one_node(n):
    graph, request = nodes(1), Request("node", duration=1)
    for time in range(n):
        graph.reserve(request, not_before=time)
    return loading(saved(graph, "snapshot"))


@case(1000)
def snapshot_gang_members(n):
    graph = nodes(n)
    graph.allocate(rgraph.Gang("core=3", n))
    return loading(saved(graph, "snapshot"))


def claiming(graph, document):
    return lambda: graph.copy().claim(document, job=1)


@case(500)
def claim_r(n):
    return claiming(nodes(n), nodes(n).match(f"node={n}/core=2").to_r())


@case(200)
def claim_jgf(n):
    return claiming(nodes(n), nodes(n).match(f"node={n}/core=2").to_jgf())


@case(500)
def claim_jgf_of_one_path(n):
    graph = rgraph.Graph()
    for _ in range(n):
        graph.add("/cluster0", "ssd", name="ssd")
    return claiming(graph, graph.match(f"ssd={n}").to_jgf())


@case(500)
def swf_jobs(n):
    trace = joined("{0} {0} -1 1 1 -1 -1 1 1 -1 1 -1 -1 -1 -1 -1 -1 -1", range(n), "\n")

    def replay():
        with NamedTemporaryFile("w") as file, redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            print(trace, file=file, flush=True)
            assert main(["replay", file.name]) == 0

    return replay


def script(text):
    """The figure includes the tenth of a second that the program takes to start."""
    command = [sys.executable, "-m", "rgraph", "query"]
    return partial(subprocess.run, command, input=text.encode(), capture_output=True, check=True)


@case(10_000)
def script_lines(n):
    return script(joined("match allocate core\ncancel {}", range(1, n + 1), "\n"))


@case(5_000_000)
def script_line(n):
    return script("set-property node0 note=" + "x" * n)


def cpu_seconds():
    times = os.times()
    return process_time() + times.children_user + times.children_system


@pytest.mark.parametrize("name", CASES)
def test_read(report, name):
    make, size = CASES[name]
    small, large = (
        min(timeit.repeat(make(n), timer=cpu_seconds, number=1, repeat=3))
        for n in (size, 10 * size)
    )
    report(
        f"{large * 1e3:11,.1f} ms for {10 * size:10,}; {large / small:5.1f} times a tenth of that"
    )

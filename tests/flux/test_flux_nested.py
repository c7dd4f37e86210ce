"""Real Flux instances inside one another, each scheduled by rgraph, on nodes with sockets."""

import json
import shutil

import pytest
from support.flux_instance import eventually, start

import rgraph

pytestmark = pytest.mark.skipif(not shutil.which("flux"), reason="`flux` is not on PATH")

HOSTS = "elm[0-1]"
TREE_POOL = {"socket": [{"cores": "0-5", "gpus": "0-2"}, {"cores": "6-11", "gpus": "3-5"}]}
TOPOLOGIES = {
    "jgf": rgraph.generate("node=2/socket=2/[core=6;gpu=3]", hosts=HOSTS).to_jgf(),
    "tree pool": {"writer": "TreePool", "children": [{"ranks": "0-1", "topo": TREE_POOL}]},
}
# Each broker would otherwise check the host's real cores, or bind itself to them.
UNCHECKED = "--conf=resource.noverify=true -o cpu-affinity=off -o gpu-affinity=off"


def sockets(graph):
    """The ids of the cores and of the GPUs on each socket."""
    return {
        socket.path.removeprefix("/cluster0/"): tuple(
            str(rgraph.IdSet(vertex.id for vertex in graph.find(socket, type=type)))
            for type in ("core", "gpu")
        )
        for socket in graph.find(type="socket")
    }


def occupy(flux, paths):
    """So that the next job's ids are not the lowest."""
    for path in paths:
        flux(f"rgraph flux down {path} kept out")


def nest(flux, name, size):
    script = f"rgraph flux load && touch {name} && sleep inf"
    batch = flux(f"flux batch {size} {UNCHECKED} --wrap '{script}'")
    eventually((flux.folder / name).exists)
    return flux.inside(batch)


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_cores_and_gpus_stay_on_their_sockets_two_levels_down(tmp_path, topology):
    (tmp_path / "topology.json").write_text(json.dumps(TOPOLOGIES[topology]))
    hardware = [{"hosts": HOSTS, "cores": "0-11", "gpus": "0-5"}]
    resource = {"noverify": True, "config": hardware, "scheduling": str(tmp_path / "topology.json")}
    with start(tmp_path, {"resource": resource}, hosts=HOSTS) as outer:
        outer("rgraph flux load")
        outer("flux resource drain 0")
        occupy(outer, ["/*/elm1/*/core[0,1,6,7]", "/*/elm1/*/gpu[0,3]"])
        middle = nest(outer, "middle", "-n4 -c2 -g1")
        assert sockets(middle.graph()) == {
            "elm1/socket0": ("0-3", "1-2"),
            "elm1/socket1": ("4-7", "4-5"),
        }

        occupy(middle, ["/*/*/*/core[0,1,4,5]", "/*/*/*/gpu[1,4]"])
        inner = nest(middle, "inner", "-n2 -c2 -g1")
        assert sockets(inner.graph()) == {
            "elm1/socket0": ("0-1", "2"),
            "elm1/socket1": ("2-3", "5"),
        }

        occupy(inner, ["/*/*/*/gpu2"])
        job = inner.submit("-n1 -c2 -g1 --setattr=exec.test.run_duration=100s true")
        inner.wait(job, "start")
        assert inner.r(job)["R_lite"] == [{"rank": "0", "children": {"core": "2-3", "gpu": "5"}}]
        inner("rgraph flux load")  # it takes the job over from its R
        assert str(inner.graph().jobs[job].ids("core")[0]) == "2-3"

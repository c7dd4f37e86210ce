import io
import json
import os
import shutil
from collections import Counter

import pytest
from support import ROOT
from support.checked import load

import rgraph
from rgraph import FormatError
from rgraph._cli import main

DATA = ROOT / "tests" / "data" / "slurm"
FOUR = "NodeName=n[1-4] CPUs=2\n"
TREE = FOUR + "TopologyPlugin=topology/tree\nPartitionName=p Nodes=ALL\n"
TWO_GPUS = "NodeName=n1 Sockets=2 CoresPerSocket=2 Gres=gpu:2"


@pytest.fixture
def site(tmp_path):
    """Loads a slurm.conf from a folder, with `gres_conf=` and the like beside it."""

    def write_and_load(text, **others):
        for name, content in {"slurm_conf": text, **others}.items():
            (tmp_path / name.replace("_", ".")).write_text(content)
        return load(tmp_path / "slurm.conf")

    return write_and_load


def summary(graph, node):
    cores, gpus = graph.find(node, type="core"), graph.find(node, type="gpu")
    threads = int(cores[0].properties.get("cpus", 1))
    names = sorted(node.properties)
    return {
        "switch": node.parent.name,
        "partitions": [name.partition(":")[2] for name in names if name.startswith("partition:")],
        "features": [name for name in names if not name.startswith("partition:")],
        "sockets": graph.count("socket", under=node),
        "cpus_per_core": threads,
        "cpus": len(cores) * threads,
        "memory_mib": graph.count("memory", under=node),
        "gpus": Counter(gpu.properties["model"] for gpu in gpus),
    }


def check_nodes(graph, expected):
    found = {node.name: summary(graph, node) for node in graph.find(type="node")}
    assert found.keys() == expected.keys()
    for name, node in expected.items():
        node |= {key: sorted(node[key]) for key in ("features", "partitions")}
        assert found[name] == {key: node[key] for key in found[name]}, name


def parents(graph, type="node"):
    return {vertex.name: vertex.parent.name for vertex in graph.find(type=type)}


def test_each_node_is_as_slurm_reported_it():
    graph = load(DATA / "slurm.conf")
    check_nodes(graph, json.loads((DATA / "nodes.json").read_text()))
    assert graph["gpu12"].path == "/demo/top/spine1/leaf4/gpu12"
    assert [graph.by_rank[rank].name for rank in (0, 16, 35)] == ["cpu01", "ht01", "gpu12"]
    gpus = graph.find("gpu12", type="gpu")
    assert [(gpu.id, gpu.parent.name, gpu.properties["model"]) for gpu in gpus] == [
        (0, "socket0", "a100"),
        (1, "socket0", "a100"),
        (2, "socket1", "t4"),
        (3, "socket1", "t4"),
    ]
    assert set(range(32)) - {core.id for core in graph.find("fat01", type="core")} == {15, 31}


def test_the_reference_files(shared):
    captures, public = shared / "slurm" / "captures", shared / "slurm" / "public"
    expected = json.loads((captures / "expected.json").read_text())["nodes"]
    check_nodes(load(captures / "config" / "slurm.conf"), expected)
    for path, totals in {
        captures / "minimal" / "slurm.conf": {"node": 4, "core": 32, "gpu": 16},
        captures / "block" / "conf" / "slurm.conf": {"block": 4, "node": 16, "core": 64},
        captures / "block" / "yaml" / "slurm.conf": {"block": 4, "switch": 0, "node": 16},
        public / "tara.slurm.conf": {"switch": 5, "node": 10, "core": 48},
        public / "qfw.slurm.conf": {"node": 8, "qpu": 32},
    }.items():
        graph = load(path)
        assert {type: graph.count(type) for type in totals} == totals


def test_the_reference_files_that_are_part_of_a_configuration(shared, site):
    def text(name):
        return (shared / "slurm" / "public" / name).read_text()

    graph = site(text("pcluster-gpu.partition.conf"), gres_conf=text("pcluster-gpu.gres.conf"))
    assert (graph.count("node", "up"), graph.count("gpu")) == (15, 90)
    for kind, type, count in (("tree", "switch", 19), ("block", "block", 12)):
        nodes = f"TopologyPlugin=topology/{kind}\nNodeName=srv[1-6][1-2]0[1-8]"
        graph = site(nodes, topology_conf=text(f"topograph-{kind}.topology.conf"))
        assert (graph.count(type), graph.count("node", "up")) == (count, 96)


@pytest.mark.parametrize(
    ("line", "sockets", "cores", "threads"),
    [
        ("", 1, 1, 1),
        ("CPUs=8", 8, 8, 1),
        ("Procs=4 CPUs=2", 2, 2, 1),
        ("CPUs=16 CoresPerSocket=4 ThreadsPerCore=2", 2, 8, 2),
        ("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", 2, 8, 1),
        ("CPUs=2 Sockets=2 CoresPerSocket=4", 2, 2, 1),
        ("CPUs=7 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", 2, 8, 2),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=3", 4, 12, 1),
        ("Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0,1,9", 2, 6, 2),
        ("Sockets=2 CoreSpecCount=1", 2, 1, 1),
    ],
)
def test_cpus_are_settled_as_slurm_settles_them(site, line, sockets, cores, threads):
    graph = site(f"NodeName=n1 {line}")
    found = summary(graph, graph["n1"])
    assert (found["sockets"], graph.count("core")) == (sockets, cores)
    assert (found["cpus_per_core"], found["memory_mib"]) == (threads, 1)


def test_the_first_cores_may_be_the_specialised_ones(site):
    node = "NodeName=n1 Sockets=2 CoresPerSocket=3 CoreSpecCount=3\n"
    assert [core.id for core in site(node).find(type="core")] == [0, 1, 3]
    graph = site(node + "SchedulerParameters=defer,spec_cores_first")
    assert [core.id for core in graph.find(type="core")] == [2, 4, 5]


def test_syntax_and_defaults(site):
    graph = site(
        'nodename=default RealMemory= 2K Feature="a, b" Gres=gpu:1 # old\r\n'
        "NodeName=DEFAULT CPUs = 2\t\n"
        "PowerAction=x Program=/bin/true\nFutureKey=1 TLSParameters=x\nPrologFlags=\n"
        "NodeName=r[1-2]n[1-2]\n"
        'NodeName=z \\  # goes on\n  Features=c\\#1 Gres=""'
    )
    assert list(parents(graph)) == ["r1n1", "r1n2", "r2n1", "r2n2", "z"]
    assert [graph.count(type) for type in ("core", "memory", "gpu")] == [10, 5 * 2048, 4]
    assert (graph["r1n1"].properties, graph["z"].properties) == ({"a": "", "b": ""}, {"c#1": ""})


def test_states(site):
    graph = site(
        "NodeName=a State=CLOUD\nNodeName=b State=future\nNodeName=c[1-3] State=IDLE\n"
        'DownNodes=c1 State=DRAIN Reason="bad fan"\nDownNodes=c2'
    )
    reasons = {n.name: [o.reason for o in n.why_down] for n in graph.find(type="node")}
    assert reasons == {"a": [], "b": ["FUTURE"], "c1": ["DRAIN: bad fan"], "c2": ["DOWN"], "c3": []}
    assert graph.mark_up("b", source="slurm") == 1


def test_partitions(site):
    graph = site(
        "NodeName=a[1-2] Features=x\nNodeName=b[1-2]\nNodeSet=s Nodes=b1 Feature=x\n"
        "PartitionName=DEFAULT Nodes=ALL MaxTime=0:30 OverSubscribe=FORCE:1 MaxCPUsPerNode=1\n"
        "PartitionName=all\nPartitionName=set Nodes=s Shared=YES\n"
        'PartitionName=some Nodes=b2,feature{x}\nPartitionName=none Nodes=""\n'
        "PartitionName=closed State=INACTIVE OverSubscribe=FORCE:4"
    )
    members = {
        name: [node.name for node in graph.find(property=f"partition:{name}")]
        for name in ("all", "set", "some", "none", "closed")
    }
    assert members == {
        "all": ["a1", "a2", "b1", "b2"],
        "set": ["a1", "a2", "b1"],
        "some": ["a1", "a2", "b2"],
        "none": [],
        "closed": [],
    }
    assert graph["a1"].parent.properties["max_time:all"] == "60"


def test_other_gres_and_licenses(site):
    graph = site(
        "Licenses=MATLAB:4,ansys@server\n"
        "NodeName=n1 Gres=gpu:1g.5gb:2(S:0,1),gpu:k80,scratch:ssd:1K,fast:lustre:no_consume:4G"
    )
    models = [gpu.properties["model"] for gpu in graph.find(type="gpu")]
    assert models == ["1g.5gb", "1g.5gb", "k80"]
    assert (graph.count("scratch"), graph.count("fast")) == (1024, 0)
    assert graph["n1"].properties == {"gres:fast:lustre": str(4 * 2**30)}
    assert (graph.count("license:matlab"), graph.count("license:ansys@server")) == (4, 1)


@pytest.mark.parametrize(
    ("gres", "expected"),
    [
        ("AutoDetect=nvml", [("n1", None)] * 2),
        ("Name=gpu Type=t4 File=/dev/nvidia[0-7] Cores=2,3", [("socket1", "t4")] * 2),
        ("Name=gpu File=/dev/nvidia[0-1] CPUs=0-3", [("n1", None)] * 2),
        ("Name=gpu Type=t4 MultipleFiles=/dev/a,/dev/b", [("n1", "t4"), ("n1", None)]),
        ("NodeName=other Name=gpu Type=t4 File=/dev/nvidia0", [("n1", None)] * 2),
    ],
)
def test_gres_conf_says_which_and_where_but_not_how_many(site, gres, expected):
    gpus = site(TWO_GPUS, gres_conf=gres).find(type="gpu")
    assert [(gpu.parent.name, gpu.properties.get("model")) for gpu in gpus] == expected


def test_shards_are_pools_under_gpus(site):
    assert [s.size for s in site(TWO_GPUS + ",shard:8").find(type="shard")] == [4, 4]
    gres = "Name=gpu File=/g[0-1]\nName=shard Count=6 File=/g0\nName=shard Count=2 File=/g1"
    shards = site(TWO_GPUS + ",shard:8", gres_conf=gres).find(type="shard")
    assert [(shard.parent.name, shard.size) for shard in shards] == [("gpu0", 6), ("gpu1", 2)]


def test_a_fat_tree_keeps_one_top_and_a_node_off_it_is_down(site):
    topology = (
        "SwitchName=a Nodes=n[1-2],gone\nSwitchName=b Nodes=n[2-3]\n"
        "SwitchName=part Switches=b\nSwitchName=t1 Switches=a,b\nSwitchName=t2 Switches=a,b"
    )
    graph = site(TREE, topology_conf=topology)
    assert parents(graph) == {"n1": "a", "n2": "a", "n3": "b", "n4": "cluster0"}
    assert parents(graph, "switch") == {"t1": "cluster0", "a": "t1", "b": "t1"}
    assert [node.name for node in graph.find(type="node", state="down")] == ["n4"]
    assert site(TREE + "TopologyParam=TopoOptional").count("node", "down") == 0
    assert site(FOUR).count("switch") == 0  # without the plugin, Slurm doesn't read it either


YAML = """---
- topology: net
  cluster_default: true
  tree: {switches: [{switch: top, children: s1}, {switch: s1, nodes: "n[1-4]"}]}
- topology: racks
  block: {block_sizes: [1], blocks: [{block: b1, nodes: n1}, {block: b2, nodes: n2}]}
- {topology: halves, block: {blocks: [{block: b1, nodes: n1}, {block: b2, nodes: "n[2-4]"}]}}
- {topology: loop, ring: {rings: []}}
"""


def test_topology_yaml_comes_first_and_a_partition_may_choose(site):
    graph = site(TREE, topology_yaml=YAML, topology_conf="nonsense")
    assert set(parents(graph).values()) == {"s1"}
    racks = TREE + "PartitionName=q Nodes=n[1-2] Topology=racks\n"
    assert parents(site(racks)) == {"n1": "b1", "n2": "b2", "n3": "s1", "n4": "s1"}
    with pytest.raises(FormatError, match=r"\[2\]: topology=halves can't be modelled"):
        site(racks + "PartitionName=r Nodes=ALL Topology=halves")
    with pytest.raises(FormatError, match=r"topology.yaml: \[3\]: topology=loop can't be"):
        site(FOUR + "PartitionName=r Nodes=ALL Topology=loop")


@pytest.mark.parametrize(
    "line",
    [
        "PartitionName=p Nodes=ALL OverSubscribe=FORCE",
        "PartitionName=p Nodes=ALL Shared=FORCE:2",
        "PartitionName=p Nodes=ALL ExclusiveUser=YES",
        "PartitionName=p Nodes=ALL Exclusive=TOPO",
        "PartitionName=p Nodes=ALL MaxCPUsPerNode=1",
        "PartitionName=p Nodes=ALL MaxCPUsPerSocket=0",
        "NodeName=x RestrictedCoresPerGPU=1",
        "NodeName=x Topology=t:s1",
        "NodeName=x Gres=gpu:2,mps:200",
        "NodeName=x Gres=core:2",
        "SelectType=select/cray_aries",
        "SelectTypeParameters=CR_Memory",
        "TopologyPlugin=topology/3d_torus",
        "MCSPlugin=mcs/user MCSParameters=enforced,select",
        "SlurmctldParameters=max_powered_nodes=3",
    ],
)
def test_what_cannot_be_modelled_is_named(site, line):
    with pytest.raises(FormatError) as caught:
        site(FOUR + line)
    assert f"slurm.conf, line 2: {line.split()[-1]} can't be modelled: " in str(caught.value)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("NodeName=n4", "'n4' is already at .*line 1"),
        ("NodeName=x RealMemory=64G", "RealMemory: expected a whole number, not '64G'"),
        ("NodeName=x RealMemroy=1", "did you mean 'RealMemory'"),
        ("NodeNmae=x", "did you mean 'NodeName'"),
        ("  RealMemory=5", "must end in a backslash"),
        ("NodeName=x State=UP", "State: expected one of"),
        ("NodeName=x[3-1]", "NodeName: "),
        ("NodeName=x CpuSpecList=5", "no CPU '5'"),
        ("NodeName=x Features=a|b", "Features: "),
        ("NodeName=x Gres=gpu:-1", "expected a count"),
        ("NodeName=x Gres=shard:4", "no GPU for shard"),
        ("NodeName=x CPUs=2 gpu", "expected Key=value, not 'gpu'"),
        ("PartitionName=p Nodes=n[1-5]", "no node or node set is named 'n5'"),
        ("PartitionName=p MaxTime=soon", "MaxTime: expected a time"),
        ("PartitionName=p Topology=t", "topology.yaml has no 't'"),
        ('PartitionName="p Nodes=ALL"', "expected a name"),
        ('NodeName="x CPUs=2"', "expected a list of names"),
        ("DownNodes=x", "no node is named 'x'"),
        ("TopologyPlugin=topology/tree", "needs a topology.conf beside it"),
        ("SwitchName=s Nodes=n1", "line of a topology.conf; load the slurm.conf"),
        ("Include missing.conf", "missing.conf: can't be read"),
        ("Include *.conf", "one file"),
        ("Include %c.conf", "needs a ClusterName"),
        ("Include slurm.conf", "includes itself"),
        ("Include /dev/zero", "not an ordinary file"),
        ("NodeName=x[1-9999999999]", "over 4194304 names"),
        ("NodeName=x[1-262144]", "over 262144 nodes"),
        ("NodeName=x Sockets=999 CoresPerSocket=999", "at most 65535 CPUs"),
        pytest.param("NodeName=" + "x" * 256, "up to 255 characters", id="a long name"),
        ("NodeName=x Gres=gpu:1T", "at most 1024 GPUs"),
    ],
)
def test_a_bad_line_is_named(site, line, message):
    with pytest.raises(FormatError, match=f"slurm.conf, line 2: .*{message}"):
        site(FOUR + line)


@pytest.mark.parametrize(
    ("topology", "message"),
    [
        ("SwitchName=a Switches=b", "no switch is named 'b'"),
        ("SwitchName=a Switches=b\nSwitchName=b Switches=a", "under itself"),
        ("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "comes twice"),
        ("SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[3-4]", "shares only some nodes"),
        ("BlockName=a Nodes=n1", "needs SwitchName"),
        ("".join(f"SwitchName=s{i} Switches=s{i + 1}\n" for i in range(2000)), "over 32 deep"),
    ],
    ids=range(6),
)
def test_a_bad_topology_is_named(site, topology, message):
    with pytest.raises(FormatError, match=rf"topology.conf, line \d+: .*{message}"):
        site(TREE, topology_conf=topology)


def test_an_empty_topology(site):
    with pytest.raises(FormatError, match="line 2: TopologyPlugin: the topology has none of the"):
        site(TREE, topology_conf="")


def test_a_node_with_too_few_gpus_in_gres_conf(site):
    gres = "NodeName=n1 Name=gpu File=/dev/nvidia0\n"
    with pytest.raises(FormatError, match=r"line 1: Gres: .*gres.conf, line 1 .* only 1 of"):
        site(TWO_GPUS, gres_conf=gres)
    assert site(TWO_GPUS, gres_conf=gres + "AutoDetect=nvml").count("gpu") == 2


def test_includes(site, tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d" / "elm.conf").write_text("NodeName=b\ninclude last.conf")
    text = f"ClusterName=Elm\nNodeName=DEFAULT CPUs=3\nInclude {tmp_path}/gone/d/%c.conf"
    assert site(text, last_conf="NodeName=c").count("core") == 6
    with pytest.raises(FormatError, match=r"last.conf, line 2: Include: 'd/elm.conf' includes its"):
        site(text, last_conf="\nInclude d/elm.conf")


def test_includes_have_limits(site):
    chain = {f"f{i}": f"Include f{i + 1}" for i in range(20)}
    with pytest.raises(FormatError, match="nested over 16 deep"):
        site("Include f0", **chain)
    fan = {f"f{i}": f"Include f{i + 1}\n" * 10 for i in range(9)}
    with pytest.raises(FormatError, match="over 1000 files"):
        site("Include f0", **fan, f9="")
    with pytest.raises(FormatError, match="over 67108864 bytes"):
        site("Include big\n" * 40, big="#" + "x" * 2**21)


def test_an_open_file_leads_to_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gres.conf").write_text("nonsense")
    assert load(io.StringIO(TWO_GPUS)).count("gpu") == 2
    for line in (f"Include {DATA}/nodes.conf", "TopologyPlugin=topology/tree"):
        with pytest.raises(FormatError, match=r"line 2: .* by its own path"):
            load(io.StringIO(FOUR + line))
    with pytest.raises(FormatError, match="not text"):
        load({}, format="slurm")


def test_files_with_the_same_prefix_come_first(tmp_path):
    (tmp_path / "elm.slurm.conf").write_text(TWO_GPUS)
    (tmp_path / "elm.gres.conf").write_text("Name=gpu Type=t4 Count=2")
    os.mkfifo(tmp_path / "gres.conf")
    assert load(tmp_path / "elm.slurm.conf").find(type="gpu")[0].properties == {"model": "t4"}


@pytest.mark.parametrize("suffix", ["snapshot", "graphml", "jgf", "r"])
def test_it_converts_and_compares(tmp_path, suffix, capsys):
    source, out = str(DATA / "slurm.conf"), str(tmp_path / f"out.{suffix}")
    assert main(["convert", source, out]) == 0
    assert main(["diff", source, out]) == 0, capsys.readouterr().out
    assert rgraph.load(out).count("gpu") == 42


@pytest.mark.parametrize("name", ["slurm.conf", "nodes.conf", "gres.conf", "topology.conf"])
def test_no_command_writes_over_one_of_its_files(tmp_path, name, capsys):
    folder = shutil.copytree(DATA, tmp_path / "etc")
    source, out = str(folder / "slurm.conf"), str(folder / name)
    assert main(["convert", source, out, "--to", "jgf"]) != 0
    assert main(["show", source, "--html", out]) != 0
    assert capsys.readouterr().err.count("is the same file as") == 2
    assert (folder / name).read_bytes() == (DATA / name).read_bytes()

import io

import pytest
from checked import load

from rgraph import FormatError


def item(type, *inside, **attributes):
    text = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<object type="{type}"{text}>{"".join(inside)}</object>'


def info(name, value):
    return f'<info name="{name}" value="{value}"/>'


def device(name, kind, *inside):
    return item("OSDev", *inside, name=name, osdev_type=kind)


def cores(*numbers):
    return [item("Core", item("PU", cpuset=hex(1 << n)), cpuset=hex(1 << n)) for n in numbers]


def machine(*inside, version=' version="2.0"', host="elm07", **attributes):
    top = item("Machine", info("HostName", host), *inside, **attributes)
    head = '<?xml version="1.0"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
    return io.StringIO(f"{head}<topology{version}>{top}</topology>")


def inside(graph):
    return [vertex.path.split("/", 3)[3] for vertex in graph.find()[2:]]


def test_a_machine_is_a_node():
    graph = load(machine(item("Package", item("NUMANode"), *cores(0, 1))))
    node = graph["/cluster0/elm07"]
    assert (node.type, node.id, node.rank) == ("node", 7, 0)
    assert inside(graph) == [
        *("socket0", "socket0/core0", "socket0/core0/pu0", "socket0/core1", "socket0/core1/pu1"),
        "socket0/numanode0",
    ]
    assert load(machine(host=""))["/cluster0/node0"].rank == 0


def test_only_the_caches_that_divide_the_machine_are_kept():
    def pair(a, b):
        own = (item("L1Cache", item("L1iCache", core)) for core in cores(a, b))
        return item("L2Cache", *own, cache_size=2**20)

    source = machine(item("Package", item("L3Cache", pair(0, 1), pair(2, 3))))
    graph = load(source, only=["node", "socket", "cache"])
    assert inside(graph) == ["socket0", "socket0/L2cache0", "socket0/L2cache1"]
    assert graph.count("cache") == 2048


def test_version_1_gives_what_version_2_does():
    halves = {"0x3": cores(0, 1), "0xc": cores(2, 3)}
    old = [
        item("NUMANode", item("Cache", *held, depth=2), cpuset=cpus)
        for cpus, held in halves.items()
    ]
    new = [item("L2Cache", item("NUMANode"), *held) for held in halves.values()]
    graph = load(machine(item("Socket", *old, cpuset="0xf"), version=""))
    assert inside(graph) == inside(load(machine(item("Package", *new))))
    assert "socket0/L2cache1/numanode1" in inside(graph)


def test_processors_that_are_not_allowed_are_left_out():
    graph = load(machine(*cores(0, 1, 2), allowed_cpuset="0x00000006"), only=["node", "core"])
    assert inside(graph) == ["core0", "core1"]


def test_gpus_and_drives_are_found_behind_bridges():
    drive = device("nvme0n1", 0, info("Size", 1_562_813_784), info("LinuxDeviceID", "259:0"))
    cards = [
        item("PCIDev", device("card0", 1), device("cuda3", 5), device("opencl0d0", 5)),
        item("PCIDev", device("rsmi1", 1)),
        item("PCIDev", device("eth0", 2), device("sr0", 0), drive),
    ]
    graph = load(machine(item("Bridge", *cards)))
    assert inside(graph) == ["gpu3", "gpu1", "storage6"]
    (storage,) = graph.find(type="storage")
    assert (storage.size, storage.properties) == (1562, {"LinuxDeviceID": "259:0"})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (io.StringIO("<topology/>"), "one Machine"),
        (machine(version=' version="3.0"'), "expected 1.x or 2.x, not '3.0'"),
        (machine("<object/>"), "line 3: object: the attribute 'type' is missing"),
        (machine(item("Core", cpuset="all")), "cpuset: expected a mask"),
        (machine(device("sda", 0, info("Size", "big"))), "Size: expected an integer"),
        (machine(host="a/b"), "'a/b' can't contain"),
        (machine(item("Machine")), "inside a node"),
    ],
)
def test_a_bad_topology_is_refused(source, message):
    with pytest.raises(FormatError, match=message):
        load(source)


@pytest.mark.parametrize("only", ["node,core", 3, [None]])
def test_only_takes_a_list_of_types(only):
    with pytest.raises(FormatError, match="only: expected"):
        load(machine(), only=only)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("lassen", (2, 40, 4, 1562)), ("corona", (2, 48, 0, 1562))],
)
def test_real_machines(shared, name, counts):
    graph = load(
        shared / f"conformance/corpus/data/hwloc-data/001N/node_local_storage/{name}/0.xml"
    )
    assert tuple(map(graph.count, ("socket", "core", "gpu", "storage"))) == counts

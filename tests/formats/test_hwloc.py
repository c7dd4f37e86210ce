import io

import pytest
from fuzz.samples import sample
from support.checked import load

from rgraph import FormatError, generate


def item(type, *inside, **attributes):
    text = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<object type="{type}"{text}>{"".join(inside)}</object>'


def info(name, value):
    return f'<info name="{name}" value="{value}"/>'


def device(name, kind, *inside):
    return item("OSDev", *inside, name=name, osdev_type=kind)


def card(*devices):
    return item("PCIDev", *devices)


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


@pytest.mark.parametrize("allowed", ["0x00000006", "0xf...f,0xfffffffe"])
def test_processors_that_are_not_allowed_are_left_out(allowed):
    graph = load(machine(*cores(0, 1, 2), allowed_cpuset=allowed), only=["node", "core"])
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


NVIDIA = info("GPUVendor", "NVIDIA Corporation")


def gpus(*names):
    """As version 2 has them: management libraries list GPUs, and the rest co-processors."""
    return "".join(device(name, 1 if name[:4] in ("nvml", "rsmi") else 5) for name in names)


@pytest.mark.parametrize(
    ("devices", "ids"),
    [
        ([card(gpus("nvml1")), card(gpus("nvml0"))], [1, 0]),
        ([card(gpus("opencl0d0", "nvml0", "cuda1")), card(gpus("cuda0", "nvml1"))], [1, 0]),
        ([card(gpus("nvml0")), card(gpus("cuda0", "nvml1"))], [0, 1]),
        ([card(gpus("opencl0d0", "rsmi0", "rsmi1", "rsmi2"))], [0, 1, 2]),
        ([card(device(f"ze{n}", 5, gpus(f"ze{n}.0", f"ze{n}.1"))) for n in (0, 1)], [0, 1]),
        ([card(gpus("opencl0d0", "opencl0d1", "ze0"))], [0]),
        ([card(gpus("opencl0d0", "opencl1d0"))], [0]),
        ([card(gpus("opencl0d0")), card(gpus("opencl1d0"))], [0, 1]),
        ([card(gpus("rsmi0")), card(gpus("cuda0")), card(gpus("cuda1"))], [2, 0, 1]),
        ([gpus("cuda0", "cuda1", "nvml0", "nvml1"), device("opencl0d0", 5, NVIDIA)], [0, 1]),
        ([card(gpus("cuda0")), device("opencl0d0", 5, NVIDIA), gpus("rsmi1")], [0, 1]),
        ([card(device("opencl0d0", 5, info("OpenCLDeviceType", "Accelerator")))], []),
        ([card(device("mic0", 5)), card(device("ve0", 5)), card(device(":0.0", 1))], []),
    ],
    ids=[
        *("nvml alone", "three drivers", "one hidden from cuda", "partitions", "tiles"),
        *("tiles in opencl", "two platforms", "a platform each", "two vendors", "no cards"),
        *("some with no card", "fpga", "not gpus"),
    ],
)
def test_each_gpu_counts_once_and_has_its_own_id(devices, ids):
    assert [gpu.id for gpu in load(machine(*devices)).find(type="gpu")] == ids


def test_version_3_has_bits_for_a_device_s_type_and_the_host_s_name_at_the_end():
    size = info("Size", "7000000KiB")
    devices = [
        card(device("card0", 4), device("cuda1", 12), device("nvml1", 12)),
        card(device("opencl1d0", 8)),
        *(device("sda", 1, size), device("dax0.0", 2, size), device("dax1.0", 3, size)),
    ]
    top = item("Machine", *cores(0), *devices) + info("HostName", "oak2")
    graph = load(io.StringIO(f'<topology version="3.0">{top}</topology>'))
    assert [v.name for v in graph["oak2"].children] == ["core0", "gpu1", "storage4", "storage6"]
    assert graph.count("storage") == 14


@pytest.mark.parametrize("size", ["2097152000", "2097152000KiB", "2048000 MiB", "2000GiB"])
def test_a_size_may_have_a_unit(size):
    assert load(machine(device("sda", 0, info("Size", size)))).count("storage") == 2097


@pytest.mark.parametrize(("subtype", "storage"), [("SPM", 0), ("NVM", 9)])
def test_a_memory_device_is_storage_only_if_it_is_not_volatile(subtype, storage):
    dax = item("OSDev", info("Size", 9 * 10**6), name="dax0.0", subtype=subtype, osdev_type=0)
    assert load(machine(dax)).count("storage") == storage


def test_a_processing_unit_in_no_core_stands_in_for_one():
    units = [item("PU", cpuset=hex(1 << n)) for n in range(3)]
    graph = load(machine(item("Package", *units, cpuset="0x7"), allowed_cpuset="0x6"))
    assert inside(graph)[1:] == [f"socket0/core{n}{pu}" for n in (0, 1) for pu in ("", f"/pu{n}")]
    mixed = load(machine(units[0], *cores(1)), only=["node", "core"])
    assert inside(mixed) == ["core1", "core0"]


def test_version_1_may_have_a_numa_node_at_the_top():
    top = item("NUMANode", info("HostName", "oak2"), *cores(0), cpuset="0x1")
    graph = load(io.StringIO(f"<topology>{top}</topology>"))
    assert [vertex.name for vertex in graph["oak2"].children] == ["core0", "numanode0"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (io.StringIO("<topology/>"), "one Machine"),
        (machine(version=' version="4.0"'), "expected 1.x, 2.x or 3.x, not '4.0'"),
        (machine(device("sda", 0, info("Size", "3 floppies"))), "with a unit such as KiB"),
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


@pytest.mark.parametrize(("typed", "meant"), [("cores", "core"), ("GPU", "gpu")])
def test_a_misspelt_type_is_refused(typed, meant):
    with pytest.raises(FormatError, match=f"only: '{typed}' is unknown; did you mean '{meant}'"):
        load(machine(), only=["node", typed])


@pytest.mark.parametrize(
    "source",
    [
        generate("node/gpu").to_r(),
        generate("node/gpu").to_jgf(),
        io.BytesIO(sample("snapshot-v2.json")),
        io.BytesIO(sample("formats/recipe.graphml")),
        {"resource": {"config": [{"hosts": "a", "gpus": "0"}]}},
    ],
    ids=["r", "jgf", "snapshot", "grug", "flux_config"],
)
def test_other_formats_refuse_only(source):
    with pytest.raises(FormatError, match="only hwloc's XML can be loaded with just some"):
        load(source, only=["node"])


@pytest.mark.parametrize(
    ("name", "counts"),
    [("lassen", (2, 40, 4, 1562)), ("corona", (2, 48, 0, 1562))],
)
def test_real_machines(shared, name, counts):
    graph = load(
        shared / f"conformance/corpus/data/hwloc-data/001N/node_local_storage/{name}/0.xml"
    )
    assert tuple(map(graph.count, ("socket", "core", "gpu", "storage"))) == counts

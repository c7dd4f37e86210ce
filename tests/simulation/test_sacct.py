import csv
import gzip
import io
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import rgraph
from rgraph import FormatError
from rgraph._cli import main
from rgraph.queue import Queue
from rgraph.simulation import read_trace, simulate

DATA = ROOT / "tests" / "data" / "slurm"
LOG = (DATA / "jobs.sacct").read_text()
NODES = json.loads((DATA / "nodes.json").read_text())
DEMO = rgraph.load(DATA / "slurm.conf")
NOON = "2025-03-03T12:00:00"


def table(*rows):
    """sacct's text for jobs that differ from a plain one in these columns."""
    plain = {"Submit": NOON, "Elapsed": "10:00"}
    rows = [{"JobID": number, **plain, **row} for number, row in enumerate(rows, 1)]
    columns = list({column: None for row in rows for column in row})
    lines = [columns, *([str(row.get(column, "")) for column in columns] for row in rows)]
    return "".join("|".join(line) + "\n" for line in lines)


def read(text, graph=DEMO):
    return read_trace(io.StringIO(text), graph=graph)


def cluster(text):
    return rgraph.load(io.StringIO(text))


def match(graph=DEMO, **row):
    (job,) = read(table(row), graph)
    return graph.match(job.request)


def amounts(held):
    return len(held.ranks), held.amount("core"), held.amount("memory"), held.amount("gpu")


def facts(trace):
    return [(job.job, job.request, job.submit, job.run, job.options) for job in trace]


def test_jobs_keep_what_they_held():
    trace = read_trace(DATA / "jobs.sacct", graph=DEMO)
    found = {job.job: (*amounts(DEMO.match(job.request)), job.request.duration) for job in trace}
    assert found == {
        "1": (12, 192, 192_000, 0, 18_000),
        "2": (16, 256, 256_000, 0, 7200),
        "3": (2, 21, 42_000, 0, 5400),
        "4": (1, 8, 32_000, 0, 3600),  # its 16 CPUs were threads
        "5": (1, 10, 409_600, 0, 3600),
        "6": (8, 128, 512_000, 32, 86_400),  # the partition's limit
        "7": (1, 6, 24_000, 3, 7200),
        "8_0": (1, 1, 4000, 1, 1800),
        "8_1": (1, 1, 4000, 1, 1800),
        "9": (2, 6, 12_000, 2, 5400),
        "10": (1, 1, 1000, 0, None),
    }
    assert trace.skipped == {
        "a step of a job": ["1.batch"],
        "cancelled before it started": ["8_[2-9%2]"],
        "still waiting": ["11"],
    }
    assert [(job.submit, job.run) for job in trace[:2]] == [(0, 14_400), (300, 3600)]
    data = {"user": "bo", "account": "physics", "partition": "batch", "state": "COMPLETED"}
    assert trace[1].options == {"data": {**data, "logged_wait": 14_100}}
    assert trace[7].request is trace[8].request
    assert list(DEMO.match(trace[7].request).hosts) == ["gpu12"]


@pytest.mark.parametrize("policy", ["fcfs", "easy", "conservative"])
def test_a_replay_under_each_policy(policy, capsys):
    result = simulate(Queue(DEMO.copy(), policy), read(LOG))
    starts = dict(zip(result.jobs["job"], result.jobs["start"], strict=True))
    assert (starts["1"], starts["2"]) == (0, 14_400)
    assert (starts["4"], starts["8_0"]) == ((14_400, 36_000) if policy == "fcfs" else (900, 2100))
    assert starts["7"] == starts["6"] + 21_600  # gpu12 has only two A100s
    words = ["replay", str(DATA / "jobs.sacct"), "-L", str(DATA / "slurm.conf"), "-Q", policy]
    assert main(words) == 0
    assert "11 ran, 0 can't run here, 3 skipped" in capsys.readouterr().out


def test_the_command_keeps_the_rules_of_a_cluster_with_no_name(tmp_path, capsys):
    (tmp_path / "slurm.conf").write_text("SelectType=select/linear\nNodeName=n1 CPUs=4")
    (tmp_path / "log").write_text(table(*[{"AllocTRES": "cpu=1,node=1"}] * 2))
    assert main(["replay", str(tmp_path / "log"), "-L", str(tmp_path / "slurm.conf")]) == 0
    assert "1,200 s" in capsys.readouterr().out


@st.composite
def allocations(draw):
    """Something that Slurm could have given out: its columns, and its true amounts."""
    partition = draw(st.sampled_from(["batch", "gpu", "debug"]))
    names = [name for name, node in NODES.items() if partition in node["partitions"]]
    hosts = draw(st.lists(st.sampled_from(names), min_size=1, max_size=8, unique=True))
    tres, cores = Counter(node=len(hosts)), 0
    for node in map(NODES.get, hosts):
        most = node["cpus"] // node["cpus_per_core"]
        cores += (taken := draw(st.integers(1, most) | st.just(most)))
        tres["cpu"] += taken * node["cpus_per_core"]
        tres["mem"] += draw(st.integers(1, node["memory_mib"]) | st.just(node["memory_mib"]))
        for model, count in node["gpus"].items():
            gpus = draw(st.integers(0, count))
            tres.update({"gres/gpu": gpus, f"gres/gpu:{model}": gpus})
    text = ",".join(f"{name}={count}" for name, count in (+tres).items())
    return {"Partition": partition, "NodeList": ",".join(hosts), "AllocTRES": text}, tres, cores


@given(allocations())
def test_whatever_slurm_gave_out_fits_and_takes_as_much(case):
    row, tres, true_cores = case
    (job,) = read(table(row))
    nodes, cores, memory, gpus = amounts(DEMO.match(job.request))
    assert nodes == tres["node"]
    assert gpus == tres["gres/gpu"]
    assert tres["mem"] - tres["node"] < memory <= tres["mem"]
    if len({NODES[host]["cpus_per_core"] for host in row["NodeList"].split(",")}) == 1:
        assert cores == true_cores
    else:  # the log doesn't say how many of the CPUs were threads
        assert tres["cpu"] / 2 <= cores <= tres["cpu"]


@pytest.mark.parametrize(
    ("hosts", "tres", "expected"),
    [
        ("a[1-4]", "cpu=14,node=4", (4, 14, 0, 0)),
        ("a[1-2],b[1-3]", "cpu=28,node=5", (5, 28, 0, 0)),
        ("a[1-4]", "cpu=7,gres/gpu=3,node=4", (4, 7, 0, 3)),
    ],
)
def test_unlike_shares_stay_apart_though_one_node_has_room_for_all(hosts, tres, expected):
    graph = cluster(
        "NodeName=big CPUs=64 Gres=gpu:8\nNodeName=a[1-4] CPUs=4 Gres=gpu:2\nNodeName=b[1-3] CPUs=8"
    )
    assert amounts(match(graph, NodeList=hosts, AllocTRES=tres)) == expected


def test_three_kinds_of_share_take_no_more_than_the_log_says():
    graph = cluster("NodeName=a[1-2] CPUs=16\nNodeName=b[1-2] CPUs=16 Gres=gpu:4")
    held = match(graph, NodeList="a[1-2],b[1-2]", AllocTRES="cpu=5,gres/gpu=3,node=4")
    assert amounts(held) == (4, 5, 0, 3)


@pytest.mark.parametrize("busy", ["n1", "n8"])
def test_three_kinds_of_share_fit_in_any_block(tmp_path, busy):
    (tmp_path / "topology.conf").write_text(
        "BlockName=a Nodes=n[1,3,5,7]\nBlockName=b Nodes=n[2,4,6,8]"
    )
    (tmp_path / "slurm.conf").write_text(
        "TopologyPlugin=topology/block\nNodeName=n[1-8] CPUs=16 Gres=gpu:4"
    )
    graph = rgraph.load(tmp_path / "slurm.conf")
    graph.mark_down(busy)
    assert amounts(match(graph, AllocTRES="cpu=5,gres/gpu=3,node=4")) == (4, 5, 0, 3)


THREADED = "NodeName=n[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64001"


@pytest.mark.parametrize(
    ("config", "tres", "expected"),
    [
        (THREADED, "cpu=64,node=4", (4, 32, 0, 0)),
        (THREADED, "cpu=3,node=1", (1, 2, 0, 0)),
        (THREADED, "cpu=6,node=2", (2, 3, 0, 0)),
        (THREADED, "cpu=12,node=4", (4, 6, 0, 0)),
        (THREADED, "cpu=2,mem=62.51G,node=1", (1, 1, 64_001, 0)),  # sacct rounded it up
        (THREADED, "cpu=2,mem=63G,node=1", None),
        (THREADED, "cpu=18,node=1", None),
        (THREADED, "cpu=10,node=5", None),
        (THREADED, "cpu=2,node=1,gres/gpu=1", None),
        (THREADED + " CoreSpecCount=1", "cpu=16,node=1", (1, 7, 0, 0)),
        (THREADED + " Gres=gpu:2", "cpu=6,node=3,gres/gpu:t4=4,gres/gpu=4", (3, 3, 0, 4)),
        (THREADED + " Gres=gpu:T4:1,gpu:l4:1", "cpu=2,node=1,gres/gpu:t4=1", (1, 1, 0, 1)),
        (THREADED + " Gres=gpu:T4:1,gpu:l4:1", "cpu=2,node=1,gres/gpu:t4=2", None),
        (THREADED + " Gres=gpu:2,shard:8", "cpu=2,node=1,gres/shard=2", (1, 1, 0, 0.5)),
        (THREADED + "\nSelectTypeParameters=CR_Core", "cpu=2,mem=1T,node=1", (1, 1, 0, 0)),
        (THREADED + "\nSelectTypeParameters=CR_Socket", "cpu=2,node=1", (1, 4, 0, 0)),
        (THREADED + "\nSelectType=select/linear", "cpu=2,node=1", (1, 8, 64_001, 0)),
    ],
)
def test_a_job_takes_its_share_of_its_own_cluster(config, tres, expected):
    held = match(cluster(config), AllocTRES=tres)
    assert (held and amounts(held)) == expected


def test_an_exclusive_partition_gives_whole_nodes():
    graph = cluster(THREADED + "\nPartitionName=p Nodes=ALL OverSubscribe=EXCLUSIVE")
    assert match(graph, Partition="p", AllocTRES="cpu=2,node=1").amount("core") == 8
    assert match(graph, Partition="gone", AllocTRES="cpu=2,node=1") is None


def test_memory_that_is_not_counted_still_rules_out_small_nodes():
    graph = cluster("SelectTypeParameters=CR_CPU\nNodeName=n1\nNodeName=n2 RealMemory=900")
    held = match(graph, AllocTRES="cpu=1,mem=500M,node=1")
    assert (list(held.hosts), held.amount("memory")) == (["n2"], 0)


def test_licenses_and_gres_that_are_not_used_up():
    graph = cluster("Licenses=a:3\nNodeName=n1\nNodeName=n2 Gres=fast:no_consume:1")
    held = match(graph, AllocTRES="cpu=1,node=1,gres/fast=0", Licenses="a:2,b@slurmdb")
    assert (list(held.hosts), held.amount("license:a")) == (["n2"], 2)
    assert match(graph, AllocTRES="cpu=1,node=1,license/a=4") is None


@pytest.mark.parametrize(("kind", "key"), [("tree", "SwitchName"), ("block", "BlockName")])
@pytest.mark.parametrize("cpus", [2, 3])
def test_a_job_stays_in_one_fabric_or_block(tmp_path, kind, key, cpus):
    (tmp_path / "topology.conf").write_text(f"{key}=a Nodes=n[1-2]\n{key}=b Nodes=n[3-4]")
    (tmp_path / "slurm.conf").write_text(f"TopologyPlugin=topology/{kind}\nNodeName=n[1-4] CPUs=2")
    graph = rgraph.load(tmp_path / "slurm.conf")
    graph.mark_down("n1")
    assert set(match(graph, AllocTRES=f"cpu={cpus},node=2").hosts) == {"n3", "n4"}
    assert bool(match(graph, AllocTRES="cpu=3,node=3")) == (kind == "block")


def test_a_job_does_not_ask_for_what_a_graph_is_silent_about():
    row = {"AllocTRES": "cpu=4,mem=3G,node=2", "Partition": "p", "Constraints": "ib"}
    assert amounts(match(rgraph.generate("node=2/core=4"), **row)) == (2, 4, 0, 0)
    assert amounts(match(rgraph.generate("node=3"), **row)) == (2, 0, 0, 0)
    graph = rgraph.generate("node=2/[core=4;memory=8{unit:GiB}]")
    assert amounts(match(graph, **row)) == (2, 4, 4, 0)


@pytest.mark.parametrize(
    ("constraints", "host"),
    [
        ("amd&eth", "cpu15"),
        ("bigmem|amd&eth", "cpu15"),  # from left to right
        ("bigmem|(amd,eth)", "fat01"),
        ("[bigmem|eth]", "fat01"),
        ("bigmem*1", "fat01"),
    ],
)
def test_constraints(constraints, host):
    held = match(AllocTRES="cpu=1,node=1", Partition="batch", Constraints=constraints)
    assert list(held.hosts) == [host]


RACKS = """NodeName=DEFAULT Sockets=2 CoresPerSocket=2 RealMemory=100 Gres=gpu:1,shard:4
NodeName=n[1-2] Features=a
NodeName=n[3-5] Features=b,ib
NodeName=n6 Features=a,b,ib
NodeName=n[7-8]
"""


@pytest.mark.parametrize(
    "settings", ["", "SelectTypeParameters=CR_Socket", "SelectType=select/linear"]
)
@pytest.mark.parametrize("more", ["", ",gres/shard=2"])
def test_all_the_nodes_meet_one_option(settings, more):
    graph = cluster(RACKS + settings)
    row = {"AllocTRES": f"cpu=2,mem=20,node=2{more}", "NodeList": "n[1-2]"}
    (job,) = read(table({**row, "Constraints": "[a|b]"}), graph)
    assert amounts(graph.match(job.request)) == amounts(match(graph, **row))
    graph.mark_down("n2,n6,n5")
    assert str(graph.match(job.request).hosts) == "n[3-4]"
    graph.mark_down("n4")
    assert graph.match(job.request) is None
    assert str(match(graph, **row, Constraints="a|b").hosts) == "n[1,3]"


@pytest.mark.parametrize(
    ("constraints", "cpus", "nodes", "ran_on", "hosts"),
    [
        ("[a|b]", 5, 2, "n[4-5]", "n3 n4"),
        ("[a|b]", 5, 4, "", "n3 n4 n5 n6"),
        ("[a|b]", 5, 5, "", None),
        ("ib&[a|b]", 2, 2, "", "n3 n4"),
        ("[(a&ib)|b]", 2, 2, "", "n3 n4"),
        ("b*2", 3, 3, "", "n1 n3 n4"),
        ("b*2", 2, 2, "n[4-5]", "n3 n4"),
        ("[a*1&b*2]", 7, 3, "n2,n[4-5]", "n1 n3 n4"),
        ("[a*3&b*3]", 7, 7, "", "n1 n2 n3 n4 n5 n6 n7"),
        ("[a*2&b*4]", 9, 6, "", "n1 n2 n3 n4 n5 n6"),
        ("[a*3&b*4]", 7, 7, "", None),  # n6 can't count twice
        ("[(a&ib)*1&(a|b)*1]", 2, 2, "", "n1 n6"),
        ("[a*1&b*1]", 1, 1, "", "n6"),
    ],
)
def test_options_and_counted_features(constraints, cpus, nodes, ran_on, hosts):
    tres = f"cpu={cpus},node={nodes}"
    held = match(cluster(RACKS), AllocTRES=tres, Constraints=constraints, NodeList=ran_on)
    assert (held and (" ".join(sorted(held.hosts)), held.amount("core"))) == (
        hosts and (hosts, cpus)
    )


def test_a_log_needs_its_cluster(capsys):
    with pytest.raises(FormatError, match="describes no machine"):
        read(LOG, graph=None)
    assert main(["replay", str(DATA / "jobs.sacct")]) == 1
    assert "give one with -L" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "memory", "gpus"),
    [
        ({"ReqMem": "16Gn"}, 32_768, 0),
        ({"ReqMem": "1000Mc", "ReqGRES": "gpu:2"}, 8000, 4),
        ({"ReqMem": "1.50G", "AllocGRES": "7696487:2"}, 1536, 2),
        ({"ReqMem": "0n"}, 256_000, 0),
        ({"ReqMem": "0?", "ReqTRES": "cpu=2,mem=2G,node=1,gres/gpu=2"}, 2048, 2),
    ],
)
def test_older_columns(row, memory, gpus):
    assert amounts(match(NNodes=2, NCPUS=8, Partition="gpu", **row)) == (2, 8, memory, gpus)


def test_times():
    def at(time):
        return f"2025-03-03T{time}:00"

    one = {"AllocTRES": "cpu=1,node=1", "Start": at("13:00")}
    trace = read(
        table(
            {**one, "Eligible": at("12:30"), "TimelimitRaw": 90},
            {**one, "Eligible": "Unknown", "Elapsed": "", "End": at("13:01")},
            {**one, "State": "RUNNING", "Elapsed": "900-00:00:00", "TimelimitRaw": 5},
            {**one, "Elapsed": "", "End": "Unknown"},
            {**one, "Elapsed": "", "End": at("12:01")},
            {
                **one,
                "Elapsed": "00:00:00",
                "State": "FAILED",
                "Submit": "2025-03-03 13:00:05+01:00",
            },
            {"Start": NOON, "Elapsed": "00:00:00", "State": "CANCELLED"},
        )
    )
    assert [(job.job, job.submit, job.run, job.request.duration) for job in trace] == [
        ("2", 0, 60, None),
        ("3", 0, 300, 300),
        ("6", 5, 0, None),
        ("1", 1800, 600, 5400),
    ]
    assert trace.skipped == {
        "no end, and no Elapsed": ["4"],
        "it ends before it starts": ["5"],
        "cancelled before it started": ["7"],
    }


def test_requeued_jobs_and_logs_that_overlap():
    first = {"JobID": 7, "AllocTRES": "cpu=1,node=1", "Submit": 1000, "Start": 1000}
    second = {**first, "Submit": 2000, "Start": 2500}
    trace = read(table(first, second) + table({**second, "Elapsed": "20:00"}))
    assert [(job.job, job.submit, job.run) for job in trace] == [("7", 0, 600), ("7#2", 1000, 1200)]
    assert trace.skipped == {"listed twice": ["7"]}


def rewritten(form):
    return "".join(form(line.split("|", 12)) + "\n" for line in LOG.splitlines())


def quoted(fields):
    csv.writer(out := io.StringIO(), lineterminator="").writerow(fields)
    return out.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        rewritten(lambda fields: "|".join(fields) + "|"),
        rewritten(lambda fields: "|".join(fields[::-1])),
        *(rewritten(delimiter.join) for delimiter in (",", ";", "\t", "^|^", " | ")),
        rewritten(quoted),
        "$ sacct -aP\n" + LOG.replace("\n", "\r\n\r\n"),
    ],
    ids=range(9),
)
def test_other_forms_of_one_log(text):
    assert facts(read(text)) == facts(read(LOG))


def test_the_header_is_within_twenty_lines():
    assert facts(read("warning\n" * 19 + LOG)) == facts(read(LOG))
    with pytest.raises(FormatError, match="line 1: "):
        read("warning\n" * 20 + LOG)


def test_a_compressed_log():
    packed = io.BytesIO(gzip.compress(LOG.encode()))
    assert facts(read_trace(packed, graph=DEMO)) == facts(read(LOG))


def test_text_that_breaks_up_its_row():
    names = ["a|b", 'say "x"', "two\nlines|too", "plain"]
    rest = {"AllocTRES": "cpu=1,node=1", "Constraints": "bigmem|eth", "State": "FAILED"}
    trace = read(table(*({"JobName": name, **rest} for name in names)))
    assert [job.options["data"]["name"] for job in trace] == names
    assert len({job.request for job in trace}) == 1


def as_json(wrap, state):
    def job(id, limit, **more):
        tres = {"cpu": 4, "mem": 2048, "node": 2, "energy": -2}
        allocated = [{"type": type, "name": None, "count": n} for type, n in tres.items()]
        return {
            "job_id": id,
            "user": "ada",
            "partition": "gpu",
            "nodes": "gpu[01-02]",
            "state": {"current": state("COMPLETED")},
            "array": {"job_id": 0, "task_id": wrap(None)},
            "time": {"submission": 90 + id, "start": 200, "elapsed": 30, "limit": wrap(limit)},
            "tres": {"allocated": [*allocated, {"type": "gres", "name": "gpu:v100", "count": 2}]},
            **more,
        }

    jobs = [
        job(1, 5, steps=[{"step": {"id": "1.batch"}}, {"step": {"id": {"step_id": 0}}}]),
        job(2, None, array={"job_id": 9, "task_id": wrap(0)}),
        *(job(3 + n, 1 + n, het={"job_id": 3, "job_offset": wrap(n)}) for n in (0, 1)),
        job(5, 5, state={"current": state("PENDING")}),
    ]
    return json.dumps({"meta": {}, "jobs": jobs})


@pytest.mark.parametrize(
    "text",
    [
        as_json(lambda n: n, str),
        as_json(lambda n: {"set": n is not None, "number": n or 0}, str.split),
    ],
    ids=["22.05", "23.11"],
)
def test_json(text):
    trace = read(text)
    found = [(job.job, job.submit, job.run, job.request.duration) for job in trace]
    assert found == [("1", 0, 30, 300), ("9_0", 1, 30, 86_400), ("3", 3, 30, 120)]
    assert list(DEMO.match(trace[0].request).hosts) == ["gpu09", "gpu10"]
    assert amounts(DEMO.match(trace[2].request))[1:] == (8, 4096, 4)
    assert trace[0].options["data"]["user"] == "ada"
    assert trace.skipped == {"still waiting": ["5"], "a step of a job": ["1.batch", "1.0"]}


ONE = {"AllocTRES": "cpu=1,node=1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("JobID|JobName|AllocCPUS|State\n", r"Submit, Elapsed \(or .*AllocTRES \(or NNodes"),
        ("JobID    JobName  Partition\n------ ---", "line 1: .* run it with -P"),
        (LOG.partition("\n")[2], "line 1: .* without --noheader"),
        (LOG.partition("\n")[0], "it has no jobs"),
        (LOG[:-40], "line 16: it has 8 fields, and the header has 13"),
        (table({**ONE, "User": "a|b"}), "line 2: .* choose another --delimiter"),
        (table({**ONE, "JobName": "|" * 300}), "line 2: .* choose another --delimiter"),
        (table({**ONE, "JobName": "x" * 2**20}), "line 2: it has 1048576 characters or more"),
        (table({**ONE, "JobID": "x"}), "line 2: JobID: expected an id"),
        (table({**ONE, "Submit": "Ystday 12:00"}), "line 2: Submit: expected a time"),
        (table({**ONE, "Timelimit": "long"}), "line 2: Timelimit: expected a time"),
        (table({**ONE, "Constraints": "(a"}), "line 2: Constraints: expected features"),
        (table({**ONE, "Constraints": "(" * 99 + "a" + ")" * 99}), "line 2: Constraints"),
        (table({**ONE, "Constraints": "a&" * 500 + "a"}), "line 2: Constraints"),
        (table({**ONE, "Constraints": "a*"}), "line 2: Constraints"),
        (table({**ONE, "Submit": 10**12 + 1}), "line 2: Submit: expected a time"),
        (table({"AllocTRES": "cpu=-1"}), "line 2: AllocTRES: expected a number"),
        ('{"jobs": [{"job_id": 1, "job_state": "RUNNING"}]}', "use sacct --json"),
        ('{"jobs": [{"job_id": 1, "time": {"start": "x"}}]}', r"jobs\[0\].time.start: expected"),
        ('{"nodes": []}', "'jobs' is missing"),
    ],
    ids=range(20),
)
def test_a_bad_log_is_named(text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


def test_the_reference_files(shared):
    public = shared / "slurm" / "public"
    steps = read_trace(public / "gcm.sacct.txt", graph=DEMO)
    assert (len(steps), len(steps.skipped["a step of a job"])) == (0, 68)
    graph = cluster(
        "NodeName=n[1-4] CPUs=48 RealMemory=500000 Gres=gpu:4 Features=a100,x86_64,48gb\n"
        "PartitionName=main Nodes=ALL\nPartitionName=gpubase_bynode_b4 Nodes=ALL"
    )
    for name, expected in {
        "mila-22.05": ("20247445_100", 124_403, (4, 96, 262_144, 16)),
        "mila-23.11": ("4", 432_000, (1, 4, 32_768, 2)),
    }.items():
        (job,) = read_trace(public / f"{name}.sacct.json", graph=graph)
        assert (job.job, job.run, amounts(graph.match(job.request))) == expected

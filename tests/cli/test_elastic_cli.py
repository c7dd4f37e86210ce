import fcntl
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import rgraph
from rgraph._cli import main

DATA = ROOT / "tests/data"
TYPES = """
- {name: core, resources: {core: 4}, limit: 2}
- {name: ray, resources: {CPU: 32, GPU: 1}, price: 3}
- {name: condor, resources: {Cpus: 8, Memory: 15360}}
"""
GRAPH = ("--graph", "graph.rgraph")


@pytest.fixture
def plan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("types.yaml").write_text(TYPES)
    Path("demand.yaml").write_text("- {resources: {core: 2}, count: 5, id: sim}")
    rgraph.Graph().save("graph.rgraph")
    monkeypatch.setattr("time.time", lambda: 50.0)

    def run(*flags):
        status = main(["plan", "types.yaml", "--state", "state.json", *map(str, flags)])
        out, error = capsys.readouterr()
        assert bool(status) == bool(error) != bool(out)
        return error or (json.loads(out) if "--json" in flags else out)

    return run


def test_a_node_from_launch_to_termination(plan):
    def actions(now, *flags):
        return plan(*GRAPH, "--now", now, *flags).splitlines()[1:]

    assert plan(*GRAPH, "--demand", "demand.yaml", "--now", 0).splitlines() == [
        "hosts: 0 up, 0 down, 0 on the way; tasks waiting: 5",
        "launch 2 core, each for 2 x [core=2]: core-1, core-2",
        "unmet 1 x [core=2]: limit: core would pass its limit of 2",
        "  of 'sim'",
    ]
    graph = rgraph.generate("node/core=4")
    graph.save("graph.rgraph")
    assert plan(*GRAPH, "--joined", "core-1=node0", "--now", 100).splitlines() == [
        "hosts: 1 up, 0 down, 1 on the way; tasks waiting: 0",
        "nothing to do",
    ]
    assert actions(900) == [
        "retire node0: idle for 800 s",
        "overdue core-2: it is not up in time; cancel it, and report it with --failed",
    ]
    assert actions(901, "--failed", "core-2") == ["nothing to do"]
    graph.mark_down("node0")
    graph.save("graph.rgraph")
    assert actions(902) == ["terminate node0: retired, closed and empty"]
    assert actions(903, "--retired", "node0") == ["nothing to do"]


def test_time_passes_for_a_graph_that_has_none(plan, monkeypatch):
    flags = *GRAPH, "--demand", "demand.yaml", "--json"
    plan(*flags)
    assert plan(*flags, "--stockout", "core-1", "--stockout", "core-2")["launch"] == []
    monkeypatch.setattr("time.time", lambda: 350.0)
    assert len(plan(*flags)["launch"]) == 2


def test_reports_are_taken_in_order_so_a_name_can_pass_on(plan):
    plan(*GRAPH, "--demand", "demand.yaml")
    plan(*GRAPH, "--joined", "core-1=a", "--retired", "a", "--joined", "core-2=a")
    launches = json.loads(Path("state.json").read_text())["launches"]
    assert [each["hosts"] for each in launches.values()] == [{"a": "gone"}, {"a": "joined"}]


def test_like_jobs_share_a_line(plan):
    lines = plan("--htcondor", DATA / "htcondor/02-busy").splitlines()
    assert lines[1] == "unmet 3 x [Cpus=32 GPUs=1 Memory=2048]: no type: none has Cpus=32 GPUs=1"
    assert lines[2].endswith("#1.5#1798198329' and 1 more")


def test_labels_constraints_groups_and_floors_are_read_and_shown(plan):
    Path("types.yaml").write_text("- {name: vm, resources: {core: 4}, labels: {zone: east}}")
    Path("demand.yaml").write_text(
        "- {resources: {core: 1}, count: 2, constraints: zone=east, apart: true, group: db}\n"
        "- {resources: {core: 4}, constraints: zone=west, floor: true}"
    )
    flags = *GRAPH, "--demand", "demand.yaml"
    reason = "no type: none has labels that meet its constraints"
    assert plan(*flags).splitlines() == [
        "hosts: 0 up, 0 down, 0 on the way; tasks waiting: 2; floor: 1",
        "launch 2 vm, each for 1 x [core=1; on zone=east; group db; apart]: vm-1, vm-2",
        f"unmet 1 x [core=4; on zone=west; floor]: {reason}",
    ]
    west = {"constraints": {"properties": ["zone=west"]}, "floor": True, "reason": reason}
    assert plan(*flags, "--json")["unmet"] == [{"resources": {"core": 4}, "count": 1, **west}]


def test_json_and_a_stockout(plan):
    first = plan(*GRAPH, "--demand", "demand.yaml", "--json")["launch"][0]
    assert first == {
        "id": "core-1",
        "type": "core",
        "for": [{"resources": {"core": 2}, "count": 2}],
    }
    reason = "stockout: core is out of stock"
    assert plan(*GRAPH, "--demand", "demand.yaml", "--json", "--stockout", "core-1") == {
        **{key: [] for key in ("launch", "retire", "terminate", "overdue")},
        "unmet": [{"resources": {"core": 2}, "count": 3, "id": "sim", "reason": reason}],
    }


def test_a_ray_capture_is_bought_for_once(plan):
    flags = "--ray", DATA / "ray/02-busy-pending.json", "--json"
    assert {launch["type"] for launch in plan(*flags)["launch"]} == {"ray"}
    assert plan(*flags)["launch"] == []


@pytest.mark.parametrize("capture", ["04-startd-gone-master-remains", "06-startd-hung-ads-expired"])
def test_htcondor_hosts_are_terminated_only_on_evidence(plan, capture):
    machines = json.loads((DATA / "htcondor/expected.json").read_text())[capture]["machines"]
    orders = {
        host: {"type": "condor", "size": 1, "requested": 0, "hosts": {host: "retiring"}, "ended": 0}
        for host in machines
    }
    Path("state.json").write_text(json.dumps({"version": 1, "launches": orders}))
    found = plan("--htcondor", DATA / "htcondor" / capture, "--json")["terminate"]
    safe = [host for host, machine in machines.items() if machine["safe_to_terminate"]]
    assert [each["host"] for each in found] == safe


@pytest.mark.parametrize(
    ("file", "text", "flags", "complaint"),
    [
        ("types.yaml", "name: a", GRAPH, "types.yaml: expected a list"),
        ("types.yaml", "- {name: a, resource: {}}", GRAPH, "types.yaml[0]: the key 'resources'"),
        ("types.yaml", "- {name: a, resources: {a: x}}", GRAPH, "types.yaml[0]: resources['a']"),
        ("state.json", "", GRAPH, "state.json"),
        ("state.json", "null", GRAPH, "state.json: expected a mapping"),
        ("state.json", '{"version": 7}', GRAPH, "state.json: state: version"),
        ("x", "", (*GRAPH, "--demand", "none"), "none"),
        ("x", "", (*GRAPH, "--schedd", "a"), "--schedd"),
        ("x", "", (*GRAPH, "--now", "nan"), "--now"),
        ("x", "", (*GRAPH, "--now", "49"), "no plan, because the time is 49"),
        ("x", "", (*GRAPH, "--joined", "core-1"), "--joined: expected ID=HOST"),
        ("x", "", (*GRAPH, "--failed", "core-1", "--retired", "a"), "'a' is not a host"),
        ("x", "", ("--htcondor", DATA / "htcondor/08-collector-down"), "no plan"),
    ],
)
def test_bad_input_is_one_line_and_leaves_the_state(plan, file, text, flags, complaint):
    plan(*GRAPH, "--demand", "demand.yaml")
    Path(file).write_text(text)
    state = Path("state.json").read_text()
    (line,) = plan(*flags).splitlines()
    assert line.startswith(f"rgraph: {complaint}")
    assert Path("state.json").read_text() == state


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("ray", json.loads((DATA / "ray/01-idle.json").read_text())["cluster_resource_state"]),
        ("htcondor", {"startd": [], "master": [], "queue": []}),
    ],
)
def test_a_live_cluster_is_polled_once_at_the_address_given(plan, monkeypatch, source, message):
    asked = []
    monkeypatch.setattr(
        f"rgraph.adapters.{source}.poll", lambda at, *_: asked.append(at) or message
    )
    assert plan(f"--live-{source}", "127.0.0.1:1").endswith("\nnothing to do\n")
    assert asked == ["127.0.0.1:1"]


def test_a_run_is_refused_while_another_has_the_state(plan):
    with open("state.json.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert plan(*GRAPH) == "rgraph: no plan, because another run is using state.json\n"
        assert not Path("state.json").exists()
    assert plan(*GRAPH).endswith("nothing to do\n")


def test_a_folder_is_not_a_state(plan):
    assert "--state: expected a regular file, not '.'" in plan(*GRAPH, "--state", ".")
    assert not Path("..lock").exists()


def test_a_fault_inside_a_capture_comes_with_its_name(plan):
    Path("ray.json").write_text('{"node_states": [{"node_id": 5}]}')
    assert plan("--ray", "ray.json").startswith("rgraph: ray.json: node_states[0].node_id: ")
    Path("pool").mkdir()
    for part in ("startd", "master", "queue"):
        Path("pool", f"{part}.json").write_text("[{}]")
    assert plan("--htcondor", "pool").startswith("rgraph: pool: startd[0]: ")


def test_a_ray_capture_holds_the_state_alone_or_with_its_time(plan):
    capture = DATA / "ray" / "04-dead-node.json"
    state = json.loads(capture.read_text())["cluster_resource_state"]
    Path("alone.json").write_text(json.dumps(state), encoding="utf-16")
    outputs = []
    for file, now in (("alone.json", 50), (capture, 1798198447.1815436)):
        outputs.append(plan("--ray", file))
        assert json.loads(Path("state.json").read_text())["now"] == now
        Path("state.json").unlink()
    assert outputs[0] == outputs[1]


COMMAND = [sys.executable, "-m", "rgraph", "plan", "types.yaml", "--state", "state.json", *GRAPH]
LONG_OUTPUT = json.dumps(
    [{"resources": {"core": 4}}, *({"resources": {"core": 9}, "id": n} for n in range(2000))]
)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ('"$@" > /dev/full', "No space left on device"),
        ('"$@" >&-', "Bad file descriptor"),
        ('ulimit -f 64; PYTHONUNBUFFERED=1 "$@" > out', "File too large"),
        ('"$@" | true', None),
    ],
)
def test_a_plan_that_is_not_printed_is_not_recorded(plan, monkeypatch, script, complaint):
    if "/dev/full" in script and not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    monkeypatch.setenv("PYTHONPATH", str(Path(rgraph.__file__).parents[1]))
    plan(*GRAPH)
    Path("demand.yaml").write_text(LONG_OUTPUT)
    state = Path("state.json").read_text()
    words = ["sh", "-c", script, "sh", *COMMAND, "--demand", "demand.yaml", "--json"]
    said = subprocess.run(words, stderr=subprocess.PIPE, text=True).stderr
    assert said == (f"rgraph: standard output: {complaint}\n" if complaint else "")
    assert Path("state.json").read_text() == state
    assert not list(Path().glob(".*.tmp"))


def test_nor_is_one_that_is_killed_while_it_prints(plan, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(rgraph.__file__).parents[1]))
    Path("demand.yaml").write_text(LONG_OUTPUT)
    flags = "--demand", "demand.yaml", "--json"
    with subprocess.Popen([*COMMAND, *flags], stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1) == b"{"
        process.kill()
    assert not Path("state.json").exists()
    assert [launch["id"] for launch in plan(*GRAPH, *flags)["launch"]] == ["core-1"]


def test_a_plan_that_could_not_be_recorded_is_not_printed(plan, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    plan(*GRAPH)
    monkeypatch.setattr("os.replace", refuse)
    monkeypatch.setattr("rgraph._cli._discard_output", lambda: None)
    assert plan(*GRAPH, "--demand", "demand.yaml").endswith("Operation not permitted\n")


def test_a_kind_that_is_remembered_but_no_longer_waits(plan):
    state = (DATA / "elastic/state-1-learnt.json").read_text()
    Path("state.json").write_text(state)
    Path("types.yaml").write_text("- {name: vm, resources: {cpu: 8000}, labels: {zone: a}}")
    Path("demand.yaml").write_text("- {resources: {cpu: 2}}")
    now = json.loads(state)["now"] + 1
    (launch,) = plan(*GRAPH, "--demand", "demand.yaml", "--now", now, "--json")["launch"]
    assert launch["for"] == [{"resources": {"cpu": 2}, "count": 1}]
    assert any("missed" in each for each in json.loads(Path("state.json").read_text())["seats"])

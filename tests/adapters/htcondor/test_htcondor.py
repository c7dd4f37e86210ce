"""The captures are of HTCondor 23.9.6, with ads sent every 3 seconds.

Between 02 and 03, node1 was turned off peacefully and node2 drained. In 05 and 06, node4's startd
hangs while its job runs.
"""

import json
import shutil

import pytest
from support import ROOT
from support.mirrored import changed, picture, refusal, reloaded, try_odd_values

import rgraph
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.htcondor._captures import read_htcondor
from rgraph.elastic import Demand

DATA = ROOT / "tests/data/htcondor"
EXPECTED = json.loads((DATA / "expected.json").read_text())
NAMES = list(EXPECTED)
TYPES = {"cpus": "Cpus", "memory_mb": "Memory", "gpus": "GPUs"}
HOSTS = NODE1, NODE2, NODE3, NODE4 = [f"node{n}.pool.test" for n in (1, 2, 3, 4)]
REASONS = {
    "retiring": "not accepting jobs",
    "drained": "not accepting jobs",
    "startd_exited": "startd exited",
    "silent": "startd silent",
    "stale": "stale",
}
NOTHING = {"startd": [], "master": [], "queue": []}


def captured(number):
    return read_htcondor(DATA / NAMES[number])[0]


def following(*numbers, retired=(), **options):
    adapter = HTCondorAdapter(10, **options)
    for host in retired:
        adapter.retire(host)
    for number in numbers:
        message, time = read_htcondor(DATA / NAMES[number])
        adapter.apply(message, now=time)
    return adapter


def numbers(ids):
    return sorted(id.split("#")[1] for id in ids)


def reasons(adapter, host):
    return [outage.reason for outage in adapter.graph[host].why_down]


def job(**attributes):
    return {"GlobalJobId": "submit#9.0#1", "JobStatus": 1, **attributes}


@pytest.mark.parametrize("history", ["fresh", "followed", "no clock"])
@pytest.mark.parametrize("number", range(8), ids=NAMES.__getitem__)
def test_a_capture_agrees_with_what_was_done_to_the_pool(number, history):
    adapter = following(
        *{"fresh": [number], "followed": range(number + 1), "no clock": []}[history]
    )
    if history == "no clock":
        adapter.apply(captured(number))
    graph, expected = adapter.graph, EXPECTED[NAMES[number]]
    assert {node.name for node in graph.find(type="node")} == expected["machines"].keys()
    assert numbers(demand.id for demand in adapter.demand) == expected["idle_jobs"]
    for host, machine in expected["machines"].items():
        assert graph[host].is_up == machine["accepts_new_jobs"]
        assert "".join(reasons(adapter, host)) == REASONS.get(machine["state"], "")
        assert numbers(graph.jobs_on(host)) == machine["running_jobs"]
        for key, type in TYPES.items():
            total, busy, free = (
                graph.count(type, s, under=host) for s in ("total", "allocated", "free")
            )
            assert total == (machine["total"][key] if machine["total"] else 0)
            assert machine["busy"] is None or busy == machine["busy"][key]
            assert free == (machine["free"][key] if machine["accepts_new_jobs"] else 0)
    graph.check()


@pytest.mark.parametrize("number", range(9), ids=NAMES.__getitem__)
def test_of_retired_machines_only_the_safe_ones_are_terminable(number):
    machines = EXPECTED[NAMES[number]]["machines"]
    safe = {host for host, machine in machines.items() if machine["safe_to_terminate"]}
    everything = [*HOSTS, "cm.pool.test"]
    assert following(number, retired=everything).terminable == safe
    assert following(*range(number + 1), retired=everything).terminable == safe
    assert following(number).terminable == set()


def test_demand_is_what_a_job_requests():
    first, *_, last = following(2).demand
    assert first == Demand({"Cpus": 32, "Memory": 2048, "GPUs": 1}, id=first.id)
    assert last == Demand({"Cpus": 16, "Memory": 1}, id="pool@cm.pool.test#2.0#1798198330")


def test_either_sign_of_life_saves_the_machine_whose_startd_hangs():
    adapter = following(retired=[NODE4])
    adapter.apply(captured(6) | {"queue": []})
    assert adapter.terminable == set()
    exited = changed(captured(6), ("master", 4, "STARTD_StartTime"), 0)
    adapter.apply(exited)
    assert adapter.terminable == set()
    adapter.apply(exited | {"queue": []})
    assert adapter.terminable == {NODE4}


def test_evidence_must_follow_the_retirement_and_be_fresh():
    adapter = following(4)
    adapter.retire(adapter.graph[NODE1])
    assert adapter.terminable == set()
    adapter.apply(captured(4))
    assert adapter.terminable == {NODE1}
    adapter.graph.now += 11
    assert adapter.terminable == set()
    adapter.apply(captured(4))
    assert adapter.terminable == set()


@pytest.mark.parametrize("part", ["startd", "master", "queue"])
@pytest.mark.parametrize("restart", [False, True])
def test_a_failed_poll_is_unknown_and_not_empty(part, restart, tmp_path):
    adapter = following(6, retired=[NODE1, NODE2])
    jobs, before = set(adapter.graph.jobs), picture(adapter)
    if restart:
        adapter = following(graph=reloaded(adapter.graph, tmp_path))
    adapter.apply(captured(6) | {part: None})
    assert adapter.terminable == set()
    assert set(adapter.graph.jobs) == jobs
    assert restart or picture(adapter) == before
    adapter.apply(captured(6))
    assert (adapter.terminable, picture(adapter)) == ({NODE1, NODE2}, before)


def test_with_the_collector_down_the_graph_stays_and_the_queue_is_read():
    assert picture(following(7, 8)) == picture(following(7))
    adapter = following(8)
    assert numbers(demand.id for demand in adapter.demand) == EXPECTED[NAMES[8]]["idle_jobs"]
    assert not adapter.graph.ranks


def test_a_machine_goes_once_it_has_been_missing_for_long():
    adapter = following(4, retired=[NODE1])
    graph = adapter.graph
    graph.mark_down(NODE3, reason="fan")
    assert numbers(adapter.apply(captured(4) | {"startd": [], "master": []})) == ["1.2", "1.3"]
    assert (reasons(adapter, NODE1), graph.count("Cpus")) == (["retired; not advertised"], 0)
    adapter.apply(captured(4))
    assert (adapter.terminable, reasons(adapter, NODE3)) == ({NODE1}, ["fan"])

    adapter.apply(NOTHING)
    adapter.apply(NOTHING | {"master": None}, now=graph.now + 11)
    assert len(graph.ranks) == 4
    adapter.apply(NOTHING | {"queue": captured(4)["queue"][:1]})
    assert [node.name for node in graph.find(type="node")] == [NODE3]  # where that job runs


def test_a_new_machine_with_a_retired_name_is_not_retired():
    adapter = following(4, retired=[NODE1])
    adapter.apply(changed(captured(4), ("master", 1, "DaemonStartTime"), 1798198359))
    assert (adapter.terminable, reasons(adapter, NODE1)) == (set(), ["startd exited"])


def test_a_retired_machine_is_down_until_you_lift_that():
    adapter = following(1, retired=[NODE1])
    assert reasons(adapter, NODE1) == ["retired"]
    adapter.graph.mark_up(NODE1, source="htcondor")
    adapter.apply(captured(1))
    assert adapter.graph[NODE1].is_up


def test_retirements_and_what_is_yours_survive_a_restart(tmp_path):
    adapter = following(1)
    graph = adapter.graph
    graph.allocate(rgraph.Request("node/Cpus", constraints={"hostlist": [NODE2]}), job="mine")
    graph.mark_down(NODE3, reason="fan")
    for host in (NODE1, NODE2):
        adapter.retire(host)
    adapter.apply(captured(3))

    resumed = following(graph=reloaded(graph, tmp_path))
    assert resumed.apply(captured(3)) == []
    assert rgraph.diff(graph, resumed.graph) == []
    resumed.apply(captured(4))
    assert (resumed.terminable, reasons(resumed, NODE3)) == ({NODE1}, ["fan"])
    resumed.graph.release("mine")
    assert resumed.terminable == {NODE1, NODE2}


def test_each_loss_is_reported_once():
    adapter, hits = following(), []
    for number in range(9):
        hits.append(numbers(adapter.apply(captured(number))))
        before = adapter.graph.copy()
        assert adapter.apply(captured(number)) == []
        assert rgraph.diff(before, adapter.graph) == []
    assert hits == [[], [], [], ["1.0", "1.1"], [], ["1.3"], ["1.3"], [], []]


def test_a_job_counts_once_whichever_of_the_collector_and_the_queue_lags():
    settled, running = following(2), captured(2)["queue"]
    queue_lags, collector_lags, slot_lags = (HTCondorAdapter() for _ in range(3))
    waiting = [ad | {"JobStatus": 1} for ad in running[:4]] + running[4:]
    queue_lags.apply(captured(2) | {"queue": waiting})
    collector_lags.apply(captured(1) | {"queue": running})
    parents = [ad for ad in captured(2)["startd"] if ad["SlotType"] != "Dynamic"]
    slot_lags.apply(captured(2) | {"startd": parents})
    for adapter in (queue_lags, collector_lags, slot_lags):
        assert picture(adapter) == picture(settled)


def test_what_a_parent_has_given_is_busy_even_if_nothing_explains_it():
    adapter = following()
    adapter.apply(NOTHING | {"startd": captured(2)["startd"][:1]})
    assert adapter.graph.jobs[f"htcondor/{NODE1}"].amount("Cpus") == 2


def test_an_ad_that_outlives_its_dynamic_slot_keeps_no_machine():
    message = captured(5)
    message["startd"].append(captured(3)["startd"][3])
    adapter = following(retired=[NODE2])
    adapter.apply(message)
    assert adapter.terminable == {NODE2}


def test_a_closed_slot_on_an_open_machine_is_not_free():
    adapter = following()
    adapter.apply(changed(captured(1), ("startd", 2, "State"), "Owner"))
    assert adapter.graph.count("Cpus", "free", under=NODE3) == 3


def test_a_parallel_job_is_on_each_of_its_machines():
    adapter = following()
    running = job(JobStatus=2, RemoteHosts=f"slot1@{NODE3},slot2@{NODE3},slot1_1@{NODE4}")
    adapter.apply(captured(1) | {"queue": [running]})
    (held,) = adapter.graph.jobs.values()
    assert (list(held.hosts), held.amount("Cpus")) == ([NODE3, NODE4], 3)
    adapter.apply(captured(1) | {"queue": [job(JobUniverse=11, MinHosts=3)]})
    assert (list(adapter.graph.jobs), adapter.demand[0].count) == ([], 3)


def test_jobs_that_need_no_slot_are_not_demand():
    adapter = following()
    adapter.apply(NOTHING | {"queue": [job(JobUniverse=universe) for universe in (7, 9, 12)]})
    assert adapter.demand == []


def test_names_have_no_case_and_a_daemons_own_ad_is_no_slot():
    message = {
        part: [{name.upper(): value for name, value in ad.items()} for ad in ads]
        for part, ads in captured(3).items()
    }
    message["startd"].append({"MyType": "StartD", "Machine": NODE1})
    adapter = following()
    adapter.apply(message)
    assert picture(adapter) == picture(following(3))


@pytest.mark.parametrize(
    ("path", "value", "start"),
    [
        (("queue",), ..., "message: the key 'queue' is missing"),
        (("master",), "", "master: expected a list"),
        (("startd", 6), 5, "startd[6]: expected a mapping"),
        (("startd",), [{}], "startd[0]: the attribute State is missing"),
    ],
)
def test_a_malformed_message_names_its_place_and_changes_nothing(path, value, start):
    adapter = following(4, retired=[NODE1])
    assert refusal(adapter, changed(captured(5), path, value)).startswith(start)
    assert adapter.terminable == {NODE1}


def test_odd_values_anywhere_do_no_harm():
    message = {part: ads[:2] for part, ads in captured(3).items()}
    message["queue"][1] = captured(3)["queue"][-1]
    try_odd_values(lambda: following(retired=[NODE1]), message)


def test_bad_arguments_are_refused():
    with pytest.raises(rgraph.FormatError, match=r"^stale_after: "):
        HTCondorAdapter(-1)
    with pytest.raises(rgraph.FormatError, match=r"^graph: "):
        HTCondorAdapter(graph="snapshot")
    with pytest.raises(rgraph.FormatError, match=r"^host: "):
        HTCondorAdapter().retire(None)
    adapter = following(1)
    with pytest.raises(rgraph.FormatError, match=r"^host: "):
        adapter.retire(adapter.graph[NODE1].children[0])


def test_an_empty_file_is_a_failed_poll_unless_its_command_succeeded(tmp_path):
    assert captured(0) == NOTHING
    assert captured(8)["startd"] is None
    shutil.copytree(DATA / NAMES[0], tmp_path, dirs_exist_ok=True)
    (tmp_path / "meta.json").unlink()
    assert read_htcondor(tmp_path) == (dict.fromkeys(NOTHING), None)
    with pytest.raises(rgraph.FormatError, match=r"expected a folder with startd\.json"):
        read_htcondor(tmp_path / "queue.json")

"""What a planner makes of a pool: each idle job has room, is bought for, or is unmet."""

import random
from collections import Counter

import pytest
from support.htcondor_ads import NOW, ads, dynamic, expr, idle, partitionable, pool, static

import rgraph
from rgraph.elastic import NodeType, Planner

SIZE = {"Cpus": 8, "Memory": 16000}
VM = NodeType("vm", SIZE, price=1)
BROKEN = {"SlotBrokenCode": 2, "SlotBrokenReason": "no device", "Requirements": "no device"}
BY_DEFAULT = (
    '(TARGET.Arch == "X86_64") && (TARGET.OpSys == "LINUX") && (TARGET.Memory >= RequestMemory) && '
    '(versionGE(split(TARGET.CondorVersion)[1], "25.12.0") || (TARGET.Disk >= RequestDisk)) && '
    "((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer && "
    'stringListIMember("https", TARGET.HasFileTransferPluginMethods)))'
)


def outcome(slots, jobs, *types):
    """The types launched, and the reasons for what is unmet."""
    adapter = pool(slots, jobs)
    plan = Planner(types or [VM]).plan(adapter.graph, adapter.demand)
    return [launch.type for launch in plan.launch] + [reason for _, reason in plan.unmet]


def labelled(name, price=2, **labels):
    return NodeType(name, SIZE | {"GPUs": 2}, price=price, labels=labels)


@pytest.mark.parametrize("make", [static, partitionable])
def test_a_job_must_fit_in_one_slot(make):
    slots = [make("slot1@a", 4, 1000), make("slot2@a", 2, 8000)]
    assert outcome(slots, [idle(1, 4, 1000), idle(2, 2, 8000)]) == []
    assert outcome(slots, [idle(1, 5)]) == outcome(slots, [idle(1, 3, 2000)]) == ["vm"]


def test_a_static_slot_runs_one_job():
    slots = [static(f"slot{n}@a", 4) for n in (1, 2)]
    assert outcome(slots, [idle(1), idle(2)]) == []
    assert outcome(slots, [idle(1), idle(2), idle(3)]) == ["vm"]


@pytest.mark.parametrize("seed", range(5))
def test_each_slot_has_what_its_ad_says_whatever_it_had_before(seed):
    pick, adapter = random.Random(seed), pool()
    for _ in range(12):
        slots, free = [], {}
        for n in pick.sample(range(1, 12), pick.randint(2, 6)):
            name, cpus, job = (
                f"slot{n}@a",
                pick.randint(1, 4),
                pick.choice([None, "j", "k", f"{n}"]),
            )
            if pick.random() < 0.5:
                slots.append(static(name, cpus, 100 * cpus, job))
                free[name] = 0 if job else cpus
            else:
                slots.append(partitionable(name, cpus, 100 * cpus, (1, 100) if job else (0, 0)))
                slots += [dynamic(f"slot{n}_1@a", 1, 100, job)] if job else []
                free[name] = cpus - bool(job)
        adapter.apply(ads(slots))
        graph, before = adapter.graph, adapter.graph.copy()
        graph.check()
        for type, each in ("Cpus", 1), ("Memory", 100):
            found = {v.name: graph.count(type, "free", under=v) / each for v in graph["a"].children}
            assert +Counter(found) == +Counter(free)
        assert set(graph.jobs) == {
            f"htcondor/{s['GlobalJobId']}" for s in slots if "GlobalJobId" in s
        }
        assert (adapter.apply(ads(slots)), rgraph.diff(before, graph)) == ([], [])


def test_disk_is_room_and_a_type_that_states_none_has_enough():
    slots, jobs = [partitionable(Disk=3000)], [idle(n, RequestDisk=2000) for n in (1, 2)]
    assert outcome(slots, jobs[:1]) == []
    assert outcome(slots, jobs) == ["vm"]
    types = [NodeType(f"{n}k", SIZE | {"Disk": n * 1000}, price=n) for n in (1, 2)]
    assert outcome(slots, jobs, *types) == ["2k"]


def test_a_file_system_that_fills_up_is_no_job():
    assert not pool([partitionable(Disk=3000, TotalSlotDisk=5000.0)]).graph.jobs


def test_a_custom_resource_is_counted_whatever_its_case():
    has = {"MachineResources": "Cpus Memory Disk Swap FPGAs", "FPGAs": 1}
    slots = [partitionable(given=(1, 128), TotalSlotFPGAs=2, **has)]
    slots.append(dynamic("slot1_1@a", 1, 128, "j", **has))
    fpga, jobs = NodeType("fpga", SIZE | {"FPGAs": 1}), [idle(n, Requestfpgas=1) for n in (1, 2)]
    assert outcome(slots, jobs[:1], VM, fpga) == []
    assert outcome(slots, jobs, VM, fpga) == ["fpga"]
    wants = idle(RequestFPGAs=1, Requirements=expr("TARGET.FPGAs >= RequestFPGAs"))
    assert outcome([], [wants], VM, fpga) == ["fpga"]
    assert outcome([], [idle(RequestID=7, Requirements=True)]) == ["vm"]


def test_a_request_fits_if_it_does_before_rounding():
    assert outcome([partitionable(memory=4000)], [idle(memory=4000)]) == []
    assert outcome([], [idle(memory=16000 - 1)], NodeType("t", SIZE | {"Memory": 15999})) == ["t"]


@pytest.mark.parametrize("advertised", [False, True])
def test_a_backfill_job_takes_no_room_but_is_work(advertised):
    slots = [partitionable(), partitionable("slot2@a", given=(8, 16000), BackfillSlot=True)]
    slots += [dynamic("slot2_1@a", 8, 16000, "far", BackfillSlot=True)] * advertised
    far = idle(cpus=8, GlobalJobId="far", JobStatus=2, RemoteHost="slot2_1@a")
    graph = pool(slots, [far]).graph
    assert (graph.count("Cpus"), graph.count("Cpus", "free")) == (8, 8)
    assert graph.jobs_on("a") == ["htcondor/far"]


def test_what_is_broken_is_neither_room_nor_work():
    dead = partitionable("slot2@a", given=(8, 16000), **BROKEN)
    assert [outage.reason for outage in pool([dead]).graph["a"].why_down] == ["broken"]
    lost = dynamic("slot1_1@a", 0, 0, None, TotalSlotCpus=2, TotalSlotMemory=128, **BROKEN)
    for slots, cpus in ([partitionable(), dead], 8), ([partitionable(given=(2, 128)), lost], 6):
        graph = pool(slots).graph
        assert (graph.count("Cpus"), graph.count("Cpus", "free"), len(graph.jobs)) == (
            cpus,
            cpus,
            0,
        )


def test_the_clauses_that_condor_submit_adds_need_no_labels():
    job = idle(Requirements=expr(BY_DEFAULT), RequestDisk=1024, FileSystemDomain="x")
    assert outcome([], [job]) == ["vm"]
    assert outcome([], [job], labelled("arm", 0.5, Arch="aarch64"), VM) == ["vm"]
    here = {"OpSys": "LINUX", "FileSystemDomain": "x", "Disk": 10**6}
    assert outcome([partitionable(Arch="x86_64", **here)], [job]) == []
    assert outcome([partitionable(Arch="aarch64", **here)], [job]) == ["vm"]


@pytest.mark.parametrize(
    "requirements",
    [
        'Site == "east"',
        'TARGET.Site =?= Wanted && Machine != "old"',
        '!(Site != "east") || Rack > 9',
        "3 <= TARGET.Rack && HasData",
        'stringListMember(Site, "north, east")',
        "!isUndefined(HasData) && TARGET.Memory > 50",
        "Wanted is undefined ? true : Site == Wanted",
    ],
)
def test_requirements_choose_among_machines_and_types(requirements):
    jobs = [idle(Requirements=expr(requirements), Wanted="east")]
    types = labelled("west", 1, Site="west", Rack="2")
    types = VM, types, labelled("east", Site="east", Rack="3", HasData="true")
    assert outcome([partitionable(Site="east", Rack=3, HasData=True)], jobs, *types) == []
    assert outcome([partitionable(Site="west", Rack=2)], jobs, *types) == ["east"]
    assert outcome([], jobs)[0].startswith("no type")


@pytest.mark.parametrize("requirements", ['Machine == "a"', 'regexp("^a", Machine)'])
def test_what_no_label_can_show_is_never_bought_for(requirements):
    jobs = [idle(cpus=8, Requirements=expr(requirements))]
    assert outcome([partitionable()], jobs) == []
    assert outcome([partitionable(cpus=4)], jobs)[0].startswith("no type")
    assert "no machine meets its Requirements" in outcome([partitionable("slot1@b")], jobs)[0]


def test_a_job_gets_the_kind_of_gpu_that_it_requires():
    def machine(capability):
        gpu = {"AvailableGPUs": [expr("GPUs_one")], "GPUs_one": {"Capability": capability}}
        return [partitionable(GPUs=1, **gpu)]

    jobs = [idle(RequestGPUs=1, RequireGPUs=expr("Capability >= Least"), Least=8.0)]
    types = labelled("t4", 1, GPUs_Capability="7.5"), labelled("a100", GPUs_Capability="8.0")
    assert outcome(machine(8.6), jobs, *types) == []
    assert outcome(machine(7.5), jobs, *types) == ["a100"]


def test_a_slot_that_will_not_start_a_job_is_no_room_for_it():
    policy = {
        "Start": expr('Owner == "ann"'),
        "Requirements": expr("START && WithinResourceLimits"),
    }
    picky = static(**policy)
    assert outcome([picky], [idle(Owner="ann")]) == []
    assert outcome([picky], [idle(Owner="bo")]) == ["vm"]
    assert outcome([picky, static("slot2@a")], [idle(Owner="bo")]) == []
    assert outcome([picky, static("slot2@a", job="j")], [idle(Owner="bo")]) == ["vm"]


@pytest.mark.parametrize(
    "arrive",
    [
        lambda host: [partitionable(f"slot1@{host}", Start=expr("Owner is 1"), Disk=10**6)],
        lambda host: [partitionable(f"slot1@{host}", Disk=10)],
        lambda host: [static(f"slot{n}@{host}", Disk=10**6) for n in range(8)],
    ],
    ids=["start", "disk", "static"],
)
def test_machines_that_turn_out_not_to_take_a_job_are_not_bought_without_end(arrive):
    adapter, planner, hosts, bought = pool(), Planner([VM]), set(), 0
    for turn in range(30):
        now = NOW + 120 * turn
        slots = [ad | {"LastHeardFrom": now} for host in hosts for ad in arrive(host)]
        adapter.apply(ads(slots, [idle(cpus=4, RequestDisk=1000)]), now=now)
        plan = planner.plan(adapter.graph, adapter.demand)
        for launch in plan.launch:
            planner.joined(launch.id, launch.id)
            hosts.add(launch.id)
            bought += 1
        for host in plan.retire:
            planner.retired(host)
            hosts.remove(host)
    assert (1 <= bought <= 3, len(plan.unmet)) == (True, 1), bought


def test_a_parallel_job_is_bought_for_whole_and_runs_on_dedicated_machines():
    job = idle(cpus=8, JobUniverse=11, MinHosts=expr("1 + 1"), Scheduler="Dedicated@ap")
    assert outcome([partitionable(DedicatedScheduler="Dedicated@ap")], [job]) == ["vm"]
    assert outcome([partitionable()], [job]) == ["vm", "vm"]
    procs = [job | {"MinHosts": 1, "GlobalJobId": f"ap#1.{n}#1"} for n in (0, 1)]
    assert "vm" not in outcome([], procs, NodeType("vm", SIZE, limit=1))


def test_a_deferred_job_is_bought_for_when_its_time_nears():
    assert outcome([], [idle(DeferralTime=NOW + 500, DeferralPrepTime=500)]) == ["vm"]
    assert "deferred until 1500" in outcome([], [idle(DeferralTime=NOW + 500)])[0]


def test_jobs_under_a_concurrency_limit_are_bought_for_in_steps():
    jobs = [idle(n, 8, ConcurrencyLimits="licence:2") for n in range(9)]
    assert outcome([], jobs).count("vm") == 1
    running = [job | {"JobStatus": 2, "RemoteHost": "slot1@far"} for job in jobs[:3]]
    assert outcome([], running + jobs[3:]).count("vm") == 3
    jobs[-1]["LastRejMatchReason"] = "concurrency limit licence reached "
    found = outcome([], running + jobs[3:])
    assert ["'licence' is reached" in reason for reason in found] == [True] * 6


@pytest.mark.parametrize(
    "odd",
    [
        *({"JobStatus": "idle"}, {"GlobalJobId": None}, {"MinHosts": "many"}, {"Requestnode": 1}),
        *({"Requirements": expr(x)} for x in ("1 +", "Requirements", "userMap(Site)", "false")),
        {f"RequestR{n}": 1 for n in range(5000)},
    ],
    ids=range(9),
)
def test_an_odd_job_is_unmet_and_the_rest_are_planned_for(odd):
    launched, reason = outcome([partitionable(cpus=1)], [idle(1, 2) | odd, idle(2, 8)])
    assert (launched, reason != "vm") == ("vm", True)


def test_an_odd_running_job_has_no_more_than_its_slot():
    running = {"JobStatus": 2, "RemoteHost": "slot1_1@a", "RemoteHosts": 5, "ServerTime": "x"}
    jobs = [idle(n, 2**61, expr("("), **running) for n in range(4)]
    assert len(pool([partitionable()], jobs).graph.jobs) == 4


@pytest.mark.parametrize("odd", [{"Cpus": "1"}, {"State": None}, {"Draining": "no"}])
def test_an_odd_slot_costs_only_its_machine_which_is_not_taken_to_be_empty(odd, caplog):
    adapter = pool()
    adapter.retire("a")
    exited = {"Machine": "a", "LastHeardFrom": NOW, "STARTD_StartTime": 0}
    slots = [static() | odd, static("slot1@b"), {"Name": "nowhere"}]
    adapter.apply(ads(slots) | {"master": [exited, {"Machine": "cm"}]})
    assert [outage.reason for outage in adapter.graph["a"].why_down] == ["retired; unreadable ad"]
    assert (adapter.graph.count("Cpus", "free"), adapter.terminable) == (1, set())
    assert "can't read an ad: startd[0]" in caplog.text


@pytest.mark.parametrize("names", ["aA", "Aa"])
def test_a_job_is_on_the_advertised_one_of_machines_whose_names_differ_in_case(names):
    adapter = pool([partitionable(f"slot1@{name}") for name in names])
    job = idle(JobStatus=2, RemoteHost="slot1_1@a")
    for name in names:
        adapter.apply({"startd": [partitionable(f"slot1@{name}")], "master": [], "queue": [job]})
        assert adapter.graph.jobs_on(name) == ["htcondor/ap#1.0#1"]

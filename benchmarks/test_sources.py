"""Applying one whole report from Ray or HTCondor to a graph that has the one before."""

import pytest

from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.ray import RayAdapter

NODES = 1000
JOBS_ON_EACH = 8
IDLE_JOBS = 10_000


def ray_state():
    total = {"CPU": 32.0, "GPU": 4.0, "memory": 2.0**37, "object_store_memory": 2.0**35}
    node = {"status": "RUNNING", "total_resources": total}
    node["available_resources"] = total | {"CPU": 8.0, "GPU": 0.5}
    return {"node_states": [node | {"node_id": f"{n:056x}"} for n in range(NODES)]}


def htcondor_ads():
    request = {"RequestCpus": 1, "RequestMemory": 2048}
    ads = {"startd": [], "master": [], "queue": []}
    for n in range(NODES):
        machine = {"Machine": f"node{n}", "LastHeardFrom": 1}
        ads["master"].append(machine | {"STARTD_StartTime": 1})
        parent = {"Name": f"slot1@node{n}", "State": "Unclaimed", "PartitionableSlot": True}
        size = {"TotalSlotCpus": JOBS_ON_EACH, "TotalSlotMemory": JOBS_ON_EACH * 2048}
        ads["startd"].append(machine | parent | size | {"Cpus": 0, "Memory": 0})
        for j in range(JOBS_ON_EACH):
            name, job = f"slot1_{j}@node{n}", {"GlobalJobId": f"submit#{n}.{j}#1"}
            slot = {"Name": name, "State": "Claimed", "DynamicSlot": True}
            ads["startd"].append(machine | slot | job | {"Cpus": 1, "Memory": 2048})
            ads["queue"].append(job | request | {"JobStatus": 2, "RemoteHost": name})
    for j in range(IDLE_JOBS):
        ads["queue"].append(request | {"GlobalJobId": f"submit#{NODES}.{j}#1", "JobStatus": 1})
    return ads


@pytest.mark.parametrize(
    ("make_adapter", "make_message"),
    [(RayAdapter, ray_state), (HTCondorAdapter, htcondor_ads)],
    ids=["ray", "htcondor"],
)
def test_apply_a_report(measure, make_adapter, make_message):
    adapter, message = make_adapter(), make_message()
    adapter.apply(message)
    assert measure(lambda: adapter.apply(message)) == []
    assert len(adapter.graph.up) == NODES

"""What ten times the input costs, for each way in which what a source reports can grow.

A case builds an input of size n, and returns the work to time. The figure is a ratio of CPU times.
"""

import gc
import time
from functools import partial

import pytest

import rgraph
from rgraph._flux.audit import drift
from rgraph._flux.options import Options
from rgraph._flux.scheduler import Scheduler
from rgraph._flux.status import resource_status
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.kubernetes import KubernetesAdapter
from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import Demand, NodeType, Planner
from rgraph.queue import Queue

CASES = []


def case(n):
    return lambda make: CASES.append(pytest.param(make, n, id=make.__name__)) or make


def each(function, items):
    items = list(items)
    return lambda: [function(item) for item in items]


def applied(adapter, *messages):
    for message in messages:
        adapter.apply(message)
    return adapter


def twice(adapter, message):
    return partial(applied, adapter, message, message)


# Flux

JOBSPEC = {
    "version": 1,
    "resources": [
        {"type": "slot", "count": 1, "label": "a", "with": [{"type": "core", "count": 4}]}
    ],
    "tasks": [{"command": ["true"], "slot": "a", "count": {"per_slot": 1}}],
    "attributes": {"system": {"duration": 60}},
}


def inventory(nodes, **more):
    ranks = f"0-{nodes - 1}"
    lite = [{"rank": ranks, "children": {"core": "0-3"}}]
    execution = {"R_lite": lite, "nodelist": [f"n[{ranks}]"], **more}
    return {"resources": {"version": 1, "execution": execution}, "up": ranks}


def flux(nodes):
    scheduler = Scheduler(Options(), lambda: 1)
    scheduler.acquire(inventory(nodes))
    return scheduler


@case(1000)
def acquire_nodes(n):
    return twice(AcquireAdapter(), inventory(n))


@case(500)
def acquire_properties(n):
    return twice(AcquireAdapter(), inventory(4, properties={f"p{i}": "0-3" for i in range(n)}))


@case(300)
def acquire_added_properties(n):
    message = {"property-add": {f"p{i}": str(i) for i in range(n)}}
    return twice(applied(AcquireAdapter(), inventory(n)), message)


@case(500)
def acquire_failures_one_by_one(n):
    return each(applied(AcquireAdapter(), inventory(n)).apply, ({"down": str(i)} for i in range(n)))


@case(500)
def acquire_shrinks_one_by_one(n):
    adapter = applied(AcquireAdapter(), inventory(2 * n))
    return each(adapter.apply, ({"shrink": str(2 * i)} for i in range(n)))


@case(300)
def flux_jobs(n):
    scheduler = flux(n // 2)

    def work():
        for i in range(n):
            scheduler.submit(str(i), JOBSPEC, number=i, priority=16)
        for offer in scheduler.schedule():
            scheduler.confirm(offer)
        scheduler.acquire({"shrink": "0"})

    return work


@case(300)
def flux_status_and_audit(n):
    graph = flux(n).graph
    graph.mark_down(rgraph.IdSet(range(0, n, 2)))
    return lambda: drift([(resource_status(graph),) * 2])


@case(1000)
def queue_jobs(n):
    queue = Queue(rgraph.generate("node=8/core=4"))

    def work():
        for i in range(n):
            queue.submit(rgraph.Request("core=4", duration=60), job=i, priority=i % 7)
        queue.schedule()
        for job in queue:
            queue.cancel(job)

    return work


# Kubernetes

LEVELS = RACK, HOST = "example.com/rack", "kubernetes.io/hostname"


def node(i, labels=(), more=(), rack=None, **spec):
    labels = {RACK: f"r{i // 4 if rack is None else rack}", HOST: f"n{i}", **dict(labels)}
    status = {
        "allocatable": {"cpu": "8", "pods": "100000", **dict(more)},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    metadata = {"name": f"n{i}", "labels": labels}
    return {"kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def pod(i, on=0, requests=(("cpu", "1"),), **spec):
    containers = [{"resources": {"requests": dict(requests)}}]
    spec = {"nodeName": f"n{on}", "containers": containers, **spec}
    return {"kind": "Pod", "metadata": {"name": f"p{i}"}, "spec": spec}


def listed(items, kind="List", **metadata):
    return {"kind": kind, "metadata": metadata, "items": list(items)}


def cluster(*items):
    return applied(KubernetesAdapter(LEVELS), listed(items))


def workload(count, sets=1, topology=None, **spec):
    pod_set = {"count": count, "template": pod(0, **spec), "topologyRequest": topology}
    pod_sets = [pod_set | {"name": f"s{i}"} for i in range(sets)]
    return {"kind": "Workload", "spec": {"podSets": pod_sets}}


@case(300)
def kubernetes_nodes(n):
    return twice(cluster(), listed(map(node, range(n))))


@case(300)
def kubernetes_nodes_leaving_one_rack(n):
    adapter = cluster(*(node(i, rack=0) for i in range(n)))
    return each(adapter.apply, ({"type": "DELETED", "object": node(i)} for i in range(n)))


@case(300)
def kubernetes_nodes_changing_racks(n):
    adapter = cluster(*map(node, range(n)))
    return twice(adapter, listed(node(i, rack=i) for i in range(n)))


@case(300)
def kubernetes_pod_events(n):
    adapter = cluster(*map(node, range(n)))
    return each(adapter.apply, ({"type": "ADDED", "object": pod(i, i)} for i in range(n)))


@case(300)
def kubernetes_pods_on_one_node(n):
    messages = listed(map(pod, range(n))), listed([], "PodList")
    return partial(applied, cluster(node(0, more={"cpu": n})), *messages)


@case(100)
def kubernetes_pods_beyond_one_node(n):
    messages = listed(map(pod, range(n))), listed([], "PodList")
    return partial(applied, cluster(node(0)), *messages)


def coming_and_going(pods):
    events = [{"type": type, "object": item} for type in ("ADDED", "DELETED") for item in pods]
    return each(cluster(node(0, more={"cpu": 1000})).apply, events)


@case(100)
def kubernetes_pod_events_on_one_node(n):
    return coming_and_going([pod(i) for i in range(n)])


@case(100)
def kubernetes_pod_events_beyond_one_node(n):
    return coming_and_going([pod(i, requests={"cpu": 300 + i, "memory": 1}) for i in range(n)])


@case(100)
def kubernetes_overhead_events_on_one_node(n):
    owned = {"ownerReferences": [{"kind": "DaemonSet"}]}
    return coming_and_going([pod(i) | {"metadata": {"name": f"p{i}", **owned}} for i in range(n)])


@case(300)
def kubernetes_pages(n):
    more = {"resourceVersion": "1", "continue": "more"}
    return each(cluster().apply, (listed([pod(i)], "PodList", **more) for i in range(n)))


@case(300)
def kubernetes_labels_and_taints(n):
    def marked(mark):
        taints = [{"key": f"{mark}{i}", "effect": "NoSchedule"} for i in range(n)]
        return node(0, {f"{mark}{i}": "" for i in range(n)}, taints=taints)

    return partial(applied, cluster(), marked("a"), marked("b"))


@case(150)
def kubernetes_resources(n):
    amounts = {f"example.com/r{i}": "1" for i in range(n)}
    return partial(cluster, node(0, more=amounts), pod(0, requests=amounts))


@case(1000)
def kubernetes_containers(n):
    return twice(cluster(node(0)), pod(0, initContainers=pod(0)["spec"]["containers"] * n))


@case(300)
def place_nodes_and_pods(n):
    return partial(cluster(*map(node, range(n))).place, workload(n, topology={"preferred": RACK}))


@case(30)
def place_pod_sets(n):
    return partial(cluster(*map(node, range(50))).place, workload(1, sets=n))


@case(300)
def place_nodes_named_by_affinity(n):
    names = {"key": HOST, "operator": "In", "values": [f"n{i}" for i in range(n)]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [names]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    return partial(cluster(*map(node, range(n))).place, workload(1, affinity=affinity))


@case(200)
def place_taints_and_tolerations(n):
    taints = [{"key": f"t{i}", "value": "x", "effect": "NoSchedule"} for i in range(n)]
    return partial(cluster(node(0, taints=taints)).place, workload(1, tolerations=taints))


@case(40)
def place_broken_slices(n):
    adapter = cluster(*map(node, range(4 * n)))
    slices = {"podSetSliceRequiredTopology": RACK, "podSetSliceSize": 3}
    job = workload(3 * n, topology=slices, requests={"cpu": "8"})
    current = adapter.place(job)
    adapter.graph.mark_down([f"n{4 * i}" for i in range(n)])
    return partial(adapter.place, job, current=current)


# Ray and HTCondor


def ray(nodes, total=(("CPU", 8),), labels=(), **more):
    state = {"status": "RUNNING", "total_resources": dict(total), "labels": dict(labels)}
    return {"node_states": [state | {"node_id": f"{i:056x}"} for i in range(nodes)], **more}


@case(300)
def ray_nodes(n):
    return partial(applied, RayAdapter(), ray(n), ray(n), ray(1))


@case(150)
def ray_resources(n):
    return twice(RayAdapter(), ray(1, {f"r{i}": 1 for i in range(n)}))


@case(300)
def ray_labels(n):
    return twice(RayAdapter(), ray(1, labels={f"l{i}": "" for i in range(n)}))


@case(300)
def ray_bundles(n):
    bundles = [{"resources_bundle": {"CPU": i + 1}} for i in range(n)]
    return twice(RayAdapter(), ray(1, pending_gang_resource_requests=[{"requests": bundles}]))


def slot(i, host, job=None):
    ad = {"Name": f"slot{i}@h{host}", "Machine": f"h{host}", "LastHeardFrom": 1, "Cpus": 1}
    return ad | {"Memory": 128, "State": "Claimed" if job else "Unclaimed", "GlobalJobId": job}


def pool(slots=(), jobs=()):
    return twice(HTCondorAdapter(), {"startd": list(slots), "master": [], "queue": list(jobs)})


@case(200)
def htcondor_machines(n):
    return pool(slot(1, i, f"j{i}") for i in range(n))


@case(200)
def htcondor_slots_of_one_machine(n):
    return pool(slot(i, 0, f"j{i}") for i in range(n))


@case(200)
def htcondor_machines_of_one_job(n):
    return pool(slot(1, i, "j") for i in range(n))


@case(500)
def htcondor_idle_jobs(n):
    return pool(jobs=({"GlobalJobId": f"j{i}", "JobStatus": 1} for i in range(n)))


# The planner

TYPE = NodeType("t", {"core": 1000})


def plan_twice(types, graph, demand):
    return each(partial(Planner(types).plan, graph), [list(demand)] * 2)


@case(1000)
def plan_nodes(n):
    return plan_twice([TYPE], rgraph.generate(f"node={n}/core=4"), [Demand({"core": 1}, 5 * n)])


@case(2000)
def plan_named_tasks(n):
    return plan_twice([TYPE], rgraph.Graph(), (Demand({"core": 1}, id=i) for i in range(n)))


@case(200)
def plan_shapes_and_launches(n):
    return plan_twice([TYPE], rgraph.Graph(), (Demand({"core": 501 + i / 8}) for i in range(n)))


@case(50)
def plan_types(n):
    types = [NodeType(f"t{i}", {"core": 1 + i}) for i in range(n)]
    return plan_twice(types, rgraph.Graph(), [Demand({"core": 1}, 1000)])


@case(30)
def plan_types_at_their_limits(n):
    types = [NodeType(f"t{i}", {"core": 1 + i}, limit=1) for i in range(n)]
    return plan_twice(types, rgraph.Graph(), [Demand({"core": 1}, n * n)])


@case(500)
def plan_reports_on_one_group(n):
    planner = Planner([NodeType("t", {"core": 1}, group=n)])
    (launch,) = planner.plan(rgraph.Graph(), [Demand({"core": 1})]).launch
    hosts = [f"h{i}" for i in range(n)]
    join, retire = each(partial(planner.joined, launch.id), hosts), each(planner.retired, hosts)
    return lambda: (join(), retire(), Planner([], state=planner.state))


def seconds(make, n):
    """The least of three runs, without the collector, whose cost goes by all that is alive."""
    times = []
    for _ in range(3):
        work = make(n)
        gc.disable()
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
        gc.enable()
    return min(times)


@pytest.mark.parametrize(("make", "n"), CASES)
def test_tenfold(report, make, n):
    small, large = seconds(make, n), seconds(make, 10 * n)
    report(f"{large / small:5.1f}x from {n:,}, to {large * 1e3:,.0f} ms")

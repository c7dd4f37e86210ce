"""A real cluster, through the poller, the adapter and the planner.

The planner's clock moves only when the cluster has settled, so no result depends on Ray's speed.
"""

import json
import subprocess
import sys
import time

import pytest
import ray
from processes import eventually
from ray.autoscaler.sdk import request_resources
from ray.cluster_utils import Cluster
from ray.util.placement_group import placement_group, remove_placement_group

from rgraph import RGraphError
from rgraph.adapters.ray import RayAdapter, poll
from rgraph.elastic import Demand, NodeType, Planner

pytestmark = pytest.mark.filterwarnings("ignore")  # Ray's own

NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
HEAD = {**NODE, "num_cpus": 0, "include_dashboard": False, "dashboard_host": "127.0.0.1"}
WORKER = NodeType("worker", {"CPU": 2, "GPU": 1})
TASK = {"CPU": 1, "GPU": 0.5}
TOO_BIG = Demand({"CPU": 1, "GPU": 8})


class Autoscaler:
    def __init__(self, cluster):
        self.cluster = cluster
        self.adapter = RayAdapter()
        self.graph = self.adapter.graph
        self.planner = Planner([WORKER], lag=10, idle_after=600)
        self.workers = {}
        self.hit = []

    def plan(self):
        return self.planner.plan(self.graph, self.adapter.demand)

    def launch(self, launches):
        for launch in launches:
            node = self.cluster.add_node(
                False, num_cpus=2, num_gpus=1, labels={"rack": "r0"}, **NODE
            )
            self.workers[node.node_id] = node
            self.planner.joined(launch.id, node.node_id)

    def settle(self, *, up, running, waiting, then=lambda: None):
        """Poll until the cluster has so many workers and tasks."""
        demand = {TOO_BIG, Demand(TASK, waiting)} if waiting else {TOO_BIG}

        def is_settled():
            self.hit += self.adapter.apply(poll(self.cluster.address, timeout=120))
            self.graph.check()
            then()
            gpus = [self.graph.count("GPU", state) for state in ("up", "allocated")]
            if not running and any(map(self.graph.jobs_on, self.workers)):
                return False  # Ray may free a node's resources before it calls the node idle
            return gpus == [10_000 * up, 5_000 * running] and set(self.adapter.demand) == demand

        eventually(is_settled)

    def buy_nothing(self):
        assert not self.plan().launch


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(initialize_head=True, connect=True, head_node_args=HEAD)
    yield cluster
    ray.shutdown()
    cluster.shutdown()


def test_a_cluster_grows_replaces_a_killed_node_and_shrinks(cluster):
    @ray.remote(num_cpus=1, num_gpus=0.5, max_retries=-1)
    def work():
        time.sleep(3600)

    scaler = Autoscaler(cluster)
    tasks = [work.remote() for _ in range(4)]
    too_big = work.options(num_gpus=8).remote()
    scaler.settle(up=0, running=0, waiting=4)
    plan = scaler.plan()
    assert [launch.type for launch in plan.launch] == ["worker"] * 2
    assert len(plan.unmet) == 1

    scaler.launch(plan.launch)
    scaler.settle(up=2, running=4, waiting=0, then=scaler.buy_nothing)
    scaler.graph.now += 60
    scaler.buy_nothing()
    victim, survivor = scaler.workers
    assert scaler.graph[victim].properties["rack"] == "r0"
    assert scaler.hit == []

    cluster.remove_node(scaler.workers[victim], allow_graceful=False)
    scaler.settle(up=1, running=2, waiting=2)
    assert scaler.hit == [f"ray/{victim}"]
    assert [outage.reason for outage in scaler.graph[victim].why_down] == ["dead"]
    scaler.graph.now += 60
    plan = scaler.plan()
    assert [launch.type for launch in plan.launch] == ["worker"]
    scaler.planner.retired(victim)

    scaler.launch(plan.launch)
    scaler.settle(up=2, running=4, waiting=0, then=scaler.buy_nothing)
    *_, replacement = scaler.workers

    for task in tasks:
        ray.cancel(task, force=True)
    scaler.settle(up=2, running=0, waiting=0, then=scaler.buy_nothing)
    scaler.graph.now += 60
    assert not scaler.plan().retire
    scaler.graph.now += 601
    assert set(scaler.plan().retire) == {survivor, replacement}
    ray.cancel(too_big)
    for host in survivor, replacement:
        cluster.remove_node(scaler.workers[host], allow_graceful=True)


TYPES = {
    "t4": {"resources": {"CPU": 2, "GPU": 1, "accelerator_type:T4": 1}, "price": 2},
    "a100": {"resources": {"CPU": 2, "GPU": 1, "accelerator_type:A100": 1}, "price": 9},
    "plain": {"resources": {"CPU": 2}, "price": 1},
    "racked": {"resources": {"CPU": 2}, "price": 1.5, "labels": {"rack": "r1"}},
}


class Command:
    """Runs `rgraph plan` on the live cluster, and does as it says."""

    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.now, self.reports = cluster, folder, 0, []
        types = [{"name": name, **fields} for name, fields in TYPES.items()]
        (folder / "types.json").write_text(json.dumps(types))

    def plan(self, after):
        self.now += after
        words = [sys.executable, "-m", "rgraph", "plan", self.folder / "types.json", "--json"]
        words += ["--live-ray", self.cluster.address, "--state", self.folder / "state.json"]
        words += ["--now", str(self.now), *self.reports]
        self.reports = []
        return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)

    def launch(self, launch):
        type = TYPES[launch["type"]]
        custom = dict(type["resources"])
        sizes = {"num_cpus": custom.pop("CPU"), "num_gpus": custom.pop("GPU", 0)}
        labels = type.get("labels", {})
        node = self.cluster.add_node(False, resources=custom, labels=labels, **sizes, **NODE)
        self.reports += ["--joined", f"{launch['id']}={node.node_id}"]
        return node.node_id

    def settle(self, *, up, busy, demand):
        """Poll until the cluster has so many workers, and so much that waits or is a floor."""
        adapter = RayAdapter()

        def is_settled():
            adapter.apply(poll(self.cluster.address, timeout=120))
            workers = [x for x in adapter.graph.find(type="CPU") if x.is_up]
            found = len(workers), sum(bool(adapter.graph.jobs_on(x)) for x in workers)
            return (*found, sum(each.count for each in adapter.demand)) == (up, busy, demand)

        eventually(is_settled)


def test_the_command_buys_what_lets_a_group_and_a_choosy_task_start(cluster, tmp_path):
    @ray.remote(num_cpus=2, num_gpus=1, accelerator_type="A100")
    def where():
        return ray.get_runtime_context().get_node_id()

    command = Command(cluster, tmp_path)
    command.settle(up=0, busy=0, demand=0)
    task = where.remote()
    hopeless = where.options(accelerator_type="H100").remote()
    group = placement_group(
        [{"CPU": 1}] * 2,
        bundle_label_selector=[{}, {"rack": "in(r1,r2)"}],
        topology_strategy={"ray.io/node-id": "STRICT_SPREAD", "rack": "STRICT_PACK"},
    )
    command.settle(up=0, busy=0, demand=4)
    plan = command.plan(after=100)
    assert sorted(launch["type"] for launch in plan["launch"]) == ["a100", "racked", "racked"]
    (unmet,) = plan["unmet"]
    assert "accelerator_type:H100" in unmet["reason"]

    hosts = {command.launch(launch): launch["type"] for launch in plan["launch"]}
    assert hosts[ray.get(task, timeout=180)] == "a100"
    assert group.wait(180)
    ray.cancel(hopeless)
    command.settle(up=3, busy=2, demand=0)
    assert not any(command.plan(after=60).values())

    remove_placement_group(group)
    request_resources(bundles=[{"GPU": 1}])
    command.settle(up=3, busy=0, demand=1)
    assert not any(command.plan(after=60).values())
    retired = [hosts[each["host"]] for each in command.plan(after=601)["retire"]]
    assert retired == ["racked", "racked"]


def test_a_head_that_never_answers_is_an_error(mute_address):
    with pytest.raises(RGraphError, match=f"^{mute_address}: can't read Ray's state: "):
        poll(mute_address, timeout=0.5)

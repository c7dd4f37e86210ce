"""A real cluster, through the poller, the adapter and the planner.

The planner's clock moves only when the cluster has settled, so no result depends on Ray's speed.
"""

import time

import pytest
import ray
from processes import eventually
from ray.cluster_utils import Cluster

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


@pytest.fixture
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


def test_a_head_that_never_answers_is_an_error(mute_address):
    with pytest.raises(RGraphError, match=f"^{mute_address}: can't read Ray's state: "):
        poll(mute_address, timeout=0.5)

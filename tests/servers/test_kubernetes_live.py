"""Watch and `rgraph kubernetes place`, as a read-only user of a real control plane."""

import itertools
import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from control_plane import DRA, NODES, PODS, control_plane
from processes import PATIENCE, eventually
from support import dra

from rgraph import FormatError, RGraphError, diff
from rgraph.adapters.kubernetes import KubernetesAdapter, Watch
from rgraph.adapters.kubernetes._watch.transport import Server

SLICES, CLASSES = f"/apis/{DRA}/v1/resourceslices", f"/apis/{DRA}/v1/deviceclasses"
CLAIMS = f"/apis/{DRA}/v1/namespaces/default/resourceclaims"
TEMPLATES = f"/apis/{DRA}/v1/namespaces/default/resourceclaimtemplates"
RULES = f"/apis/{DRA}/v1alpha3/devicetaintrules"
RACK, HOSTNAME, GPU = "example.com/rack", "kubernetes.io/hostname", "nvidia.com/gpu"
LEVELS = RACK, HOSTNAME
NAMES = [f"n{number}" for number in range(7)]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture
def plane(servers):
    """Racks r0 and r1 of four and three nodes. Each node has a pod on one of its four GPUs."""
    servers.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
    servers.call("DELETE", NODES)
    for number, name in enumerate(NAMES):
        add_node(servers, name, f"r{number // 4}")
        add_pod(servers, f"on-{name}", name)
    return servers


class Requests(list):
    """The query of each request. `before` is called with it first."""

    def before(self, query):
        pass


@pytest.fixture
def requests(monkeypatch):
    seen, get = Requests(), Server.get

    def spy(server, kind, query):
        if kind in ("Node", "Pod"):
            seen.append({"kind": kind} | query)
            seen.before(query)
        return get(server, kind, query)

    monkeypatch.setattr(Server, "get", spy)
    return seen


def add_node(plane, name, rack, gpus=4):
    room = {"cpu": "8", "memory": "32Gi", "pods": "10", GPU: str(gpus)}
    ready = {"type": "Ready", "status": "True"}
    node = {
        "metadata": {"name": name, "labels": {RACK: rack, HOSTNAME: name}},
        "status": {"capacity": room, "allocatable": room, "conditions": [ready]},
    }
    return plane.call("POST", NODES, node)["metadata"]["uid"]


def pod_spec(gpus):
    limits = {"cpu": "1500m", "memory": "1Gi", GPU: str(gpus)}
    return {"containers": [{"name": "main", "image": "none", "resources": {"limits": limits}}]}


def add_pod(plane, name, node):
    pod = {"metadata": {"name": name}, "spec": pod_spec(1) | {"nodeName": node}}
    return plane.call("POST", PODS, pod)


class Follower:
    """A scheduler's loop, less the scheduling."""

    def __init__(self, plane, watch):
        self.plane, self.watch = plane, watch
        self.adapter = KubernetesAdapter(LEVELS)
        self.messages, self.hit = [], []

    def until(self, condition):
        def step():
            for message in self.watch.poll(0):
                self.messages.append(message)
                self.hit += self.adapter.apply(message)
                self.adapter.graph.check()
            return condition()

        eventually(step)

    def free_gpus(self, name):
        return self.adapter.free(name)[GPU] if name in self.adapter.graph else None

    def lists(self):
        return [message["kind"] for message in self.messages if "items" in message]

    def assert_equals_a_fresh_list(self, *more):
        """The list is the admin's: unpaged, unfiltered and read without the client."""
        fresh = KubernetesAdapter(LEVELS)
        nodes = self.plane.call("GET", NODES)
        # Ranks are given out in order of arrival, and `diff` pairs nodes by rank. So ours arrive
        # in the same order, with stand-ins for the gaps, which the list then drops.
        graph = self.adapter.graph
        named = {node["metadata"]["name"]: node | {"kind": "Node"} for node in nodes["items"]}
        for rank in range(max(graph.ranks) + 1):
            stand_in = {"kind": "Node", "metadata": {"name": f"gap{rank}"}}
            fresh.apply(named[graph.by_rank[rank].name] if rank in graph.ranks else stand_in)
        fresh.apply(nodes)
        for path in PODS, *more:
            fresh.apply(self.plane.call("GET", path))
        assert diff(graph, fresh.graph) == []
        for name in named:
            assert self.adapter.free(name) == fresh.free(name)
        assert self.adapter.orphans == fresh.orphans


@contextmanager
def following(plane, **options):
    others = set(threading.enumerate())
    with Watch(plane.kubeconfig, **options) as watch:
        readers = set(threading.enumerate()) - others
        follower = Follower(plane, watch)
        follower.until(lambda: follower.messages)
        yield follower
    eventually(lambda: not any(reader.is_alive() for reader in readers))


def test_a_node_is_replaced_under_its_pods_and_the_server_restarts(plane, requests, caplog):
    with following(plane, page_size=3) as follower:
        adapter = follower.adapter
        pages = [request["kind"] for request in requests if "limit" in request]
        assert pages == ["Node"] * 3 + ["Pod"] * 3
        assert [follower.free_gpus(name) for name in NAMES] == [3] * 7
        follower.assert_equals_a_fresh_list()

        old_uid = plane.call("GET", f"{NODES}/n5")["metadata"]["uid"]
        plane.call("DELETE", f"{NODES}/n5")
        follower.until(lambda: "n5" not in adapter.graph)
        assert follower.hit == ["pod/default/on-n5"]
        add_pod(plane, "late", "n5")
        follower.until(lambda: len(adapter.orphans["n5"]) == 2)

        assert add_node(plane, "n5", "r1", gpus=8) != old_uid
        follower.until(lambda: follower.free_gpus("n5") == 6)
        assert not adapter.orphans
        follower.assert_equals_a_fresh_list()

        before = adapter.graph.copy()
        with plane.restart():
            follower.until(lambda: follower.watch.error)
            assert diff(before, adapter.graph) == []
            plane.erase("minions/n6")
            plane.erase("pods/default/on-n0")
        follower.until(lambda: len(follower.lists()) >= 4 and not follower.watch.error)
        for kind in "nodes", "pods":
            assert f"the watch of {kind} ended with error 410: too old" in caplog.text
        assert (follower.free_gpus("n0"), follower.free_gpus("n6")) == (4, None)

        plane.call("PATCH", f"{NODES}/n1", {"spec": {"unschedulable": True}})
        plane.call("PATCH", f"{PODS}/on-n2/status", {"status": {"phase": "Succeeded"}})
        follower.until(lambda: not adapter.graph["n1"].is_up and follower.free_gpus("n2") == 4)
        assert list(adapter.orphans) == ["n6"]
        follower.assert_equals_a_fresh_list()


def test_a_page_expires_and_a_token_is_replaced(plane, requests):
    def restart(query):
        if "continue" in query and len(requests) == 2:
            with plane.restart():
                plane.etcdctl("compact", str(plane.erase("minions/n6")))

    requests.before = restart
    with following(plane, page_size=3) as follower:
        assert ["continue" in request for request in requests[:4]] == [False, True, False, True]
        assert list(follower.adapter.orphans) == ["n6"]
        follower.assert_equals_a_fresh_list()

        with plane.restart():
            plane.issue_token("reader")
        plane.call("DELETE", f"{PODS}/on-n0?gracePeriodSeconds=0")
        follower.until(lambda: follower.free_gpus("n0") == 4 and not follower.watch.error)


def test_bookmarks_move_a_quiet_watch_on_and_silence_ends_it(plane, requests):
    changes = itertools.count()

    def resumed_after(version):
        # The server sends a bookmark only for changes since the watch began, so keep making them.
        labels = {"change": str(next(changes))}
        plane.call("PATCH", f"{PODS}/unbound", {"metadata": {"labels": labels}})
        watches = [r for r in requests if r["kind"] == "Pod" and "watch" in r]
        return watches and int(watches[-1]["resourceVersion"]) >= int(version)

    with following(plane, timeout=10) as follower:
        unbound = add_pod(plane, "unbound", None)
        follower.until(lambda: resumed_after(unbound["metadata"]["resourceVersion"]))
        assert not any("type" in message for message in follower.messages)

        plane.api.process.send_signal(signal.SIGSTOP)
        try:
            follower.until(lambda: "timed out" in str(follower.watch.error))
        finally:
            plane.api.process.send_signal(signal.SIGCONT)
        add_pod(plane, "late", "n0")
        follower.until(lambda: follower.free_gpus("n0") == 2 and not follower.watch.error)
        assert follower.lists() == ["NodeList", "PodList"]


def test_closing_interrupts_watches_that_have_hours_to_run(plane, caplog):
    with following(plane, timeout=86_400) as follower:
        add_node(plane, "n7", "r1")
        add_pod(plane, "on-n7", "n7")
        follower.until(lambda: follower.free_gpus("n7") == 3)
    assert caplog.messages == []


def place(plane, folder, pods, *flags):
    """A job whose pods each need three GPUs, all in one rack."""
    annotations = {"kueue.x-k8s.io/podset-required-topology": RACK}
    template = {"metadata": {"annotations": annotations}, "spec": pod_spec(3)}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train"}}
    job["spec"] = {"parallelism": pods, "template": template}
    (folder / "job.yaml").write_text(json.dumps(job))
    command = [sys.executable, "-m", "rgraph", "kubernetes", "place", folder / "job.yaml"]
    flags = "--kubeconfig", plane.kubeconfig, "--levels", ",".join(LEVELS), *flags
    return subprocess.run([*command, *flags], capture_output=True, text=True, timeout=PATIENCE)


def test_the_command_places_a_job_around_the_running_pods(plane, tmp_path):
    for node in "n0", "n1":
        add_pod(plane, f"another-on-{node}", node)
    placed = place(plane, tmp_path, 3, "--json")
    assert (placed.returncode, placed.stderr) == (0, "")
    domains = [{"values": [node], "count": 1} for node in ("n4", "n5", "n6")]
    assert json.loads(placed.stdout) == {"main": {"levels": [HOSTNAME], "domains": domains}}

    refused = place(plane, tmp_path, 4)
    assert (refused.returncode, refused.stderr) == (1, "")
    assert "rack" in refused.stdout

    forbidden = place(plane, tmp_path, 3, "--context", "nobody")
    assert (forbidden.returncode, forbidden.stdout) == (2, "")
    assert forbidden.stderr.count("\n") == 1
    assert "HTTP 403: nodes is forbidden" in forbidden.stderr


def create(plane, path, item):
    if "namespace" in item["metadata"]:
        item["metadata"]["namespace"] = "default"
    plane.call("POST", path, item | {"apiVersion": "/".join(path.split("/")[2:4])})
    if "status" in item:
        plane.call("PATCH", f"{path}/{item['metadata']['name']}/status", {"status": item["status"]})


def claimant():
    return dra.claimant() | {"metadata": {"name": "asker"}}


def test_slices_and_claims_come_and_go_and_the_server_restarts(plane, monkeypatch):
    monkeypatch.setattr("rgraph.adapters.kubernetes._watch.following._LONGEST_DELAY", 1)
    create(plane, CLASSES, dra.device_class())
    create(plane, TEMPLATES, dra.template(dra.want(2, f"device.driver == '{dra.DRIVER}'")))
    for name in "d0", "d1", "d2":
        add_node(plane, name, "r2", gpus=0)
    create(plane, SLICES, dra.offer("d0"))
    with following(plane, context="dra-reader") as follower:
        adapter, graph, paths = follower.adapter, follower.adapter.graph, [SLICES, CLAIMS]

        def settles_at(*free):
            def counts():
                names = (name for name in ("d0", "d1", "d2") if name in graph)
                return tuple(graph.count("gpu", "free", under=name) for name in names)

            follower.until(lambda: counts() == free and not follower.watch.error)
            follower.assert_equals_a_fresh_list(*paths)

        settles_at(2, 0, 0)
        assert adapter.fits(claimant(), "d0")
        create(plane, CLAIMS, dra.claim("early", "d1", "gpu-1"))
        create(plane, CLAIMS, dra.claim("brief", "d0", "gpu-0"))
        create(plane, SLICES, dra.offer("d1", 4))
        create(plane, SLICES, dra.offer("d2", 4))
        settles_at(1, 3, 4)
        assert not adapter.fits(claimant(), "d0")
        plane.call("DELETE", f"{CLAIMS}/brief")
        plane.call("DELETE", f"{SLICES}/d2")
        settles_at(2, 3, 0)

        # A node that is shut down stops being Ready. Later it is deleted, and then its slices are.
        stopped = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
        plane.call("PATCH", f"{NODES}/d1/status", {"status": stopped})
        settles_at(2, 0, 0)
        assert "claim/default/early" in follower.hit
        plane.call("DELETE", f"{NODES}/d1")
        settles_at(2, 0)
        plane.call("DELETE", f"{SLICES}/d1")
        create(plane, SLICES, dra.offer("d2", 4))
        create(plane, CLAIMS, dra.claim("lost", "d2", "gpu-0", "gpu-1"))
        settles_at(2, 2)

        gates = "--feature-gates=DRADeviceTaints=true", f"--runtime-config={DRA}/v1alpha3=true"
        with plane.restart(*gates):
            follower.until(lambda: follower.watch.error)
            plane.erase("resourceclaims/default/lost")
            plane.erase("resourceslices/d0")
        settles_at(0, 4)
        taint = {"key": "example.com/drain", "effect": "NoSchedule"}
        spec = {"deviceSelector": {"device": "gpu-3"}, "taint": taint}
        create(plane, RULES, dra.made("DeviceTaintRule", "drain", spec))
        paths.append(RULES)
        settles_at(0, 3)
        assert adapter.fits(claimant(), "d2")


def assert_only_claims_are_refused(plane, reason, user):
    with following(plane, context=user) as follower:
        add_pod(plane, f"of-{user}", "n0")
        follower.until(lambda: f"pod/default/of-{user}" in follower.adapter.graph.jobs)
        assert follower.watch.error is None
        follower.assert_equals_a_fresh_list()
        assert follower.adapter.fits({"spec": pod_spec(1)}, "n1")
        with pytest.raises(FormatError, match=reason):
            follower.adapter.fits(claimant(), "n1")


def test_a_user_who_may_not_read_dra(plane):
    reason = f'HTTP 403: deviceclasses.{DRA} is forbidden: User "reader"'
    assert_only_claims_are_refused(plane, reason, "reader")


def test_a_server_without_dra(plane):
    off = "--feature-gates=DynamicResourceAllocation=false", f"--runtime-config={DRA}/v1=false"
    with plane.restart(*off):
        pass
    for user in "reader", "dra-reader":
        assert_only_claims_are_refused(plane, f"the server has no deviceclasses.{DRA}", user)


def test_a_user_without_the_right_is_told_so(plane):
    with pytest.raises(RGraphError, match='HTTP 403: nodes is forbidden: User "nobody" cannot'):
        Watch(plane.kubeconfig, context="nobody")


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda text: None, "no such file"),
        (lambda text: "", "empty|No configuration"),
        (lambda text: text[:-1], "expected"),
        (lambda text: "[1]", "."),
        (lambda text: text.replace('"server"', '"sever"'), "its cluster has no server"),
        (lambda text: text.replace('context": "reader"', 'context": "other"'), "other"),
    ],
)
def test_a_bad_kubeconfig_is_refused(servers, spoil, problem):
    path = servers.folder / "spoilt"
    path.unlink(missing_ok=True)
    if (text := spoil(servers.kubeconfig.read_text())) is not None:
        path.write_text(text)
    with pytest.raises(FormatError, match=rf"\Akubeconfig '.*spoilt': .*({problem}).*\Z"):
        Watch(path)

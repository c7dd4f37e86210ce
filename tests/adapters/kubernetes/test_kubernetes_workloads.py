"""`place` and `why`: the kinds of workload, and what their pods ask of nodes and of each other."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.kubernetes_objects import BLOCK, HOSTNAME, RACK, event, listing, pod
from support.kueue import adapter_of, host, hosts, job, pod_set, pod_spec, workload

import rgraph
from rgraph import FormatError
from rgraph._cli import main
from rgraph.adapters.kubernetes import KubernetesAdapter

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
KUEUE, GKE = "kueue.x-k8s.io/podset-", "cloud.google.com/"
EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
RACKS = "b/r1/a=4 b/r1/b=4 b/r2/c=4 b/r2/d=4"


def template(cpu="1", labels=(), notes=(), **spec):
    metadata = {"labels": dict(labels), "annotations": dict(notes)}
    return {"metadata": metadata, "spec": pod_spec({"cpu": cpu}, **spec)}


def manifest(kind, notes=(), name="w", **spec):
    return {"kind": kind, "metadata": {"name": name, "annotations": dict(notes)}, "spec": spec}


def job_set(pods, replicas, size, notes=()):
    one = {"spec": {"parallelism": size, "template": pods}}
    return manifest(
        "JobSet", notes, replicatedJobs=[{"name": "j", "replicas": replicas, "template": one}]
    )


def sets(**counted):
    return workload(*({"name": k, "count": n, "template": t} for k, (n, t) in counted.items()))


def rule(kind, key, **labels):
    return {kind: {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": labels}}]}}


def with_port(number):
    pods = template()
    pods["spec"]["containers"][0]["ports"] = [{"containerPort": number, "hostPort": number}]
    return pods


def where(answer):
    """Such as {"main": "aab"}, for two pods on a and one on b."""
    return answer and {
        name: "".join(domain["values"][-1] * domain["count"] for domain in found["domains"])
        for name, found in answer.items()
    }


def pools(**members):
    return [host(f"b/r/{name}", 1, {"pool": pool}) for pool in members for name in members[pool]]


ONE, TWO = {"template": template()}, {"replicas": 2, "template": template()}
RAY = {"headGroupSpec": ONE, "workerGroupSpecs": [{"groupName": "g", "numOfHosts": 2, **TWO}]}
GROUP = {"size": 3, "workerTemplate": template()}


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"kind": "Pod", **template()}, {"main": 1}),
        (manifest("Deployment", **TWO), {"main": 2}),
        (manifest("StatefulSet", **TWO), {"main": 2}),
        (manifest("CronJob", jobTemplate={"spec": {"parallelism": 2, **ONE}}), {"main": 2}),
        (manifest("LeaderWorkerSet", leaderWorkerTemplate=GROUP), {"main": 3}),
        (
            manifest(
                "LeaderWorkerSet",
                replicas=2,
                leaderWorkerTemplate=GROUP | {"leaderTemplate": template()},
            ),
            {"leader-0": 1, "worker-0": 2, "leader-1": 1, "worker-1": 2},
        ),
        (
            manifest("PyTorchJob", pytorchReplicaSpecs={"Worker": TWO, "Master": ONE}),
            {"master": 1, "worker": 2},
        ),
        (manifest("MPIJob", mpiReplicaSpecs={"Worker": TWO}), {"worker": 2}),
        (manifest("TFJob", tfReplicaSpecs={"PS": TWO, "Chief": ONE}), {"chief": 1, "ps": 2}),
        (manifest("RayCluster", **RAY), {"head": 1, "g": 4}),
        (manifest("RayService", rayClusterConfig=RAY), {"head": 1, "g": 4}),
        (
            manifest("RayJob", rayClusterSpec=RAY, entrypoint="x"),
            {"head": 1, "g": 4, "submitter": 1},
        ),
        (
            manifest("RayJob", rayClusterSpec=RAY, entrypoint="x", submissionMode="HTTPMode"),
            {"head": 1, "g": 4},
        ),
        (
            listing(
                "List", [{"kind": "Service"}, manifest("Job", **ONE), manifest("Deployment", **TWO)]
            ),
            {"Job/w/main": 1, "Deployment/w/main": 2},
        ),
    ],
)
def test_each_kind_has_its_pod_sets(document, expected):
    node = host("b/r/a", 9)
    node["status"]["allocatable"]["memory"] = "1Gi"
    found = where(adapter_of([node]).place(document))
    assert [(name, len(found[name])) for name in found] == list(expected.items())


@pytest.mark.parametrize(
    ("group", "pods"),
    [
        ({}, 0),
        ({"minReplicas": 3}, 3),
        ({"replicas": 1, "minReplicas": 2, "numOfHosts": 2}, 4),
        ({"replicas": 4, "maxReplicas": 2}, 2),
        ({"replicas": 2, "suspend": True}, 0),
    ],
)
def test_a_ray_group_has_as_many_pods_as_its_operator_makes(group, pods):
    groups = [{"groupName": "g", "template": template(), **group}]
    wanted = manifest("RayCluster", headGroupSpec=ONE, workerGroupSpecs=groups)
    assert len(where(adapter_of(hosts(RACKS)).place(wanted))["g"]) == pods


@pytest.mark.parametrize(
    ("label", "value", "workers"),
    [("job-role", "master", "bb"), ("operator-name", "pytorchjob-controller", "bc")],
)
def test_a_rule_may_use_the_labels_that_kubeflow_adds(label, value, workers):
    apart = rule("podAntiAffinity", HOSTNAME, **{f"training.kubeflow.org/{label}": value})
    roles = {"Master": ONE, "Worker": {"replicas": 2, "template": template(affinity=apart)}}
    answer = adapter_of(hosts(RACKS)).place(manifest("PyTorchJob", pytorchReplicaSpecs=roles))
    assert where(answer) == {"master": "a", "worker": workers}


@pytest.mark.parametrize(
    ("version", "label", "value", "worker"),
    [
        ("v2beta1", "job-role", "launcher", "b"),
        ("v2beta1", "replica-type", "launcher", "a"),
        ("v1", "job-role", "master", "b"),
        ("v1", "replica-type", "launcher", "b"),
    ],
)
def test_each_mpi_operator_has_its_own_labels(version, label, value, worker):
    apart = rule("podAntiAffinity", HOSTNAME, **{f"training.kubeflow.org/{label}": value})
    roles = {"Launcher": ONE, "Worker": {"template": template(affinity=apart)}}
    wanted = manifest("MPIJob", mpiReplicaSpecs=roles) | {"apiVersion": f"kubeflow.org/{version}"}
    assert where(adapter_of(hosts(RACKS)).place(wanted)) == {"launcher": "a", "worker": worker}


def test_a_rule_about_a_master_is_refused_where_that_is_the_first_worker():
    apart = rule("podAntiAffinity", HOSTNAME, **{"training.kubeflow.org/job-role": "master"})
    roles = {"Worker": {"replicas": 2, "template": template(affinity=apart)}}
    with pytest.raises(FormatError, match="job-role, which differs within the pod set"):
        adapter_of(hosts(RACKS)).place(manifest("PyTorchJob", pytorchReplicaSpecs=roles))


def test_on_the_hosts_network_the_port_that_an_operator_adds_keeps_pods_apart():
    adapter, pods = adapter_of(hosts(RACKS)), {"template": template(hostNetwork=True)}
    torch = manifest("PyTorchJob", pytorchReplicaSpecs={"Master": pods, "Worker": pods})
    assert where(adapter.place(torch)) == {"master": "a", "worker": "b"}
    own = template(hostNetwork=True)
    own["spec"]["containers"][0]["ports"] = [{"name": "metrics", "containerPort": 9090}]
    for worker, expected in (pods, "b"), ({"template": own}, "a"):
        groups = [{"groupName": "g", "replicas": 1, **worker}]
        ray = manifest("RayCluster", headGroupSpec=pods, workerGroupSpecs=groups)
        assert where(adapter.place(ray)) == {"head": "a", "g": expected}


def test_why_says_what_is_in_the_way_of_a_repair():
    adapter = adapter_of(hosts("b/r1/a=1 b/r1/b=1 b/r2/c=2"))
    wanted = workload(pod_set(2, required=RACK))
    current = adapter.place(wanted)
    adapter.apply(pod("p", "a", {"cpu": "1"}))
    assert adapter.why(wanted, current=current) is None
    adapter.graph.mark_down("b")
    assert adapter.why(wanted) is None
    assert f"needs 1 pod in example.com/block=b,{RACK}=r1" in adapter.why(wanted, current=current)


def test_a_ray_head_needs_room_for_its_autoscaler():
    adapter, options = adapter_of(hosts("b/r/a=1")), {"resources": {"limits": {"cpu": "1"}}}
    assert adapter.place(manifest("RayCluster", headGroupSpec=ONE))
    scaled = {"enableInTreeAutoscaling": True, "autoscalerOptions": options}
    assert adapter.place(manifest("RayCluster", headGroupSpec=ONE, **scaled)) is None


@pytest.mark.parametrize(
    ("document", "named"),
    [
        (job(Parallelism=4), "Parallelism"),
        (job(nodeSelector={}), "nodeSelector"),
        (
            manifest("Job", template={"spec": {"containers": [{"resources": {"request": {}}}]}}),
            "request",
        ),
        (manifest("Job", template={"spec": {"containers": [{"limits": {}}]}}), "limits"),
        (manifest("Job", template=template() | {"metadata": {"anotations": {}}}), "anotations"),
        (manifest("PyTorchJob", pytorchReplicaSpecs={"Workers": TWO}), "Workers"),
        (manifest("StatefulSet", volumeClaimTemplates=[{}], **TWO), "volumeClaimTemplates"),
        (manifest("RayJob", clusterSelector={"a": "b"}), "clusterSelector"),
        (job_set(template(), 1, 1, {EXCLUSIVE[:-1]: RACK}), "did you mean"),
        (
            job_set(template(notes={GKE + "gke-tpu-slice-topology": "4x4x4"}), 1, 16),
            "needs the level",
        ),
        (
            job_set(template(affinity=rule("podAffinity", RACK, **{"job-name": "w-j-1"})), 2, 1),
            "job-name",
        ),
        (listing("List", [job(), {"kind": "DaemonSet", "spec": {}}]), "DaemonSet"),
        (listing("List", [job(), {"kind": "DeviceClass"}]), r"items\[1\]: metadata.name"),
        (listing("List", [{"kind": "Service"}]), "one of Workload"),
        (manifest("LeaderWorkerSet", replicas=10**9, leaderWorkerTemplate=GROUP), "at most 1000"),
    ],
)
def test_what_cannot_be_obeyed_is_refused_by_name(document, named):
    with pytest.raises(FormatError, match=named):
        adapter_of(hosts(RACKS)).place(document)


def test_host_ports_keep_pods_from_others_and_from_each_other():
    adapter = adapter_of([*hosts(RACKS), pod("p", "a", **with_port(80)["spec"])])
    assert where(adapter.place(sets(x=(2, with_port(80)), y=(1, with_port(80))))) == {
        "x": "bc",
        "y": "d",
    }
    assert adapter.why(sets(x=(4, with_port(80)))).splitlines()[2:4] == [
        f"  needs no two pods in one {HOSTNAME}",
        "  closest: the cluster has room for 3 pods",
    ]


@pytest.mark.parametrize(
    "pods", [with_port(80), template(affinity=rule("podAntiAffinity", HOSTNAME, app="x"))]
)
def test_after_a_restart_what_depends_on_other_pods_is_refused_until_they_are_listed(pods):
    running = pod("p", "a", namespace="default", **with_port(80)["spec"])
    running["metadata"]["labels"] = {"app": "x"}
    adapter = KubernetesAdapter([BLOCK, RACK], graph=adapter_of([*hosts(RACKS), running]).graph)
    assert adapter.fits(template(), "a")
    with adapter.graph.transaction() as step:
        adapter.apply(listing("PodList", [running]))
        assert [adapter.fits(pods, name) for name in "ab"] == [False, True]
        step.rollback()
    with pytest.raises(FormatError, match="pod default/p are unknown"):
        adapter.fits(pods, "a")


def test_the_limits_on_pod_sets_and_on_pods_that_spread():
    adapter = adapter_of(hosts(RACKS))
    many = [pod_set(0, f"s{n}") for n in range(1001)]
    assert len(adapter.place(workload(*many[1:]))) == 1000
    with pytest.raises(FormatError, match="over 1000 pod sets"):
        adapter.place(workload(*many))
    spread = {"maxSkew": 1, "topologyKey": RACK, "labelSelector": {"matchLabels": {"app": "x"}}}
    pods = template(labels={"app": "x"}, topologySpreadConstraints=[spread])
    assert adapter.place(sets(x=(1000, pods))) is None
    with pytest.raises(FormatError, match="at most 1000 pods"):
        adapter.place(sets(x=(1001, pods)))


def test_node_name_is_obeyed():
    adapter = adapter_of(hosts(RACKS))
    assert where(adapter.place(sets(x=(2, template(nodeName="c"))))) == {"x": "cc"}
    assert adapter.place(sets(x=(5, template(nodeName="c")))) is None


@pytest.mark.parametrize(("key", "most"), [(HOSTNAME, 4), (RACK, 2), ("zone", 3)])
def test_anti_affinity_by_a_level_a_repeated_value_or_any_label(key, most):
    paths = {"b1/r1/a": "x", "b1/r2/b": "x", "b2/r1/c": "y", "b2/r2/d": "z"}
    nodes = [host(path, 4, {"zone": zone}) for path, zone in paths.items()]
    value = {node["metadata"]["name"]: node["metadata"]["labels"][key] for node in nodes}
    pods = template(affinity=rule("podAntiAffinity", key, **{"job-name": "w"}))
    found = where(adapter_of(nodes).place(manifest("Job", parallelism=most, template=pods)))
    assert len({value[name] for name in found["main"]}) == most
    assert adapter_of(nodes).place(manifest("Job", parallelism=most + 1, template=pods)) is None


def test_pods_with_affinity_to_each_other_share_a_domain():
    pods = template(labels={"app": "x"}, affinity=rule("podAffinity", "pool", app="x"))
    adapter = adapter_of(pools(p="a", q="bc", r="def"))
    assert where(adapter.place(sets(x=(2, pods)))) == {"x": "bc"}
    assert "needs all its pods in one pool" in adapter.why(sets(x=(4, pods)))


def test_a_pod_set_waits_for_the_one_whose_company_it_wants():
    fans = template(affinity=rule("podAffinity", RACK, app="x"))
    star = template(labels={"app": "x"}, nodeName="d")
    found = adapter_of(hosts(RACKS)).place(sets(fans=(2, fans), star=(1, star)))
    assert where(found) == {"fans": "dd", "star": "d"}


def test_a_leader_has_its_own_filter_and_its_own_aversions():
    notes = {KUEUE + "required-topology": RACK, KUEUE + "group-name": "g"}
    workers = 2, template(labels={"app": "x"}, notes=notes, nodeSelector={HOSTNAME: "c"})
    for wish in {"nodeName": "d"}, {"affinity": rule("podAntiAffinity", HOSTNAME, app="x")}:
        found = adapter_of(hosts(RACKS)).place(
            sets(l=(1, template(notes=notes, **wish)), w=workers)
        )
        assert where(found) == {"l": "d", "w": "cc"}


def test_a_spread_constraint_holds_among_the_pods():
    selector = {"matchLabels": {"app": "x"}}
    spread = {"maxSkew": 1, "topologyKey": RACK, "whenUnsatisfiable": "DoNotSchedule"}
    pods = template(
        labels={"app": "x"}, topologySpreadConstraints=[spread | {"labelSelector": selector}]
    )
    assert where(adapter_of(hosts(RACKS)).place(sets(x=(4, pods)))) == {"x": "aacc"}


def test_each_exclusive_job_has_a_domain_to_itself_and_is_repaired_there():
    adapter = adapter_of(pools(p="a", q="bc", r="def", s="ghij"))
    other = pod("other", "g")
    other["metadata"]["labels"] = {"jobset.sigs.k8s.io/job-key": "k"}
    adapter.apply(other)
    two, three = (job_set(template(), replicas, 2, {EXCLUSIVE: "pool"}) for replicas in (2, 3))
    assert where(current := adapter.place(two)) == {"j": "bcde"}
    assert "needs each job of 2 pods alone in one pool" in adapter.why(three)
    for name in "bcde":
        adapter.apply(pod(name, name, {"cpu": "1"}))
    adapter.graph.mark_down("d")
    assert where(adapter.place(two, current=current)) == {"j": "bcef"}
    adapter.graph.mark_down("b")
    assert adapter.place(two, current=current) is None


@pytest.mark.parametrize(
    ("key", "nodes"),
    [
        ("pool", pools(p="a", q="bcd", r="efg")),
        (RACK, hosts("b/p/a=1 b/q/b=1 b/q/c=1 b/q/d=1 b/r/e=1 b/r/f=1")),
    ],
)
def test_an_exclusive_replica_keeps_its_leader_with_it(key, nodes):
    notes = {"leaderworkerset.sigs.k8s.io/exclusive-topology": key}
    group = {"size": 2, "leaderTemplate": template(), "workerTemplate": template()}
    found = adapter_of(nodes).place(
        manifest("LeaderWorkerSet", notes, replicas=2, leaderWorkerTemplate=group)
    )
    found = where(found)
    copies = {"".join(sorted(found[f"leader-{n}"] + found[f"worker-{n}"])) for n in (0, 1)}
    assert copies == {"bc", "ef"}


def test_a_tpu_shape_gets_whole_cubes_of_one_block():
    levels = block, cube = GKE + "gce-topology-block", GKE + "gke-tpu-partition-4x4x4-id"
    cubes = {"a": "x1", "b": "x2", "c": "x2", "d": "y1", "e": "y1", "f": "y2", "g": "y2"}
    nodes = [host(f"b/r/{name}", 1, {block: at[0], cube: at}) for name, at in cubes.items()]
    pods = template(notes={GKE + "gke-tpu-slice-topology": "4x4x8"})
    assert where(adapter_of(nodes, (*levels, HOSTNAME)).place(job_set(pods, 1, 4))) == {"j": "defg"}
    nodes[-1]["metadata"]["labels"][GKE + "gke-tpu-partition-4x4x4-state"] = "UNHEALTHY"
    assert adapter_of(nodes, (*levels, HOSTNAME)).place(job_set(pods, 1, 4)) is None


def test_windows_and_reservations_are_kept_clear_unless_the_job_ends_first():
    adapter = adapter_of(hosts("b/r/a=1 b/r/b=1"))
    adapter.graph.downtime("a", 100, 200)
    adapter.graph.reserve(rgraph.Request("node", constraints="host:b"), not_before=50)
    assert "2 in a reservation or a maintenance window" in adapter.why(job())
    assert where(adapter.place(job(activeDeadlineSeconds=80))) == {"main": "a"}


def test_a_pod_set_with_a_least_count_gets_what_fits():
    adapter = adapter_of(hosts("b/r/a=3"))
    assert where(adapter.place(workload(pod_set(9) | {"minCount": 2}))) == {"main": "aaa"}
    assert adapter.place(workload(pod_set(9) | {"minCount": 4})) is None
    current = adapter.place(job(parallelism=2))
    assert adapter.place(workload(pod_set(9) | {"minCount": 1}), current=current) == current


def test_what_kueue_adds_to_a_template_counts():
    adapter = adapter_of(hosts(RACKS))
    assert adapter.place(sets(x=(5, template(resources={"limits": {"cpu": "4"}})))) is None
    update = {"name": "main", "nodeSelector": {HOSTNAME: "d"}}
    for state, expected in ("Ready", "d"), ("Pending", "a"):
        status = {"admissionChecks": [{"state": state, "podSetUpdates": [update]}]}
        assert where(adapter.place(workload(pod_set(1)) | {"status": status})) == {"main": expected}


def test_an_assignment_grows_shrinks_and_outlasts_a_taint_while_its_pods_run():
    adapter = adapter_of(hosts("b/r/a=2 b/r/b=2"))
    current = adapter.place(job(parallelism=2))
    for name in "pq":
        adapter.apply(pod(name, "a", {"cpu": "1"}))
    adapter.apply(host("b/r/a", 2, taints=[{"key": "x", "effect": "NoSchedule"}]))
    for count, expected in (1, "a"), (2, "aa"), (3, "aab"):
        assert where(adapter.place(job(parallelism=count), current=current)) == {"main": expected}
    adapter.apply(listing("PodList", []))
    assert where(adapter.place(job(parallelism=2), current=current)) == {"main": "bb"}


def test_a_repair_leaves_out_what_has_no_topology_and_what_kueue_found_unhealthy():
    adapter, wanted = adapter_of(hosts(RACKS)), workload(pod_set(1, "x"), pod_set(1, "y"))
    entries = [{"name": "x"}, {"name": "y", "topologyAssignment": adapter.place(wanted)["y"]}]
    status = {"admission": {"podSetAssignments": entries}, "unhealthyNodes": [{"name": "a"}]}
    assert where(adapter.place(wanted, current=wanted | {"status": status})) == {"y": "b"}


CHANGES = st.tuples(
    st.sampled_from("abc"), st.sampled_from(["r1", "r2", "", "gone", "tainted", "undone"])
)


@given(st.lists(st.lists(CHANGES, max_size=3), max_size=6))
def test_what_is_kept_between_calls_never_changes_an_answer(rounds):
    adapter, nodes = adapter_of([]), {}
    wanted = workload(pod_set(3, required=RACK) | {"minCount": 1})
    for changes in rounds:
        for name, change in changes:
            if change == "undone":
                with adapter.graph.transaction() as step:
                    adapter.apply(event("DELETED", host(f"b/r1/{name}", 1)))
                    adapter.place(wanted)
                    step.rollback()
            elif change == "gone":
                adapter.apply(event("DELETED", nodes.pop(name, host(f"b/r1/{name}", 1))))
            else:
                taints = [{"key": "x", "effect": "NoSchedule"}] * (change == "tainted")
                nodes[name] = host(f"b/{change}/{name}", 1, taints=taints)
                adapter.apply(nodes[name])
        fresh, before = adapter_of(nodes.values()), adapter.graph.copy()
        assert adapter.place(wanted) == fresh.place(wanted)
        assert adapter.why(wanted) == fresh.why(wanted)
        assert rgraph.diff(adapter.graph, before) == []


def test_the_commands_take_a_file_of_several_documents(tmp_path, capsys):
    file, dump = tmp_path / "job.yaml", tmp_path / "dump.json"
    dump.write_text(json.dumps(listing("List", hosts("b/r/a=1"))))
    file.write_text(f"kind: Service\n---\n{json.dumps(job())}\n---\n")
    main(["kubernetes", "why", str(file), "--dump", str(dump)])
    main(["kubernetes", "place", str(file), "--dump", str(dump), "--levels", HOSTNAME])
    assert capsys.readouterr().out == f"it fits\npod set main, by {HOSTNAME}\n        1 a\n"
    file.write_text(json.dumps({"kind": "Pod", **template("2")}))
    with pytest.raises(SystemExit, match="1"):
        main(["kubernetes", "why", str(file), "--dump", str(dump)])
    assert "insufficient cpu" in capsys.readouterr().out

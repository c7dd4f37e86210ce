"""`KubernetesAdapter.place`: reading workloads, choosing nodes and repairing assignments."""

import copy
import json
from collections import Counter
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.kubernetes_objects import BLOCK, HOSTNAME, RACK, pod
from support.kueue import adapter_of, assigned, host, hosts, job, layers, pod_set, workload

import rgraph
from rgraph import FormatError

SMALL = "b1/r1/a=4 b1/r1/b=1 b1/r2/c=2 b1/r2/d=2 b2/r1/e=3"
RACKS = "b1/r1/a=1 b1/r1/b=1 b1/r1/c=1 b1/r1/d=1 b1/r2/e=1 b1/r2/f=1 b1/r2/g=1 b2/r3/h=9"


def place(nodes, *pod_sets, current=None):
    items = hosts(nodes) if isinstance(nodes, str) else nodes
    return adapter_of(items).place(workload(*pod_sets), current=current)


def main(**counts):
    return {"main": assigned(**counts)}


def without(text, names):
    return [node for node in hosts(text) if node["metadata"]["name"] not in names]


@pytest.mark.parametrize(
    ("count", "topology", "expected"),
    [
        (3, {"required": RACK}, main(e=3)),
        (4, {"required": RACK}, main(c=2, d=2)),
        (6, {"required": RACK}, None),
        (4, {"required": HOSTNAME}, main(a=4)),
        (6, {"preferred": RACK}, main(a=4, c=2)),
        (12, {"preferred": HOSTNAME}, main(a=4, b=1, c=2, d=2, e=3)),
        (13, {"preferred": HOSTNAME}, None),
        (5, {"unconstrained": True}, main(b=1, c=2, d=2)),
        (5, {}, main(b=1, c=2, d=2)),
        (8, {"required": BLOCK, **layers((HOSTNAME, 2))}, main(a=4, c=2, d=2)),
        (9, {"required": BLOCK, **layers((RACK, 3))}, None),
        (4, {"podSetSliceRequiredTopology": HOSTNAME, "podSetSliceSize": 4}, main(a=4)),
        (0, {"required": RACK}, main()),
        (2**31 - 1, {}, None),
    ],
)
def test_each_kind_of_request(count, topology, expected):
    assert place(SMALL, pod_set(count, **topology)) == expected


@pytest.mark.parametrize(
    ("misspelt", "key"),
    [
        (job({"requierd-topology": RACK}), "requierd-topology"),
        (workload(pod_set(1, requierd=RACK)), "requierd"),
        (workload(pod_set(1, required=BLOCK, podsetSliceSize=1)), "podsetSliceSize"),
        (
            job({"slice-required-topology-constraints": '[{"topology": "", "size": 1, "max": 1}]'}),
            "max",
        ),
    ],
)
def test_an_unknown_wish_is_refused(misspelt, key):
    with pytest.raises(FormatError, match=f"unknown key '{key}'; (try|did you mean) "):
        adapter_of(hosts(SMALL)).place(misspelt)


def test_kueues_other_keys_change_nothing():
    adapter = adapter_of(hosts(SMALL))
    others = {"podIndexLabel": "i", "subGroupIndexLabel": "j", "subGroupCount": 1}
    assert adapter.place(workload(pod_set(3, required=RACK, **others))) == main(e=3)
    notes = {"required-topology": RACK, "replica-sizes": "[]", "topology-spreading": "{}"}
    assert adapter.place(job(notes, parallelism=3)) == main(e=3)


def test_ties_go_by_path_whatever_order_the_nodes_came_in():
    adapter = adapter_of(hosts("b9/r1/a=1 b10/r2/b=1 b10/r10/z=1"))
    assert adapter.place(workload(pod_set(1, required=RACK))) == main(z=1)
    assert adapter.place(workload(pod_set(3))) == main(z=1, b=1, a=1)


def test_a_later_pod_set_gets_what_the_earlier_left():
    first, second = pod_set(3, "first", required=RACK), pod_set(3, "second", required=RACK)
    assert place(SMALL, first, second) == {"first": assigned(e=3), "second": assigned(c=2, d=1)}
    assert place(SMALL, first, pod_set(10, "second")) is None


def test_a_leader_shares_its_workers_domain_and_filter():
    nodes = [host("b1/r1/a", 2), host("b1/r2/b", 2), host("b1/r2/c", 3)]
    nodes.append(host("b1/r1/d", 3, taints=[{"key": "x", "effect": "NoSchedule"}]))
    together = {"required": RACK, "podSetGroupName": "g"}
    leader = pod_set(1, "leader", "3", {"tolerations": [{"operator": "Exists"}]}, **together)
    found = place(nodes, pod_set(2, "workers", **together), leader)
    assert list(found.items()) == [("workers", assigned(b=2)), ("leader", assigned(c=1))]


def test_a_last_level_that_is_not_the_hostname_pools_nodes_that_the_pod_may_use():
    adapter = adapter_of(hosts(SMALL), (BLOCK, RACK))
    assert adapter.place(workload(pod_set(1, spec={"nodeSelector": {"no": "such"}}))) is None
    found = adapter.place(workload(pod_set(1, cpu="5")))
    assert found["main"] == {
        "levels": [BLOCK, RACK],
        "domains": [{"values": ["b1", "r1"], "count": 1}],
    }


def test_with_no_levels_the_topology_is_the_hosts():
    assert adapter_of(hosts(SMALL), ()).place(workload(pod_set(3, required=HOSTNAME))) == main(e=3)


def test_a_node_is_named_by_its_hostname_label():
    assert place([host("b1/r1/object", 1, {HOSTNAME: "label"})], pod_set(1)) == main(label=1)


def test_filters_choose_among_nodes():
    taints = [{"key": "gpu", "effect": "NoSchedule"}]
    nodes = [host("b/r/a", 1, taints=taints), host("b/r/b", 1), host("b/r/c", 1, {"disk": "ssd"})]
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "NotIn", "values": ["b"]}]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    for spec, expected in [
        ({}, main(b=1)),
        ({"tolerations": [{"key": "gpu", "operator": "Exists"}]}, main(a=1)),
        ({"nodeSelector": {"disk": "ssd"}}, main(c=1)),
        ({"affinity": {"nodeAffinity": affinity}}, main(c=1)),
    ]:
        assert place(nodes, pod_set(1, spec=spec)) == expected


def test_pods_and_the_callers_own_jobs_and_outages_count_and_nothing_changes():
    adapter = adapter_of([*hosts(SMALL), pod("p", "a", {"cpu": "9"}), pod("q", "e", {"cpu": "1"})])
    adapter.graph.mark_down("c")
    adapter.graph.allocate(rgraph.Request("cpu=1000", constraints={"hostlist": ["d"]}))
    request = workload(pod_set(4))
    graph, document = adapter.graph.copy(), copy.deepcopy(request)
    assert adapter.place(request) == main(b=1, d=1, e=2)
    assert adapter.place(workload(pod_set(5))) is None
    assert (rgraph.diff(adapter.graph, graph), request) == ([], document)


def test_what_the_caller_removed_or_marked_down_inside_a_node_is_not_used():
    adapter = adapter_of(hosts("b/r/a=1 b/r/b=1 b/r/c=1"))
    adapter.graph.remove("a")
    adapter.graph.mark_down(adapter.graph.find("b", type="cpu"))
    assert adapter.place(workload(pod_set(1))) == main(c=1)


@pytest.mark.parametrize("nodes", [[], hosts(SMALL)])
@pytest.mark.parametrize("requests", [{"example.com/fpga": "1"}, {"cpu": "1P"}])
def test_what_no_node_has_does_not_fit(nodes, requests):
    wanted = pod_set(1)
    wanted["template"]["spec"]["containers"][0]["resources"] = {"limits": requests}
    assert place(nodes, wanted) is None


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (job(), main(b=1)),
        (job({"required-topology": RACK}, parallelism=4), main(c=2, d=2)),
        (job({"preferred-topology": RACK}, parallelism=9, completions=3), main(e=3)),
        (job({"unconstrained-topology": "True"}, parallelism=5), main(b=1, c=2, d=2)),
        (job({"slice-required-topology": HOSTNAME, "slice-size": "4"}, parallelism=4), main(a=4)),
        (
            job(
                {
                    "slice-required-topology-constraints": json.dumps(
                        [{"topology": HOSTNAME, "size": 4}]
                    )
                },
                parallelism=4,
            ),
            main(a=4),
        ),
        (workload({"count": 4, **job({"required-topology": HOSTNAME})["spec"]}), main(a=4)),
    ],
)
def test_annotations(document, expected):
    assert adapter_of(hosts(SMALL)).place(document) == expected


def test_a_job_set_has_a_pod_set_for_each_replicated_job():
    annotations = {"required-topology": BLOCK, "slice-required-topology": RACK, "slice-size": "4"}
    jobs = [
        {"name": "train", "replicas": 2, "template": job(annotations, parallelism=4)},
        {"name": "log", "template": job()},
    ]
    found = adapter_of(hosts(SMALL)).place({"kind": "JobSet", "spec": {"replicatedJobs": jobs}})
    assert found == {"train": assigned(a=3, b=1, c=2, d=2), "log": assigned(a=1)}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (None, "workload: expected a mapping"),
        ({"kind": "TrainJob", "spec": {}}, "kind: expected one of Workload, Job, "),
        ({"kind": "Job", "spec": {}}, "spec.template: expected a mapping"),
        (workload(), "no pod sets"),
        (workload(pod_set(1), pod_set(1)), "two pod sets are named 'main'"),
        (workload(pod_set(1, "a\nb")), "name: expected 1 to 63 printable characters"),
        (workload(pod_set(-1)), r"spec.podSets\[0\].count: expected"),
        (workload(pod_set(True)), r"spec.podSets\[0\].count: expected"),
        (workload(pod_set(1, cpu="lots")), r"spec.podSets\[0\].template.spec.*'lots'"),
        (workload(pod_set(1, required="row")), "the required level 'row' is not one of"),
        (workload(pod_set(1, required=RACK, preferred=HOSTNAME)), "both required and preferred"),
        (workload(pod_set(1, podSetSliceRequiredTopology=RACK)), "both a level and a size"),
        (workload(pod_set(1, podSetSliceSize=1)), "both a level and a size"),
        (workload(pod_set(2, required=HOSTNAME, **layers((RACK, 2)))), "is not below"),
        (workload(pod_set(2, **layers((RACK, 2), (RACK, 1)))), "is not below"),
        (workload(pod_set(3, **layers((RACK, 2)))), "slices of 2 don't divide 3 pods"),
        (
            workload(pod_set(6, **layers((RACK, 3), (HOSTNAME, 2)))),
            "slices of 2 don't divide 3 pods",
        ),
        (workload(pod_set(2, **layers((RACK, 0)))), "slice size: expected a positive integer"),
        (workload(pod_set(1, podSetGroupName="g")), "must have 2 pod sets, not 1"),
        (workload(*(pod_set(2, name, podSetGroupName="g") for name in "ab")), "leader of 1 pod"),
        (job({"unconstrained-topology": "maybe"}), "expected true or false"),
        (job({"slice-required-topology": RACK, "slice-size": "two"}), "not 'two'"),
        (job({"slice-required-topology-constraints": "[{"}), "bad JSON"),
        (
            job() | {"metadata": job({"required-topology": RACK})["spec"]["template"]["metadata"]},
            "belong in spec.template",
        ),
    ],
)
def test_a_bad_request_is_refused_whatever_is_free(document, message):
    with pytest.raises(FormatError, match=message):
        adapter_of([]).place(document)


def test_a_repair_with_no_failure_gives_the_assignment_in_path_order():
    assert place(RACKS, pod_set(3), current=main(h=2, a=1)) == main(a=1, h=2)


@pytest.mark.parametrize(
    "failed",
    [
        [],
        [host("b1/r2/e", 1, ready=False)],
        [host("b1/r2/e", 1, unschedulable=True)],
        [host("b1/r2/e", 1, taints=[{"key": "broken", "effect": "NoExecute"}])],
    ],
)
def test_a_replacement_stays_in_the_required_domain(failed):
    nodes = [*without(RACKS, "e"), *failed, pod("survivor", "f", {"cpu": "1"})]
    assert place(nodes, pod_set(2, required=RACK), current=main(e=1, f=1)) == main(f=1, g=1)


def test_failures_in_several_slices_are_each_made_good_in_their_own_domain():
    survivors = [pod(name, name, {"cpu": "1"}) for name in "bf"]
    wanted, current = pod_set(4, **layers((RACK, 2))), main(a=1, b=1, e=1, f=1)
    assert place(without(RACKS, "ae") + survivors, wanted, current=current) == main(
        b=1, c=1, f=1, g=1
    )
    assert place(without(RACKS, "aeg") + survivors, wanted, current=current) is None


def test_a_slice_that_is_lost_whole_may_move():
    nodes = without(RACKS, "efg") + [pod(name, name, {"cpu": "1"}) for name in "ab"]
    wanted = pod_set(4, required=BLOCK, **layers((RACK, 2)))
    assert place(nodes, wanted, current=main(a=1, b=1, e=1, f=1)) == main(a=1, b=1, c=1, d=1)


def test_with_no_survivor_any_domain_will_do():
    assert place(without(RACKS, "abc"), pod_set(2, required=HOSTNAME), current=main(a=2)) == main(
        h=2
    )


@pytest.mark.parametrize(
    ("failed", "leader", "workers"), [("a", "c", "b"), ("b", "a", "c"), ("ab", "c", "d")]
)
def test_a_group_is_repaired_in_its_survivors_domain(failed, leader, workers):
    together = {"required": RACK, "podSetGroupName": "g"}
    nodes = [*without(RACKS, failed + "efgh"), *hosts("b0/r0/x=1")]
    nodes += [pod(name, name, {"cpu": "1"}) for name in "ab"]
    sets = pod_set(1, "workers", **together), pod_set(1, "leader", **together)
    found = place(nodes, *sets, current={"leader": assigned(a=1), "workers": assigned(b=1)})
    assert found == {"leader": assigned(**{leader: 1}), "workers": assigned(**{workers: 1})}


@pytest.mark.parametrize(
    "topology", [{"required": RACK}, layers((RACK, 3))], ids=["required", "slices"]
)
def test_survivors_that_break_the_request_are_not_repaired(topology):
    assert place(RACKS, pod_set(3, **topology), current=main(a=1, e=1, gone=1)) is None


def packed(size, values, counts):
    return {"domainCount": size, "valuesPerLevel": [values], "podCounts": counts}


def test_the_current_assignment_may_be_packed_or_in_an_admitted_workload():
    nodes = "b/r/n-1.x=2 b/r/n-2.x=2 b/r/spare=1"
    names = {"individual": {"prefix": "n-", "roots": ["1", "2"], "suffix": ".x"}}
    slices = [
        packed(2, names, {"individual": [2, 1]}),
        packed(1, {"universal": "gone"}, {"universal": 1}),
    ]
    assignment = {"levels": [HOSTNAME], "slices": slices}
    admission = {"podSetAssignments": [{"name": "main", "topologyAssignment": assignment}]}
    for current in {"main": assignment}, workload() | {"status": {"admission": admission}}:
        found = place(nodes, pod_set(4), current=current)
        assert found == main(**{"n-1.x": 2, "n-2.x": 1, "spare": 1})


def sliced(*slices):
    return {"main": {"levels": [HOSTNAME], "slices": slices}}


@pytest.mark.parametrize(
    ("current", "message"),
    [
        ([], "current: expected a mapping"),
        ({}, "it assigns no pod set"),
        (main(a=2, b=0), r"domains\[1\]: the count: expected a positive"),
        ({"other": assigned(a=2)}, "unknown key 'other'"),
        ({"main": {"levels": [RACK], "domains": []}}, "levels: expected"),
        (
            {"main": {"levels": [HOSTNAME], "domains": [{"values": [], "count": 2}]}},
            "for each level",
        ),
        (sliced(packed(10**12, {"universal": "a"}, {"universal": 1})), "is repeated"),
        (sliced(packed(2, {"individual": {"roots": ["a"]}}, {"universal": 1})), "1 items for 2"),
        (workload(), "no status.admission"),
    ],
)
def test_a_bad_current_assignment_is_refused(current, message):
    with pytest.raises(FormatError, match=message):
        place(SMALL, pod_set(2), current=current)


PATHS = [(block, rack, f"{block}{rack}{n}") for block in "ab" for rack in "xy" for n in "12"]
DEPTHS = {BLOCK: 1, RACK: 2, HOSTNAME: 3}
ROOMS = st.lists(st.integers(0, 3), min_size=len(PATHS), max_size=len(PATHS))
SLICINGS = [[], [(RACK, 2)], [(HOSTNAME, 2)], [(RACK, 3)], [(BLOCK, 4), (RACK, 2)]]


def obeys(counts, required, slicing):
    def totals(level):
        sums = Counter()
        for path, count in zip(PATHS, counts, strict=True):
            sums[path[: DEPTHS[level]]] += count
        return (+sums).values()

    whole = all(total % size == 0 for level, size in slicing for total in totals(level))
    return whole and (required is None or len(totals(required)) == 1)


def counts_of(found):
    counts = {domain["values"][0]: domain["count"] for domain in found["main"]["domains"]}
    return [counts.get(path[-1], 0) for path in PATHS]


def cluster(rooms, failed=()):
    pairs = enumerate(zip(PATHS, rooms, strict=True))
    return [host("/".join(path), room) for index, (path, room) in pairs if index not in failed]


@given(ROOMS, ROOMS, st.sampled_from([None, BLOCK]), st.sampled_from(SLICINGS), st.data())
def test_several_failures_are_repaired_whenever_they_can_be(rooms, spare, required, slicing, data):
    count = (slicing[0][1] if slicing else 2) * data.draw(st.integers(1, 3))
    wanted = pod_set(count, required=required, **layers(*slicing))
    current = place(cluster([room + 1 for room in rooms]), wanted)
    before = counts_of(current) if current else []
    used = [index for index, pods in enumerate(before) if pods]
    assert not current or obeys(before, required, slicing)
    if len(used) < 2:
        return
    failed = data.draw(st.sets(st.sampled_from(used), min_size=2))
    choices = [
        [0] if index in failed else range(pods, pods + spare[index] + 1)
        for index, pods in enumerate(before)
    ]
    repairs = [c for c in product(*choices) if sum(c) == count and obeys(c, required, slicing)]
    found = place(cluster(spare, failed), wanted, current=current)
    assert tuple(counts_of(found)) in repairs if found else not repairs


def test_topology_annotations_on_a_job_set_itself_are_refused():
    metadata = {"annotations": {"kueue.x-k8s.io/podset-required-topology": RACK}}
    with pytest.raises(FormatError, match="belong in each pod template"):
        adapter_of(hosts(SMALL)).place({"kind": "JobSet", "metadata": metadata, "spec": {}})

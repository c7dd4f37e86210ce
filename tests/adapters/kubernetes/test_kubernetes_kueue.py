"""Cases from Kueue's own tests, with the assignments that it expects."""

import json

import pytest
from support.kubernetes_objects import HOSTNAME, node, pod
from support.kueue import adapter_of, layers, pod_spec, workload

from rgraph import FormatError

CASES = 40


@pytest.fixture(scope="module")
def reference(shared):
    document = json.loads((shared / "kubernetes" / "kueue-cases.json").read_text())
    assert len(document["cases"]) == CASES
    return document


def cluster_of(case, clusters):
    nodes = clusters[case["cluster"]]
    items = [node(where="/", **fields) for fields in nodes]
    for i, other in enumerate(case.get("pods", ())):
        items.append(pod(f"other-{i}", other["node"], other["requests"], phase=other["phase"]))
    named = {fields["labels"].get(HOSTNAME): fields["name"] for fields in nodes}
    for i, earlier in enumerate(case.get("admitted", ())):
        where, requests = named[earlier["values"][-1]], earlier["requests"]
        items += [pod(f"admitted-{i}-{n}", where, requests) for n in range(earlier["count"])]
    require = {label: [value] for label, value in case.get("flavor_labels", {}).items()}
    return adapter_of(items, case["levels"], require)


def pod_set_of(given):
    topology = dict(given["topology"] or {})
    topology |= layers(*((layer["level"], layer["size"]) for layer in topology.pop("slices", ())))
    filters = {"tolerations": given.get("tolerations"), "nodeSelector": given.get("node_selector")}
    return {
        "name": given["name"],
        "count": given["count"],
        "template": {"spec": pod_spec(given["requests"], **filters)},
        "topologyRequest": topology | {"podSetGroupName": given.get("group")},
    }


@pytest.mark.parametrize("index", range(CASES))
def test_the_assignment_is_kueues(reference, index):
    case = reference["cases"][index]
    adapter = cluster_of(case, reference["clusters"])
    request = workload(*map(pod_set_of, case["podsets"]))
    if case.get("invalid_request"):
        with pytest.raises(FormatError, match="topologyRequest"):
            adapter.place(request)
        return
    expected = {given["name"]: given["expect"] for given in case["podsets"]}
    current = {"main": case["replace"]["current"]} if "replace" in case else None
    found = adapter.place(request, current=current)
    assert found == (expected if all(expected.values()) else None), case["name"]

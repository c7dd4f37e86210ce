"""`rgraph kubernetes place`."""

import json

import pytest
from support.kubernetes_objects import BLOCK, HOSTNAME, RACK, listing, pod
from support.kueue import LEVELS, assigned, host, hosts, layers, pod_set, workload
from support.querying import write

from rgraph import RGraphError
from rgraph._cli import main

NODES = hosts("b1/r1/a=3 b1/r2/b=1 b2/r1/c=2")
DUMP = ("--dump", "dump.json")


@pytest.fixture(autouse=True)
def listings(monkeypatch):
    """Stands in for a live cluster, and records how it was asked for."""
    calls = []

    def list_cluster(kubeconfig, context):
        calls.append((kubeconfig, context))
        if context == "broken":
            raise RGraphError("no connection")
        pods = [pod("p", "c", {"cpu": "1"})]
        return [listing("NodeList", NODES), listing("PodList", pods)]

    monkeypatch.setattr("rgraph.adapters.kubernetes._watch.listing.list_cluster", list_cluster)
    return calls


@pytest.fixture
def place(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(pod_sets, *flags, items=NODES):
        write("job.json", workload(*pod_sets))
        write("dump.json", listing("List", items))
        try:
            status = main(["kubernetes", "place", "job.json", "--levels", ",".join(LEVELS), *flags])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run


def test_an_assignment_as_text_and_as_json(place, listings):
    wanted = [pod_set(4, required=BLOCK)]
    assert place(wanted, *DUMP) == (
        0,
        f"pod set main, by {HOSTNAME}\n        3 a\n        1 b\n",
        "",
    )
    status, out, _ = place(wanted, *DUMP, "--json")
    assert (status, json.loads(out)) == (0, {"main": assigned(a=3, b=1)})
    assert listings == []


def test_a_refusal_gives_the_closest_domain_and_accounts_for_every_node(place):
    ssd = {"disk": "ssd", "health": "good"}
    items = [
        *(host(path, cpus, ssd) for path, cpus in [("b1/r1/a", 3), ("b1/r2/b", 1), ("b2/r/c", 1)]),
        host("b1/r1/full", 1, ssd),
        pod("p", "full", {"cpu": "2"}),
        host("b1/r1/cordoned", 9, ssd, unschedulable=True),
        host("b1/r1/tainted", 9, ssd, taints=[{"key": "gpu", "effect": "NoSchedule"}]),
        host("b1/r1/slow", 9, ssd | {"disk": "tape"}),
        host("b1/r1/ill", 9, ssd | {"health": "bad"}),
        host("b1/r1/shunned", 9, ssd),
        host("b1//unlabelled", 9, ssd),
    ]
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "NotIn", "values": ["shunned"]}]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    spec = {"nodeSelector": {"disk": "ssd"}, "affinity": {"nodeAffinity": affinity}}
    wanted = [pod_set(4, spec=spec, required=BLOCK, **layers((RACK, 2)))]
    flags = *DUMP, "--require", "health=fair,good"
    status, out, err = place(wanted, *flags, items=items)
    assert (status, err) == (1, "")
    assert [line.strip() for line in out.splitlines()] == [
        "pod set main does not fit",
        f"needs 4 pods in one {BLOCK}",
        f"needs each 2 pods in one {RACK}",
        f"closest: {BLOCK}=b1 has room for 4 pods, 2 in whole slices",
        "nodes: 10",
        "3 with room",
        "1 cordoned",
        "1 has health=bad, not fair or good",
        "1 insufficient cpu",
        f"1 lacks the label {RACK}",
        "1 node affinity not matched",
        "1 node selector not matched",
        "1 untolerated taint gpu:NoSchedule",
    ]
    assert place(wanted, *flags, "--json", items=items) == (1, "null\n", out)


def test_a_refusal_says_when_the_leader_is_the_cause(place):
    together = {"required": BLOCK, "podSetGroupName": "g"}
    _, out, _ = place([pod_set(1, "boss", **together), pod_set(4, **together)], *DUMP)
    assert f"needs 4 pods and the leader boss in one {BLOCK}\n" in out
    assert f"{BLOCK}=b1 has room for 4 pods, but not with the leader\n" in out


def test_a_repair(place):
    wanted, flags = [pod_set(3, required=RACK)], (*DUMP, "--current", "current.json")
    write("current.json", {"main": assigned(a=1, gone=2)})
    assert place(wanted, *flags)[:2] == (0, f"pod set main, by {HOSTNAME}\n        3 a\n")
    write("current.json", {"main": assigned(b=1, gone=2)})
    status, out, _ = place(wanted, *flags)
    assert status == 1
    assert f"needs 2 pods in {BLOCK}=b1,{RACK}=r2\n" in out
    assert "2 in another domain" in out


@pytest.mark.parametrize(
    ("flags", "asked"),
    [
        (["--live"], (None, None)),
        (["--kubeconfig", "config"], ("config", None)),
        (["--context", "test"], (None, "test")),
    ],
)
def test_a_live_cluster(place, listings, flags, asked):
    status, out, _ = place([pod_set(2, required=HOSTNAME)], "--json", *flags)
    assert (status, json.loads(out), listings) == (0, {"main": assigned(a=2)}, [asked])


@pytest.mark.parametrize(
    ("topology", "flags", "message"),
    [
        ({}, [], "give either --dump"),
        ({}, [*DUMP, "--live"], "give either --dump"),
        ({}, ["--dump", "missing.json"], "missing.json: can't be read"),
        ({}, ["--dump", "job.json"], "job.json: kind: expected Node"),
        ({}, [*DUMP, "--require", "health"], "--require: expected KEY=VALUE"),
        ({"required": "row"}, DUMP, "job.json: spec.podSets[0].topologyRequest: the required"),
    ],
)
def test_an_error_is_one_line_and_contacts_nothing(place, listings, topology, flags, message):
    status, out, err = place([pod_set(1, **topology)], *flags)
    assert (status, out, err.count("\n"), listings) == (2, "", 1, [])
    assert err.startswith(f"rgraph: {message}")


def test_a_cluster_that_does_not_answer_is_an_error(place):
    assert place([pod_set(1)], "--context", "broken") == (2, "", "rgraph: no connection\n")


def test_a_dump_with_no_nodes_is_an_error_and_not_a_full_cluster(place):
    status, _, error = place([pod_set(1)], *DUMP, items=[pod("p", "a")])
    assert status == 2
    assert "it has no Node" in error


def test_the_lists_in_flags_may_have_spaces(place):
    wanted, flags = [pod_set(2, required=BLOCK)], ("--require", f"{BLOCK} = b3, b2")
    status, out, _ = place(wanted, *DUMP, "--json", "--levels", ", ".join(LEVELS), *flags)
    assert (status, json.loads(out)) == (0, {"main": assigned(c=2)})

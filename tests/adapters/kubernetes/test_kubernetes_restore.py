"""What an adapter answers on a restored graph, before anything is listed again."""

import pytest
from support.kubernetes_objects import BLOCK, HOSTNAME, RACK, event, following, listing, node, pod

import rgraph
from rgraph import FormatError

LEVELS = BLOCK, RACK, HOSTNAME
WHERE = {"d": "b1/r3", "c": "b1/r2", "b": "b1/r1", "a": "b1/r1"}  # not in the order of their names
NODES = [node(name, where, labels={HOSTNAME: name}) for name, where in WHERE.items()]
WEB = pod("web") | {"metadata": {"namespace": "team", "labels": {"app": "the web"}}}
MARK = "kubernetes:anti-affinity"


def loner(on):
    test = {"key": "app", "operator": "In", "values": ["the web", "db"]}
    term = {"topologyKey": RACK, "labelSelector": {"matchExpressions": [test]}}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return pod("loner", on, affinity={"podAntiAffinity": required})


@pytest.fixture
def restored(tmp_path):
    def restore(adapter):
        adapter.graph.save(tmp_path / "state")
        return following(levels=LEVELS, graph=rgraph.load(tmp_path / "state"))

    return restore


def fitting(adapter):
    return "".join(name for name in "abcd" if adapter.fits(WEB, name))


def job(pods):
    template = {"metadata": WEB["metadata"], "spec": pod("", requests={"cpu": "8"})["spec"]}
    spec = {"parallelism": pods, "template": template}
    return {"kind": "Job", "metadata": {"namespace": "team"}, "spec": spec}


def hosts(answer):
    return [domain["values"][0] for domain in answer["main"]["domains"]]


@pytest.mark.parametrize("messages", [[*NODES, loner("a")], [loner("a"), *NODES]])
def test_bound_pods_still_repel(restored, messages):
    before = following(*messages, levels=LEVELS)
    adapter = restored(restored(before))
    assert fitting(adapter) == "cd"
    assert (hosts(adapter.place(job(2))), adapter.place(job(3))) == (["c", "d"], None)
    assert adapter.why(job(3)) == before.why(job(3))


def test_a_journal_keeps_anti_affinity_too(tmp_path):
    adapter = following(*NODES, levels=LEVELS)
    with rgraph.Journal(tmp_path / "state.db", adapter.graph) as journal:
        adapter.apply(loner("a"))
        journal.commit()
    assert fitting(following(levels=LEVELS, graph=rgraph.load(tmp_path / "state.db"))) == "cd"


@pytest.mark.parametrize(
    ("news", "left"),
    [
        (event("DELETED", loner("a")), "abcd"),
        (listing("PodList", []), "abcd"),
        (pod("loner", "a"), "abcd"),
        (loner("c"), "abd"),
        (node("a", uid="new"), "cd"),
    ],
)
def test_what_is_kept_follows_the_news(restored, news, left):
    adapter = restored(following(*NODES, loner("a"), levels=LEVELS))
    with adapter.graph.transaction() as step:
        adapter.apply(news)
        step.rollback()
    assert fitting(adapter) == "cd"
    adapter.apply(news)
    assert fitting(adapter) == fitting(restored(adapter)) == left
    assert len(adapter.graph.find(property=MARK)) == (left != "abcd")


def test_a_mark_that_was_tampered_with_is_refused(restored):
    adapter = following(*NODES, levels=LEVELS)
    adapter.graph.set_property("a", MARK, "[1]")
    with pytest.raises(FormatError, match=f"{MARK} of a is malformed"):
        restored(adapter)


def test_a_repair_breaks_ties_by_name_as_it_did_before(restored):
    before = following(*NODES, levels=LEVELS)
    answer = before.place(job(2))
    assert hosts(answer) == ["a", "b"]
    before.apply(pod("survivor", "a", {"cpu": "8"}))
    before.graph.mark_down("b")
    for adapter in before, restored(before):
        assert hosts(adapter.place(job(2), current=answer)) == ["a", "c"]

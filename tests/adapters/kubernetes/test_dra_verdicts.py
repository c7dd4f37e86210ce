"""Whether claims fit: the real scheduler's verdicts, and its rules on cases of our own."""

import random
from collections import Counter
from functools import cache
from itertools import combinations, product

import pytest
from support.dra import (
    DRIVER,
    asking,
    captured,
    claim,
    claimant,
    cluster,
    device,
    device_class,
    made,
    offer,
    template,
    want,
)
from support.kubernetes_objects import following, node, pod

from rgraph import FormatError, RGraphError
from rgraph.adapters.kubernetes._dra import search

PROBES = captured("probes.json")["probes"]
OWN = f"device.attributes['{DRIVER}']"
MEMORY = f"device.capacity['{DRIVER}'].memory"


@cache
def recorded(name):
    return following(captured(name), levels=())


def test_there_are_769_verdicts():
    assert sum(len(probe[key]) for probe in PROBES for key in ("fits", "no", "error")) == 769


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe["name"])
def test_the_scheduler_agrees(probe):
    adapter = recorded(probe["cluster"])
    with adapter.graph.transaction() as step:
        adapter.apply({"kind": "List", "items": probe["objects"]})
        nodes = [*probe["fits"], *probe["no"], *probe["error"]]
        assert {name for name in nodes if adapter.fits(probe["pod"], name)} == set(probe["fits"])
        is_scheduled = bool(probe["fits"]) and not probe["error"]
        assert (adapter.why(probe["pod"]) is None) == is_scheduled
        step.rollback()


def selecting(expression):
    gpu = device("gpu-0", model="H100", index=3)
    gpu["attributes"] |= {"driver": {"version": "1.10.0-rc.2+b5"}, "links": {"ints": [1, 2]}}
    gpu["capacity"] = {"memory": {"value": "80Gi"}}
    return cluster(offer("a", [gpu]), template(want(1, expression)))


@pytest.mark.parametrize(
    "expression",
    [
        f"{OWN}.driver.isGreaterThan(semver('1.10.0-rc.1')) && {OWN}.driver.minor() == 10",
        f"{OWN}.driver.isLessThan(semver('v1.10', true)) && {OWN}.driver == semver('1.10.0-rc.2')",
        f"{MEMORY}.add(1).isGreaterThan({MEMORY}) && {MEMORY}.sub(quantity('1Ti')).sign() < 0",
        "isQuantity('-1.5Gi') && !isQuantity('1 GB') && !isSemver('1.2')",
        "!quantity('500m').isInteger() && quantity('500m').asApproximateFloat() == 0.5",
        "!('a.com' in device.attributes) && device.attributes['a.com'].size() == 0",
        f"'{DRIVER}' in device.attributes && 'model' in {OWN} && !('make' in {OWN})",
        f"device.attributes.all(domain, domain == '{DRIVER}') && {OWN}.size() == 4",
        f"{OWN}['mod' + 'el'] == 'H100' && device.attributes[device.driver].index == 3",
        f"{OWN}.links.includes(2) && {OWN}.index.includes(3) && !device.allowMultipleAllocations",
        "\"x.y == 'z'\".size() == 10 // don't",
    ],
)
def test_selectors(expression):
    assert selecting(expression).fits(claimant(), "a")
    assert not selecting(f"!({expression}\n)").fits(claimant(), "a")


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        (f"{OWN}.make == 'x'", "make"),
        (f"{OWN}.driver != '1.0.0'", "no such overload: compare a semver"),
        (f"{MEMORY}.isLessThan(semver('1.0.0'))", "no such overload"),
        ("quantity('lots').sign() > 0", "'lots' is not a quantity"),
        (f"{OWN}.model", "it is not true or false"),
        (f"{OWN}.?model", "it is not true or false"),
        ("lists.range(200).all(a, lists.range(200).all(b, true))", "budget"),
    ],
)
def test_a_selector_that_fails_says_so(expression, problem):
    adapter = selecting(expression)
    assert not adapter.fits(claimant(), "a")
    before, _, after = adapter.why(claimant()).partition(" fails: ")
    assert "claim c, request r0: the selector" in before
    assert problem in after


@pytest.mark.parametrize("expression", ["1 +", "unheard(1)"])
def test_a_selector_that_cannot_be_read_is_refused(expression):
    with pytest.raises(FormatError, match=r"claim c, request r0: the selector .* can't be read"):
        selecting(expression).fits(claimant(), "a")


def doubled(binding, seed):
    expression = "size(x) > 0"
    for _ in range(9):
        expression = binding.format("x+x+x+x+x+x+x", expression)
    return binding.format(seed, expression)


@pytest.mark.parametrize(
    "expression",
    [
        doubled("cel.bind(x, {}, {})", "'0123456789'"),
        doubled("cel.bind(x, {}, {})", "[0]"),
        doubled("[{}].all(x, {})", "device.driver"),
        "'a'" + f".replace('', '{'a' * 700}')" * 3 + " == ''",
        "'a'" + f".split('').join('{'a' * 700}')" * 4 + " == ''",
        "size(lists.range(20000000)) > 0",
        f"lists.range(9000).all(i, '{'a' * 200}'.replace('a', r'{'a' * 200}') != '')",
    ],
    ids=range(7),
)
def test_a_selector_that_could_use_up_memory_is_refused(expression):
    with pytest.raises(FormatError, match=r"request r0: the selector .* is too costly"):
        selecting(expression).fits(claimant(), "a")


@pytest.mark.parametrize(
    "expression",
    [
        f"{[f'GPU-{n:036}' for n in range(200)]}.all(id, id.lowerAscii() != device.driver)",
        " && ".join(["device.driver.split('.').exists(x, x + x == 'gpugpu')"] * 20),
        "device.driver.replace('.', '-').replace('-', '_').split('_').map(x, x + '(')[0] == 'gpu('",
    ],
    ids=range(3),
)
def test_a_long_selector_that_builds_little_is_not_too_costly(expression):
    assert selecting(expression).fits(claimant(), "a")


def test_an_unknown_key_is_recorded_but_refused_when_it_matters():
    adapter = cluster(offer("a"), template(want(cuont=2)))
    with pytest.raises(FormatError, match=r"claim c: .*exactly: unknown key 'cuont'"):
        adapter.fits(claimant(), "a")


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        (template(*[want()] * 33), "requests: it has over 32 entries"),
        (template(want(1, "1" * 10241)), "up to 10240 characters"),
        (template(want(1, *["true"] * 33)), "selectors: it has over 32 entries"),
        (template(requests=[{"name": "r", "firstAvailable": [want()] * 9}]), "over 8 entries"),
        (template(want(-1)), "count: expected a positive integer"),
        (template(want(), constraints=[{"matchAttribute": "bare"}]), "with its domain"),
        (template(want(), constraints=[{"matchAttribute": "a/b", "requests": ["x"]}]), "a request"),
        (offer("a", allNodes=False), "just one of nodeName"),
        (offer("a", [{"name": "x", "attributes": {"v": {"version": "1"}}}]), "a version such as"),
        (offer("a") | {"apiVersion": "resource.k8s.io/v1alpha2"}, "apiVersion"),
    ],
)
def test_bad_objects_change_nothing(item, problem):
    adapter = cluster()
    with pytest.raises(FormatError, match=problem):
        adapter.apply({"kind": "List", "items": [offer("b"), item]})
    assert adapter.graph.count("gpu") == 0


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"tolerations": [{"operator": "Equal"}]}, "operator"), ({"allocationMode": "New"}, "New")],
)
def test_a_claim_that_a_server_accepted_is_recorded_whatever_it_asks(fields, named):
    holder = claim("holder", "a", "gpu-0") | {"spec": asking(want(**fields))}
    wish = template(want(**fields))
    for item in holder, wish:
        item["metadata"]["uid"] = "1"
    adapter = cluster(offer("a"), holder, wish)
    assert adapter.graph.count("gpu", "free") == 1
    assert adapter.fits(claimant("holder", "resourceClaimName"), "a")
    with pytest.raises(FormatError, match=named):
        adapter.fits(claimant(), "a")


@pytest.mark.parametrize(("kubelet", "is_offered"), [("v1.34.3", True), ("v1.35.0-gke.1", False)])
def test_a_pool_that_lacks_a_slice_is_offered_only_before_1_35(kubelet, is_offered):
    host, half = node("a"), offer("a")
    host["status"]["nodeInfo"] = {"kubeletVersion": kubelet}
    half["spec"]["pool"]["resourceSliceCount"] = 2
    adapter = cluster(host, half, template(want()))
    assert adapter.fits(claimant(), "a") == is_offered
    adapter.apply(half | {"metadata": {"name": "rest"}, "spec": half["spec"] | {"devices": []}})
    assert adapter.fits(claimant(), "a")


@pytest.mark.parametrize(("claims", "problem"), [(9, "over 256 requests"), (33, "over 32 entries")])
def test_the_limits_on_a_pods_claims(claims, problem):
    entries = [{"name": f"c{n}", "resourceClaimTemplateName": "wish"} for n in range(claims)]
    adapter = cluster(offer("a"), template(*[want()] * 32))
    assert not adapter.fits(pod("p", resourceClaims=entries[:8]), "a")
    with pytest.raises(FormatError, match=problem):
        adapter.fits(pod("p", resourceClaims=entries), "a")


def test_a_vast_capacity_is_cut_down_in_the_graph_but_shared_exactly():
    disk = device("d") | {"allowMultipleAllocations": True, "capacity": {"size": {"value": "1Ei"}}}
    for size, expected in (2**59, True), (2**59 + 1, False):
        half = want(capacity={"requests": {"size": str(size)}})
        adapter = cluster(offer("a", [disk]), template(half, half))
        assert adapter.graph.count("capacity:size") == 2**44
        assert adapter.fits(claimant(), "a") == expected


def test_why_names_what_is_missing():
    assert "no ResourceClaimTemplate team/wish" in cluster().why(claimant())
    assert "no DeviceClass x" in cluster(template(want(deviceClassName="x"))).why(claimant())
    assert "r0: needs 3 of gpu, and too few" in cluster(offer("a"), template(want(3))).why(
        claimant()
    )


def test_the_claim_that_was_made_from_a_template_takes_its_place():
    adapter = cluster(offer("a"), template(want(2)), claim("made", "a", "gpu-0", "gpu-1"))
    status = {"resourceClaimStatuses": [{"name": "c", "resourceClaimName": "made"}]}
    assert not adapter.fits(claimant(), "a")
    assert adapter.fits(claimant() | {"status": status}, "a")


def test_an_extended_resource_that_a_claim_serves_is_counted_once():
    gpus = {"nvidia.com/gpu": "1"}
    running = pod("running", "a", gpus)
    running["status"]["extendedResourceClaimStatus"] = {
        "resourceClaimName": "made",
        "requestMappings": [{"resourceName": "nvidia.com/gpu"}],
    }
    adapter = cluster(offer("a"), running, claim("made", "a", "gpu-1"))
    assert adapter.graph.count("gpu", "free") == 1
    assert not adapter.fits(pod("p", None, gpus), "a")
    adapter.apply(device_class(extendedResourceName="nvidia.com/gpu"))
    assert adapter.fits(pod("p", None, gpus), "a")
    assert not adapter.fits(pod("p", None, {"nvidia.com/gpu": "2"}), "a")
    adapter.apply(node("a", allocatable={"pods": "9", **gpus}))
    assert adapter.graph.count("gpu") == 1
    assert adapter.graph.count(DRIVER) == 2


def test_a_device_that_the_user_has_taken_or_marked_down_is_not_offered():
    adapter = cluster(offer("a"), template(want(2)))
    adapter.graph.allocate("gpu", job="mine")
    assert not adapter.fits(claimant(), "a")
    adapter.graph.release("mine")
    assert adapter.fits(claimant(), "a")
    adapter.graph.mark_down(adapter.graph.find(type="gpu")[0])
    assert not adapter.fits(claimant(), "a")


def test_admin_access_shares_with_earlier_claims_but_not_within_its_own():
    admin = want(2, adminAccess=True)
    both = claimant()
    both["spec"]["resourceClaims"].append({"name": "d", "resourceClaimTemplateName": "admin"})
    assert cluster(offer("a"), template(want(2)), template(admin, name="admin")).fits(both, "a")
    assert not cluster(offer("a"), template(want(1), admin)).fits(claimant(), "a")


def halves(devices, requests):
    gpus = [device(f"gpu-{index}") for index in range(devices)]
    for gpu in gpus:
        gpu |= {"allowMultipleAllocations": True, "capacity": {"memory": {"value": "2"}}}
    half = want(capacity={"requests": {"memory": "1"}})
    return cluster(offer("a", gpus), template(*[half] * requests))


def test_many_equal_shares_are_decided():
    assert halves(4, 8).fits(claimant(), "a")
    assert not halves(4, 9).fits(claimant(), "a")


def test_a_search_that_gives_up_says_so(monkeypatch):
    monkeypatch.setattr(search, "_MAX_QUESTIONS", 3)
    with pytest.raises(RGraphError, match="can't tell whether the claims fit on a: the search"):
        halves(4, 9).fits(claimant(), "a")


def test_requests_that_compete_for_too_few_devices_are_decided():
    few = [want(1, f"{OWN}.index < 15 && {OWN}.index != {n}") for n in range(16)]
    assert not cluster(offer("a", 32), template(*few)).fits(claimant(), "a")
    assert cluster(offer("a", 32), template(*few[:15], want(17))).fits(claimant(), "a")


def test_the_search_agrees_with_trying_every_choice():
    verdicts = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        gpus = [(rng.randrange(3), rng.randrange(3), rng.randrange(3)) for _ in range(6)]
        ways = [
            [(rng.randint(1, 2), rng.randrange(4)) for _ in range(rng.randint(1, 2))]
            for _ in range(rng.randint(1, 3))
        ]
        rule, budget = rng.choice(["matchAttribute", "distinctAttribute"]), rng.randint(1, 5)
        bound = rng.sample(range(len(ways)), rng.randint(1, len(ways)))

        choices = [
            [
                chosen
                for count, barred in alternatives
                for chosen in combinations([i for i in range(6) if gpus[i][0] != barred], count)
            ]
            for alternatives in ways
        ]
        expected = False
        for picks in product(*choices):
            taken = [index for chosen in picks for index in chosen]
            roots = [gpus[index][1] for request in bound for index in picks[request]]
            expected |= (
                len(set(taken)) == len(taken)
                and sum(gpus[index][2] for index in taken) <= budget
                and len(set(roots)) == (1 if rule == "matchAttribute" else len(roots))
            )

        devices = [
            device(f"gpu-{index}", model=model, root=root)
            | {"consumesCounters": [{"counterSet": "s", "counters": {"n": {"value": cost}}}]}
            for index, (model, root, cost) in enumerate(gpus)
        ]
        spec = asking(constraints=[{rule: f"{DRIVER}/root", "requests": [f"r{i}" for i in bound]}])
        for index, alternatives in enumerate(ways):
            forms = [
                want(count, f"{OWN}.model != {barred}", name=f"w{way}")
                for way, (count, barred) in enumerate(alternatives)
            ]
            spec["devices"]["requests"].append({"name": f"r{index}", "firstAvailable": forms})
        counters = [{"name": "s", "counters": {"n": {"value": budget}}}]
        adapter = cluster(
            offer("a", devices, sharedCounters=counters),
            made("ResourceClaim", "wish", spec, namespace="team"),
        )
        assert adapter.fits(claimant(key="resourceClaimName"), "a") == expected, seed
        verdicts[expected] += 1
    assert min(verdicts[True], verdicts[False]) > 30


def test_a_device_that_is_marked_down_uses_no_counters_but_one_that_is_taken_does():
    counters = {"counters": {"memory": {"value": "1"}}}
    uses = {"consumesCounters": [{"counterSet": "s", **counters}]}
    rivals = [device(f"gpu-{index}") | uses for index in range(2)]
    messages = offer("a", rivals, sharedCounters=[{"name": "s", **counters}]), template(want())
    down, taken = cluster(*messages), cluster(*messages)
    down.graph.mark_down(down.graph.find(type="gpu")[0])
    taken.graph.allocate("gpu")
    assert down.fits(claimant(), "a")
    assert not taken.fits(claimant(), "a")


@pytest.mark.parametrize("held", [(), ("net", "gpu-0")])
def test_place_gives_one_claim_to_at_most_256_pods(held):
    messages = offer("net", allNodes=True), claim("one", *held)
    adapter = cluster(*messages, nodes="abc", levels=["kubernetes.io/hostname"])
    pods = {"spec": claimant("one", "resourceClaimName")["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "namespace": "team"}}
    assert adapter.place(job | {"spec": {"parallelism": 257, "template": pods}}) is None
    assert adapter.place(job | {"spec": {"parallelism": 256, "template": pods}})


def test_place_tells_apart_nodes_that_are_nearly_alike():
    odd = [device("gpu-0", index=0), device("gpu-1", index=9)]
    offers = offer("a"), offer("b"), offer("c", odd), offer("d"), claim("held", "d", "gpu-0")
    wish = template(want(1, f"{OWN}.index < 2"))
    adapter = cluster(*offers, wish, nodes="abcde", levels=["kubernetes.io/hostname"])
    pods = {"spec": claimant()["spec"]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "namespace": "team"}}
    answer = adapter.place(job | {"spec": {"parallelism": 6, "template": pods}})
    assert [domain["count"] for domain in answer["main"]["domains"]] == [2, 2, 1, 1]
    assert adapter.place(job | {"spec": {"parallelism": 7, "template": pods}}) is None

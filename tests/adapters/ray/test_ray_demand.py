"""What is planned for each kind of waiting work that Ray reports."""

import pytest
from support.mirrored import try_odd_values

from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import NodeType, Planner

GROUP = "c" * 36
APART = {"anti_affinity": {"label_name": f"_PG_{GROUP}"}}
TOGETHER = {"affinity": {"label_name": f"_PG_{GROUP}"}}
REPLICA = "node:__internal_implicit_resource_shop:front"
CPU = {"CPU": 1}
TYPES = [
    NodeType("plain", {"CPU": 8}, price=1),
    NodeType("east", {"CPU": 8}, price=2, labels={"zone": "east"}, limit=2),
    NodeType("west", {"CPU": 8}, price=3, labels={"zone": "west"}, limit=3),
    NodeType("t4", {"CPU": 8, "GPU": 2, "accelerator_type:T4": 1}, price=4),
    NodeType("a100", {"CPU": 8, "GPU": 4, "accelerator_type:A100": 1}, price=9),
]


def node(number, total, free=None, **fields):
    return {
        "node_id": f"{number:056x}",
        "status": "IDLE" if free is None else "RUNNING",
        "total_resources": total,
        "available_resources": total if free is None else free,
        **fields,
    }


def zone(*values, operator="IN", key="zone"):
    rule = {"label_key": key, "operator": f"LABEL_OPERATOR_{operator}", "label_values": [*values]}
    return {"label_constraints": [rule]}


def request(bundle, *selectors, rule=None):
    rules = [rule] if rule else []
    return {
        "resources_bundle": bundle,
        "label_selectors": [*selectors],
        "placement_constraints": rules,
    }


def tasks(count, *arguments):
    return {"pending_resource_requests": [{"request": request(*arguments), "count": str(count)}]}


def group(*choices, **fields):
    selectors = [{"resource_requests": requests, **fields} for requests in choices]
    gang = {"details": f"{GROUP}:PACK|PENDING", "bundle_selectors": selectors}
    return {"pending_gang_resource_requests": [gang]}


def floors(*each):
    requests = [x["pending_resource_requests"] for x in each]
    return {"cluster_resource_constraints": [{"resource_requests": x} for x in requests]}


def one_zone(strategy="STRICT_PACK", **fields):
    domain = {"label_name": "zone", "placement_strategy": strategy}
    return {"locality_requirement": {"locality_constraint": domain, **fields}}


def planned(waiting, *nodes):
    adapter = RayAdapter()
    adapter.apply({"node_states": [node(0, {"memory": 1e9}), *nodes], **waiting}, now=100)
    return Planner(TYPES).plan(adapter.graph, adapter.demand)


def outcome(waiting, *nodes):
    """The types that are bought, and how many tasks are unmet."""
    plan = planned(waiting, *nodes)
    bought = " ".join(sorted(launch.type for launch in plan.launch))
    return bought, sum(demand.count for demand, _ in plan.unmet)


def in_zone(number, name, free=None):
    return node(number, {"CPU": 8}, free, labels={"zone": name})


def test_a_task_gets_the_accelerator_that_it_names():
    t4, a100 = (node(1, type.resources) for type in TYPES[3:])
    waiting = tasks(4, {"GPU": 1, "accelerator_type:A100": 0.001})
    assert outcome(waiting) == outcome(waiting, t4) == ("a100", 0)
    assert outcome(waiting, a100) == ("", 0)
    assert outcome(tasks(4, {"GPU": 1, "accelerator_type:H100": 0.001}), a100) == ("", 4)


@pytest.mark.parametrize(
    ("selectors", "alone", "beside_east"),
    [
        ([zone("west")], ("west", 0), ("west", 0)),
        ([zone("west", "east")], ("east", 0), ("", 0)),
        ([zone("east", operator="NOT_IN")], ("plain", 0), ("plain", 0)),
        ([zone("north", "west", operator="NOT_IN")], ("plain", 0), ("", 0)),
        ([zone("north")], ("", 1), ("", 1)),
        ([zone("")], ("", 1), ("", 1)),
        ([zone()], ("", 1), ("", 1)),
        ([zone("west"), zone("east")], ("west", 0), ("", 0)),
        ([zone("north"), zone("west"), {}], ("west", 0), ("", 0)),
    ],
)
def test_label_selectors_and_their_fallbacks(selectors, alone, beside_east):
    waiting = tasks(1, CPU, *selectors)
    assert outcome(waiting) == alone
    assert outcome(waiting, in_zone(1, "east")) == beside_east


def test_an_actor_that_needs_no_resources_still_needs_a_node_with_its_label():
    assert outcome(tasks(50, {})) == ("", 0)
    assert outcome(tasks(50, {}, zone("west"))) == ("west", 0)
    assert outcome(tasks(50, {}, zone("west")), in_zone(1, "west", free={})) == ("", 0)


def test_a_fallback_is_bought_when_the_first_choice_is_at_its_limit():
    assert outcome(tasks(3, {"CPU": 8}, zone("east"), zone("west"))) == ("east east west", 0)


@pytest.mark.parametrize(
    "waiting",
    [tasks(5, {"CPU": 1, "node:10.0.0.1": 0.001}), tasks(5, CPU, zone("a", key="ray.io/node-id"))],
)
def test_work_that_is_tied_to_a_node_gets_room_there_or_nowhere(waiting):
    total, free = ({"CPU": cpus, "node:10.0.0.1": 1} for cpus in (8, 2))
    tied = node(1, total, free, labels={"ray.io/node-id": "a"})
    assert outcome(waiting, tied, node(2, {"CPU": 8})) == ("", 3)


@pytest.mark.parametrize(
    ("share", "left", "count", "bought"),
    [(1, 1, 3, 2), (1, 0, 3, 3), (0.5, 0.5, 3, 1), (0.5, 0.5, 4, 2), (1 / 3, 1, 6, 1)],
)
def test_replicas_per_node_count_those_that_run(share, left, count, bought):
    free = {"CPU": 7} if left == 1 else {"CPU": 7, REPLICA: left}
    plan = planned(tasks(count, {"CPU": 1, REPLICA: share}), node(1, {"CPU": 8}, free))
    # The head has no CPU, so it is no room.
    assert ([launch.type for launch in plan.launch], plan.unmet) == (["plain"] * bought, [])


def test_a_task_inside_a_placement_group_is_listed_and_not_bought_for():
    plan = planned(tasks(3, {f"CPU_group_0_{GROUP}": 1, f"bundle_group_{GROUP}": 0.001}))
    ((demand, reason),) = plan.unmet
    assert (plan.launch, demand.count) == ([], 3)
    assert GROUP in reason
    assert outcome(tasks(1, {"my_group_size": 2}), node(1, {"my_group_size": 2})) == ("", 0)


@pytest.mark.parametrize(
    ("waiting", "expected"),
    [
        (group([request(CPU)] * 3), ("plain", 0)),
        (group([request(CPU, rule=APART)] * 3), ("plain plain plain", 0)),
        (group([request(CPU, zone("east"), rule=APART)] * 3), ("", 3)),
        (group([request(CPU), request({"TPU": 1})]), ("", 2)),
        (group([request({"CPU": 5}, rule=TOGETHER)] * 2), ("", 1)),
        (group([request(CPU, x, rule=TOGETHER) for x in ({}, zone("west"))]), ("west", 0)),
        (group([request(CPU, zone(x), rule=TOGETHER) for x in ("east", "west")]), ("", 1)),
        (group([request({"GPU": 0.6}, rule=TOGETHER)] * 3), ("a100", 0)),
        (group([request({"GPU": 0.5}, rule=TOGETHER)] * 3), ("t4", 0)),
        (group([request({"GPU": 1})], [request(CPU)]), ("t4", 0)),
        (group([request({"TPU": 1})], [request({"CPU": 8})] * 2), ("plain plain", 0)),
        (group([request({"TPU": 1})], [request({"CPU": 9})] * 2), ("", 1)),
        (group([request({"CPU": 8})] * 2, **one_zone()), ("east east", 0)),
        (group([request({"CPU": 8})] * 3, **one_zone()), ("west west west", 0)),
        (group([request({"CPU": 8})] * 4, **one_zone()), ("", 4)),
        (group([request(CPU)], **one_zone(label_selector=zone("west"))), ("west", 0)),
        (group([request(CPU)], **one_zone("PACK")), ("plain", 0)),
    ],
)
def test_placement_groups(waiting, expected):
    assert outcome(waiting) == expected


def test_a_group_keeps_to_one_domain_and_fills_up_the_one_that_needs_least():
    waiting = group([request({"CPU": 8})] * 2, **one_zone())
    assert outcome(waiting, in_zone(1, "north"), in_zone(2, "south")) == ("east east", 0)
    assert outcome(waiting, in_zone(1, "north"), in_zone(2, "west")) == ("west", 0)
    assert outcome(waiting, *(in_zone(n, "north") for n in (1, 2)), in_zone(3, "east")) == ("", 0)


def test_a_lost_bundle_keeps_away_from_the_rest_of_its_group():
    marked = node(1, {"CPU": 8}, {"CPU": 7}, dynamic_labels={f"_PG_{GROUP}": ""})
    assert outcome(group([request(CPU, rule=APART)]), marked) == ("plain", 0)
    adapter = RayAdapter()
    for each in marked, node(1, {"CPU": 8}):
        adapter.apply({"node_states": [each]})
        assert bool(adapter.graph.find(property=f"_PG_{GROUP}")) == (each is marked)


def test_a_floor_counts_busy_nodes_and_obeys_its_selectors():
    busy = in_zone(1, "east", free={})
    assert outcome(floors(tasks(16, CPU)), busy) == ("plain", 0)
    assert outcome(floors(tasks(16, CPU), tasks(9, CPU)), busy) == ("plain", 0)
    assert outcome(floors(tasks(8, CPU, zone("west"))), busy) == ("west", 0)
    assert outcome(floors(tasks(8, CPU)) | tasks(8, CPU)) == ("plain", 0)


@pytest.mark.parametrize(
    ("waiting", "cause"),
    [
        (tasks(1, {"memory": 1e19}), "resources_bundle.memory: expected a number from 0"),
        (tasks(1, {"CPU": "NaN"}), "resources_bundle.CPU: expected a number"),
        (tasks(1, {"CPU": 1e18}), "CPU"),
        (tasks(1, {"a\nb": 1}), "expected a name"),
        (tasks(1, {f"r{i}": 1 for i in range(5000)}), "r0"),
        (tasks(1, {f"{REPLICA}{i}": 1 for i in range(5000)}), "over 500"),
        (tasks(-1, CPU), "count: expected"),
        (tasks(1, CPU, zone("a", operator="NEAR")), "operator: expected LABEL_OPERATOR_IN or"),
        (tasks(1, CPU, zone("a", key="a|b")), "label_key: expected a label"),
        (floors(tasks(1, {"memory": 1e19})), "cluster_resource_constraints[0]"),
        (group([request(CPU), request({"memory": 1e19})]), "resource_requests[1]"),
        (group([request(CPU) | {"tolerations": []}]), "tolerations"),
        (group([request(CPU)], **one_zone("STRICT_SPREAD")), "placement_strategy: expected"),
    ],
)
def test_an_odd_request_is_unmet_with_its_cause_and_the_rest_are_served(waiting, cause):
    key = "pending_resource_requests"
    plan = planned({**waiting, key: waiting.get(key, []) + tasks(1, {"CPU": 2})[key]})
    ((_, reason),) = plan.unmet
    assert cause in reason
    assert [launch.type for launch in plan.launch] == ["plain"]


def test_odd_values_anywhere_in_a_request_do_no_harm():
    bundles = [request({REPLICA: 1}, zone("a"), rule=rule) for rule in (APART, TOGETHER)]
    waiting = group(bundles, **one_zone(label_selector=zone("a"))) | floors(tasks(1, CPU))
    marked = node(1, {}, dynamic_labels={f"_PG_{GROUP}": ""})
    try_odd_values(RayAdapter, {"node_states": [marked], **waiting})


@pytest.mark.parametrize(
    ("waiting", "bought"),
    [
        (group([request({"CPU": 8})] * 3, **one_zone()), 3),
        (group([request({"TPU": 1})], [request(CPU, rule=APART)] * 2), 2),
        (tasks(3, {"CPU": 1, REPLICA: 1}), 3),
        (tasks(3, {"CPU": 8}, zone("east"), zone("west")), 3),
        (floors(tasks(9, CPU)), 2),
    ],
)
def test_what_goes_on_waiting_is_bought_for_once_as_its_nodes_arrive(waiting, bought):
    adapter, planner, nodes, launches = RayAdapter(), Planner(TYPES), [node(0, {})], []
    for now in range(0, 200, 20):
        adapter.apply({"node_states": nodes, **waiting}, now=now)
        launches += planner.plan(adapter.graph, adapter.demand).launch
        planner = Planner(TYPES, state=planner.state)
        for launch in launches[len(nodes) - 1 :][:1]:
            (type,) = (each for each in TYPES if each.name == launch.type)
            nodes.append(node(len(nodes), type.resources, labels=type.labels))
            planner.joined(launch.id, nodes[-1]["node_id"])
    assert len(launches) == bought


@pytest.mark.parametrize("count", [9, 9.0, "9", "9.0"])
def test_a_count_is_read_however_protobuf_allows_it_to_be_spelt(count):
    plan = planned({"pending_resource_requests": [{"request": request(CPU), "count": count}]})
    assert plan == planned(tasks(9, CPU))
    assert plan.launch

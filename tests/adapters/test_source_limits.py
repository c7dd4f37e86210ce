"""Huge, deep and circular reports get a quick refusal or cost little, in a capped process."""

import pytest
from support import capped

PRELUDE = """
from support.kubernetes_objects import *
from rgraph.adapters.acquire import AcquireAdapter
from rgraph.adapters.htcondor import HTCondorAdapter
from rgraph.adapters.ray import RayAdapter
from rgraph.elastic import *

def nested():
    value = {}
    for _ in range(100_000):
        value = {"cpu": value}
    return value

def circular():
    value = {"kind": "List"}
    value["items"], value["cpu"] = [value], value
    return value

def acquired(ranks="0-3", cores="0-3", hosts="n[0-3]", **more):
    execution = {"R_lite": [{"rank": ranks, "children": {"core": cores}}], "nodelist": [hosts]}
    adapter = AcquireAdapter()
    adapter.apply({"resources": {"version": 1, "execution": execution}} | more)
    return adapter.graph

def resized(make):
    item = pod("p", "n")
    item["spec"]["containers"][0]["resources"] = {"requests": make()}
    item["status"]["containerStatuses"] = [{"name": "main", "resources": {"requests": make()}}]
    return item

def job(pods):
    return {"kind": "Job", "spec": {"parallelism": pods, "template": pod("p")}}

def ray(adapter=None, /, **total):
    state = {"node_id": "ab" * 28, "status": "IDLE", "total_resources": total}
    (adapter or RayAdapter()).apply({"node_states": [state]})

def ray_in_turn(prefixes):
    adapter = RayAdapter()
    for prefix in prefixes:
        ray(adapter, **{f"{prefix}{i}": 1 for i in range(2000)})
    return len(adapter.graph.find("all")) - 1

def memory(**expressions):
    ad = {name: f"/Expr({text})/" for name, text in expressions.items()}
    adapter = HTCondorAdapter()
    queue = [{"GlobalJobId": "j", "JobStatus": 1, **ad}]
    adapter.apply({"startd": [], "master": [], "queue": queue})
    return adapter.demand[0].resources.get("Memory")

def pool(*megabytes):
    slot = {"State": "Unclaimed", "LastHeardFrom": 1, "Cpus": 1}
    hosts = {f"h{i}": size for i, size in enumerate(megabytes)}
    slots = [slot | {"Name": host, "Machine": host, "Memory": n} for host, n in hosts.items()]
    adapter = HTCondorAdapter()
    adapter.apply({"startd": slots, "master": [], "queue": []})
    return adapter.graph

def kinds(count, prefix="a", on="n"):
    return node(on, allocatable={f"{prefix}/{i}": 1 for i in range(count)})

def plan_names(count):
    shape = {f"r{i}": 1 for i in range(count)}
    planner = Planner([NodeType("t", shape)])
    return [len(planner.plan(Graph(), [Demand(shape, id="j")]).launch) for _ in range(2)]

def plan(graph, count, types=1, state=None):
    planner = Planner([NodeType(f"t{i}", {"m": 1}) for i in range(types)], state=state)
    found = planner.plan(graph, [Demand({"m": 1}, count)])
    return len(found.launch), *((demand.count, reason) for demand, reason in found.unmet)
"""


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("acquired(ranks='0-4000000000')", "too many ranks"),
        ("acquired(cores='0-4000000000')", "too many vertices"),
        ("acquired(hosts='n[1-1000000000]')", "1000000000 hosts for 4 ranks"),
        ("following(node('n[1-1000000000]'))", "metadata.name"),
        ("following(node('n', allocatable={'cpu': '1e999999999'}))", "'cpu' to over"),
        ("following(node('n', allocatable={'cpu': 10**5000}))", "expected a quantity"),
        ("following(node('n', allocatable={'cpu': '1'.zfill(101)}))", "expected a quantity"),
        ("following(node('n', allocatable={'memory': 2**62}))", "'memory' to over"),
        ("following(kinds(2001))", "over 2000"),
        ("following(kinds(1000), kinds(1001, 'b', on='m'))", "over 2000"),
        ("following(kinds(2000), pod('p', 'absent', {'b/0': 1}))", "over 2000"),
        ("following(kinds(1, 'b', on='m'), graph=following(kinds(2000)).graph)", "over 2000"),
        ("following(circular())", "can't be inside a List"),
        ("following(resized(nested))", "requests.cpu: expected a quantity"),
        ("following(resized(circular))", "expected a quantity"),
        ("following(levels=[str(i) for i in range(17)])", "up to 16"),
        ("following(node('n')).place(job(2**31))", "spec.parallelism: expected a count"),
        ("following(node('n', allocatable={'pods': 2**40})).place(job(2**31 - 1))", "at most"),
        ("following(node('n', allocatable={'pods': 2**40})).place(job(2**22 + 1))", "4194304"),
        (
            "packed = {'domainCount': 10**12, 'podCounts': {'universal': 1}}\n"
            "packed['valuesPerLevel'] = [{'universal': 'a'}] * 2\n"
            "current = {'main': {'levels': [BLOCK, RACK], 'slices': [packed]}}\n"
            "following().place(job(1), current=current)",
            "is repeated",
        ),
        ("pool(2**61, 2**61)", "'Memory' to over"),
        ("Demand({'m': 2**62})", "a number from 0 to 2^62"),
        ("Demand({'m': 1}, 2**62)", "a number from 0 to 2^62"),
        ("NodeType('t', {'m': 1}, group=65537)", "at most 65536"),
        ("plan_names(4100)", "at most 4095 types"),
        ("Planner([], state={'version': 1, 'launches': nested()})", "unknown key"),
        ("Planner([], state={'version': 1, 'usage': circular()})", "state: usage"),
    ],
)
def test_it_is_refused(code, cause):
    message = capped.refusal(PRELUDE + code)
    assert message.startswith("FormatError: ")
    assert cause in message


LAUNCHES = "{str(i): {'type': 't0', 'size': 65536, 'requested': 0} for i in range(10_000)}"
POOLS = "generate('node=4/m=1000000000003{unit:B}')"
OVER = "limit: t0 would pass its limit of 100000"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("str(acquired(up='0-4000000000', shrink='3-4000000000').up)", "0-2"),
        (
            "following(node('n'), pod('p', 'n', {'memory': '1e999999999'})).free('n')['memory']",
            2**34 - (2**63 - 1),
        ),
        ("following(node('n'), pod('p', 'n', {'cpu': '1e-999999999'})).free('n')['cpu']", 7999),
        ("following(node('n')).place(job(2**31 - 1))", None),
        ("memory(RequestMemory='A + 1', A='RequestMemory')", None),
        ("memory(RequestMemory='(' * 199 + '-' * 600 + '1' + ')' * 199)", None),
        ("memory(RequestMemory='9**9**9**9')", None),
        ("memory(RequestMemory='A * A / (A * A) * 512', A='9' * 900)", None),
        ("plan(Graph(), 10**12)", (100_000, (10**12 - 100_000, OVER))),
        (
            "plan(Graph(), 10**12, types=1000)",
            (250_000, (10**12 - 250_000, "limit: a planner has at most 250000 nodes in all")),
        ),
        (f"plan({POOLS}, 4 * 10**12 + 12)", (0,)),
        (f"plan({POOLS}, 4 * 10**12 + 15)", (3,)),
        (f"plan(Graph(), 1, state={{'version': 1, 'launches': {LAUNCHES}}})", (0,)),
    ],
)
def test_it_costs_little(expression, value):
    assert capped.output(f"{PRELUDE}print({expression})", seconds=20) == str(value)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("following(kinds(2000)).free('n')['a/1999']", 1),
        ("following(*(kinds(2000, prefix) for prefix in 'abcdef')).free('n')['f/1999']", 1),
        ("following(kinds(2000), event('DELETED', node('n')), kinds(9, 'b')).free('n')['b/8']", 1),
        ("ray_in_turn('abcdef')", 2000),
        ("following(node('n', allocatable={'memory': 2**62 - 1})).free('n')['memory']", 2**62 - 1),
        ("pool(2**61, 2**61 - 1).count('Memory')", 2**62 - 1),
        ("following(node('n'), levels=[str(i) for i in range(16)]).graph.count('node')", 1),
        ("following(node('n', allocatable={'cpu': '1'.zfill(100)})).free('n')['cpu']", 1000),
        ("[memory(RequestMemory='256'.ljust(n)) for n in (20_000, 20_001)]", [256, None]),
        ("[memory(RequestMemory='(' * n + '1' + ')' * n) for n in (49, 50)]", [1, None]),
        (
            "[memory(RequestMemory='size({' + 'A,' * n + '1})', A='1') for n in (4998, 4999)]",
            [4999, None],
        ),
        ("Demand({'m': 2**62 - 1}, 2**62 - 1).count", 2**62 - 1),
        ("NodeType('t', {'m': 1}, group=65536).group", 65536),
        ("plan_names(2000)", [1, 0]),
    ],
)
def test_the_most_that_is_allowed_works(expression, value):
    assert capped.output(f"{PRELUDE}print({expression})") == str(value)

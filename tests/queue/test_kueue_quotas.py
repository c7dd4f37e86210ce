"""Room, shares and victims are those of Kueue's own tests, which are not ours to ship."""

import json
import math

import pytest

import rgraph
from rgraph import Request
from rgraph.queue import Account, Queue


def key_of(name):
    flavor, resource = name.split(":")
    return f"{resource}:flavor={flavor}"


def request_for(name, amount):
    flavor, resource = name.split(":")
    return Request(f'node/"{resource}"={amount}', constraints=f"flavor={flavor}")


def queue_for(case, **options):
    """A node for each flavor has plenty of everything, so only quota is ever short."""
    tables = [v.get(field, {}) for v in case["tree"] for field in ("nominal", "usage")]
    names = {name for table in tables for name in table}
    graph = rgraph.generate("node/token=1000")
    for flavor in sorted({name.split(":")[0] for name in names}):
        resources = [name.split(":")[1] for name in names if name.startswith(f"{flavor}:")]
        pools = ";".join(f'"{resource}"=1000000{{unit:each}}' for resource in sorted(resources))
        graph.set_property(graph.add("/cluster0", f"node/[{pools}]"), "flavor", flavor)

    def amounts(table):
        return {key_of(name): amount for name, amount in table.items()}

    accounts = [
        Account(
            vertex["name"],
            amounts(dict.fromkeys(names, 0) | vertex.get("nominal", {})),
            borrow_limit=amounts(vertex.get("borrow", {})),
            lend_limit=amounts(vertex.get("lend", {})),
            weight=vertex["weight"],
            parent=vertex["parent"],
        )
        for vertex in case["tree"]
    ]
    return Queue(graph, accounts=accounts, preempt=True, **options)


def run(queue, job, account, amounts, **options):
    """A job may grow past its account's limit, and some of the cases begin so."""
    queue.submit("token", job=job, account=account, **options)
    assert [held.job for held in queue.schedule()] == [job]
    for name, amount in amounts.items():
        assert not amount or queue.graph.grow(job, request_for(name, amount))


def with_usage(case):
    queue = queue_for(case)
    for vertex in case["tree"]:
        if "usage" in vertex:
            run(queue, vertex["name"], vertex["name"], vertex["usage"])
    return queue


def rooms(queue, expected):
    figures = {name: by_key for name, _, by_key in queue._line.accounts()}
    return {
        account: {
            name: max(0, figures[account][tuple(key_of(name).split(":"))][2]) / 10_000
            for name in names
        }
        for account, names in expected.items()
    }


@pytest.fixture
def cases(shared):
    return json.loads((shared / "quotas" / "kueue-quota-cases.json").read_text())


@pytest.mark.parametrize("number", range(8))
def test_room(cases, number):
    case = cases["room"][number]
    assert rooms(queue_for(case), case["room_if_idle"]) == case["room_if_idle"]
    assert rooms(with_usage(case), case["room"]) == case["room"]


@pytest.mark.parametrize("number", range(16))
def test_share(cases, number):
    case = cases["share"][number]
    shares = {name: share for name, share, _ in with_usage(case)._line.accounts()}
    in_thousandths = {
        name: min(math.ceil(float(f"{1000 * share:.12g}")), 2**63 - 1)
        for name, share in shares.items()
    }
    assert in_thousandths == case["share_rounded_up"]


@pytest.mark.parametrize("number", range(35))
def test_victims(cases, number):
    """Kueue sets for each account whom it may end. Here the others are not preemptible."""
    case = cases["fair_preemption"][number]
    queue, new = queue_for(case, fair_rules=case["rules"]), case["incoming"]
    (own,) = [vertex for vertex in case["tree"] if vertex["name"] == new["queue"]]
    for job in sorted(case["running"], key=lambda job: job["name"]):
        rule = own.get("within" if job["queue"] == new["queue"] else "reclaim")
        is_lower = job["priority"] < new["priority"]
        options = {"preemptible": rule == "Any" or (rule == "LowerPriority" and is_lower)}
        run(queue, job["name"], job["queue"], job["amounts"], priority=job["priority"], **options)
    (wanted,) = new["amounts"].items()
    queue.submit(request_for(*wanted), job="new", account=new["queue"], priority=new["priority"])
    assert queue.schedule() == []
    assert sorted(queue.preemptions().get("new", [])) == sorted(case["victims"])

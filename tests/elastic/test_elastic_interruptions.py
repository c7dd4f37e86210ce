"""Ctrl-C at any point of a call leaves a planner as it was, or as the whole call leaves it."""

import pytest
from support.interrupting import is_stopped_by_control_c

import rgraph
from rgraph.elastic import Demand, NodeType, Planner

# Python reports, and drops, a Ctrl-C that comes as a generator is closed.
pytestmark = pytest.mark.filterwarnings("ignore:Exception ignored.*generator")

TYPES = [NodeType("pair", {"core": 4}, group=2), NodeType("gpu", {"gpu": 1})]
DEMAND = [Demand({"core": 4}, 9), Demand({"gpu": 1}, id="j")]


def busy():
    """The next plan has hosts that come up, hosts to retire, a stockout to time, and launches."""
    graph, planner = rgraph.generate("node=2/core=4", hosts="a,b"), Planner(TYPES)
    planner.plan(rgraph.Graph(), [Demand({"core": 4}, 6), Demand({"gpu": 1}, 2)])
    pairs, gpus = (
        [id for id, launch in planner.state["launches"].items() if launch["type"] == type.name]
        for type in TYPES
    )
    for id, host in ((pairs[0], "a"), (pairs[0], "b"), (pairs[1], "c")):
        planner.joined(id, host)
    planner.failed(pairs[1])
    planner.failed(gpus[0], stockout=True)
    graph.now = 5
    return planner, graph, pairs[2]


def test_a_plan_is_recorded_only_if_it_is_returned():
    planner, graph, _ = busy()
    expected, done = planner.plan(graph, DEMAND), planner.state
    assert expected.launch
    assert expected.retire
    planner, graph, _ = busy()
    before, plan, n = planner.state, None, 0

    def call():
        nonlocal plan
        plan = planner.plan(graph, DEMAND)

    while plan is None:
        is_stopped = is_stopped_by_control_c(call, n)
        assert planner.state == (before if plan is None else done), n
        if is_stopped and plan is not None:  # Python dropped it, or it came after the call
            assert plan == expected
            planner, plan = busy()[0], None
        n += 1
    assert plan == expected


REPORTS = {
    "joined": lambda planner, id: planner.joined(id, "d"),
    "failed": lambda planner, id: planner.failed(id, stockout=True),
    "retired": lambda planner, _: planner.retired("a"),
}


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_a_report_is_done_or_not_begun(report):
    planner, _, id = busy()
    before = planner.state
    report(planner, id)
    done, n, is_stopped = planner.state, 0, True
    while is_stopped:
        planner = busy()[0]
        is_stopped = is_stopped_by_control_c(lambda planner=planner: report(planner, id), n)
        assert planner.state in (before, done), n
        if "d" in planner.state["launches"][id].get("hosts", ()):
            planner.retired("d")  # it knows whose host that is
        n += 1


def test_a_plan_stands_though_a_transaction_around_it_is_rolled_back():
    graph, planner = rgraph.Graph(), Planner(TYPES)
    with graph.transaction() as step:
        assert planner.plan(graph, DEMAND).launch
        step.rollback()
    assert not planner.plan(graph, DEMAND).launch

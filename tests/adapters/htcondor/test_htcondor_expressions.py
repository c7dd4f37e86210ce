"""Each value is held to HTCondor's own bindings too, where they are installed."""

import pytest
from support.htcondor_ads import expr, idle, pool

from rgraph.elastic import NodeType, Planner

ATTRIBUTES = {"Base": 3, "Kind": "Big", "Sizes": [1, 2.5]}
VALUES = {
    "3": ["7 / 2", "-7 / -2", "7 % 4", "MY.base", "Missing ?: 3", "1 + Missing ?: 2", "6 >> 1"],
    "-3": ["-7 / 2", "-7 % 4", "-Base", "int(-3.9)", "floor(-2.1)", "~2"],
    "2": ["Base ? 2 : 4", "true + 1", "round(2.5)", "ceiling(1.1)", 'int("2")', "size(Sizes)"],
    "8": ["pow(2, Base)", "quantize(5, 4)", "quantize(5, {2, 8})", "sum({5, Missing, 3})"],
    "128": ["quantize(1, {128})", "max({128, int(Missing * 1.5)})", "[a = 128].a"],
    "3.0": ["max({Base, 2.5})", "real(Base)", "avg({2, 4})", "0.3e1", "Sizes[1] + .5"],
    '"big3"': ["strcat(toLower(Kind), Base)", 'substr("a big3", -4)', 'split("a, big3")[1]'],
    "true": [
        *('Kind == "BIG"', 'Kind =!= "BIG"', "1 isnt 1.0", "Missing || 1", "!isUndefined(Kind)"),
        *("isString(Kind)", 'member("big", {1, Kind})', 'stringListIMember("big", "a,Big")'),
        *('regexp("^b.g$", Kind, "i")', 'versionGE("25.12.0", "25.9.1")', "time() > 5"),
        *("isError(1 / 0)", "1 < 2 == true", '"a\\"b" != "a"', "CurrentTime > 5"),
        "countMatches(Size > Base, {[Size = 4], [Size = 2]}) == 1",
    ],
    "false": ["Missing && false", "false && error", 'stringListMember("big", "a,Big")'],
    "undefined": [
        *("Missing + 1", "!Missing", "true && Missing", "int(Missing)", "real(Missing)"),
        *("ifThenElse(Missing, 1, 2)", "max({Missing})", "strcat(Missing)", "Missing == 1"),
    ],
    "error": [
        *("Kind + 1", "Kind == 1", "error || true", "Missing && error", "Sizes[2]", "1 % 0"),
        *("floor(Missing)", "ceiling(Missing)", "round(Missing)", "quantize(Missing, 2)"),
        *("max({1, Kind})", "int(Kind)", "pow(Missing, 2)", "max({1, error})"),
    ],
}
CASES = [f"({text}) =?= {value}" for value, texts in VALUES.items() for text in texts]


def reasons(**attributes):
    adapter = pool([], [idle(**attributes)])
    plan = Planner([NodeType("vm", {"Cpus": 8, "Memory": 1000})]).plan(
        adapter.graph, adapter.demand
    )
    return [reason for _, reason in plan.unmet]


@pytest.mark.parametrize("case", CASES)
def test_the_value_of_an_expression(case):
    adapter = pool([], [idle(cpus=expr(f"{case} ? 5 : 6"), **ATTRIBUTES)])
    assert adapter.demand[0].resources["Cpus"] == 5


def test_htcondor_gives_the_same_values(monkeypatch):
    monkeypatch.setenv("CONDOR_CONFIG", "ONLY_ENV")
    pytest.importorskip("htcondor2")  # which adds its own functions to the language
    classad = pytest.importorskip("classad2")
    ad = classad.ClassAd(ATTRIBUTES)
    assert [case for case in CASES if classad.ExprTree(case).eval(ad) is not True] == []


ODD = ["TARGET.Cpus", "Missing + 1", "RequestCpus", "1 / 0", "9 ** 99", "-1", "(" * 400, "1e999"]
ODD += ["exit(1)", '"2"', "1 +" * 9000 + "1", f'regexp("(a+)+b", "{"a" * 99}") ? 1 : 2', "1 << 99"]


@pytest.mark.parametrize("odd", [*map(expr, ODD), "2GB", -1, True, [1], 2**70], ids=range(18))
def test_a_request_that_gives_no_amount_is_unmet(odd):
    (reason,) = reasons(cpus=odd)
    assert "its RequestCpus can't be worked out" in reason


def test_an_undefined_request_for_what_a_job_can_do_without_is_none():
    assert reasons(RequestGPUs=expr("Missing")) == []


@pytest.mark.parametrize(
    ("within", "beyond", "cause"),
    [
        (f"{2**63 - 2} + 1", f"{2**63 - 1} + 1", "over 64 bits"),
        ("strcat(Long, Long)", 'strcat(Long, Long, "a")', "over 20000 characters"),
        ('regexp("a", Long)', 'regexp("a*b", Long)', "too intricate"),
        ('regexp("(a)b*", "a")', 'regexp("(a)*b", "a")', "too intricate"),
    ],
)
def test_the_limits_of_values(within, beyond, cause):
    found = [
        reasons(cpus=expr(f"isError({text}) ? 9 : 1"), Long="a" * 10_000)
        for text in (within, beyond)
    ]
    assert found[0] == []
    assert cause in found[1][0]


@pytest.mark.parametrize(("levels", "is_unmet"), [(18, False), (20, True)])
def test_labels_stand_for_attributes_only_so_deep(levels, is_unmet):
    assert bool(reasons(Requirements=expr("!" * levels + "isUndefined(Site)"))) == is_unmet


@pytest.mark.parametrize(("count", "cause"), [(64, "no type"), (65, "over 64 kinds")])
def test_the_most_custom_resources_of_a_job(count, cause):
    requests = {f"RequestR{n}": 1 for n in range(count)}
    assert cause in reasons(**requests)[0]


@pytest.mark.parametrize(
    ("requirements", "is_met"),
    [
        *(('site == "EAST"', True), ('Site != "EAST"', False), ('SITE != "west"', True)),
        *(('site =?= "East"', True), ('Site =?= "east"', False), ('site =!= "east"', True)),
        *(("rack > 2", True), ("RACK != 3", False), ("isUndefined(rack)", False)),
        *(("hasdata", True), ("!hasdata", False), ('OpSys == "LINUX"', True)),
    ],
)
def test_a_label_has_case_only_where_an_attribute_has(requirements, is_met):
    labels = {"Site": "East", "Rack": "3", "HasData": "TRUE", "opsys": "Linux"}
    adapter = pool([], [idle(Requirements=expr(requirements))])
    planner = Planner([NodeType("vm", {"Cpus": 8, "Memory": 1000}, labels=labels)])
    assert bool(planner.plan(adapter.graph, adapter.demand).launch) == is_met


def test_a_request_for_no_cpus_or_memory_is_for_the_least_that_a_slot_has():
    assert pool([], [idle(cpus=0, memory=0)]).demand[0].resources == {"Cpus": 1, "Memory": 1}

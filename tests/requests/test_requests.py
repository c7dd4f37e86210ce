import copy
import json
import math
import pickle
import subprocess
import sys

import numpy
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rgraph import FormatError, Hostlist, IdSet, Request
from rgraph._terms import Term

SSD = {"properties": ["ssd"]}


def jobspec(resource=(), system=(), **keys):
    """Two nodes with a slot of four cores each. `resource` changes the node."""
    slot = {"type": "slot", "count": 1, "label": "task", "with": [{"type": "core", "count": 4}]}
    return {
        "version": 1,
        "resources": [{"type": "node", "count": 2, "with": [slot], **dict(resource)}],
        "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"cwd": "/", "shell": {"options": {}}, **dict(system)}},
        **keys,
    }


def test_a_jobspec_gives_terms_a_duration_and_constraints():
    request = Request(jobspec({"exclusive": True}, {"duration": 90, "constraints": SSD}))
    shape = "node=2{x}/slot{task}/core=4"
    assert request == Request(shape, duration=90, constraints=SSD)
    assert request.duration == 90
    assert repr(request) == f"Request({shape!r}, duration=90.0, constraints={SSD})"


def test_a_jobspec_with_no_slot_is_taken_as_written():
    (node,) = Request(jobspec(resources=[{"type": "node", "count": 1}]))._variants[0]
    assert node == Term("node", (1, 1, 1, None))


@pytest.mark.parametrize(
    ("count", "text"),
    [
        (numpy.int64(3), "3"),
        ("2-8:2", "2-8:2"),
        ({"min": 2}, "2+"),
        ({"min": 2, "max": 8}, "2-8"),
        ({"min": 2, "max": 99, "operator": "*", "operand": 3}, "2-54:3:*"),
        ({"min": 2, "operator": "*", "operand": 2}, "2+:2:*"),
    ],
)
def test_jobspec_counts(count, text):
    assert Request(jobspec({"count": count})) == Request(f"node={text}/slot{{task}}/core=4")


@pytest.mark.parametrize("type", ["gpu", "memory"])
def test_a_resource_with_a_count_of_0_is_left_out(type):
    spec = jobspec()
    spec["resources"][0]["with"][0]["with"].append({"type": type, "count": 0})
    assert Request(spec) == Request(jobspec())


def test_a_command_may_be_text_in_version_1():
    tasks = [{"command": "app", "slot": "task", "count": {"total": 1}}]
    assert Request(jobspec(tasks=tasks)) == Request(jobspec())


def test_arguments_replace_the_duration_and_add_to_the_constraints():
    spec = jobspec(system={"duration": 90, "constraints": SSD})
    both = {"properties": ["ssd", "ib"]}
    for source in (spec, Request(spec)):
        assert Request(source) == Request(spec)
        assert Request(source, duration=5).duration == 5
        assert Request(source, duration=0).duration is None
        assert Request(source, duration=math.inf).duration is None
        assert Request(source, constraints={"properties": ["ib"]}) == Request(
            jobspec(), duration=90, constraints=both
        )


def test_a_request_is_a_value():
    spec = jobspec({"count": "1,4"}, {"constraints": {"hostlist": ["n[0-3]"], "ranks": ["1"]}})
    request = Request(spec, duration=60)
    spec["resources"].clear()
    assert len({request, pickle.loads(pickle.dumps(request)), copy.deepcopy(request)}) == 1
    assert str(request) == "node=1,4/slot/core=4"
    assert request not in (Request(request, duration=61), Request(request, constraints=SSD), None)
    for name in ("duration", "anything"):
        with pytest.raises(AttributeError):
            setattr(request, name, 1)


def holding_itself(make):
    items = []
    items.append(make(items))
    return items


def doubling(make, leaf):
    for _ in range(40):
        leaf = make([leaf, leaf])
    return leaf


def rack_of(children):
    return {"type": "rack", "count": 1, "with": children}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (None, "request: expected a shape"),
        (b"node", "request: expected a shape"),
        ({}, "jobspec: the key 'version' is missing"),
        (jobspec(constraints=SSD), "jobspec: unknown key 'constraints'"),
        (jobspec(version=10_000), "version: expected 1 to 9999"),
        (jobspec(resources=[]), "resources: expected at least one resource"),
        (jobspec(resources=["node"]), "resources[0]: expected a mapping, not 'node'"),
        (jobspec({"with": [{"type": "gpu"}]}), "resources[0].with[0]: the key 'count' is missing"),
        (jobspec({"exlusive": True}), "resources[0]: unknown key 'exlusive'"),
        (jobspec({"exclusive": None}), "resources[0].exclusive: expected true or false"),
        (jobspec({"type": 3}), "resources[0].type: expected text, not 3"),
        (jobspec({"type": "slot"}), "resources[0].label: a slot needs one"),
        (jobspec({"type": "xor_slot"}), "a slot needs one"),
        (jobspec({"id": "3"}), "resources[0].id: not supported"),
        (jobspec({"count": True}), "count: expected a positive integer, not True"),
        (jobspec({"count": 2.0}), "count: expected a positive integer, not 2.0"),
        (jobspec({"count": 10**5000}), "count: expected at most"),
        (jobspec({"count": {"min": 1, "max": 0}}), "count.max: expected a positive integer"),
        (jobspec({"count": {"min": 1, "max": 4, "operand": 2}}), "'operator' is missing"),
        (jobspec(tasks=[{"command": 3, "slot": "task", "count": {}}]), "tasks[0].command"),
        (jobspec({"with": [{"type": "core", "count": 0}]}), "expected a positive integer, not 0"),
        (jobspec({"with": [{"type": "gpu", "count": 0}]}), "with: every count is 0"),
        (jobspec({"with": [{"type": "gpu", "count": False}]}), "positive integer, not False"),
        (jobspec({"with": [{"type": "gpu", "count": 0, "unit": 1}]}), "unit: expected text"),
        (jobspec(attributes={"duration": 1}), "attributes: unknown key 'duration'"),
        (jobspec(system={"duration": "1h"}), "attributes.system.duration: expected a number"),
        (jobspec(system={"constraints": []}), "system.constraints: expected a mapping"),
        (jobspec(resources=holding_itself(rack_of)), "resources: nested over 64 deep"),
        (jobspec(resources=[doubling(rack_of, {"type": "a", "count": 1})]), "over 100000 items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_jobspecs(spec, message):
    with pytest.raises(FormatError) as caught:
        Request(spec)
    assert message in str(caught.value)


@pytest.mark.parametrize("duration", [-1, math.nan, True, "60", [], 10**400], ids=type)
def test_bad_durations(duration):
    with pytest.raises(FormatError, match="duration: expected a number of seconds"):
        Request("node", duration=duration)


@pytest.mark.parametrize(
    ("constraints", "compiled"),
    [
        ({}, None),
        ({"and": []}, None),
        ({"or": []}, None),
        ({"properties": []}, None),
        ({"not": []}, ("or", ())),
        ({"hostlist": []}, ("or", ())),
        ({"properties": ["^gpu=a(1)"]}, ("not", ("property", "gpu=a(1)"))),
        ({"hostlist": [Hostlist("n[0-999999999]")]}, ("hosts", Hostlist("n[0-999999999]"))),
        ({"ranks": [0, "2-3"]}, ("or", (("ranks", IdSet(0)), ("ranks", IdSet("2-3"))))),
        ({"ranks": [IdSet(0)], **SSD}, ("and", (("ranks", IdSet(0)), ("property", "ssd")))),
    ],
)
def test_constraints(constraints, compiled):
    assert Request("node", constraints=constraints)._constraint == compiled


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["ssd"], "constraints: expected a mapping or text, not ['ssd']"),
        ({"xor": []}, "constraints: unknown key 'xor'"),
        ({"properties": "ssd"}, "constraints.properties: expected a list"),
        ({"properties": ["a|b"]}, "properties[0]: property 'a|b': a name can't contain '|'"),
        ({"properties": ["a=\ud800"]}, "properties[0]: expected text"),
        ({"properties": ["^"]}, "properties[0]: a property's name can't be empty"),
        ({"or": [SSD, {"ranks": ["3-1"]}]}, "constraints.or[1].ranks[0]: idset '3-1'"),
        ({"ranks": [None]}, "ranks[0]: expected an idset, not None"),
        ({"hostlist": ["n[1"]}, "hostlist[0]: host list 'n[1'"),
        ({"hostlist": [3]}, "hostlist[0]: expected a host list, not 3"),
        ({"not": holding_itself(lambda items: {"not": items})}, "nested over 64 deep"),
        (doubling(lambda items: {"or": items}, SSD), "over 100000 items"),
    ],
)
def test_bad_constraints(constraints, message):
    with pytest.raises(FormatError) as caught:
        Request("node", constraints=constraints)
    assert message in str(caught.value)


logic = st.recursive(
    st.fixed_dictionaries({"properties": st.lists(st.sampled_from(["a", "^a", "b", "^b"]))}),
    lambda inner: st.dictionaries(st.sampled_from(["and", "or", "not"]), st.lists(inner)),
    max_leaves=8,
)


def meets_written(constraints, properties):
    def clause(operator, values):
        if operator == "properties":
            return all((value[-1] in properties) != (value[0] == "^") for value in values)
        results = [meets_written(value, properties) for value in values]
        return {"and": all(results), "or": any(results or [True]), "not": not all(results)}[
            operator
        ]

    return all(clause(*item) for item in constraints.items())


def meets_compiled(constraint, properties):
    operator, operand = constraint or ("and", ())
    if operator == "property":
        return operand in properties
    if operator == "not":
        return not meets_compiled(operand, properties)
    return {"and": all, "or": any}[operator](meets_compiled(part, properties) for part in operand)


@given(logic)
def test_compiling_and_printing_keep_a_constraint_s_meaning(constraints):
    request = Request("node", constraints=constraints)
    assert eval(repr(request)) == request
    for have in ("", "a", "b", "ab"):
        assert meets_compiled(request._constraint, have) == meets_written(constraints, have)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_loading(tmp_path, dump):
    path = tmp_path / "job"
    spec = jobspec(system={"duration": 60, "constraints": SSD})
    path.write_text(dump(spec))
    with path.open() as file:
        assert Request.load(path) == Request.load(file) == Request(spec)
    path.write_text(dump(jobspec({"count": 0})))
    with pytest.raises(FormatError) as caught:
        Request.load(path)
    assert str(caught.value) == f"{path}: resources[0].count: expected a positive integer, not 0"


def test_a_shape_needs_no_heavy_import():
    heavy = {"numpy", "msgspec", "json", "yaml", "dataclasses", "logging", "fractions"}
    code = "import sys, rgraph; rgraph.Request('node=2/gpu'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert heavy.isdisjoint(loaded)


def refusal(path):
    try:
        Request.load(path)
    except FormatError as error:
        return str(error)
    return None


def test_reference_jobspecs_are_accepted_only_if_valid(shared):
    corpus = shared / "conformance" / "corpus"
    entries = json.loads((corpus / "jobspec-validity.json").read_text())
    expected = {entry["file"]: entry["valid"] for entry in entries if entry["kind"] == "jobspec"}
    # RFC 14 and flux-core allow an operator with no maximum, which Fluxion refuses.
    expected["data/resource/jobspecs/validation/invalid/resource_count_missing_max.yaml"] = True
    assert set(expected.values()) == {True, False}
    assert {file: refusal(corpus / file) is None for file in expected} == expected


def test_fluxion_s_own_jobspecs_load(shared):
    folder = shared / "conformance" / "corpus" / "data" / "resource" / "jobspecs"
    paths = [path for path in folder.rglob("*.yaml") if "validation" not in path.parts]
    assert paths
    for path in paths:
        message = refusal(path)
        assert message is None

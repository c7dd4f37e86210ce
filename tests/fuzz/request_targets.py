"""Requests, in each of the ways that they are written."""

import io
import json
import pickle
from inspect import signature

from support.querying import jobspec_of, slot

from fuzz import Refused, attempt, target, text_of
from fuzz.edits import edit_json
from fuzz.graph_targets import as_json
from fuzz.samples import busy_graph, sample, try_request
from rgraph import Gang, Group, Request
from rgraph._requests.constraint_text import constraint_text
from rgraph._requests.constraints import constraint_data, constraint_from_data

GRAPH = busy_graph()
CORE = {"type": "core", "count": {"min": 1, "max": 8, "operator": "*", "operand": 2}}
NODE = {"type": "node", "count": "1-2", "exclusive": False, "label": "n", "with": [slot(CORE)]}
EITHER = [slot({"type": type, "count": 1}) | {"type": "xor_slot"} for type in ("gpu", "core")]
HALVES = {"member": "gpu=0.5", "count": "2-8:2", "max_per": {"node": 2}, "spill": True}
SHARE = {"type": "gpu", "count": 2, "fraction": 0.5, "requires": {"or": ["vram>=40", {}]}}
CONSTRAINT = {
    "or": [{"properties": ["big=yes", "^slow"]}, {"not": [{"hostlist": ["node[2-3]"]}]}],
    "and": [{"ranks": ["0-2", 3]}],
}


def use(request):
    assert pickle.loads(pickle.dumps(request)) == request
    repr(request)
    graph = GRAPH.copy()
    try_request(graph, request)
    return graph


@target(
    "node=2/[core=2;gpu]",
    'rack{-x}/slot=2{task,+x}/memory=2{unit:"GB",label:m}',
    "node=1-3:2/[xor_slot/gpu;xor_slot/core=[1,3]]",
    'node{requires:big=yes}/[gpu=0.25;core=2{fraction:.5,requires:"rank:0,1 or not speed<2"}]',
    words=[
        *("node", "socket", "core", "gpu", "slot", "xor_slot"),
        *("exclusive:true", "fraction:", "requires:", "0.5", "e-1", *'[]{};/=:,+"'),
    ],
)
def shape(data):
    request = attempt(Request, text_of(data))
    assert eval(repr(request)) == request
    assert str(Request(str(request))) == str(request)
    use(request)
    use(attempt(Request, request, flexible=True))


@target("4", "2-8", "2+", "2-16:2:*", "2+:2:^", "[1,4,9-11]", words="-+:*^,[]")
def count(data):
    request = attempt(Request, jobspec_of(slot({"type": "core", "count": text_of(data)})))
    assert str(Request(str(request))) == str(request)
    use(request)


@target(
    json.dumps(jobspec_of(NODE, duration=5)),
    json.dumps(jobspec_of(*EITHER)),
    json.dumps(jobspec_of(slot(SHARE))),
    edit=edit_json,
)
def jobspec(data):
    request = attempt(Request.load, io.BytesIO(data))
    use(request)
    assert request == attempt(Request, as_json(data))


@target(
    sample("formats/job.yaml"),
    words=[
        "&a ",
        "*a",
        "<<: ",
        "!!int ",
        "!!map ",
        "! ",
        "? ",
        "---\n",
        "0x1",
        ".inf",
        "%YAML 1.1\n",
    ],
)
def yaml_jobspec(data):
    use(attempt(Request.load, io.BytesIO(data)))


@target(json.dumps(CONSTRAINT), '{"not": []}', edit=edit_json)
def constraint(data):
    use(attempt(Request, "node/core", constraints=as_json(data)))


@target(
    "big=yes and not (host:node[2-3] || rank:0,2) -slow,^old",
    """vram >= 4.5e1 | model!="A100 80GB" & properties:partition:gpu 'a b'==1 is:true""",
    words=[" and ", " or ", "not ", "host:", "rank:", "properties:", "is:", *"()&|-^,<>=!:'\""],
)
def constraint_as_text(data):
    request = attempt(Request, "node/core", constraints=text_of(data))
    if (compiled := request._constraint) is not None:
        assert constraint_from_data(constraint_data(compiled), "data") == compiled
        assert constraint_from_data(constraint_text(compiled), "text") == compiled
    use(request)


@target(
    json.dumps({"member": "gpu", "count": 4, "within": "rack", "slices": {"node": 2}}),
    json.dumps({"member": "node", "count": 1, "leader": "core", "prefer": "rack", "duration": 5}),
    json.dumps({"member": jobspec_of(slot(CORE | {"count": 1})), "count": 2, "constraints": {}}),
    json.dumps(HALVES),
    edit=edit_json,
)
def gang(data):
    use_and_save(gang_of(as_json(data)))


@target(
    json.dumps({"parts": {"head": "core=2", "workers": HALVES}, "within": "rack", "duration": 5}),
    json.dumps({"parts": {"a": "[xor_slot{x}/gpu{requires:big};xor_slot{y}/core]", "b": "node"}}),
    edit=edit_json,
)
def group(data):
    options = as_json(data)
    if not (isinstance(options, dict) and isinstance(options.get("parts"), dict)):
        raise Refused
    parts = {
        name: gang_of(part) if isinstance(part, dict) and "member" in part else part
        for name, part in options["parts"].items()
    }
    within, duration = options.get("within"), options.get("duration")
    use_and_save(attempt(Group, parts, within=within, duration=duration))


def gang_of(options):
    if not isinstance(options, dict):
        raise Refused
    return attempt(Gang, **{name: options.get(name) for name in signature(Gang).parameters})


def use_and_save(request):
    graph = use(request)
    assert pickle.dumps(pickle.loads(pickle.dumps(graph))) == pickle.dumps(graph)

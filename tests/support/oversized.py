"""Small inputs that stand for too much, for the snippets of test_limits.py."""

import io
import json

import rgraph
from rgraph._documents import Document, parse_json, parse_yaml
from support.documents import jgf_document, r_document, recipe
from support.querying import jobspec_of, slot

RANKS = "0-4000000000"
HOSTS = "n[1-1000000000]"
DIGITS = "9" * 5000
DEEP = 100_000
CORE = {"type": "core", "count": 1}
LEAF = {"type": "a", "ids": "0"}
JOB = {"id": 1, "state": "running", "start": 0}

graph = rgraph.generate("node=2/core=2")
graph.allocate("core", job=1)
r, jgf, grug, jobspec = r_document, jgf_document, recipe, jobspec_of


def load_text(text):
    return rgraph.load(io.StringIO(text))


def request_from(text):
    return rgraph.Request.load(io.StringIO(text))


def json_data(text):
    return parse_json(Document("json", text.encode()))


def yaml_data(text):
    return parse_yaml(Document("yaml", text.encode()))


def machine(inside="", cpuset="1"):
    return f'<topology><object type="Machine" cpuset="{cpuset}">{inside}</object></topology>'


def constrained(constraints):
    return rgraph.Request("node", constraints=constraints)


def counted(count):
    return rgraph.Request(jobspec_of(slot({"type": "core", "count": count})))


def nested(wrap, depth, value):
    for _ in range(depth):
        value = wrap(value)
    return value


def circular(mapping, key):
    mapping[key] = [mapping]
    return mapping


def shared_lists():
    """What a YAML loader makes of 40 levels of aliases: 2^40 items."""
    return nested(lambda inner: [inner, inner], 40, "x")


def snapshot(*groups, **fields):
    """The last group is the root."""
    document = json.loads(rgraph.Graph().__getstate__())
    return document | {"groups": groups, "roots": [len(groups) - 1]} | fields


def held_at(path):
    return {"type": "core", "rank": 0, "exclusive": True, "paths": {"containment": path}}


def chain(length):
    return [f"{i} {i + 1}" for i in range(length - 1)]


def graphml(nodes, edges, default="x"):
    key = f'<key id="type"><default>{default}</default></key>'
    body = [f'<node id="{i}"/>' for i in range(nodes)]
    body += ['<edge source="{}" target="{}"/>'.format(*edge.split()) for edge in edges]
    return f"<graphml>{key}<graph>{''.join(body)}</graph></graphml>"


def network(edges):
    import networkx

    result = networkx.DiGraph([edge.split() for edge in edges])
    networkx.set_node_attributes(result, "x", "type")
    return result


def aliases():
    return "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


def entities():
    declared = "".join(f'<!ENTITY e{i + 1} "&e{i};&e{i};">' for i in range(40))
    return f'<!DOCTYPE topology [<!ENTITY e0 "x">{declared}]><topology>&e40;</topology>'


def oversized_once_busy(nodes):
    """A jobspec's resources: some whole nodes, or else ranges nested too deep to search."""

    def around(inner, type="slot", count=1):
        return {"type": type, "count": count, "label": "task", "with": [inner]}

    whole = {"type": "node", "count": nodes, "with": [CORE]}
    ranges = nested(lambda inner: around(inner, count={"min": 1, "max": 2}), 24, CORE)
    return [around(whole, "xor_slot"), around(ranges, "xor_slot")]

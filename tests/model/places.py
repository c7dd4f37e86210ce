"""What a `where` selects."""

import re

from model.tree import Vertex
from rgraph import Hostlist, IdSet, UnknownResourceError


def select(top, where):
    """The vertices that `where` names, each once and in graph order."""
    named = set(_named(set(top.below()), where))
    return [vertex for vertex in top.below() if vertex in named]


def at_or_under(top, where):
    if where is None:
        return top.below()
    named = set(select(top, where))
    return [vertex for vertex in top.below() if named.intersection(vertex.lineage())]


def _named(vertices, where):
    match where:
        case Vertex():
            return _some(vertices & {where})
        case int():
            return _some(vertex for vertex in vertices if vertex.own_rank == where)
        case list() | range() | IdSet():
            return [vertex for item in where for vertex in _named(vertices, item)]
        case Hostlist():
            return [vertex for host in where for vertex in _with_host(vertices, host)]
        case "all":
            return [vertex for vertex in vertices if vertex.own_rank is not None]
        case str() if where.startswith("/"):
            pattern = "[^/]*".join(map(re.escape, where.split("*")))
            return _some(vertex for vertex in vertices if re.fullmatch(pattern, vertex.path))
        case str() if where[0].isdigit():
            return _named(vertices, IdSet(where))
    return _named(vertices, Hostlist(where))


def _with_host(vertices, host):
    return _some(vertex for vertex in vertices if vertex.is_node and vertex.name == host)


def _some(vertices):
    if found := list(vertices):
        return found
    raise UnknownResourceError

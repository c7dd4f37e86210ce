"""Helpers for the tests of adapters that take whole reports."""

import copy

import pytest

import rgraph


def picture(adapter):
    """All that an adapter shows, apart from ranks and ids, which depend on the order of arrival."""
    graph = adapter.graph
    graph.check()
    nodes = {
        node.name: (
            node.why_down,
            {pool.type: (pool.size, pool.unit) for pool in node.children},
            {
                v.type: graph.count(v.type, "free", under=node)
                for v in graph.find(node)
                if v != node
            },
            sorted(map(str, graph.jobs_on(node))),
        )
        for node in graph.find(type="node")
    }
    return nodes, sorted(map(str, graph.jobs)), adapter.demand


def reloaded(graph, folder):
    graph.save(folder / "snapshot")
    return rgraph.load(folder / "snapshot")


def changed(message, path, value):
    """A copy with another value at a path of keys. `...` deletes it."""
    parent = message = copy.deepcopy(message)
    for key in path[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return message


def paths(value):
    """Of everything inside a message."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (key,)
            yield from ((key, *rest) for rest in paths(value[key]))


def refusal(adapter, message):
    """The error's text, given that it changed nothing."""
    graph, before = adapter.graph.copy(), picture(adapter)
    with pytest.raises(rgraph.FormatError) as caught:
        adapter.apply(message, now=graph.now + 1)
    assert (picture(adapter), adapter.graph.now) == (before, graph.now)
    assert rgraph.diff(graph, adapter.graph) == []
    return str(caught.value)


def try_odd_values(make_adapter, message):
    """Put each in every place. It must be applied soundly, or refused with nothing changed."""
    odd = [
        ...,
        None,
        True,
        -1,
        0.5,
        2**61,
        10**400,
        float("nan"),
        "",
        "a/\0",
        "\ud800",
        [[]],
        {1: 1},
    ]
    for path in paths(message):
        for value in odd:
            adapter = make_adapter()
            before = picture(adapter)
            try:
                adapter.apply(changed(message, path, value))
            except rgraph.FormatError as error:
                complaint = str(error)
            else:
                picture(adapter)
                continue
            assert complaint.isprintable()
            assert picture(adapter) == before

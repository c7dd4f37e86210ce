"""The tightest domain wins, however its room has to be counted."""

import pickle

import pytest
from support.checked import generate

from rgraph import Gang


@pytest.mark.parametrize(
    ("cluster", "member", "within", "ranks"),
    [
        ("[node/socket=2/core=8;node/socket=2/core=4]", "node/socket/core=2", "node", "1"),
        ("[node/socket=2/core=8;node/socket/core=4]", "node/socket/core=2", "node", "1"),
        ("[node/socket=2/core=8;node/socket/core=8;node/core]", "core", "node", "1"),
        ("[node/socket/core=8;node/core=6]", "core", "node", "1"),
        ("[node/core=8;node/socket/core=12]", "core", "node", "0"),
        ("[rack/node=12/core;rack/node=8/core]", "node=2", "rack", "12-15"),
    ],
)
def test_room_beyond_what_the_gang_needs_counts(cluster, member, within, ranks):
    assert str(generate(cluster).match(Gang(member, 2, within=within)).ranks) == ranks


@pytest.mark.parametrize("member", ["core", "slot/core=2"])
@pytest.mark.parametrize(("first", "second", "rank"), [(8, 6, "1"), (8, 10, "0")])
def test_what_was_removed_has_no_say(member, first, second, rank):
    graph = generate(f"[node/[core={first};socket/core];node/core={second}]")
    graph.remove(graph.find(type="socket"))
    for each in graph, pickle.loads(pickle.dumps(graph)):
        assert str(each.match(Gang(member, 1, within="node")).ranks) == rank

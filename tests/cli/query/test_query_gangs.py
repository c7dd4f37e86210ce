"""Fractions, gangs and groups in `rgraph query`."""

import pytest
from support.querying import query, results, write

import rgraph
from rgraph._cli.query.hints import completions

CLUSTER = "rack=2/node=2/[core=4;gpu/vram=80{unit:GB}]"
FLAGS = ("-L", "graph", "-P", "lonode")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = rgraph.generate(CLUSTER)
    graph.set_property("/cluster0/rack1/node3/gpu0", "vram", "80")
    graph.save("graph")


def said(commands, *starts):
    return [line for line in results(commands, *FLAGS) if line.startswith(starts)]


def test_fractions_and_requirements_are_matched_and_counted():
    commands = """
        match allocate gpu=0.25{requires:"vram>=40 and not old"}
        multi-match allocate gpu=0.5{requires:"vram>40 or h100"} gpu/vram=10
        stat"""
    assert said(commands, "gpu", "node", "In Use") == [
        *("gpu0[0.25:x]", "node3[1:s]", "gpu0[0.5:x]", "node3[1:s]", "gpu0[1:s]", "node0[1:s]"),
        "In Use: 0.875 gpu, on 2 of 4",
    ]
    assert said("match allocate gpu\nstat", "In Use") == []


@pytest.mark.parametrize(("format", "write_as"), [("jgf", "to_jgf"), ("rv1exec", "to_r")])
def test_a_fraction_is_updated_and_partly_cancelled(format, write_as):
    graph = rgraph.generate(CLUSTER)
    write("both", getattr(graph.match("node=2/gpu=0.25"), write_as)())
    write("one", getattr(graph.match("node/gpu=0.25"), write_as)())
    commands = f"""
        update allocate {format} both 1 0 60
        update allocate {format} one 2 0 60
        stat
        partial-cancel 1 {format} one
        stat"""
    assert said(commands, "In Use") == [
        "In Use: 0.75 gpu, on 2 of 4",
        "In Use: 0.5 gpu, on 2 of 4",
    ]


def test_a_gang_is_placed_shrunk_repaired_and_grown():
    commands = """
        gang @w 1-2 core max_per=node:1 constraints="not rank:0" duration=60
        match allocate @w
        info 1
        cancel-members 1 0
        set-status node2 down
        repair 1 health
        info 1
        repair 1
        grow 1 1
        info 1
        grow 1 1"""
    assert said(commands, "member", "No matching") == [
        *("member 0: rank 1", "member 1: rank 2"),
        *("member 0: nothing", "member 1: rank 2"),
        *("member 0: nothing", "member 1: rank 1", "member 2: rank 3"),
        "No matching resources found",
    ]


def test_a_group_is_placed_and_explained():
    commands = """
        gang @w 2+ [core;gpu=0.75]
        group @train head=core=2 workers=@w within=rack
        match allocate @train
        info 1
        group @big a=node=2 b=node within=rack
        explain @big"""
    *parts, why = said(commands, "part", "impossible")
    assert parts == [
        "part head: rank 0",
        "part workers: ranks 0-1",
        "part workers, member 0: rank 0",
        "part workers, member 1: rank 1",
    ]
    assert why.startswith("impossible")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("match allocate gpu=1.5", "must be whole"),
        ('match allocate gpu{requires:"a and"}', "requires"),
        ("gang w 2 core", "@workers"),
        ("gang @w 0 core", "count"),
        ("gang @w 2 core max-per=node:1", "max_per"),
        ("gang @w 2 core max_per=node", "node:1,rack:4"),
        ("gang @w 2 core within=rack within=node", "twice"),
        ("group @g core", "KEY=VALUE"),
        ("group @g a=@none", "@none"),
        ("grow 7 1", "no job"),
        ("repair 7", "no job"),
        ("cancel-members 7 x", "x"),
    ],
)
def test_a_bad_line_gets_one_error(line, complaint):
    _, out, [error] = query(line, *FLAGS)
    assert out == []
    assert error.startswith("ERROR")
    assert complaint in error


def test_names_and_options_are_completed():
    graph = rgraph.load("graph")
    for line, wanted in ("explain @w", "@workers "), ("gang @w 2 core max", "max_per="):
        assert [offer.text for offer in completions(graph, line, ["@workers"])[1]] == [wanted]

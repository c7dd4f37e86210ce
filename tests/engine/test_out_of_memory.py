"""Each allocation of each call fails in turn. The graph must be right, or say that it isn't."""

import pickle
import sys

import pytest
from support.busy import CALLS, CHANGES, busy_graph, is_broken, plain

testcapi = pytest.importorskip("_testcapi", reason="this Python can't make an allocation fail")

# These are mostly Python code or numpy's, and neither survives every failure.
ELSEWHERE = {
    "attach",
    "diff",
    "find matching",
    "match by scores",
    "pickle",
    "show",
    "text",
    "to_jgf",
    "to_r",
    "its JGF",
    "its R",
    "its pickle",
}
# CPython 3.12 and 3.13 corrupt their own heap when there is no memory for a lambda or a generator.
if sys.version_info >= (3, 12):
    ELSEWHERE |= {"add", "add under a leaf", "claim"}
IN_THE_ENGINE = [name for name in CALLS if name not in ELSEWHERE]


def runs_out(call, n):
    testcapi.set_nomemory(n, n + 1)
    try:
        call()
    except MemoryError:
        return True
    finally:
        testcapi.remove_mem_hooks()
    return False


def failures(name):
    """Graphs on which the call has run out of memory, ever later."""
    n, survived = 0, 0
    while survived < 10:  # a few failures are made up for
        graph = busy_graph()
        call = CALLS[name](graph)
        if runs_out(call, n):
            survived = 0
            yield graph, call
        else:
            survived += 1
        n += 1 + n // 50


@pytest.mark.parametrize("name", IN_THE_ENGINE)
def test_running_out_of_memory_never_leaves_a_graph_that_answers_wrongly(name):
    done = busy_graph()
    call = CALLS[name](done)
    before = pickle.dumps(done)
    answer, after = plain(call()), pickle.dumps(done)
    for graph, call in failures(name):
        if name in CHANGES and is_broken(graph):
            continue
        state = pickle.dumps(graph)
        graph.check()
        assert state in (before, after)
        if state == before:
            assert plain(call()) == answer
            assert pickle.dumps(graph) == after

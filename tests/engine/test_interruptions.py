"""Other code comes in at each point of each call: a thread, a finalizer or a signal handler."""

import gc
import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from inspect import CO_GENERATOR
from itertools import count, repeat
from operator import length_hint

import pytest
from support.busy import CALLS, CHANGES, QUESTIONS, busy_graph, is_broken, plain, wreck
from support.interrupting import is_stopped_by_control_c

import rgraph
from rgraph import RGraphError

MOST_POINTS = 25


@contextmanager
def at_python_call(n, action):
    """Where a signal handler could run, or the interpreter switch threads."""
    calls = count()

    def on_event(frame, event, argument):
        is_plain = not frame.f_code.co_flags & CO_GENERATOR and frame.f_code.co_name != "__exit__"
        if event == "call" and is_plain and next(calls) == n:
            action()

    sys.setprofile(on_event)
    try:
        yield calls
    finally:
        sys.setprofile(None)


@contextmanager
def at_collection(n, action):
    """Where a finalizer could run."""
    collections, thresholds = count(), gc.get_threshold()

    def on_collection(phase, info):
        if phase == "stop" and next(collections) == n:
            action()

    gc.callbacks.append(on_collection)
    gc.set_threshold(1, 10**6)
    try:
        yield collections
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(on_collection)


def points(name, interrupter):
    """The places to interrupt a call at, spread evenly."""
    CALLS[name](busy_graph())()  # for its imports
    call = CALLS[name](busy_graph())
    with interrupter(-1, None) as counter:
        call()
    total = next(counter)
    return range(0, total, 1 + total // MOST_POINTS)


def outcome(call):
    try:
        return plain(call())
    except RGraphError as error:
        return type(error)


@pytest.mark.parametrize("name", CHANGES | QUESTIONS)
def test_another_thread_comes_wholly_before_a_call_or_wholly_after_it(name):
    def meddle(graph):
        graph.remove("/cluster0/rack?")

    def serially(is_first):
        graph = busy_graph()
        call = CALLS[name](graph)
        if not is_first:
            meddle(graph)
        answer = outcome(call)
        if is_first:
            meddle(graph)
        return answer, pickle.dumps(graph)

    allowed = [serially(True), serially(False)]
    for n in points(name, at_python_call):
        graph = busy_graph()
        call, thread = CALLS[name](graph), threading.Thread(target=meddle, args=[graph])

        def let_it_run(thread=thread):
            thread.start()
            thread.join(0.002)

        with at_python_call(n, let_it_run):
            answer = outcome(call)
        if thread.ident is not None:
            thread.join()
            assert (answer, pickle.dumps(graph)) in allowed, n
        graph.check()


@pytest.mark.parametrize("name", CALLS)
def test_a_finalizer_may_release_a_job_at_any_time(name):
    for n in points(name, at_collection):
        graph, released = busy_graph(), []
        graph.allocate("memory", job="mortal")
        call = CALLS[name](graph)
        with at_collection(n, lambda g=graph, done=released: done.append(g.release("mortal"))):
            outcome(call)
        assert ("mortal" in graph.jobs) == (not released)
        graph.check()


@pytest.mark.parametrize("interrupter", [at_python_call, at_collection])
@pytest.mark.parametrize("name", CALLS)
def test_code_that_interrupts_a_call_cannot_corrupt_the_graph(name, interrupter):
    for n in points(name, interrupter):
        graph = busy_graph()
        call = CALLS[name](graph)

        def handler(graph=graph):
            with suppress(RGraphError):
                wreck(graph)

        # As with a dict that changes in the middle of a loop, the call may fail in any way.
        with interrupter(n, handler), suppress(Exception):
            call()
        graph.check()


@pytest.mark.parametrize("name", CALLS)
def test_the_collector_is_never_off_while_python_code_runs(name):
    seen, call = set(), CALLS[name](busy_graph())
    sys.setprofile(lambda *_: seen.add(gc.isenabled()))
    try:
        outcome(call)
    finally:
        sys.setprofile(None)
    assert seen == {True}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda graph: graph.release("x" * 500),
        lambda graph: graph.mark_down(["/cluster0/r*", "/*/n[1,2]*"]),
        lambda graph: graph.mark_down("node[0-"),
        lambda graph: graph.mark_down(10**5000),
        lambda graph: graph[["node0", graph["node1"]]],
        lambda graph: graph.allocate("core", job="small"),
        lambda graph: graph.allocate("core", policy="policy=nonesuch"),
        lambda graph: graph.claim(graph.jobs["small"], job="twin"),
        lambda graph: graph.move("/cluster0", "node0"),
    ],
)
def test_nor_is_it_off_while_an_error_is_worded(mistake):
    seen, graph = set(), busy_graph()
    sys.setprofile(lambda *_: seen.add(gc.isenabled()))
    try:
        with pytest.raises(RGraphError):
            mistake(graph)
    finally:
        sys.setprofile(None)
    assert seen == {True}


# Python reports, and drops, a Ctrl-C that comes as a generator is closed.
@pytest.mark.filterwarnings("ignore:Exception ignored.*generator")
@pytest.mark.parametrize("name", CALLS)
def test_control_c_leaves_a_call_done_or_not_begun(name):
    done = busy_graph()
    call = CALLS[name](done)
    allowed = [pickle.dumps(done)]
    call()
    allowed.append(pickle.dumps(done))
    n, is_stopped = 0, True
    while is_stopped:
        graph = busy_graph()
        is_stopped = is_stopped_by_control_c(CALLS[name](graph), n)
        graph.check()
        assert pickle.dumps(graph) in allowed, n
        assert gc.isenabled()
        n += 1 + n // MOST_POINTS


@pytest.mark.parametrize(("kind", "item"), [(rgraph.IdSet, 1), (rgraph.Hostlist, "node")])
def test_control_c_stops_the_reading_of_a_long_iterable(kind, item):
    items = repeat(item, 10_000)
    assert is_stopped_by_control_c(partial(kind, items), 100)
    assert length_hint(items) > 9000


@pytest.mark.parametrize("name", CHANGES)
def test_running_out_of_stack_never_leaves_a_graph_that_answers_wrongly(name):
    def with_room(frames, call):
        def descend():
            try:
                left = descend()
            except RecursionError:
                left = frames
            if left == 0:
                try:  # noqa: SIM105, as `suppress` would need the stack too
                    call()
                except RecursionError:
                    pass
            return left - 1

        descend()

    done = busy_graph()
    call = CALLS[name](done)
    allowed = [pickle.dumps(done)]
    call()
    allowed.append(pickle.dumps(done))
    for frames in range(24):
        graph = busy_graph()
        with_room(frames, CALLS[name](graph))
        if not is_broken(graph):
            graph.check()
            assert pickle.dumps(graph) in allowed, frames


def test_threads_that_share_a_graph_never_share_a_core():
    graph, request = rgraph.generate("rack=2/node=4/core=4"), rgraph.Request("slot=2/node/core=2")
    holders = {}

    def schedule(worker):
        own = rgraph.generate("node=2/core=2")  # the request is compiled for each graph in turn
        for _ in range(300):
            assert own.match(request)
            if held := graph.allocate(request):
                cores = held.vertices("core")
                assert {holders.setdefault(core, worker) for core in cores} == {worker}
                assert graph.find("/cluster0/rack*", job=held.job, type="core") == cores
                for core in cores:
                    del holders[core]
                graph.release(held.job)

    def resize():
        for _ in range(60):
            graph.remove(graph.add("/cluster0", "shelf=20/disk=2"))
            pickle.loads(pickle.dumps(graph)).check()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(6) as pool:
            futures = [pool.submit(resize), *(pool.submit(schedule, n) for n in range(5))]
    finally:
        sys.setswitchinterval(interval)
    for future in futures:
        future.result()
    graph.check()
    assert graph.count("core", "free") == 32
    assert gc.isenabled()


def test_a_call_leaves_the_collector_off_if_it_was_off():
    gc.disable()
    try:
        busy_graph()
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_no_finalizer_runs_while_a_snapshot_is_taken():
    graph = busy_graph()
    allowed = {pickle.dumps(graph)}
    graph.remove("node0")
    allowed.add(pickle.dumps(graph))
    for n in points("pickle", at_collection):
        graph = busy_graph()
        with at_collection(n, partial(graph.remove, "node0")):
            snapshot = pickle.dumps(graph)
        assert snapshot in allowed, n


def test_the_callers_setting_of_the_collector_outlasts_a_load():
    class File:
        def read(self):
            gc.disable()
            return json.dumps(busy_graph().to_r())

    try:
        rgraph.load(File())
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_add_reads_its_arguments_before_it_shuts_other_threads_out():
    graph = busy_graph()

    def hosts():
        yield f"new{pool.submit(graph.count, 'node').result(timeout=30)}"

    with ThreadPoolExecutor(1) as pool:
        assert graph.add("/cluster0", "node", hosts=hosts())[0].name == "new6"


def test_python_exits_though_it_has_stopped_a_thread_in_a_transaction():
    program = """if True:
        import os, sys, threading, rgraph
        graph, entered = rgraph.generate("node/core"), threading.Event()

        def stay():
            with graph.transaction():
                entered.set()
                threading.Event().wait()

        class Lease:
            def __del__(self, graph=graph, write=os.write, refusal=rgraph.RGraphError):
                try:
                    graph.count("core")
                except refusal as error:
                    write(1, error.args[0].encode())

        sys.lease = Lease()
        threading.Thread(target=stay, daemon=True).start()
        entered.wait()
    """
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert ended.returncode == 0
    assert b"Python is exiting" in ended.stdout

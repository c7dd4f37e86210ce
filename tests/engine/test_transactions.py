"""Several calls as one step. The state machine also opens and rolls back transactions at random."""

import _thread
import asyncio
import contextvars
import pickle
import random
import signal
import threading
from contextlib import suppress

import pytest
from support.busy import CHANGES, LARGE, busy_graph, plain
from support.documents import jgf_document
from support.finalizers import finalize_with
from support.kubernetes_objects import event, following, node, picture, pod

import rgraph
from rgraph import FormatError, Gang, Request, RGraphError


@pytest.mark.parametrize("name", CHANGES)
def test_a_rollback_undoes_each_kind_of_change(name):
    graph, untouched = busy_graph(), busy_graph()
    with graph.transaction() as step:
        CHANGES[name](graph)()
        step.rollback()
    graph.check()
    assert pickle.dumps(graph) == pickle.dumps(untouched)
    assert plain(CHANGES[name](graph)()) == plain(CHANGES[name](untouched)())
    assert pickle.dumps(graph) == pickle.dumps(untouched)


def test_an_exception_rolls_back_and_is_passed_on():
    graph = rgraph.generate("node=2/core")
    graph.allocate("node=2", job="old")

    def swap():
        with graph.transaction():
            graph.release("old")
            graph.now = 50
            graph.allocate("node")
            raise KeyError

    with pytest.raises(KeyError):
        swap()
    assert (list(graph.jobs), graph.now) == (["old"], 0)
    graph.release("old")
    assert graph.allocate("node").job == 1


def test_transactions_nest_and_go_on_after_a_rollback():
    graph = rgraph.generate("node=4/core")
    with graph.transaction() as outer:
        graph.allocate("node", job="a")
        with graph.transaction() as inner:
            graph.allocate("node", job="b")
            inner.rollback()
            graph.allocate("node", job="c")
        assert list(graph.jobs) == ["a", "c"]
        with graph.transaction():
            outer.rollback()
            graph.allocate("node", job="d")
    assert list(graph.jobs) == ["d"]


def test_a_transaction_is_used_once_and_only_while_it_is_open():
    graph = rgraph.generate("node")
    step = graph.transaction()
    with pytest.raises(RGraphError, match="not open"):
        step.rollback()
    with step:
        graph.allocate("node", job="a")
    with pytest.raises(RGraphError, match="not open"):
        step.rollback()
    with pytest.raises(RGraphError, match="only once"), step:
        pass
    assert "a" in graph.jobs


@pytest.mark.parametrize("keep", [True, False])
def test_another_thread_sees_all_of_it_or_none(keep):
    graph = rgraph.generate("rack=2/node/core")
    node, seen = graph["node0"], []
    looks = [lambda: graph.now, lambda: node.path, lambda: len(graph.jobs)]
    threads = [threading.Thread(target=lambda look=look: seen.append(look())) for look in looks]
    with graph.transaction() as step:
        graph.now = 5
        graph.move(node, "/cluster0/rack1")
        graph.allocate("node")
        for thread in threads:
            thread.start()
            thread.join(0.02)
        assert not seen
        graph.now = 7
        graph.allocate("node")
        if not keep:
            step.rollback()
    for thread in threads:
        thread.join()
    assert set(seen) == ({7, "/cluster0/rack1/node0", 2} if keep else {0, "/cluster0/rack0/node0"})


def test_handles_come_back_with_their_vertices_and_go_with_those_that_were_added():
    graph = rgraph.generate("node=2/core=2")
    core = graph["/cluster0/node0/core1"]
    with graph.transaction() as step:
        graph.remove("node0")
        [added] = graph.add("/cluster0", "node/gpu")
        held = graph.allocate("gpu")
        step.rollback()
    assert core.is_up
    assert added not in graph
    assert (added.path, str(held.hosts)) == ("/cluster0/node2", "node2")
    assert graph.add("/cluster0", "node")[0].rank == 2
    assert graph["node2"] != added


def test_a_row_that_is_put_back_inside_a_node_enters_no_index():
    graph = rgraph.generate("rack=2/node/core=2")
    graph.add("/cluster0/rack1", "box=2/disk")
    [inner] = graph.add(0, "box")
    with graph.transaction() as step:
        graph.add(inner, "disk")
        graph.remove(inner)
        assert graph.allocate("box{x}")
        step.rollback()
    graph.check()
    assert graph.count("box", "free") == 3


def test_a_release_by_a_finalizer_outlasts_a_rollback():
    graph = rgraph.generate("node=3/core")
    for job in "abc":
        graph.allocate("node", job=job)

    def try_out():
        with graph.transaction() as own:
            graph.release("c")
            own.rollback()

    with graph.transaction() as outer:
        with graph.transaction():
            graph.release("a")
            finalize_with(lambda: graph.release("b"))
            finalize_with(try_out)
        outer.rollback()
    assert list(graph.jobs) == ["a", "c"]


def test_a_finalizers_message_to_an_adapter_is_undone_whole():
    running = pod("p", "a", {"cpu": 1})
    adapter = following(node("a"), running)
    before = picture(adapter)
    with adapter.graph.transaction() as step:
        finalize_with(lambda: adapter.apply(event("DELETED", running)))
        assert not adapter.graph.jobs
        step.rollback()
    assert picture(adapter) == before


@pytest.mark.parametrize("error", [None, KeyError])
def test_blocks_that_overlap_are_both_undone_and_both_raise(error):
    graph = rgraph.generate("node=4")

    def block(job, error=None):
        with graph.transaction():
            graph.allocate("node", job=job)
            yield
            if error:
                raise error

    with graph.transaction():
        graph.allocate("node", job="kept")
        first, second, third = block("a", error), block("b"), block("c")
        for each in first, second, third:
            next(each)
        with pytest.raises(error or RGraphError):
            next(first)
        assert list(graph.jobs) == ["kept"]
        graph.allocate("node", job="later")
        for each in second, third:
            with pytest.raises(RGraphError, match="don't yield"):
                next(each)
    seen = []
    other = threading.Thread(target=lambda: seen.extend(graph.jobs), daemon=True)
    other.start()
    other.join(10)
    assert seen == ["kept", "later"]


def test_what_a_search_learnt_inside_is_forgotten():
    graph = busy_graph()
    start = graph.match(LARGE, reserve=True).start
    with graph.transaction() as step:
        graph.downtime("all", 0, 1000)
        graph.set_property("all", "slow")
        assert graph.match(LARGE, reserve=True).start == 1000
        assert graph.match(Request("node", constraints={"properties": ["^slow"]})) is None
        step.rollback()
    assert graph.match(LARGE, reserve=True).start == start
    assert graph.satisfiable(Request("node", constraints={"properties": ["^slow"]}))


def tangled_graph():
    """With second parents and another subsystem, which the state machine's model lacks."""
    vertices = {"top": {"type": "cluster", "id": 0}, "pdu": {"type": "pdu", "id": 0}}
    edges = []
    for i in range(4):
        vertices |= {
            f"r{i // 2}": {"type": "rack", "id": i // 2},
            f"n{i}": {"type": "node", "id": i},
        }
        vertices |= {f"c{i}{j}": {"type": "core", "id": j} for j in range(3)}
        edges += [f"top r{i // 2}", f"r{i // 2} n{i}", *(f"n{i} c{i}{j}" for j in range(3))]
    edges += ["pdu n0 power", "pdu n3 power", "r0 n2"]
    return rgraph.load(jgf_document(vertices, list(dict.fromkeys(edges))))


def meddle(graph, rng):
    """Make one random change, and return its answer."""
    vertices, jobs = graph.find() or ["/none"], [*graph.jobs, *graph.windows, "none"]
    one, other, job = rng.choice(vertices[1:] or vertices), rng.choice(vertices), rng.choice(jobs)
    shape = rng.choice(["node", "core=2", "rack", "box", "node/core", "box/disk"])
    calls = [
        lambda: graph.reserve(Request(shape, duration=10)),
        lambda: graph.allocate(Request("node", subsystem="power")),
        lambda: graph.allocate(Gang("core", 3)),
        lambda: graph.release(job),
        lambda: graph.repair(job),
        lambda: graph.move(one, other),
        lambda: graph.add(other, shape),
        lambda: graph.remove(one),
        lambda: graph.mark_down(one),
        lambda: graph.downtime(one, 5, 20),
        lambda: graph.set_usage(one, {"core": 4}, job="pod"),
    ]
    with suppress(RGraphError):
        return plain(rng.choice(calls)())


@pytest.mark.parametrize("seed", range(60))
def test_a_graph_of_any_shape_goes_on_as_its_copy_does(seed):
    graph, rng = tangled_graph(), random.Random(seed)
    for _ in range(4):
        copy = graph.copy()
        with graph.transaction() as step:
            for _ in range(8):
                meddle(graph, rng)
                graph.check()
            step.rollback()
        for _ in range(5):
            choice = rng.random()
            assert meddle(graph, random.Random(choice)) == meddle(copy, random.Random(choice))
            graph.check()
        assert pickle.dumps(graph) == pickle.dumps(copy)
        assert dict(pickle.loads(pickle.dumps(graph)).jobs) == dict(graph.jobs)


def test_types_that_have_left_do_not_count_towards_the_limit():
    graph, kept = rgraph.generate("node/core=4"), []
    for n in range(9000):
        added = graph.add("/cluster0", f"licence-{n}x=4{{unit:seat}}")
        if n % 2:
            kept.append(graph.allocate(f"licence-{n}x=3"))
            graph.release(kept[-1].job)
        graph.remove(added)
        graph.set_usage(0, {f"owed-{n}": 1}, job="pod")
    graph.check()
    assert [held.amount(f"licence-{2 * i + 1}x") for i, held in enumerate(kept)] == [3] * 4500
    assert graph.jobs["pod"].amount("owed-8999") == 1
    assert pickle.loads(pickle.dumps(graph)).jobs["pod"] == graph.jobs["pod"]
    with pytest.raises(FormatError, match="at most 4095 types"):
        graph.add("/cluster0", f"[{';'.join(f't{n}x' for n in range(4093))}]")


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_control_c_stops_a_call_that_waits_for_another_thread(ends_meanwhile):
    graph, inside, may_end = rgraph.generate("node=4"), threading.Event(), threading.Event()

    def hold(seconds):
        with graph.transaction():
            inside.set()
            may_end.wait(seconds)
            graph.allocate("node")

    def start_holding(seconds):
        inside.clear()
        may_end.clear()
        thread = threading.Thread(target=hold, args=[seconds])
        thread.start()
        inside.wait()
        return thread

    def on_signal(*_):
        if ends_meanwhile:
            may_end.set()
            holder.join()
        raise KeyboardInterrupt

    holder, before = start_holding(10), signal.signal(signal.SIGUSR1, on_signal)
    try:
        threading.Timer(0.2, _thread.interrupt_main, [signal.SIGUSR1]).start()
        with pytest.raises(KeyboardInterrupt):
            graph.allocate("node", job="stopped")
    finally:
        signal.signal(signal.SIGUSR1, before)
        may_end.set()
        holder.join()
    holder = start_holding(0.1)
    assert list(graph.jobs) == [1, 2]  # it still waits its turn
    holder.join()


def test_another_tasks_call_is_refused_and_not_silently_undone():
    graph = rgraph.generate("node=4")

    async def trial():
        with graph.transaction() as transaction:
            await asyncio.sleep(0)
            transaction.rollback()

    async def place():
        return graph.allocate("node", job="kept")

    async def both():
        return await asyncio.gather(trial(), place(), return_exceptions=True)

    assert "don't await" in str(asyncio.run(both())[1])
    assert asyncio.run(place()).job == "kept"


def test_any_task_can_close_a_generator_that_has_a_transaction_open():
    graph = rgraph.generate("node=4")

    def trial():
        with graph.transaction():
            yield graph.allocate("node")

    generator = trial()
    contextvars.Context().run(next, generator)
    generator.close()
    assert graph.count("node", "free") == 4


def test_a_task_cannot_open_a_transaction_while_another_tasks_is_open():
    graph = rgraph.generate("node=4")

    async def step(job):
        with graph.transaction():
            graph.allocate("node", job=job)
            await asyncio.sleep(0)

    async def both():
        return await asyncio.gather(step("a"), step("b"), return_exceptions=True)

    first, second = asyncio.run(both())
    assert first is None
    assert isinstance(second, RGraphError)
    assert "don't await" in str(second)
    with graph.transaction():
        asyncio.run(step("nested"))
    assert list(graph.jobs) == ["a", "nested"]

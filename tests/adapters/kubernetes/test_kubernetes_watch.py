"""Watch, against a scripted server. tests/servers/ has the tests against a real one."""

import gc
import io
import json
import queue
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from rgraph import FormatError, RGraphError, diff
from rgraph.adapters.kubernetes import KubernetesAdapter, Watch
from rgraph.adapters.kubernetes._watch import following, watching
from rgraph.adapters.kubernetes._watch.transport import ServerError

PATIENCE = 60
REFUSED = ServerError("connection refused")
GONE = ServerError("expired", 410)


def node(name, version=1):
    return {
        "metadata": {"name": name, "uid": name, "resourceVersion": str(version)},
        "status": {
            "allocatable": {"cpu": "4", "pods": "9"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def page(*items, version=1, more=None, kind="Node"):
    metadata = {"resourceVersion": str(version)} | ({"continue": more} if more else {})
    return json.dumps({"kind": f"{kind}List", "metadata": metadata, "items": items}).encode()


def event(type, subject):
    return json.dumps({"type": type, "object": {"kind": "Node"} | subject}).encode() + b"\n"


def added(name, version):
    return event("ADDED", node(name, version))


def error_event(code):
    return event("ERROR", {"kind": "Status", "code": code, "message": "too old\nby far"})


class Body(io.RawIOBase):
    """No read goes past the end of a piece."""

    def __init__(self, pieces):
        self.pieces, self.piece = iter(pieces), io.BytesIO()

    def readable(self):
        return True

    def readinto(self, buffer):
        while not (size := self.piece.readinto(buffer)):
            if (piece := next(self.pieces, None)) is None:
                break
            if isinstance(piece, Exception):
                raise piece
            if callable(piece):
                piece()
            else:
                self.piece = io.BytesIO(piece)
        return size


class Script:
    """Answers each request with the next reply for its kind, and waits if there is none yet.

    A reply is an error, a body, or a list of pieces of a body, errors and functions to call.
    """

    def __init__(self):
        self.replies = {"Node": queue.SimpleQueue(), "Pod": queue.SimpleQueue()}
        self.queries = {"Node": [], "Pod": []}
        self.closed = threading.Event()
        self.say(page(kind="Pod"), kind="Pod")

    def say(self, *replies, kind="Node"):
        for reply in replies:
            self.replies[kind].put(reply)

    @contextmanager
    def get(self, kind, query):
        reply = self.replies[kind].get(timeout=PATIENCE)
        self.queries[kind].append(query)
        if isinstance(reply, Exception):
            raise reply
        yield io.BufferedReader(Body([reply] if isinstance(reply, bytes) else reply))

    def close(self):
        self.closed.set()
        for kind in self.replies:
            self.say(ServerError("closed"), kind=kind)

    def requests(self):
        """Each answered request for nodes, in short."""
        return [
            f"watch {query['resourceVersion']}"
            if query.get("watch")
            else f"list {query.get('continue', '')}".strip()
            for query in self.queries["Node"]
        ]


@pytest.fixture
def server(monkeypatch):
    script = Script()
    monkeypatch.setattr(watching, "Server", lambda *_: script)
    monkeypatch.setattr(watching, "QUERIES", script.replies)  # DRA's kinds are tested elsewhere
    return script


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The range of each pause, none of which is taken."""
    ranges = []
    monkeypatch.setattr(following, "uniform", lambda *bounds: ranges.append(bounds) or 0)
    return ranges


def take(watch, count):
    messages = []
    for _ in range(100 + count):
        if len(messages) >= count:
            break
        messages += watch.poll(PATIENCE)
    assert len(messages) == count
    return messages


def names(message):
    return [item["metadata"]["name"] for item in message.get("items") or [message["object"]]]


def test_the_first_poll_gives_both_lists_with_their_pages_joined(server):
    bulky = node("c")
    bulky["metadata"]["managedFields"] = [{"manager": "kubelet"}]
    server.say(page(node("a"), node("b"), version=7, more="x"), page(bulky, version=7))
    with Watch(page_size=2) as watch:
        nodes, pods = watch.poll(0)
        assert watch.error is None
    items = [node("a"), node("b"), node("c")]
    assert nodes == {"kind": "NodeList", "metadata": {"resourceVersion": "7"}, "items": items}
    assert (pods["kind"], pods["items"]) == ("PodList", [])
    assert server.queries["Node"][:2] == [{"limit": 2}, {"limit": 2, "continue": "x"}]
    assert gc.isenabled()


def test_a_watch_resumes_from_the_last_event_or_bookmark(server):
    bookmark = event("BOOKMARK", {"metadata": {"resourceVersion": "z9"}})
    server.say(page(version=7), added("a", 8), bookmark, b"", added("b", 10))
    with Watch() as watch:
        assert [names(message) for message in take(watch, 4)[2:]] == [["a"], ["b"]]
        assert server.requests() == ["list", "watch 7", "watch 8", "watch z9", "watch z9"]
    assert server.queries["Node"][1]["allowWatchBookmarks"]
    assert server.queries["Node"][1]["timeoutSeconds"] == 45


def test_pods_are_listed_and_watched_through_one_selector(server):
    server.say(page())
    server.say(added("p", 2), kind="Pod")
    with Watch() as watch:
        take(watch, 3)
    listed, watched = server.queries["Pod"][:2]
    assert "spec.nodeName!=" in listed["fieldSelector"]
    assert listed["fieldSelector"] == watched["fieldSelector"]


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_events_may_be_cut_into_any_pieces(server, size):
    stream = added("a", 2) + b"\r\n" + added("b", 3) + added("c", 4)
    server.say(page(), [stream[at : at + size] for at in range(0, len(stream), size)])
    with Watch() as watch:
        assert [names(message) for message in take(watch, 5)[2:]] == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    "failure",
    [
        REFUSED,
        *(ServerError("no", status) for status in (401, 403, 429, 500, 503)),
        [added("b", 3)[:40]],
        [added("b", 3)[:40], ServerError("read timed out")],
    ],
)
def test_a_lost_connection_costs_no_list_and_no_event(server, failure):
    server.say(page(), added("a", 2), failure, added("b", 3))
    with Watch() as watch:
        assert [names(message) for message in take(watch, 4)[2:]] == [["a"], ["b"]]
        assert server.requests() == ["list", "watch 1", "watch 2", "watch 2"]
        assert watch.error is None


@pytest.mark.parametrize(
    "ending",
    [
        pytest.param(error_event(410), id="expired"),
        pytest.param(error_event(500), id="broken"),
        pytest.param(GONE, id="expired at once"),
        pytest.param(ServerError("too large resource version", 504), id="restored"),
        pytest.param(b"<html>\n", id="not JSON"),
        pytest.param(b'{"type": "\xff"}\n', id="not text"),
        pytest.param(b'{"object": {"a": ' + b"[" * 100_000 + b"\n", id="deep"),
        pytest.param(event("RENAMED", node("a")), id="unknown type"),
        pytest.param(event("ADDED", {"metadata": {}}), id="no version"),
        pytest.param(event("BOOKMARK", {}), id="no metadata"),
        pytest.param([b" " * 2**20] * 65, id="endless"),
    ],
)
def test_a_watch_that_cannot_be_resumed_is_followed_by_a_list(server, ending, caplog):
    server.say(page(node("a")), ending, page(node("b"), version=9), added("c", 10))
    with Watch() as watch:
        assert [names(message) for message in take(watch, 4)[2:]] == [["b"], ["c"]]
        assert server.requests() == ["list", "watch 1", "list", "watch 9"]
        assert watch.error is None
    (warning,) = caplog.messages
    assert "listing again" in warning
    assert "\n" not in warning


def test_an_expired_page_starts_the_list_again(server):
    server.say(page(node("old"), more="x"), GONE, page(node("a"), more="y"), page(node("b")))
    with Watch() as watch:
        assert names(watch.poll(0)[0]) == ["a", "b"]
        assert server.requests() == ["list", "list x", "list", "list y"]


def test_a_list_whose_pages_keep_expiring_is_read_in_one(server):
    server.say(*[page(node("old"), more="x"), GONE] * 2, page(node("a"), node("b")))
    with Watch() as watch:
        assert names(watch.poll(0)[0]) == ["a", "b"]
    assert server.queries["Node"][4] == {}


BAD_LISTS = {
    "refused": [REFUSED],
    "forbidden": [ServerError("forbidden", 403)],
    "empty body": [b""],
    "cut short": [page(node("a"))[:-2]],
    "cut off": [[page(node("a"))[:50], ServerError("connection reset")]],
    "second page lost": [page(node("a"), more="x"), REFUSED],
    "always expiring": [GONE] * 3,
    "a login page": [b"<html>"],
    "a status": [b'{"kind": "Status", "metadata": {}, "code": 500}'],
    "no items": [b'{"kind": "NodeList", "metadata": {"resourceVersion": "5"}}'],
    "no version": [page(version="")],
    "another kind": [page(kind="Pod")],
    "pages in a ring": [page(more="x"), page(more="y"), page(more="x")],
}


@pytest.mark.parametrize("replies", BAD_LISTS.values(), ids=BAD_LISTS)
def test_a_failed_list_leaves_the_graph_as_it_was(server, replies):
    adapter = KubernetesAdapter()
    server.say(page(node("a"), node("b")))
    with Watch() as watch:
        for message in watch.poll(0):
            adapter.apply(message)
        before = adapter.graph.copy()
        server.say(error_event(410))
        assert watch.poll(PATIENCE) == []
        assert r"410: too old\nby far" in str(watch.error)

        server.say(*replies)
        assert watch.poll(PATIENCE) == []
        assert "too old" not in str(watch.error)
        assert isinstance(watch.error, RGraphError)
        assert diff(before, adapter.graph) == []

        server.say(page(node("b"), version=9))
        adapter.apply(*take(watch, 1))
        assert [vertex.name for vertex in adapter.graph.find(type="node")] == ["b"]


@pytest.mark.parametrize("replies", BAD_LISTS.values(), ids=BAD_LISTS)
def test_a_failed_first_list_is_raised(server, replies):
    server.say(*replies)
    with pytest.raises(RGraphError):
        Watch()
    assert server.closed.is_set()
    assert gc.isenabled()


def test_the_error_lasts_until_both_kinds_are_back(server):
    server.say(page())
    with Watch() as watch:
        watch.poll(0)
        for kind, reply, error in [
            ("Node", REFUSED, REFUSED),
            ("Pod", REFUSED, REFUSED),
            ("Node", b"", REFUSED),
            ("Pod", b"", None),
        ]:
            server.say(reply, kind=kind)
            assert watch.poll(PATIENCE) == []
            assert watch.error is error


@pytest.mark.parametrize("failure", [[REFUSED], [b""], [error_event(410), page()]])
def test_pauses_double_up_to_a_limit_until_a_watch_lasts(server, pauses, monkeypatch, failure):
    clock = [0]
    monkeypatch.setattr(following, "monotonic", lambda: clock[-1])
    done = threading.Event()
    server.say(page(), *failure * 9, [lambda: clock.append(45)], *failure, [done.set])
    with Watch():
        assert done.wait(PATIENCE)
    longest = [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30, 0.25, 0.5]
    assert pauses[:11] == [(seconds / 2, seconds) for seconds in longest]


def test_readers_wait_for_a_caller_who_is_behind(server):
    sent, full = [], threading.Event()

    def flood():
        for version in range(2, 25_002):
            sent.append(version)
            if len(sent) == 9_998:
                full.set()
            yield added("a", version)

    server.say(page(), flood())
    with Watch() as watch:
        assert full.wait(PATIENCE)
        assert not server.closed.wait(0.3)
        assert len(sent) == 9_998
        events = take(watch, 25_002)[2:]
    assert [int(event["object"]["metadata"]["resourceVersion"]) for event in events] == sent


@pytest.fixture
def idle(server):
    server.say(page())
    with Watch() as watch:
        watch.poll(0)
        yield watch


def test_an_idle_poll_ends_at_its_timeout(idle):
    assert idle.poll(0) == idle.poll(0.01) == []


@pytest.mark.parametrize("how", [Watch.wake, Watch.close])
def test_another_thread_can_end_a_poll(idle, how):
    other = threading.Timer(0.05, how, [idle])
    other.start()
    with suppress(RGraphError):  # if it was closed before the poll began
        assert idle.poll() == []
    other.join()


def test_a_wake_before_the_poll_is_not_lost(idle):
    idle.wake()
    assert idle.poll(1e300) == []


def test_a_signal_handler_can_end_a_poll(idle):
    previous = signal.signal(signal.SIGALRM, lambda *_: idle.wake())
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        assert idle.poll() == []
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_closing_ends_the_readers_even_in_a_pause(server, monkeypatch, caplog):
    paused = threading.Event()
    monkeypatch.setattr(following, "uniform", lambda *_: paused.set() or 3600)
    others = set(threading.enumerate())
    server.say(page(), b"")
    with Watch() as watch:
        readers = set(threading.enumerate()) - others
        assert paused.wait(PATIENCE)
    watch.close()
    for reader in readers:
        reader.join(PATIENCE)
    assert [reader.is_alive() for reader in readers] == [False, False]
    assert caplog.messages == []
    with pytest.raises(RGraphError, match="the watch is closed"):
        watch.poll()


def test_a_reader_that_crashes_says_so(server, idle, monkeypatch):
    crashes = queue.SimpleQueue()
    monkeypatch.setattr(threading, "excepthook", crashes.put)
    server.say(MemoryError())
    assert idle.poll(PATIENCE) == []
    assert str(idle.error) == "the watch of nodes has stopped for good: MemoryError()"
    assert crashes.get(timeout=PATIENCE).exc_type is MemoryError


@pytest.mark.parametrize("timeout", [-1, "1", float("nan"), True])
def test_a_bad_poll_timeout_is_refused(idle, timeout):
    with pytest.raises(FormatError, match=r"^timeout: "):
        idle.poll(timeout)


@pytest.fixture
def _no_client(monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes", None)


@pytest.mark.usefixtures("_no_client")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kubeconfig", 3),
        ("context", b"prod"),
        *(("page_size", size) for size in (0, None, 1.5, True)),
        *(("timeout", seconds) for seconds in (1, None, "60", float("nan"), 10**400)),
    ],
    ids=lambda value: str(value)[:10],
)
def test_bad_arguments_are_refused(tmp_path, name, value):
    with pytest.raises(FormatError, match=f"^{name}: expected"):
        Watch(**{"kubeconfig": tmp_path / "config", name: value})


@pytest.mark.usefixtures("_no_client")
def test_a_missing_client_says_how_to_add_it(tmp_path):
    with pytest.raises(RGraphError, match=r'pip install "\.\[kubernetes\]"'):
        Watch(tmp_path / "config")


def test_the_adapter_can_be_imported_without_the_client():
    code = "import sys; sys.modules['kubernetes'] = None; import rgraph.adapters.kubernetes"
    subprocess.run([sys.executable, "-c", code], check=True)

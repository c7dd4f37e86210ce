"""Watch with the real client, against a stub on the loopback address."""

import json
import os
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from support import dra
from support.kubernetes_objects import listing

from rgraph import FormatError, RGraphError
from rgraph.adapters.kubernetes import Watch
from rgraph.adapters.kubernetes._dra.kinds import KINDS
from rgraph.adapters.kubernetes._watch import following, transport

pytest.importorskip("kubernetes")

DRA = "/apis/resource.k8s.io"
SLICES = f"{DRA}/v1/resourceslices"


def listed(kind, *items):
    return 200, listing(f"{kind}List", items, resourceVersion="1")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        cluster, _, path = url.path[1:].partition("/")
        self.server.clusters.add(cluster)
        self.server.tokens.add(self.headers["Authorization"])
        replies = self.server.replies.get(f"/{path}", [(404, {})])
        code, body, *wait = replies.pop(0) if len(replies) > 1 else replies[0]
        data = b"" if code == 200 and "watch" in url.query else json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(data)))
        for seconds in wait:
            self.send_header("Retry-After", seconds)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """`replies` has a list for each path, whose last is repeated."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stub:
        stub.clusters, stub.tokens = set(), set()
        stub.replies = {"/api/v1/nodes": [listed("Node")], "/api/v1/pods": [listed("Pod")]}
        monkeypatch.setenv("KUBECONFIG", kubeconfig(stub, tmp_path / "only", "only"))
        threading.Thread(target=stub.serve_forever, args=(0.01,), daemon=True).start()
        yield stub
        stub.shutdown()


def kubeconfig(server, path, current):
    name, address = path.name, f"http://127.0.0.1:{server.server_port}/{path.name}"
    document = {
        "current-context": current,
        "clusters": [{"name": name, "cluster": {"server": address}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "users": [{"name": name, "user": {"token": "made-up"}}],
    }
    path.write_text("# nothing yet\n" if current is None else json.dumps(document))
    return str(path)


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [("a", "b", "a"), ("a", "", "a"), ("", "b", "b"), ("b", "a", "b"), (None, "b", "b")],
)
def test_the_first_file_to_name_a_context_decides(
    server, tmp_path, monkeypatch, first, second, read
):
    paths = kubeconfig(server, tmp_path / "a", first), kubeconfig(server, tmp_path / "b", second)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["", str(tmp_path / "missing"), *paths]))
    Watch().close()
    assert server.clusters == {read}


def test_a_token_file_may_end_with_a_newline(server, tmp_path):
    path = tmp_path / "only"
    path.write_text(path.read_text().replace('"token"', '"tokenFile"'))
    (tmp_path / "made-up").write_text("hush\n")
    Watch().close()
    assert server.tokens == {"Bearer hush"}


@pytest.mark.parametrize(
    ("token", "problem"), [('"hush\\nmore"', "line break"), ("hush: more", "bad YAML at line 1")]
)
def test_an_error_never_quotes_the_token(server, tmp_path, token, problem):
    path = tmp_path / "only"
    path.write_text(path.read_text().replace('"made-up"', token))
    with pytest.raises(RGraphError, match=problem) as caught:
        Watch()
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_a_throttled_page_is_asked_for_again_but_not_for_ever(server, monkeypatch):
    monkeypatch.setattr(transport, "_LONGEST_WAIT", 0.001)
    busy = 429, {"message": "later"}, "1"
    server.replies["/api/v1/pods"] = [*[busy] * 9, listed("Pod")]
    Watch().close()
    server.replies["/api/v1/pods"] = [*[busy] * 10, listed("Pod")]
    with pytest.raises(RGraphError, match="can't read pods: HTTP 429: later"):
        Watch()


def test_a_throttled_watch_waits_as_long_as_it_is_told(server, caplog):
    server.replies["/api/v1/nodes"] = [listed("Node"), (429, {"message": "later"}, "45")]
    with Watch() as watch:
        until(watch, dra.cluster(), lambda: watch.error)
    assert "later; watching again in 45.0 s" in caplog.text


def until(watch, adapter, condition):
    for _ in range(200):
        for message in watch.poll(0.1):
            adapter.apply(message)
        if condition():
            return
    raise AssertionError("it never came about")


def test_leave_to_read_devices_is_given_and_taken_away(server, monkeypatch):
    monkeypatch.setattr(following, "_LONGEST_DELAY", 0.05)
    forbidden = [(403, {"message": "forbidden"})]
    objects = {"DeviceClass": [dra.device_class()], "ResourceClaimTemplate": [dra.template()]}
    for kind, about in KINDS.items():
        server.replies[f"{DRA}/v1/{about.resource}"] = [listed(kind, *objects.get(kind, ()))]
    # Taint rules are forbidden too, but the server hasn't any.
    server.replies[SLICES] = server.replies[f"{DRA}/v1/devicetaintrules"] = forbidden
    server.replies[f"{DRA}/v1"] = [(200, {"resources": [{"name": "resourceslices"}]})]
    server.replies["/api/v1/nodes"] = [listed("Node", dra.node("a", allocatable=dra.CPUS))]
    adapter = dra.cluster()
    with Watch() as watch:
        until(watch, adapter, lambda: True)
        assert watch.error is None
        with pytest.raises(FormatError, match="can't read resourceslices: HTTP 403: forbidden"):
            adapter.fits(dra.claimant(), "a")

        server.replies[SLICES] = [listed("ResourceSlice", dra.offer("a"))]
        until(watch, adapter, lambda: adapter.graph.count("gpu") == 2)
        assert adapter.fits(dra.claimant(), "a")

        server.replies[SLICES] = forbidden
        until(watch, adapter, lambda: watch.error)
        assert adapter.graph.count("gpu") == 2
        with pytest.raises(FormatError, match="forbidden"):
            adapter.fits(dra.claimant(), "a")

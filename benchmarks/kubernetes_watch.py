"""Prints the CPU time that Watch takes to read a large cluster. It needs the `kubernetes` extra.

Another process serves copies of one node and one pod on the loopback interface, without TLS.
"""

import json
import multiprocessing
import resource
import signal
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from test_kubernetes import NODES, PODS, node, pod

from rgraph.adapters.kubernetes import Watch
from rgraph.adapters.kubernetes._watch.listing import QUERIES

OBJECTS = {"nodes": (node(0), NODES), "pods": (pod(0), PODS)}
EVENTS = 100_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        kind, query = url.path.rpartition("/")[2], dict(parse_qsl(url.query))
        if kind not in OBJECTS:  # it is a server without DRA
            self.send_error(404)
            return
        subject, count = OBJECTS[kind]
        item = json.dumps(subject)
        self.send_response(200)
        self.end_headers()
        if "watch" in query:
            event = f'{{"type":"MODIFIED","object":{item}}}\n'.encode()
            for _ in range(EVENTS if kind == "pods" else 0):
                self.wfile.write(event)
            signal.pause()
        else:
            size = int(query["limit"])
            sent = int(query.get("continue", 0)) + size
            metadata = {"resourceVersion": "1", "continue": str(sent) if sent < count else ""}
            text = json.dumps(
                {"kind": f"{subject['kind']}List", "metadata": metadata, "items": "ITEMS"}
            )
            self.wfile.write(text.replace('"ITEMS"', f"[{','.join([item] * size)}]").encode())

    def log_message(self, *_):
        pass


def measure(kubeconfig):
    import kubernetes.client.api_client  # noqa: F401 (a second or two, which isn't counted)

    start = time.process_time()
    with Watch(kubeconfig) as watch:
        listed = time.process_time()
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"list {NODES} nodes and {PODS} pods: {listed - start:.1f} s, {megabytes} MB at most")
        received = len(watch.poll())
        start, before = time.process_time(), received
        while received < len(QUERIES) + EVENTS:
            received += len(watch.poll())
        print(f"one event: {(time.process_time() - start) / (received - before) * 1e6:.0f} µs")


def main():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        child = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        child.daemon = True
        child.start()
        cluster = {"server": f"http://127.0.0.1:{server.server_port}"}
    config = {
        "clusters": [{"name": "stub", "cluster": cluster}],
        "contexts": [{"name": "stub", "context": {"cluster": "stub"}}],
        "current-context": "stub",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config").write_text(json.dumps(config))
        measure(Path(folder, "config"))


if __name__ == "__main__":
    main()

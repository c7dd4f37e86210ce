"""Clicks through the page in Chromium, if it is installed."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import rgraph

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
REASON = '</script><img src=x onerror="document.title=1"> & more'

VISIT = """<script>
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.innerText);
const look = () => ({panel: one("#panel").innerText, hits: texts("#map .cell.hit")});
const seen = {legend: texts("#legend b"), overview: look()};
one("#map .degraded").click();
seen.node = look();
all("#legend button")[3].click();
seen.down = look();
for (const text of ["train", "node[1-2]", "arch=arm", "ode7", "zzz"]) {
  one("#search").value = text;
  one("#search").dispatchEvent(new Event("input"));
  seen[text] = look();
}
seen.images = all("img").length;
document.documentElement.textContent = "SEEN" + JSON.stringify(seen) + "SEEN";
</script>"""


@pytest.fixture
def visit(tmp_path, monkeypatch):
    if BROWSER is None:
        pytest.skip("Chromium is not installed")
    monkeypatch.delenv("LD_PRELOAD", raising=False)  # Chromium hangs under AddressSanitizer

    def run(graph):
        page = tmp_path / "page.html"
        page.write_text(rgraph.show(graph, html=True) + VISIT, "utf-8")
        command = [
            BROWSER,
            *FLAGS,
            f"--user-data-dir={tmp_path / 'profile'}",
            "--dump-dom",
            page.as_uri(),
        ]
        dump = subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True
        ).stdout
        return json.loads(html.unescape(re.search(r"SEEN({.*})SEEN", dump)[1]))

    return run


def test_a_visit(visit):
    graph = rgraph.generate("rack=2/node=4/[core=4;gpu=2;memory=64{unit:GB}]")
    graph.allocate("node=2", job="train")
    graph.allocate("[core;gpu;memory=16]", job="serve")
    graph.mark_down("/cluster0/rack0/node2/core3", source="mce", reason=REASON)
    graph.mark_down("/cluster0/rack1", reason="power work")
    graph.set_property("node3", "arch", "arm")
    graph.add("/cluster0/rack0", "node=2", hosts="twin,twin")
    graph.mark_down(9)
    seen = visit(graph)

    assert seen["legend"] == ["2", "1", "2", "5", "1"]
    assert "power work (admin)" in seen["overview"]["panel"]
    node = " ".join(seen["node"]["panel"].split())
    for fact in (REASON, "rank 2", "core 2 of 4 free", "gpu0 job serve gpu1 free", "16 GB memory"):
        assert fact in node
    assert seen["down"]["hits"] == ["twin", "node4", "node5", "node6", "node7"]
    assert seen["train"]["hits"] == ["node0", "node1"]
    assert seen["node[1-2]"]["hits"] == ["node1", "node2"]
    assert seen["arch=arm"]["hits"] == ["node3"]
    assert "power work" in seen["ode7"]["panel"]
    assert "Nothing matches" in seen["zzz"]["panel"]
    assert seen["images"] == 0


def test_windows_and_the_expiration(visit):
    graph = rgraph.generate("rack=2/node=2/gpu=2")
    graph.mark_down("/cluster0/rack0/node0/gpu0", reason="a\u202eb")
    graph.downtime("/cluster0/rack1", 0, None, job="train")
    graph.downtime("/cluster0/rack0/node0/gpu1", 0, 30, job="swap")
    graph.downtime("node[0-1]", 40, 50, job="later")
    graph.expiration = 60
    seen = visit(graph)

    assert seen["legend"] == ["2", "0", "0", "0", "1", "2"]
    overview, node = (" ".join(seen[view]["panel"].split()) for view in ("overview", "node"))
    for fact in ("expires at 60 s", "train now: from 0 s with no end rack1", r"a\u202eb"):
        assert fact in overview
    for fact in ("gpu1 in maintenance", "swap now: from 0 s until 30 s gpu1", "later ahead"):
        assert fact in node
    assert seen["train"]["hits"] == ["node2", "node3"]


def test_shared_devices_and_parts(visit):
    graph = rgraph.generate("node=4/[core=4;nic;gpu=3/vram=80{unit:GB}]")
    graph.mark_down("/cluster0/node0/core3")
    graph.allocate("[gpu=0.25;nic=0.0001]", job="a")
    graph.allocate("gpu/vram=40", job="b")
    graph.allocate("gpu", job="whole")
    parts = {REASON: f"slot{{{json.dumps(REASON)}}}/core", "workers": rgraph.Gang("node", 2)}
    graph.allocate(rgraph.Group(parts), job="train")
    graph.mark_down(3)
    seen = visit(graph)

    node, job = (" ".join(seen[view]["panel"].split()) for view in ("node", "train"))
    assert "gpu 1.25 of 3 free gpu0 job a (0.25) job b (0.5) 0.75 in use" in node
    assert "gpu1 job whole gpu2 free" in node
    assert "nic0 job a (0.0001) 0.0001 in use" in node
    assert f"part {REASON}" in node
    assert f"Parts {REASON} 1 slot of {REASON} node0 workers 2 members node1 node2" in job
    assert seen["images"] == 0

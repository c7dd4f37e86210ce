"""A jobspec file gets resource-query's answer, and a shape gets the library's."""

import json
import subprocess
import sys

import rgraph


def test_a_shape_spills_and_a_jobspec_file_does_not(tmp_path):
    graph, file = tmp_path / "graph.json", tmp_path / "job.json"
    rgraph.generate("node/socket=2/core=3").save(graph)
    slots = {"type": "slot", "count": 3, "label": "a", "with": [{"type": "core", "count": 2}]}
    file.write_text(json.dumps({"version": 1, "resources": [slots], "tasks": [], "attributes": {}}))
    command = [sys.executable, "-m", "rgraph", "query", "-L", graph]
    for request, fits in (file, False), ("slot=3/core=2", True):
        script = f"match allocate {request}\n"
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
        assert ("No matching resources" not in done.stdout) == fits
        assert ("RESOURCES=ALLOCATED" in done.stdout) == fits

"""How `rgraph query` takes a line apart, and when it reads a jobspec."""

import json
import subprocess
import sys

import pytest
from support.querying import jobspec_of, results, slot


@pytest.mark.parametrize("space", [" ", "   ", "\t", " \x1f", "\N{EM SPACE}"])
def test_any_white_space_parts_words(space):
    line = space.join(["", "get-status", "/cluster0", ""])
    assert results(line) == ["/cluster0 is up"]


def test_words_that_look_alike_are_told_apart():
    paths = [f"/cluster0/rack0/node{id}" for id in (1, 2, 1)]
    assert results("\n".join(f"e {path}" for path in paths)) == [f"{path} is up" for path in paths]


def test_a_jobspec_is_read_anew_however_soon_it_is_rewritten(tmp_path):
    file = tmp_path / "job.json"
    command = [sys.executable, "-m", "rgraph", "query", "-F", "rlite"]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as process:
        for cores in [1, 2, 3] * 10:
            file.write_text(json.dumps(jobspec_of(slot({"type": "core", "count": cores}))))
            print(f"match without_allocating {file}", file=process.stdin, flush=True)
            r_lite, *_ = [process.stdout.readline() for _ in range(6)]
            ids = json.loads(r_lite)[0]["children"]["core"].split("-")
            assert int(ids[-1]) - int(ids[0]) + 1 == cores

"""What only the `rgraph` command reads: scripts for `query`, and job traces."""

import gzip
import io
import json
import re
from contextlib import chdir, redirect_stderr, redirect_stdout

from support.querying import query

from fuzz import Refused, check_message, target, text_of
from fuzz.samples import SCRATCH, busy_graph, idle_graph, sample
from rgraph._cli import main

SCRIPT = """
match allocate node/[core=2;gpu]
multi-match allocate_orelse_reserve job.yaml node=2
match satisfiability node=9
# a comment
explain node=4
update allocate jgf job.json 9 500 10
partial-cancel 3 rv1exec R.json stats
gang @w 1-2 core=0.5 max_per=node:1 constraints="not rank:0"
group @g head=core workers=@w within=node
match allocate @w
grow 4 1
cancel-members 4 0
repair 4 admin
cancel 1
"""
BROWSING = """
find status=down and (names=node[0-3] or property=big)
set-status /cluster0/rack0 down
get-status 0-1
set-property node1 a=b
get-property node[0-1]
remove-property node1 a
attach R.json
remove node3
ls rack1
tree -a node1/socket0
"""
TRACE = """; MaxNodes: 2
1  0 -1 100 3 -1 -1  3 100 -1 1 -1 -1 -1 -1 -1 -1 -1
2 10 -1 0.5 4 -1 -1 -1  -1 -1 1 -1 -1 -1 -1 -1 -1 -1
3 60 -1  -1 2 -1 -1  2 100 -1 5 -1 -1 -1 -1 -1 -1 -1
4 70 -1  10 1 -1 -1  1 100 -1 2 -1 -1 -1 -1 -1 -1 -1 more
4 -1 -1  20 1 -1 -1  1 100 -1 3 -1 -1 -1 -1 -1 -1 -1
"""

HELD = idle_graph().allocate("core")
busy_graph().save(SCRATCH / "graph")
(SCRATCH / "job.yaml").write_bytes(sample("formats/job.yaml"))
(SCRATCH / "job.json").write_text(json.dumps(HELD.to_jgf()))
(SCRATCH / "R.json").write_text(json.dumps(HELD.to_r()))


@target(
    SCRIPT,
    BROWSING,
    "list\ninfo 1\nstat\ncat job.yaml\nhelp match\nquit",
    words=[*sorted({*SCRIPT.split(), *BROWSING.split()}), "\n", " 0-4000000000", "true", "false"],
)
def script(data):
    if re.search(r"\.\.|(?<![\w\]])/(?!cluster0)", text_of(data)) or b"\0" in data[:4]:
        raise Refused  # it could name a file outside the scratch folder
    with chdir(SCRATCH):
        _, _, errors = query(data, "-L", "graph", "-F", ("simple", "rv1")[len(data) % 2])
    for error in errors:
        check_message(error)


@target(TRACE, gzip.compress(TRACE.encode(), mtime=0), words=["; MaxProcs: ", "1e12", "nan", " -1"])
def swf(data):
    (SCRATCH / "trace").write_bytes(data)
    policy = ("easy", "conservative")[len(data) % 2]
    out = io.TextIOWrapper(printed := io.BytesIO(), write_through=True)
    with redirect_stdout(out), redirect_stderr(io.StringIO()) as err:
        status = main(["replay", str(SCRATCH / "trace"), "--shape=node=2/core=2", "-Q", policy])
    if status:  # the fuzzer also writes there, as modules are imported
        check_message(err.getvalue().partition("rgraph: ")[2].removesuffix("\n"))
        raise Refused
    assert not re.search(r"\b(nan|inf)\b| -[0-9]", printed.getvalue().decode())

#!/usr/bin/env python3
"""Race programs that speak resource-query on the same files and commands.

    race.py 'rgraph query' /path/to/resource-query
    race.py --cluster 16k --only backfill 'rgraph query'

Each contender is driven through pipes, so it must flush its output whenever it waits for
input. Every answer is checked; a wrong one ends the race with status 1. With two
contenders, the last column is the second one's cost divided by the first one's.
"""

from __future__ import annotations

import argparse
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from referee import Foul, check
from workloads import CLUSTERS, WORKLOADS, Job, Step, Workload

# The aggregates that Fluxion prunes best with. Other programs may ignore the flag.
PRUNE = "ALL:core,ALL:node,ALL:gpu"


def script(work: Workload, steps: list[Step], folder: Path, files: dict[Job, Path]) -> bytes:
    lines = []
    for verb, subject in steps:
        if verb == "cancel":
            lines.append(f"cancel {subject}")
        elif verb in ("down", "up"):
            lines.append(f"set-status {work.cluster.path(subject)} {verb}")
        else:
            if subject not in files:
                files[subject] = folder / f"job{len(files)}.json"
                files[subject].write_text(json.dumps(subject.jobspec()))
            how = "allocate_orelse_reserve" if verb == "reserve" else "allocate"
            lines.append(f"match {how} {files[subject]}")
    return "\n".join([*lines, "get-status /cluster0", ""]).encode()


def converse(process: subprocess.Popen[bytes], commands: bytes) -> tuple[float, bytes]:
    """Send `commands` and read to the closing status line; return the seconds and the output."""
    stdin, stdout = process.stdin, process.stdout
    assert stdin
    assert stdout
    output = bytearray()
    writer = threading.Thread(target=stdin.write, args=(commands,), daemon=True)
    start = time.perf_counter()
    writer.start()
    while b"/cluster0 is " not in output[-64:]:
        chunk = stdout.read(1 << 20)
        if not chunk:
            raise Foul(f"it stopped early; last output: {bytes(output[-200:])!r}")
        output += chunk
    return time.perf_counter() - start, bytes(output)


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def run(command: str, work: Workload, graph: Path) -> tuple[float, float, float]:
    """Return seconds to load, peak MB, and microseconds for each timed command."""
    files: dict[Job, Path] = {}
    phases = [script(work, steps, graph.parent, files) for steps in ([], work.setup, work.timed)]
    flags = ["-L", str(graph), "-f", work.cluster.format, "-P", work.policy]
    flags += ["-F", "rv1_nosched", "-p", PRUNE, "-d"]
    process = subprocess.Popen(
        shlex.split(command) + flags, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )
    try:
        (load, _), (_, before), (timed, during) = [converse(process, text) for text in phases]
        memory = peak_megabytes(process.pid)
    finally:
        process.kill()
        process.wait()
    check(work, (before + during).decode())
    return load, memory, timed / len(work.timed) * 1e6


def report(name: str, unit: str, samples: list[list[float]]) -> list[float]:
    """Print a row of the table, and return each contender's median."""
    medians = [statistics.median(column) for column in samples]
    ratio = medians[-1] / medians[0]
    cells = "".join(f"{value:14.2f}" for value in medians)
    print(
        f"{name:14}{unit:11}{cells}" + (f"{ratio:10.1f}x" if len(samples) > 1 else ""), flush=True
    )
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("contenders", nargs="+", metavar="COMMAND")
    parser.add_argument("--cluster", choices=CLUSTERS, default="1k")
    parser.add_argument("--only", choices=WORKLOADS, action="append")
    parser.add_argument("--runs", type=int, default=1, help="report the median of this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures there")
    args = parser.parse_args()

    cluster = CLUSTERS[args.cluster]
    loads: list[list[float]] = [[] for _ in args.contenders]
    memories: list[list[float]] = [[] for _ in args.contenders]
    workloads = {}
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "cluster.json")
        graph.write_text(json.dumps(cluster.document()))
        for name in args.only or WORKLOADS:
            work = WORKLOADS[name](cluster, random.Random(args.seed))
            costs: list[list[float]] = [[] for _ in args.contenders]
            for _ in range(args.runs):
                for i, command in enumerate(args.contenders):
                    try:
                        figures = run(command, work, graph)
                    except (Foul, OSError) as fault:
                        sys.exit(f"{name}: {command}: {fault}")
                    for column, figure in zip((loads, memories, costs), figures, strict=True):
                        column[i].append(figure)
            workloads[name] = report(name, "us/command", costs)
    load, memory = report("load", "s", loads), report("memory", "MB", memories)
    if args.json:
        args.json.write_text(json.dumps({"workloads": workloads, "load": load, "memory": memory}))
    if len(args.contenders) > 1:
        ratios = [medians[-1] / medians[0] for medians in workloads.values()]
        mean = statistics.geometric_mean(ratios)
        print(f"workloads: geometric mean {mean:.1f}x, worst {min(ratios):.1f}x")


if __name__ == "__main__":
    main()

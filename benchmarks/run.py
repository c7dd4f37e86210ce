"""Measures every figure of docs/performance.md in one run. `make bench` calls it.

Each part is one command, run from the project's root. What it prints is kept as PART.txt in the
results' folder, and run.json has the machine and each part's command, seconds and exit status. A
part that fails, or is over a budget, doesn't stop the rest, but makes the exit status 1.
"""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RESULTS = Path("build/bench")
# Each seed of the busy cluster also has its own kind of node.
SEEDS = {
    1: "[socket=2/[core=48;gpu=2];memory=512{unit:GB}]",
    2: "[core=96;gpu=4;memory=512{unit:GB}]",
    3: "[socket=4/[core=24;gpu;memory=128{unit:GB}]]",
}
# Fluxion takes too long over the other two workloads on 16,384 nodes.
AT_16K = ("node-jobs", "queue-jobs", "refusals", "backfill", "failures")

Part = tuple[str, list[object]]


def script(name: str, *arguments: object) -> list[object]:
    return [f"benchmarks/{name}.py", *arguments]


def tests(name: str, *arguments: object) -> list[object]:
    # A round of a millisecond keeps the cost of reading the clock out of the small figures.
    timing = "--benchmark-min-time=0.001", "--benchmark-max-time=0.25"
    return ["-m", "pytest", "-q", "--benchmark-quiet", *timing, *script(f"test_{name}", *arguments)]


def race(fluxion: Path, cluster: str, seed: int, *arguments: str) -> Part:
    name = f"race-{cluster}-{seed}"
    options = "--cluster", cluster, "--seed", seed, "--json", RESULTS / f"{name}.json", *arguments
    return name, script("race/race", *options, "rgraph query", shlex.quote(str(fluxion)))


def parts(fluxion: Path | None, traces: Path | None, logs: Path | None) -> Iterator[Part]:
    if fluxion:
        yield from (race(fluxion, "1k", seed) for seed in SEEDS)
        yield race(fluxion, "16k", 1, *(f"--only={workload}" for workload in AT_16K))
    yield "scale", tests("scale", f"--benchmark-json={RESULTS / 'scale.json'}")
    yield "plot", script("plot", RESULTS, RESULTS / "performance.svg")
    yield "memory", tests("memory", "-k", "a_million_nodes")
    for seed, node in SEEDS.items():
        yield f"churn-{seed}", script("churn", "--seed", seed, "--node", node)
        yield f"accounts-{seed}", script("accounts", "--seed", seed)
    if traces:
        yield "gpu-sharing", script("gpu_sharing", traces)
        yield "packing", script("packing", traces, "--shuffles", 1)
    yield "kubernetes", tests("kubernetes", "-k", "not dump")
    yield "kubernetes-place", tests("kubernetes_place")
    yield "planners", script("planners")
    yield "overshoot", script("overshoot", "--seeds", 20)
    if logs:
        yield "simulation", script("backfill/race", logs)
    yield "journal", tests("journal")


def run(name: str, arguments: list[object]) -> dict[str, object]:
    command = [sys.executable, *map(str, arguments)]
    print(f"\n== {name}: python {shlex.join(command[1:])}", flush=True)
    output, start = RESULTS / f"{name}.txt", time.perf_counter()
    with output.open("w") as file:
        status = subprocess.call(command, stdout=file, stderr=subprocess.STDOUT)
    seconds = round(time.perf_counter() - start)
    print(f"{output.read_text()}== {name} took {seconds} s", flush=True)
    return {"command": command, "seconds": seconds, "status": status}


def main() -> None:
    def path(text: str) -> Path | None:
        return Path(text).expanduser().absolute() if text else None

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resource-query", type=path, help="Fluxion's program of that name")
    parser.add_argument("--traces", type=path, help="the folder of Alibaba's GPU trace")
    parser.add_argument("--logs", type=path, help="the folder of the job logs")
    options = parser.parse_args()
    needs = {
        "the race with Fluxion, for want of RESOURCE_QUERY=PATH": options.resource_query,
        "packing GPUs, for want of TRACES=FOLDER": options.traces,
        "simulation, for want of LOGS=FOLDER": options.logs,
    }
    for what, given in needs.items():
        if given is None:
            print(f"Skipping {what}.")
        elif not given.exists():
            parser.error(f"there is no {given}")

    os.chdir(ROOT)
    RESULTS.mkdir(parents=True, exist_ok=True)
    for earlier in RESULTS.iterdir():
        earlier.unlink()
    done: dict[str, dict[str, object]] = {}
    machine = {"platform": platform.platform(), "cpus": os.cpu_count(), "python": sys.version}
    for name, arguments in parts(options.resource_query, options.traces, options.logs):
        done[name] = run(name, arguments)
        (RESULTS / "run.json").write_text(json.dumps({**machine, "parts": done}, indent=1))
    print(f"\nThe results are in {RESULTS}.")
    if failed := [name for name, part in done.items() if part["status"]]:
        sys.exit(f"These failed, or were over a budget: {', '.join(failed)}.")


if __name__ == "__main__":
    main()

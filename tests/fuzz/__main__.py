"""Runs fuzz targets under atheris, one at a time and each in a process of its own."""

import argparse
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path
from random import Random
from time import process_time

import atheris

from fuzz import all_targets

FLAGS = ["-max_len=16384", "-timeout=60", "-rss_limit_mb=3000", "-print_final_stats=1"]


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    add = parser.add_argument
    add("names", metavar="TARGET", nargs="*", help="default: all")
    add("--seconds", type=int, default=60, help="of CPU for each target (default: %(default)s)")
    add("--folder", type=Path, default="build/fuzz", help="for each corpus, log and finding")
    add("--replay", metavar="FILE", type=Path, help="give the targets this input, and stop")
    add("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        # It lasts for the whole run, since rgraph imports a reader when it is first needed.
        with atheris.instrument_imports(include=["rgraph"], enable_loader_override=False):
            return work(options.names[0], options.folder, options.seconds)
    targets = all_targets()
    if set(options.names) - targets.keys():
        parser.error(f"the targets are {', '.join(targets)}")
    names = options.names or list(targets)
    if options.replay:
        for name in names:
            targets[name](options.replay.read_bytes())
        return 0
    return max(supervise(name, options.folder / name, options.seconds) for name in names)


def supervise(name, folder, seconds):
    """Print a line on one target's run, and return 1 if it found something."""
    folder.mkdir(parents=True, exist_ok=True)
    log, began = folder / "log", children_cpu()
    command = [sys.executable, "-m", "fuzz", name, "--worker", f"--seconds={seconds}"]
    with log.open("wb") as out:
        failed = subprocess.call([*command, f"--folder={folder}"], stdout=out, stderr=out) != 0
    runs = re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes()) or [0]
    verdict = f"FAILED: see {log}" if failed else "ok"
    cost = f"{children_cpu() - began:5.0f} s of CPU {int(runs[-1]):12,} runs"
    print(f"{name:<20} {cost}  {verdict}", flush=True)
    return int(failed)


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def work(name, folder, seconds):
    target = all_targets()[name]
    corpus, dictionary = folder / "corpus", folder / "dictionary"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [*FLAGS, f"-artifact_prefix={folder}/"]
    if target.words:
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
        dictionary.write_text("".join(f'"{word}"\n' for word in escaped))
        flags.append(f"-dict={dictionary}")

    def mutate(data, longest, seed):
        random = Random(seed)
        if target.edit and random.random() < 0.9:
            data = target.edit(data, random, target.seeds, lambda part: atheris.Mutate(part, 200))
            return data[:longest]
        return atheris.Mutate(data, longest)

    def run(data):
        target(data)
        if process_time() > seconds:
            signal.raise_signal(signal.SIGUSR1)  # on which libFuzzer prints its figures and stops

    atheris.Setup([name, *flags, str(corpus)], run, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())

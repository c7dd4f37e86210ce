"""Compares the matcher with an exhaustive search on random cases, and prints the totals."""

import argparse
import sys
from collections import Counter, defaultdict
from multiprocessing import Pool
from time import perf_counter

from exhaustive.compare import Result, check, script

VERDICTS = ("fits", "busy", "down", "impossible", "unknown")


def check_briefly(seed: int) -> Result:
    result = check(seed)
    result.script.clear()
    return result


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m exhaustive", description=__doc__)
    add = parser.add_argument
    add("--cases", type=int, default=1000, help="default: %(default)s")
    add("--first-seed", type=int, default=0, help="default: %(default)s")
    add("--jobs", type=int, default=1, help="processes (default: %(default)s)")
    add("--seed", type=int, help="print this one case as a script, and stop")
    options = parser.parse_args()
    if options.seed is not None:
        print(script(check(options.seed)))
        return 0

    began = perf_counter()
    table: dict[str, Counter[str]] = defaultdict(Counter)
    also: Counter[str] = Counter()
    failures: dict[str, list[int]] = defaultdict(list)
    seeds = range(options.first_seed, options.first_seed + options.cases)
    with Pool(options.jobs) as pool:
        for result in pool.imap(check_briefly, seeds, chunksize=64):
            for row in result.kind, "total":
                table[row].update(["cases", result.verdict] + ["failed"] * bool(result.failures))
            also.update(result.also)
            for failure in result.failures:
                failures[failure[:70]].append(result.seed)

    columns = ("cases", *VERDICTS, "failed")
    print(f"{'':20}", *(f"{column:>10}" for column in columns))
    for row in sorted(table, key=lambda row: (row == "total", row)):
        print(f"{row:20}", *(f"{table[row][column]:10}" for column in columns))
    print(", ".join(f"{name}: {count}" for name, count in sorted(also.items())))
    print(f"{perf_counter() - began:.1f} s")
    for failure, failed in sorted(failures.items()):
        print(f"{failure}: {len(failed)}, such as seeds", *failed[:12])
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

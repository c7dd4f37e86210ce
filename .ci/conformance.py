"""Runs Fluxion's test corpus against `rgraph query`. Arguments go to its runner.

Exits with status 1 unless the corpus is there, and the cases that fail are exactly those expected
to. With `--find` alone, it only says by its status whether the corpus is there.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

# Each of these expects behaviour that we don't want. docs/reference/fluxion.md has the reasons.
EXPECTED_FAILURES = {
    "down nodes make a request unsatisfiable": ["status-014", "status-022", "status-025"],
    "reserving too many nodes is satisfiable": ["satisfiability-001", "satisfiability-002"],
    "a reservation overlooks an attached node": ["grow-009"],
    "a tie is broken by an unstable sort": ["update-030", "flexible-008"],
    "a job outlives its last rank under one set of filters": ["cancel-023"],
    "`first` remembers earlier matches": [f"flexible-{n:03}" for n in (9, 12, 14, 15, 18)],
}


def main() -> int:
    beside = Path(__file__).resolve().parents[2] / "shared"
    runner = Path(os.environ.get("RGRAPH_REFERENCE", beside), "conformance", "run.py")
    if sys.argv[1:] == ["--find"]:
        return 0 if runner.is_file() else 1
    if not runner.is_file():
        print("conformance: no corpus: set RGRAPH_REFERENCE to its folder", file=sys.stderr)
        return 1
    query = [sys.executable, "-m", "rgraph", "query"]
    command = [sys.executable, runner, "--without", "fluxion-only", *sys.argv[1:], "--", *query]
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    print(report, end="")
    if not re.search(r"^\d+ passed, \d+ failed$", report, re.M):
        return 1
    failed = set(re.findall(r"^FAIL ([\w-]+)", report, re.M))
    expected = {case for cases in EXPECTED_FAILURES.values() for case in cases}
    surprises = [f"{case} fails" for case in sorted(failed - expected)]
    if not sys.argv[1:]:  # or only some cases have been run
        surprises += [f"{case} passes, but is listed" for case in sorted(expected - failed)]
    print(f"conformance: {'; '.join(surprises) or 'no unexpected result'}")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())

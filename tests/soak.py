"""Runs the state machine for as many steps as asked, and reports each history that fails.

To see a failure's calls, run it alone: `python tests/soak.py --seed SEED --steps 50 --verbose`.
"""

import argparse
import gc
import sys
import time
import traceback
from math import inf

from engine.test_state_machine import history

LENGTH = 50


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1000, help="of the first history")
    parser.add_argument("--vertices", type=int, default=inf, help="stop growing a graph here")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    failures = 0
    gc.freeze()
    gc.set_threshold(50_000)  # the model makes little but short-lived objects
    for done, seed in enumerate(range(options.seed, options.seed + options.steps // LENGTH), 1):
        try:
            history(seed, LENGTH, options.vertices)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # pytest's own failures are not Exceptions
            failures += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {seed}: {type(error).__name__} in {place.name}: {place.line}", flush=True)
            if options.verbose:
                traceback.print_exception(error)
        if done % 200 == 0 or done == options.steps // LENGTH:
            seconds = time.process_time()
            print(f"{done * LENGTH} steps, {failures} failures, {seconds:.0f} s", flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())

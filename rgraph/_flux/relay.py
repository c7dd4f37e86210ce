"""A script for Flux's Python, which alone has Flux's bindings: it makes requests for `instance`.

A line of input is [topic, payload], and its answer is a line of {"result"} or {"errno", "error"}.
Requests go to rank 0, where the scheduler and the inventory are.
"""

import json
import sys


def main() -> None:
    import flux

    handle = None
    for line in sys.stdin:
        try:
            handle = handle or flux.Flux()
            answer = {"result": handle.rpc(*json.loads(line), nodeid=0).get()}
        except OSError as error:
            answer = {"errno": error.errno, "error": error.strerror or str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()

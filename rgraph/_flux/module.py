"""The file that Flux loads. It makes rgraph importable under Flux's Python, and then runs it."""

import sys
from typing import Any
from urllib.parse import unquote

_PATH = "python-path="


def mod_main(handle: Any, *arguments: str) -> None:
    # They go first, or another rgraph in Flux's Python would win. `flux` is imported already.
    sys.path[:0] = [unquote(arg.removeprefix(_PATH)) for arg in arguments if arg.startswith(_PATH)]
    from rgraph._flux.broker import Broker

    Broker(handle, *(arg for arg in arguments if not arg.startswith(_PATH))).run()

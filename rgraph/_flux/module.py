"""The file that Flux loads. It makes rgraph importable under Flux's Python, and then runs it."""

import sys
from typing import Any
from urllib.parse import unquote

_PATH = "python-path="


def mod_main(handle: Any, *arguments: str) -> None:
    sys.path += [unquote(each.removeprefix(_PATH)) for each in arguments if each.startswith(_PATH)]
    from rgraph._flux.broker import Broker

    Broker(handle, *(each for each in arguments if not each.startswith(_PATH))).run()

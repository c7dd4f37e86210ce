"""Checks the engine's layers. Its files share one namespace, so the compiler can't.

1. A folder uses only the functions and types of its own and of the folders before it.
2. Only the folders that own the graph's state assign to a row, a hold or a job.
3. A search changes nothing: no function of its folders leads to one that logs a change for undo.

Usage: engine_layers.py [FOLDER]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

OWNERS = ("base", "store", "jobs", "topology")
SEARCHES = ("match", "exact", "gang", "fit", "analysis")
LAYERS = (*OWNERS, *SEARCHES, "commit", "api", "queue")
LOGS_A_CHANGE = "log_change"

DEFINITION = re.compile(
    r"^(?:cdef (?:class|struct|union|enum) (\w+)|(?:cdef|cpdef|def) [^\n=(]*?(\w+)\()", re.M
)
USE = re.compile(r"(?<![\w.])(?:\w+(?=\()|[A-Z][a-z]\w*|by_\w+)")  # a call, a type or a comparison
ELEMENT = r"\w+(?:\.\w+|\[(?:[^][\n]|\[[^][\n]*\])*\])*"  # such as g.rows[g.rows[r].parent].load
WRITE = re.compile(
    rf"^ +(?:{ELEMENT}, )*\w+\.(?:graph\.)?(?=(?:rows|holds|job_table)\[){ELEMENT}"
    rf"(?:, {ELEMENT})* [-+|&^]?=(?!=)"
    r"|(?<!const )\b(?:Row|Hold|Job)\* ",  # a pointer that could be written through
    re.M,
)
NOT_CODE = re.compile(r'""".*?"""|#[^\n]*|(?<!f)"(?:[^"\\\n]|\\.)*"', re.S)


class Definition(NamedTuple):
    layer: str
    uses: set[str]
    place: str


def code_of(path: Path) -> str:
    """Without its comments and text, and with every line where it was."""
    return NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), path.read_text("utf-8"))


def line_of(path: Path, code: str, found: re.Match[str]) -> str:
    line = code.count("\n", 0, found.start()) + 1
    return f"{path}:{line}"


def definitions_in(path: Path) -> Iterator[tuple[str, Definition]]:
    code = code_of(path)
    heads = list(DEFINITION.finditer(code))
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        uses = set(USE.findall(code[head.start() : following and following.start()]))
        yield head[1] or head[2], Definition(path.parent.name, uses, line_of(path, code, head))


def faults(engine: Path) -> Iterator[str]:
    paths = sorted(engine.rglob("*.pyx"))
    if strays := [path for path in paths if path.parent.name not in LAYERS]:
        yield from (f"{path}: it is in no layer" for path in strays)
        return
    defined = dict(each for path in paths for each in definitions_in(path))
    for name, user in defined.items():
        for used in sorted(user.uses & defined.keys()):
            if LAYERS.index(defined[used].layer) > LAYERS.index(user.layer):
                yield f"{user.place}: {name} uses {used}, which is in {defined[used].layer}"

    for path in paths:
        code = "" if path.parent.name in OWNERS else code_of(path)
        for found in WRITE.finditer(code):
            yield f"{line_of(path, code, found)}: this layer may not write `{found[0].strip()}`"

    changers = {LOGS_A_CHANGE}
    functions = {name: each for name, each in defined.items() if name.islower()}
    while more := {name for name, each in functions.items() if each.uses & changers} - changers:
        changers |= more
    for name, user in defined.items():
        if user.layer in SEARCHES and (used := sorted(user.uses & changers - {name})):
            yield f"{user.place}: {name} is part of a search, and {used[0]} changes the graph"


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1] if sys.argv[1:] else "rgraph/_engine")))
    print(*found or ["engine layers: kept"], sep="\n")
    sys.exit(bool(found))

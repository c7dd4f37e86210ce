"""`rgraph diff`: how two graphs differ, with the exit statuses of diff(1)."""

from __future__ import annotations

import argparse
import sys

from rgraph._cli.overwriting import protect_inputs
from rgraph._cli.statuses import errors_as_trouble
from rgraph._cli.streams import file_or_stdin, write_lines
from rgraph._loading import load

_DIFFERENT = 1


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.epilog = "The exit status is 0 if they agree, 1 if they differ and 2 on an error."
    parser.add_argument("a", metavar="A", help="a graph, in any format that rgraph reads")
    parser.add_argument("b", metavar="B", help="the graph to compare it with")


@errors_as_trouble
def run(options: argparse.Namespace) -> None:
    from rgraph._diff import diff

    protect_inputs([options.a, options.b])
    differences = diff(load(file_or_stdin(options.a)), load(file_or_stdin(options.b)))
    write_lines(map(str, differences))
    if differences:
        sys.exit(_DIFFERENT)

"""Draws the cost of the small operations against the size of the cluster."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

OPERATIONS = {
    "test_allocate_and_release": ("Allocate and release", "#0072b2"),
    "test_mark_down_and_up": ("Mark down and up", "#d55e00"),
    "test_refuse": ("Refuse", "#009e73"),
}
STYLES = {"flat": ("", "o-"), "sockets": (", with sockets", "s--")}


def main(results: str, picture: str) -> None:
    lines: defaultdict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for result in json.loads(Path(results).read_text())["benchmarks"]:
        name, given = result["name"].partition("[")[0], result["params"]
        if name in OPERATIONS and not given.get("constraints"):
            kind, nodes = given["graph"]
            lines[name, kind][nodes] = result["extra_info"]["empty calls"]
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, kind), costs in sorted(lines.items()):
        (label, colour), (suffix, style) = OPERATIONS[name], STYLES[kind]
        axes.plot(list(costs), list(costs.values()), style, color=colour, label=label + suffix)
    sizes = sorted({nodes for costs in lines.values() for nodes in costs})
    axes.set(xscale="log", xlabel="Nodes", ylabel="Empty Python calls", ylim=(0, None))
    axes.set_xticks(sizes, [f"{nodes:,}" for nodes in sizes])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rgraph"}):
        figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", help="the file from pytest's --benchmark-json")
    parser.add_argument("picture", help="the SVG file to write")
    options = parser.parse_args()
    main(options.results, options.picture)

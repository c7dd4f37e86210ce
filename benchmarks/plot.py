"""Draws the race with Fluxion, and the cost of small operations against the size of the cluster."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import median

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#a0508c", "#bbbbbb"
OPERATIONS = {
    "test_allocate_and_release": ("Allocate and release", BLUE),
    "test_mark_down_and_up": ("Mark down and up", PURPLE),
    "test_refuse": ("Refuse", GREEN),
}


def closest_races(results: Path, cluster: str) -> dict[str, list[float]]:
    """Each workload's microseconds for rgraph and Fluxion, from the seed with the lowest ratio."""
    files = results.glob(f"race-{cluster}-*.json")
    seeds = [json.loads(file.read_text())["workloads"] for file in files]
    return {
        name: min((seed[name] for seed in seeds), key=lambda pair: pair[1] / pair[0])
        for name in (seeds[0] if seeds else ())
    }


def scale_results(results: Path) -> list[dict]:
    file = results / "scale.json"
    return json.loads(file.read_text())["benchmarks"] if file.exists() else []


def empty_call(results: Path) -> float:
    """The run's usual seconds for one. It turns ratios, which are steady, back into times."""
    return median(each["extra_info"]["seconds of an empty call"] for each in scale_results(results))


def dearest_costs(results: Path) -> dict[str, dict[int, float]]:
    """Each operation's microseconds at each size, for the dearest kind of node and of request."""
    costs: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for result in scale_results(results):
        if (name := result["name"].partition("[")[0]) in OPERATIONS:
            _, nodes = result["params"]["graph"]
            cost = result["extra_info"]["empty calls"] * empty_call(results) * 1e6
            costs[name][nodes] = max(cost, costs[name].get(nodes, 0))
    return costs


def draw_race(axes: Axes, races: dict[str, list[float]]) -> None:
    names = sorted(races, key=lambda name: races[name][1] / races[name][0])
    ours, theirs = zip(*(races[name] for name in names), strict=True)
    axes.hlines(names, ours, theirs, color=GREY, linewidth=2)
    for times, label, colour in (ours, "rgraph", BLUE), (theirs, "Fluxion", ORANGE):
        axes.plot(times, names, "o", color=colour, markersize=8)
        write(axes, label, (times[-1], names[-1]), 9, color=colour, weight="bold")
    for name, (fast, slow) in races.items():
        write(axes, f"{slow / fast:,.0f}\N{MULTIPLICATION SIGN}", ((fast * slow) ** 0.5, name), 4)
    axes.set(
        xscale="log", xlabel="Time for each command, on a log scale", ylim=(-0.5, len(names) - 0.1)
    )
    axes.set_xticks([1, 10, 100, 1e3, 1e4], ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms"])
    axes.set_title("Against Fluxion, on 1,024 nodes", weight="bold")


def draw_scale(axes: Axes, costs: dict[str, dict[int, float]]) -> None:
    for name, line in costs.items():
        (label, colour), sizes = OPERATIONS[name], sorted(line)
        axes.plot(sizes, [line[nodes] for nodes in sizes], "o-", color=colour)
        middle = (sizes[0] * sizes[-1]) ** 0.5
        if name == "test_refuse":  # the lowest line, which has little room above it
            write(axes, label, (middle, min(line.values())), -14, color=colour)
        else:
            write(axes, label, (middle, max(line.values())), 6, color=colour)
    top = max(max(line.values()) for line in costs.values())
    axes.set(xscale="log", xlabel="Nodes", ylabel="Microseconds", ylim=(0, 1.2 * top))
    axes.set_xticks(sizes, [f"{nodes:,}" for nodes in sizes])
    axes.set_title("From a thousand nodes to a million", weight="bold")


def write(axes: Axes, text: str, at: tuple[float, object], above: int, **style: str) -> None:
    axes.annotate(text, at, (0, above), textcoords="offset points", ha="center", **style)


def main(results: Path, picture: Path) -> None:
    panels = (draw_race, closest_races(results, "1k")), (draw_scale, dearest_costs(results))
    panels = [(draw, figures) for draw, figures in panels if figures]
    if not panels:
        raise SystemExit(f"{results} has no results to draw")
    figure = Figure(figsize=(5 * len(panels), 3.8), layout="constrained")
    figure.get_layout_engine().set(wspace=0.08)
    for place, (draw, figures) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), place)
        draw(axes, figures)
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rgraph"}):
        figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder that `make bench` filled")
    parser.add_argument("picture", type=Path, help="the SVG or PNG file to write")
    options = parser.parse_args()
    main(options.results, options.picture)

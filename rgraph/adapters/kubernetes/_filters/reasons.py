"""Says what keeps a pod off every node."""

from __future__ import annotations

from rgraph._base.quoting import printable
from rgraph._core import Hostlist
from rgraph.adapters.kubernetes._dra.devices import Failure
from rgraph.adapters.kubernetes._filters.scene import Scene
from rgraph.adapters.kubernetes._filters.table import objections

_MOST_CAUSES = 12
_MOST_NAMES = 3  # for each cause


def why_unschedulable(scene: Scene) -> str | None:
    """A line for each cause, the commonest first. None if some node would take the pod."""
    nodes = scene.cluster.present()
    reasons = objections(scene, nodes)
    if len(reasons) < len(nodes):
        failed = min((name for name in reasons if isinstance(reasons[name], Failure)), default="")
        return (
            f"the scheduler gives up at {printable(failed)}: {reasons[failed]}" if failed else None
        )
    if not nodes:
        return "the cluster has no nodes"
    names: dict[str, list[str]] = {}
    for name, reason in sorted(reasons.items()):
        names.setdefault(reason, []).append(name)
    causes = sorted(names.items(), key=lambda cause: (-len(cause[1]), cause[0]))
    lines = [f"0 of {_nodes(len(nodes))} can take the pod"]
    for reason, barred in causes[:_MOST_CAUSES]:
        some = f"{Hostlist(barred[:_MOST_NAMES])}{',...' if barred[_MOST_NAMES:] else ''}"
        lines.append(printable(f"  {_nodes(len(barred))}: {reason} ({some})", whole=True))
    if rest := sum(len(barred) for _, barred in causes[_MOST_CAUSES:]):
        lines.append(f"  {_nodes(rest)}: other causes")
    return "\n".join(lines)


def _nodes(count: int) -> str:
    return "1 node" if count == 1 else f"{count:,} nodes"

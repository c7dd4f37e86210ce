"""Reads what `kubectl get nodes,pods -A` prints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rgraph._core import Engine
from rgraph._errors import FormatError
from rgraph._formats.layout import Layout, cluster
from rgraph.adapters.kubernetes._objects.cluster import Cluster
from rgraph.adapters.kubernetes._objects.messages import Update, read_message
from rgraph.adapters.kubernetes._objects.names import default_levels


def read_dump(document: Mapping[str, Any]) -> Update:
    update = read_message(document)
    if not update.nodes.objects:
        raise FormatError("it has no Node: use `kubectl get nodes,pods -A -o json`")
    if update.nodes.page is not None and not update.nodes.page.is_last:
        raise FormatError("metadata.continue: it is only one page of a list")
    return update


def read_kubernetes(document: Mapping[str, Any]) -> Layout:
    update = read_dump(document)

    def populate(graph: Engine) -> None:
        Cluster(graph, default_levels(update.nodes.objects.values()), {}).apply(update)

    return Layout([cluster()], populate=populate)

"""From the changes that the engine reports, to the fields of a commit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rgraph._formats.journal.position import Position
from rgraph._formats.snapshot.document import GroupTable, encode_requests


def graph_fields(changes: dict[str, Any], position: Position) -> dict[str, Any]:
    """Those that have something to say. It brings the position's settings up to date."""
    encode_requests(changes["jobs"])
    table = GroupTable()
    runs = [(*run, *table.add([part])) for *run, part in changes.get("sections", ())]
    fields = {
        "settings": news_in(changes["settings"], position.settings),
        "groups": table.groups,
        "sections": runs,
        **{key: changes.get(key) for key in ("removed", "ended", "jobs", "debts")},
    }
    stated = {key: value for key, value in fields.items() if value}
    return stated | {"links": changes["links"]} if "links" in changes else stated


def count_sections(changes: dict[str, Any]) -> int:
    return sum(len(run[-1].ids) for run in changes.get("sections", ()))


def news_in(settings: Mapping[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """The settings that differ from the saved ones, which then take them on."""
    news = {key: value for key, value in settings.items() if saved.get(key, ...) != value}
    saved |= news
    return news

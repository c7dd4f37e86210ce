"""Flux's `access.private-mode`, in which a guest may learn nothing of other users' jobs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_PRIVILEGED = 1 | 8  # the roles `owner` and `admin`, which Flux exempts


class Privacy:
    """Until Flux's configuration has been heard, the mode counts as on."""

    def __init__(self, owner: int) -> None:
        self._owner = owner
        self._is_on = True
        self.is_known = False

    def configure(self, config: Mapping[str, Any]) -> None:
        """Flux checks the configuration itself, and sends the old one again if it is bad."""
        access = config.get("access", {})
        self._is_on = not isinstance(access, Mapping) or bool(access.get("private-mode"))
        self.is_known = True

    def restricts(self, roles: int) -> bool:
        """Whether a request that comes with these roles is from such a guest."""
        return self._is_on and not roles & _PRIVILEGED

    def may_restrict(self, user: int | None) -> bool:
        """Whether a job's user may be such a guest. Flux doesn't say what roles that user has."""
        return self._is_on and user != self._owner

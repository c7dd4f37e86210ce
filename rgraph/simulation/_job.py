"""One job of a simulation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rgraph._core import job_id, seconds
from rgraph._requests.gang import Gang
from rgraph._requests.group import Group
from rgraph._requests.request import Request


class Job:
    """What is submitted, when, and how long it runs. The options are for `Queue.submit`."""

    def __init__(
        self,
        job: int | str,
        request: Request | Gang | Group | str | Mapping[str, Any],
        *,
        submit: float,
        run: float,
        **options: Any,
    ) -> None:
        self.job = job_id(job)
        self.request = request if isinstance(request, Request | Gang | Group) else Request(request)
        self.submit = seconds(submit, "submit:")
        self.run = seconds(run, "run:")
        self.options = options

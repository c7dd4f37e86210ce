"""GET requests to an API server, as raw bytes. This is the only user of the official client.

The client supplies credentials and connections. Its models cost several times as much as plain
JSON, and its retries would hide failures, so neither is used. It raises errors of many unrelated
types, from itself, urllib3, YAML and credential plugins; each leaves here as an RGraphError.
"""

from __future__ import annotations

import io
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import yaml

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import printable, quote
from rgraph._documents.fields import as_mapping, mismatch
from rgraph._errors import FormatError, RGraphError
from rgraph.adapters.kubernetes._dra.kinds import GROUP, KINDS

Kubeconfig: TypeAlias = str | os.PathLike[str] | None

_CORE = {"Node": "/api/v1/nodes", "Pod": "/api/v1/pods"}
_THROTTLED_ATTEMPTS = 10
_LONGEST_WAIT = 300  # seconds that a server may ask for
_CONNECT_TIMEOUT = 10
_CHUNK = 1 << 16


class ServerError(RGraphError):
    """A request that failed. `status` is the server's code, or None if it gave none.

    `wait` is how many seconds the server asked to be left alone for.
    """

    def __init__(self, message: str, status: int | None = None, wait: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class _Body(io.RawIOBase):
    """A response's bytes as they arrive. Its own `readinto` would wait until a buffer is full."""

    def __init__(self, read_some: Callable[[int], bytes]) -> None:
        self._read_some = read_some

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read_some(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Server:
    """One cluster's API server. Any thread may use it."""

    def __init__(self, kubeconfig: Kubeconfig, context: str | None, timeout: float) -> None:
        if not isinstance(kubeconfig, str | os.PathLike | None):
            raise mismatch("kubeconfig", "a path", kubeconfig)
        if not isinstance(context, str | None):
            raise mismatch("context", "text", context)
        self._kubeconfig = _default_kubeconfig() if kubeconfig is None else os.fsdecode(kubeconfig)
        self._context = context
        self._timeouts = min(timeout, _CONNECT_TIMEOUT), timeout
        self._lock = threading.Lock()
        self._responses: set[Any] = set()
        self._closed = threading.Event()
        self._api = self._log_in()

    @contextmanager
    def get(self, kind: str, query: Mapping[str, object]) -> Iterator[BinaryIO]:
        """The body of a successful response about every object of a kind, as a file."""
        response = self._patiently(kind, query)
        try:
            with self._lock:
                if self._closed.is_set():
                    raise ServerError("the connection is closed")
                self._responses.add(response)
            yield io.BufferedReader(_Body(partial(self._read, kind, response)), _CHUNK)
        finally:
            with self._lock:
                self._responses.discard(response)
            response.close()
            response.release_conn()

    def close(self) -> None:
        """Interrupt whoever is reading a response, and drop the idle connections."""
        with self._lock:
            self._closed.set()
            for response in self._responses:
                with suppress(OSError, RuntimeError, ValueError):  # it has just ended
                    response.shutdown()
        self._api.close()

    def _patiently(self, kind: str, query: Mapping[str, object]) -> Any:
        """Ask for a page again when the server says to. A watch's caller does its own waiting."""
        for _ in range(0 if query.get("watch") else _THROTTLED_ATTEMPTS - 1):
            try:
                return self._in_any_version(kind, query)
            except ServerError as error:
                if not error.wait or self._closed.wait(error.wait):
                    raise
        return self._in_any_version(kind, query)

    def _in_any_version(self, kind: str, query: Mapping[str, object]) -> Any:
        if kind in _CORE:
            return self._request(kind, _CORE[kind], query)
        resource = KINDS[kind].resource
        for version in KINDS[kind].versions:
            path = f"/apis/{GROUP}/{version}"
            try:
                return self._request(kind, f"{path}/{resource}", query)
            except ServerError as error:
                # The server checks a user's leave before it looks whether it has the kind at all.
                is_absent = error.status == HTTPStatus.NOT_FOUND or (
                    error.status == HTTPStatus.FORBIDDEN and self._lacks(kind, path)
                )
                if not is_absent:
                    raise
        problem = f"the server has no {resource}.{GROUP}, which DRA needs"
        raise ServerError(f"{self._api.configuration.host}: {problem}", HTTPStatus.NOT_FOUND)

    def _lacks(self, kind: str, path: str) -> bool:
        """Whether a version of the API is known not to have a kind. Any user may ask that."""
        try:
            with closing(self._request(kind, path, {})) as response:
                listed = json.loads(self._read_all(kind, response))["resources"]
            return all(each["name"] != KINDS[kind].resource for each in listed)
        except ServerError as error:
            return error.status == HTTPStatus.NOT_FOUND
        except (LookupError, RecursionError, TypeError, ValueError):
            return False

    def _request(self, kind: str, path: str, query: Mapping[str, object]) -> Any:
        api = self._api
        try:
            method, url, headers, *_ = api.param_serialize(
                "GET",
                path,
                query_params=list(query.items()),
                header_params={"Accept": "application/json"},
                auth_settings=["BearerToken"],
            )
            headers = {name: _sendable(value) for name, value in headers.items()}
            response = api.call_api(method, url, headers, _request_timeout=self._timeouts).response
        except Exception as error:
            raise self._failure(kind, getattr(error, "reason", None) or error) from error
        if response.status == HTTPStatus.OK:
            return response
        reason = response.reason
        with closing(response), suppress(LookupError, RecursionError, TypeError, ValueError):
            reason = json.loads(self._read_all(kind, response))["message"]
        if response.status == HTTPStatus.UNAUTHORIZED:
            # The client renews some credentials, but not a token file or a certificate.
            with suppress(RGraphError):
                self._api = self._log_in()
        raise self._failure(kind, reason, response.status, _wait_asked_by(response))

    def _read_all(self, kind: str, response: Any) -> bytes:
        return _Body(partial(self._read, kind, response)).readall()

    def _read(self, kind: str, response: Any, most: int) -> bytes:
        try:
            return bytes(response.read1(most))
        except Exception as error:
            raise self._failure(kind, getattr(error, "reason", None) or error) from error

    def _failure(
        self, kind: str, reason: object, status: int | None = None, wait: int = 0
    ) -> ServerError:
        code = f"HTTP {status}: " if status else ""
        problem = f"can't read {plural(kind)}: {code}{printable(reason)}"
        return ServerError(f"{self._api.configuration.host}: {problem}", status, wait)

    def _log_in(self) -> Any:
        try:
            from kubernetes import client, config
        except ImportError as error:
            raise missing_extra("kubernetes", "kubernetes", "reading a live cluster") from error

        path = self._kubeconfig
        place = "service account" if path is None else f"kubeconfig {quote(path)}"
        settings = client.Configuration()
        settings.host = ""  # or a cluster with no `server` would mean this host
        settings.retries = False
        settings.connection_pool_maxsize = len(_CORE) + len(KINDS)
        try:
            if path is None:
                if self._context is not None:
                    raise ValueError(f"there is no kubeconfig, so no {quote(self._context)}")
                config.load_incluster_config(settings)
            else:
                if not _exists(path):
                    raise ValueError("no such file")
                files = _read_kubeconfigs(path)
                if self._context is None:  # pinned, so that logging in again can't change clusters
                    self._context = _current_context(files.values())
                paths = os.pathsep.join(files)
                config.load_kube_config(paths, self._context, settings, persist_config=False)
            if not settings.host:
                raise ValueError("its cluster has no server")
            return client.ApiClient(settings)
        except yaml.MarkedYAMLError as error:  # whose text quotes the line, which may be a secret
            line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise FormatError(f"{place}: bad YAML{line}: {printable(error.problem)}") from None
        except Exception as error:
            raise FormatError(f"{place}: {printable(error)}") from error


def plural(kind: str) -> str:
    return KINDS[kind].resource if kind in KINDS else f"{kind.lower()}s"


def _sendable(header: str) -> str:
    """A token's file may end with a newline. The client's own complaint would quote the token."""
    if not (header := header.strip()).isprintable():
        raise ValueError("the token has a line break or a control character in it")
    return header


def _wait_asked_by(response: Any) -> int:
    """A server that is too busy may not say for how long."""
    if (text := response.headers.get("Retry-After", "").strip()).isdecimal() and len(text) < 10:
        return min(max(int(text), 1), _LONGEST_WAIT)
    return int(response.status == HTTPStatus.TOO_MANY_REQUESTS)


def _read_kubeconfigs(paths: str) -> dict[str, Any]:
    """By path. Like kubectl, and unlike the client, it passes over those that are empty."""
    files = (Path(os.path.expanduser(path)) for path in paths.split(os.pathsep) if _exists(path))
    documents = {str(file): yaml.safe_load(file.read_bytes()) for file in files}
    if not any(documents.values()):
        raise ValueError("it is empty")
    return {path: document for path, document in documents.items() if document}


def _current_context(documents: Iterable[Any]) -> str:
    """For kubectl the first file that names one decides. For the client, the last would."""
    for document in documents:
        if context := as_mapping(document, "the file").get("current-context"):
            return str(context)
    raise ValueError("it has no current-context")


def _default_kubeconfig() -> str | None:
    """The files that kubectl would read, or None in a pod that has none."""
    paths = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return None if "KUBERNETES_SERVICE_HOST" in os.environ and not _exists(paths) else paths


def _exists(paths: str) -> bool:
    return any(os.path.exists(os.path.expanduser(path)) for path in paths.split(os.pathsep))

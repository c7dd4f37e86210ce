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
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import Any, BinaryIO, TypeAlias

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import printable, quote
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError, RGraphError

Kubeconfig: TypeAlias = str | os.PathLike[str] | None

_CALLS = {"Node": "list_node", "Pod": "list_pod_for_all_namespaces"}
_CONNECT_TIMEOUT = 10
_CHUNK = 1 << 16


class ServerError(RGraphError):
    """A request that failed. `status` is the server's code, or None if it gave none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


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
        self._closed = False
        self._api = self._log_in()

    @contextmanager
    def get(self, kind: str, query: Mapping[str, object]) -> Iterator[BinaryIO]:
        """The body of a successful response about every Node or Pod, as a file."""
        response = self._request(kind, query)
        try:
            with self._lock:
                if self._closed:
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
            self._closed = True
            for response in self._responses:
                with suppress(OSError, RuntimeError, ValueError):  # it has just ended
                    response.shutdown()
        self._api.api_client.close()

    def _request(self, kind: str, query: Mapping[str, object]) -> Any:
        try:
            call = getattr(self._api, _CALLS[kind])
            return call(**query, _preload_content=False, _request_timeout=self._timeouts)
        except Exception as error:
            failure = self._failure(kind, error)
            if failure.status == HTTPStatus.UNAUTHORIZED:
                # The client renews some credentials, but not a token file or a certificate.
                with suppress(RGraphError):
                    self._api = self._log_in()
            raise failure from error

    def _read(self, kind: str, response: Any, most: int) -> bytes:
        try:
            return bytes(response.read1(most))
        except Exception as error:
            raise self._failure(kind, error) from error

    def _failure(self, kind: str, error: Exception) -> ServerError:
        status = getattr(error, "status", None) or None
        reason = getattr(error, "reason", None) or error
        with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
            reason = json.loads(getattr(error, "body", ""))["message"]
        host = self._api.api_client.configuration.host
        code = f"HTTP {status}: " if status else ""
        return ServerError(f"{host}: can't read {kind.lower()}s: {code}{printable(reason)}", status)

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
        settings.connection_pool_maxsize = len(_CALLS)
        try:
            if path is None:
                if self._context is not None:
                    raise ValueError(f"there is no kubeconfig, so no {quote(self._context)}")
                config.load_incluster_config(settings)
            else:
                if not _exists(path):
                    raise ValueError("no such file")
                if self._context is None:  # pinned, so that logging in again can't change clusters
                    self._context = config.list_kube_config_contexts(path)[1]["name"]
                config.load_kube_config(path, self._context, settings, persist_config=False)
            if not settings.host:
                raise ValueError("its cluster has no server")
            return client.CoreV1Api(client.ApiClient(settings))
        except Exception as error:
            raise FormatError(f"{place}: {printable(error)}") from error


def _default_kubeconfig() -> str | None:
    """The files that kubectl would read, or None in a pod that has none."""
    paths = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return None if "KUBERNETES_SERVICE_HOST" in os.environ and not _exists(paths) else paths


def _exists(paths: str) -> bool:
    return any(os.path.exists(os.path.expanduser(path)) for path in paths.split(os.pathsep))

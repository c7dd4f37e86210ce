"""Lists every object of a kind, a page at a time. A list is returned whole or not at all."""

from collections.abc import Mapping
from contextlib import closing
from http import HTTPStatus
from typing import Any, NotRequired, TypeAlias, TypedDict

from rgraph._documents import Document, parse_json
from rgraph._documents.fields import mismatch
from rgraph._errors import FormatError, RGraphError
from rgraph.adapters.kubernetes._dra.kinds import GROUP, KINDS
from rgraph.adapters.kubernetes._watch.transport import Kubeconfig, Server, ServerError, plural

Message: TypeAlias = dict[str, Any]

PAGE_SIZE = 500
TIMEOUT = 60

# What to ask for, by kind. Only bound, unfinished pods use anything.
QUERIES: Mapping[str, Mapping[str, object]] = {
    "Node": {},
    "Pod": {"fieldSelector": "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"},
    **{kind: {} for kind in KINDS},
}

_PAGED_ATTEMPTS = 2

_Position = TypedDict("_Position", {"resourceVersion": str, "continue": NotRequired[str]})


class _Page(TypedDict):
    kind: str
    metadata: _Position
    items: list[dict[str, Any]] | None


def list_cluster(kubeconfig: Kubeconfig = None, context: str | None = None) -> list[Message]:
    """A list of each kind, for an adapter."""
    with closing(Server(kubeconfig, context, TIMEOUT)) as server:
        return [first_list(server, kind, PAGE_SIZE) for kind in QUERIES]


def first_list(server: Server, kind: str, page_size: int) -> Message:
    """Nodes and pods are of use without DRA, so for its kinds a failure is a message too."""
    try:
        return list_all(server, kind, page_size)
    except RGraphError as error:
        if kind not in KINDS:
            raise
        return refusal(kind, error)


def refusal(kind: str, error: RGraphError) -> Message:
    """A Status, as the server gives when it refuses a list."""
    code = error.status if isinstance(error, ServerError) else None
    details = {"group": GROUP, "kind": KINDS[kind].resource}
    return {"kind": "Status", "code": int(code or 0), "message": str(error), "details": details}


def list_all(server: Server, kind: str, page_size: int) -> Message:
    """One consistent list. If pages keep expiring before the last is read, it is read unpaged."""
    for _ in range(_PAGED_ATTEMPTS):
        try:
            return _join_pages(server, kind, {**QUERIES[kind], "limit": page_size})
        except ServerError as error:
            if error.status != HTTPStatus.GONE:
                raise
    return _join_pages(server, kind, QUERIES[kind])


def _join_pages(server: Server, kind: str, query: Mapping[str, object]) -> Message:
    name = f"a page of {plural(kind)}"
    items: list[dict[str, Any]] = []
    tokens: set[str] = set()
    while True:
        with server.get(kind, query) as body:
            page = _read_page(Document(name, body.read()))
        if page["kind"] != f"{kind}List":
            raise mismatch(f"{name}: kind", f"{kind}List", page["kind"])
        items += page["items"] or ()
        version, token = page["metadata"]["resourceVersion"], page["metadata"].get("continue")
        if not version:  # a watch from there would start from now, and miss what came between
            raise mismatch(f"{name}: resourceVersion", "a version", version)
        if not token:
            return {"kind": page["kind"], "metadata": {"resourceVersion": version}, "items": items}
        if token in tokens:
            raise FormatError(f"{name}: it leads back to an earlier page")
        tokens.add(token)
        query = {**query, "continue": token}


def _read_page(document: Document) -> _Page:
    page = parse_json(document, _Page)
    for item in page["items"] or ():
        if isinstance(metadata := item.get("metadata"), dict):
            metadata.pop("managedFields", None)  # much of an object's size, and of no use here
    return page

"""Keeps a graph's devices in step with DRA's objects, and says whether a pod's claims fit."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import count
from typing import TYPE_CHECKING

from rgraph._base.quoting import printable
from rgraph._core import Engine, Vertex
from rgraph._errors import FormatError, RGraphError
from rgraph._mirror.nodes import Jobs
from rgraph.adapters.kubernetes._dra.claims import Claim, Spec, Want
from rgraph.adapters.kubernetes._dra.inventory import Inventory
from rgraph.adapters.kubernetes._dra.kinds import CLAIM
from rgraph.adapters.kubernetes._dra.offers import Ask, FatalError, Grant, Offers, UnmetError
from rgraph.adapters.kubernetes._dra.search import UndecidedError
from rgraph.adapters.kubernetes._dra.slices import Reach
from rgraph.adapters.kubernetes._dra.vertices import Vertices
from rgraph.adapters.kubernetes._objects.messages import Report, Update
from rgraph.adapters.kubernetes._objects.nodes import Node

if TYPE_CHECKING:
    from rgraph.adapters.kubernetes._filters.candidates import Candidate

_MAX_USERS = 256  # of one claim, which is Kubernetes' limit


class Failure(str):
    """An objection for which the scheduler gives up on the pod, even if other nodes have room."""

    __slots__ = ()


class Devices:
    """`home` gives the vertex of a node, by name."""

    def __init__(
        self, graph: Engine, nodes: Mapping[str, Node], home: Callable[[str], Vertex | None]
    ) -> None:
        self._nodes = nodes
        self._inventory = Inventory(graph)
        self._vertices = Vertices(graph, self._inventory, home)
        self._serials = count()

    def apply(self, update: Update, nodes: Iterable[str]) -> Jobs:
        """Call it once the named nodes have changed. Returns the jobs that lost a device."""
        return self._vertices.follow(self._inventory.apply(update.devices, update.refusal), nodes)

    def is_needed(self, pod: Candidate) -> bool:
        """Whether devices bear on where a pod goes. It is refused if they can't be known."""
        if pod.claims and (unreadable := self._inventory.unreadable):
            reason = unreadable[min(unreadable)]
            raise FormatError(f"resourceClaims: they can't be followed: {reason}")
        return bool(pod.claims) or not self._inventory.extended.keys().isdisjoint(pod.request)

    def stand_ins(self, request: Mapping[str, int], node: Node) -> dict[str, int]:
        """The extended resources that a node would serve with devices, as it doesn't list them."""
        extended = self._inventory.extended
        return {k: n for k, n in request.items() if k in extended and k not in node.allocatable}

    def objection(self, pod: Candidate, node: Node) -> str | None:
        try:
            self._grants(pod, node)
        except FatalError as error:
            return Failure(error)
        except UnmetError as error:
            return str(error)
        return None

    def hold(self, pod: Candidate, name: str) -> bool:
        """Allocate the claims of one more such pod on a node. The caller must roll it back."""
        try:
            granted = self._grants(pod, self._nodes[name])
        except UnmetError:
            return False
        claims = {}
        for ask, grants in granted:
            # No real claim has a name with no namespace.
            claim = Claim(ask.name or f"/{next(self._serials)}", "", None, ask.spec)
            claims[claim.name] = claim._replace(
                holdings=tuple(holding for _, holding in grants if holding),
                reaches=tuple(Reach(name) if d.binds_to_node else d.reach for d, _ in grants),
            )
        for key in {f"{pod.namespace}/{c.source}" for c in pod.claims if not c.is_template}:
            used, known = claims.get(key), self._inventory.claims[key]
            users = known.users | {f"/{next(self._serials)}"}
            claims[key] = (used or known)._replace(users=users)
        self._vertices.follow(self._inventory.apply({CLAIM: Report(claims)}))
        return True

    def likeness(self, pod: Candidate, node: Node) -> Hashable:
        """Equal for nodes on which `hold` succeeds equally often."""
        try:
            asks = self._asks(pod, node)
            return Offers(self._inventory, self._vertices, node, asks).likeness() if asks else ()
        except (UnmetError, RGraphError):  # perhaps in an alternative that a search never tries
            return (node.name,)

    def _grants(self, pod: Candidate, node: Node) -> list[tuple[Ask, list[Grant]]]:
        if not (self.is_needed(pod) and (asks := self._asks(pod, node))):
            return []
        try:
            grants = Offers(self._inventory, self._vertices, node, asks).grants()
        except UndecidedError as error:
            question = f"whether the claims fit on {printable(node.name)}"
            raise UndecidedError(f"can't tell {question}: {error}") from None
        return list(zip(asks, grants, strict=True))

    def _asks(self, pod: Candidate, node: Node) -> list[Ask]:
        """The claims that need devices. Those that have them are only checked."""
        known = self._inventory
        asks: list[Ask] = []
        for entry in pod.claims:
            name, title = f"{pod.namespace}/{entry.source}", f"claim {printable(entry.name)}"
            claim = (known.templates if entry.is_template else known.claims).get(name)
            if claim is None:
                kind = "ResourceClaimTemplate" if entry.is_template else "ResourceClaim"
                raise UnmetError(f"{title}: no {kind} {printable(name)}")
            if claim.is_terminating:
                raise UnmetError(f"{title}: it is being deleted")
            if len(claim.users - {pod.name.partition("/")[2]}) >= _MAX_USERS:
                raise UnmetError(f"{title}: {_MAX_USERS} pods use it already")
            if claim.reaches is None:
                if entry.is_template or all(ask.name != name for ask in asks):
                    asks.append(Ask(title, claim.spec, "" if entry.is_template else name))
            elif not all(reach.includes(node) for reach in claim.reaches):
                raise UnmetError(f"{title}: its devices are on other nodes")
        if extended := sorted(self.stand_ins(pod.request, node).items()):
            if known.unreadable:
                reason = known.unreadable[min(known.unreadable)]
                raise FormatError(f"{printable(extended[0][0])}: it can't be followed: {reason}")
            requests = tuple((Want("", known.extended[name], n),) for name, n in extended)
            asks.append(Ask(printable(", ".join(name for name, _ in extended)), Spec(requests)))
        for title, spec, _ in asks:
            if spec.unknown:
                raise FormatError(f"{title}: {spec.unknown}")
            for want in (want for ways in spec.requests for want in ways):
                if want.device_class not in known.classes:
                    raise UnmetError(f"{title}: no DeviceClass {printable(want.device_class)}")
        return asks

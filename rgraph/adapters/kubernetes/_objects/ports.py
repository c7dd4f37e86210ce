"""The ports that a pod takes on its node."""

from typing import NamedTuple

from rgraph._documents.fields import Fields, as_choice, as_flag, mappings_at, text_at
from rgraph.adapters.kubernetes._objects.fields import integer_at

_EVERY_ADDRESS = "0.0.0.0"


class Port(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes(self, other: "Port") -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or _EVERY_ADDRESS in (self.address, other.address)
        )


def read_ports(spec: Fields, place: str) -> tuple[Port, ...]:
    """Those of its containers and sidecars. Other init containers have ended by then."""
    ports = []
    for key in ("containers", "initContainers"):
        for container, here in mappings_at(spec, key, place):
            if "ports" in container and (
                key == "containers" or container.get("restartPolicy") == "Always"
            ):
                shared = spec.get("hostNetwork")
                shared = shared is not None and as_flag(shared, place + "hostNetwork")
                for port, there in mappings_at(container, "ports", here):
                    if shared or "hostPort" in port:
                        ports.append(_read_port(port, there, shared))
    return tuple(port for port in ports if port.number)


def _read_port(port: Fields, place: str, on_host_network: bool) -> Port:
    number = integer_at(port, "hostPort", place, 0, 65535)
    if on_host_network and not number:  # as the API server would fill it in
        number = integer_at(port, "containerPort", place, 0, 65535)
    protocol = as_choice(port.get("protocol") or "TCP", ("TCP", "UDP", "SCTP"), place + "protocol")
    return Port(number, protocol, text_at(port, "hostIP", place) or _EVERY_ADDRESS)

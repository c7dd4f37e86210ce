"""DRA's kinds of object."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rgraph._documents.fields import Fields
from rgraph.adapters.kubernetes._dra.claims import read_claim, read_class, read_template
from rgraph.adapters.kubernetes._dra.slices import read_slice, read_taint_rule

GROUP = "resource.k8s.io"
CLASS, SLICE, RULE = "DeviceClass", "ResourceSlice", "DeviceTaintRule"
CLAIM, TEMPLATE = "ResourceClaim", "ResourceClaimTemplate"


class Kind(NamedTuple):
    resource: str
    """Its name in URLs and in roles."""
    read: Callable[[Fields], Any]
    versions: tuple[str, ...] = ("v1", "v1beta2", "v1beta1")
    """Those that a server may have it in, the newest first."""


KINDS: Mapping[str, Kind] = {
    CLASS: Kind("deviceclasses", read_class),
    SLICE: Kind("resourceslices", read_slice),
    RULE: Kind("devicetaintrules", read_taint_rule, ("v1", "v1beta2", "v1alpha3")),
    CLAIM: Kind("resourceclaims", read_claim),
    TEMPLATE: Kind("resourceclaimtemplates", read_template),
}

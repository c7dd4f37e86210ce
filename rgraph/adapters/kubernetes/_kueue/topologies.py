"""What a pod set asks of the topology, from a Workload's fields or a template's annotations.

A level is known here by its depth: 1 for the widest, and 0 for the whole cluster.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from rgraph._base.quoting import quote
from rgraph._documents import Document, parse_json
from rgraph._documents.fields import (
    Fields,
    as_flag,
    as_mapping,
    as_positive,
    as_text,
    as_unicode,
    list_at,
    mapping_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._objects.selectors import Filter, read_filter

_MODES = ("required", "preferred", "unconstrained")
_SLICE_LEVEL, _SLICE_SIZE = "podSetSliceRequiredTopology", "podSetSliceSize"
_LAYERS = "podsetSliceRequiredTopologyConstraints"  # Kueue spells this one with a small s
_LAYER_KEYS = ("topology", "size")
_PREFIX = "kueue.x-k8s.io/podset-"
_FIELD_OF_ANNOTATION = {
    **{f"{mode}-topology": mode for mode in _MODES},
    "slice-required-topology": _SLICE_LEVEL,
    "slice-size": _SLICE_SIZE,
    "slice-required-topology-constraints": _LAYERS,
    "group-name": "podSetGroupName",
}
# Kueue has these others too, which with its default feature gates don't affect the assignment.
_ANNOTATIONS = (*_FIELD_OF_ANNOTATION, "replica-sizes", "topology-spreading")
_FIELDS = (*_FIELD_OF_ANNOTATION.values(), "podIndexLabel", "subGroupIndexLabel", "subGroupCount")
_GKE = "cloud.google.com/"
_TPU_SLICE = _GKE + "gke-tpu-slice-topology"
_CUBE_CHIPS = 64
_CUBE_STATE, _UNFIT = _GKE + "gke-tpu-partition-4x4x4-state", ["UNHEALTHY", "INCOMPLETE", "UNSET"]
_TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Layer(NamedTuple):
    """Each `size` pods lie in one domain of this depth."""

    depth: int
    size: int


class Topology(NamedTuple):
    required: int = 0
    preferred: int = 0
    layers: tuple[Layer, ...] = ()
    """Outermost first."""
    group: str = ""

    def inside(self, depth: int) -> Topology:
        """The same, with all the pods in one domain of this depth or a deeper one."""
        required = max(self.required, depth)
        layers = tuple(layer for layer in self.layers if layer.depth >= required)
        preferred = self.preferred if self.preferred > required else 0
        return Topology(required, preferred, layers, self.group)


def read_annotations(owner: Fields, place: str, pods: int, levels: Sequence[str]) -> Topology:
    metadata = mapping_at(owner, "metadata", place)
    annotations = mapping_at(metadata, "annotations", f"{place}metadata.")
    place += "metadata.annotations"
    given = {
        key.removeprefix(_PREFIX): value
        for key, value in annotations.items()
        if as_unicode(key, place).startswith(_PREFIX)
    }
    as_mapping(given, f"{place}: {_PREFIX}*", known=_ANNOTATIONS)
    fields = {
        field: _decode(field, given[key], f"{place}: {_PREFIX}{key}")
        for key, field in _FIELD_OF_ANNOTATION.items()
        if key in given
    }
    return read_topology_request(fields, place, pods, levels)


def _decode(field: str, value: object, place: str) -> object:
    text = as_unicode(value, place)
    if field == _LAYERS:
        return parse_json(Document(place, text.encode()))
    if field == _SLICE_SIZE and re.fullmatch(r"[0-9]{1,10}", text):
        return int(text)
    return _TRUTHS.get(text.lower(), text) if field == "unconstrained" else text


def read_topology_request(fields: Fields, place: str, pods: int, levels: Sequence[str]) -> Topology:
    def depth(level: object, role: str) -> int:
        if as_text(level, f"{place}: the {role} level") not in levels:
            known = ", ".join(levels)
            raise FormatError(f"{place}: the {role} level {quote(level)} is not one of {known}")
        return levels.index(level) + 1

    as_mapping(fields, place, known=_FIELDS)
    if fields.get("unconstrained") is not None:
        as_flag(fields["unconstrained"], f"{place}: unconstrained")
    modes = [mode for mode in _MODES if fields.get(mode) is not None and fields[mode] is not False]
    if len(modes) > 1:
        raise FormatError(f"{place}: it can't be both {modes[0]} and {modes[1]}")
    required, preferred = (depth(fields[mode], mode) if mode in modes else 0 for mode in _MODES[:2])

    layers: list[Layer] = []
    outer = Layer(required or preferred, pods)
    for level, size in _slices(fields, place):
        layer = Layer(depth(level, "slice"), as_positive(size, f"{place}: the slice size"))
        if layer.depth < outer.depth + bool(layers):  # only the first may share a level
            wider = levels[outer.depth - 1]
            raise FormatError(f"{place}: the slice level {quote(level)} is not below {wider}")
        if outer.size % layer.size:
            raise FormatError(f"{place}: slices of {quote(size)} don't divide {outer.size} pods")
        layers.append(outer := layer)
    group = text_at(fields, "podSetGroupName", f"{place}.")
    return Topology(required, preferred, tuple(layers), group)


def _slices(fields: Fields, place: str) -> Iterator[tuple[object, object]]:
    """The level and size of each layer, as written."""
    level, size = fields.get(_SLICE_LEVEL), fields.get(_SLICE_SIZE)
    entries = list_at(fields, _LAYERS, f"{place}.")
    if (level is None) != (size is None):
        raise FormatError(f"{place}: a slice needs both a level and a size")
    if level is not None and entries:
        raise FormatError(f"{place}: it can't have both a slice level and a list of layers")
    if level is not None:
        yield level, size
    for index, entry in enumerate(entries):
        layer = as_mapping(
            entry, f"{place}: layer {index}", required=_LAYER_KEYS, known=_LAYER_KEYS
        )
        yield layer["topology"], layer["size"]


def with_tpu_slice(
    topology: Topology, template: Fields, place: str, job_size: int, levels: Sequence[str]
) -> Topology:
    """What GKE's slice controller makes of the shape, in chips, that each job of a pod set names.

    Whole cubes come from one block. Anything smaller is one of the parts that nodes' labels mark.
    """
    annotations = mapping_at(mapping_at(template, "metadata", place), "annotations", place)
    shape = text_at(annotations, _TPU_SLICE, place + "metadata.annotations.")
    if not (shape and job_size):
        return topology
    place += f"metadata.annotations: {_TPU_SLICE}"
    if not re.fullmatch(r"[1-9][0-9]{0,3}(x[1-9][0-9]{0,3}){1,2}", shape):
        raise mismatch(place, "a shape such as 4x4x8", shape)
    sides = [int(side) for side in shape.split("x")]
    if len(sides) == 3 and not any(side % 4 for side in sides):
        parts = prod(sides) // _CUBE_CHIPS
        needed = [_GKE + "gce-topology-block", _GKE + "gke-tpu-partition-4x4x4-id"]
    else:
        parts = 1
        needed = [f"{_GKE}gke-tpu-{'slice' if len(sides) == 2 else 'partition'}-{shape}-id"]
    for level in needed:
        if level not in levels:
            raise FormatError(f"{place}: {shape} needs the level {level}")
    if job_size % parts:
        raise FormatError(f"{place}: {job_size} pods can't be shared among {parts} cubes")
    layer = Layer(levels.index(needed[-1]) + 1, job_size // parts)
    if topology.layers not in ((), (layer,)) or topology.required > layer.depth:
        raise FormatError(f"{place}: {shape} is at odds with Kueue's annotations")
    topology = topology._replace(layers=(layer,))
    return topology.inside(levels.index(needed[0]) + 1) if needed[1:] else topology


def on_fit_cubes(filter: Filter, annotations: Fields) -> Filter:
    """No slice is made of a cube that GKE reports to be unfit, so its pods keep off those."""
    if not annotations.get(_TPU_SLICE) or _CUBE_STATE in filter.selector:
        return filter
    term = {"matchExpressions": [{"key": _CUBE_STATE, "operator": "NotIn", "values": _UNFIT}]}
    rule = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    (fit,) = read_filter({"affinity": {"nodeAffinity": rule}}).terms or ()
    if filter.terms is None:
        return filter._replace(terms=(fit,))
    terms = [t._replace(on_labels=t.on_labels + fit.on_labels) for t in filter.terms if any(t)]
    return filter._replace(terms=tuple(terms))

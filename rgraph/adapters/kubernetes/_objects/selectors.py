"""Which nodes a pod may use: tolerations, `nodeSelector` and required node affinity."""

import re
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

from rgraph._documents.fields import (
    Fields,
    as_unicode,
    list_at,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph.adapters.kubernetes._objects.fields import labels_at
from rgraph.adapters.kubernetes._objects.nodes import Node, Taint, read_effect

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
_NAME = "metadata.name"
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")


class _Toleration(NamedTuple):
    """An empty key or effect stands for any, and so does None as the value."""

    key: str
    value: str | None
    effect: str


class _Expression(NamedTuple):
    key: str
    operator: str
    values: frozenset[str]

    def holds(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or not _INTEGER.fullmatch(value):
            return False
        excess = int(value) - int(min(self.values))
        return excess > 0 if self.operator == "Gt" else excess < 0


class _Term(NamedTuple):
    on_labels: tuple[_Expression, ...]
    on_fields: tuple[_Expression, ...]

    def matches(self, node: Node) -> bool:
        return (
            bool(self.on_labels or self.on_fields)
            and all(expression.holds(node.labels) for expression in self.on_labels)
            and all(expression.holds({_NAME: node.name}) for expression in self.on_fields)
        )


class Filter(NamedTuple):
    tolerations: frozenset[_Toleration]
    selector: dict[str, str]
    terms: tuple[_Term, ...] | None
    """Alternatives. None if the pod requires no affinity."""

    def admits(self, node: Node) -> bool:
        """Readiness and room are not its business."""
        return (
            self.selector.items() <= node.labels.items()
            and all(map(self.tolerates, node.taints))
            and (self.terms is None or any(term.matches(node) for term in self.terms))
        )

    def tolerates(self, taint: Taint) -> bool:
        ways = product((taint.key, ""), (taint.value, None), (taint.effect, ""))
        return not self.tolerations.isdisjoint(ways)


def read_filter(spec: Fields, place: str = "spec.") -> Filter:
    return Filter(
        frozenset(_read_toleration(*found) for found in mappings_at(spec, "tolerations", place)),
        labels_at(spec, "nodeSelector", place),
        _read_terms(spec, place),
    )


def _read_toleration(fields: Fields, place: str) -> _Toleration:
    key, operator = text_at(fields, "key", place), text_at(fields, "operator", place) or "Equal"
    if operator not in ("Equal", "Exists"):
        raise mismatch(place + "operator", "Equal or Exists", operator)
    if not key and operator == "Equal":
        raise mismatch(place + "operator", "Exists, since there is no key", operator)
    value = None if operator == "Exists" else text_at(fields, "value", place)
    return _Toleration(key, value, text_at(fields, "effect", place) and read_effect(fields, place))


def _read_terms(fields: Fields, place: str) -> tuple[_Term, ...] | None:
    for key in ("affinity", "nodeAffinity", _REQUIRED):
        if fields.get(key) is None:
            return None
        fields, place = mapping_at(fields, key, place), f"{place}{key}."
    return tuple(
        _Term(
            tuple(_read_expression(*e) for e in mappings_at(term, "matchExpressions", here)),
            tuple(_read_field_test(*e) for e in mappings_at(term, "matchFields", here)),
        )
        for term, here in mappings_at(fields, "nodeSelectorTerms", place)
    )


def _read_expression(fields: Fields, place: str) -> _Expression:
    operator = text_at(fields, "operator", place)
    if operator not in _OPERATORS:
        raise mismatch(place + "operator", f"one of {', '.join(_OPERATORS)}", operator)
    values = [as_unicode(value, place + "values") for value in list_at(fields, "values", place)]
    if operator in ("In", "NotIn") and not values:
        raise mismatch(place + "values", f"at least one value for {operator}", values)
    if operator in ("Gt", "Lt") and not (len(values) == 1 and _INTEGER.fullmatch(values[0])):
        raise mismatch(place + "values", f"one integer for {operator}", values)
    return _Expression(text_at(fields, "key", place), operator, frozenset(values))


def _read_field_test(fields: Fields, place: str) -> _Expression:
    expression = _read_expression(fields, place)
    if expression.key != _NAME:
        raise mismatch(place + "key", _NAME, expression.key)
    return expression

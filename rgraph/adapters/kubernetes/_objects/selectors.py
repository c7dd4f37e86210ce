"""Label selectors, and which nodes a pod may use: tolerations, `nodeSelector` and affinity."""

import re
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

from rgraph._documents.fields import (
    Fields,
    as_choice,
    as_mapping,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph.adapters.kubernetes._objects.fields import labels_at, texts_at
from rgraph.adapters.kubernetes._objects.nodes import Node, Taint, read_effect

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_OPERATORS = (*_SET_OPERATORS, "Gt", "Lt")
_TOLERATION_KEYS = ("key", "operator", "value", "effect", "tolerationSeconds")
_NAME = "metadata.name"
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")  # all that a toleration compares


class _Toleration(NamedTuple):
    """An empty key or effect stands for any, and so does None as the value."""

    key: str
    value: str | None
    effect: str
    operator: str = ""
    """Gt or Lt, if the taint's value is to be compared with this one."""

    def bounds(self, taint: Taint) -> bool:
        return (
            self.key == taint.key
            and self.effect in ("", taint.effect)
            and bool(_CANONICAL_INTEGER.fullmatch(taint.value))
            and Expression("", self.operator, frozenset([str(self.value)])).holds({"": taint.value})
        )


class Expression(NamedTuple):
    key: str
    operator: str
    values: frozenset[str]

    def holds(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or not _is_integer(value):
            return False
        excess = int(value) - int(min(self.values))
        return excess > 0 if self.operator == "Gt" else excess < 0


class NodeTerm(NamedTuple):
    on_labels: tuple[Expression, ...]
    on_fields: tuple[Expression, ...]

    def matches(self, node: Node) -> bool:
        return (
            bool(self.on_labels or self.on_fields)
            and all(expression.holds(node.labels) for expression in self.on_labels)
            and all(expression.holds({_NAME: node.name}) for expression in self.on_fields)
        )


class Filter(NamedTuple):
    tolerations: frozenset[_Toleration]
    selector: dict[str, str]
    terms: tuple[NodeTerm, ...] | None
    """Alternatives. None if the pod requires no affinity."""

    def selects(self, node: Node) -> bool:
        return self.selector.items() <= node.labels.items() and self.has_affinity(node)

    def has_affinity(self, node: Node) -> bool:
        return self.terms is None or any(term.matches(node) for term in self.terms)

    def tolerates(self, taint: Taint) -> bool:
        ways = product((taint.key, ""), (taint.value, None), (taint.effect, ""), [""])
        return not self.tolerations.isdisjoint(ways) or any(
            toleration.bounds(taint) for toleration in self.tolerations if toleration.operator
        )


def read_filter(spec: Fields, place: str = "spec.") -> Filter:
    return Filter(
        frozenset(_read_toleration(*found) for found in mappings_at(spec, "tolerations", place)),
        labels_at(spec, "nodeSelector", place),
        _read_terms(spec, place),
    )


def read_label_selector(parent: Fields, key: str, place: str) -> tuple[Expression, ...] | None:
    """Tests that must all hold. None if there is no selector, which is not as an empty one."""
    if parent.get(key) is None:
        return None
    fields = as_mapping(parent[key], place + key, known=("matchLabels", "matchExpressions"))
    place += f"{key}."
    labels = sorted(labels_at(fields, "matchLabels", place).items())
    expressions = mappings_at(fields, "matchExpressions", place)
    return (
        *(Expression(label, "In", frozenset([value])) for label, value in labels),
        *(_read_expression(*found, _SET_OPERATORS) for found in expressions),
    )


def _is_integer(text: str) -> bool:
    return bool(_INTEGER.fullmatch(text)) and -(2**63) <= int(text) < 2**63


def _read_toleration(fields: Fields, place: str) -> _Toleration:
    as_mapping(fields, place[:-1], known=_TOLERATION_KEYS)
    key, operator = text_at(fields, "key", place), text_at(fields, "operator", place) or "Equal"
    if operator not in ("Equal", "Exists", "Gt", "Lt"):
        raise mismatch(place + "operator", "Equal, Exists, Gt or Lt", operator)
    if not key and operator != "Exists":
        raise mismatch(place + "operator", "Exists, since there is no key", operator)
    effect = text_at(fields, "effect", place) and read_effect(fields, place)
    if operator == "Exists":
        return _Toleration(key, None, effect)
    value = text_at(fields, "value", place)
    if operator == "Equal":
        return _Toleration(key, value, effect)
    if not (_CANONICAL_INTEGER.fullmatch(value) and _is_integer(value)):
        raise mismatch(place + "value", f"an integer for {operator}", value)
    return _Toleration(key, value, effect, operator)


def _read_terms(spec: Fields, place: str) -> tuple[NodeTerm, ...] | None:
    fields = mapping_at(mapping_at(spec, "affinity", place), "nodeAffinity", place + "affinity.")
    place += "affinity.nodeAffinity"
    as_mapping(fields, place, known=(REQUIRED, PREFERRED))
    return read_node_terms(fields, REQUIRED, place + ".")


def read_node_terms(parent: Fields, key: str, place: str) -> tuple[NodeTerm, ...] | None:
    """The alternatives of a node selector, or None if there is none."""
    if parent.get(key) is None:
        return None
    fields = as_mapping(parent[key], place + key, known=("nodeSelectorTerms",))
    terms = mappings_at(fields, "nodeSelectorTerms", f"{place}{key}.")
    return tuple(_read_term(*found) for found in terms)


def _read_term(term: Fields, place: str) -> NodeTerm:
    as_mapping(term, place[:-1], known=("matchExpressions", "matchFields"))
    return NodeTerm(
        tuple(_read_expression(*e) for e in mappings_at(term, "matchExpressions", place)),
        tuple(_read_field_test(*e) for e in mappings_at(term, "matchFields", place)),
    )


def _read_expression(
    fields: Fields, place: str, operators: tuple[str, ...] = _OPERATORS
) -> Expression:
    operator = as_choice(text_at(fields, "operator", place), operators, place + "operator")
    values = texts_at(fields, "values", place)
    if operator in ("In", "NotIn") and not values:
        raise mismatch(place + "values", f"at least one value for {operator}", values)
    if operator in ("Gt", "Lt") and not (len(values) == 1 and _is_integer(values[0])):
        raise mismatch(place + "values", f"one integer for {operator}", values)
    return Expression(text_at(fields, "key", place), operator, frozenset(values))


def _read_field_test(fields: Fields, place: str) -> Expression:
    expression = _read_expression(fields, place)
    if expression.key != _NAME:
        raise mismatch(place + "key", _NAME, expression.key)
    return expression

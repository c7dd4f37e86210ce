"""What pods require of other pods: affinity, anti-affinity and spread."""

from collections.abc import Mapping
from typing import NamedTuple

from rgraph._base.quoting import printable, quote
from rgraph._documents.fields import (
    Fields,
    as_choice,
    as_mapping,
    mapping_at,
    mappings_at,
    mismatch,
    text_at,
)
from rgraph._errors import FormatError
from rgraph.adapters.kubernetes._objects.fields import integer_at, texts_at
from rgraph.adapters.kubernetes._objects.selectors import (
    PREFERRED,
    REQUIRED,
    Expression,
    read_label_selector,
)

_NAMESPACE_NAME = "kubernetes.io/metadata.name"  # the one label that every namespace has
_COMMON_KEYS = ("topologyKey", "labelSelector", "matchLabelKeys")
_TERM_KEYS = (*_COMMON_KEYS, "mismatchLabelKeys", "namespaces", "namespaceSelector")
_POLICIES = {"nodeAffinityPolicy": "Honor", "nodeTaintsPolicy": "Ignore"}  # with their defaults
_SPREAD_KEYS = (*_COMMON_KEYS, "maxSkew", "whenUnsatisfiable", "minDomains", *_POLICIES)


class Term(NamedTuple):
    """Some pods, and the node label whose equal values make a domain around each."""

    key: str
    labels: tuple[Expression, ...] | None
    """None selects no pod."""
    namespaces: frozenset[str]
    namespace_labels: tuple[Expression, ...] | None = None
    """Selects more namespaces."""

    def selects(self, namespace: str, labels: Mapping[str, str]) -> bool:
        """Raises FormatError if that depends on labels that only a Namespace object has."""
        named = namespace in self.namespaces
        if self.labels is None or not (named or self.namespace_labels is not None):
            return False
        if not all(expression.holds(labels) for expression in self.labels):
            return False
        tests = () if named else self.namespace_labels or ()
        if not all(t.holds({t.key: namespace}) for t in tests if t.key == _NAMESPACE_NAME):
            return False
        for test in tests:
            if test.key != _NAMESPACE_NAME:
                raise FormatError(
                    f"namespaceSelector: can't tell whether the namespace {quote(namespace)} has "
                    f"the label {printable(test.key)}, since Namespaces are not followed; "
                    f"use `namespaces`, or the label {_NAMESPACE_NAME}"
                )
        return True


class Spread(NamedTuple):
    """A topology spread constraint that must hold."""

    term: Term
    max_skew: int
    min_domains: int
    honours_affinity: bool
    """Whether only the nodes that suit the pod's selector and node affinity are counted."""
    honours_taints: bool


def read_terms(
    spec: Fields, kind: str, place: str, namespace: str, labels: Mapping[str, str]
) -> tuple[Term, ...]:
    """The required terms of `podAffinity` or `podAntiAffinity`, for a pod with these labels."""
    fields = mapping_at(mapping_at(spec, "affinity", place), kind, f"{place}affinity.")
    terms = []
    for term, here in mappings_at(fields, REQUIRED, f"{place}affinity.{kind}."):
        names = frozenset(texts_at(term, "namespaces", here))
        more = read_label_selector(term, "namespaceSelector", here)
        if not names and more is None:
            names = frozenset([namespace])
        terms.append(Term(_read_key(term, here), _read_pods(term, here, labels), names, more))
    return tuple(terms)


def check_spelling(spec: Fields, kind: str, place: str) -> None:
    """Refuse a field that `read_terms` would pass over."""
    fields = mapping_at(mapping_at(spec, "affinity", place), kind, f"{place}affinity.")
    as_mapping(fields, f"{place}affinity.{kind}", known=(REQUIRED, PREFERRED))
    for term, here in mappings_at(fields, REQUIRED, f"{place}affinity.{kind}."):
        as_mapping(term, here[:-1], known=_TERM_KEYS)


def read_spread(
    spec: Fields, place: str, namespace: str, labels: Mapping[str, str]
) -> tuple[Spread, ...]:
    found = []
    for fields, here in mappings_at(spec, "topologySpreadConstraints", place):
        as_mapping(fields, here[:-1], required=("maxSkew",), known=_SPREAD_KEYS)
        action = fields.get("whenUnsatisfiable") or "DoNotSchedule"
        as_choice(action, ("DoNotSchedule", "ScheduleAnyway"), here + "whenUnsatisfiable")
        if action == "DoNotSchedule":
            term = Term(
                _read_key(fields, here), _read_pods(fields, here, labels), frozenset([namespace])
            )
            skew, domains = (integer_at(fields, key, here, 1) for key in ("maxSkew", "minDomains"))
            affinity, taints = (
                as_choice(fields.get(key) or default, ("Honor", "Ignore"), here + key) == "Honor"
                for key, default in _POLICIES.items()
            )
            found.append(Spread(term, skew, domains, affinity, taints))
    return tuple(found)


def _read_key(fields: Fields, place: str) -> str:
    if not (key := text_at(fields, "topologyKey", place)):
        raise mismatch(place + "topologyKey", "a node label's key", fields.get("topologyKey"))
    return key


def _read_pods(fields: Fields, place: str, own: Mapping[str, str]) -> tuple[Expression, ...] | None:
    """The selector, narrowed by the pod's own labels as the API server does when it makes a pod."""
    selector = read_label_selector(fields, "labelSelector", place)
    if selector is None:
        return None
    # A stored pod has been narrowed already, by the labels that it had then.
    narrowed = {test[:2] for test in selector if len(test.values) == 1}
    return selector + tuple(
        Expression(key, operator, frozenset([own[key]]))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in texts_at(fields, field, place)
        if key in own and (key, operator) not in narrowed
    )

# Jobspecs (RFC 14 and 25), and the vertices of a resources list, in a jobspec or in a shape.
# Tasks are checked for their form, and play no part in a match.
#
# It is compiled because a scheduler reads a jobspec for each job, which in Python took ten times as
# long as the match. A value that is plainly right costs a test of its type. Any other goes to the
# checks in `_documents.fields`, which accept it or say what is wrong.

cimport cython
from libc.math cimport INFINITY

from functools import lru_cache
from numbers import Integral, Real

from rgraph._base.spelling import nearest, refuse_near_misses
from rgraph._documents.fields import (
    as_flag, as_list, as_mapping, as_positive, as_text, as_unicode, mismatch
)
from rgraph._errors import FormatError
from rgraph._requests.budget import MAX_ITEMS, Budget
from rgraph._requests.conditions import ALWAYS
from rgraph._requests.constraints import compile_constraint, saved_budget
from rgraph._requests.counts import compile_count
from rgraph._requests.device_fractions import compile_fraction, refuse_fractional_count
from rgraph._requests.resources import OPTIONS, SLOT_TYPES
from rgraph._terms import DEFAULT_LABEL, MAX_COUNT, MAX_DEPTH, NODE_TYPES, Count, Term

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)


@cython.final
@cython.internal
cdef class Keys:
    """The keys to read from a mapping. With `alone`, it may have no others."""

    cdef tuple required, every
    cdef dict positions  # in `every`
    cdef bint alone

    def __init__(self, required, optional, alone):
        self.required, self.every, self.alone = required, required + optional, alone
        self.positions = {key: position for position, key in enumerate(self.every)}


cdef Keys JOBSPEC_KEYS = Keys(("version", "resources", "tasks", "attributes"), (), alone=True)
cdef Keys RESOURCE_KEYS = Keys(("type", "count"), ("with", *OPTIONS), alone=True)
cdef Keys TASK_KEYS = Keys(("command", "slot", "count"), (), alone=False)
cdef Keys ATTRIBUTE_KEYS = Keys((), ("system", "user"), alone=True)
cdef object ABSENT = object()  # the value of a key that is left out
cdef tuple SYSTEM_KEYS = ("duration", "constraints")  # these bear on placement; Flux allows others

cdef tuple NEVER_ZERO = (*NODE_TYPES, *SLOT_TYPES, "core")  # Flux lets others have a count of 0
cdef int LAST_VERSION = 9999  # Flux's tools write 1; canonical jobspecs say 999 or 9999
cdef Py_ssize_t DEEPEST = MAX_DEPTH, MOST_ITEMS = MAX_ITEMS
cdef str UNLABELLED = DEFAULT_LABEL
cdef object new_record = tuple.__new__  # calling a NamedTuple's class would run Python code


@cython.final
@cython.freelist(16)
@cython.no_gc
@cython.internal
cdef class Place:
    """Where a value is, as in `job.yaml: resources[0].with`. It is spelt out only for an error."""

    cdef Place parent  # or None
    cdef object step  # text to add to the parent's, or the index of an item

    cdef Place then(self, step):
        cdef Place inner = place_of(step)
        inner.parent = self
        return inner

    cdef str key(self, str name):
        """The text for the place of a key's value. A shape's vertex has no place of its own."""
        return f"{self}.{name}" if self.parent is not None else name

    def __str__(self):
        step = self.step if isinstance(self.step, str) else f"[{self.step}]"
        return step if self.parent is None else f"{self.parent}{step}"


cdef inline Place place_of(step):
    cdef Place place = Place.__new__(Place)
    place.step = step
    return place


@cython.final
@cython.freelist(2)
@cython.no_gc
cdef class Reading:
    """What the vertices of one shape or resources list have in common, while it is read."""

    cdef Place top
    cdef set task_slots  # the labels of the slots that tasks run in; with none, any may have tasks
    cdef Py_ssize_t seen  # vertices so far, since a list may share or contain itself
    cdef object budget  # for every `requires` together, or None before the first


def compile_jobspec(value, name):
    """A jobspec's terms, duration and constraint. `name` is what an error calls it."""
    cdef Place top = place_of(name)
    version, resources, tasks, attributes = values_of(value, top, JOBSPEC_KEYS)
    if not (type(version) is int and 0 < version <= LAST_VERSION):
        if as_positive(version, f"{name}: version") > LAST_VERSION:
            raise mismatch(f"{name}: version", f"1 to {LAST_VERSION}", version)

    cdef Place place = top.then(": tasks")
    cdef set task_slots = set()
    for index, task in enumerate(sequence(tasks, place)):
        task_slots.add(slot_of_task(task, place.then(index), version))
    terms = resources_at(resources, top.then(": resources"), task_slots, None)

    place = top.then(": attributes")
    system, _ = values_of(or_empty(attributes), place, ATTRIBUTE_KEYS)
    place = place.then(".system")
    system = mapping(or_empty(system), place)
    for key in system:
        if is_misspelt(key):
            refuse_near_misses((key,), SYSTEM_KEYS, str(place), typos=True)
    duration = compile_duration(system.get("duration", 0), place.then(".duration"))
    if "constraints" not in system:
        return terms, duration, ALWAYS
    return terms, duration, compile_constraint(system["constraints"], f"{place}.constraints")


# Flux's jobspecs all have the same few keys, and judging one takes as long as all the rest.
cdef object is_misspelt = lru_cache(maxsize=256)(
    lambda key: isinstance(key, str) and nearest(key, SYSTEM_KEYS) not in (None, key)
)


cpdef object compile_duration(value, place):
    """Seconds, or None for no limit."""
    cdef double seconds = -1
    if isinstance(value, (int, float, Real)) and not isinstance(value, bool):
        try:
            seconds = float(value)
        except OverflowError:
            pass
    if not seconds >= 0:
        raise mismatch(str(place), "a number of seconds, 0 or more", value)
    return seconds if 0 < seconds < INFINITY else None


def compile_resources(value, str place not None):
    """The terms of a resources list that was saved, with no tasks beside it."""
    return resources_at(value, place_of(place), None, saved_budget(value, place))


def compile_resource(resource, tuple children not None, Reading reading not None):
    """The term for a shape's vertex, whose keys are all known."""
    cdef Place place = place_of("")
    return term_of(values_of(resource, place, RESOURCE_KEYS), children, place, reading)


cpdef bint has_choice(tuple terms) except -1:
    """Whether there is an `xor_slot` among or below these terms."""
    cdef tuple children
    for term in terms:
        children = term.children
        if children and (term.type == "xor_slot" or has_choice(children)):
            return True
    return False


cdef inline tuple resources_at(value, Place place, set task_slots, budget):
    cdef Reading reading = Reading.__new__(Reading)
    reading.top, reading.task_slots, reading.budget = place, task_slots, budget
    return terms_of(value, place, reading, 1)


cdef tuple terms_of(value, Place place, Reading reading, int depth):
    cdef list resource, terms = []
    cdef Place inner
    cdef tuple children
    for index, item in enumerate(sequence(value, place)):
        reading.seen += 1
        if depth > DEEPEST or reading.seen > MOST_ITEMS:
            Budget(str(reading.top)).spend(depth, items=reading.seen)
        inner = place.then(index)
        resource = values_of(item, inner, RESOURCE_KEYS)
        name, count, below = resource[0], resource[1], resource[2]
        children = ()
        if below is not ABSENT:
            children = terms_of(below, inner.then(".with"), reading, depth + 1)
        if is_zero(count) and may_be_zero(name):
            term_of([name, 1, *resource[2:]], children, inner, reading)  # to check the rest
        else:
            terms.append(term_of(resource, children, inner, reading))
    if not value:
        raise mismatch(str(place), "at least one resource", value)
    if not terms:
        raise FormatError(f"{place}: every count is 0, so it asks for nothing")
    return tuple(terms)


cdef inline bint is_zero(count) except -1:
    return isinstance(count, (int, Integral)) and count is not False and count == 0


cdef bint may_be_zero(type) except -1:
    return isinstance(type, str) and type not in NEVER_ZERO


cdef object term_of(list resource, tuple children, Place place, Reading reading):
    """The term for a vertex that has these values for RESOURCE_KEYS."""
    name, count, _, exclusive, unit, label, id, fraction, requires = resource
    name = text(name, place, "type")
    if not name:
        raise mismatch(place.key("type"), "a name", name)
    if id is not ABSENT:
        raise FormatError(f"{place.key('id')}: not supported; use a hostlist or ranks constraint")
    unit, label = optional_text(unit, place, "unit"), optional_text(label, place, "label")
    cdef bint taskless = False
    if name in SLOT_TYPES:
        if not children:
            raise FormatError(f"{place.key('type')}: a slot needs resources under it")
        if label is None:
            raise FormatError(f"{place.key('label')}: a slot needs one")
        if requires is not ABSENT:
            raise FormatError(
                f"{place.key('requires')}: a slot has no properties; put it on a resource"
            )
        if reading.task_slots:
            taskless = label not in reading.task_slots
        label = slot_label(label, place)
    if exclusive is ABSENT:
        exclusive = None
    elif not isinstance(exclusive, bool):
        as_flag(exclusive, place.key("exclusive"))
    if type(count) is int and 0 < count <= MAX_COUNT:
        amount = new_record(Count, (count, count, 1, None))
    else:
        amount = other_count(count, unit, place.key("count"))
    if fraction is ABSENT:
        fraction = 0
    else:
        fraction = compile_fraction(fraction, name, exclusive, unit, place.key("fraction"))
        if fraction:
            exclusive = None  # to say that it shares its device adds nothing
    requires = None if requires is ABSENT else requirement(requires, place.key("requires"), reading)
    implied = mixed = False
    return new_record(Term, (
        name, amount, exclusive, children, implied, mixed, label, taskless, unit, fraction, requires
    ))


cdef inline object slot_label(label, Place place):
    """A job keeps its slots' labels, so they must be text that a graph can save."""
    if not (type(label) is str and PyUnicode_IS_ASCII(label)):
        label = str.__str__(as_unicode(label, place.key("label")))
    return None if <str>label == UNLABELLED else label


cdef object other_count(count, unit, str place):
    try:
        return compile_count(count, place)
    except FormatError as error:
        refusal = error
    refuse_fractional_count(count, unit, place)
    raise refusal


cdef object requirement(value, str place, Reading reading):
    if reading.budget is None:
        reading.budget = Budget(place)
    reading.budget.place = place
    constraint = compile_constraint(value, place, reading.budget)
    return None if constraint == ALWAYS else constraint


cdef object slot_of_task(value, Place place, version):
    """Check a task, and return the label of the slot that it runs in."""
    command, slot, count = values_of(value, place, TASK_KEYS)
    if not (version == 1 and isinstance(command, str)):  # RFC 25's schema allows text
        sequence(command, place.then(".command"))
    text(slot, place, "slot")
    if len(mapping(count, place.then(".count"))) != 1:
        raise mismatch(place.key("count"), "one key, such as per_slot or total", count)
    return slot


cdef inline object or_empty(value):
    """YAML reads a key with nothing after it as null."""
    return {} if value is None or value is ABSENT else value


cdef inline object text(value, Place place, str key):
    return value if type(value) is str else as_text(value, place.key(key))


cdef inline object optional_text(value, Place place, str key):
    if value is ABSENT:
        return None
    text(value, place, key)
    return value


cdef inline object sequence(value, Place place):
    return value if type(value) is list else as_list(value, str(place))


cdef inline object mapping(value, Place place):
    return value if type(value) is dict else as_mapping(value, str(place))


cdef list values_of(value, Place place, Keys keys):
    """A mapping's value for each of the keys, in their order."""
    cdef list values = [ABSENT] * len(keys.every)
    cdef bint is_sound = type(value) is dict
    cdef Py_ssize_t i
    if is_sound:
        for key, item in (<dict>value).items():
            if (position := keys.positions.get(key)) is not None:
                values[<Py_ssize_t>position] = item
            elif keys.alone:
                is_sound = False
                break
        for i in range(len(keys.required)):
            is_sound &= values[i] is not ABSENT
    if is_sound:
        return values
    as_mapping(value, str(place), required=keys.required, known=keys.every if keys.alone else None)
    return [value[key] if key in value else ABSENT for key in keys.every]

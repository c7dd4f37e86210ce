"""Mutators that change what a document says and keep its syntax.

Each takes the bytes, a Random, the target's seeds to borrow pieces from, and a function that
scrambles a few bytes. What it can't parse it replaces with a seed.
"""

import json
import re
from copy import deepcopy
from xml.etree import ElementTree

NUMBERS = [-2, -1, 0, 1, 2, 3, 63, 64, 65, 2**31, 2**32 - 1, 2**32, 2**62, 2**63 - 1, 2**63, 2**64]
TEXTS = ["", " ", "\n", "\0", "/", "*", "é", "\ud800", "0-4000000000", "n[0-999999999]", "x" * 2000]
ODDITIES = [None, True, False, [], {}, 0.5, -0.0, 1e308, 10**30, *NUMBERS, *TEXTS]


def edit_json(data, random, seeds, scramble):
    root = [_parsed(json.loads, data, random, seeds)]
    donor = [json.loads(random.choice(seeds))]
    try:
        for _ in range(random.choice((1, 1, 2, 4))):
            _edit_data(root, donor, random, scramble)
        return json.dumps(root[0]).encode()
    except RecursionError:  # earlier edits have made it too deep to copy
        return json.dumps(donor[0]).encode()


def edit_json_lines(data, random, seeds, scramble):
    """For a stream of messages, one on each line."""

    def listed(lines):
        return b"[%s]" % b",".join(lines.splitlines())

    edited = json.loads(edit_json(listed(data), random, list(map(listed, seeds)), scramble))
    return "\n".join(map(json.dumps, edited if isinstance(edited, list) else [edited])).encode()


def edit_xml(data, random, seeds, scramble):
    root = _parsed(ElementTree.fromstring, data, random, seeds)
    donors = [*root.iter(), *ElementTree.fromstring(random.choice(seeds)).iter()]
    for _ in range(random.choice((1, 1, 2, 4))):
        element = random.choice(list(root.iter()))
        kin = random.choice([each for each in donors if each.tag == element.tag])
        name = random.choice([*element.attrib, *kin.attrib, None])
        match random.randrange(6):
            case 0 if len(element):
                del element[random.randrange(len(element))]
            case 1 if len(kin):
                element.insert(random.randint(0, len(element)), deepcopy(random.choice(kin)))
            case 2 if name:
                element.attrib.pop(name, None)
            case 3 | 4 if name:
                element.set(name, _other_text(kin.get(name, ""), random, scramble))
            case _:
                element.text = _other_text(kin.text or "", random, scramble)
    return ElementTree.tostring(root)


def _parsed(parse, data, random, seeds):
    try:
        return parse(data)
    except (ValueError, LookupError, RecursionError, ElementTree.ParseError):
        return parse(random.choice(seeds))


def _slots(root):
    """Every container below a list, with each of its keys."""
    containers = [root]
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            yield container, key
            if isinstance(container[key], dict | list):
                containers.append(container[key])


def _edit_data(root, donor, random, scramble):
    slots = list(_slots(root))
    container, key = random.choice(slots)
    value, everything = container[key], [*slots, *_slots(donor)]
    source, other = random.choice([slot for slot in everything if slot[1] == key])
    if random.random() < 0.2:
        source, other = random.choice(everything)
    match random.randrange(8):
        case 0 if container is not root:
            del container[key]
        case 1 if isinstance(container, list) and container is not root:
            container.insert(random.randint(0, len(container)), deepcopy(value))
        case 1 | 2 if isinstance(container, dict) and isinstance(source, dict):
            name = random.choice(list(source))
            container[name] = deepcopy(source[name])
        case 3:
            container[key] = deepcopy(random.choice(ODDITIES))
        case 4 | 5 if isinstance(value, str):
            container[key] = _other_text(value, random, scramble)
        case 4 | 5 if isinstance(value, int | float):
            container[key] = random.choice([value + 1, value - 1, random.choice(NUMBERS)])
        case 6 if isinstance(container, dict):
            container[_other_text(key, random, scramble)] = container.pop(key)
        case _:
            container[key] = deepcopy(source[other])


def _other_text(text, random, scramble):
    match random.randrange(5):
        case 0:
            return str(random.choice(NUMBERS + TEXTS))
        case 1:
            return re.sub("[0-9]+", lambda n: str(random.choice([n[0], *NUMBERS[2:6]])), text)
        case 2:
            return text
    return scramble(text.encode(errors="replace")[:200] or b"0").decode(errors="replace")

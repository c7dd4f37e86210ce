"""From a path or an open file to bytes, and from JSON or YAML bytes to plain data.

Every failure is a one-line FormatError that starts with the file's name. Parsers are imported when
they are first needed.
"""

import re
from typing import Any

from rgraph._documents.json_data import parse_json
from rgraph._documents.reading import Document, Source, read
from rgraph._documents.yaml_data import parse_yaml
from rgraph._errors import FormatError

__all__ = ["Document", "Source", "parse", "parse_json", "parse_yaml", "read"]


def parse(document: Document) -> Any:
    """Parse JSON or YAML. If it is neither, complain as of the one that it was meant to be."""
    if re.match(rb'[\s\[]*\{\s*"', document.data):
        try:
            return parse_json(document)
        except FormatError:
            if not document.name.endswith((".yaml", ".yml")):
                raise
    try:
        return parse_yaml(document)
    except FormatError:
        if document.name.endswith(".json"):
            parse_json(document)
        raise

"""The JSON file of a policy: its version, its limits and its layout."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from augsearch.errors import InputError, unknown

FORMAT = 1
MAX_BYTES = 4_000_000


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"It is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}).") from None


def contents(document: Any) -> dict[str, Any]:
    """The document without its format number, once that is known to be readable."""
    if not isinstance(document, dict) or "format" not in document:
        raise InputError("It has no 'format' number, so it is not a policy.")
    if document["format"] != FORMAT:
        raise InputError(f"It has format {document['format']!r}, and this augsearch reads format {FORMAT}.")
    if not document.keys() & {"sub_policies", "always", "after"}:
        raise InputError("It has neither 'sub_policies' nor 'always', so it is not a policy.")
    return {key: value for key, value in document.items() if key != "format"}


def fields(kind: type, entry: Any) -> dict[str, Any]:
    """The entry, once it is known to have the keys of the dataclass `kind`."""
    what = kind.__name__.lower()
    if not isinstance(entry, dict):
        raise InputError(f"A {what} must be an object, not {str(entry)[:60]}.")
    known = {field.name: field for field in dataclasses.fields(kind)}
    for key in entry.keys() - known.keys():
        raise unknown(f"{what} key", key, known)
    for key, field in known.items():
        if field.default is dataclasses.MISSING and key not in entry:
            raise InputError(f"A {what} lacks '{key}'.")
    return dict(entry)


def listed(entries: Any) -> list[Any]:
    if not isinstance(entries, list):
        raise InputError(f"Steps, sub-policies and views must be lists, not {str(entries)[:60]}.")
    return entries


def layout(document: dict[str, Any]) -> str:
    """JSON with one step to a line, which `indent` cannot give."""

    def text(value: Any, margin: str) -> str:
        if not isinstance(value, list) or not value:
            return json.dumps(value, ensure_ascii=False)
        inner = margin + "  "
        return "[\n" + ",\n".join(inner + text(item, inner) for item in value) + f"\n{margin}]"

    return "{\n" + ",\n".join(f'  "{key}": {text(value, "  ")}' for key, value in document.items()) + "\n}\n"

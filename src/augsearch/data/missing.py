"""Labels that stand for none, such as NA and -1, which must not become classes."""

import re
from collections.abc import Sequence

Missing = list[str | None]  # for each image: None if it has a label, or else what stands in its place

# What pandas, R, databases and spreadsheets write, and people type.
_MISSING = re.compile(r"|nan?|n/a|n\.a\.|<na>|null|\\n|[-–—?.]+|#n/a|#[a-z/0]+[!?]|err:\d+|unlabell?ed", re.IGNORECASE)


def is_missing(value: str) -> bool:
    return bool(_MISSING.fullmatch(value))


def _placeholders(names: set[str]) -> set[str]:
    """A negative number among labels that count from zero is one too, but not the -1 of the pair -1 and 1."""
    found = set(filter(is_missing, names))
    if "+" in names:
        found.discard("-")
    negative = {name for name in names if re.fullmatch(r"-\d+", name)}
    if len(negative) == 1 and re.fullmatch(r"-(1|100|9+)", min(negative)) and names - found != {"-1", "1"}:
        found |= negative
    return found


def missing_classes(labels: Sequence[str], setting: str | None) -> Missing:
    """`setting` is data.missing_labels."""
    placeholders = _placeholders(set(labels))
    if setting == "keep":
        placeholders &= {""}
    return [label if label in placeholders else None for label in labels]


def blank_where(absent: Sequence[bool]) -> Missing:
    return ["" if own else None for own in absent]

"""Cells that hold yes or no, lists of labels, or numbers, as people write them. None stands for a missing value."""

import json
import math
import re
from collections import Counter
from contextlib import suppress

from augsearch.data.missing import is_missing
from augsearch.data.readers.column_values import TRUTH, Locate, canonical
from augsearch.errors import InputError

_MARKS = TRUTH | {"x": True}
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_SEPARATOR = re.compile(r"[;|,]")


def _mostly(cells: list[str], fitting: set[str]) -> bool:
    """A few odd cells must not hide a column: they are then reported by their line."""
    known = [cell for cell in cells if not is_missing(cell)]
    return sum(cell in fitting for cell in known) > 0.8 * len(known)


def _meanings(cells: set[str]) -> dict[str, bool]:
    """Where no cell says no, a blank or a -1 does."""
    found = {cell: _MARKS[cell.casefold()] for cell in cells if cell.casefold() in _MARKS}
    found |= {cell: cell[0] == "1" for cell in cells if re.fullmatch(r"[01]\.0+[eE]\+0+", cell)}  # NumPy's savetxt
    if all(found.values()):
        found["-1" if "-1" in cells else ""] = False
    return found


def holds_marks(cells: list[str]) -> bool:
    cells = canonical(cells)
    return _mostly(cells, set(_meanings(set(cells))))


def marks(name: str, cells: list[str], locate: Locate) -> list[bool | None]:
    cells = canonical(cells)
    meanings = _meanings(set(cells))
    for row, cell in enumerate(cells):
        if cell not in meanings and not is_missing(cell):
            raise InputError(f"{locate(row)} has '{cell}' under '{name}', which must be 0 or 1.")
    return [meanings.get(cell) for cell in cells]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def holds_numbers(cells: list[str]) -> bool:
    return _mostly(cells, set(filter(is_number, cells)))


def looks_numeric(cells: list[str]) -> bool:
    """Also with marks between thousands, which `numbers` then reports by their line."""
    return holds_numbers([re.sub(r"[.,'\s](?=\d{3})", "", cell) for cell in cells])


def _require_clear_decimals(name: str, cells: list[str], locate: Locate) -> None:
    """A comma before three digits may mark thousands, and so may a point where commas mark decimals."""
    for mark in ",." if any("," in cell for cell in cells) else "":
        marked = [cell for cell in cells if mark in cell and is_number(cell)]
        if marked and all(re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked):
            raise InputError(
                f"{locate(cells.index(marked[0]))} has '{marked[0]}' under '{name}', where '{mark}' may mark decimals "
                "or thousands. Write numbers as 1234.5."
            )


def numbers(name: str, cells: list[str], locate: Locate) -> list[float | None]:
    found: list[float | None] = []
    for row, cell in enumerate(cells):
        value = float(cell.replace(",", ".").replace("−", "-")) if is_number(cell) else math.nan
        if not math.isfinite(value) and not is_missing(cell):
            raise InputError(f"{locate(row)} has '{cell}' under '{name}', which must be a plain number, as 1234.5.")
        found.append(value if math.isfinite(value) else None)
    _require_clear_decimals(name, cells, locate)
    return found


def is_bracketed(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "()", "{}")


def _pieces(cell: str, by_spaces: bool) -> list[str]:
    if is_bracketed(cell):
        with suppress(ValueError):
            return [str(piece) for piece in json.loads(cell)]
        cell = cell[1:-1]
        if quoted := _QUOTED.findall(cell):  # as Python and NumPy print them
            return [single or double for single, double in quoted]
    pieces = cell.split() if by_spaces else _SEPARATOR.split(cell)
    return [piece.strip() for piece in pieces if piece.strip()]


def lists(cells: list[str]) -> list[list[str] | None]:
    """An empty cell has no label. Spaces part labels only where nothing else does, since names may have them."""
    by_spaces = not any(map(_SEPARATOR.search, cells))
    pieces = [None if cell and is_missing(cell) else _pieces(cell, by_spaces) for cell in cells]
    counts = Counter(piece for own in pieces for piece in own or ())
    every = sorted(counts, key=lambda piece: (-counts[piece], piece))  # the commonest spelling wins
    spelling = dict(zip(every, canonical(every), strict=True))
    return [own and [spelling[piece] for piece in own] for own in pieces]


def rows_with_lists(cells: list[str]) -> list[int]:
    """Those that cannot be one class's name: in brackets, or made of labels that also stand alone."""
    known, rows = set(cells), []
    for row, cell in enumerate(cells):
        pieces = [piece.strip(" '\"[]") for piece in _SEPARATOR.split(cell)]
        if len(pieces) > 1 and (known.issuperset(pieces) or cell.startswith("[")):
            rows.append(row)
    return rows

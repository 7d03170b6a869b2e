"""The text of a table, as spreadsheets and people save it, to named columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from augsearch.config.schema.data import Columns
from augsearch.data.decode import is_image
from augsearch.data.readers.column_roles import named_for, plain
from augsearch.data.source import some
from augsearch.errors import InputError

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows; titles and notes may stand above it
_OPEN_QUOTE = 'line {} opens a quote (") that is not closed. Close or remove it.'


class Table(NamedTuple):
    cells: dict[str, list[str]]  # by the name of their column
    lines: list[int]  # where each row starts
    remarks: list[int]  # the lines below the header that are not rows

    def locate(self, row: int) -> str:
        return f"line {self.lines[row]}"


class _Header(NamedTuple):
    separator: str
    line: int
    names: list[str]


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line on which each record starts, and its cells."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:  # a cell that outgrows the module's limit
        raise InputError(_OPEN_QUOTE.format(line)) from None


def _roles_named(names: list[str], wanted: Columns) -> int:
    """For how many of path and label a row has a heading."""
    if any(map(is_image, names)):
        return 0
    headings = set(map(plain, names))
    asked = {"path": wanted.path, "label": next(iter(wanted.labels), wanted.mask)}
    return sum(bool((name and plain(name) in headings) or named_for(role, names)) for role, name in asked.items())


def _header(text: str, wanted: Columns) -> _Header:
    """The separator is the one that yields a header, which is surer than counting characters."""
    rows = []
    for separator in _SEPARATORS:
        with suppress(InputError):  # under the wrong separator, quotes need not pair up
            for line, cells in islice(_records(text, separator), _HEADER_WITHIN):
                names = [cell.strip() for cell in cells]
                if sum(map(bool, names)) > 1:
                    rows.append(_Header(separator, line, names))
                    if _roles_named(names, wanted) == 2:
                        return rows[-1]
    if not rows:
        raise InputError("no header row with 'path' and 'label' columns was found. Add one.")
    # Titles are narrower than the table, and rows such as `7,label` come after the header.
    widths = Counter((row.separator, len(row.names)) for row in rows)
    best = max(rows, key=lambda row: (widths[row.separator, len(row.names)], sum(map(bool, row.names)), -row.line))
    named = [row for row in rows if row.separator == best.separator and _roles_named(row.names, wanted)]
    best = max(named, key=lambda row: sum(map(bool, row.names)), default=best)
    if any(map(is_image, best.names)):
        raise InputError(f"no header row was found above line {best.line} ({some(best.names)}). Add one: path,label")
    return best


def _swallows_rows(cells: list[str], header: _Header, spaced: bool) -> bool:
    """Whether a record of several lines is rows that an unclosed quote joined, rather than a row with prose in it."""
    separator = header.separator
    quoted = [line for cell in cells if "\n" in cell for line in cell.splitlines() if separator in line]
    if any(is_image(piece.strip()) for line in quoted for piece in line.split(separator)):
        return True
    # Prose has a space after its commas, which tells it from rows unless the table has such spaces too.
    pattern = re.escape(separator) + ("" if spaced else "(?! )")
    if any(len(re.findall(pattern, line)) >= len(header.names) - 1 for line in quoted):
        return True
    counts = [len(re.findall(pattern, line)) for line in separator.join(cells).splitlines()]
    return sum(count >= len(header.names) / 2 for count in counts) > 1 and sum(counts) >= len(header.names)


def _is_remark(cells: list[str], firsts: set[str], of_files: bool) -> bool:
    """As `Checked twice` or a row of totals. `firsts` are the first cells of fuller rows, and may be file names."""
    first = cells[0]
    if any(cells[1:]):
        return (first.startswith("# ") or plain(first) in ("total", "sum")) and not any(map(is_image, cells))
    could_be_id = not of_files and re.fullmatch(r"[\w./\\-]+", first)
    return not (could_be_id or first in firsts or is_image(first))


def _column_names(header: _Header) -> list[str]:
    names = [name or f"column {number}" for number, name in enumerate(header.names, 1)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    for role in ("path", "label", "split", "group"):
        if twice := set(named_for(role, names)) & set(repeated):
            raise InputError(f"two columns are named '{min(twice)}'. Remove one.")
    return [f"{name} (column {number})" if name in repeated else name for number, name in enumerate(names, 1)]


def _body(text: str, header: _Header) -> dict[int, list[str]]:
    """The rows below the header by line, without empty ones and repeats of the header."""
    width, heading = len(header.names), [name.casefold() for name in header.names]
    spaced = f"{header.separator} " in text.split("\n", header.line)[header.line - 1]
    rows = {}
    for line, cells in _records(text, header.separator):
        if line < header.line:
            continue
        if any("\n" in cell for cell in cells) and _swallows_rows(cells, header, spaced):
            raise InputError(_OPEN_QUOTE.format(line))
        cells = [cell.strip() for cell in cells] + [""] * (width - len(cells))
        is_header = cells[0].casefold() == heading[0] and [cell.casefold() for cell in cells[:width]] == heading
        if any(cells) and not is_header:
            rows[line] = cells
    return rows


def parse(text: str, wanted: Columns) -> Table:
    header = _header(text, wanted)
    body = _body(text, header)
    firsts = {cells[0] for cells in body.values() if any(cells[1:])}
    of_files = sum(map(is_image, firsts)) > len(firsts) / 2
    rows = {line: cells for line, cells in body.items() if not _is_remark(cells, firsts, of_files)}
    if not rows:
        raise InputError("there are no rows below the header.")
    for line, cells in rows.items():
        if any(cells[len(header.names) :]):
            raise InputError(f"line {line} has more cells than the header. Quote each '{header.separator}'.")
    columns = {name: [row[index] for row in rows.values()] for index, name in enumerate(_column_names(header))}
    in_use = {name: cells for name, cells in columns.items() if name in header.names or any(cells)}
    return Table(in_use, list(rows), sorted(body.keys() - rows.keys()))

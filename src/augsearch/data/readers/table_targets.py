"""What a table's target columns say about each row."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from augsearch.data.missing import Missing, blank_where, missing_classes
from augsearch.data.readers import label_cells
from augsearch.data.readers.column_values import canonical
from augsearch.data.readers.table_text import Table
from augsearch.data.targets.base import Targets
from augsearch.data.targets.classes import Classes
from augsearch.data.targets.multilabel import Labels
from augsearch.data.targets.numbers import Numbers


class Said(NamedTuple):
    values: list[Any]  # for each row
    missing: Missing
    targets: Callable[[list[Any]], Targets]  # from the values of the rows that are kept


def mark_rows(table: Table, names: list[str]) -> list[tuple[bool | None, ...]]:
    return list(zip(*(label_cells.marks(name, table.cells[name], table.locate) for name in names), strict=True))


def _classes(table: Table, names: list[str], setting: str | None) -> Said:
    if len(names) == 1:
        labels = canonical(table.cells[names[0]])
    else:
        labels = [names[row.index(True)] if True in row else "" for row in mark_rows(table, names)]
    return Said(labels, missing_classes(labels, setting), Classes.of)


def _marked(rows: list[Any], names: list[str] | None) -> Said:
    missing = blank_where([row is None or None in row for row in rows])
    return Said(rows, missing, lambda kept: Labels.from_marks(np.array(kept), names))


def _listed(cells: list[str], paths: list[str]) -> Said:
    lists = label_cells.lists(cells)
    known = [own for own in lists if own is not None]
    if len({len(own) for own in known}) == 1 and {label for own in known for label in own} == {"0", "1"}:
        return _marked([own and [label == "1" for label in own] for own in lists], None)  # as [0, 1, 1]
    # An image may also have one row for each of its labels.
    merged: dict[str, set[str]] = defaultdict(set)
    for path, own in zip(paths, lists, strict=True):
        merged[path].update(own or ())
    return Said([merged[path] for path in paths], blank_where([own is None for own in lists]), Labels.from_lists)


def _numbers(table: Table, names: list[str]) -> Said:
    rows = list(zip(*(label_cells.numbers(name, table.cells[name], table.locate) for name in names), strict=True))
    return Said(rows, blank_where([None in row for row in rows]), lambda kept: Numbers(names, np.array(kept)))


def read(table: Table, names: list[str], paths: list[str], task: str, setting: str | None) -> Said:
    """`names` are the target columns, and `setting` is data.missing_labels."""
    if task == "classification":
        return _classes(table, names, setting)
    if task == "regression":
        return _numbers(table, names)
    if len(names) > 1 or label_cells.holds_marks(table.cells[names[0]]):
        return _marked(mark_rows(table, names), names)
    return _listed(table.cells[names[0]], paths)

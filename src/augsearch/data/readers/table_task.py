"""The task that a table's target columns show, and whether they fit classification."""

from augsearch.data.decode import is_image
from augsearch.data.missing import is_missing
from augsearch.data.readers import label_cells
from augsearch.data.readers.column_values import canonical
from augsearch.data.readers.table_targets import mark_rows
from augsearch.data.readers.table_text import Table
from augsearch.data.source import SEGMENTATION, some
from augsearch.errors import InputError


def holds_files(cells: list[str]) -> bool:
    return sum(map(is_image, cells)) > len(cells) / 2


def _rows_with_several(table: Table, names: list[str]) -> list[int]:
    if len(names) == 1:
        return label_cells.rows_with_lists(canonical(table.cells[names[0]]))
    return [row for row, marks in enumerate(mark_rows(table, names)) if marks.count(True) > 1]


def _fractions(cells: list[str]) -> list[str]:
    """The different values with decimals, if the column holds numbers."""
    if not label_cells.holds_numbers(cells):
        return []
    return sorted({cell for cell in canonical(cells) if label_cells.is_number(cell) and set(cell) & set(".,")})


def shown_by(table: Table, names: list[str]) -> str:
    """`classification` for whatever could be classes."""
    columns = [table.cells[name] for name in names]
    if len(names) == 1 and holds_files(columns[0]):
        return "segmentation"
    if len(names) > 1 and not all(map(label_cells.holds_marks, columns)):
        return "regression"
    several = _rows_with_several(table, names)
    if len(names) == 1 and _fractions(columns[0]):  # 1,5 may be a number or two labels
        known = [cell for cell in columns[0] if not is_missing(cell)]
        return "regression" if len(set(known)) > len(known) / 2 and not several else "classification"
    # A stray row is more likely a slip.
    return "multilabel" if len(several) > max(1, len(table.lines) / 100) else "classification"


def require_classes(table: Table, names: list[str]) -> None:
    if holds_files(table.cells[names[0]]):
        raise InputError(f"'{names[0]}' holds a mask for each image. {SEGMENTATION}")
    several = _rows_with_several(table, names)
    if several and len(names) > 1:
        raise InputError(
            f"{table.locate(several[0])} marks several of {some(names)}. If that is meant, set task=multilabel. "
            "To search for one of them, set data.columns.label."
        )
    if several:
        numbers = " If the labels are numbers, set task=regression." if _fractions(table.cells[names[0]]) else ""
        raise InputError(
            f"{table.locate(several[0])} gives an image several labels. If that is meant, set task=multilabel.{numbers}"
        )


def require_no_doubt(table: Table, names: list[str]) -> None:
    """Of a column that could be read as classes, but may be meant otherwise."""
    if len(names) > 1:
        return
    cells = table.cells[names[0]]
    labels, either = set(canonical(cells)), "Set task=classification or task="
    if fractions := _fractions(cells):
        raise InputError(f"labels such as {fractions[0]} may be classes or numbers. {either}regression.")
    if lists := sorted(label for label in labels if " " in label and labels.issuperset(label.split())):
        raise InputError(f"labels such as '{lists[0]}' may be one class or a list of labels. {either}multilabel.")

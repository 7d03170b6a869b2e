"""A table's path and label columns, found by their names or else by what they hold."""

import numpy as np

from augsearch.config.schema.data import Columns
from augsearch.data.decode import is_image
from augsearch.data.readers import column_roles
from augsearch.data.readers.column_values import canonical
from augsearch.data.readers.names import says_masks
from augsearch.data.readers.table_text import Table
from augsearch.data.source import SEGMENTATION, some
from augsearch.errors import InputError

MULTI_LABEL = "Multi-label data is not supported."


def _holds_files(cells: list[str]) -> bool:
    return sum(map(is_image, cells)) > len(cells) / 2


def _free(table: Table, chosen: dict[str, str]) -> list[str]:
    return [name for name, cells in table.cells.items() if name not in chosen.values() and any(cells)]


def _path_by_content(table: Table, chosen: dict[str, str]) -> str | None:
    """Paths under any heading are surer than an `id`, which may only number the rows."""
    if "path" in chosen and _holds_files(table.cells[chosen["path"]]):
        return None
    free = _free(table, chosen)
    files = [name for name in free if _holds_files(table.cells[name]) and not says_masks(name)]
    if len(files) == 1:
        return files[0]
    return free[0] if "path" not in chosen and "label" in chosen and len(free) == 1 else None


def _refuse_masks(table: Table, chosen: dict[str, str]) -> None:
    for name in [chosen["label"]] if "label" in chosen else _free(table, chosen):
        if _holds_files(table.cells[name]) or column_roles.plain(name) in ("encodedpixels", "rle"):
            raise InputError(f"'{name}' holds a mask for each image. {SEGMENTATION}")


def _one_hot(table: Table, names: list[str]) -> list[str]:
    """Labels from one 0/1 column for each class."""
    marks = np.array([canonical(table.cells[name]) for name in names]).T == "1"
    if (several := marks.sum(1) > 1).any():
        raise InputError(
            f"line {table.lines[several.argmax()]} marks several of {some(names)}. {MULTI_LABEL} "
            "To search for one of them, set data.columns.label."
        )
    return [names[row.argmax()] if row.any() else "" for row in marks]


def choose(table: Table, wanted: Columns) -> tuple[dict[str, str], list[str]]:
    """The column of each role, and each row's label."""
    chosen = column_roles.choose(table.cells, wanted, ("path", "label", "split", "group"))
    if not wanted.path and (name := _path_by_content(table, chosen)):
        chosen["path"] = name
    if "path" in chosen:
        _refuse_masks(table, chosen)
    if "path" in chosen and "label" not in chosen:
        free = _free(table, chosen)
        if len(free) == 1 and len(table.cells) == 2:
            chosen["label"] = free[0]
        elif len(free) > 1 and all(set(canonical(table.cells[name])) <= {"0", "1"} for name in free):
            return chosen | {f"class {number}": name for number, name in enumerate(free)}, _one_hot(table, free)
    if lacking := [role for role in ("path", "label") if role not in chosen]:
        keys = " and ".join(f"data.columns.{role}" for role in lacking)
        raise InputError(f"no {' or '.join(lacking)} column was found among {some(list(table.cells), 30)}. Set {keys}.")
    return chosen, canonical(table.cells[chosen["label"]])

"""A table's path and target columns, found by their names or else by what they hold."""

import re
from typing import NamedTuple

from augsearch.config.schema.data import Columns
from augsearch.data.readers import column_roles, label_cells, table_task
from augsearch.data.readers.names import says_masks, words
from augsearch.data.readers.table_task import holds_files
from augsearch.data.readers.table_text import Table
from augsearch.data.source import some
from augsearch.errors import InputError

_ROW_NUMBERS = re.compile(r"column\d+|unnamed\d*|index|idx|id|row")


class Chosen(NamedTuple):
    roles: dict[str, str]  # the column of the path, and of the split and the groups if there are any
    targets: list[str]
    task: str

    @property
    def used(self) -> dict[str, str]:
        """The role of each column that is in use, in the order in which they are shown."""
        kind = "mask" if self.task == "segmentation" else "label"
        others = {name: role for role, name in self.roles.items()}
        return {self.roles["path"]: "path"} | dict.fromkeys(self.targets, kind) | others


def _asked(table: Table, wanted: Columns) -> list[str]:
    role, names = wanted.targets()
    return [column_roles.column_named(role, name, table.cells) for name in names]


def _roles(table: Table, wanted: Columns, asked: list[str], task: str) -> dict[str, str]:
    marked = [name for name, cells in table.cells.items() if label_cells.holds_marks(cells)]
    # Among 0/1 columns, `person` is a label. Two groups could not be split anyway.
    not_groups = column_roles.named_for("group", marked) if len(marked) > 2 and not wanted.group else []
    cells = {name: own for name, own in table.cells.items() if name not in not_groups}
    by_name = ("label",) if not asked and task in ("auto", "classification") else ()
    return column_roles.choose(cells, wanted, ("path", *by_name, "split", "group"), taken=asked)


def _free(table: Table, taken: list[str]) -> list[str]:
    return [name for name, cells in table.cells.items() if name not in taken and any(cells)]


def _path_by_content(table: Table, roles: dict[str, str], targets: list[str]) -> str | None:
    """Paths under any heading are surer than an `id`, which may only number the rows."""
    if "path" in roles and holds_files(table.cells[roles["path"]]):
        return None
    free = _free(table, [*roles.values(), *targets])
    files = [name for name in free if holds_files(table.cells[name]) and not says_masks(name)]
    if len(files) == 1:
        return files[0]
    return free[0] if "path" not in roles and targets and len(free) == 1 else None


def _mask_columns(table: Table, free: list[str]) -> list[str]:
    if encoded := [name for name in free if column_roles.plain(name) in ("encodedpixels", "rle")]:
        raise InputError(f"'{encoded[0]}' holds run-length masks, which are not read. Save each mask as a PNG.")
    files = [name for name in free if holds_files(table.cells[name])]
    files = list(filter(says_masks, files)) or files
    if len(files) > 1:
        raise InputError(f"the masks could be in any of {some(files)}. Choose one with data.columns.mask.")
    return files


def _number_columns(table: Table, free: list[str]) -> list[str]:
    found = [name for name in free if label_cells.looks_numeric(table.cells[name]) and words(name)[-1:] != ["id"]]
    named = column_roles.named_for("label", [name for name in found if name.casefold() != "y"])  # it may go with x
    if len(named) == 1:
        return named
    if len(found) > 1 and found != free:  # a table with other facts may also have other numbers
        raise InputError(
            f"the numbers could be in any of {some(found, 30)}. "
            f"Choose one or more, as in \"data.columns.label=['{found[0]}','{found[1]}']\"."
        )
    return found


def _label_columns(table: Table, free: list[str]) -> list[str]:
    marked = [name for name in free if label_cells.holds_marks(table.cells[name])]
    named = column_roles.named_for("label", [name for name in free if name not in marked])
    listing = [name for name in named if any(len(own or ()) > 1 for own in label_cells.lists(table.cells[name]))]
    found = listing or marked or named
    if found != marked and len(found) > 1:
        raise InputError(f"the labels could be in any of {some(found)}. Choose one with data.columns.label.")
    return found


def _numbers_the_rows(name: str, cells: list[str]) -> bool:
    return bool(_ROW_NUMBERS.fullmatch(column_roles.plain(name))) and len(set(cells)) > 2


def _targets_by_content(table: Table, free: list[str], task: str) -> list[str]:
    if task in ("auto", "classification", "segmentation") and (masks := _mask_columns(table, free)):
        return masks
    if task == "segmentation":
        return []
    if len(free) == 1 and len(table.cells) == 2:
        return free
    free = [name for name in free if not _numbers_the_rows(name, table.cells[name])]
    if task == "regression":
        return _number_columns(table, free)
    if task == "multilabel":
        return _label_columns(table, free) or (free if len(free) == 1 else [])
    return free if len(free) > 1 and all(label_cells.holds_marks(table.cells[name]) for name in free) else []


def _not_found(table: Table, lacking: list[str], task: str) -> InputError:
    keys = " and ".join(f"data.columns.{role}" for role in lacking)
    advice = ", with task=regression for numbers or task=multilabel for several labels" if task == "auto" else ""
    return InputError(
        f"no {' or '.join(lacking)} column was found among {some(list(table.cells), 30)}. "
        f"Set {keys}{advice if 'label' in lacking else ''}."
    )


def choose(table: Table, wanted: Columns, task: str) -> Chosen:
    asked = _asked(table, wanted)
    roles = _roles(table, wanted, asked, task)
    targets = [roles.pop("label")] if "label" in roles else asked
    if not wanted.path and (name := _path_by_content(table, roles, targets)):
        roles["path"] = name
    if "path" in roles and not targets:
        targets = _targets_by_content(table, _free(table, list(roles.values())), task)
    found = {"path": "path" in roles, "mask" if task == "segmentation" else "label": bool(targets)}
    if lacking := [role for role in found if not found[role]]:
        raise _not_found(table, lacking, task)

    if task == "auto":
        task = table_task.shown_by(table, targets)
        if task == "regression" and not asked:  # other numbers may belong to these
            return choose(table, wanted, task)
    if task == "classification":
        table_task.require_classes(table, targets)
    if task == "segmentation" and len(targets) > 1:
        raise InputError("task=segmentation reads one column of masks. Name it with data.columns.mask.")
    may_be_a_label = task == "multilabel" and len(targets) > 1 and not asked and not wanted.split
    if may_be_a_label and column_roles.plain(roles.get("split", "")) == "train":
        raise InputError("'train' may be a split or a label. Set data.columns.split=train or data.columns.split=none.")
    return Chosen(roles, targets, task)

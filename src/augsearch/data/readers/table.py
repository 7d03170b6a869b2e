"""A CSV table of images and their targets, with optional split and group."""

from itertools import compress
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.image_files import FilePixels
from augsearch.data.masks.files import MaskFiles
from augsearch.data.missing import blank_where, is_missing
from augsearch.data.readers import (
    column_roles,
    column_values,
    table_columns,
    table_images,
    table_targets,
    table_task,
    table_text,
)
from augsearch.data.readers.table_columns import Chosen
from augsearch.data.readers.table_text import Table
from augsearch.data.readers.unlabelled import labelled
from augsearch.data.source import TRAIN, Source, some
from augsearch.data.targets.base import Targets
from augsearch.data.targets.choose import NEEDS_A_DATASET
from augsearch.data.targets.masks import Masks
from augsearch.errors import InputError


def _as_paths(cells: list[str]) -> list[str]:
    return [cell.replace("\\", "/").removeprefix("./") for cell in cells]


def _paths(table: Table, name: str) -> list[str]:
    if missing := set(filter(is_missing, set(table.cells[name]))):
        lines = [line for line, cell in zip(table.lines, table.cells[name], strict=True) if cell in missing]
        others = f", nor have lines {some(lines[1:])}" if lines[1:] else ""
        raise InputError(f"line {lines[0]} has no path{others}. Fill it in or remove the row.")
    return _as_paths(table.cells[name])


def _each_once(files: list[str], lines: list[int], said: dict[str, list], task: str) -> list[int]:
    """The first row of each file, in order of path, so that the order of rows cannot change a split."""
    firsts: dict[str, int] = {}
    for row, file in enumerate(files):
        first = firsts.setdefault(file, row)
        for role, values in said.items():
            if values[first] != values[row]:
                advice = ", or set task=multilabel" if role == "label" and task == "classification" else ""
                raise InputError(
                    f"lines {lines[first]} and {lines[row]} give {file} different {role}s. Give it one{advice}."
                )
    return sorted(firsts.values(), key=lambda row: files[row].casefold())


def _rows(table: Table, kept: np.ndarray) -> Table:
    rows = np.flatnonzero(kept).tolist()
    cells = {name: [own[row] for row in rows] for name, own in table.cells.items()}
    return Table(cells, [table.lines[row] for row in rows], table.remarks)


def _notes(table: Table, chosen: Chosen) -> list[str]:
    used = [name if column_roles.plain(name) == role else f"{name} ({role})" for name, role in chosen.used.items()]
    notes = [column_roles.note("Columns", used, [name for name in table.cells if name not in chosen.used])]
    if table.remarks:
        notes.append(f"Skipped {len(table.remarks)} (remarks, not rows): line {some(table.remarks, 20)}")
    return notes


def _read(path: Path, settings: DataSettings, task: str) -> Source:
    wanted = settings.columns
    table = table_text.parse(path.read_text("utf-8-sig"), wanted)
    chosen = table_columns.choose(table, wanted, task)
    notes = _notes(table, chosen)
    if (task, chosen.task) == ("auto", "classification"):
        table_task.require_no_doubt(table, chosen.targets)

    paths = _paths(table, chosen.roles["path"])
    parts = np.full(len(paths), TRAIN)
    if name := chosen.roles.get("split"):
        parts = column_values.parts(name, table.cells[name], table.locate, bool(wanted.split))
    if chosen.task == "segmentation":
        values, build = _as_paths(table.cells[chosen.targets[0]]), None
        missing = blank_where(list(map(is_missing, values)))
    else:
        values, missing, build = table_targets.read(table, chosen.targets, paths, chosen.task, settings.missing_labels)
    kept, skipped = labelled(missing, parts, settings.missing_labels, table.locate)
    table, parts = _rows(table, kept), parts[kept]
    paths, values = list(compress(paths, kept)), list(compress(values, kept))
    classes = values if chosen.task == "classification" else [""] * len(values)
    column_roles.require_no_other_group(table.cells, chosen.roles, chosen.targets, wanted, classes)
    said: dict[str, list] = {"label": values, "split": parts.tolist()}
    if name := chosen.roles.get("group"):
        said["group"] = column_values.groups(name, table.cells[name], parts, table.locate).tolist()

    root, files = table_images.locate(path, paths, said["split"], settings.images)
    rows = _each_once(files, table.lines, said, chosen.task)
    if repeats := [table.lines[row] for row in sorted(set(range(len(files))) - set(rows))]:
        done = "Joined" if chosen.task == "multilabel" else "Skipped"
        skipped.append(f"{done} {len(repeats)} (repeated rows): line {some(repeats)}")
    if files != paths:
        folders = sorted({str(root / file.rpartition("/")[0]) for file in set(files) - set(paths)})
        notes.append(f"Found the images in {some(folders)}")
    ids, values = [files[row] for row in rows], [values[row] for row in rows]
    pixels = FilePixels(root, ids, settings)
    targets: Targets
    if build:
        targets = build(values)
    else:
        images = [root / name for name in ids]
        masks = table_images.locate_masks(path, root, values, images, parts[rows].tolist(), settings.masks)
        targets = Masks(MaskFiles(images, masks, pixels.sample.options), len(ids), settings.ignore_index)
    groups = np.array(said["group"])[rows] if "group" in said else None
    return Source(ids, targets, pixels, parts[rows], groups, notes + skipped + pixels.sample.notes)


def read(path: Path, settings: DataSettings, task: str = "auto") -> Source:
    if task == "other":
        raise InputError(NEEDS_A_DATASET)
    try:
        return _read(path, settings, task)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

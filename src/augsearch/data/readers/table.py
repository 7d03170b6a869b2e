"""A CSV table of images and their labels, with optional split and group."""

import re
from itertools import compress
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.image_files import FilePixels
from augsearch.data.readers import column_roles, column_values, table_columns, table_images, table_text
from augsearch.data.readers.table_columns import MULTI_LABEL
from augsearch.data.readers.table_text import Table
from augsearch.data.readers.unlabelled import is_missing, labelled
from augsearch.data.source import TRAIN, Source, encode, some
from augsearch.errors import InputError


def _paths(table: Table, name: str) -> list[str]:
    if missing := set(filter(is_missing, set(table.cells[name]))):
        lines = [line for line, cell in zip(table.lines, table.cells[name], strict=True) if cell in missing]
        others = f", nor have lines {some(lines[1:])}" if lines[1:] else ""
        raise InputError(f"line {lines[0]} has no path{others}. Fill it in or remove the row.")
    return [cell.replace("\\", "/").removeprefix("./") for cell in table.cells[name]]


def _require_single_labels(labels: list[str], lines: list[int]) -> None:
    known = set(labels)
    for label in dict.fromkeys(labels):
        pieces = [piece.strip(" '\"[]") for piece in re.split(r"[;|,]", label)]
        if len(pieces) > 1 and (known.issuperset(pieces) or label.startswith("[")):
            raise InputError(f"line {lines[labels.index(label)]} gives an image several labels. {MULTI_LABEL}")


def _each_once(files: list[str], lines: list[int], said: dict[str, list]) -> list[int]:
    """The first row of each file, in order of path, so that the order of rows cannot change a split."""
    firsts: dict[str, int] = {}
    for row, file in enumerate(files):
        first = firsts.setdefault(file, row)
        for role, values in said.items():
            if values[first] != values[row]:
                advice = MULTI_LABEL if role == "label" else "Give it one."
                raise InputError(f"lines {lines[first]} and {lines[row]} give {file} different {role}s. {advice}")
    return sorted(firsts.values(), key=lambda row: files[row].casefold())


def _rows(table: Table, kept: np.ndarray) -> Table:
    rows = np.flatnonzero(kept).tolist()
    cells = {name: [own[row] for row in rows] for name, own in table.cells.items()}
    return Table(cells, [table.lines[row] for row in rows], table.remarks)


def _read(path: Path, settings: DataSettings) -> Source:
    wanted = settings.columns
    table = table_text.parse(path.read_text("utf-8-sig"), wanted)
    chosen, labels = table_columns.choose(table, wanted)
    used = [name if column_roles.plain(name) == role else f"{name} ({role})" for role, name in chosen.items()]
    notes = [column_roles.note("Columns", used, [name for name in table.cells if name not in chosen.values()])]
    if table.remarks:
        notes.append(f"Skipped {len(table.remarks)} (remarks, not rows): line {some(table.remarks, 20)}")

    def locate(row: int) -> str:
        return f"line {table.lines[row]}"

    paths = _paths(table, chosen["path"])
    parts = np.full(len(paths), TRAIN)
    if name := chosen.get("split"):
        parts = column_values.parts(name, table.cells[name], locate, bool(wanted.split))
    kept, skipped = labelled(labels, parts, settings.missing_labels, locate)
    table, parts = _rows(table, kept), parts[kept]
    paths, labels = list(compress(paths, kept)), list(compress(labels, kept))
    _require_single_labels(labels, table.lines)
    column_roles.require_no_other_group(table.cells, chosen, wanted, labels)
    said: dict[str, list] = {"label": labels, "split": parts.tolist()}
    if name := chosen.get("group"):
        said["group"] = column_values.groups(name, table.cells[name], parts, locate).tolist()

    root, files = table_images.locate(path, paths, said["split"], settings.images)
    rows = _each_once(files, table.lines, said)
    if repeats := [table.lines[row] for row in sorted(set(range(len(files))) - set(rows))]:
        skipped.append(f"Skipped {len(repeats)} (repeated rows): line {some(repeats)}")
    if files != paths:
        folders = sorted({str(root / file.rpartition("/")[0]) for file in set(files) - set(paths)})
        notes.append(f"Found the images in {some(folders)}")
    ids = [files[row] for row in rows]
    pixels = FilePixels(root, ids, settings)
    groups = np.array(said["group"])[rows] if "group" in said else None
    notes += skipped + pixels.survey.notes
    return Source(ids, *encode([labels[row] for row in rows]), pixels, parts[rows], groups, notes)


def read(path: Path, settings: DataSettings) -> Source:
    try:
        return _read(path, settings)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

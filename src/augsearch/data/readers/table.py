"""A CSV table of images and their labels, with optional split and group."""

import re
from itertools import compress
from pathlib import Path

import numpy as np

from augsearch.config.schema.data import Columns, DataSettings
from augsearch.data.decode import is_image
from augsearch.data.image_files import FilePixels
from augsearch.data.readers import column_roles, column_values, table_images, table_text
from augsearch.data.readers.names import says_masks
from augsearch.data.readers.table_text import Table
from augsearch.data.readers.unlabelled import is_missing, labelled
from augsearch.data.source import SEGMENTATION, TRAIN, Source, encode, some
from augsearch.errors import InputError

_MULTI_LABEL = "Multi-label data is not supported."


def _holds_files(cells: list[str]) -> bool:
    return sum(map(is_image, cells)) > len(cells) / 2


def _one_hot(table: Table, names: list[str]) -> list[str]:
    """Labels from one 0/1 column for each class."""
    marks = np.array([column_values.canonical(table.cells[name]) for name in names]).T == "1"
    if (several := marks.sum(1) > 1).any():
        raise InputError(
            f"line {table.lines[several.argmax()]} marks several of {some(names)}. {_MULTI_LABEL} "
            "To search for one of them, set data.columns.label."
        )
    return [names[row.argmax()] if row.any() else "" for row in marks]


def _columns(table: Table, wanted: Columns) -> tuple[dict[str, str], list[str]]:
    """The column of each role, and the labels."""
    chosen = column_roles.choose(table.cells, wanted, ("path", "label", "split", "group"))
    free = [name for name, cells in table.cells.items() if name not in chosen.values() and any(cells)]
    files = [name for name in free if _holds_files(table.cells[name])]
    # Paths under any heading are surer than an `id` that may only number the rows.
    if not wanted.path and not ("path" in chosen and _holds_files(table.cells[chosen["path"]])):
        pictures = [name for name in files if not says_masks(name)]
        if len(pictures) == 1 or ("path" not in chosen and "label" in chosen and len(free) == 1):
            chosen["path"] = (pictures or free)[0]
            free.remove(chosen["path"])
    masks = [name for name in free if name in files or column_roles.plain(name) in ("encodedpixels", "rle", "mask")]
    if "label" in chosen:
        masks = [chosen["label"]] * _holds_files(table.cells[chosen["label"]])
    if masks and "path" in chosen:
        raise InputError(f"'{masks[0]}' holds a mask for each image. {SEGMENTATION}")

    if "path" in chosen and "label" not in chosen:
        flags = [name for name in free if set(column_values.canonical(table.cells[name])) <= {"0", "1"}]
        if len(free) == 1 and len(table.cells) == 2:
            chosen["label"] = free[0]
        elif len(flags) > 1 and flags == free:
            return chosen | {f"class {number}": name for number, name in enumerate(flags)}, _one_hot(table, flags)
    if lacking := [role for role in ("path", "label") if role not in chosen]:
        keys = " and ".join(f"data.columns.{role}" for role in lacking)
        raise InputError(f"no {' or '.join(lacking)} column was found among {some(list(table.cells), 30)}. Set {keys}.")
    return chosen, column_values.canonical(table.cells[chosen["label"]])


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
            raise InputError(f"line {lines[labels.index(label)]} gives an image several labels. {_MULTI_LABEL}")


def _each_once(files: list[str], lines: list[int], said: dict[str, list]) -> list[int]:
    """The first row of each file, in order of path, so that the order of rows cannot change a split."""
    firsts: dict[str, int] = {}
    for row, file in enumerate(files):
        first = firsts.setdefault(file, row)
        for role in said if first != row else ():
            if said[role][first] != said[role][row]:
                advice = _MULTI_LABEL if role == "label" else "Give it one."
                raise InputError(f"lines {lines[first]} and {lines[row]} give {file} different {role}s. {advice}")
    return sorted(firsts.values(), key=lambda row: files[row].casefold())


def _rows(table: Table, kept: np.ndarray) -> Table:
    rows = np.flatnonzero(kept).tolist()
    cells = {name: [own[row] for row in rows] for name, own in table.cells.items()}
    return Table(cells, [table.lines[row] for row in rows], table.remarks)


def _read(path: Path, settings: DataSettings) -> Source:
    wanted = settings.columns
    table = table_text.parse(path.read_text("utf-8-sig"), wanted)
    chosen, labels = _columns(table, wanted)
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

"""A CSV table of path and label, with optional split and group, as spreadsheets and people save it."""

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.data.decode import SUFFIXES
from augsearch.data.image_files import FilePixels
from augsearch.data.source import PARTS, TRAIN, Source, encode
from augsearch.errors import InputError, unknown

# In order of preference, without spaces, dashes and underscores.
_HEADINGS = {
    "path": ("path", "filepath", "imagepath", "filename", "file", "image", "imagename", "img"),
    "label": ("label", "class", "classname", "category", "target", "labels"),
    "split": ("split", "subset", "set", "partition"),
    "group": ("group", "groupid", "patient", "patientid", "subject", "subjectid"),
}
_HEADER_WITHIN = 50  # rows; titles and notes may stand above it
_MISSING = ("", "nan", "n/a", "#n/a", "null")


class _Row(NamedTuple):
    line: int
    path: str
    label: str
    split: str | None = None
    group: str | None = None


def _columns(cells: list[str]) -> dict[str, int]:
    headings = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    columns = {}
    for role, options in _HEADINGS.items():
        if name := next((name for name in options if name in headings), None):
            if headings.count(name) > 1:
                raise InputError(f"two columns are named '{name}'. Remove one.")
            columns[role] = headings.index(name)
    return columns


def _rows(text: str) -> list[_Row]:
    """The separator is the one that yields a header, which is surer than counting characters."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for _, header in zip(range(_HEADER_WITHIN), reader, strict=False):
            columns = _columns(header)
            if not {"path", "label"} <= columns.keys():
                continue
            rows = []
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                if any(cells[len(header) :]):
                    raise InputError(
                        f"line {reader.line_num} has more cells than the header. Quote each '{separator}'."
                    )
                values = {role: cells[at] if at < len(cells) else "" for role, at in columns.items()}
                note = sum(map(bool, cells)) == 1 and Path(max(cells)).suffix.lower() not in SUFFIXES
                repeated_header = values["path"].casefold() == header[columns["path"]].strip().casefold()
                if any(values.values()) and not note and not repeated_header:
                    rows.append(_Row(reader.line_num, **values))
            return rows
    raise InputError("no header row with 'path' and 'label' columns was found. Add one.")


def _canonical(values: list[str]) -> list[str]:
    """One spelling for each value: `Cat` is `cat` and `1.0` is `1`. Single letters keep their case."""
    spellings: dict[str, str] = {}
    plain = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", " ".join(v.split()))) for v in values]
    return [spellings.setdefault(value.casefold() if len(value) > 1 else value, value) for value in plain]


def _checked(rows: list[_Row]) -> list[_Row]:
    """Each image once, in order of path, so that the order of rows cannot change a split."""
    if not rows:
        raise InputError("there are no rows below the header.")
    # A column that is there but was left blank throughout is not in use.
    unused = {role: None for role in ("split", "group") if not any(getattr(row, role) for row in rows)}
    labels = _canonical([row.label for row in rows])
    known = set(labels)
    seen: dict[str, _Row] = {}
    for row, label in zip(rows, labels, strict=True):
        row = row._replace(path=row.path.replace("\\", "/").removeprefix("./"), label=label, **unused)  # type: ignore[arg-type]
        for role, value in row._asdict().items():
            if isinstance(value, str) and value.casefold() in _MISSING:
                raise InputError(f"line {row.line} has no {role}. Fill it in or remove the row.")
        if row.split is not None and row.split.casefold() not in PARTS:
            raise InputError(f"line {row.line}: {unknown('split', row.split, PARTS)}")
        pieces = [piece.strip(" '\"[]") for piece in re.split(r"[;|,]", label)]
        first = seen.setdefault(row.path, row)
        if first.label != label or (len(pieces) > 1 and (known.issuperset(pieces) or label.startswith("["))):
            raise InputError(f"line {row.line} gives {row.path} several labels. Multi-label data is not supported.")
        if (first.split or "").casefold() != (row.split or "").casefold():
            raise InputError(f"lines {first.line} and {row.line} put {row.path} in different splits.")
    return sorted(seen.values(), key=lambda row: row.path.casefold())


def read(path: Path, settings: DataSettings) -> Source:
    try:
        rows = _checked(_rows(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"In {path}, {error}") from None
    parts = np.array([PARTS[row.split.casefold()] if row.split else TRAIN for row in rows])
    groups = None
    if rows[0].group is not None:
        names, groups = encode(_canonical([row.group or "" for row in rows]))
        homes, counts = np.unique(np.unique(groups * 3 + parts) // 3, return_counts=True)
        if (counts > 1).any():
            raise InputError(f"In {path}, group '{names[homes[counts.argmax()]]}' is in several splits. Give it one.")
    ids = [row.path for row in rows]
    pixels = FilePixels(path.parent, ids, settings.max_pixels)
    return Source(ids, *encode([row.label for row in rows]), pixels, parts, groups)

"""The files below a folder."""

import os
from pathlib import Path

from augsearch.errors import InputError

Route = tuple[str, ...]  # the names that lead from a root to a file or folder

MAX_DEPTH = 32
_LITTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a broken link, which then counts as an unreadable file
        return False


def listing(folder: Path) -> tuple[list[str], list[str]]:
    """The names of its folders and of its files, without hidden ones."""
    folders: list[str] = []
    files: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith(".") and entry.name.lower() not in _LITTER:
                (folders if _is_folder(entry) else files).append(entry.name)
    return folders, files


def walk(folder: Path, route: Route = (), above: tuple[Path, ...] = ()) -> list[Route]:
    """Every file's route. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return []
    if len(route) > MAX_DEPTH:
        raise InputError(f"{folder} is nested more than {MAX_DEPTH} folders deep. Flatten it.")
    folders, files = listing(folder)
    found = [(*route, name) for name in files]
    for name in folders:
        found += walk(folder / name, (*route, name), (*above, real))
    return found

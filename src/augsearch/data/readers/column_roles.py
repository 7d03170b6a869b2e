"""Which column of a table, or array of an archive, holds the paths, the labels, the split and the groups."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from augsearch.config.schema.data import Columns
from augsearch.data.readers.names import part_of, words
from augsearch.data.source import some
from augsearch.errors import InputError

Cells = Mapping[str, list[str]]  # by the name of their column

_GROUPS = "group|patient|subject|lesion|case|study|video|clip|slide|person|participant|speaker|session|specimen"
# Patterns for names in lower case, without spaces, dashes and underscores. Each role has plain names, in order of
# preference, and then vaguer ones that count only where it has no plain one.
_NAMES = {
    "path": (
        "path filepath imagepath filename file image imagename img (image|img|file|rel|full)?(file)?(path|name)s "
        "(image|img|rel|full)(file)?(path|name) (image|img)files? images files fname",
        "(image|img|file|photo|picture|isic)(id|index|code) idcode photo picture",
        "id name uid",
    ),
    "label": (
        "label class classname category target labels classes targets diagnosis dx "
        "(label|class|category|target)(id|name|idx|index)",
        "y species breed grade level type finding findinglabels tags?",
    ),
    "split": ("split subset set partition splits (data|train(val)?test)split k?fold",),
    "group": (f"group groupid patient patientid subject subjectid ({_GROUPS})(s|ids?|uid|no|num|number|name)?",),
}
_FLAG = re.compile(r"(?:is|in|for)?(train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?|holdout)(?:set|image|mask|flag)?")


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def named_for(role: str, names: list[str]) -> list[str]:
    """The names that suggest a role, the preferred first."""
    for patterns in _NAMES[role]:
        found = [name for pattern in patterns.split() for name in names if re.fullmatch(pattern, plain(name))]
        if found:
            return list(dict.fromkeys(found))
    return []


def flagged_part(name: str) -> int | None:
    """The split that a column such as `is_valid` marks."""
    match = _FLAG.fullmatch(plain(name))
    return part_of(match[1]) if match else None


def _same_division(first: list[str], second: list[str]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def _stems(paths: list[str]) -> list[str]:
    return [PurePosixPath(path.replace("\\", "/")).stem for path in paths]


def _say_the_same(role: str, first: list[str], second: list[str]) -> bool:
    """As `label` and `class_name` may, or `path` and `filename`."""
    if role == "path":
        return _stems(first) == _stems(second)
    if role == "split":
        return first == second
    return _same_division(first, second)


def _holds_splits(cells: list[str]) -> bool:
    values = set(cells)
    return len(values) <= 12 and sum(part_of(cell) is not None for cell in cells) > len(cells) / 2


def _candidates(role: str, free: Cells) -> list[str]:
    names = named_for(role, list(free))
    if role == "split":
        names += [name for name in free if flagged_part(name) is not None or _holds_splits(free[name])]
    return list(dict.fromkeys(names))


def column_named(role: str, wanted: str, cells: Cells) -> str:
    matches = [wanted] if wanted in cells else [name for name in cells if plain(name) == plain(wanted)]
    if len(matches) != 1:
        raise InputError(f"data.columns.{role}={wanted} is not among {some(list(cells), 30)}.")
    return matches[0]


def _named_by_user(role: str, wanted: str, cells: Cells) -> str | None:
    is_none = wanted.casefold() == "none" and role in ("split", "group") and "none" not in map(plain, cells)
    return None if is_none else column_named(role, wanted, cells)


def require_no_other_group(
    cells: Cells, chosen: Mapping[str, str], targets: list[str], wanted: Columns, labels: list[str]
) -> None:
    """An id that several images of a class share, such as `site_id`, may or may not tie them together."""
    if wanted.group or "group" in chosen:
        return
    images = len(set(cells[chosen["path"]])) if "path" in chosen else len(labels)
    used = [*chosen.values(), *targets]
    for name, own in cells.items():
        is_id = len(words(name)) > 1 and words(name)[-1] in ("id", "ids", "uid") and name not in used
        if is_id and len(set(own)) < images and len(set(zip(own, labels, strict=True))) > len(set(labels)):
            raise InputError(
                f"'{name}' looks like a group of images. Set data.columns.group='{name}' to keep each group "
                "on one side of the splits, or data.columns.group=none."
            )


def choose(cells: Cells, wanted: Columns, roles: tuple[str, ...], taken: Sequence[str] = ()) -> dict[str, str]:
    """The column of each of those roles that has one. `taken` are those of the targets."""
    asked = {role: _named_by_user(role, name, cells) for role in roles if (name := getattr(wanted, role))}
    chosen = {role: name for role, name in asked.items() if name}
    if len({*chosen.values(), *taken}) < len(chosen) + len(taken):
        raise InputError("data.columns gives one column two roles. Give each its own.")
    for role in roles:
        if role in asked:
            continue
        # A column that was left blank throughout is not in use.
        free = {name: own for name, own in cells.items() if name not in [*chosen.values(), *taken] and any(own)}
        if names := _candidates(role, free):
            if not all(_say_the_same(role, free[names[0]], free[name]) for name in names[1:]):
                raise InputError(
                    f"the {role} could be in any of {some(names)}. Choose one, as in data.columns.{role}='{names[0]}'."
                )
            chosen[role] = names[0]
    return chosen


def note(what: str, used: list[str], unused: list[str]) -> str:
    return f"{what} used: {some(used, 30)}" + (f". Not used: {some(unused, 30)}" if unused else "")

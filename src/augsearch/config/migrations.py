"""The config.yaml of runs that earlier releases stored, in today's keys."""

import contextlib
import csv
import itertools
import re
from pathlib import Path
from typing import Any

from augsearch.config import options

# A run that was stored before these keys goes on as it began.
_EARLIER_SEARCH = {"trial_cost": 1.0, "folds": False, "simplify": False, "extras": []}
_LATER_FUNCTIONS = ["ResizedCrop", "LowResolution", "ChannelGain", "ChannelOffset", "EraseNoise"]
_CONTROLLERS = {"surrogate": "gru", "reinforce": "gru_reinforce", "ppo": "gru_ppo"}
# A table's column for each role was the first of these that it had.
_HEADINGS = {
    "path": ("path", "filepath", "imagepath", "filename", "file", "image", "imagename", "img"),
    "label": ("label", "class", "classname", "category", "target", "labels"),
    "split": ("split", "subset", "set", "partition"),
    "group": ("group", "groupid", "patient", "patientid", "subject", "subjectid"),
}


def _columns_used(table: Path) -> dict[str, str]:
    """By name, since today's reader would ask about other columns or take them up. Empty if the table has gone."""
    with contextlib.suppress(OSError, UnicodeError, csv.Error), table.open(encoding="utf-8-sig", newline="") as file:
        top = list(itertools.islice(file, 50))
        for separator in ",;\t|":
            for header in csv.reader(top, delimiter=separator, skipinitialspace=True):
                cells = {re.sub(r"[\W_]", "", cell.casefold()): cell.strip() for cell in header}
                used = {
                    role: next((cells[n] for n in names if n in cells), "none") for role, names in _HEADINGS.items()
                }
                if "none" not in (used["path"], used["label"]):
                    return used
    return {}


def _as_option(group: str, option: str, stored: dict[str, Any]) -> dict[str, Any]:
    """The option's keys, at their stored values. The others never acted."""
    own = options.option(group, option)
    kept = {key: value for key, value in stored.items() if key in own and (key != "_target_" or value)}
    return own | kept


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Strings picked the components, and every option had all the keys of its group."""
    controller, child = stored["controller"], stored["child"]
    method = _CONTROLLERS.get(controller["method"], controller["method"])
    chosen = {
        "data": stored["data"]["source"],
        "child": child["net"],
        "space": stored["space"]["name"],
        "controller": "user/custom" if controller.get("_target_") else method,
        "executor": stored["executor"]["name"],
    }
    document = options.shared() | {"seed": stored["seed"], "policy": stored["policy"]}
    document["task"] = {"name": "classification"}
    document |= {group: document[group] | stored[group] for group in ("trainer", "search", "verdict")}
    document |= {group: _as_option(group, option, stored[group]) for group, option in chosen.items()}
    if chosen["data"] == "csv":
        document["data"]["columns"] = _columns_used(Path(stored["data"]["path"]))
    if chosen["data"] == "npz":
        document["data"]["columns"] = {"split": "none", "group": "none"}
    if "missing_labels" in document["data"]:
        document["data"]["missing_labels"] = "keep"
    if chosen["child"] == "custom":
        document["child"]["hooks"] = False  # a LightningModule trained as a plain net, and must go on so
    if chosen["executor"] == "inline":
        document["executor"]["workers"] = 1
    return document


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """A key that came later gets its default."""
    document = _from_format_1(stored) if "net" in stored["child"] else stored
    shared = options.shared()
    document |= {group: shared[group] | document.get(group, {}) for group in ("task", "search", "proxy")}
    if "simplify" not in stored["search"]:
        document["search"] |= _EARLIER_SEARCH
        document["space"]["exclude"] = [*document["space"]["exclude"], *_LATER_FUNCTIONS]
    return document

"""The config.yaml of runs that earlier releases stored, in today's keys."""

from typing import Any

from augsearch.config import options

_CONTROLLERS = {"surrogate": "gru", "reinforce": "gru_reinforce", "ppo": "gru_ppo"}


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
    document |= {group: document[group] | stored[group] for group in ("trainer", "search", "verdict")}
    document |= {group: _as_option(group, option, stored[group]) for group, option in chosen.items()}
    if chosen["child"] == "custom":
        document["child"]["hooks"] = False  # a LightningModule trained as a plain net, and must go on so
    if chosen["executor"] == "inline":
        document["executor"]["workers"] = 1
    return document


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    return _from_format_1(stored) if "net" in stored["child"] else stored

"""The options that come with the package, as their YAML files say. They tell which keys each component takes."""

import functools
from importlib import resources
from typing import Any

import yaml

CONFIG_MODULE = "augsearch.conf"
COMPONENTS = ("data", "child", "space", "controller", "executor")


@functools.cache
def _read(*path: str) -> dict[str, Any]:
    return yaml.load(resources.files(CONFIG_MODULE).joinpath(*path).read_bytes(), yaml.CSafeLoader)


def shared() -> dict[str, Any]:
    """The keys that do not depend on any option."""
    own = {key: value for key, value in _read("config.yaml").items() if key not in ("defaults", "hydra")}
    return own | {"trainer": _read("trainer", "default.yaml"), "callbacks": {}, "logger": {}}


def option(group: str, name: str) -> dict[str, Any]:
    """Its keys and defaults, the shared ones included."""
    return shared().get(group, {}) | _read(group, f"{name}.yaml")


@functools.cache
def options(group: str) -> dict[str, dict[str, Any]]:
    files = sorted(file.name for file in resources.files(CONFIG_MODULE).joinpath(group).iterdir() if file.is_file())
    return {name: option(group, name) for name in (file.removesuffix(".yaml") for file in files)}


def _component(group: str, values: dict[str, Any]) -> Any:
    return values.get("reader" if group == "data" else "_target_")


def option_name(group: str, values: dict[str, Any]) -> str:
    """The first option that builds the same component as these values, or else `custom`."""
    same = (name for name, own in options(group).items() if _component(group, own) == _component(group, values))
    return next(same, "custom")


def defaults(document: dict[str, Any]) -> dict[str, Any]:
    """The configuration with the same components as this one, and nothing changed."""
    chosen = {group: option_name(group, document[group]) for group in COMPONENTS}
    return shared() | {g: options(g).get(name, shared().get(g, {})) for g, name in chosen.items()}

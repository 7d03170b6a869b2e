"""The one validation pass: a composed configuration to settings, with every key known and able to act."""

import dataclasses
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from augsearch.config import durations, options
from augsearch.config.schema.fields import flatten, from_mapping, is_inside, to_mapping
from augsearch.config.schema.run import Settings
from augsearch.config.schema.search import BuiltInControllerArguments
from augsearch.errors import InputError, unknown

_ONE_DEVICE = "Each child trains on one device; executor.workers says how many train at once."
_WHOLE_SPLITS = "Every child is scored on the same images; use data.val_size and data.test_size."
_OWNED_BY_THE_SEARCH = {
    **dict.fromkeys(("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time"), "Use child.epochs."),
    **dict.fromkeys(("devices", "num_nodes", "strategy", "sync_batchnorm", "use_distributed_sampler"), _ONE_DEVICE),
    **dict.fromkeys(("limit_val_batches", "limit_test_batches", "limit_predict_batches"), _WHOLE_SPLITS),
    **dict.fromkeys(("fast_dev_run", "overfit_batches"), "Use data.train_size, child.epochs and search.trials."),
    "logger": "Use the group `logger`, as in logger=csv.",
    "callbacks": "Use +callbacks.NAME._target_=my.Callback.",
    "default_root_dir": "Use hydra.run.dir.",
    "barebones": "Use child.compiled.",
    "reload_dataloaders_every_n_epochs": "The search makes the batches, afresh for every epoch.",
}
# They only size a stage. They may stand where it does not run, so that one list of sizes serves every command.
_SIZES = ("search.trials", "search.finalists", "search.playoff_seeds", "controller.m")
_USED_BY_EVALUATE = (
    *("search.reward", "search.monitor", "search.mode", "space.functions"),
    *("search.resume", "search.budget", "search.dry_run"),
)


def known_keys() -> list[str]:
    """Of every option that comes with the package."""
    documents = [options.shared()]
    documents += [{group: own} for group in options.COMPONENTS for own in options.options(group).values()]
    return list(dict.fromkeys(key for document in documents for key, _ in flatten(document)))


def unknown_key(key: str) -> InputError:
    """Says where the key belongs, if anywhere. A key of another option or group is the likeliest slip."""
    group, _, name = key.partition(".")
    if group in options.COMPONENTS:
        keys = {option: {*own, *dict(flatten(own))} for option, own in options.options(group).items()}
        owners = [f"{group}={option}" for option, own in keys.items() if name in own]
        if owners and name not in options.shared().get(group, {}):
            return InputError(f"{key} cannot act with this {group}. It needs {' or '.join(owners)}.")
    known, last = known_keys(), key.rpartition(".")[2]
    if "." not in key:
        last = next(iter(get_close_matches(key, {other.split(".")[-1] for other in known}, 1, 0.8)), last)
    if namesakes := sorted(other for other in known if other != key and other.rpartition(".")[2] == last):
        return InputError(f"Unknown key '{key}'. Did you mean {' or '.join(map(repr, namesakes))}?")
    return unknown("key", key, [*known, *options.shared(), "controller", "experiment"])


def _check_keys(document: dict[str, Any]) -> None:
    """Hydra accepts any key after a +."""
    for group in options.COMPONENTS:
        if not isinstance(document.get(group), dict):
            raise InputError(f"{group} cannot be removed.")
    defaults = options.defaults(document)
    for group, values in document.items():
        if group not in defaults:
            raise unknown_key(group)
        own = group in options.COMPONENTS and options.option_name(group, values) == "custom"
        if not isinstance(values, dict) or group in ("trainer", "callbacks", "logger"):
            continue
        if own and group not in ("data", "child"):
            continue  # its constructor decides
        for name in values.keys() - defaults[group].keys():
            error = unknown_key(f"{group}.{name}")
            hint = f" An argument for {group}._target_ is {group}.args.{name}." if own else ""
            raise InputError(f"{error}{hint}")


def changed(settings: Settings) -> set[str]:
    """The keys whose values are not their option's defaults."""
    document = to_mapping(settings)
    defaults = options.defaults(document)
    whole = ("space.caps", "space.fixed", "space.fixed_after", "space.functions")
    before = dict(flatten(defaults, whole))
    return {key for key, value in flatten(document, whole) if key not in before or before[key] != value}


def refuse(keys: Collection[str], among: Collection[str], reason: str) -> None:
    """Raise InputError if any of `keys`, or a key inside one, is `among` those that the user set."""
    for key in sorted(among):
        if is_inside(key, keys):
            raise InputError(f"{key} cannot act {reason}")


def _check_effects(settings: Settings) -> None:
    keys, child, search, verdict = changed(settings), settings.child, settings.search, settings.verdict
    arguments = settings.controller.arguments
    if not verdict.seeds and not settings.policy:
        refuse(["verdict.keep_weights", "verdict.rivals"], keys, "with verdict.seeds=0.")
        if not search.finalists:
            refuse(["verdict.epochs", "verdict.train_size"], keys, "with search.finalists=0 and verdict.seeds=0.")
    if not search.finalists and search.extras and not settings.policy:
        refuse(["search.extras"], keys, "with search.finalists=0, since no play-off runs.")
    if settings.proxy.when == "never":
        refuse(["proxy.stand_ins", "proxy.least_agreement"], keys, "with proxy=none.")
    if search.monitor:
        refuse(["search.reward"], keys, "beside search.monitor, which takes its place.")
        if not search.mode:
            raise InputError(f"search.monitor={search.monitor} needs search.mode=max or search.mode=min.")
    else:
        refuse(["search.mode"], keys, "without search.monitor.")
    if isinstance(child.schedule, dict):
        refuse(["child.warmup"], keys, "on a schedule that is given by its _target_.")
    if options.option_name("controller", to_mapping(settings.controller)) != "custom":
        if arguments.get("passes") == 1:
            refuse(["controller.clip"], keys, "with controller.passes=1: the first pass is never clipped.")
        if arguments.get("rehearsals") == 0:
            learning = [f"controller.{name}" for name in arguments if name != "rehearsals"]
            refuse(learning, keys, "with controller.rehearsals=0: the net never learns.")
    if settings.controller.warm_start and options.option_name("space", to_mapping(settings.space)) == "autoaugment":
        refuse(["controller.warm_start"], keys, "with space=autoaugment, which has no warm start.")


def refuse_searching(typed: Collection[str], document: dict[str, Any], run: dict[str, Any]) -> None:
    """`evaluate` does not search. It lets such a key pass only where it repeats what the policy's `run` had."""
    for key in typed:
        group, _, name = key.partition(".")
        name = name.partition(".")[0] or ("when" if group == "proxy" else "_target_")
        searching = group in ("search", "controller", "space", "proxy") and f"{group}.{name}" not in _USED_BY_EVALUATE
        if searching and key not in _SIZES and document[group].get(name) != run.get(group, {}).get(name):
            raise InputError(f"{key} cannot act in `evaluate`, which does not search.")


def _check_lightning(settings: Settings) -> None:
    for name, value in settings.trainer.arguments.items():
        if name in _OWNED_BY_THE_SEARCH and (name, value) not in (("devices", 1), ("num_nodes", 1)):
            raise InputError(f"trainer.{name} belongs to the search. {_OWNED_BY_THE_SEARCH[name]}")
    child = settings.child
    targets = {"child.loss": child.loss, "child.optimizer": child.optimizer, "child.schedule": child.schedule}
    targets = {key: entry for key, entry in targets.items() if isinstance(entry, dict)}
    targets |= {f"callbacks.{name}": entry for name, entry in settings.callbacks.items()}
    for key, entry in (targets | loggers(settings)).items():
        if not isinstance(entry, dict) or not entry.get("_target_"):
            raise InputError(f"{key} needs a _target_, as in {key}._target_=my_file.MyClass.")


def loggers(settings: Settings) -> dict[str, Any]:
    """`logger` is one logger, or several by name as callbacks are."""
    named = settings.logger and all(isinstance(entry, dict) for entry in settings.logger.values())
    if named:
        return {f"logger.{name}": entry for name, entry in settings.logger.items()}
    return {"logger": settings.logger} if settings.logger else {}


def to_settings(document: dict[str, Any]) -> Settings:
    _check_keys(document)
    settings: Settings = from_mapping(Settings, document)
    if options.option_name("controller", document["controller"]) != "custom":
        given = settings.controller.arguments
        checked = vars(from_mapping(BuiltInControllerArguments, given, "controller."))
        controller = dataclasses.replace(settings.controller, arguments={name: checked[name] for name in given})
        settings = dataclasses.replace(settings, controller=controller)
    if options.option_name("executor", document["executor"]) == "inline" and settings.executor.workers != 1:
        raise InputError("executor.workers cannot act with executor=inline, which is one process.")
    if settings.search.budget is not None:
        durations.to_seconds("search.budget", settings.search.budget)
    _check_lightning(settings)
    _check_effects(settings)
    return settings

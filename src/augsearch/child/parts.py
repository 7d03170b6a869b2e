"""The user's own loss, optimiser, schedule, module, callbacks, loggers and Trainer arguments, found and checked."""

from collections.abc import Collection
from functools import partial
from typing import Any

from augsearch.child.recipe import LENGTHS
from augsearch.child.work import Model, Parts
from augsearch.config import checks, objects, options
from augsearch.config.schema.run import Settings
from augsearch.errors import InputError, unknown
from augsearch.tasks.base import Task

FOLDER_ARGUMENTS = ("save_dir", "root_dir", "log_dir")  # what loggers call their folder
_TRAINING = ("module", "loss", "label_smoothing", "optimizer", "lr", "momentum", "weight_decay", "schedule", "warmup")


def _with_settings(key: str, entry: dict[str, Any], values: dict[str, Any], chosen: Collection[str]) -> partial[Any]:
    """The part also gets those of the child's settings that it has a parameter for. The others cannot act."""
    make = objects.factory(key, entry)
    names = objects.parameters(make.func)[0]
    for name, value in values.items():
        if name == "momentum" and name not in names and "betas" in names and "betas" not in entry:
            if "child.momentum" in chosen:
                raise InputError(f"child.momentum cannot act on {entry['_target_']}. Set {key}.betas.")
        elif name in names and name not in entry:
            make.keywords[name] = value
        else:
            why = f"beside {key}.{name}" if name in entry else f"on {entry['_target_']}, which does not take it"
            checks.refuse([f"child.{name}"], chosen, f"{why}.")
    return make


def _loss(settings: Settings, task: Task, chosen: Collection[str]) -> partial[Any] | None:
    entry = settings.child.loss
    if not isinstance(entry, dict):
        return None
    values = {"label_smoothing": settings.child.label_smoothing, **task.loss_arguments}
    make = _with_settings("child.loss", entry, values, chosen)
    # A class builds the loss, and a function is the loss.
    return make if isinstance(make.func, type) else partial(partial, make.func, **make.keywords)


def _optimizer(settings: Settings, chosen: Collection[str]) -> partial[Any] | None:
    child = settings.child
    if not isinstance(child.optimizer, dict):
        return None
    values = {"lr": child.lr, "weight_decay": child.weight_decay, "momentum": child.momentum}
    return _with_settings("child.optimizer", child.optimizer, values, chosen)


def _schedule(settings: Settings) -> tuple[partial[Any] | None, str]:
    """And whether it steps after each step or each epoch."""
    if not isinstance(settings.child.schedule, dict):
        return None, "step"
    entry = dict(settings.child.schedule)
    interval = entry.pop("interval", None)
    make = objects.factory("child.schedule", entry)
    names = objects.parameters(make.func)[0]
    interval = interval or ("step" if "total_steps" in names else "epoch")
    if interval not in ("step", "epoch"):
        raise unknown("child.schedule.interval", interval, ("step", "epoch"))
    # None is filled in for each stage, whose lengths differ.
    filled = dict.fromkeys(LENGTHS) | {"max_lr": settings.child.lr}
    make.keywords.update({name: value for name, value in filled.items() if name in names and name not in entry})
    return make, interval


def _logger(key: str, entry: dict[str, Any]) -> partial[Any]:
    for name in entry.keys() & set(FOLDER_ARGUMENTS):
        raise InputError(f"{key}.{name} belongs to the search: each child logs to its own folder. Use hydra.run.dir.")
    make = objects.factory(key, entry)
    names = objects.parameters(make.func)[0]
    make.keywords.update(dict.fromkeys([name for name in FOLDER_ARGUMENTS if name in names][:1]))  # set for each child
    return make


def _trainer_arguments(settings: Settings) -> dict[str, Any]:
    given = {name: value for name, value in settings.trainer.arguments.items() if name not in ("devices", "num_nodes")}
    if given:
        from pytorch_lightning import Trainer  # only now, since it takes a while to load

        known = objects.parameters(Trainer)[0]
        for name in given.keys() - set(known):
            raise unknown("key", f"trainer.{name}", [f"trainer.{other}" for other in known])
    return objects.arguments("trainer", given)


def find_parts(settings: Settings, model: Model, task: Task, chosen: Collection[str]) -> Parts:
    """`chosen` holds the keys that the user set."""
    if model.hooks:
        advice = "on a LightningModule, which trains by its own hooks. Pass it as child.args, or set child.hooks=false."
        checks.refuse([f"child.{name}" for name in _TRAINING], chosen, advice)
    own_module = settings.child.module != options.shared()["child"]["module"]
    schedule, interval = _schedule(settings)
    return Parts(
        module=objects.find("child.module", settings.child.module) if own_module else None,
        loss=_loss(settings, task, chosen),
        optimizer=_optimizer(settings, chosen),
        schedule=schedule,
        interval=interval,
        callbacks=tuple(objects.factory(f"callbacks.{name}", entry) for name, entry in settings.callbacks.items()),
        loggers=tuple(_logger(key, entry) for key, entry in checks.loggers(settings).items()),
        trainer=_trainer_arguments(settings),
    )

"""The reader that the settings name."""

from functools import partial
from pathlib import Path

from augsearch.config import objects
from augsearch.config.schema.data import DataSettings
from augsearch.data.source import Source
from augsearch.data.targets.choose import asked_for
from augsearch.errors import InputError


def read(settings: DataSettings, task: str = "auto") -> Source:
    """A reader gets the settings, and before them data.path if its first parameter is a path.

    One with no parameter `task` reads classes.
    """
    reader = objects.factory("data.reader", settings.reader)
    parameters, task = objects.parameters(reader.func)[0], asked_for(task, settings)
    if "task" in parameters:
        reader = partial(reader, task=task)
    elif task not in ("auto", "classification"):
        raise InputError(f"This data has one class for each image, so it cannot serve task={task}.")
    if parameters[0] == "settings":
        return reader(settings)
    if not settings.path:
        raise InputError("This kind of data needs data.path.")
    try:
        Path(settings.path).stat()
        return reader(Path(settings.path), settings)
    except FileNotFoundError:
        raise InputError(f"data.path does not exist: {settings.path}") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or settings.path}: {error.strerror}.") from None

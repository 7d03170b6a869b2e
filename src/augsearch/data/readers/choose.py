"""The reader that the settings name."""

from pathlib import Path

from augsearch.config import objects
from augsearch.config.schema.data import DataSettings
from augsearch.data.source import Source
from augsearch.errors import InputError


def read(settings: DataSettings) -> Source:
    """A reader gets the settings, and before them data.path if its first parameter is a path."""
    reader = objects.factory("data.reader", settings.reader)
    if objects.parameters(reader.func)[0][0] == "settings":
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

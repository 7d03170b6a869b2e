"""The reader that the settings ask for."""

from pathlib import Path

from augsearch.config.schema.data import DOWNLOADS, DataSettings
from augsearch.data.readers import folder, idx, npz, public, table
from augsearch.data.source import Source
from augsearch.errors import InputError

_READERS = {"folder": folder.read, "idx": idx.read, "npz": npz.read, "csv": table.read}


def read(settings: DataSettings) -> Source:
    if settings.source == "mnist_sample":
        if settings.path:
            raise InputError(f"data.path is set, but not its kind. Add data={' or data='.join(_READERS)}.")
        return public.read_sample(settings)
    if settings.source in DOWNLOADS:
        return public.read(settings)
    if not settings.path:
        raise InputError(f"data={settings.source} needs data.path.")
    try:
        Path(settings.path).stat()
        return _READERS[settings.source](Path(settings.path), settings)
    except FileNotFoundError:
        raise InputError(f"data.path does not exist: {settings.path}") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or settings.path}: {error.strerror}.") from None

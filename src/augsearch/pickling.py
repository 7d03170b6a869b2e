"""The user's own code, on its way to another process of the same run."""

import importlib
import io
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A function that names `torch` and `ops` or `classes` drags torch.ops along, which is no plain module."""
        if isinstance(value, ModuleType) and type(value) is not ModuleType and sys.modules.get(value.__name__) is value:
            return importlib.import_module, (value.__name__,)
        return super().reducer_override(value)


def dumps(value: Any, buffer_callback: Callable[[Any], None] | None = None) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file, protocol=5, buffer_callback=buffer_callback).dump(value)
        return file.getvalue()

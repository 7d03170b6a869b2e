"""The task that the settings ask for, and the targets that arrays hold."""

from collections.abc import Sequence

import numpy as np

from augsearch.config.schema.data import DataSettings
from augsearch.config.schema.run import TASKS
from augsearch.data.targets.base import Targets
from augsearch.data.targets.classes import Classes, is_one_hot
from augsearch.data.targets.multilabel import Labels
from augsearch.data.targets.numbers import Numbers
from augsearch.errors import InputError, unknown

NEEDS_A_DATASET = "task=other needs a Dataset or a DataModule that gives its targets. Use data=custom."


def asked_for(task: str, settings: DataSettings) -> str:
    """A key that only masks have leaves no doubt."""
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    keys = {"ignore_index": settings.ignore_index, "masks": settings.masks, "columns.mask": settings.columns.mask}
    key = next((key for key, value in keys.items() if value is not None), None)
    if key and task not in ("auto", "segmentation"):
        raise InputError(f"data.{key} is for masks, so it cannot act with task={task}. Remove it.")
    return "segmentation" if key else task


def is_plane(shape: tuple[int, ...]) -> bool:
    """Whether one target has the shape of a mask, which a few boxes or points have not."""
    return sum(side > 4 for side in shape) >= 2


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    arrays = [array[:, None] if array.ndim == 1 else array for array in arrays]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise InputError(f"The splits' labels have different shapes: {[array.shape for array in arrays]}.")
    return np.concatenate(arrays)


def _task_of(arrays: Sequence[np.ndarray]) -> str:
    if any(array.dtype.kind not in "biuf" for array in arrays):
        return "classification"
    known = np.concatenate([array[np.isfinite(array)] for array in arrays])
    whole = (known == known.astype(float).round()).all()
    if whole and all(array.shape[1:] in ((), (1,)) or is_one_hot(array) for array in arrays):
        return "classification"
    values = _joined(arrays)
    if values.ndim == 2 and np.isin(known, (0, 1)).all() and (np.nansum(values, 1) > 1).any():
        return "multilabel"
    shares = values.shape[1] > 1 and np.allclose(values.sum(1), 1)  # which may be soft labels of classes
    if values.ndim == 2 and not whole and not shares:
        return "regression"
    raise InputError(
        f"Labels shaped {values.shape}, such as {np.array2string(values[0], threshold=8)}, do not tell the task. "
        "Set task=multilabel, task=regression or task=other, or give one class for each image."
    )


def from_values(arrays: Sequence[np.ndarray], task: str, names: Sequence[list[str] | None]) -> Targets:
    """From each split's labels or numbers, and the names that it gives them, if any."""
    if task == "auto":
        task = _task_of(arrays)
    if task == "classification":
        return Classes.from_arrays(arrays, names)
    values = _joined(arrays)
    columns = names[0] if names[0] and len(names[0]) == values.shape[1] else None
    if columns and any(own and own != columns for own in names):
        raise InputError("The splits name their labels differently, or in another order. Give all the same `classes`.")
    if task == "multilabel":
        return Labels.from_marks(values, columns)
    return Numbers.from_array(values, columns)

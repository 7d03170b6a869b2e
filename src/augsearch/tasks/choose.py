"""The task of some data."""

from hydra.utils import get_class

from augsearch.tasks.base import Task

# By name, since some of them load libraries that the others do not need.
_CLASSES = {
    "classification": "Classification",
    "multilabel": "MultiLabel",
    "regression": "Regression",
    "segmentation": "Segmentation",
    "other": "Other",
}


def task_class(name: str) -> type[Task]:
    return get_class(f"augsearch.tasks.{name}.{_CLASSES[name]}")

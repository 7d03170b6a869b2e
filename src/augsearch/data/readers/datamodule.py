"""The splits of a LightningDataModule."""

import copy
import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch.utils import data as torch_data
from torch.utils.data import DataLoader, Subset

from augsearch.config.schema.data import DataSettings
from augsearch.data.readers import objects
from augsearch.data.source import TEST, TRAIN, VAL, Source
from augsearch.errors import InputError
from augsearch.seeding import seeded

_LOADERS = {TRAIN: "train_dataloader", VAL: "val_dataloader", TEST: "test_dataloader"}
_BATCH_HOOKS = ("on_before_batch_transfer", "transfer_batch_to_device", "on_after_batch_transfer")
Normalization = tuple[list[float], list[float]]


@dataclass(frozen=True)
class Unpacked:
    datasets: dict[int, Any]
    batch_size: int
    normalization: Normalization | None  # that its transforms ended with
    collate_fn: Callable[[list[Any]], Any] | None  # None for torch's own

    def read(self, settings: DataSettings, task: str = "auto") -> Source:
        source = objects.read(self.datasets, settings, task)
        if self.collate_fn and source.task != "other":
            raise InputError(
                "The DataModule makes its batches in its own way, which the search keeps only with task=other. "
                "Remove its collate_fn."
            )
        source.form = dataclasses.replace(source.form, collate=self.collate_fn)
        return source


def is_datamodule(value: Any) -> bool:
    """By its methods, since Lightning ships under two names and takes a while to load."""
    return hasattr(value, "train_dataloader") and hasattr(value, "prepare_data")


def _defines(datamodule: Any, name: str) -> bool:
    own = name in vars(datamodule)  # as from LightningDataModule.from_datasets
    return own or not getattr(datamodule, name).__module__.startswith(("pytorch_lightning.", "lightning."))


def _dataset(loader: Any, name: str) -> Any:
    """The search makes its own batches, so whatever else a loader would do to them is refused."""
    if not isinstance(loader, DataLoader):
        raise InputError(f"The DataModule's {name} must return one DataLoader, not a {type(loader).__name__}.")
    if loader.batch_size is None:
        raise InputError(f"The DataModule's {name} makes its batches in its own way, which the search cannot keep.")
    sampler = loader.sampler
    if isinstance(sampler, torch_data.SubsetRandomSampler | list | range):
        return Subset(loader.dataset, sorted(map(int, getattr(sampler, "indices", sampler))))  # type: ignore[arg-type]
    if type(sampler) not in (torch_data.SequentialSampler, torch_data.RandomSampler):
        raise InputError(
            f"The DataModule's {name} draws with a {type(sampler).__name__}, but the search shuffles plainly. "
            "Remove the sampler; to weigh classes, weigh the loss."
        )
    return loader.dataset


def _without_normalize(dataset: Any) -> tuple[Any, Normalization | None]:
    """A policy acts before Normalize, so one that ends the transforms is taken out, and applied after the policy."""
    if isinstance(dataset, Subset):
        inner, normalization = _without_normalize(dataset.dataset)
        return Subset(inner, dataset.indices), normalization
    # `transforms` is torchvision's name for those that take the target too.
    name = "transform" if getattr(dataset, "transform", None) else "transforms"
    steps = getattr(getattr(dataset, name, None), "transforms", None)
    last = type(steps[-1] if steps else None)
    if not steps or last.__name__ != "Normalize" or not last.__module__.startswith("torchvision."):
        return dataset, None
    plain = copy.copy(dataset)
    setattr(plain, name, type(getattr(dataset, name))(steps[:-1]) if len(steps) > 1 else None)
    return plain, ([float(mean) for mean in steps[-1].mean], [float(std) for std in steps[-1].std])


def _loaders(datamodule: Any, seed: int) -> dict[int, Any]:
    datamodule.prepare_data()
    loaders: dict[int, Any] = {}
    for stage, parts in (("fit", (TRAIN, VAL)), ("test", (TEST,))):
        if defined := [part for part in parts if _defines(datamodule, _LOADERS[part])]:
            with seeded(seed):  # so that a random_split in it falls the same way for each stage, and on resuming
                datamodule.setup(stage)
            loaders |= {part: getattr(datamodule, _LOADERS[part])() for part in defined}
    single = {part: own[0] if isinstance(own, list | tuple) and len(own) == 1 else own for part, own in loaders.items()}
    return {part: loader for part, loader in single.items() if loader is not None and loader != []}


def _collate_fn(loaders: dict[int, Any]) -> Callable[[list[Any]], Any] | None:
    """They are compared by name, since each loader may make a lambda of its own."""
    names = {getattr(loader.collate_fn, "__name__", type(loader.collate_fn)) for loader in loaders.values()}
    if len(names) > 1:
        raise InputError("Each of the DataModule's loaders makes its batches in its own way. Give all one collate_fn.")
    own = loaders[TRAIN].collate_fn
    return None if own is torch_data.default_collate else own


def unpack(datamodule: Any, seed: int) -> Unpacked:
    for hook in _BATCH_HOOKS:
        if _defines(datamodule, hook):
            raise InputError(f"The DataModule's {hook} would never be called. Move it to your LightningModule.")
    try:
        loaders = _loaders(datamodule, seed)
    except Exception as error:
        raise InputError(f"The DataModule cannot be set up. {type(error).__name__}: {error}") from None
    if TRAIN not in loaders:
        raise InputError("The DataModule has no train_dataloader.")
    found = {part: _without_normalize(_dataset(loader, _LOADERS[part])) for part, loader in loaders.items()}
    if any(normalization != found[TRAIN][1] for _, normalization in found.values()):
        raise InputError("The DataModule's splits end in different Normalize steps. Give all of them the same one.")
    datasets = {part: dataset for part, (dataset, _) in found.items()}
    return Unpacked(datasets, loaders[TRAIN].batch_size, found[TRAIN][1], _collate_fn(loaders))

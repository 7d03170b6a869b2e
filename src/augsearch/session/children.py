"""The children's recipe and net, once the data is known."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from augsearch.child import factory
from augsearch.child.nets import NETS
from augsearch.config import objects
from augsearch.config.schema.child import ChildSettings
from augsearch.data.dataset import Data
from augsearch.errors import InputError
from augsearch.session.request import FROM_PYTHON, PYTHON, Request


def expectations(request: Request) -> Any:
    """Checks the child's settings, and returns what a timm model expects of its input, or None."""
    recipe = request.settings.child
    if request.model:
        recipe.net, recipe._target_, recipe.pretrained = "custom", PYTHON, False
    if (recipe._target_ and recipe.net != "custom") or ((recipe.name or recipe.pretrained) and recipe.net != "timm"):
        raise InputError("child._target_ needs child=custom, and child.name and child.pretrained need child=timm.")
    if recipe.args and recipe.net in NETS:
        raise InputError("child.args needs child=custom or child=timm.")
    return factory.timm_expectations(recipe) if recipe.net == "timm" else None


def normalized(recipe: ChildSettings, data: Data, expected: Any) -> ChildSettings:
    channels, images = data.shape[0], data.train.images
    if recipe.pretrained and channels in (1, len(expected.mean)):
        mean, std = list(expected.mean), list(expected.std)
    else:
        sample = images[:: 1 + images.size // 2**24] / np.float32(255)
        mean = sample.mean((0, 2, 3), dtype=np.float64).tolist()
        std = np.maximum(sample.std((0, 2, 3), dtype=np.float64), 1e-3).tolist()
    mean, std = recipe.mean or mean, recipe.std or std
    wide = max(len(mean), len(std), channels)
    if {len(mean), len(std), channels} - {1, wide} or min(std) <= 0 or (wide > channels and recipe.net in NETS):
        raise InputError(
            f"child.mean and child.std need one number, or one for each of {channels} channels, and std above 0."
        )
    return dataclasses.replace(recipe, mean=mean * (wide // len(mean)), std=std * (wide // len(std)))


def net_factory(request: Request, recipe: ChildSettings, data: Data) -> factory.Factory:
    shape, classes = (len(recipe.mean or ()), *data.shape[1:]), len(data.classes)
    if recipe.net in NETS:
        return partial(NETS[recipe.net], shape, classes)
    if recipe._target_ == PYTHON and not request.model:
        raise InputError(f"This run's model {FROM_PYTHON}")
    make = None if recipe.net == "timm" else request.model or objects.find("child._target_", recipe._target_)
    given = objects.arguments("child.args", recipe.args)
    if make is None:
        return factory.timm_factory(recipe, given, shape[0], classes)
    return factory.custom_factory(make, given, shape, classes)

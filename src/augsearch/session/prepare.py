"""Everything that is loaded and checked before any child trains."""

import contextlib
import dataclasses
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from augsearch.augment.batch import call_custom
from augsearch.child import factory
from augsearch.child.nets import NETS
from augsearch.child.scores import is_uneven
from augsearch.child.work import Workload
from augsearch.config import objects
from augsearch.data import load
from augsearch.data.dataset import Data
from augsearch.data.readers import choose
from augsearch.data.readers import objects as object_reader
from augsearch.errors import InputError, unknown
from augsearch.policy.ops import Op, custom_ops
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import RECIPES
from augsearch.runs import fingerprints
from augsearch.runs.fingerprints import Fingerprint
from augsearch.seeding import seeded
from augsearch.session.request import PYTHON, Request
from augsearch.settings.child import ChildSettings
from augsearch.spaces.space import Space
from augsearch.spaces.wide import WideSpace

_FROM_PYTHON = "came from Python. Pass it again to augsearch.resume or augsearch.evaluate."


@dataclass
class Prepared:
    data: Data
    work: Workload
    subject: Space | Policy  # what is searched, or what is evaluated
    fingerprints: dict[str, Fingerprint]


def _data(request: Request, side: int | None) -> Data:
    settings = request.settings.data
    if request.datasets:
        settings.source, settings._target_, settings.path = "custom", PYTHON, None
    elif settings._target_ == PYTHON:
        raise InputError(f"This run's data {_FROM_PYTHON}")
    elif settings._target_ and settings.source != "custom":
        raise InputError("data._target_ needs data=custom.")
    if settings.source == "custom":
        source = object_reader.read(request.datasets or objects.datasets(settings), settings)
    else:
        source = choose.read(settings)
    return load.load(source, settings, request.settings.verdict.train_size, side)


def _normalized(recipe: ChildSettings, data: Data, expected: Any) -> ChildSettings:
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


def _net_factory(request: Request, recipe: ChildSettings, data: Data) -> factory.Factory:
    shape, classes = (len(recipe.mean or ()), *data.shape[1:]), len(data.classes)
    if recipe.net in NETS:
        return partial(NETS[recipe.net], shape, classes)
    if recipe._target_ == PYTHON and not request.model:
        raise InputError(f"This run's model {_FROM_PYTHON}")
    make = None if recipe.net == "timm" else request.model or objects.find("child._target_", recipe._target_)
    given = objects.arguments("child.args", recipe.args)
    if make is None:
        return factory.timm_factory(recipe, given, shape[0], classes)
    return factory.custom_factory(make, given, shape, classes)


def _policy(request: Request, data: Data) -> Policy:
    if request.policy:
        return dataclasses.replace(request.policy, scale=None)
    name, own = request.settings.policy or "", request.folder / "policy.json"
    if request.resuming and own.exists():
        name = str(own)
    if name in RECIPES:
        return Policy.preset(name, data.shape[1:])
    if not Path(name).suffix and not Path(name).exists():
        raise unknown("recipe", name, RECIPES)
    return dataclasses.replace(Policy.load(name), scale=None)


def _tried(op: Op, image: np.ndarray) -> Fingerprint:
    """One call, so that a broken function fails once and before the search."""
    try:
        with seeded(0):
            result = call_custom(op, torch.tensor(image), op.magnitude(0.7) or 0)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"'{op.name}' fails on an image {image.shape}. {type(error).__name__}: {error}") from None
    return fingerprints.of_code([op.function], np.append(result.numpy(), [*op.limits, *op.signs]))


def prepare(request: Request) -> Prepared:
    """Also fills in the settings that depend on the data."""
    settings, recipe = request.settings, request.settings.child
    if request.model:
        recipe.net, recipe._target_, recipe.pretrained = "custom", PYTHON, False
    if (recipe._target_ and recipe.net != "custom") or ((recipe.name or recipe.pretrained) and recipe.net != "timm"):
        raise InputError("child._target_ needs child=custom, and child.name and child.pretrained need child=timm.")
    if recipe.args and recipe.net in NETS:
        raise InputError("child.args needs child=custom or child=timm.")
    with contextlib.chdir(request.workdir):
        objects.register_functions(settings.space.functions)
        expected = factory.timm_expectations(recipe) if recipe.net == "timm" else None
        sized = expected and (recipe.pretrained or expected.fixed_input_size)
        data = _data(request, expected.input_size[-1] if expected and sized else None)
        if request.fingerprint not in (None, data.fingerprint) and not request.datasets:
            raise InputError(
                "The data has changed since the policy's run, so its test images may be ones that the search saw. "
                "To evaluate anyway, give data.path or data.split_seed."
            )
        recipe.epochs = recipe.epochs or max(2, round(20 * (1000 / len(data.train)) ** 0.5))
        recipe = _normalized(recipe, data, expected)
        make_net = _net_factory(request, recipe, data)
        with seeded(0):
            net, logits = factory.probe(make_net, recipe, data.train.images, len(data.classes))

    subject: Space | Policy
    if settings.policy:
        subject = _policy(request, data)
    else:
        subject = (WideSpace if settings.space.name == "wide" else Space)(settings.space, data.shape)
    named = {step.function for step in (subject.steps() if isinstance(subject, Policy) else subject.rules.fixed)}
    named |= {op.name for op in subject.functions} if isinstance(subject, Space) else set()
    functions = {name: op for name, op in custom_ops().items() if name in named}

    prints: dict[str, Fingerprint] = {"data": {"digest": data.fingerprint}}
    prints |= {f"function {name}": _tried(op, data.train.images[0]) for name, op in functions.items()}
    prints["list of functions"] = {"digest": " ".join(functions)}
    if recipe.net == "custom":
        kinds = dict.fromkeys(type(m) for m in net.modules() if not type(m).__module__.startswith("torch"))
        prints["net"] = fingerprints.of_code(kinds, logits.float().numpy(), repr(net))
    balanced = is_uneven(data.val.labels) or is_uneven(data.train.labels)
    work = Workload(
        data.train,
        data.val,
        None,
        make_net,
        recipe,
        settings.trainer,
        settings.search.reward,
        balanced,
        functions=functions,
    )
    return Prepared(data, work, subject, prints)

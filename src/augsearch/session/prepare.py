"""Everything that is loaded and checked before any child trains."""

import contextlib
import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from augsearch.augment.batch import call_custom
from augsearch.child import factory
from augsearch.child.scores import is_uneven
from augsearch.child.work import Workload
from augsearch.config import objects
from augsearch.config.schema.search import ControllerSettings, SpaceSettings
from augsearch.controllers.base import Controller
from augsearch.controllers.choose import CONTROLLERS
from augsearch.data import load
from augsearch.data.dataset import Data
from augsearch.data.readers import choose
from augsearch.data.readers import objects as object_reader
from augsearch.errors import InputError, unknown
from augsearch.policy.ops import Op, custom_ops
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import RECIPES
from augsearch.seeding import seeded
from augsearch.session import children
from augsearch.session.request import FROM_PYTHON, PYTHON, Request
from augsearch.spaces.space import Space
from augsearch.spaces.wide import WideSpace
from augsearch.storage import fingerprints
from augsearch.storage.fingerprints import Fingerprint


@dataclass
class Prepared:
    data: Data
    work: Workload
    subject: Space | Policy  # what is searched, or what is evaluated
    controller: type[Controller]
    fingerprints: dict[str, Fingerprint]


def _data(request: Request, side: int | None) -> Data:
    settings = request.settings.data
    if request.datasets:
        settings.source, settings._target_, settings.path = "custom", PYTHON, None
    elif settings._target_ == PYTHON:
        raise InputError(f"This run's data {FROM_PYTHON}")
    elif settings._target_ and settings.source != "custom":
        raise InputError("data._target_ needs data=custom.")
    if settings.source == "custom":
        source = object_reader.read(request.datasets or objects.datasets(settings), settings)
    else:
        source = choose.read(settings)
    data = load.load(source, settings, request.settings.verdict.train_size, side)
    if request.fingerprint not in (None, data.fingerprint) and not request.datasets:
        raise InputError(
            "The data has changed since the policy's run, so its test images may be ones that the search saw. "
            "To evaluate anyway, give data.path or data.split_seed."
        )
    return data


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


def _controller(settings: ControllerSettings) -> type[Controller]:
    kind = objects.find("controller._target_", settings._target_) if settings._target_ else CONTROLLERS[settings.method]
    if not (isinstance(kind, type) and issubclass(kind, Controller)):
        raise InputError("controller._target_ must name a subclass of augsearch.controllers.base.Controller.")
    return kind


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


def _space(settings: SpaceSettings, data: Data) -> Space:
    grey = all((image == image[0]).all() for image in data.train.images)  # even if stored as RGB
    kind = WideSpace if settings.name == "wide" else Space
    return kind(settings, (1 if grey else data.shape[0], *data.shape[1:]))


def _own_functions(subject: Space | Policy) -> dict[str, Op]:
    if isinstance(subject, Policy):
        used = [step.op for step in subject.steps()]
    else:
        used = [*subject.functions, *(step.op for step in subject.rules.fixed)]
    return {name: op for name, op in custom_ops().items() if op in used}


def prepare(request: Request) -> Prepared:
    """Also fills in the settings that depend on the data."""
    settings, recipe = request.settings, request.settings.child
    with contextlib.chdir(request.workdir):
        objects.register_functions(settings.space.functions)
        controller = _controller(settings.controller)
        expected = children.expectations(request)
        sized = expected and (recipe.pretrained or expected.fixed_input_size)
        data = _data(request, expected.input_size[-1] if sized else None)
        recipe.epochs = recipe.epochs or max(2, round(20 * (1000 / len(data.train)) ** 0.5))
        recipe = children.normalized(recipe, data, expected)
        make_net = children.net_factory(request, recipe, data)
        with seeded(0):
            net, logits = factory.probe(make_net, recipe, data.train.images, len(data.classes))
    subject = _policy(request, data) if settings.policy else _space(settings.space, data)
    functions = _own_functions(subject)

    prints: dict[str, Fingerprint] = {"data": {"digest": data.fingerprint}}
    prints |= {f"function {name}": _tried(op, data.train.images[0]) for name, op in functions.items()}
    prints["list of functions"] = {"digest": " ".join(functions)}
    if recipe.net == "custom":
        kinds = dict.fromkeys(type(m) for m in net.modules() if not type(m).__module__.startswith("torch"))
        prints["net"] = fingerprints.of_code(kinds, logits.float().numpy(), repr(net))
    scoring = settings.search.reward, is_uneven(data.val.labels) or is_uneven(data.train.labels)
    work = Workload(data.train, data.val, None, make_net, recipe, settings.trainer, *scoring, functions=functions)
    return Prepared(data, work, subject, controller, prints)

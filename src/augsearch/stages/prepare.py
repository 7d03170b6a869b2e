"""Everything that is loaded and checked before any child trains."""

import contextlib
import dataclasses
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from augsearch.child import models
from augsearch.child.parts import find_parts
from augsearch.child.work import Model, Objective, Workload
from augsearch.config import checks, objects
from augsearch.config.overrides import typed_keys
from augsearch.config.schema.child import ChildSettings
from augsearch.config.schema.run import Settings
from augsearch.controllers.base import Controller
from augsearch.data.dataset import Data
from augsearch.errors import InputError
from augsearch.executors.base import Executor
from augsearch.policy.policy import Policy
from augsearch.policy.recipes import RECIPES
from augsearch.request import FROM_PYTHON, PYTHON, Request
from augsearch.seeding import seeded
from augsearch.spaces.space import Space
from augsearch.stages import functions, rivals
from augsearch.stages.load import Opened, load_data, open_source
from augsearch.storage import fingerprints
from augsearch.storage.fingerprints import Fingerprint
from augsearch.tasks.classification import is_uneven

_DEFAULT_BATCH_SIZE = 64


@dataclass(frozen=True)
class Prepared:
    settings: Settings  # with those filled in that depend on the data
    data: Data
    images: int  # in the source, drawn or not
    work: Workload  # the search's, which has no test split
    subject: Controller | Policy  # what searches, or what is evaluated
    rivals: dict[str, rivals.Rival]  # the user's
    fingerprints: dict[str, Fingerprint]
    chosen: set[str]  # the keys that the user set

    @property
    def final(self) -> Workload:
        """As the user will really train, for the play-off and the verdict."""
        epochs = self.settings.verdict.epochs or self.work.child.epochs
        child = dataclasses.replace(self.work.child, epochs=epochs, log_curves=False)
        return dataclasses.replace(self.work, train=self.data.final_train, child=child)


def _policy(request: Request, data: Data) -> Policy:
    name, own = request.settings.policy or "", request.folder / "policy.json"
    if request.resuming and own.exists():
        name = str(own)
    elif name == PYTHON and not request.objects.policy:
        raise InputError("This run's policy came from Python, and was not saved before it stopped. Start it again.")
    if name in RECIPES:
        return Policy.preset(name, data.shape[1:])
    return dataclasses.replace(request.objects.policy or Policy.load(name), scale=None)


def _controller(settings: Settings, data: Data) -> Controller:
    grey = all((image == image[0]).all() for image in data.train.images)  # even if stored as RGB
    shape = 1 if grey else data.shape[0], *data.shape[1:]
    entry = {"_target_": settings.space._target_, **settings.space.arguments}
    space = objects.build("space", entry, Space, settings.space, shape)
    entry = {"_target_": settings.controller._target_, **settings.controller.arguments}
    return objects.build("controller", entry, Controller, space, settings.controller, settings.seed)


def _sized(child: ChildSettings, opened: Opened, data: Data) -> ChildSettings:
    epochs = child.epochs or models.default_epochs(len(data.train))
    batch_size = child.batch_size or (opened.datamodule.batch_size if opened.datamodule else _DEFAULT_BATCH_SIZE)
    return dataclasses.replace(child, epochs=epochs, batch_size=max(batch_size, 2))


def _normalized(child: ChildSettings, data: Data, expected: models.Expected) -> ChildSettings:
    mean, std = models.normalization(child, data.train.images, expected)
    return dataclasses.replace(child, mean=mean, std=std)


def _as_datamodule_gives(opened: Opened, data: Data) -> models.Expected:
    """A LightningModule that comes with its DataModule gets the values that it is used to."""
    assert opened.datamodule is not None
    low, high = (data.scale.low, data.scale.high) if data.scale else (0, 255)
    mean, std = opened.datamodule.normalization or ([0.0], [1.0])
    return models.Expected(mean=[(m - low) / (high - low) for m in mean], std=[s / (high - low) for s in std])


def _net_fingerprint(net: nn.Module, outputs: Tensor) -> Fingerprint:
    kinds = dict.fromkeys(type(layer) for layer in net.modules() if not type(layer).__module__.startswith("torch"))
    return fingerprints.of_code(kinds, outputs.float().numpy(), repr(net))


def _child(
    request: Request, child: ChildSettings, opened: Opened, data: Data, expected: models.Expected
) -> tuple[ChildSettings, Model, dict[str, Fingerprint]]:
    """Its settings with the normalisation filled in, its model, and a fingerprint of a user's net."""
    if opened.datamodule and opened.datamodule.normalization and not expected.mean:
        expected = _as_datamodule_gives(opened, data)
    normalized, classes = _normalized(child, data, expected), len(data.classes)
    model = models.find_model(normalized, request.objects.model, data.shape, classes)
    with seeded(0):
        model, net, outputs = models.probe(model, normalized, data.train.images, classes)
    if opened.datamodule and model.hooks:
        normalized = _normalized(child, data, _as_datamodule_gives(opened, data))
    known_by_name = model.packable or child.name
    return normalized, model, {} if known_by_name else {"net": _net_fingerprint(net, outputs)}


def _chosen_keys(request: Request) -> set[str]:
    """Those that the user set. What a run has stored was checked when it began."""
    typed = set(typed_keys(request.composed.overrides))
    is_stored = request.resuming or request.origin
    return typed if is_stored else typed | checks.changed(request.settings)


def prepare(request: Request, executor: Executor) -> Prepared:
    settings, chosen = request.settings, _chosen_keys(request)
    with contextlib.chdir(request.workdir):
        functions.register(settings.space.functions)
        expected = models.expected_input(settings.child)
        opened = open_source(settings.data, request.objects.data)
        if settings.child._target_ == PYTHON and not request.objects.model:
            raise InputError(f"This run's model {FROM_PYTHON}")
        data = load_data(request, opened.source, expected)
        settings = dataclasses.replace(settings, child=_sized(settings.child, opened, data))
        child, model, prints = _child(request, settings.child, opened, data, expected)
        parts = find_parts(settings, model, chosen)
        subject = _policy(request, data) if settings.policy else _controller(settings, data)
    # `evaluate` works where its policy's run did, but rivals are never that run's.
    with contextlib.chdir(request.workdir if request.resuming else Path.cwd()):
        opponents = rivals.find_rivals(settings.verdict.rivals, request.objects.rivals, data)

    own = functions.in_use([subject if isinstance(subject, Policy) else subject.space, *opponents.values()])
    transforms = {name: rival for name, rival in opponents.items() if not isinstance(rival, Policy)}
    prints = {"data": {"digest": data.fingerprint}, **prints}
    prints |= {f"function {name}": functions.tried(op, data.train.images[0]) for name, op in own.items()}
    prints |= {f"rival {name}": rivals.fingerprint(transform, data) for name, transform in transforms.items()}
    prints["list of functions"] = {"digest": " ".join(own)}

    search, balanced = settings.search, is_uneven(data.val.labels) or is_uneven(data.train.labels)
    work = Workload(
        train=data.train,
        val=data.val,
        test=None,
        model=model,
        child=child,
        trainer=dataclasses.replace(settings.trainer, accelerator=executor.accelerator),
        objective=Objective(search.reward, balanced, search.monitor, search.mode or "max"),
        parts=parts,
        functions=own,
        transforms=transforms,
        dict_batches=opened.dict_items,
        log_folder=request.folder / "children" if executor.shares_disk else None,
    )
    return Prepared(settings, data, len(opened.source.ids), work, subject, opponents, prints, chosen)

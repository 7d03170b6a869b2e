"""Everything that is loaded and checked before any child trains."""

import contextlib
import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from augsearch.child import folds, models, trials
from augsearch.child.parts import find_parts
from augsearch.child.work import Model, Monitor, Workload
from augsearch.config import checks, objects, options
from augsearch.config.overrides import typed_keys
from augsearch.config.schema.child import ChildSettings
from augsearch.config.schema.fields import from_mapping, is_inside, to_mapping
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
from augsearch.tasks.base import Task
from augsearch.tasks.choose import task_class


@dataclass(frozen=True)
class Prepared:
    settings: Settings  # with those filled in that depend on the data
    data: Data
    images: int  # in the source, drawn or not
    work: Workload  # the child as configured, which has no test split
    subject: Controller | Policy  # what searches, or what is evaluated
    rivals: dict[str, rivals.Rival]  # the user's
    fingerprints: dict[str, Fingerprint]
    chosen: set[str]  # the keys that the user set

    @functools.cached_property
    def final(self) -> Workload:
        """As the user will really train, for the play-off and the verdict."""
        epochs = self.settings.verdict.epochs or self.work.child.epochs
        child = dataclasses.replace(self.work.child, epochs=epochs, log_curves=False)
        return self._with_folds(dataclasses.replace(self.work, train=self.data.final_train, child=child))

    @functools.cached_property
    def trial(self) -> Workload:
        """What the search's trials train, unless a stand-in takes the child's place."""
        return trials.cheaper(self._with_folds(self.work), self.settings.search.trial_cost)

    def in_bf16(self) -> "Prepared":
        """For CPUs, once that has been checked."""
        model = dataclasses.replace(self.work.model, bf16_size=self.data.shape[1:])
        return dataclasses.replace(self, work=dataclasses.replace(self.work, model=model))

    def _with_folds(self, work: Workload) -> Workload:
        asked = self.settings.search.folds
        is_due = folds.validates_on_few(work) and not self.data.own_validation
        folded = folds.with_folds(work) if asked or (asked is None and is_due) else work
        if asked and folded.folds == 1:
            raise InputError(
                "search.folds=true, but the training images cannot be cut into fair parts of the size of the "
                "validation split. Lower data.val_size."
            )
        return folded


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


def _for_task(request: Request, kind: type[Task]) -> ChildSettings:
    """The task's own default net, unless the user has named a child. The keys that they set stay."""
    child, chosen = request.settings.child, _chosen_keys(request)
    is_default = options.option_name("child", to_mapping(child)) == "convnet" and "child" not in chosen
    if not is_default or kind.net == "convnet":
        return child
    own = {
        key: value for key, value in to_mapping(child).items() if any(is_inside(k, [f"child.{key}"]) for k in chosen)
    }
    return from_mapping(ChildSettings, options.option("child", kind.net) | own)


def _sized(child: ChildSettings, opened: Opened, data: Data, task: Task) -> ChildSettings:
    epochs = child.epochs or task.epochs(len(data.train))
    batch_size = child.batch_size or (opened.datamodule.batch_size if opened.datamodule else task.batch_size)
    return dataclasses.replace(child, epochs=epochs, batch_size=max(batch_size, 2))


def _normalized(child: ChildSettings, data: Data, expected: models.Expected) -> ChildSettings:
    mean, std = models.normalization(child, data.train.images, expected)
    return dataclasses.replace(child, mean=mean, std=std)


def _as_given(opened: Opened, data: Data) -> models.Expected:
    """The values that the user's own data has, which their LightningModule is used to. A bare Dataset's run to 1."""
    low, high = (data.scale.low, data.scale.high) if data.scale else (0, 255 if opened.datamodule else 1)
    mean, std = (opened.datamodule and opened.datamodule.normalization) or ([0.0], [1.0])
    return models.Expected(mean=[(m - low) / (high - low) for m in mean], std=[s / (high - low) for s in std])


def _net_fingerprint(net: nn.Module, outputs: Tensor) -> Fingerprint:
    kinds = dict.fromkeys(type(layer) for layer in net.modules() if not type(layer).__module__.startswith("torch"))
    return fingerprints.of_code(kinds, outputs.float().numpy(), repr(net))


def _child(
    request: Request, child: ChildSettings, opened: Opened, data: Data, task: Task, expected: models.Expected
) -> tuple[ChildSettings, Model, Task, dict[str, Fingerprint]]:
    """Its settings with the normalisation filled in, its model, the task as it takes it, and a net's fingerprint."""
    if opened.datamodule and opened.datamodule.normalization and not expected.mean:
        expected = _as_given(opened, data)
    normalized = _normalized(child, data, expected)
    model = models.find_model(normalized, request.objects.model, data.shape, task.outputs)
    with seeded(0):
        model, net, outputs = models.probe(model, normalized, data.train.images, task)
    if model.hooks and (opened.datamodule or not task.reads_outputs):
        normalized = _normalized(child, data, _as_given(opened, data))
    known_by_name = model.packable or child.name
    prints = {} if known_by_name else {"net": _net_fingerprint(net, outputs)}
    return normalized, model, task.for_model(model, net), prints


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
        opened = open_source(settings.data, settings.task.name, request.objects.data)
        if settings.child._target_ == PYTHON and not request.objects.model:
            raise InputError(f"This run's model {FROM_PYTHON}")
        data = load_data(request, opened.source, expected)
        kind = task_class(data.task)
        checks.refuse(kind.idle_keys, chosen, f"with task={kind.name}.")
        settings = dataclasses.replace(settings, child=_for_task(request, kind))
        task = kind.of(data, settings)
        settings = dataclasses.replace(settings, child=_sized(settings.child, opened, data, task))
        child, model, task, prints = _child(request, settings.child, opened, data, task, expected)
        parts = find_parts(settings, model, task, chosen)
        subject = _policy(request, data) if settings.policy else _controller(settings, data)
    # `evaluate` works where its policy's run did, but rivals are never that run's.
    with contextlib.chdir(request.workdir if request.resuming else Path.cwd()):
        opponents = rivals.find_rivals(settings.verdict.rivals, request.objects.rivals, data, task)

    own = functions.in_use([subject if isinstance(subject, Policy) else subject.space, *opponents.values()])
    transforms = {name: rival for name, rival in opponents.items() if not isinstance(rival, Policy)}
    prints = {"data": {"digest": data.fingerprint}, **prints}
    prints |= {f"function {name}": functions.tried(op, data.train.images[0]) for name, op in own.items()}
    prints |= {f"rival {name}": rivals.fingerprint(transform, data, task) for name, transform in transforms.items()}
    prints["list of functions"] = {"digest": " ".join(own)}

    search = settings.search
    work = Workload(
        train=data.train,
        val=data.val,
        test=None,
        model=model,
        child=child,
        trainer=dataclasses.replace(settings.trainer, accelerator=executor.accelerator),
        task=task,
        monitor=Monitor(search.monitor, search.mode or "max") if search.monitor else None,
        parts=parts,
        functions=own,
        transforms=transforms,
        log_folder=request.folder / "children" if executor.shares_disk else None,
    )
    return Prepared(settings, data, len(opened.source.ids), work, subject, opponents, prints, chosen)

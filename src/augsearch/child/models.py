"""The model that the settings name: what it expects of its input, what builds it, and whether it fits the data."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.child import timm_nets
from augsearch.child.batches import Normalize
from augsearch.child.nets import LANE_NETS, NETS, SMALL_NETS, Shape, main_output
from augsearch.child.recipe import fresh
from augsearch.child.work import Model
from augsearch.config import objects
from augsearch.config.schema.child import ChildSettings
from augsearch.errors import InputError
from augsearch.tasks.base import Task


@dataclass(frozen=True)
class Expected:
    """What a net's weights were made for."""

    side: int | None = None
    mean: list[float] | None = None
    std: list[float] | None = None
    crop: bool = True  # its users crop photos of mixed shapes, rather than squeeze them


def expected_input(settings: ChildSettings) -> Expected:
    if settings._target_ != timm_nets.TARGET:
        return Expected(crop=settings._target_ not in [f"{net.__module__}.{net.__name__}" for net in SMALL_NETS])
    known = timm_nets.expectations(settings)
    if settings.pretrained:
        return Expected(known.input_size[-1], list(known.mean), list(known.std))
    return Expected(known.input_size[-1] if known.fixed_input_size else None)


def normalization(settings: ChildSettings, images: np.ndarray, expected: Expected) -> tuple[list[float], list[float]]:
    """A mean and a deviation for each channel that the net gets. Three on grey images make three channels."""
    channels = images.shape[1]
    if expected.mean and expected.std and (channels in (1, len(expected.mean)) or len(expected.mean) == 1):
        mean, std = expected.mean, expected.std
    else:
        sample = images[:: 1 + images.size // 2**24] / np.float32(255)
        mean = sample.mean((0, 2, 3), dtype=np.float64).tolist()
        std = np.maximum(sample.std((0, 2, 3), dtype=np.float64), 1e-3).tolist()
    mean, std = settings.mean or mean, settings.std or std
    wide = max(len(mean), len(std), channels)
    if {len(mean), len(std), channels} - {1, wide} or min(std) <= 0:
        raise InputError(
            f"child.mean and child.std need one number, or one for each of {channels} channels, and std above 0."
        )
    return mean * (wide // len(mean)), std * (wide // len(std))


def _with_facts(make: Callable[..., Any], given: dict[str, Any], shape: Shape, classes: int) -> Callable[[], Any]:
    """`make` gets those facts about the data that its signature names."""
    if isinstance(make, nn.Module):
        raise InputError("The model must be a class or function that builds a new net, not a net itself.")
    facts: dict[str, Any] = {"shape": shape, "image_size": shape[1]}
    facts |= (
        dict.fromkeys(("num_classes", "n_classes", "classes", "num_labels", "num_outputs"), classes) if classes else {}
    )
    facts |= dict.fromkeys(("in_channels", "in_chans", "channels"), shape[0])
    parameters = inspect.signature(make).parameters
    named = {name: value for name, value in facts.items() if name in parameters}
    if str(getattr(make, "__module__", "")).startswith("torchvision.") and classes:
        named["num_classes"] = classes  # its builders take this through **kwargs
    return partial(fresh, partial(make, **named | given))


def find_model(settings: ChildSettings, make: Callable[..., Any] | None, image_shape: Shape, classes: int) -> Model:
    """`make` is a model from Python. The result is not complete until it has been through `probe`."""
    channels, height, width = image_shape
    shape = len(settings.mean or ()), height, width
    if settings._target_ == timm_nets.TARGET:
        build = timm_nets.builder(settings, objects.arguments("child.args", settings.args), shape[0], classes)
        return Model(build, settings.name or "", channels_last=True, bf16=True)
    make = make or objects.find("child._target_", settings._target_)
    build = _with_facts(make, objects.arguments("child.args", settings.args), shape, classes)
    name = getattr(make, "__name__", "your model")
    if make not in NETS.values():
        return Model(build, name)  # it may call `view`, which channels-last memory breaks
    widened = shape[0] > channels  # which the numba kernels cannot do
    lanes = make in LANE_NETS and not widened
    return Model(build, name, packable=True, small=make in SMALL_NETS, lanes=lanes, channels_last=True, bf16=True)


def _built(model: Model) -> nn.Module:
    try:
        net, other = model.build(), model.build()
    except Exception as error:
        raise InputError(f"The net cannot be built. {type(error).__name__}: {error}") from None
    if not isinstance(net, nn.Module) or not (list(net.parameters()) or hasattr(net, "training_step")):
        raise InputError(f"The model must be a torch.nn.Module with weights, not {type(net).__name__}.")
    if {id(p) for p in net.parameters() if p.requires_grad} & set(map(id, other.parameters())):
        raise InputError("The model's factory returns the same weights each time. Build or copy the net in it.")
    return net.cpu().train()


def _trains_itself(net: nn.Module) -> bool:
    """By where its methods come from, since Lightning ships under two names and may not be loaded at all."""
    hooks = (getattr(type(net), name, None) for name in ("training_step", "configure_optimizers"))
    return any(hook and not hook.__module__.startswith(("pytorch_lightning.", "lightning.")) for hook in hooks)


def _step(net: nn.Module, settings: ChildSettings, images: Tensor, channels_last: bool) -> Any:
    """In the memory layout that the net would train in. Channels-last can break a `view` on the way back too."""
    with torch.set_grad_enabled(channels_last):
        net = net.to(memory_format=torch.channels_last) if channels_last else net
        logits = main_output(net(Normalize(settings, channels_last)(images)))
        if isinstance(logits, Tensor) and logits.requires_grad:
            logits.sum().backward()
    return logits


def probe(model: Model, settings: ChildSettings, images: np.ndarray, task: Task) -> tuple[Model, nn.Module, Tensor]:
    """The model with what only a net can tell, one net, and its outputs. A net that does not fit fails here, once."""
    net = _built(model)
    if settings.hooks and _trains_itself(net):
        # Its hooks may build the net or change its input, so only a Trainer can try it.
        weights = [weight.detach().flatten()[:8] for weight in net.parameters() if not nn.parameter.is_lazy(weight)]
        return dataclasses.replace(model, hooks=True), net, torch.cat([torch.zeros(1), *weights])
    batch = task.for_model(model, net).small_batch(images)
    shape = (2, len(settings.mean or ()), *batch.shape[2:])
    try:
        logits = _step(net, settings, batch, model.channels_last)
    except Exception as error:
        if model.channels_last:
            return probe(dataclasses.replace(model, channels_last=False), settings, images, task)
        first = tuple(next(net.parameters()).shape)
        raise InputError(
            f"The net does not fit the data: a batch is {shape}, and its first weights are {first}. "
            f"{type(error).__name__}: {error}"
        ) from None
    wanted = 2, *task.output_shape((shape[2], shape[3]))
    if not isinstance(logits, Tensor) or logits.shape != wanted:
        got = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise InputError(
            f"The net does not fit the data: for a batch {shape} it gives {got}, but {task.outputs} {task.noun} "
            f"need {wanted} in {task.name}, as child={task.net} gives."
        )
    return model, net, logits.detach()

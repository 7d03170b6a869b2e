"""What builds a fresh net for each child, and the check that it fits the data."""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.child.fast.packs import TorchNet
from augsearch.child.nets import Shape
from augsearch.config.schema.child import ChildSettings
from augsearch.errors import InputError, unknown

Factory = Callable[[], nn.Module]


def custom_factory(make: Callable[..., Any], given: dict[str, Any], shape: Shape, classes: int) -> Factory:
    """`make` gets those facts about the data that its signature names."""
    if isinstance(make, nn.Module):
        raise InputError("The model must be a class or function that builds a new net, not a net itself.")
    facts: dict[str, Any] = {"shape": shape, "image_size": shape[1]}
    facts |= dict.fromkeys(("num_classes", "n_classes", "classes"), classes)
    facts |= dict.fromkeys(("in_channels", "in_chans", "channels"), shape[0])
    parameters = inspect.signature(make).parameters
    named = {name: value for name, value in facts.items() if name in parameters}
    if str(getattr(make, "__module__", "")).startswith("torchvision."):
        named["num_classes"] = classes  # its builders take this through **kwargs
    return partial(_fresh, make, named | given)


def _fresh(make: Callable[..., nn.Module], arguments: dict[str, Any]) -> nn.Module:
    return make(**copy.deepcopy(arguments))  # an argument may be a layer, which children must not share


def _timm_name(recipe: ChildSettings) -> str:
    return (recipe.name or "").removeprefix("hf-hub:").removeprefix("hf_hub:").removeprefix("timm/")


def timm_expectations(recipe: ChildSettings) -> Any:
    """timm's record of a model's input size and normalisation. It needs no download."""
    try:
        import timm
    except ImportError:
        raise InputError("child=timm needs timm. Install augsearch's `timm` extra.") from None
    if not recipe.name:
        raise InputError("child=timm needs child.name, such as resnet18.a1_in1k.")
    name = _timm_name(recipe)
    known = timm.list_pretrained() if "." in name else timm.list_models()
    if name not in known:
        raise unknown("timm model", name, known)
    return timm.models.get_pretrained_cfg(name)


def timm_factory(recipe: ChildSettings, given: dict[str, Any], channels: int, classes: int) -> Factory:
    import timm

    create = partial(timm.create_model, _timm_name(recipe), num_classes=classes, in_chans=channels, **given)
    if not recipe.pretrained:
        return create
    try:
        return partial(_with_new_head, create(pretrained=True), classes)  # so only this process downloads
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the weights of {recipe.name} ({cause}). Try child.pretrained=false.") from None


def _with_new_head(template: Any, classes: int) -> nn.Module:
    net = copy.deepcopy(template)
    net.reset_classifier(classes)
    return net


def probe(make_net: Factory, recipe: ChildSettings, images: np.ndarray, classes: int) -> tuple[nn.Module, Tensor]:
    """A net and its outputs on two images. A net that does not fit fails here, once."""
    assert recipe.mean is not None and recipe.std is not None
    shape = (2, len(recipe.mean), *images.shape[2:])
    with torch.no_grad():
        try:
            net, other = make_net(), make_net()
        except Exception as error:
            raise InputError(f"The net cannot be built. {type(error).__name__}: {error}") from None
        if not isinstance(net, nn.Module) or not list(net.parameters()):
            raise InputError(f"The model must be a torch.nn.Module with weights, not {type(net).__name__}.")
        if {id(p) for p in net.parameters() if p.requires_grad} & set(map(id, other.parameters())):
            raise InputError("The model's factory returns the same weights each time. Build or copy the net in it.")
        try:
            logits = TorchNet(net.cpu().train(), recipe.mean, recipe.std)(torch.tensor(images[:2]))
        except Exception as error:
            first = tuple(next(net.parameters()).shape)
            raise InputError(
                f"The net does not fit the data: a batch is {shape}, and its first weights are {first}. "
                f"{type(error).__name__}: {error}"
            ) from None
    if not isinstance(logits, Tensor) or logits.shape != (2, classes):
        got = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise InputError(
            f"The net does not fit the data: for a batch {shape} it gives {got}, but {classes} classes "
            f"need {(2, classes)}."
        )
    return net, logits

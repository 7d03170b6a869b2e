"""Nets from timm, pretrained or not."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from augsearch.config.schema.child import ChildSettings
from augsearch.errors import InputError, unknown

TARGET = "timm.create_model"


def _name(settings: ChildSettings) -> str:
    return (settings.name or "").removeprefix("hf-hub:").removeprefix("hf_hub:").removeprefix("timm/")


def expectations(settings: ChildSettings) -> Any:
    """timm's record of a model's input size and normalisation. It needs no download."""
    try:
        import timm
    except ImportError:
        raise InputError("child=timm needs timm. Install augsearch's `timm` extra.") from None
    if not settings.name:
        raise InputError("child=timm needs child.name, such as resnet18.a1_in1k.")
    name = _name(settings)
    known = timm.list_pretrained() if "." in name else timm.list_models()
    if name not in known:
        raise unknown("timm model", name, known)
    return timm.models.get_pretrained_cfg(name)


def builder(settings: ChildSettings, given: dict[str, Any], channels: int, classes: int) -> Callable[[], nn.Module]:
    import timm

    create = partial(timm.create_model, _name(settings), num_classes=classes, in_chans=channels, **given)
    if not settings.pretrained:
        return create
    try:
        return partial(_with_new_head, create(pretrained=True), classes)  # so only this process downloads
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the weights of {settings.name} ({cause}). Try child.pretrained=false.") from None


def _with_new_head(template: Any, classes: int) -> nn.Module:
    net = copy.deepcopy(template)
    net.reset_classifier(classes)
    return net

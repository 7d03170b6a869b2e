"""Overrides to a plain configuration, with Hydra's errors cut down to their cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from augsearch.config.checks import unknown_key
from augsearch.config.options import CONFIG_MODULE
from augsearch.config.overrides import parse
from augsearch.errors import InputError, unknown

VERSION_BASE = "1.3"


@dataclass(frozen=True)
class Composed:
    document: dict[str, Any]  # resolved, and not yet checked
    folder: Path
    overrides: list[str]
    choices: dict[str, str]  # each group's option


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        if isinstance(error, MissingConfigException) and error.options:
            group, _, option = (error.missing_cfg_file or "").rpartition("/")
            raise unknown(group, option, error.options) from None
        cause = next((e for e in (error.__cause__, error.__context__) if isinstance(e, OmegaConfBaseException)), error)
        key = getattr(cause, "full_key", None)
        if isinstance(cause, KeyError | AttributeError) and key:
            raise unknown_key(key) from None
        lines = str(cause).strip().splitlines()
        raise InputError(f"{key}: {lines[0]}" if key else " ".join(lines[:3])) from None


def of_job(config: DictConfig) -> Composed:
    """Of the job that Hydra is running."""
    context = HydraConfig.get()
    with plain_errors():
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        document: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    choices = {group: option for group, option in context.runtime.choices.items() if not group.startswith("hydra/")}
    return Composed(document, Path(context.runtime.output_dir), list(context.overrides.task), choices)


@contextmanager
def initialized() -> Iterator[None]:
    """Hydra on the package's configs. The caller may be a Hydra application itself, whose state is put back."""
    instance, context = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().hydra = None
    try:
        with plain_errors(), hydra.initialize_config_module(CONFIG_MODULE, version_base=VERSION_BASE):
            yield
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = instance, context


def compose(overrides: Sequence[str], config_name: str = "config") -> Composed:
    for override in map(parse, overrides):
        if override.is_sweep_override():
            raise InputError(f"{override.input_line} is a sweep, which needs -m. For a list, write [a,b].")
    with initialized():
        config = hydra.compose(config_name, list(overrides), return_hydra_config=True)
        config.hydra.runtime.output_dir = str(Path(config.hydra.run.dir).absolute())
        HydraConfig.instance().set_config(config)  # as in a job, for ${hydra:...}
        return of_job(config)

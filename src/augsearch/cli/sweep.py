"""What a sweep needs beyond its jobs: the values to check first, the launcher's GPUs, and its report."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, open_dict

from augsearch.config.compose import initialized
from augsearch.config.overrides import parse, typed_keys
from augsearch.storage.folder import RunFolder
from augsearch.storage.stopped import leave_resumable

_GPUS = "CUDA_VISIBLE_DEVICES"


def swept_keys(overrides: Sequence[str]) -> list[str]:
    return [override.key_or_group for override in map(parse, overrides) if override.is_sweep_override()]


def _values(text: str) -> list[str]:
    """The override with each of its values. Of a long range, a few and the last say enough."""
    if not parse(text).is_sweep_override():
        return [text]
    with initialized():
        (override,) = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides([text])
        if override.is_interval_sweep():
            return [f"{override.get_key_element()}={override.value().end}"]  # type: ignore[union-attr]
        values = [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]
    return values[:16] + values[16:][-1:]


def samples(overrides: Sequence[str]) -> Iterator[list[str]]:
    """Jobs to check before any starts: each value of each key, beside the first values of the others."""
    values = [own for own in map(_values, overrides) if own]  # a glob may match only the user's own options
    firsts = [own[0] for own in values]
    yield firsts
    for place, own in enumerate(values):
        for value in own[1:]:
            yield [*firsts[:place], value, *firsts[place + 1 :]]


class LocalLauncherDefaults(Callback):
    """Left to its defaults, submitit_local hides every GPU from its jobs, and stops them after an hour."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        launcher = config.hydra.launcher
        if not launcher._target_.endswith(".LocalLauncher"):
            return
        typed = typed_keys(config.hydra.overrides.hydra)
        if launcher.timeout_min == 60 and "hydra.launcher.timeout_min" not in typed:
            launcher.timeout_min = 365 * 24 * 60
        if launcher.gpus_per_node is None:
            visible = os.environ.get(_GPUS)
            line = f"unset {_GPUS}" if visible is None else f"export {_GPUS}={shlex.quote(visible)}"
            with open_dict(launcher):
                launcher.setup = [line, *launcher.get("setup", ())]


class SweepReport(Callback):
    joblib_folder: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        if "joblib" in config.hydra.launcher._target_:
            SweepReport.joblib_folder = Path(config.hydra.sweep.dir)

    @classmethod
    def on_interrupt(cls) -> None:
        """Joblib kills its jobs before they can say how to go on."""
        for record in sorted(cls.joblib_folder.glob("*/run.json")) if cls.joblib_folder else ():
            if not (folder := RunFolder(record.parent)).finished():
                leave_resumable(folder)

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        from augsearch.report.console import comparison
        from augsearch.report.page import write_report
        from augsearch.report.sweep import Sweep

        folder = Path(config.hydra.sweep.dir)
        if OmegaConf.select(config, "search.dry_run"):
            return
        print(f"\n{comparison(Sweep(folder).ranking())}\n\nReport: {write_report(folder)}")

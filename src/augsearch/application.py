"""`search` and `evaluate` as a Hydra application, with its flags, sweepers and launchers."""

import os
import sys
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from augsearch.config.compose import CONFIG_MODULE, VERSION_BASE, compose, plain_errors, to_settings
from augsearch.config.overrides import for_hydra, in_quotes, parse
from augsearch.storage.folder import RunFolder
from augsearch.storage.stopped import leave_resumable


class _PastHydra(BaseException):
    """Carries an error past Hydra, which would announce the job that failed. Only a sweep needs that."""


def _job(command: str, config: DictConfig) -> float:
    """Returns the validation accuracy, for sweepers. The test split never ranks a sweep."""
    from augsearch.session import commands
    from augsearch.session.start import start

    settings, context = to_settings(config), HydraConfig.get()
    prepare = commands.for_search if command == "search" else commands.for_evaluation
    folder = Path(context.runtime.output_dir)
    try:
        request = prepare(settings, folder, list(context.overrides.task))
        if context.mode == RunMode.MULTIRUN:
            request.seats = Path(context.runtime.cwd, context.sweep.dir, ".seats")
        return start(request).summary["val_accuracy"]
    except Exception as error:
        RunFolder(folder).remove_if_empty()  # Hydra made it
        if context.mode == RunMode.MULTIRUN:
            raise
        raise _PastHydra(error) from None


def search_job(config: DictConfig) -> float:
    return _job("search", config)


def evaluate_job(config: DictConfig) -> float:
    return _job("evaluate", config)


class SweepWatcher(Callback):
    joblib_folder: ClassVar[Path | None] = None

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        if "joblib" in config.hydra.launcher._target_:
            SweepWatcher.joblib_folder = Path(config.hydra.sweep.dir)

    @classmethod
    def on_interrupt(cls) -> None:
        """Joblib kills its jobs before they can say how to go on."""
        for record in sorted(cls.joblib_folder.glob("*/run.json")) if cls.joblib_folder else ():
            if not (folder := RunFolder(record.parent)).finished():
                leave_resumable(folder)

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        from augsearch.report.console import comparison
        from augsearch.report.page import write_report
        from augsearch.report.sweep import compare

        folder = Path(config.hydra.sweep.dir)
        print(f"\n{comparison(compare(folder))}\n\nReport: {write_report(folder)}")


def _check(overrides: list[str], config_name: str, sweeping: bool) -> None:
    """Before any job starts or any folder is made. Each value of a sweep is tried beside the others' first."""
    options = []
    for text in overrides:
        override = parse(text)
        if not (sweeping and override.is_sweep_override()):
            options.append([text])
        elif override.is_discrete_sweep():
            options.append([f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()])
        elif override.is_interval_sweep():
            options.append([f"{override.get_key_element()}={override.value().end}"])  # type: ignore[union-attr]
    firsts = [values[0] for values in options if values]
    compose(firsts, config_name)
    for place, values in enumerate(values for values in options if values):
        for value in {*values[1:8], *values[1:][-1:]}:  # of a long range, its ends say enough
            compose([*firsts[:place], value, *firsts[place + 1 :]], config_name)


def run(command: str, arguments: list[str]) -> None:
    parser = get_args_parser()
    parser.prog = f"augsearch {command}"
    flags = parser.parse_intermixed_args(arguments)
    sweeping = flags.multirun or "hydra.mode=MULTIRUN" in flags.overrides
    overrides = [for_hydra(override, sweeping) for override in flags.overrides]
    if not flags.config_path:
        own = in_quotes(f"file://{Path(flags.config_dir or '').absolute()}")
        extra = [f"hydra.searchpath=[{own}]"] if flags.config_dir else []
        _check(overrides + extra, flags.config_name or "config", sweeping)

    sys.argv = [parser.prog, *overrides, *(argument for argument in arguments if argument not in flags.overrides)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach us, rather than Hydra's own report and exit
    job = search_job if command == "search" else evaluate_job
    try:
        with plain_errors():
            hydra.main(f"pkg://{CONFIG_MODULE}", "config", VERSION_BASE)(job)()
    except KeyboardInterrupt:
        SweepWatcher.on_interrupt()
        raise
    except _PastHydra as carrier:
        raise carrier.args[0] from carrier.args[0].__cause__

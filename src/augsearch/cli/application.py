"""`search` and `evaluate` as a Hydra application, with its flags, sweepers and launchers."""

import argparse
import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from augsearch import request
from augsearch.cli import sweep
from augsearch.cli.exits import exit_statuses
from augsearch.config import checks
from augsearch.config.compose import VERSION_BASE, compose, of_job, plain_errors
from augsearch.config.options import CONFIG_MODULE
from augsearch.config.overrides import for_hydra, in_quotes
from augsearch.errors import InputError
from augsearch.storage.folder import RunFolder

_REQUESTS = {"search": request.for_search, "evaluate": request.for_evaluation}


def _job(command: str, swept: Sequence[str], config: DictConfig) -> float:
    """Returns the validation score, where more is better, for sweepers. The test split never ranks a sweep."""
    from augsearch.start import start

    context = HydraConfig.get()
    try:
        asked = _REQUESTS[command](of_job(config), request.Objects())
        if context.mode == RunMode.MULTIRUN:
            in_config = [key.lstrip("+") for key in context.sweeper.get("params") or ()]
            locks = Path(context.runtime.cwd, context.sweep.dir, ".locks")
            asked = dataclasses.replace(asked, swept=tuple(dict.fromkeys([*swept, *in_config])), lock_folder=locks)
        summary = start(asked).summary
    finally:
        RunFolder(Path(context.runtime.output_dir)).remove_if_empty()  # Hydra made it
    if asked.settings.search.dry_run:
        return 0.0
    score = summary.get("val_score", summary["val_accuracy"])
    return -score if summary.get("mode", asked.settings.search.mode) == "min" else score


def _flags(command: str, arguments: list[str]) -> argparse.Namespace:
    """Those of Hydra's flags that tell its overrides apart, or that matter before it starts."""
    parser = argparse.ArgumentParser(f"augsearch {command}", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--multirun", "-m", action="store_true")
    for flag in (("--help", "-h"), ("--hydra-help",), ("--version",), ("--shell-completion", "-sc")):
        parser.add_argument(*flag, action="store_true", dest="shows")
    parser.add_argument("--cfg", "-c")
    parser.add_argument("--info", "-i", nargs="?", const="all")
    for flag in (("--config-dir", "-cd"), ("--config-name", "-cn"), ("--config-path", "-cp"), ("--package", "-p")):
        parser.add_argument(*flag)
    parser.add_argument("--experimental-rerun")
    return parser.parse_known_intermixed_args(arguments)[0]


def check(command: str, overrides: list[str], flags: argparse.Namespace) -> None:
    """Before any job starts or any folder is made."""
    own = in_quotes(f"file://{Path(flags.config_dir or '').absolute()}")
    search_path = [f"hydra.searchpath=[{own}]"] if flags.config_dir else []
    for job in sweep.samples(overrides) if flags.multirun else [overrides]:
        composed = compose(job + search_path, flags.config_name or "config")
        if flags.cfg or flags.info:
            checks.to_settings(composed.document)
        else:
            _REQUESTS[command](composed, request.Objects())


@contextlib.contextmanager
def _lazy_help_allowed() -> Iterator[None]:
    """From Python 3.14 on, argparse refuses the help text that Hydra 1.3 gives as an object rather than a string."""
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    try:
        yield
    finally:
        del argparse.ArgumentParser._check_help  # type: ignore[attr-defined]


def run(command: str, arguments: list[str]) -> None:
    flags = _flags(command, arguments)
    if flags.experimental_rerun:
        raise InputError("--experimental-rerun would unpickle a file. Use `augsearch resume`.")
    flags.multirun |= "hydra.mode=MULTIRUN" in flags.overrides
    overrides = for_hydra(flags.overrides, flags.multirun, stored=command == "evaluate")
    if not (flags.config_path or flags.shows):
        check(command, overrides, flags)
    swept = sweep.swept_keys(overrides) if flags.multirun else []

    def job(config: DictConfig) -> float:
        # Hydra announces which job failed, which only a sweep needs.
        with exit_statuses() if HydraConfig.get().mode == RunMode.RUN else contextlib.nullcontext():
            return _job(command, swept, config)

    others = [argument for argument in arguments if argument not in flags.overrides]
    sys.argv = [f"augsearch {command}", *overrides, *others]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach us, rather than Hydra's own report and exit
    try:
        with plain_errors(), _lazy_help_allowed():
            hydra.main(f"pkg://{CONFIG_MODULE}", "config", VERSION_BASE)(job)()
    except KeyboardInterrupt:
        sweep.SweepReport.on_interrupt()
        raise

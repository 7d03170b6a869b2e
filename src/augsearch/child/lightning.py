"""The one place that builds a Trainer."""

import importlib
import logging
from pathlib import Path
from types import ModuleType
from typing import Any

from augsearch.child.devices import accelerator_name, has_bf16
from augsearch.child.work import Workload

_PACKAGES = ("pytorch_lightning", "lightning.pytorch")


def package_of(module: object) -> ModuleType:
    """Lightning ships under two names, and a Trainer takes only the modules of its own."""
    unified = any(kind.__module__.startswith("lightning.") for kind in type(module).__mro__)
    return importlib.import_module(_PACKAGES[unified])


def trainer(lightning: ModuleType, work: Workload, device: int, folder: Path, **arguments: Any) -> Any:
    for name in (*_PACKAGES, "lightning_fabric", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    accelerator, precision = accelerator_name(work.trainer.accelerator), work.trainer.precision
    plugins = arguments.pop("plugins", None) or []
    plugins = list(plugins) if isinstance(plugins, list) else [plugins]
    if precision == "auto":
        allowed = work.is_checked_for_bf16 if accelerator == "cpu" else work.model.bf16
        precision = "bf16-mixed" if allowed and has_bf16(accelerator) else "32-true"
    environments = importlib.import_module(f"{lightning.__name__}.plugins.environments")
    own = {
        "accelerator": accelerator,
        "devices": 1 if accelerator == "cpu" else [device],  # more would relaunch the command
        "precision": None if any(isinstance(p, lightning.plugins.Precision) for p in plugins) else precision,
        "max_epochs": work.child.epochs,
        # Under SLURM, Lightning would requeue the job and load any checkpoint in its root folder.
        "plugins": [*plugins, environments.LightningEnvironment()],
        "default_root_dir": folder,
    }
    return lightning.Trainer(**own | arguments)

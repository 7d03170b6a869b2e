"""The `space`, `controller` and `proxy` groups, and the `search` and `verdict` keys."""

from dataclasses import dataclass
from typing import Any

from augsearch.config.schema.fields import one_of, other_keys, within


@dataclass(frozen=True, kw_only=True)
class SpaceSettings:
    _target_: str
    sub_policies: int = within(1, 100)
    operations: int = within(1, 10)
    probability_bins: int = within(2, 101)
    magnitude_bins: int = within(2, 101)
    continuous: bool
    exclude: list[str]
    caps: dict[str, float]
    fixed: dict[str, Any]
    fixed_after: dict[str, Any]
    interpolation: str | None = one_of("nearest", "bilinear")
    fill: Any
    functions: dict[str, Any]
    arguments: dict[str, Any] = other_keys()


@dataclass(frozen=True, kw_only=True)
class ControllerSettings:
    _target_: str | None
    m: int = within(1, 4096)
    warm_start: bool
    arguments: dict[str, Any] = other_keys()


@dataclass(frozen=True, kw_only=True)
class BuiltInControllerArguments:
    """The limits of the built-in controllers' own keys. A user's controller may mean anything by these names."""

    cell: str = one_of("gru", "lstm", default=None)
    hidden: int = within(1, 4096, default=None)
    layers: int = within(1, 16, default=None)
    alpha: float = within(0, above=True, default=None)
    optimizer: str = one_of("adam", "sgd", default=None)
    lr: float = within(0, above=True, default=None)
    entropy_weight: float = within(0, default=None)
    baseline: float | None = within(-1e30, 1e30, default=None)
    baseline_decay: float = within(0, 1, default=None)
    normalize: bool = one_of(True, False, default=None)
    passes: int = within(1, 1000, default=None)
    clip: float = within(0, 1, above=True, default=None)
    rehearsals: int = within(0, 1000, default=None)
    population: int = within(2, default=None)


@dataclass(frozen=True, kw_only=True)
class ProxySettings:
    when: str = one_of("dear", "always", "never")
    stand_ins: list[str] = one_of("features", "small", "shrunk")
    least_agreement: float = within(-1, 1)


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    budget: str | None
    dry_run: bool
    trials: int = within(1, 1_000_000)
    trial_cost: float = within(0, 1, above=True)
    folds: bool | None
    reward: str = one_of("calibrated", "accuracy", "auroc", "f1")
    monitor: str | None
    mode: str | None = one_of("max", "min")
    overlap: int = within(0, 1000)
    finalists: int = within(0, 100)
    playoff_seeds: int = within(1, 100)
    recipes: bool
    winner: str = one_of("playoff", "joined")
    simplify: bool
    extras: list[str] = one_of("mix", "views")
    resume: bool


@dataclass(frozen=True, kw_only=True)
class VerdictSettings:
    seeds: int = within(0, 1000)
    epochs: int | None = within(1)
    train_size: int | None = within(2)
    keep_weights: bool
    rivals: list[str]

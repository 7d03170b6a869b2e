"""The `space` and `controller` groups, and the `search` and `verdict` keys."""

from dataclasses import dataclass, field
from typing import Any

from augsearch.config.schema.fields import one_of, within


@dataclass
class SpaceSettings:
    name: str = one_of("wide", ("wide", "autoaugment"))
    sub_policies: int = within(5, 1, 100)
    operations: int = within(2, 1, 10)
    probability_bins: int = within(11, 2, 101)
    magnitude_bins: int = within(10, 2, 101)
    continuous: bool = False
    exclude: list[str] = field(default_factory=list)
    caps: dict[str, float] = field(default_factory=dict)  # function -> its strongest magnitude
    # function -> {probability, magnitude}: always-on steps that are not searched
    fixed: dict[str, Any] = field(default_factory=dict)
    interpolation: str | None = one_of(None, ("nearest", "bilinear"))  # null: searched, where the space does
    fill: Any = None  # a grey level or `reflect`; null as above
    # name -> {_target_, magnitudes, signed}: the user's own functions
    functions: dict[str, Any] = field(default_factory=dict)


@dataclass
class ControllerSettings:
    method: str = one_of("surrogate", ("surrogate", "reinforce", "ppo", "random", "evolution", "bandit"))
    _target_: str | None = None  # the user's own Controller class, in place of `method`
    m: int = within(16, 1, 4096)  # policies in a round
    warm_start: bool = True  # begin at the stock recipes and at mild settings, where the space has them
    baseline: float | None = within(None, 0, 1)  # null: the first round's mean reward
    baseline_decay: float = within(0.7, 0, 1)

    # The recurrent controllers.
    cell: str = one_of("gru", ("gru", "lstm"))
    hidden: int = within(64, 1, 4096)
    layers: int = within(2, 1, 16)
    alpha: float = within(1.0, 0, above=True)  # multiplies the logits; lower explores more
    optimizer: str = one_of("adam", ("adam", "sgd"))
    lr: float = within(0.01, 0, above=True)
    normalize: bool = True  # divide advantages by their spread
    entropy_weight: float = within(0.0, 0)
    passes: int = within(8, 1, 1000)  # gradient steps on each batch, for PPO
    clip: float = within(0.2, 0, 1, above=True)
    rehearsals: int = within(4, 0, 1000)  # batches scored by the surrogate between rounds

    population: int = within(32, 2)  # of `evolution`


@dataclass
class SearchSettings:
    trials: int = within(128, 1, 1_000_000)
    reward: str = one_of("calibrated", ("calibrated", "accuracy"))
    overlap: int = within(0, 0, 1000)  # rounds that may start before an earlier one is told
    finalists: int = within(5, 0, 100)
    playoff_seeds: int = within(6, 1, 100)  # for the candidates that last the whole play-off
    recipes: bool = True  # whether a fixed recipe may win the play-off
    resume: bool = False  # continue the run that is in the folder, if it has this configuration


@dataclass
class VerdictSettings:
    seeds: int = within(5, 0, 1000)
    epochs: int | None = within(None, 1)  # null: as in the search
    train_size: int | None = within(None, 2)
    keep_weights: bool = False

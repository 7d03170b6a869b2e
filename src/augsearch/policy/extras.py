"""What a policy may hold besides its steps: a way to mix images, and views to average at test time."""

from dataclasses import dataclass

from augsearch.errors import InputError, unknown
from augsearch.policy.step import number

MIXES = {"mixup": "Mixup", "cutmix": "CutMix"}
MAX_VIEWS = 256


@dataclass(frozen=True)
class Mix:
    """With `probability`, an image takes in another. Its own share is drawn from Beta(alpha, alpha)."""

    kind: str  # mixup blends the two, and cutmix pastes a box of the other
    alpha: float
    probability: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.kind, str) or self.kind not in MIXES:
            raise unknown("kind of mixing", self.kind, MIXES)
        object.__setattr__(self, "alpha", number("The alpha of mixing", self.alpha, 0.01, 100))
        object.__setattr__(self, "probability", number("The probability of mixing", self.probability, 0, 1))

    def __str__(self) -> str:
        return f"{MIXES[self.kind]} with alpha {self.alpha:g}, for {self.probability:.0%} of the images"


@dataclass(frozen=True)
class View:
    """The image mirrored left to right, then turned anticlockwise, then moved by fractions of its sides."""

    mirror: bool = False
    turns: int = 0
    right: float = 0.0
    down: float = 0.0

    def __post_init__(self) -> None:
        if type(self.mirror) is not bool:
            raise InputError(f"A view's mirror must be true or false, not {self.mirror!r}.")
        if type(self.turns) is not int or not 0 <= self.turns <= 3:
            raise InputError(f"A view's turns must be 0, 1, 2 or 3, not {self.turns!r}.")
        for name in ("right", "down"):
            object.__setattr__(self, name, number(f"A view's {name}", getattr(self, name), -0.5, 0.5))


Views = tuple[View, ...]  # besides the image as it is


def views_in_words(views: Views) -> str:
    changes = {
        "mirrored": any(view.mirror for view in views),
        "turned": any(view.turns for view in views),
        "slightly shifted": any(view.right or view.down for view in views),
    }
    kinds = ", ".join(words for words, occurs in changes.items() if occurs)
    return f"the mean output over {1 + len(views)} views" + f" ({kinds})" * bool(kinds)

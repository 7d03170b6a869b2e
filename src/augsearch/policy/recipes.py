"""The stock recipes, as steps that draw what torchvision's transforms draw."""

from typing import NamedTuple

from augsearch.errors import unknown
from augsearch.policy.ops import OPS, PAPER_FUNCTIONS
from augsearch.policy.step import Step

SubPolicies = tuple[tuple[Step, ...], ...]

FIXED_RECIPES = (
    "none",
    "crop",
    "flip_crop",
    "dihedral_crop",
    "trivialaugment",
    "randaugment",
    "randaugment_light",
    "randaugment_heavy",
    "flip_crop_trivialaugment",
    "flip_crop_randaugment",
)
RECIPES = (*FIXED_RECIPES, "autoaugment_cifar10", "autoaugment_svhn", "autoaugment_imagenet")

# Both families choose among these and doing nothing.
_FUNCTIONS = tuple(name for name in PAPER_FUNCTIONS if name != "Invert")
_CROP = (Step("Shift", 1, 0.125),)
_FLIP_CROP = (Step("HorizontalFlip", 0.5), *_CROP)


class Recipe(NamedTuple):
    """The fields of the policy that `Policy.preset` makes."""

    sub_policies: SubPolicies = ()
    always: tuple[Step, ...] = ()
    picks: int = 1


def _randaugment(magnitude: int) -> SubPolicies:
    return ((), *((Step(name, 1, OPS[name].magnitude(magnitude / 30)),) for name in _FUNCTIONS))


def _trivialaugment(height: int, width: int) -> SubPolicies:
    ranges = dict.fromkeys(("ShearX", "ShearY", "Brightness", "Color", "Contrast", "Sharpness"), (0.0, 0.99))
    ranges |= {"TranslateX": (0, 32 / width), "TranslateY": (0, 32 / height), "Rotate": (0, 135)}
    ranges |= {"Posterize": (2, 8), "Solarize": (0, 1)}
    return ((), *((Step(name, 1, ranges.get(name)),) for name in _FUNCTIONS))


def recipe(name: str, size: tuple[int, int]) -> Recipe:
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    if name not in FIXED_RECIPES:
        from torchvision.transforms import AutoAugment, AutoAugmentPolicy

        published = AutoAugment(AutoAugmentPolicy(name.removeprefix("autoaugment_"))).policies
        return Recipe(tuple(tuple(map(Step.from_paper, sub_policy)) for sub_policy in published))
    return {
        "none": Recipe(),
        "crop": Recipe(always=_CROP),
        "flip_crop": Recipe(always=_FLIP_CROP),
        "dihedral_crop": Recipe(always=(Step("QuarterTurn", 0.75), *_FLIP_CROP)),
        "trivialaugment": Recipe(_trivialaugment(*size)),
        "randaugment": Recipe(_randaugment(9), picks=2),
        "randaugment_light": Recipe(_randaugment(5), picks=2),
        "randaugment_heavy": Recipe(_randaugment(15), picks=2),
        "flip_crop_trivialaugment": Recipe(_trivialaugment(*size), _FLIP_CROP),
        "flip_crop_randaugment": Recipe(_randaugment(9), _FLIP_CROP, picks=2),
    }[name]

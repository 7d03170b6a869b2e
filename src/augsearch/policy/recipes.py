"""The stock recipes, as steps that draw what their sources draw: torchvision, timm and nnU-Net."""

from typing import NamedTuple

from augsearch.errors import unknown
from augsearch.policy.ops import OPS, PAPER_FUNCTIONS
from augsearch.policy.primitives import DEVIATION, MEAN_LEVEL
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
    "resized_crop_flip",
    "resized_crop_flip_light",
    "torchvision_reference",
    "timm_reference",
)
SEGMENTATION_RECIPES = ("scale_jitter", "torchvision_segmentation", "nnunet")
_AUTOAUGMENT = ("autoaugment_cifar10", "autoaugment_svhn", "autoaugment_imagenet")
RECIPES = (*FIXED_RECIPES, *_AUTOAUGMENT, *SEGMENTATION_RECIPES)

# Both families choose among these and doing nothing.
_FUNCTIONS = tuple(name for name in PAPER_FUNCTIONS if name != "Invert")
_CROP = (Step("Shift", 1, 0.125),)
_FLIP = Step("HorizontalFlip", 0.5)
_FLIP_CROP = (_FLIP, *_CROP)
_RESIZED_CROP_FLIP = (Step("ResizedCrop", 1, 0.92), _FLIP)


class Recipe(NamedTuple):
    """The fields of the policy that `Policy.preset` makes."""

    sub_policies: SubPolicies = ()
    always: tuple[Step, ...] = ()
    picks: int = 1
    interpolation: str = "nearest"
    fill: int = 0
    merge_warps: bool = False
    after: tuple[Step, ...] = ()


def _randaugment(magnitude: int) -> SubPolicies:
    return ((), *((Step(name, 1, OPS[name].magnitude(magnitude / 30)),) for name in _FUNCTIONS))


def _trivialaugment(height: int, width: int) -> SubPolicies:
    ranges = dict.fromkeys(("ShearX", "ShearY", "Brightness", "Color", "Contrast", "Sharpness"), (0.0, 0.99))
    ranges |= {"TranslateX": (0, 32 / width), "TranslateY": (0, 32 / height), "Rotate": (0, 135)}
    ranges |= {"Posterize": (2, 8), "Solarize": (0, 1)}
    return ((), *((Step(name, 1, ranges.get(name)),) for name in _FUNCTIONS))


def _torchvision_reference(height: int, width: int) -> Recipe:
    erasing = Step("EraseGrey", 0.1, 0.33)
    return Recipe(_trivialaugment(height, width), _RESIZED_CROP_FLIP, interpolation="bilinear", after=(erasing,))


def _timm_reference() -> Recipe:
    """With `rand-m9-mstd0.5-inc1`: two picks, each applied half of the time."""
    # timm draws a Gaussian strength of 0.9 ± 0.05. This even range has the same mean and deviation.
    low, high = 0.815, 0.983
    strongest = {"Rotate": 30, "ShearX": 0.3, "ShearY": 0.3, "TranslateX": 0.45, "TranslateY": 0.45}
    strongest |= dict.fromkeys(("Color", "Contrast", "Brightness", "Sharpness"), 0.9)
    strongest["SolarizeAdd"] = 110 / 255
    steps = [Step(name, 0.5, (round(low * most, 4), round(high * most, 4))) for name, most in strongest.items()]
    steps.append(Step("Solarize", 0.5, (round(1 - high, 4), round(1 - low, 4))))
    steps.append(Step("Posterize", 0.5, 1))  # the bits kept at any strength from 0.75 to below 1
    steps += [Step(name, 0.5) for name in ("AutoContrast", "Equalize", "Invert")]
    return Recipe(
        tuple((step,) for step in steps),
        _RESIZED_CROP_FLIP,
        picks=2,
        interpolation="bilinear",
        fill=MEAN_LEVEL,
        after=(Step("EraseNoise", 0.25, 0.3333),),
    )


def _nnunet(height: int, width: int) -> Recipe:
    shorter = min(height, width)
    is_long = max(height, width) > 1.5 * shorter
    pixel = 1 / max(shorter, 4)  # Blur reaches a quarter of the side at most
    always = (
        _FLIP,
        Step("VerticalFlip", 0.5),
        Step("Rotate", 0.2, (0, 15 if is_long else 180)),
        Step("Zoom", 0.2, (0, 0.4)),
        Step("Noise", 0.1, (0, round(0.1 * DEVIATION, 4))),  # nnU-Net counts in deviations of the image
        # It picks blur for 20% and low resolution for 25% of the images, and then each channel half of the time.
        Step("Blur", 0.1, (0.5 * pixel, pixel)),
        Step("Brightness", 0.15, (0, 0.25)),
        Step("Contrast", 0.15, (0, 0.25)),
        Step("LowResolution", 0.125, (0, 0.5)),
    )
    inverted_gamma = (Step("Invert"), Step("Gamma", 1, (0, 0.5)), Step("Invert"))
    return Recipe(
        (inverted_gamma, *[()] * 9),  # its three steps go together, for one image in ten
        always,
        interpolation="bilinear",
        fill=MEAN_LEVEL,
        merge_warps=True,
        after=(Step("Gamma", 0.3, (0, 0.5)),),
    )


def recipe(name: str, size: tuple[int, int]) -> Recipe:
    if name not in RECIPES:
        raise unknown("recipe", name, RECIPES)
    if name in _AUTOAUGMENT:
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
        "resized_crop_flip": Recipe(always=_RESIZED_CROP_FLIP, interpolation="bilinear"),
        "resized_crop_flip_light": Recipe(always=(Step("ResizedCrop", 1, 0.5), _FLIP), interpolation="bilinear"),
        "torchvision_reference": _torchvision_reference(*size),
        "timm_reference": _timm_reference(),
        "scale_jitter": Recipe(always=(_FLIP, Step("ScaleJitter", 1, 0.3333)), interpolation="bilinear"),
        "torchvision_segmentation": Recipe(always=(_FLIP, Step("ScaleJitter", 1, 1)), interpolation="bilinear"),
        "nnunet": _nnunet(*size),
    }[name]

"""Augmentation beside torchvision, timm, Albumentations and Kornia, on one thread and the same policy."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import rates, show
from PIL import Image
from sklearn.datasets import load_sample_images
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

from augsearch import Policy, PolicyTransform, Step
from augsearch.policy.ops import OPS, PAPER_FUNCTIONS

SHAPES = [(1, 28, 28), (3, 32, 32), (3, 224, 224), (3, 300, 300), (3, 512, 512)]
NEAREST = v2.InterpolationMode.NEAREST
CIFAR = v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10)


def photos(count: int, channels: int, height: int, width: int) -> torch.Tensor:
    """Crops of the two photos that come with scikit-learn."""
    torch.manual_seed(0)
    crop = v2.RandomResizedCrop((height, width))
    sources = itertools.cycle(F.to_image(image.copy()) for image in load_sample_images().images)
    images = torch.stack([crop(next(sources)) for _ in range(count)]).as_subclass(torch.Tensor).contiguous()
    return F.rgb_to_grayscale(images) if channels == 1 else images


def albumentations_cifar() -> Any:
    """The nearest native transform for each operation, with ranges for signs: its quickest form."""
    import albumentations as A

    def operation(name: str, p: float, level: int | None) -> Any:
        m: Any = OPS[name].magnitude((level or 0) / 9)
        affine = partial(A.Affine, interpolation=0, p=p)
        return {
            "ShearY": lambda: affine(shear={"x": 0, "y": (-np.degrees(m), np.degrees(m))}),
            "TranslateX": lambda: affine(translate_percent={"x": (-m, m), "y": 0}),
            "TranslateY": lambda: affine(translate_percent={"x": 0, "y": (-m, m)}),
            "Rotate": lambda: affine(rotate=(-m, m)),
            "Brightness": lambda: A.RandomBrightnessContrast(m, 0, p=p),
            "Contrast": lambda: A.RandomBrightnessContrast(0, m, p=p),
            "Color": lambda: A.ColorJitter(0, 0, m, 0, p=p),
            "Sharpness": lambda: A.Sharpen((0, m), p=p),
            "Posterize": lambda: A.Posterize(m, p=p),
            "Solarize": lambda: A.Solarize((m, m), p=p),
            "AutoContrast": lambda: A.AutoContrast(method="pil", p=p),
            "Equalize": lambda: A.Equalize(p=p),
            "Invert": lambda: A.InvertImg(p=p),
        }[name]()

    return A.Compose([A.OneOf([A.Sequential([operation(*o) for o in sub], p=1) for sub in CIFAR._policies], p=1)])


def timm_cifar(channels: int) -> Any:
    from timm.data.auto_augment import AugmentOp, AutoAugment

    names = {"TranslateX": "TranslateXRel", "TranslateY": "TranslateYRel", "Posterize": "PosterizeOriginal"}
    options = {"img_mean": (0,) * channels, "interpolation": Image.Resampling.NEAREST}
    return AutoAugment(
        [[AugmentOp(names.get(n, n), p, level or 0, options) for n, p, level in sub] for sub in CIFAR._policies]
    )


def each(transform: Callable[[Any], object], images: Any) -> Callable[[], object]:
    return lambda: deque(map(transform, images), maxlen=0)


def compare(ours: Policy, peers: Callable[..., dict[str, Any]], title: str) -> None:
    rows: list[list[object]] = [
        ["images", "fastest peer", "its images/s", "batch of 128", "one tensor", "one PIL image"]
    ]
    rows[0].append("the same, where peers too start from PIL")
    transform = PolicyTransform(ours)
    for shape in SHAPES:
        batch = photos(128, *shape)
        tensors, pils = list(batch), [F.to_pil_image(image) for image in batch]
        own = {"batch": partial(transform, batch), "tensor": each(transform, tensors), "pil": each(transform, pils)}
        speed = rates(own | peers(tensors, pils, [np.array(image) for image in pils]), turns=3)
        best = max(speed.keys() - own.keys(), key=speed.__getitem__)
        from_pil = max(rate for name, rate in speed.items() if "PIL" in name)
        ratios = [*(f"{speed[name] / speed[best]:.1f}x" for name in own), f"{speed['pil'] / from_pil:.1f}x"]
        rows.append(["x".join(map(str, shape)), best, f"{128 * speed[best]:,.0f}", *ratios])
    show(title, rows)


def albumentations_calls(pipeline: Any, pils: list[Any], arrays: list[Any]) -> dict[str, Any]:
    return {
        "Albumentations": each(lambda array: pipeline(image=array), arrays),
        "Albumentations (PIL)": each(lambda image: pipeline(image=np.array(image)), pils),
    }


def cifar_peers(tensors: list[Any], pils: list[Any], arrays: list[Any]) -> dict[str, Any]:
    from kornia.augmentation.auto import AutoAugment

    pipeline = albumentations_cifar()
    peers = {
        "torchvision (tensor)": each(CIFAR, tensors),
        "torchvision (PIL)": each(CIFAR, pils),
        "timm (PIL)": each(timm_cifar(len(tensors[0])), pils),
        **albumentations_calls(pipeline, pils, arrays),
    }
    if tensors[0].shape[0] == 3 and tensors[0].shape[1] <= 224:  # it needs RGB, and is far behind when large
        peers["Kornia"] = each(AutoAugment("cifar10"), [tensor[None] / 255 for tensor in tensors])
    return peers


WIDE = Policy(
    [[Step("Brightness", 0.5, (0, 0.3)), Step("Contrast", 0.5, (0, 0.3))], [Step("Gamma", 0.5, (0, 0.3))]],
    [
        *(Step("HorizontalFlip", 0.5), Step("Shift", 1, 0.1), Step("Rotate", 1, (0, 15))),
        *(Step("Zoom", 1, (0, 0.15)), Step("Stretch", 1, (0, 0.15)), Step("Shear", 1, (0, 0.15))),
    ],
    interpolation="bilinear",
    fill="reflect",
    merge_warps=True,
)


def albumentations_wide(side: int, elastic: bool = False) -> Any:
    import albumentations as A

    warp = A.Affine((0.85, 1.15), (-0.1, 0.1), rotate=(-15, 15), shear=(-8, 8), border_mode=2, p=1)
    bend = [A.ElasticTransform(side, max(side / 8, 1), approximate=True, border_mode=2, p=1)] * elastic
    tones = A.OneOf([A.RandomBrightnessContrast(0.3, 0.3, p=1), A.RandomGamma((77, 130), p=0.7)], p=0.625)
    return A.Compose([A.HorizontalFlip(), warp, *bend, tones])


def wide_peers(tensors: list[Any], pils: list[Any], arrays: list[Any], elastic: bool) -> dict[str, Any]:
    return albumentations_calls(albumentations_wide(len(arrays[0]), elastic), pils, arrays)


def single_functions() -> None:
    """Each side through its transform class, on one tensor and on one PIL image."""
    others = {
        "Hue": v2.ColorJitter(hue=0.13),
        "Gamma": lambda image: F.adjust_gamma(image, 1.67),
        "Noise": v2.GaussianNoise(),
        "HorizontalFlip": v2.RandomHorizontalFlip(1),
        "VerticalFlip": v2.RandomVerticalFlip(1),
        "QuarterTurn": v2.RandomRotation((90, 90)),
        "Zoom": v2.RandomAffine(0, scale=(0.77, 1.3)),
        "Stretch": v2.RandomAffine(0, scale=(0.77, 1.3)),  # it has no stretch; this costs the same
        "Shear": v2.RandomAffine(0, shear=17),
        "Cutout": v2.RandomErasing(1, (0.17, 0.17), (1, 1)),
        # It changes all channels alike; this costs no more.
        "ChannelGain": v2.ColorJitter(brightness=0.13),
        "EraseGrey": v2.RandomErasing(1),
        "EraseNoise": v2.RandomErasing(1, value="random"),
    }
    rows: list[list[object]] = [["function", "32 px tensor", "32 px PIL", "224 px tensor", "224 px PIL"]]
    for name, op in OPS.items():
        ours, ratios = PolicyTransform(Policy(always=(Step(name, 1, op.magnitude(6 / 9)),))), []
        for side in (32, 224):
            tensor = photos(1, 3, side, side)[0]
            theirs = others.get(name)
            if name in PAPER_FUNCTIONS:
                theirs = v2.AutoAugment()
                theirs._policies = [((name, 1.0, 6),)]
            elif theirs is None:
                theirs = {
                    "Blur": v2.GaussianBlur(2 * int(np.ceil(0.06 * side)) + 1, 0.02 * side),
                    "Shift": v2.RandomCrop(side, side * 3 // 16),
                    "Elastic": v2.ElasticTransform(interpolation=NEAREST, sigma=side / 32),
                    "LowResolution": v2.Compose([v2.Resize(side // 2, NEAREST), v2.Resize(side)]),
                    "ScaleJitter": v2.Compose(
                        [v2.ScaleJitter((side, side), (0.6, 1.67), NEAREST), v2.RandomCrop(side, pad_if_needed=True)]
                    ),
                    "ResizedCrop": v2.RandomResizedCrop(side, interpolation=NEAREST),
                }.get(name)
            for image in (tensor, F.to_pil_image(tensor)):
                if theirs is None:
                    ratios.append("it has none")
                    continue
                if name in ("Noise", "Cutout", "EraseGrey", "EraseNoise") and image is not tensor:
                    ratios.append("tensors only")
                    continue
                speed = rates({"ours": partial(ours, image), "theirs": partial(theirs, image)}, 0.02)
                ratios.append(f"{speed['ours'] / speed['theirs']:.1f}x")
        rows.append([name, *ratios])
    show("Each function, against torchvision v2", rows)


# As the search finds them: merged warps, and a few changes of tone.
SEARCHED = Policy(
    [
        [Step("Sharpness", 0.5, (0, 0.5)), Step("Equalize", 0.3)],
        [Step("Hue", 0.5, (0, 0.1)), Step("Contrast", 0.5, (0, 0.5))],
        [Step("Noise", 0.5, (0, 0.05)), Step("Gamma", 0.5, (0, 0.3))],
    ],
    [*WIDE.always, Step("Elastic", 0.5, (0, 0.03)), Step("Cutout", 0.5, (0, 0.3))],
    interpolation="bilinear",
    fill="reflect",
    merge_warps=True,
)


def small_batches() -> None:
    transform = PolicyTransform(SEARCHED)
    batches = {"x".join(map(str, shape)): photos(512, *shape) for shape in [(1, 28, 28), (3, 32, 32), (3, 64, 64)]}
    speed = rates({name: partial(transform, batch) for name, batch in batches.items()}, 0.05)
    rows: list[list[object]] = [["images", "images/s"], *([name, f"{512 * speed[name]:,.0f}"] for name in batches)]
    show("Batches of 512 under a searched policy, as children get them", rows)


FIRST_USE = """
import sys, time, torch
from PIL import Image
from augsearch import PolicyTransform

image = Image.new("RGB", (64, 64)) if sys.argv[2] == "PIL" else torch.zeros(32, 3, 64, 64, dtype=torch.uint8)
start = time.perf_counter()
transform = PolicyTransform(sys.argv[1])
for _ in range(500 if sys.argv[2] == "PIL" else 16):  # until every step has been drawn
    transform(image)
print(time.perf_counter() - start)
"""


def first_use(policy: Policy, kind: str) -> float:
    """Seconds for the first 500 images or so, in a new process with no compiled kernels, after its imports."""
    with tempfile.TemporaryDirectory() as folder:
        policy.save(path := Path(folder, "policy.json"))
        command = [sys.executable, "-c", FIRST_USE, str(path), kind]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": folder}))


def first_uses() -> None:
    # The recipes that need the most kernels, and the one that needs the fewest.
    recipes = ("flip_crop", "flip_crop_randaugment", "timm_reference", "nnunet")
    rows: list[list[object]] = [["policy", "PIL images", "batches"]]
    for name, policy in {"a searched one": SEARCHED, **{name: Policy.preset(name) for name in recipes}}.items():
        rows.append([name, *(f"{first_use(policy, kind):.1f} s" for kind in ("PIL", "batch"))])
    show("First use, with an empty cache of kernels", rows)


def use_one_thread() -> None:
    import cv2

    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def run_on_cpu() -> None:
    use_one_thread()
    compare(Policy.preset("autoaugment_cifar10"), cifar_peers, "The paper's CIFAR policy")
    compare(WIDE, partial(wide_peers, elastic=False), "A wide policy with stacked warps")
    bent = Policy(**vars(WIDE) | {"always": (*WIDE.always, Step("Elastic", 1, (0, 0.03)))})
    compare(bent, partial(wide_peers, elastic=True), "The same with an elastic warp")
    single_functions()
    small_batches()
    first_uses()


def segmentation_pairs(side: int) -> dict[str, tuple[Policy, Any]]:
    """Our policies, and Albumentations' nearest pipelines in their quickest form."""
    import albumentations as A

    flip = A.HorizontalFlip()
    shift = A.Affine(translate_percent=(-0.125, 0.125), interpolation=0, fill_mask=255, p=1)
    resize_and_crop = [A.RandomScale((-0.5, 1), p=1), A.RandomCrop(side, side, pad_if_needed=True, fill_mask=255)]
    return {
        "wide, with stacked warps": (WIDE, albumentations_wide(side)),
        "flip_crop": (Policy.preset("flip_crop"), A.Compose([flip, shift])),
        "torchvision_segmentation": (Policy.preset("torchvision_segmentation"), A.Compose([flip, *resize_and_crop])),
    }


def each_pair(pipeline: Any, images: torch.Tensor, masks: torch.Tensor) -> Callable[[], object]:
    pairs = list(zip(images.permute(0, 2, 3, 1).contiguous().numpy(), masks.numpy(), strict=True))
    return each(lambda pair: pipeline(image=pair[0], mask=pair[1]), pairs)


def run_masks() -> None:
    use_one_thread()
    count = 32
    rows: list[list[object]] = [["policy", "side", "Albumentations' pairs/s", "uint8 masks", "int64 masks"]]
    for side in (64, 256):
        images = photos(count, 3, side, side)
        masks = images[:, 0] // 32
        for name, (policy, pipeline) in segmentation_pairs(side).items():
            transform = PolicyTransform(policy, mask_fill=255)
            ours = {
                "uint8": partial(transform, images, tv_tensors.Mask(masks)),
                "int64": partial(transform, images, tv_tensors.Mask(masks.long())),
            }
            speed = rates(ours | {"theirs": each_pair(pipeline, images, masks)})
            ratios = [f"{speed[kind] / speed['theirs']:.1f}x" for kind in ours]
            rows.append([name, side, f"{count * speed['theirs']:,.0f}", *ratios])
    show(f"Batches of {count} RGB images with masks. Albumentations gets uint8 masks, one pair at a time", rows)


def run_on_gpu() -> None:
    from kornia.augmentation.auto import AutoAugment

    ours, kornia = PolicyTransform(Policy.preset("autoaugment_cifar10")), AutoAugment("cifar10").cuda()
    rows: list[list[object]] = [["side", "Kornia's images/s", "ours", "ratio"]]
    for side in (32, 224):
        batch = photos(256, 3, side, side).cuda()
        with torch.no_grad():
            speed = rates({"ours": partial(ours, batch), "kornia": partial(kornia, batch / 255)}, 0.4, 3)
        ratio = speed["ours"] / speed["kornia"]
        rows.append([side, f"{256 * speed['kornia']:,.0f}", f"{256 * speed['ours']:,.0f}", f"{ratio:.1f}x"])
    show("Batches of 256 on the GPU. Kornia draws one sub-policy for a batch, we one for each image", rows)

"""A pipeline for `albumentations.load`. That admits only the library's own transforms, so not all is exact."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from augsearch.augment.plan import KIND, XX, Program
from augsearch.policy.policy import Policy, Step
from augsearch.policy.primitives import MEAN_LEVEL, Kind, Primitive, Tone, Warp

Node = dict[str, Any]

_DRAWS = 512  # of a merged warp
_APART = "resampled on its own, not merged with the other warps"
_UNIFORM = "drawn from a uniform distribution with the same deviation"
_LINEAR, _NEAREST_EXACT = 1, 6  # OpenCV's codes. When it resizes, its plain nearest is half a pixel off
_DOWN_AND_UP = {"downscale": _NEAREST_EXACT, "upscale": _LINEAR}
_FLIPS = {Warp(xx=-1): "HorizontalFlip", Warp(yy=-1): "VerticalFlip"}
_JITTERED = {Kind.BLEND_BLACK: "brightness", Kind.BLEND_MEAN: "contrast", Kind.BLEND_GREY: "saturation"}
_CAVEATS = {
    Kind.BLEND_SMOOTH: "Albumentations also changes the outermost pixels, and softens with a Gaussian kernel",
    Kind.AUTOCONTRAST: "Albumentations ignores level 255 when it looks for the brightest pixel",
    Kind.EQUALIZE: "Albumentations counts each level's own pixels too, which brightens by a few levels",
    Kind.HUE: "Albumentations turns the hue in steps of 2 degrees",
    Kind.ERASE: "Albumentations keeps the square wholly inside the image",
    Kind.GREY_BOX: "Albumentations draws wide boxes more often than tall ones",
    Kind.NOISE_BOX: "Albumentations draws wide boxes more often than tall ones, and fills them with uniform noise",
    Kind.SOLARIZE_ADD: "Albumentations has no such step, and five others stand in for it to within 3 levels",
    Kind.LOW_RESOLUTION: "Albumentations may keep other rows and columns",
    Kind.CHANNEL_GAIN: _UNIFORM,
    Kind.CHANNEL_OFFSET: _UNIFORM,
}


def _node(name: str, p: float = 1.0, **arguments: Any) -> Node:
    return {"__class_fullname__": name, "p": p, **arguments}


def _plain(value: float) -> float:
    return round(value, 7) if abs(value) >= 1e-4 else 0  # YAML would read 1e-05 as text


def _both(value: float) -> list[float]:
    return [_plain(value)] * 2


def _one_of(nodes: Sequence[Node], p: float = 1.0) -> Node:
    """Equally likely nodes, each written once."""
    counts = Counter(map(json.dumps, nodes))
    if len(counts) == 1:
        return nodes[0] | {"p": p}
    return _node("OneOf", p, transforms=[json.loads(node) | {"p": n / len(nodes)} for node, n in counts.items()])


def _linear(gain: float, levels: float) -> Node:
    return _node("RandomBrightnessContrast", contrast_limit=_both(gain - 1), brightness_limit=_both(levels / 255))


def _solarize(level: float) -> Node:
    return _node("Solarize", threshold_range=_both(max(level - 0.5, 0) / 255))


def _solarize_add(levels: float) -> Node:
    """Halving makes room to fold the bright levels away. An offset then moves them and the dark ones apart."""
    quarter = round(levels / 4)
    folded = [_linear(0.5, 0), _solarize(64), _linear(1, quarter + 0.25), _solarize(128)]
    return _node("Sequential", transforms=[*folded, _linear(2, 2 * quarter + 0.25)])


def _erasing(share: float, fill: int | str) -> Node:
    return _node("Erasing", scale=[_plain(min(0.02, share)), _plain(share)], ratio=[0.3, 3.3], fill=fill)


def _channel_gain(sigma: float) -> Node:
    reach = math.sqrt(3) * sigma
    return _node("MultiplicativeNoise", multiplier=[1 - reach, 1 + reach], per_channel=True)


def _channel_offset(sigma: float) -> Node:
    reach = _plain(math.sqrt(3) * sigma)
    return _node("AdditiveNoise", spatial_mode="constant", noise_params={"ranges": [[-reach, reach]]})


class _Translator:
    def __init__(self, policy: Policy, height: int, width: int, mask_fill: int) -> None:
        self.policy, self.height, self.width = policy, height, width
        self.notes: dict[str, dict[str, None]] = {}  # reason -> functions
        self._seeds = itertools.count()
        self._sized = f"it is set in pixels, for images of {height}x{width}; --size changes that"
        # OpenCV's codes: nearest 0 and linear 1; constant 0 and reflect 2.
        filled = {"border_mode": 0, "fill": policy.fill, "fill_mask": mask_fill}
        border = {"border_mode": 2} if policy.fill == "reflect" else filled
        self._resampling = {"interpolation": int(policy.interpolation == "bilinear"), **border}

    def note(self, step: Step, reason: str) -> None:
        self.notes.setdefault(reason, {})[step.function] = None

    def _tone(self, step: Step, tone: Tone) -> Node:
        kind, amount = tone
        if kind in _CAVEATS:
            self.note(step, _CAVEATS[kind])
        if kind in _JITTERED or kind == Kind.HUE:
            neutral = {name: _both(1) for name in _JITTERED.values()} | {"hue": _both(0)}
            return _node("ColorJitter", 1.0, **neutral | {_JITTERED.get(kind, "hue"): _both(amount)})
        if kind == Kind.BLEND_SMOOTH and amount >= 1:
            return _node("Sharpen", alpha=_both((amount - 1) / 13), lightness=_both(1), method="kernel")
        if kind == Kind.BLEND_SMOOTH:  # the Gaussian that takes as much from the neighbours
            edge = 3 * (1 - amount) / 13
            sigma = (2 * math.log((1 - 2 * edge) / edge)) ** -0.5
            return _node("GaussianBlur", blur_limit=[3, 3], sigma_limit=_both(sigma))
        if kind == Kind.BLUR and amount > 0:
            self.note(step, self._sized)
            sigma = amount * min(self.height, self.width)
            return _node("GaussianBlur", blur_limit=_both(2 * math.ceil(3 * sigma) + 1), sigma_limit=_both(sigma))
        if kind == Kind.ERASE and amount > 0:
            shorter, fill = min(self.height, self.width), self.policy.fill
            sides = {f"hole_{n}_range": _both(amount * shorter / getattr(self, n)) for n in ("height", "width")}
            return _node("CoarseDropout", 1.0, num_holes_range=[1, 1], fill=128 if fill == "reflect" else fill, **sides)
        if kind == Kind.POSTERIZE and amount == 0:
            return self._tone(step, Tone(Kind.BLEND_BLACK, 0))
        simple = {
            Kind.SOLARIZE: _solarize(amount),
            Kind.POSTERIZE: _node("Posterize", num_bits=_both(amount)) if amount < 8 else _node("NoOp"),
            Kind.AUTOCONTRAST: _node("AutoContrast", method="pil"),
            Kind.EQUALIZE: _node("Equalize", mode="pil"),
            Kind.GAMMA: _node("RandomGamma", gamma_limit=_both(100 * amount)),
            Kind.NOISE: _node("GaussNoise", std_range=_both(amount)),
            Kind.GREY_BOX: _erasing(amount, MEAN_LEVEL),
            Kind.NOISE_BOX: _erasing(amount, "random"),
            Kind.SOLARIZE_ADD: _solarize_add(amount),
            Kind.LOW_RESOLUTION: _node("Downscale", scale_range=_both(amount), interpolation_pair=_DOWN_AND_UP),
            Kind.CHANNEL_GAIN: _channel_gain(amount),
            Kind.CHANNEL_OFFSET: _channel_offset(amount),
        }
        return simple.get(kind, _node("NoOp"))

    def _affine(self, reads: np.ndarray, move_x: float, move_y: float) -> Node:
        """`reads` says where a pixel comes from. Theirs says where it goes, as shear @ rotation @ scale."""
        (a, b), (c, d) = np.linalg.inv(reads).tolist()
        if abs(a * b + c * d) < 1e-7:  # the axes stay at right angles
            scale, angle, shear = (math.hypot(a, c), (a * d - b * c) / math.hypot(a, c)), math.atan2(-c, a), (0, 0)
        else:
            scale, angle, shear = (a, d), 0, (b / d, c / a)
        return _node(
            "Affine",
            1.0,
            scale={"x": _both(scale[0]), "y": _both(scale[1])},
            rotate=_both(math.degrees(angle)),
            shear={axis: _both(-math.degrees(math.atan(slope))) for axis, slope in zip("xy", shear, strict=True)},
            # Both libraries cut a move to whole pixels.
            translate_percent={"x": _both(move_x * (1 + 1e-5)), "y": _both(move_y * (1 + 1e-5))},
            **self._resampling,
        )

    def _offset(self, reads: np.ndarray, offset: np.ndarray) -> Node:
        x, y = np.rint(-np.linalg.solve(reads, offset)).tolist()
        return self._affine(reads, x / self.width, y / self.height)

    def _warp(self, step: Step, warp: Warp) -> Node:
        reads, size = np.reshape(warp[:4], (2, 2)), np.array([self.width, self.height])
        if warp in _FLIPS:
            return _node(_FLIPS[warp])
        if warp.crop:
            self.note(step, self._sized)
            return _node(
                "RandomResizedCrop",
                size=[self.height, self.width],
                scale=[_plain(1 - warp.crop), 1],
                interpolation=_LINEAR if self.policy.interpolation == "bilinear" else _NEAREST_EXACT,
                mask_interpolation=_NEAREST_EXACT,
            )
        if warp.jitter:
            self.note(step, self._sized)
            x, y = (int(warp.jitter * side + 0.5) for side in size)
            return _node("Affine", 1.0, translate_px={"x": [-x, x], "y": [-y, y]}, **self._resampling)
        if warp.elastic:
            self.note(step, "Albumentations bends by blurred noise, here of like size and smoothness")
            self.note(step, self._sized)
            # It divides white noise by its largest value, then blurs it. 0.75 offsets its repeated borders.
            sigma, largest = size.min() / 8, math.sqrt(2 * math.log(2 * size.prod())) - 0.2
            alpha = 0.75 * warp.elastic * size.min() * 2 * math.sqrt(math.pi) * sigma * largest
            return _node("ElasticTransform", 1.0, alpha=alpha, sigma=max(sigma, 1), **self._resampling)
        if warp.corner:
            self.note(step, "Albumentations shears about the centre, so the image may sit half a pixel off")
            return self._offset(reads, (reads @ size - size) / 2)
        return self._affine(reads, warp.move_x, warp.move_y)

    def _drawn(self, steps: Sequence[Step], draws: int) -> Node:
        """These warps as one, which is picked from a list."""
        for step in steps:
            self.note(step, f"becomes one of {draws} warps drawn in advance, at whole-pixel offsets")
        program = Program(Policy(always=tuple(steps), merge_warps=True))
        rows = program.draw(draws, self.height, self.width, next(self._seeds))[:, 0]
        matrices = [row[XX : XX + 6].reshape(2, 3).astype(float) if row[KIND] else np.eye(2, 3) for row in rows]
        return _one_of([self._offset(matrix[:, :2], matrix[:, 2]) for matrix in matrices])

    def step(self, step: Step) -> Node:
        example = step.op.meaning(1)
        if isinstance(example, Warp) and example.rescale:  # their Affine draws a scale and a place apart
            return self._drawn([step], _DRAWS)

        def outcome(primitive: Primitive) -> Node:
            return self._warp(step, primitive) if isinstance(primitive, Warp) else self._tone(step, primitive)

        return _one_of([outcome(primitive) for primitive in step.outcomes()], step.probability)

    def stage(self, steps: Sequence[Step], draws: int) -> list[Node]:
        steps = [step for step in steps if not step.idle]
        warps = [step for step in steps if self.policy.merge_warps and step.op.moves_pixels]
        return self._merged(warps, draws) + [self.step(step) for step in steps if step not in warps]

    def _merged(self, steps: list[Step], draws: int) -> list[Node]:
        """Warps with as few resamplings as the library allows."""
        turns = list(itertools.takewhile(lambda step: step.magnitude is None, steps))
        bends = [step for step in steps if step.op.meaning(1).elastic]  # type: ignore[union-attr]
        affine = [step for step in steps[len(turns) :] if step not in bends]
        nodes = [self._drawn(affine, draws)] if len(affine) > 1 else [self.step(step) for step in affine]
        for step in bends if len(steps) > len(turns) + 1 else ():
            self.note(step, _APART)
        return [*map(self.step, turns), *nodes, *map(self.step, bends)]


def pipeline(policy: Policy, height: int, width: int, mask_fill: int) -> tuple[str, list[str]]:
    """JSON, which is also YAML, and the notes on what is not exact."""
    translator = _Translator(policy, height, width, mask_fill)
    nodes = translator.stage(policy.always, _DRAWS)
    draws = max(_DRAWS // 8, _DRAWS // max(len(policy.sub_policies), 1))
    branches = [
        _node("Sequential", transforms=translator.stage(sub_policy, draws) or [_node("NoOp")])
        for sub_policy in policy.sub_policies
    ]
    if policy.merge_warps and (policy.picks > 1 or any(step.op.moves_pixels for step in policy.always)):
        for step in itertools.chain(*policy.sub_policies):
            if step.op.moves_pixels and not step.idle:
                translator.note(step, _APART)
    nodes += [_one_of(branches)] * policy.picks if branches else []
    nodes += translator.stage(policy.after, _DRAWS)
    for step in policy.after if policy.merge_warps else ():
        if step.op.moves_pixels and not step.idle:
            translator.note(step, _APART)
    document = {"__version__": "2.0.8", "transform": _node("Compose", transforms=nodes or [_node("NoOp")])}
    notes = [f"{', '.join(functions)}: {reason}." for reason, functions in translator.notes.items()]
    return json.dumps(document, indent=1) + "\n", notes

"""Primitives that leave pixels where they are, in torch.

Each takes a batch of levels from 0 to 255 (uint8 or float32) and its rows of the plan. It may change
the batch, and may return levels that are fractional or out of range.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from augsearch.augment.backends.torch.constants import counting, normals
from augsearch.augment.plan import AMOUNT, BOTTOM, DRAW, FILL, KEPT_COLUMNS, KEPT_ROWS, LEFT, NORMALS, RIGHT, TOP
from augsearch.policy.primitives import Kind


def _column(rows: Tensor, column: int = AMOUNT) -> Tensor:
    return rows[:, column, None, None, None]


def _levels(images: Tensor) -> Tensor:
    return images.round().to(torch.uint8) if images.is_floating_point() else images


def _luma(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    grey = (red * 0.2989).add_(green, alpha=0.587).add_(blue, alpha=0.114)
    return grey if images.is_floating_point() else grey.floor_()


def _blend(images: Tensor, target: Tensor, rows: Tensor) -> Tensor:
    return torch.addcmul(target * (1 - _column(rows)), images, _column(rows))


def blend_black(images: Tensor, rows: Tensor) -> Tensor:
    return images * _column(rows)


def blend_mean(images: Tensor, rows: Tensor) -> Tensor:
    grey = _luma(images) if images.shape[1] == 3 else images
    return _blend(images, grey.mean((1, 2, 3), keepdim=True, dtype=torch.float32), rows)


def blend_grey(images: Tensor, rows: Tensor) -> Tensor:
    return _blend(images, _luma(images), rows) if images.shape[1] == 3 else images


def blend_smooth(images: Tensor, rows: Tensor) -> Tensor:
    if min(images.shape[-2:]) < 3:
        return images
    result = images.float()
    inner = result[..., 1:-1, 1:-1]
    smooth = avg_pool2d(result, 3, stride=1, divisor_override=13).add_(inner, alpha=4 / 13)
    inner.lerp_(smooth if images.is_floating_point() else smooth.round_(), 1 - _column(rows))
    return result


def solarize(images: Tensor, rows: Tensor) -> Tensor:
    return torch.where(_levels(images) >= _column(rows), 255 - images, images)


def solarize_add(images: Tensor, rows: Tensor) -> Tensor:
    return images + (_levels(images) < 128) * _column(rows)


def posterize(images: Tensor, rows: Tensor) -> Tensor:
    return _levels(images) & (256 - torch.exp2(8 - _column(rows))).round_().to(torch.uint8)


def autocontrast(images: Tensor, _: Tensor) -> Tensor:
    low, high = (end[..., None] for end in torch.aminmax(images.flatten(2), dim=2, keepdim=True))
    flat = low == high
    gain = (255 / (high - low)).masked_fill_(flat, 1)
    return torch.addcmul((1e-3 - low * gain).masked_fill_(flat, 0), images, gain)


def equalize(images: Tensor, _: Tensor) -> Tensor:
    levels = _levels(images).flatten(2).long()
    counts = levels.new_zeros((*levels.shape[:2], 256), dtype=torch.int32)
    counts.scatter_add_(2, levels, counts.new_ones(()).expand_as(levels))
    step = (levels.shape[2] - counts.gather(2, levels.amax(2, keepdim=True))) // 255
    table = ((counts.cumsum(2) - counts + step // 2) // step.clamp(min=1)).clamp_(max=255)
    return torch.where(step[..., None] > 0, table.to(images.dtype).gather(2, levels).view_as(images), images)


def gamma(images: Tensor, rows: Tensor) -> Tensor:
    return (images / 255).pow_(_column(rows)).mul_(255 if images.is_floating_point() else 255.999)


def hue(images: Tensor, rows: Tensor) -> Tensor:
    if images.shape[1] != 3:
        return images
    images = images.float()
    red, green, blue = images.split(1, dim=1)
    low, high = torch.aminmax(images, dim=1, keepdim=True)
    chroma = high - low
    sixths = torch.where(high == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sector = torch.where(high == red, green - blue, sixths) / chroma.clamp(min=1e-6) + 6 * _column(rows)
    sector = (sector + (5 - 2 * counting(3, images.device)).view(3, 1, 1)).remainder_(6)
    return high - chroma * torch.minimum(sector, 4 - sector).clamp_(0, 1)


def blur(images: Tensor, rows: Tensor) -> Tensor:
    """As a matrix on each side, since every image has a sigma of its own."""
    shorter = min(images.shape[-2:])
    sigma = (_column(rows) * shorter).clamp(min=1e-3)
    radius = (3 * sigma).ceil().clamp(max=shorter - 1)

    def matrix(side: int) -> Tensor:
        source = counting(side, images.device)

        def weights(place: Tensor) -> Tensor:
            distance = (source[:, None] - place).abs()
            return torch.exp(-0.5 * (distance / sigma) ** 2) * (distance <= radius)

        mirrored = weights(-source) * (source > 0) + weights(2 * side - 2 - source) * (source < side - 1)
        total = weights(source) + mirrored
        return total / total.sum(-1, keepdim=True)

    return matrix(images.shape[-2]) @ images.float() @ matrix(images.shape[-1]).mT


def _coarsen_rows(images: Tensor, kept: Tensor) -> Tensor:
    """Each row becomes a blend of the kept rows above and below it."""
    side = images.shape[-2]
    places = ((counting(side, images.device)[:, None] + 0.5) * kept / side - 0.5).clamp_(min=0)
    first, count = places.long(), kept.long()

    def kept_row(number: Tensor) -> Tensor:
        source = (2 * number + 1) * side // (2 * count)
        return images.gather(2, source.expand_as(images))

    return kept_row(first).lerp_(kept_row(torch.minimum(first + 1, count - 1)), places - first)


def low_resolution(images: Tensor, rows: Tensor) -> Tensor:
    images = _coarsen_rows(images.float(), _column(rows, KEPT_ROWS))
    return _coarsen_rows(images.mT, _column(rows, KEPT_COLUMNS)).mT


def _gaussians(rows: Tensor, count: int) -> Tensor:
    """So many for each image, from its own place in the table."""
    places = rows[:, DRAW, None].int() + torch.arange(count, dtype=torch.int32, device=rows.device)
    return normals(rows.device)[places.remainder_(len(NORMALS))]


def noise(images: Tensor, rows: Tensor) -> Tensor:
    values = _gaussians(rows, images[0].numel()).view(images.shape)
    return torch.addcmul(images, values, _column(rows), value=255)


def _channel_changes(images: Tensor, rows: Tensor) -> Tensor:
    return _gaussians(rows, images.shape[1])[..., None, None] * _column(rows)


def channel_gain(images: Tensor, rows: Tensor) -> Tensor:
    return images * (1 + _channel_changes(images, rows))


def channel_offset(images: Tensor, rows: Tensor) -> Tensor:
    return images + 255 * _channel_changes(images, rows)


def _in_box(images: Tensor, rows: Tensor) -> Tensor:
    xs, ys = counting(images.shape[-1], images.device), counting(images.shape[-2], images.device)[:, None]
    across = (xs >= _column(rows, LEFT)) & (xs < _column(rows, RIGHT))
    down = (ys >= _column(rows, TOP)) & (ys < _column(rows, BOTTOM))
    return across & down


def erase(images: Tensor, rows: Tensor) -> Tensor:
    return torch.where(_in_box(images, rows), _column(rows, FILL).to(images.dtype), images)


def noise_box(images: Tensor, rows: Tensor) -> Tensor:
    grey = _column(rows, FILL).expand_as(images)
    return torch.where(_in_box(images, rows), noise(grey, rows), images)


TONES: dict[int, Callable[[Tensor, Tensor], Tensor]] = {
    Kind.BLEND_BLACK: blend_black,
    Kind.BLEND_MEAN: blend_mean,
    Kind.BLEND_GREY: blend_grey,
    Kind.BLEND_SMOOTH: blend_smooth,
    Kind.SOLARIZE: solarize,
    Kind.POSTERIZE: posterize,
    Kind.AUTOCONTRAST: autocontrast,
    Kind.EQUALIZE: equalize,
    Kind.GAMMA: gamma,
    Kind.HUE: hue,
    Kind.BLUR: blur,
    Kind.NOISE: noise,
    Kind.ERASE: erase,
    Kind.GREY_BOX: erase,
    Kind.NOISE_BOX: noise_box,
    Kind.SOLARIZE_ADD: solarize_add,
    Kind.LOW_RESOLUTION: low_resolution,
    Kind.CHANNEL_GAIN: channel_gain,
    Kind.CHANNEL_OFFSET: channel_offset,
}
